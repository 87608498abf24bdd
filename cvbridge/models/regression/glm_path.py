"""The fast path of GLMs, and of any regression whose training sets repeat or omit further rows."""

import numpy as np

from cvbridge.core import parallel, threads, tolerances
from cvbridge.core.arrays import BLOCK_CELLS, Bools, Floats, Ints, iter_blocks
from cvbridge.models.regression.irls import NOT_CONVERGED, SATURATED, is_saturated
from cvbridge.models.regression.problem import Problem
from cvbridge.models.regression.series_irls import Iterate, SeriesIteration, choose_degree, compute_link_scale
from cvbridge.models.regression.weighted_refits import refit_with_counts
from cvbridge.resampling.out_of_fold import OutOfFold

MIN_SERIES_SPLITS = 40
MIN_SERIES_CELLS = 100_000
"""With fewer splits, or fewer rows times splits, a pass over the rows for each split is quicker."""
MAX_BATCHED_RANK = 200
"""With more columns, the plain refit is quicker than a batch."""
MAX_BATCHED_ILL_CONDITIONED_RANK = 60
"""A batch gains little on a wide design, and under separation it often has to be abandoned."""
_MAX_BATCH_SIZE = 128
_PREDICTION_NANOSECONDS = 10


def fill_predictions(problem: Problem, out_of_fold: OutOfFold) -> None:
    splits, rank, count = out_of_fold.splits, problem.rank, len(out_of_fold.splits)
    has_many_splits = count >= MIN_SERIES_SPLITS and splits.n * count >= MIN_SERIES_CELLS
    if has_many_splits and splits.trains is None and not problem.estimates_theta:
        for iterate in SeriesIteration(problem, splits).iter_converged():
            _record_iterate(problem, out_of_fold, iterate)
    is_preconditioned = problem.factorisation.preconditioner is not None
    if rank > (MAX_BATCHED_ILL_CONDITIONED_RANK if is_preconditioned else MAX_BATCHED_RANK):
        return
    # A mask takes a byte for each split and row, and counts take eight. Either must fit within the design.
    bytes_per_cell = 1 if splits.trains is None else 8
    batch_size = max(8 * rank, 128 * BLOCK_CELLS // splits.n) // bytes_per_cell
    batch_size = max(1, min(batch_size, _MAX_BATCH_SIZE, 16 * BLOCK_CELLS // rank**2))
    is_pending = out_of_fold.pending.copy()
    batches = splits.iter_batches(batch_size, batch_size * splits.n // (8 // bytes_per_cell), is_pending)
    offset = np.zeros(splits.n) if problem.offset is None else problem.offset
    for batch in parallel.show_progress(batches, int(is_pending.sum()) // batch_size, "Fitting folds"):
        solution = refit_with_counts(problem, splits.count_training_rows(batch))
        out_of_fold.record_warning(NOT_CONVERGED, batch.splits[solution.is_solved & ~solution.is_converged])
        coefficients = solution.coefficients[solution.is_solved]
        iterate = Iterate(
            offset, problem.factorisation.basis.T, batch.splits[solution.is_solved], coefficients
        )
        _record_from_all_rows(problem, out_of_fold, iterate, np.arange(len(coefficients)))


def _record_iterate(problem: Problem, out_of_fold: OutOfFold, iterate: Iterate) -> None:
    """Record folds that are close to the full fit, without predicting all rows where that can be avoided."""
    if not len(iterate.splits):
        return
    family, splits = problem.family, out_of_fold.splits
    distances = np.linalg.norm(iterate.changes, axis=1)
    is_recorded = _score_by_series(problem, out_of_fold, iterate, distances)
    # Only rows that some fold can move to a mean of 0 or 1 decide the warning.
    reach = np.linalg.norm(iterate.q, axis=0) * distances.max()
    extremes = family.link_function.inverse(iterate.eta[:, None] + reach[:, None] * [-1, 1])
    candidates = np.flatnonzero(np.broadcast_to(is_saturated(family, extremes), splits.n))
    indices = np.zeros(len(splits), np.int64)
    indices[iterate.splits] = np.arange(len(iterate.splits))
    is_selected = np.zeros(len(splits), bool)
    is_selected[iterate.splits[is_recorded]] = True
    batch_size = max(1, BLOCK_CELLS // max(len(candidates), problem.rank))
    for batch in splits.iter_batches(batch_size, 2 * BLOCK_CELLS // problem.rank, is_selected):
        changes = iterate.changes[indices[batch.splits]]
        eta = iterate.eta[batch.rows] + (iterate.q.T[batch.rows] @ changes[:, :, None])[:, :, 0]
        out_of_fold.predictions[batch.positions] = family.link_function.inverse(eta)
        if len(candidates):
            mu = family.link_function.inverse(iterate.eta[candidates] + changes @ iterate.q[:, candidates])
            positions = candidates.searchsorted(batch.rows).clip(max=len(candidates) - 1)
            is_held_out = candidates[positions] == batch.rows
            mu[is_held_out.nonzero()[0], positions[is_held_out]] = 0.5
            out_of_fold.record_warning(SATURATED[family.name], batch.splits[is_saturated(family, mu)])
    out_of_fold.pending[is_selected] = False
    _record_from_all_rows(problem, out_of_fold, iterate, np.flatnonzero(~is_recorded))


def _score_by_series(problem: Problem, out_of_fold: OutOfFold, iterate: Iterate, distances: Floats) -> Bools:
    """Fill in the scores on all rows that a polynomial gives accurately, and flag those folds."""
    score, row_count = out_of_fold.score, len(iterate.eta)
    if score is None:
        return np.ones(len(distances), bool)
    if not (score.loss.built_in and score.loss.casewise and score.loss.threshold is None):
        return np.zeros(len(distances), bool)

    def evaluate_losses(rows: slice, eta: Floats) -> list[Floats]:
        return [score.loss.function(score.y[rows], problem.family.link_function.inverse(eta)) / row_count]

    radius = max(distances.max(), np.finfo(float).tiny)
    polynomials = iterate.interpolate(evaluate_losses, (0,), radius, compute_link_scale(problem, iterate.eta))
    budgets = np.full(len(distances), tolerances.GLM / 10 * abs(score.evaluate(problem.mu)))
    cost = _PREDICTION_NANOSECONDS * row_count
    chosen = choose_degree(polynomials, 0, polynomials.compute_bounds(), distances / radius, budgets, cost)
    if chosen is None:
        return np.zeros(len(distances), bool)
    out_of_fold.all_rows_scores[iterate.splits] = polynomials.expand({0: chosen[0]})(iterate.changes)[0]
    return np.asarray(chosen[1] <= budgets)


def _record_from_all_rows(problem: Problem, out_of_fold: OutOfFold, iterate: Iterate, indices: Ints) -> None:
    """Predict every row for these of the iterate's folds."""
    family, splits = problem.family, out_of_fold.splits
    for block in iter_blocks(len(indices), splits.n, problem.rank // 4):
        block_splits = iterate.splits[indices[block]]
        mu = _predict_all_rows(problem, iterate, iterate.changes[indices[block]])
        sizes = splits.sizes[block_splits]
        positions = (splits.starts[block_splits] - sizes.cumsum() + sizes).repeat(sizes) + np.arange(
            sizes.sum()
        )
        out_of_fold.predictions[positions] = mu[np.arange(len(mu)).repeat(sizes), splits.rows[positions]]
        out_of_fold.pending[block_splits] = False
        if out_of_fold.score:
            out_of_fold.all_rows_scores[block_splits] = out_of_fold.score.evaluate(mu)
        for index in np.flatnonzero(is_saturated(family, mu)).tolist():
            if is_saturated(family, mu[index, splits.get_train_indices(block_splits[index])]):
                out_of_fold.record_warning(SATURATED[family.name], [block_splits[index]])


def _predict_all_rows(problem: Problem, iterate: Iterate, changes: Floats) -> Floats:
    mu = np.empty((len(changes), len(iterate.eta)))

    def predict_block(rows: slice) -> None:
        eta = changes @ iterate.q[:, rows]
        eta += iterate.eta[rows]
        mu[:, rows] = problem.family.link_function.inverse(eta)

    threads.sum_over_blocks(predict_block, len(iterate.eta), 2 * len(mu), 2048)
    return mu

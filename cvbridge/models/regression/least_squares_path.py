"""Least squares without refitting.

With Q the whitened design and e the residuals, leaving out fold j moves the whitened coefficients by -d_j,
where d_j = (I - Q_j'Q_j)^-1 Q_j'e_j (Cook and Weisberg, 1982, section 3.6). The squared error on all rows is
then RSS + |d_j|^2.
"""

import numpy as np

from cvbridge.core import parallel
from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.models.regression.downdate import (
    Downdate,
    compute_min_information_share,
    has_eigenvalues_above,
    iter_downdate_batches,
)
from cvbridge.models.regression.factorisation import compute_gram
from cvbridge.models.regression.problem import Problem
from cvbridge.resampling.out_of_fold import OutOfFold, Score

_MAX_SMALL_CELL_COUNT = 1 << 14
"""Up to this size of the padded test rows, the number of NumPy calls costs more than their arithmetic."""


def fill_predictions(problem: Problem, out_of_fold: OutOfFold) -> None:
    scorer = None if out_of_fold.score is None else _AllRowsScorer(problem, out_of_fold.score)
    if out_of_fold.splits.is_leave_one_out:
        _fill_by_leverage(problem, out_of_fold, scorer)
    elif not _try_fill_small_design(problem, out_of_fold, scorer):
        _fill_by_downdates(problem, out_of_fold, scorer)


def _try_fill_small_design(problem: Problem, out_of_fold: OutOfFold, scorer: _AllRowsScorer | None) -> bool:
    """Solve all splits from one array of [Q_j, e_j], padded with zeros. Return whether it applied."""
    splits, factorisation = out_of_fold.splits, problem.factorisation
    rank, max_size = factorisation.rank, int(splits.sizes.max())
    if problem.response.weights is not None or max_size < rank:
        return False
    if max(len(splits) * max_size, splits.n) * (rank + 1) > _MAX_SMALL_CELL_COUNT:
        return False
    columns = np.empty((splits.n, rank + 1))
    np.matmul(factorisation.basis, factorisation.whitening, out=columns[:, :rank])
    np.subtract(problem.y, problem.mu, out=columns[:, rank])
    is_real = np.arange(max_size) < splits.sizes[:, None]
    padded = np.zeros((len(splits), max_size, rank + 1))
    padded[is_real] = columns.take(splits.rows, 0)
    q = padded[:, :, :rank]
    products = q.mT @ padded
    information = np.identity(rank) - products[:, :, :rank]
    if not has_eigenvalues_above(information, compute_min_information_share(factorisation)).all():
        return False
    steps = np.linalg.solve(information, products[:, :, rank:])
    np.subtract(problem.mu[splits.rows], (q @ steps)[:, :, 0][is_real], out=out_of_fold.predictions)
    out_of_fold.pending[:] = False
    if scorer:
        scorer.fill_scores(out_of_fold, np.arange(len(splits)), steps[:, :, 0])
    return True


def _fill_by_downdates(problem: Problem, out_of_fold: OutOfFold, scorer: _AllRowsScorer | None) -> None:
    factorisation, residuals = problem.factorisation, problem.y - problem.mu
    for batch in iter_downdate_batches(out_of_fold.splits, factorisation.rank, len(out_of_fold.splits)):
        downdate = Downdate(factorisation, problem.response.weights, batch)
        steps = downdate.solve(downdate.compute_gradients(residuals[batch.rows] * downdate.weights))
        changes = downdate.compute_linear_predictors(steps)
        out_of_fold.predictions[batch.positions] = problem.mu[batch.rows] - changes
        out_of_fold.pending[batch.splits] = ~downdate.safe
        if scorer:
            scorer.fill_scores(out_of_fold, batch.splits, steps)


def _fill_by_leverage(problem: Problem, out_of_fold: OutOfFold, scorer: _AllRowsScorer | None) -> None:
    """For one row, d_i = q_i e_i / (1 - h_i), where the leverage h_i is |q_i|^2."""
    factorisation, weights, n = problem.factorisation, problem.response.weights, len(problem.y)
    squared_norms, residuals = factorisation.compute_squared_row_norms(), problem.y - problem.mu
    complements = 1 - (squared_norms if weights is None else weights * squared_norms)
    multipliers = (residuals if weights is None else weights * residuals) / complements
    np.logical_not(complements > compute_min_information_share(factorisation), out=out_of_fold.pending)
    changes = np.multiply(squared_norms, multipliers, out=squared_norms)
    np.subtract(problem.mu, changes, out=out_of_fold.predictions)
    if scorer and scorer.is_orthogonal:
        np.divide(scorer.rss + changes * multipliers, n, out=out_of_fold.all_rows_scores)
    elif scorer:
        blocks = list(iter_blocks(n, factorisation.rank, 256))
        for rows in parallel.show_progress(blocks, len(blocks), "Leaving one out"):
            steps = (factorisation.whiten_rows(rows) * multipliers[rows]).T
            scorer.fill_scores(out_of_fold, np.arange(rows.start, rows.stop), steps)


class _AllRowsScorer:
    """Scores models on all rows, where each is given as a whitened step d from the full fit."""

    def __init__(self, problem: Problem, score: Score) -> None:
        self._problem, self._score, factorisation = problem, score, problem.factorisation
        errors, whitening = score.y - problem.mu, factorisation.whitening
        self.rss = errors.dot(errors)
        self.is_orthogonal = score.loss.is_squared_error and problem.response.weights is None
        if score.loss.is_squared_error and not self.is_orthogonal:
            # Weights enter the fit but not the loss, so the errors are not orthogonal to the design.
            self._linear = 2 * errors.dot(factorisation.basis).dot(whitening)
            self._quadratic = whitening.T @ compute_gram(factorisation.basis, None) @ whitening

    def fill_scores(self, out_of_fold: OutOfFold, splits: Ints, steps: Floats) -> None:
        n, factorisation = len(self._problem.y), self._problem.factorisation
        if self._score.loss.is_squared_error:
            slopes = steps if self.is_orthogonal else steps.dot(self._quadratic) + self._linear
            out_of_fold.all_rows_scores[splits] = (self.rss + np.vecdot(steps, slopes)) / n
            return
        is_solved = ~out_of_fold.pending[splits]
        splits, changes = splits[is_solved], steps[is_solved].dot(factorisation.whitening.T)
        for block in iter_blocks(len(splits), n):
            predictions = self._problem.mu - changes[block].dot(factorisation.basis.T)
            out_of_fold.all_rows_scores[splits[block]] = self._score.evaluate(predictions)

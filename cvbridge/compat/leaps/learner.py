"""The search for subsets as the engine's learner, so that each fold repeats it on its own training rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from cvbridge.compat.leaps.search import SubsetFits, search_subsets
from cvbridge.core import parallel
from cvbridge.core.arrays import BLOCK_CELLS, Floats, Ints, compute_qr_triangle, iter_blocks
from cvbridge.formula.functions.registry import Dependence
from cvbridge.inference.selection.shared_rows import refit_on_rows
from cvbridge.models.fit import FitAdapter
from cvbridge.models.regression.fit import Regression
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.out_of_fold import OutOfFold
from cvbridge.resampling.splits import Splits

_MIN_RETAINED_INFORMATION = 1e-3
"""A training set is downdated only if it retains this fraction of the information in every direction."""
_LONG_FOLD_ROWS_PER_COLUMN = 8
"""Folds with more rows per column than this are factorised separately."""
_MAX_BATCHED_COLUMNS = 25
"""Above this column count, each exhaustive search is a separate parallel task."""
_RANK_DEFICIENT = (
    "had too few independent columns for the largest sizes (they repeat the largest that it had)"
)


def build_weighted_columns(fit: Regression, x: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """W^(1/2) [x, y - offset], whose plain least squares is the fit's. `x` holds just these rows."""
    offset, weights, y = fit.design.offset, fit.response.weights, fit.y[rows]
    columns = np.column_stack((x, y if offset is None else y - offset[rows]))
    if weights is not None:
        columns *= np.sqrt(weights[rows])[:, None]
    return columns


def _factorise_rows(fit: Regression, order: Ints, rows: Ints) -> Floats:
    """Compute the QR factor R of the weighted rows in blocks, to avoid copying the design."""
    width = len(order) + 1
    blocks = (rows[block] for block in iter_blocks(len(rows), width, min_size=16 * width))
    parts = [
        compute_qr_triangle(build_weighted_columns(fit, fit.design.x[block][:, order], block))
        for block in blocks
    ]
    return parts[0] if len(parts) == 1 else compute_qr_triangle(np.vstack(parts))


@dataclass(frozen=True, eq=False)
class SubsetLearner(FitAdapter[Regression]):
    """A learner with one prediction column per subset size. A size excludes the intercept."""

    method: str
    forced: tuple[str, ...]
    """The columns that every subset holds, with the intercept."""
    sizes: range
    n_jobs: int | None = None
    full_data_fits: list[SubsetFits] = field(default_factory=list)
    """A cache of the search on all the rows, which the fast path runs in the same stack as the folds."""

    @property
    def outputs(self) -> int:
        return len(self.sizes)

    @property
    def free_sizes(self) -> Ints:
        """The number of unforced columns at each size."""
        forced_count = len(self.forced) - self.fit.design.spec.terms.intercept
        return np.arange(self.sizes.start - forced_count, self.sizes.stop - forced_count)

    def order_columns(self, fit: Regression) -> tuple[Ints, int]:
        """Return a fit's column indices with the forced columns first, and the forced count."""
        is_forced = np.isin(fit.design.layout.names, self.forced)
        return np.argsort(~is_forced, kind="stable"), int(is_forced.sum())

    def build_problem(self, fit: Regression) -> tuple[Floats, Ints, int]:
        """Return the transposed QR factor of the reordered columns, their order and the forced count."""
        order, forced = self.order_columns(fit)
        return _factorise_rows(fit, order, np.arange(len(fit.y))).T, order, forced

    def search_fit(self, fit: Regression) -> SubsetFits:
        """The subset of each size on one fit's rows, with the columns in the design's order."""
        if fit is self.fit and self.full_data_fits:
            return self.full_data_fits[0]
        problem, order, forced = self.build_problem(fit)
        return _search_stack(self.method, self.free_sizes, order, forced, problem[None])[0]

    def fill_out_of_fold(self, out_of_fold: OutOfFold) -> None:
        _search_by_downdating(self, out_of_fold)

    def predict_fold(self, train: Ints, test: Ints, predict_all_rows: bool) -> FoldPredictions:
        fit = refit_on_rows(self.fit, train)
        subset_fits = self.search_fit(fit)
        predictions = _predict_sizes(
            subset_fits.coef, *fit.build_model_matrix(self.fit.design.frame.take(test))
        )
        return FoldPredictions(
            predictions, None, (_RANK_DEFICIENT,) if self.is_rank_deficient(subset_fits) else ()
        )

    def is_rank_deficient(self, subset_fits: SubsetFits) -> bool:
        return int(subset_fits.included[-1].sum()) < self.sizes[-1] + self.fit.design.spec.terms.intercept


def _search_stack(method: str, sizes: Ints, order: Ints, forced: int, stack: Floats) -> list[SubsetFits]:
    sizes, inverse_order = np.minimum(sizes, len(order) - forced), order.argsort()
    included, coef, rss = search_subsets(stack, forced, method, int(sizes[-1]))
    return list(
        map(
            SubsetFits,
            included[:, sizes][:, :, inverse_order],
            coef[:, sizes][:, :, inverse_order],
            rss[:, sizes],
            strict=True,
        )
    )


def _predict_sizes(coef: Floats, x: Floats, offset: Floats | None) -> Floats:
    result: Floats = x @ coef.T if offset is None else x @ coef.T + offset[:, None]
    return result


def _factorise_splits(fit: Regression, order: Ints, splits: Splits) -> tuple[Callable[[int], Floats], Floats]:
    """Each split's Q_j, and R. Long folds that partition the rows are first rotated onto their triangles."""
    width = len(order) + 1
    if (
        splits.sizes.min() > _LONG_FOLD_ROWS_PER_COLUMN * width
        and (np.bincount(splits.rows, minlength=splits.n) == 1).all()
    ):
        folds = [_factorise_rows(fit, order, splits.get_test_indices(split)) for split in range(len(splits))]
        q, r = np.linalg.qr(np.vstack(folds))
        return lambda split: q[split * width : (split + 1) * width], r
    q, r = np.linalg.qr(build_weighted_columns(fit, fit.design.x[:, order]))
    return lambda split: q[splits.get_test_indices(split)], r


def _search_by_downdating(learner: SubsetLearner, out_of_fold: OutOfFold) -> None:
    """With [X y] = QR, the rows outside fold j have the factor L'R, where LL' = I - Q_j'Q_j.

    So the rows are passed over once, and the folds are searched together as small square problems.
    """
    design, splits = learner.fit.design, out_of_fold.splits
    width = design.x.shape[1] + 1
    if (
        splits.trains is not None
        or design.dependence is not Dependence.ROW
        or splits.n - splits.sizes.min() < width
    ):
        return
    order, forced = learner.order_columns(learner.fit)
    get_test_q, r = _factorise_splits(learner.fit, order, splits)
    search_stack = partial(_search_stack, learner.method, learner.free_sizes, order, forced)
    is_expensive = learner.method == "exhaustive" and width - forced > _MAX_BATCHED_COLUMNS
    # Fitting an exhaustive search's subsets takes a copy of each problem for every size.
    cells = width**2 * (learner.outputs if learner.method == "exhaustive" else 1)
    blocks = list(iter_blocks(len(splits), width**2 // 8, min_size=16))
    for batch in parallel.show_progress(blocks, len(blocks), "Folds"):
        tests = map(get_test_q, range(batch.start, batch.stop))
        retained = np.eye(width) - np.array([test.T @ test for test in tests])
        downdatable = np.flatnonzero(np.linalg.eigvalsh(retained)[:, 0] > _MIN_RETAINED_INFORMATION)
        stack = r.T @ np.linalg.cholesky(retained[downdatable])
        stack = stack if learner.full_data_fits else np.concatenate([stack, r.T[None]])
        tasks = [
            stack[task] for task in iter_blocks(len(stack), BLOCK_CELLS if is_expensive else cells // 16)
        ]
        subset_fits = list(
            chain.from_iterable(parallel.map_parallel(search_stack, tasks, "Searching", learner.n_jobs))
        )
        learner.full_data_fits.extend(subset_fits[len(downdatable) :])
        for split, split_fits in zip((batch.start + downdatable).tolist(), subset_fits, strict=False):
            rows = splits.get_test_indices(split)
            offset = None if design.offset is None else design.offset[rows]
            out_of_fold.predictions[splits.get_test_slice(split)] = _predict_sizes(
                split_fits.coef, design.x[rows], offset
            )
            out_of_fold.pending[split] = False
            out_of_fold.record_warning(
                _RANK_DEFICIENT, [split] if learner.is_rank_deficient(split_fits) else []
            )

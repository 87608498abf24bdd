"""The sums of squares and the null distribution of a linear model."""

from collections.abc import Sequence

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import FitError, format_count
from cvbridge.inference.ftest.conditional import FoldBasis, simulate_conditional_null
from cvbridge.inference.ftest.exact import build_exact_null
from cvbridge.inference.ftest.folds import refit_without_fold
from cvbridge.inference.ftest.simulated_null import SimulationOptions
from cvbridge.inference.ftest.sums_of_squares import (
    SumsOfSquares,
    apply_weights,
    check_residuals,
    compute_out_of_fold_errors,
    compute_weighted_sum_of_squares,
)
from cvbridge.models.regression.fit import LOST_RANK, Regression
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.out_of_fold import OutOfFold
from cvbridge.resampling.splits import Splits


def compute_least_squares_sums(
    fits: Sequence[Regression], splits: Splits, simulation: SimulationOptions
) -> list[SumsOfSquares]:
    """Compute the sums of squares and the null distribution for responses that share a design."""
    first = fits[0]
    tests = _get_weighted_test_indices(first, splits)
    _check_degrees_of_freedom(first, tests)
    for fit in fits:
        check_residuals(fit)
    if not first.has_one_span:
        _check_memory(first, splits)
    out_of_folds = [
        predict_out_of_fold(fit, splits, n_jobs=simulation.n_jobs, quiet=fit is not first) for fit in fits
    ]
    q = _whiten_rows(first, first.solution.factorisation.basis @ first.solution.factorisation.whitening)
    if not first.has_one_span or LOST_RANK in out_of_folds[0].fit_warnings:
        return _compute_sums_by_fold(fits, out_of_folds, q, tests, simulation)
    null, sums = build_exact_null(q, tests), []
    for fit, out_of_fold in zip(fits, out_of_folds, strict=True):
        # With residuals e and held-out errors r, fold j's training sum of squares is e'We - e_j'W_j r_j.
        residuals, errors = fit.y - fit.mu, compute_out_of_fold_errors(fit, out_of_fold)
        s_train = float(apply_weights(fit, residuals) @ (len(splits) * residuals - errors))
        sums.append(
            SumsOfSquares(
                out_of_fold,
                compute_weighted_sum_of_squares(fit, errors),
                s_train,
                len(splits) * fit.rank,
                null,
            )
        )
    return sums


def _compute_sums_by_fold(
    fits: Sequence[Regression],
    out_of_folds: list[OutOfFold],
    q: Floats,
    tests: Sequence[Ints],
    simulation: SimulationOptions,
) -> list[SumsOfSquares]:
    """Refit each fold, for designs that differ between folds, and simulate the null distribution."""
    first, splits = fits[0], out_of_folds[0].splits
    _check_memory(first, splits)
    bases = []
    for split, test in enumerate(tests):
        fold, x = refit_without_fold(first, splits, split)
        bases.append(
            FoldBasis(test, _whiten_rows(first, x @ fold.solution.factorisation.compute_covariance_root()))
        )
    parameters, sums = sum(fold.basis.shape[1] for fold in bases), []
    for fit, out_of_fold in zip(fits, out_of_folds, strict=True):
        y = _whiten_rows(fit, fit.y if fit.design.offset is None else fit.y - fit.design.offset)
        errors, s_train = (
            compute_out_of_fold_errors(fit, out_of_fold),
            sum(fold.compute_training_rss(y) for fold in bases),
        )
        null = simulate_conditional_null(q, bases, y, simulation)
        sums.append(
            SumsOfSquares(
                out_of_fold, compute_weighted_sum_of_squares(fit, errors), s_train, parameters, null
            )
        )
    return sums


def _whiten_rows(fit: Regression, values: Floats) -> Floats:
    """The rows of positive weight, scaled so that a correct model's noise is white."""
    weights = fit.response.weights
    return values if weights is None else (values.T * np.sqrt(weights)).T[weights > 0]


def _get_weighted_test_indices(fit: Regression, splits: Splits) -> Sequence[Ints]:
    """Each fold's positions among the rows of positive weight."""
    rows, starts = splits.rows, splits.starts
    if fit.nobs < splits.n:
        has_weight = apply_weights(fit, np.ones(splits.n)) > 0
        starts = np.concatenate(([0], has_weight[rows].cumsum()))[starts]
        rows = (has_weight.cumsum() - 1)[rows[has_weight[rows]]]
    elif len(splits) == splits.n:
        return rows[:, None]  # type: ignore[return-value]
    return np.split(rows, starts[1:-1])


def _check_degrees_of_freedom(fit: Regression, tests: Sequence[Ints]) -> None:
    n, f, rank = fit.nobs, len(tests), fit.rank
    if not rank:
        raise FitError(
            "The model estimates nothing, so its held-out and training errors are equal. Add a term."
        )
    min_train_rows = n - (1 if isinstance(tests, np.ndarray) else max(map(len, tests)))
    if min_train_rows < rank or n * (f - 1) <= f * rank:
        fix = "Use more folds, fewer terms or PLS." if n - 1 > rank else "Use more rows, fewer terms or PLS."
        raise FitError(
            f"A training set has {format_count(min_train_rows, 'row')} for "
            f"{format_count(rank, 'coefficient')}, which leaves no residual degrees of freedom. {fix}"
        )


def _check_memory(fit: Regression, splits: Splits) -> None:
    columns = float(len(splits)) * fit.rank
    limits.check_memory(
        columns * (splits.n + 3 * min(splits.n, 8 * columns)),
        "The F-test of a model whose columns or rank change from fold to fold",
        "Use fewer folds, or fix the knots and drop the terms that rest on a few rows.",
    )

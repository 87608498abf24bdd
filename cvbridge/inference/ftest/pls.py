"""The sums of squares and the null distribution of a partial least squares model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FitError, format_count
from cvbridge.formula.functions.registry import Dependence
from cvbridge.inference.ftest.bootstrap import compress_rows, order_rows_by_fold, run_bootstrap
from cvbridge.inference.ftest.folds import refit_without_fold
from cvbridge.inference.ftest.simulated_null import SimulationOptions
from cvbridge.inference.ftest.sums_of_squares import (
    SumsOfSquares,
    check_residuals,
    compute_out_of_fold_errors,
    compute_weighted_sum_of_squares,
)
from cvbridge.models.pls.fit import PLS
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.splits import Splits


def compute_pls_sums(
    fits: Sequence[PLS], splits: Splits, naive: bool, simulation: SimulationOptions
) -> list[SumsOfSquares]:
    """Compute the sums of squares and the null distribution for responses with shared components."""
    first, n, f = fits[0], splits.n, len(splits)
    min_train_rows = n - int(splits.sizes.max())
    if min_train_rows <= first.ncomp + 1:
        raise FitError(
            f"A training set has {format_count(min_train_rows, 'row')} for "
            f"{format_count(first.ncomp, 'component')} and the "
            "mean, which leaves no residual degrees of freedom. Use fewer components or more folds."
        )
    for fit in fits:
        check_residuals(fit)
    out_of_folds = [
        predict_out_of_fold(fit, splits, n_jobs=simulation.n_jobs, quiet=fit is not first) for fit in fits
    ]
    if first.design.dependence is Dependence.ROW:
        data = compress_rows(first.x, first.targets, splits, first.scale)
    else:
        data = order_rows_by_fold(
            first.x, first.targets, splits, first.scale, partial(_build_fold_predictors, first, splits)
        )
    s_train, degrees_of_freedom, nulls = run_bootstrap(data, first.ncomp, n - splits.sizes, simulation)
    sums = []
    for fit, out_of_fold in zip(fits, out_of_folds, strict=True):
        response_index, errors = fit.coding.column or 0, compute_out_of_fold_errors(fit, out_of_fold)
        parameters = f * (fit.ncomp + 1) if naive else float(degrees_of_freedom[response_index])
        if parameters >= n * (f - 1):
            raise FitError(
                f"With {format_count(fit.ncomp, 'component')} a training fit uses {parameters / f:.1f} "
                f"degrees of freedom of its {n - n / f:.1f} rows, which leaves none. Use fewer components, "
                "or dof='naive'."
            )
        sums.append(
            SumsOfSquares(
                out_of_fold,
                compute_weighted_sum_of_squares(fit, errors),
                float(s_train[response_index]),
                parameters,
                nulls[response_index],
            )
        )
    return sums


def _build_fold_predictors(fit: PLS, splits: Splits, split: int) -> Floats:
    return np.asarray(fit.drop_intercept(refit_without_fold(fit, splits, split)[1]))

"""The sums of squares and the null distribution that each model type supplies to the F-test."""

from typing import NamedTuple, Protocol

from cvbridge.core.arrays import EPSILON, Floats
from cvbridge.core.errors import FitError
from cvbridge.models.fit import Fit
from cvbridge.resampling.out_of_fold import OutOfFold

_EXACT_FIT_TOLERANCE = 200 * EPSILON


class NullDistribution(Protocol):
    """The distribution of the uncorrected statistic when the model is correct."""

    def compute_p_value(self, x: float) -> float: ...

    def compute_critical_value(self, tail: float) -> float: ...

    def compute_density(self) -> tuple[Floats, Floats]: ...


class SumsOfSquares(NamedTuple):
    """The sums of squares of one response, each summed over the folds."""

    out_of_fold: OutOfFold
    s_test: float
    s_train: float
    parameters: float
    null: NullDistribution


def apply_weights(fit: Fit, values: Floats) -> Floats:
    return values if fit.response.weights is None else values * fit.response.weights


def compute_weighted_sum_of_squares(fit: Fit, values: Floats) -> float:
    return float(apply_weights(fit, values) @ values)


def compute_out_of_fold_errors(fit: Fit, out_of_fold: OutOfFold) -> Floats:
    return fit.y - out_of_fold.splits.scatter_to_rows(out_of_fold.predictions, 0.0)


def check_residuals(fit: Fit) -> None:
    if compute_weighted_sum_of_squares(
        fit, fit.y - fit.mu
    ) <= _EXACT_FIT_TOLERANCE**2 * compute_weighted_sum_of_squares(fit, fit.y):
        raise FitError(
            f"The model fits {fit.response_names[0]} exactly, so both sums of squares would be rounding "
            "error. Check whether the response is constant, or is among the predictors."
        )

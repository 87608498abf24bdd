"""Standard errors and intervals for a regression's coefficients and predictions."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_choice, validate_fraction
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.models.regression.profile import compute_profile_interval
from cvbridge.models.regression.statistics import RegressionStatistics


def compute_covariance(fit: RegressionStatistics) -> Floats:
    root = fit.solution.factorisation.compute_covariance_root()
    return np.where(fit.aliased[:, None] | fit.aliased, np.nan, root @ root.T * fit.dispersion)


def compute_prediction_errors(fit: RegressionStatistics, x: Floats, eta: Floats, on_link: bool) -> Floats:
    """Compute sqrt(x'Vx), with V the covariance, times |d mu / d eta| on the response scale."""
    whitened = x @ fit.solution.factorisation.compute_covariance_root()
    errors: Floats = np.sqrt(np.vecdot(whitened, whitened) * fit.dispersion)
    link = fit.family.link_function
    return errors if on_link else errors * np.abs(link.slope(eta, link.inverse(eta)))


def compute_prediction_bounds(
    fit: RegressionStatistics,
    x: Floats,
    eta: Floats,
    interval: str,
    level: float,
    weights: ArrayLike | None,
    on_link: bool,
) -> Floats:
    """Compute the lower and the upper bounds, as two rows."""
    variances = compute_prediction_errors(fit, x, eta, on_link=True) ** 2
    if validate_choice(interval, "interval", ("confidence", "prediction")) == "prediction":
        if not fit.family.is_least_squares:
            raise InputError('interval="prediction" needs a least-squares fit. Use interval="confidence".')
        variances += fit.dispersion / _validate_prediction_weights(fit, weights, len(x))
    bounds = eta + np.outer(
        _compute_quantiles(fit, level, use_t=not fit.has_known_dispersion), np.sqrt(variances)
    )
    return bounds if on_link else np.sort(fit.family.link_function.inverse(bounds), axis=0)


def _validate_prediction_weights(
    fit: RegressionStatistics, weights: ArrayLike | None, row_count: int
) -> Floats:
    if weights is None and fit.response.weights is not None:
        raise InputError(
            "The fit is weighted, so a new observation's variance depends on its weight. Pass weights=, "
            "which "
            "R takes to be 1."
        )
    values = np.ravel(np.asarray(1.0 if weights is None else weights, dtype=float))
    if len(values) not in (1, row_count) or not (values >= 0).all():
        raise InputError(f"weights must be one number, or {row_count:,} numbers, that are not negative.")
    return values


def _compute_quantiles(fit: RegressionStatistics, level: float, *, use_t: bool) -> Floats:
    from scipy.special import stdtrit

    tail = (1 - validate_fraction(level, "level")) / 2
    lower = stdtrit(fit.df_residual, tail) if use_t else NormalDist().inv_cdf(tail)
    return np.array([lower, -lower])


def compute_coefficient_intervals(
    fit: RegressionStatistics, parm: str | Sequence[str] | None, level: float, method: str
) -> pd.DataFrame:
    is_wald = validate_choice(method, "method", ("profile", "wald")) == "wald"
    names, errors = fit.design.layout.names, fit.compute_standard_errors()
    chosen = names if parm is None else [parm] if isinstance(parm, str) else list(parm)
    columns = [names.index(validate_choice(name, "parm", names)) for name in chosen]
    quantiles = _compute_quantiles(fit, level, use_t=fit.kind == "lm" and not is_wald)
    if is_wald or fit.kind == "lm":
        bounds = fit.solution.coefficients[columns, None] + errors[columns, None] * quantiles
    else:
        bounds = np.array(
            [compute_profile_interval(fit, column, errors[column], level) for column in columns]
        )
    tail = 50 * (1 - level)
    return pd.DataFrame(
        bounds.reshape(-1, 2), chosen, [f"{round(percent, 8):g} %" for percent in (tail, 100 - tail)]
    )

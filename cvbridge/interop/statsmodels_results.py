"""Conversion of cvbridge's fits to statsmodels results."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import CvbridgeError
from cvbridge.models.families import NEGATIVE_BINOMIAL, Family
from cvbridge.models.fit import require_single_response
from cvbridge.models.regression.fit import Regression

try:
    import statsmodels.api as sm
except ModuleNotFoundError as error:
    raise CvbridgeError("This needs statsmodels. Run `pip install statsmodels`.") from error

FAMILIES = {
    "gaussian": sm.families.Gaussian,
    "binomial": sm.families.Binomial,
    "poisson": sm.families.Poisson,
    "Gamma": sm.families.Gamma,
    "inverse.gaussian": sm.families.InverseGaussian,
    NEGATIVE_BINOMIAL: sm.families.NegativeBinomial,
}
LINKS = {
    "identity": sm.families.links.Identity,
    "log": sm.families.links.Log,
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
    "cauchit": sm.families.links.Cauchy,
    "sqrt": sm.families.links.Sqrt,
    "inverse": sm.families.links.InversePower,
    "1/mu^2": sm.families.links.InverseSquared,
}
_BY_VARIANCE = dict(zip(("constant", "mu(1-mu)", "mu", "mu^2", "mu^3"), FAMILIES.values(), strict=False))


def to_statsmodels(fit: Regression) -> Any:
    """Fit OLS, WLS or GLM to the fit's model matrix, without aliased columns and rows of zero weight."""
    require_single_response(fit)
    weights, trials, offset = fit.response.weights, fit.response.trials, fit.design.offset
    rows = slice(None) if weights is None else weights > 0
    x = fit.model_matrix().loc[:, ~fit.aliased].iloc[rows]
    y: Any = pd.Series(fit.y[rows], x.index, name=fit.response_names[0], copy=True)
    weights, offset = (None if part is None else part[rows].copy() for part in (weights, offset))
    if fit.kind == "lm" and offset is None:
        return (sm.OLS(y, x) if weights is None else sm.WLS(y, x, weights)).fit()
    if fit.family.name == "binomial" and weights is not None:
        # As in R, the weight of a proportion is its number of trials.
        counts = weights if trials is None else trials[rows]
        y, weights = pd.DataFrame({"successes": y * counts, "failures": (1 - y) * counts}), weights / counts
    with warnings.catch_warnings(action="ignore", category=sm.tools.sm_exceptions.DomainWarning):
        model = sm.GLM(y, x, _convert_family(fit.family), offset, var_weights=weights)
    start = np.asarray(fit.coef)[~fit.aliased]
    return model.fit(start, scale=1.0 if fit.has_known_dispersion else "X2")


def _convert_family(family: Family) -> Any:
    link = LINKS[family.link]() if family.power is None else sm.families.links.Power(family.power)
    if family.theta is not None:
        return sm.families.NegativeBinomial(link, alpha=1 / family.theta, check_link=False)
    return _BY_VARIANCE[family.variance](link, check_link=False)

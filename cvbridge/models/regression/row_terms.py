"""Each row's contribution to a GLM's score, information and deviance, at any linear predictor."""

from typing import Any, NamedTuple

import numpy as np

from cvbridge.core.arrays import Bools, Floats
from cvbridge.models.families import Family

_LOGIT_RANGE = (-30.0, 15.0)
"""Outside it, R's bound on the mean, or the rounding of 1 - mu, shows in its weights."""
_FACTORS_PER_PRODUCT = 16
"""A product of this many probabilities, each at least the machine precision, cannot underflow."""


class RowTerms(NamedTuple):
    """Before prior weights. A Fisher scoring step solves (X' diag(weight) X) step = X' score."""

    mu: Floats
    score: Floats
    weight: Floats
    is_valid: Any
    """Whether every mean along the last axis is in the family's range."""


def compute_row_terms(family: Family, y: Floats, eta: Floats) -> RowTerms:
    link = family.link_function
    if (
        family.link == "logit"
        and family.is_canonical
        and _LOGIT_RANGE[0] <= eta.min() <= eta.max() <= _LOGIT_RANGE[1]
    ):
        mu = np.exp(eta)
        weight = mu + 1
        mu /= weight
        return RowTerms(mu, y - mu, np.divide(mu, weight, out=weight), np.True_)
    mu = link.inverse(eta)
    if family.link == "log" and family.is_canonical:
        return RowTerms(mu, y - mu, mu, np.True_)
    slope = link.slope(eta, mu)
    ratio = slope / family.variance_function.evaluate(mu)
    return RowTerms(mu, (y - mu) * ratio, slope * ratio, family.allows(eta, mu))


def sum_deviances(family: Family, y: Floats, mu: Floats, weights: Floats | Bools | None) -> Any:
    """Sum the weighted unit deviances over the last axis. Boolean `weights` select rows."""
    is_unweighted = weights is None or weights.dtype == bool
    if is_unweighted and family.variance == "mu(1-mu)" and family.link == "logit" and not (y * (1 - y)).any():
        # The likelihood is a product of |1 - y - mu|, so few logarithms are needed.
        factors = (1 - y) - mu
        if weights is not None:
            np.copyto(factors, 1.0, where=np.logical_not(weights))
        count = len(y) - len(y) % _FACTORS_PER_PRODUCT
        products = factors[..., :count].reshape(*mu.shape[:-1], _FACTORS_PER_PRODUCT, -1).prod(axis=-2)
        return -2 * np.log(np.abs(np.concatenate((products, factors[..., count:]), axis=-1))).sum(axis=-1)
    deviances = family.variance_function.deviance(y, mu)
    return deviances.sum(axis=-1) if weights is None else np.vecdot(deviances, weights)

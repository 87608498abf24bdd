"""Log-likelihoods, with R's treatment of weights and dispersion."""

import math

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.models.families import Family
from cvbridge.models.response import Response

HAS_DISPERSION = ("gaussian", "Gamma", "inverse.gaussian")
"""The families whose likelihood counts the dispersion as a parameter."""


def compute_negative_binomial_log_densities(theta: float | Floats, y: Floats, mu: Floats) -> Floats:
    from scipy.special import gammaln, xlogy

    constants = gammaln(theta + y) - gammaln(theta) - gammaln(y + 1) + theta * np.log(theta)
    return np.asarray(constants + (xlogy(y, mu) - (theta + y) * np.log(theta + mu)))


def compute_log_likelihood(family: Family, response: Response, mu: Floats, deviance: float) -> float:
    """Compute the log-likelihood, or NaN for a quasi family."""
    y = response.y
    w = np.ones(len(y)) if response.weights is None else response.weights
    with np.errstate(all="ignore"):
        if family.name == "gaussian":
            n = np.count_nonzero(w)
            return float(np.log(w[w > 0]).sum() - n * (np.log(2 * np.pi * deviance / n) + 1)) / 2
        from scipy.special import gammaln, xlog1py, xlogy

        dispersion = deviance / w.sum()
        if family.name == "inverse.gaussian":
            return float(-(w.sum() * (1 + np.log(2 * np.pi * dispersion)) + 3 * w.dot(np.log(y))) / 2)
        if family.name == "Gamma":
            ratio = y / (mu * dispersion)
            terms = np.log(ratio) / dispersion - ratio - np.log(y) - gammaln(1 / dispersion)
        elif family.name == "poisson":
            terms = np.where(np.abs(y - np.rint(y)) > 1e-7, -np.inf, xlogy(y, mu) - mu - gammaln(y + 1))
        elif family.name == "binomial":
            size = response.trials if response.trials is not None and response.trials.max() > 1 else w
            m, k, w = np.rint(size), np.rint(size * y), np.where(size > 0, w / size, 0)
            terms = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1) + xlogy(k, mu) + xlog1py(m - k, -mu)
        elif family.theta is not None:
            terms = compute_negative_binomial_log_densities(family.theta, y, mu)
        else:
            return math.nan
        return float(w[w > 0].dot(terms[w > 0]))

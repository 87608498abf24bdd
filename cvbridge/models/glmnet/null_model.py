"""The model without predictors, at which a GLM path starts and against which its deviance is measured."""

from dataclasses import dataclass

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FitError
from cvbridge.models.glmnet.path import compute_means

_NEWTON_TOLERANCE = 1e-7
_MAX_NEWTON_STEPS = 1000


@dataclass(frozen=True)
class NullModel:
    """The intercepts, and the weighted means of the log likelihood and of half of the deviance."""

    intercepts: Floats
    log_likelihood: float
    loss: float


def fit_null_model(
    family: str, response: Floats, weights: Floats, offset: Floats | None, has_intercept: bool
) -> NullModel:
    """Fit the intercepts alone. `response` and `offset` are n x K, and `weights` sum to 1."""
    intercepts = np.zeros(response.shape[1])
    if has_intercept:
        intercepts = _fit_intercepts(family, response, weights, offset)
    link = intercepts[None, :] if offset is None else offset + intercepts
    means = compute_means(link, family)
    if family == "poisson":
        terms = response * link - means
        saturated = _multiply_by_log(response, response) - response
    else:
        terms, saturated = _multiply_by_log(response, means), _multiply_by_log(response, response)
        if family == "binomial":
            terms += _multiply_by_log(1 - response, 1 - means)
            saturated += _multiply_by_log(1 - response, 1 - response)
    log_likelihood = float((weights @ terms).sum())
    return NullModel(intercepts, log_likelihood, float((weights @ saturated).sum()) - log_likelihood)


def _multiply_by_log(factors: Floats, values: Floats) -> Floats:
    """Return factors * log(values), with 0 wherever the factor is 0."""
    return factors * np.log(np.maximum(values, np.finfo(float).tiny))


def _fit_intercepts(family: str, response: Floats, weights: Floats, offset: Floats | None) -> Floats:
    mean_response: Floats = weights @ response
    if family == "poisson":
        exposure = 1.0 if offset is None else weights @ np.exp(offset)
        return np.log(mean_response / exposure)
    if offset is None:
        if family == "binomial":
            return np.log(mean_response / (1 - mean_response))
        return np.log(mean_response) - np.log(mean_response).mean()
    # Newton steps, one class at a time.
    intercepts = np.zeros(len(mean_response))
    for _ in range(_MAX_NEWTON_STEPS):
        max_step = 0.0
        for class_index in range(len(intercepts)):
            means = compute_means(offset + intercepts, family)[:, class_index]
            step = (mean_response[class_index] - weights @ means) / (weights @ (means * (1 - means)))
            intercepts[class_index] += step
            max_step = max(max_step, abs(step))
        if max_step < _NEWTON_TOLERANCE:
            return intercepts - intercepts.mean() if family == "multinomial" else intercepts
    raise FitError(
        "The intercept does not converge for this offset. Check that offset is on the logit scale."
    )

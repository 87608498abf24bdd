"""The values of `type_measure`: cv.glmnet's losses, computed from linear predictors."""

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.models.glmnet.path import compute_means, predict_class_indices

_MEAN_ERRORS = {"mse": "Mean-Squared Error", "mae": "Mean Absolute Error"}
_CLASS_ERROR = {"class": "Misclassification Error"}
# Each family's measures with R's labels. The first is the default.
MEASURE_NAMES = {
    "gaussian": {**_MEAN_ERRORS, "deviance": "Mean-squared Error"},
    "binomial": {"deviance": "Binomial Deviance", **_CLASS_ERROR, "auc": "AUC", **_MEAN_ERRORS},
    "poisson": {"deviance": "Poisson Deviance", **_MEAN_ERRORS},
    "multinomial": {"deviance": "Multinomial Deviance", **_CLASS_ERROR, **_MEAN_ERRORS},
}

# cv.glmnet clips probabilities to this distance from 0 and 1 before it takes their logarithm.
_MIN_PROBABILITY = 1e-5


def validate_measure(type_measure: object, family: str) -> str:
    """Return `type_measure`, or the family's default if it is None or "default"."""
    measures = MEASURE_NAMES[family]
    if type_measure is None or type_measure == "default":
        return next(iter(measures))
    if not isinstance(type_measure, str) or type_measure not in measures:
        raise InputError(
            f"type_measure={type_measure!r} is not available for family={family!r}. "
            f"Use one of {', '.join(map(repr, measures))}."
        )
    return type_measure


def compute_losses(measure: str, family: str, response: Floats, link: Floats) -> Floats:
    """Return each row's loss at each lambda, for a response of shape rows x K and a link of rows x L x K.

    As in R, "mse" and "mae" are summed over the classes, so the binomial "mse" is twice the Brier score.
    """
    if measure == "class":
        class_indices = predict_class_indices(link)
        if family == "binomial":
            return np.where(class_indices == 1, 1 - response, response)
        return 1 - np.take_along_axis(response, class_indices, axis=1)
    y, means = response[:, None, :], compute_means(link, family)
    if measure != "deviance" or family == "gaussian":
        losses = np.abs(y - means) if measure == "mae" else np.square(y - means)
        if family == "binomial":
            losses *= 2
    elif family == "poisson":
        losses = 2 * (_multiply_by_own_log(y) - y - (y * link - means))
    else:
        means = np.clip(means, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        losses = 2 * (_multiply_by_own_log(y) - y * np.log(means))
        if family == "binomial":
            losses += 2 * (_multiply_by_own_log(1 - y) - (1 - y) * np.log(1 - means))
    row_losses: Floats = losses[:, :, 0] if losses.shape[2] == 1 else losses.sum(axis=2)
    return row_losses


def compute_auc(proportions: Floats, weights: Floats, scores: Floats) -> float:
    """Return the weighted probability that an event outscores a non-event, with ties counted as one half."""
    _, ranks = np.unique(scores, return_inverse=True)
    events = np.bincount(ranks, weights * proportions)
    non_events = np.bincount(ranks, weights * (1 - proportions))
    concordant = (events * (np.cumsum(non_events) - non_events / 2)).sum()
    return float(concordant / (events.sum() * non_events.sum()))


def _multiply_by_own_log(values: Floats) -> Floats:
    return values * np.log(np.where(values > 0, values, 1))

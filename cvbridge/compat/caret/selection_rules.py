"""caret's rules for choosing a candidate. Each takes the candidates from the simplest to the most complex."""

import math

import numpy as np

from cvbridge.core.arrays import Floats

SELECTION_RULES = ("best", "oneSE", "tolerance")

_TOLERANCE_PERCENT = 1.5


def select_best(means: Floats, maximize: bool) -> int:
    """Return the index of the first candidate with the best mean. NaN entries are skipped."""
    return int(np.nanargmax(means) if maximize else np.nanargmin(means))


def select_within_one_se(means: Floats, deviations: Floats, resample_count: int, maximize: bool) -> int:
    """Return the index of the first candidate within one standard error of the best."""
    best = select_best(means, maximize)
    standard_error = deviations[best] / math.sqrt(resample_count)
    if maximize:
        return int(np.argmax(means >= means[best] - standard_error))
    return int(np.argmax(means <= means[best] + standard_error))


@np.errstate(invalid="ignore", divide="ignore")
def select_within_tolerance(means: Floats, maximize: bool) -> int:
    """Return the index of the first candidate whose mean is less than 1.5% worse than the best."""
    best = means[select_best(means, maximize)]
    differences = best - means if maximize else means - best
    return int(np.argmax((differences / best * 100 < _TOLERANCE_PERCENT) | (differences == 0)))

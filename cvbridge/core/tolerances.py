"""The parity contract: how closely each quantity agrees with R. The tests and `verify` both read it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arrays import EPSILON

IDENTICAL = 0.0
"""Folds, `sample`, `runif`, `rbinom`, the stream's state, names, levels and aliased columns."""
RNORM = 1e-14
"""Relative or absolute."""
LEAST_SQUARES = 1e-10
GLM = 1e-8

_ROUNDING_GROWTH = 10


def compute_tolerance(*, least_squares: bool, condition: float = 1.0) -> float:
    """The tolerance for a model's results, widened only as the design's conditioning requires.

    A stable least-squares solver has an error of up to a small multiple of the machine precision times
    the condition number of the design with unit-length columns.
    """
    return max(LEAST_SQUARES if least_squares else GLM, _ROUNDING_GROWTH * EPSILON * condition)


def compute_rounding_scale(values: ArrayLike) -> float:
    """The magnitude at which `LEAST_SQUARES` equals the rounding error of the largest of `values`."""
    return _ROUNDING_GROWTH * EPSILON * float(np.abs(values).max()) / LEAST_SQUARES


def compute_mse_scale(mse: float, y: ArrayLike) -> float:
    """The magnitude below which a mean squared error is judged absolutely.

    Predictions may be off by d, the rounding error of the largest response. That moves a mean squared error
    m by up to d (2 sqrt(m) + d).
    """
    scale = compute_rounding_scale(y)
    return scale * (2 * math.sqrt(abs(mse)) + scale * LEAST_SQUARES)


@dataclass(frozen=True)
class MaxRelativeError:
    """The largest relative difference between two arrays, and its index in row-major order."""

    difference: float
    position: int


def compute_max_relative_error(
    actual: ArrayLike, expected: ArrayLike, *, scale: ArrayLike = 0.0
) -> MaxRelativeError:
    """Find the largest relative difference between two arrays of one shape.

    With a scalar `scale`, differences are relative to the largest magnitude in `expected`, or to `scale` if
    that is larger, because predictions and residuals cross zero. With an array, each difference is relative
    to the larger of its own expected magnitude and its own scale. Values that are missing or infinite on both
    sides agree. On one side only, or in another shape, they differ infinitely. Axes of length 1 are ignored.
    """
    actual_values = np.squeeze(np.asarray(actual, dtype=float))
    expected_values = np.squeeze(np.asarray(expected, dtype=float))
    if actual_values.shape != expected_values.shape:
        return MaxRelativeError(np.inf, 0)
    is_equal = (actual_values == expected_values) | (np.isnan(actual_values) & np.isnan(expected_values))
    if is_equal.all():
        return MaxRelativeError(0.0, 0)
    magnitudes = np.where(np.isfinite(expected_values), np.abs(expected_values), 0.0)
    divisor = np.fmax(magnitudes if np.ndim(scale) else magnitudes.max(), np.squeeze(scale))
    with np.errstate(all="ignore"):
        errors = np.where(is_equal, 0.0, np.abs(actual_values - expected_values) / divisor).ravel()
    errors[np.isnan(errors)] = np.inf
    worst = int(errors.argmax())
    return MaxRelativeError(float(errors[worst]), worst)

"""Variance functions, each with its unit deviance (McCullagh and Nelder, 1989, chapters 2 and 9)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvbridge.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class Variance:
    evaluate: Callable[[Floats], Any]
    deviance: Callable[[Floats, Floats], Any]
    """Returns the unit deviances, given y and mu."""
    allows: Callable[[Floats], Any] | None = None
    """Returns a mask of the valid values of mu."""


def _compute_y_log_ratio(y: Floats, mu: Floats) -> Any:
    return y * np.log(np.where(y == 0, 1, y) / mu)


def _compute_binomial_deviance(y: Floats, mu: Floats) -> Any:
    if (y * (1 - y)).any():
        return 2 * (_compute_y_log_ratio(y, mu) + _compute_y_log_ratio(1 - y, 1 - mu))
    # The probability of the observed class is mu where y is 1, and 1 - mu where it is 0.
    return -2 * np.log((1 - y) + (2 * y - 1) * mu)


def _is_positive(mu: Floats) -> Any:
    return mu > 0


def make_negative_binomial_variance(theta: float | Floats) -> Variance:
    def compute_deviance(y: Floats, mu: Floats) -> Any:
        return 2 * (y * np.log(np.maximum(y, 1) / mu) - (y + theta) * np.log((y + theta) / (mu + theta)))

    return Variance(lambda mu: mu + mu * mu / theta, compute_deviance, _is_positive)


VARIANCES = {
    "constant": Variance(np.ones_like, lambda y, mu: (y - mu) ** 2),
    "mu(1-mu)": Variance(
        lambda mu: mu * (1 - mu), _compute_binomial_deviance, lambda mu: (mu > 0) & (mu < 1)
    ),
    "mu": Variance(lambda mu: mu, lambda y, mu: 2 * (_compute_y_log_ratio(y, mu) - (y - mu)), _is_positive),
    "mu^2": Variance(
        np.square,
        lambda y, mu: np.maximum(2 * ((y - mu) / mu - np.log(np.where(y == 0, 1, y) / mu)), 0),
        _is_positive,
    ),
    "mu^3": Variance(lambda mu: mu * mu * mu, lambda y, mu: (y - mu) ** 2 / (y * mu * mu), _is_positive),
}

"""Link functions, whose inverses are clipped to the open range of the mean, as in R."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvbridge.core.arrays import EPSILON, Floats

_LOGIT_BOUND = 30.0
_PROBIT_BOUND = 8.125890664701906
"""The normal quantile of 1 - EPSILON."""
_CAUCHIT_BOUND = 1 / np.tan(np.pi * EPSILON)


@dataclass(frozen=True, slots=True)
class Link:
    forward: Callable[[Floats], Any]
    inverse: Callable[[Floats], Any]
    slope: Callable[[Floats, Floats], Any]
    """d mu / d eta, from eta and mu."""
    allows: Callable[[Floats], Any] | None = None
    """Returns a mask of the valid values of eta."""


def _import_scipy_special() -> Any:
    from scipy import special

    return special


def _is_within_logit_bound(eta: Floats) -> bool:
    return bool(eta.size == 0 or -_LOGIT_BOUND <= eta.min() <= eta.max() <= _LOGIT_BOUND)


def _compute_logit_inverse(eta: Floats) -> Floats:
    odds = np.exp(eta)
    if not _is_within_logit_bound(eta):
        odds = np.where(eta > _LOGIT_BOUND, 1 / EPSILON, np.where(eta < -_LOGIT_BOUND, EPSILON, odds))
    odds /= odds + 1
    return odds


def _compute_logit_derivative(eta: Floats, mu: Floats) -> Floats:
    """Compute mu / (1 + exp(eta)). The equivalent mu (1 - mu) loses precision as mu approaches 1."""
    slope: Floats = mu / (1 + np.exp(eta))
    return slope if _is_within_logit_bound(eta) else np.where(np.abs(eta) > _LOGIT_BOUND, EPSILON, slope)


def _compute_cloglog_derivative(eta: Floats, mu: Floats) -> Any:
    hazard = np.exp(np.minimum(eta, 700))
    return np.maximum(hazard * np.exp(-hazard), EPSILON)


def _compute_cauchit_inverse(eta: Floats) -> Any:
    """Compute mu from the smaller tail with R's rounding, which determines 1 - mu under separation."""
    tail = np.arctan2(1, np.minimum(np.abs(eta), _CAUCHIT_BOUND)) / np.pi
    return np.where(eta > 0, 0.5 - tail + 0.5, tail)


def _is_positive(eta: Floats) -> Any:
    return eta > 0


def make_power_link(exponent: float) -> Link:
    return Link(
        lambda mu: mu**exponent,
        lambda eta: np.maximum(eta ** (1 / exponent), EPSILON),
        lambda eta, mu: np.maximum(eta ** (1 / exponent - 1) / exponent, EPSILON),
        _is_positive,
    )


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(eta)),
    "log": Link(np.log, lambda eta: np.maximum(np.exp(eta), EPSILON), lambda eta, mu: mu),
    "logit": Link(lambda mu: np.log(mu / (1 - mu)), _compute_logit_inverse, _compute_logit_derivative),
    "probit": Link(
        lambda mu: _import_scipy_special().ndtri(mu),
        lambda eta: _import_scipy_special().ndtr(np.clip(eta, -_PROBIT_BOUND, _PROBIT_BOUND)),
        lambda eta, mu: np.maximum(np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi), EPSILON),
    ),
    "cauchit": Link(
        lambda mu: np.sign(mu - 0.5) / np.tan(np.pi * np.minimum(mu, 1 - mu)),
        _compute_cauchit_inverse,
        lambda eta, mu: np.maximum(1 / (np.pi * (1 + eta * eta)), EPSILON),
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log(1 - mu)),
        lambda eta: np.clip(-np.expm1(-np.exp(eta)), EPSILON, 1 - EPSILON),
        _compute_cloglog_derivative,
    ),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda eta, mu: -mu * mu, lambda eta: eta != 0),
    "sqrt": Link(np.sqrt, np.square, lambda eta, mu: 2 * eta, _is_positive),
    "1/mu^2": Link(
        lambda mu: 1 / mu**2, lambda eta: 1 / np.sqrt(eta), lambda eta, mu: -mu / (2 * eta), _is_positive
    ),
}

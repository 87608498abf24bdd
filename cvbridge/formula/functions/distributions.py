"""The normal and logistic distributions, and the gamma function and related functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.data.values import Value
from cvbridge.formula.functions.coerce import Argument, as_flag, as_numbers, recycle, wrap_numbers
from cvbridge.formula.functions.registry import register_function

_ZERO, _ONE = np.zeros(1), np.ones(1)


def _call_special_function(name: str, x: Floats) -> Any:
    from scipy import special

    return getattr(special, name)(x)


def _evaluate_except_at_poles(name: str, x: Floats) -> Any:
    """R gives NaN at a pole where the two sides differ in sign."""
    return np.where((x <= 0) & (x == np.floor(x)), np.nan, _call_special_function(name, x))


register_function("gamma", "x")(lambda x: wrap_numbers(_evaluate_except_at_poles("gamma", as_numbers(x)), x))
register_function("digamma", "x")(
    lambda x: wrap_numbers(_evaluate_except_at_poles("digamma", as_numbers(x)), x)
)
register_function("lgamma", "x")(lambda x: wrap_numbers(_call_special_function("gammaln", as_numbers(x)), x))
register_function("factorial", "x")(
    lambda x: wrap_numbers(_evaluate_except_at_poles("gamma", as_numbers(x) + 1), x)
)
register_function("lfactorial", "x")(
    lambda x: wrap_numbers(_call_special_function("gammaln", as_numbers(x) + 1), x)
)


def _apply_location_scale(
    x: Argument, centre: Argument, spread: Argument, formula: Callable[..., Any]
) -> Value:
    values, centres, spreads = recycle(as_numbers(x), as_numbers(centre), as_numbers(spread))
    return wrap_numbers(formula(values, centres, np.where(spreads < 0, np.nan, spreads)), x)


def _compute_probability(
    name: str, q: Argument, centre: Argument, spread: Argument, lower: Argument
) -> Value:
    sign = 1 if as_flag(lower, "lower.tail", True) else -1
    return _apply_location_scale(
        q, centre, spread, lambda q, m, s: _call_special_function(name, sign * (q - m) / s)
    )


def _compute_quantile(name: str, p: Argument, centre: Argument, spread: Argument, lower: Argument) -> Value:
    sign = 1 if as_flag(lower, "lower.tail", True) else -1
    return _apply_location_scale(
        p, centre, spread, lambda p, m, s: m + sign * s * _call_special_function(name, p)
    )


@register_function("pnorm", "q mean sd")
def _pnorm(q: Argument, mean: Argument = _ZERO, sd: Argument = _ONE, lower_tail: Argument = None) -> Value:
    return _compute_probability("ndtr", q, mean, sd, lower_tail)


@register_function("qnorm", "p mean sd")
def _qnorm(p: Argument, mean: Argument = _ZERO, sd: Argument = _ONE, lower_tail: Argument = None) -> Value:
    return _compute_quantile("ndtri", p, mean, sd, lower_tail)


@register_function("dnorm", "x mean sd")
def _dnorm(x: Argument, mean: Argument = _ZERO, sd: Argument = _ONE) -> Value:
    return _apply_location_scale(
        x, mean, sd, lambda x, m, s: np.exp(-(((x - m) / s) ** 2) / 2) / (s * math.sqrt(math.tau))
    )


@register_function("plogis", "q location scale")
def _plogis(
    q: Argument, location: Argument = _ZERO, scale: Argument = _ONE, lower_tail: Argument = None
) -> Value:
    return _compute_probability("expit", q, location, scale, lower_tail)


@register_function("qlogis", "p location scale")
def _qlogis(
    p: Argument, location: Argument = _ZERO, scale: Argument = _ONE, lower_tail: Argument = None
) -> Value:
    return _compute_quantile("logit", p, location, scale, lower_tail)

"""Validation of the scalar arguments that many public functions share."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from cvbridge.core.errors import InputError, format_list, suggest_name

_NUMBER_TYPES = (int, float, Real)
"""The built-in types come first, because a check against the abstract class is slow."""


def validate_number(value: object, name: str) -> float:
    if isinstance(value, int) and value.bit_length() > 1023:
        raise InputError(f"{name} is too large. Give a number below 1e307.")
    if isinstance(value, bool) or not isinstance(value, _NUMBER_TYPES) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def validate_integer(value: object, name: str, low: int = 0, high: int | None = None) -> int:
    """Return `value` as an int in [low, high]. As in R, 10.0 is accepted for 10."""
    number = validate_number(value, name)
    if number != int(number) or number < low or (high is not None and number > high):
        allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value}.")
    return int(number)


def validate_fraction(value: object, name: str) -> float:
    number = validate_number(value, name)
    if not 0 < number < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {value}.")
    return number


def validate_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def validate_choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        hint = suggest_name(value, choices) if isinstance(value, str) else ""
        raise InputError(f"{name} must be one of {format_list(choices, 20)}, not {value!r}.{hint}")
    return value


def validate_env(env: object) -> dict[str, Any]:
    if env is not None and not isinstance(env, Mapping):
        raise InputError(f'env must be a dict, such as {{"i": 2}}, not a {type(env).__name__}.')
    return dict(env or {})


def validate_timeout(timeout: float | None) -> float | None:
    if timeout is not None and validate_number(timeout, "timeout") <= 0:
        raise InputError(f"timeout must be a positive number of seconds, not {timeout}.")
    return timeout

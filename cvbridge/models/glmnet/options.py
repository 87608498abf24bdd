"""The validated arguments of `glmnet` that do not depend on the rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arguments import (
    validate_choice,
    validate_flag,
    validate_fraction,
    validate_integer,
    validate_number,
)
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import InputError, suggest_name
from cvbridge.models.glmnet.workspace import FAMILY_CODES

MAX_PATH_LENGTH = 100_000

_DEFAULTS = {
    "family": "gaussian",
    "alpha": 1,
    "nlambda": 100,
    "lambda_min_ratio": None,
    "lambda_": None,
    "standardize": True,
    "intercept": True,
    "thresh": 1e-7,
    "dfmax": None,
    "pmax": None,
    "exclude": None,
    "penalty_factor": None,
    "lower_limits": -np.inf,
    "upper_limits": np.inf,
    "maxit": 100_000,
    "type_gaussian": None,
}
_UNSUPPORTED_FAMILIES = ("cox", "mgaussian")
# Arguments of R's glmnet that are implemented only at their default value.
_FIXED_ARGUMENTS: dict[str, bool | str] = {
    "relax": False,
    "type_logistic": "Newton",
    "type_multinomial": "ungrouped",
    "standardize_response": False,
    "alignment": "lambda",
}


@dataclass(frozen=True, eq=False)
class GlmnetOptions:
    """The arguments of `glmnet`, with every per-column argument expanded to one value for each column."""

    family: str
    alpha: float
    nlambda: int
    lambda_min_ratio: float | None
    lambda_: Floats | None
    standardize: bool
    intercept: bool
    thresh: float
    dfmax: int | None
    pmax: int | None
    exclude: Ints
    penalty_factor: Floats
    lower_limits: Floats
    upper_limits: Floats
    maxit: int
    type_gaussian: str | None

    @classmethod
    def from_arguments(cls, column_names: Sequence[str], arguments: Mapping[str, Any]) -> Self:
        """Validate the result of `remove_default_arguments`."""
        arguments = {**_DEFAULTS, **arguments}
        alpha, thresh = (
            validate_number(arguments["alpha"], "alpha"),
            validate_number(arguments["thresh"], "thresh"),
        )
        if not 0 <= alpha <= 1:
            raise InputError(f"alpha must be from 0 (ridge) to 1 (lasso), not {alpha:g}.")
        if thresh <= 0:
            raise InputError(f"thresh must be positive, not {thresh:g}.")
        ratio, dfmax, pmax = arguments["lambda_min_ratio"], arguments["dfmax"], arguments["pmax"]
        updates = arguments["type_gaussian"]
        column_count = len(column_names)
        penalty_factor = _validate_penalty_factor(arguments["penalty_factor"], column_count)
        exclude = np.union1d(
            _find_excluded_columns(arguments["exclude"], column_names),
            np.flatnonzero(np.isinf(penalty_factor)),
        )
        penalty_factor[exclude] = 1
        return cls(
            family=validate_family(arguments["family"]),
            alpha=alpha,
            nlambda=validate_integer(arguments["nlambda"], "nlambda", 3, MAX_PATH_LENGTH),
            lambda_min_ratio=None if ratio is None else validate_fraction(ratio, "lambda_min_ratio"),
            lambda_=None if arguments["lambda_"] is None else _sort_lambdas(arguments["lambda_"]),
            standardize=validate_flag(arguments["standardize"], "standardize"),
            intercept=validate_flag(arguments["intercept"], "intercept"),
            thresh=thresh,
            dfmax=None if dfmax is None else validate_integer(dfmax, "dfmax", 0, 2**31),
            pmax=None if pmax is None else validate_integer(pmax, "pmax", 1, 2**31),
            exclude=make_read_only(exclude),
            penalty_factor=make_read_only(penalty_factor),
            lower_limits=_validate_limits(arguments["lower_limits"], "lower_limits", -1, column_count),
            upper_limits=_validate_limits(arguments["upper_limits"], "upper_limits", 1, column_count),
            maxit=validate_integer(arguments["maxit"], "maxit", 1, 2**62),
            type_gaussian=updates and validate_choice(updates, "type_gaussian", ("covariance", "naive")),
        )


def validate_family(family: object) -> str:
    """Return the name of a supported family."""
    if not isinstance(family, str) or family in _UNSUPPORTED_FAMILIES:
        raise InputError(
            f"family={family!r} is not supported by glmnet in cvbridge. "
            "Use one of the strings 'gaussian', 'binomial', 'poisson' and 'multinomial'."
        )
    return validate_choice(family, "family", FAMILY_CODES)


def validate_lambdas(values: ArrayLike, name: str) -> Floats:
    """Return a number or a sequence of numbers as a vector of finite, non-negative penalties."""
    lambdas = _convert_to_vector(values, name)
    is_invalid = (lambdas < 0) | np.isinf(lambdas)
    if is_invalid.any():
        raise InputError(
            f"{name} must be finite and non-negative, but it contains {lambdas[is_invalid][0]:g}."
        )
    if not 1 <= len(lambdas) <= MAX_PATH_LENGTH:
        raise InputError(f"{name} must have from 1 to {MAX_PATH_LENGTH:,} values, not {len(lambdas):,}.")
    return lambdas


def _sort_lambdas(values: ArrayLike) -> Floats:
    return make_read_only(-np.sort(-validate_lambdas(values, "lambda_")))


def remove_default_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Copy the arguments that differ from their defaults, and raise InputError for an unsupported one."""
    remaining = {}
    for name, value in arguments.items():
        if name in _FIXED_ARGUMENTS:
            if not np.array_equal(value, _FIXED_ARGUMENTS[name]):
                raise InputError(
                    f"{name}={value!r} is not supported by glmnet in cvbridge, "
                    f"which implements only {name}={_FIXED_ARGUMENTS[name]!r}."
                )
        elif name not in _DEFAULTS:
            raise InputError(
                f"The argument {name} is not supported by glmnet in cvbridge.{suggest_name(name, _DEFAULTS)}"
            )
        elif isinstance(value, Collection) and not isinstance(value, str):
            remaining[name] = np.asarray(value).tolist() if isinstance(value, np.ndarray) else list(value)
        elif value != _DEFAULTS[name]:
            remaining[name] = value
    return remaining


def _convert_to_vector(values: ArrayLike, name: str) -> Floats:
    try:
        vector = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a number or a sequence of numbers, not {values!r}.") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but its shape is {vector.shape}.")
    if np.isnan(vector).any():
        raise InputError(f"{name} has a missing value at index {np.isnan(vector).argmax()}.")
    return vector


def _validate_column_count(vector: Floats, name: str, column_count: int) -> None:
    if len(vector) != column_count:
        raise InputError(f"{name} has {len(vector):,} values, but x has {column_count:,} columns.")


def _validate_penalty_factor(values: ArrayLike | None, column_count: int) -> Floats:
    if values is None:
        return np.ones(column_count)
    factors = _convert_to_vector(values, "penalty_factor")
    _validate_column_count(factors, "penalty_factor", column_count)
    if factors.min() < 0:
        raise InputError(f"penalty_factor must be non-negative, but it contains {factors.min():g}.")
    if factors.max() == 0:
        raise InputError("penalty_factor is 0 for every column. For an unpenalized model, use glm().")
    return factors


def _validate_limits(values: ArrayLike, name: str, sign: int, column_count: int) -> Floats:
    limits = _convert_to_vector(values, name)
    if len(limits) == 1:
        limits = limits.repeat(column_count)
    _validate_column_count(limits, name, column_count)
    is_invalid = sign * limits < 0
    if is_invalid.any():
        rule = "non-negative" if sign > 0 else "non-positive"
        raise InputError(f"{name} must be {rule}, but it contains {limits[is_invalid][0]:g}.")
    return make_read_only(limits)


def _find_excluded_columns(exclude: Any, column_names: Sequence[str]) -> Ints:
    if exclude is None:
        return np.empty(0, np.int64)
    if callable(exclude):
        raise InputError("exclude as a function is not supported. Give column names or zero-based indices.")
    index_by_name = {name: index for index, name in enumerate(column_names)}
    indices = []
    for item in np.atleast_1d(np.asarray(exclude, dtype=object)):
        if not isinstance(item, str):
            indices.append(
                validate_integer(item, "each zero-based index in exclude", 0, len(column_names) - 1)
            )
        elif item in index_by_name:
            indices.append(index_by_name[item])
        else:
            raise InputError(
                f"exclude names {item!r}, which is not a column of x.{suggest_name(item, column_names)}"
            )
    return np.array(indices, np.int64)

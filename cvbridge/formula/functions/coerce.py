"""R's coercions between kinds of vector, and its recycling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvbridge.core import arguments
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import DataError, FormulaError
from cvbridge.data.collation import sort_labels
from cvbridge.data.convert import make_factor
from cvbridge.data.labels import format_r_number
from cvbridge.data.times import Dates, DateTimes, format_instants
from cvbridge.data.values import (
    Factor,
    Logical,
    Matrix,
    Text,
    Value,
    describe_kind,
    drop_unused,
    get_storage,
    recode,
)

Argument = Value | None
"""None is R's NULL."""
_LOGICAL_LEVELS = ("FALSE", "TRUE")


def require_value(value: Argument) -> Value:
    if value is None:
        raise FormulaError("An argument is NULL or empty. Give it a value.")
    return value


def as_numbers(value: Argument) -> Floats:
    """A vector or matrix of doubles."""
    if isinstance(value, Text | Factor):
        raise FormulaError(
            f"A number is needed here, and this is {describe_kind(value)}. Compare it with a label, or "
            "convert it with as.numeric(as.character(x))."
        )
    return np.asarray(get_storage(require_value(value)), dtype=float)


def as_vector(value: Argument) -> Floats:
    return as_numbers(value).ravel("F")


def drop_missing(x: Floats) -> Floats:
    """The values that a basis is learned from."""
    if math.isfinite(x.dot(x)):
        return x
    if (infinite := np.isinf(x)).any():
        row = int(np.argmax(infinite)) + 1
        raise DataError(f"The variable is infinite in row {row}. Drop the row or change the formula.")
    return x[~np.isnan(x)]


def as_codes_or_numbers(value: Argument) -> Floats:
    return (
        np.where(value.codes < 0, np.nan, value.codes + 1.0)
        if isinstance(value, Factor)
        else as_numbers(value)
    )


def as_truth_values(value: Argument) -> Floats:
    array = as_numbers(value)
    return array if isinstance(value, Logical) else np.where(np.isnan(array), np.nan, array != 0)


def as_scalar(value: Argument, name: str) -> float:
    array = as_vector(value)
    if len(array) != 1:
        raise FormulaError(f"{name} must be one number, but has length {len(array):,}.")
    return arguments.validate_number(float(array[0]), name)


def as_count(value: Argument, name: str, minimum: int = 0) -> int:
    return arguments.validate_integer(as_scalar(value, name), name, minimum)


def as_flag(value: Argument, name: str, default: bool = False) -> bool:
    return default if value is None else as_scalar(value, name) != 0


def as_factor(value: Argument, collation: str) -> Factor:
    """R's `as.factor`: levels are the values that occur, sorted."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Text):
        used = drop_unused(Factor(value.codes, value.levels))
        levels = sort_labels(used.levels, collation)
        return Factor(recode(used.codes, used.levels, levels), levels)
    if isinstance(value, Logical):
        return drop_unused(convert_logical_to_factor(value))
    array = get_storage(require_value(value)).ravel("F")
    distinct = np.unique(array)
    distinct = distinct[~np.isnan(distinct)]
    codes = np.where(np.isnan(array), -1, distinct.searchsorted(array))
    if isinstance(value, Dates | DateTimes):
        return make_factor(codes, format_instants(distinct.view(type(value))))
    return make_factor(codes, [format_r_number(number) for number in distinct.tolist()])


def convert_logical_to_factor(value: Logical) -> Factor:
    return Factor(np.where(np.isnan(value.values), -1, value.values).astype(np.int64), _LOGICAL_LEVELS)


def as_text(value: Argument) -> Text:
    categorical = value if isinstance(value, Text) else as_factor(value, "C")
    return Text(categorical.codes, categorical.levels)


def as_strings(value: Argument) -> list[str]:
    """The entries that are not missing, as text."""
    text = as_text(value)
    return [text.levels[code] for code in text.codes.tolist() if code >= 0]


def as_string(value: Argument, name: str) -> str:
    if not isinstance(value, Text) or len(strings := as_strings(value)) != 1:
        raise FormulaError(f"{name} must be one string, in quotes.")
    return strings[0]


def recode_to_shared_levels(values: Sequence[Argument]) -> tuple[list[NDArray[Any]], tuple[str, ...]]:
    """Recode each value against the union of all the values' labels."""
    texts = [as_text(value) for value in values]
    levels = tuple(dict.fromkeys(level for text in texts for level in text.levels))
    return [recode(text.codes, text.levels, levels) for text in texts], levels


def recycle(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Arrays that broadcast as R would recycle them."""
    longest = max(arrays, key=lambda array: (array.ndim, array.size))
    if any(not array.size for array in arrays):
        return [np.empty(0, array.dtype) for array in arrays]
    recycled = []
    for array in arrays:
        if array.shape != longest.shape and array.shape != (1,):
            if longest.size % array.size or array.ndim == 2:
                raise FormulaError(
                    f"Lengths {array.size:,} and {longest.size:,} do not match. Make them equal."
                )
            array = np.resize(array, longest.size).reshape(longest.shape, order="F")
        recycled.append(array)
    return recycled


def wrap_numbers(array: Floats, *sources: Argument) -> Value:
    """A numeric result, which keeps the column names of a matrix that it came from."""
    if array.ndim == 1:
        return array
    return Matrix(array, next((source.names for source in sources if isinstance(source, Matrix)), None))


def make_logical(array: NDArray[Any]) -> Logical:
    if array.ndim == 2 and array.shape[1] > 1:
        raise FormulaError("A matrix of TRUE and FALSE cannot be a variable. Test one column at a time.")
    return Logical(np.asarray(array, dtype=float).ravel())

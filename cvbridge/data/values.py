"""R's vector types.

Numbers are plain arrays: float64 with NaN for NA, or int64 when they are integers and none is missing.
Dates and times are the subclasses of such arrays in `cvbridge.data.times`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvbridge.core.arrays import Bools, Floats, Ints
from cvbridge.data.times import TimeVector


@dataclass(frozen=True, slots=True, eq=False)
class Logical:
    values: Floats
    """1 for TRUE, 0 for FALSE and NaN for NA."""


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    """Strings, each stored once. The labels are in no particular order, and code -1 is NA."""

    codes: Ints
    levels: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Factor:
    """Categories in a declared order. Code -1 is NA."""

    codes: Ints
    levels: tuple[str, ...]
    ordered: bool = False
    contrast: str | Matrix | None = None
    """The name of R's contrast function, or the contrasts themselves, where they are not the default."""


@dataclass(frozen=True, slots=True, eq=False)
class Matrix:
    values: Floats
    names: tuple[str, ...] | None = None


type Numbers = NDArray[Any]
type Value = Numbers | Logical | Text | Factor | Matrix


def get_storage(value: Value) -> NDArray[Any]:
    """The array with one entry, or one row, for each row of the value."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    return value.codes if isinstance(value, Text | Factor) else value.values


def with_storage(value: Value, array: NDArray[Any]) -> Value:
    """Return a value of the same type with other entries."""
    if isinstance(value, np.ndarray):
        return array.view(type(value)) if isinstance(value, TimeVector) else array
    if isinstance(value, Factor):
        return Factor(array, value.levels, value.ordered, value.contrast)
    if isinstance(value, Text):
        return Text(array, value.levels)
    return Matrix(array, value.names) if isinstance(value, Matrix) else Logical(array)


def copy_value(value: Value) -> Value:
    return with_storage(value, get_storage(value).copy(order="K"))


def get_length(value: Value) -> int:
    return len(value if isinstance(value, np.ndarray) else get_storage(value))


def take(value: Value, rows: Ints | Bools) -> Value:
    if isinstance(value, np.ndarray):
        return value[rows]
    return with_storage(value, get_storage(value)[rows])


def find_missing(value: Value) -> Bools:
    array = get_storage(value)
    if isinstance(value, Text | Factor):
        return array < 0
    flags: Bools = np.isnan(array)
    return flags if flags.ndim == 1 else np.asarray(flags.any(axis=1))


def is_identical(a: Value, b: Value) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is not np.ndarray and any(
        getattr(a, k, None) != getattr(b, k, None) for k in ("levels", "ordered")
    ):
        return False
    x, y = get_storage(a), get_storage(b)
    return x.shape == y.shape and (not np.count_nonzero(x != y) or np.array_equal(x, y, equal_nan=True))


def describe_kind(value: Value) -> str:
    """The value's kind, for messages."""
    if isinstance(value, TimeVector):
        return value.description
    return {Logical: "logical", Text: "text", Factor: "a factor", Matrix: "a matrix"}.get(
        type(value), "numeric"
    )


def recode(codes: Ints, old: tuple[str, ...], new: tuple[str, ...]) -> Ints:
    """Codes over `new` for the same labels. A label that `new` lacks becomes NA."""
    if old == new:
        return codes
    position = {label: code for code, label in enumerate(new)}
    return np.array([position.get(label, -1) for label in old] + [-1])[codes]


def drop_unused(value: Factor) -> Factor:
    used = np.bincount(value.codes + 1, minlength=len(value.levels) + 1)[1:] > 0
    if used.all():
        return value
    levels = tuple(level for level, keep in zip(value.levels, used.tolist(), strict=True) if keep)
    # R discards a factor's contrasts when a level is dropped.
    return Factor(recode(value.codes, value.levels, levels), levels, value.ordered)

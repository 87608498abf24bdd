"""Conversion of R values to Python, shared by the R session, rpy2 objects and R's file formats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import DataError
from cvbridge.data.convert import make_factor, to_pandas_array, to_python, to_value
from cvbridge.data.times import Dates, DateTimes
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value

_NUMERIC_TYPES = ("logical", "integer", "double")


@dataclass(frozen=True, eq=False)
class RValue:
    """An R value, independent of the format that it was read from.

    `storage` depends on `type`: an int32 array for "logical" and "integer", with the minimum as NA; a
    float64 array for "double"; `Text` for "character"; a list of `RValue` for "list". For any other type it
    is an opaque object, which conversion returns unchanged.
    """

    type: str
    storage: Any = field(repr=False)
    attributes: Mapping[str, RValue] = field(default_factory=dict, repr=False)

    def get_attribute(self, name: str) -> list[Any]:
        """Return the entries of an atomic attribute, or an empty list if it is absent."""
        return list(_convert_entries(self.attributes[name]).tolist()) if name in self.attributes else []

    def get_labels(self, name: str) -> list[str]:
        """Return a character attribute, such as names or levels, or an empty list if it is absent."""
        return self.attributes[name].to_labels() if name in self.attributes else []

    def to_labels(self) -> list[str]:
        """Convert a character vector or NULL. An NA, as `addNA` creates, is "NA", as in a model matrix."""
        labels = [] if self.type == "NULL" else _convert_entries(self).tolist()
        return ["NA" if label is None else label for label in labels]

    def inherits(self, class_name: str) -> bool:
        return class_name in self.get_attribute("class")


def convert_object(value: RValue) -> Any:
    """Convert any R value, by the rules that `cvbridge.bridge.decode.decode` lists."""
    if value.type == "list":
        return convert_frame(value) if value.inherits("data.frame") else _convert_list(value)
    if value.type not in (*_NUMERIC_TYPES, "character"):
        return value.storage
    if "dim" in value.attributes:
        return _convert_array(value)
    entries = _convert_entries(value)
    if "names" in value.attributes:
        return pd.Series(entries, index=value.get_attribute("names"))
    if isinstance(entries, pd.Categorical):
        return entries
    if len(entries) == 1 and not value.inherits("AsIs"):
        (scalar,) = entries.tolist()
        return None if scalar is pd.NA else scalar
    return entries.tolist() if value.type == "character" else entries


def convert_variable(value: RValue, name: str) -> Value:
    """Convert a vector, factor or matrix to a model variable, with its contrasts or column names."""
    if value.type not in (*_NUMERIC_TYPES, "character"):
        raise DataError(f"{name!r} must be a vector, a factor or a matrix in R.")
    shape = value.get_attribute("dim")
    if len(shape) > 1:
        if len(shape) > 2 or value.type == "character":
            raise DataError(f"{name!r} is an array that no model can use. Give a vector or a numeric matrix.")
        names = value.attributes["dimnames"].storage[1].to_labels() if "dimnames" in value.attributes else []
        return Matrix(np.asarray(_reshape_entries(value), dtype=float), tuple(names) or None)
    if value.type == "character":
        text: Text = value.storage
        return text
    if _is_time(value):
        times = np.asarray(to_value(_convert_entries(value), name), dtype=float)
        return times.view(Dates if value.inherits("Date") else DateTimes)
    if not value.inherits("factor"):
        return to_value(_convert_entries(value), name)
    factor, contrasts = _convert_factor(value), value.attributes.get("contrasts")
    if contrasts is None:
        return factor
    contrast = convert_variable(contrasts, f"contrasts({name})")
    return replace(factor, contrast=contrast if isinstance(contrast, Matrix) else convert_object(contrasts))


def convert_frame(value: RValue) -> pd.DataFrame:
    """Convert a data frame. Automatic row names become a RangeIndex, and repeated column names are kept."""
    rows = _convert_entries(value.attributes["row.names"])
    if isinstance(rows, pd.arrays.IntegerArray):
        # R serialises the row names 1:n as c(NA, -n).
        index: "pd.Index[Any]" = pd.RangeIndex(abs(rows[1]))
    elif not len(rows) or np.array_equal(rows, np.arange(1, len(rows) + 1)):
        index = pd.RangeIndex(len(rows))
    else:
        index = pd.Index(rows)
    columns = list(_iterate_columns(value, len(index)))
    frame = pd.DataFrame({j: column for j, (_, column) in enumerate(columns)}, index=index, copy=False)
    return frame.set_axis([name for name, _ in columns], axis=1)


def _iterate_columns(frame: RValue, row_count: int) -> Iterator[tuple[str, Any]]:
    """Yield each name and column. Nested frames and non-numeric arrays are flattened as by `write.csv`."""
    names = frame.get_labels("names") or [""] * len(frame.storage)
    for name, value in zip(names, frame.storage, strict=True):
        shape = value.get_attribute("dim")
        is_wide = np.prod(shape[1:]) > 1
        if value.inherits("data.frame"):
            yield from ((f"{name}.{inner}", column) for inner, column in _iterate_columns(value, row_count))
        elif value.type not in (*_NUMERIC_TYPES, "character"):
            # Lists stay lists, so that only a model that uses the column raises an error.
            is_list = value.type == "list" and len(value.storage) == row_count
            items = map(convert_object, value.storage if is_list else [value] * row_count)
            yield name, np.fromiter(items, dtype=object, count=row_count)
        elif is_wide and (len(shape) > 2 or value.type == "character"):
            flattened = _reshape_entries(value).reshape((row_count, np.prod(shape[1:])), order="F")
            yield from ((f"{name}.{j}", column) for j, column in enumerate(flattened.T, 1))
        elif is_wide or _is_time(value) or "contrasts" in value.attributes:
            yield name, to_pandas_array(convert_variable(value, name))
        else:
            yield name, _convert_entries(value)


def _is_time(value: RValue) -> bool:
    """Return whether a vector is a Date or POSIXct that pandas can represent exactly."""
    if value.inherits("Date"):
        with np.errstate(invalid="ignore"):
            return not (np.isinf(value.storage) | (value.storage % 1 > 0)).any()
    return value.inherits("POSIXct") and not np.isinf(value.storage).any()


def _convert_factor(value: RValue) -> Factor:
    codes = np.maximum(value.storage, 0).astype(np.int64) - 1
    return make_factor(codes, value.get_labels("levels"), value.inherits("ordered"))


def _convert_entries(value: RValue) -> Any:
    """Convert an atomic vector to a flat NumPy or pandas array."""
    storage = value.storage
    if value.type == "character":
        return to_python(storage)
    if value.inherits("factor"):
        return to_python(_convert_factor(value))
    if value.inherits("integer64"):
        # The bit64 package, which data.table's fread uses, stores integers in the bits of doubles.
        storage = storage.view(np.int64)
    elif value.type == "double":
        # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
        return np.where(np.isnan(storage), np.nan, storage)
    is_missing = storage == np.iinfo(storage.dtype).min
    if value.type == "logical":
        return to_python(Logical(np.where(is_missing, np.nan, storage != 0)))
    integers = storage.astype(np.int64)
    return pd.arrays.IntegerArray(integers, is_missing) if is_missing.any() else integers


def _reshape_entries(value: RValue) -> Any:
    entries = _convert_entries(value)
    if isinstance(entries, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        entries = entries.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(entries).reshape(value.get_attribute("dim"), order="F")


def _convert_array(value: RValue) -> Any:
    array = _reshape_entries(value)
    if "dimnames" not in value.attributes or array.ndim > 2:
        return array
    axes = [
        None if axis.type == "NULL" else _convert_entries(axis)
        for axis in value.attributes["dimnames"].storage
    ]
    return pd.Series(array, axes[0]) if array.ndim == 1 else pd.DataFrame(array, axes[0], axes[1])


def _convert_list(value: RValue) -> list[Any] | dict[str | int, Any]:
    items = [convert_object(item) for item in value.storage]
    if "names" not in value.attributes:
        return items
    named: dict[str | int, Any] = {}
    for index, (name, item) in enumerate(zip(value.get_attribute("names"), items, strict=True)):
        named[name if name and name not in named else index] = item
    return named

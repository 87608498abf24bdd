"""Conversion of Python values to R values."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.bridge.wire import NA_INTEGER, NA_REAL, RObject, pack_codes, pack_labels
from cvbridge.core.errors import DataError, warn
from cvbridge.data.convert import to_value
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.times import TimeVector
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value

_MAX_EXACT_INTEGER = 2**53
_ATOMIC_KINDS = frozenset(
    {"string", "boolean", "integer", "integer-na", "floating", "mixed-integer-float", "decimal"}
)


def encode(value: Any, name: str = "argument") -> RObject:
    """Convert a value. `name` identifies it in error messages.

    None                              NULL
    a scalar, array or column         a vector; NaN, None and pandas.NA are NA
    a list or tuple                   a vector if its items are scalars of one kind, and otherwise a list
    a mapping                         a named list
    a Series with text labels         a named vector
    a 2-D array                       a matrix
    a pandas, polars or Arrow frame   a data frame

    Whole numbers are integers where R's integers can hold them all, and otherwise doubles. In int32 data,
    such as `.Random.seed`, -2147483648 is NA.
    """
    if isinstance(value, RObject):
        return value
    if value is None:
        return RObject("NULL", b"")
    if isinstance(value, bytes):
        return RObject("raw", value)
    if isinstance(value, os.PathLike):
        return encode_strings([os.fsdecode(value)])
    if isinstance(value, Mapping):
        return _encode_list([encode(item, str(key)) for key, item in value.items()], list(map(str, value)))
    if isinstance(value, Frame | pd.DataFrame) or hasattr(value, "columns"):
        return _encode_frame(value)
    if type(value) is np.ndarray and value.dtype == np.int32 and value.ndim == 1:
        return RObject("integer", value.tobytes())
    if isinstance(value, list | tuple):
        items = np.fromiter(value, dtype=object, count=len(value))
        if pd.api.types.infer_dtype(items, skipna=True) not in _ATOMIC_KINDS:
            return _encode_list([encode(item, name) for item in value])
    if isinstance(value, pd.Series) and value.index.inferred_type == "string":
        return _encode_column(value, name).with_attributes({"names": _encode_column(value.index, "names")})
    return _encode_column(pd.array([None], dtype="boolean") if value is pd.NA else value, name)


def encode_strings(items: Sequence[str]) -> RObject:
    return _encode_text(np.arange(len(items)), items)


def _encode_text(codes: Any, labels: Sequence[str]) -> RObject:
    packed = pack_labels(labels)
    if packed.count(0) > len(labels):
        invalid_label = next(label for label in labels if "\0" in label)
        raise DataError(
            f"The text {invalid_label!r} holds a NUL character, which R's strings cannot. Remove it."
        )
    return RObject("character", [packed, pack_codes(codes)])


def _encode_list(items: list[RObject], names: Sequence[str] | None = None) -> RObject:
    return RObject("list", items, {} if names is None else {"names": encode_strings(names)})


def _encode_integers(values: Any, kind: str = "integer") -> RObject:
    return RObject(kind, np.where(np.isnan(values), NA_INTEGER, values).astype(np.int32).tobytes())


def _encode_doubles(values: Any) -> RObject:
    values = np.asarray(values, dtype=float)
    return RObject("double", np.where(np.isnan(values), NA_REAL, values.view(np.uint64)).tobytes(order="F"))


def _encode_whole_numbers(values: Any, name: str) -> RObject:
    largest = np.nanmax(np.abs(values, dtype=float), initial=0)
    if largest < 2**31:
        return _encode_integers(values)
    if largest >= _MAX_EXACT_INTEGER:
        warn(f"{name!r} holds integers of 2^53 or more, which R rounds. If they are labels, make them text.")
    return _encode_doubles(values)


def _encode_column(column: Any, name: str) -> RObject:
    value = to_value(column, name)
    # `to_value` converts integers with an NA to floats, so check the original dtype.
    is_integer = getattr(getattr(column, "dtype", None), "kind", "") in ("i", "u")
    if isinstance(value, np.ndarray) and (is_integer or value.dtype.kind == "i"):
        return _encode_whole_numbers(value, name)
    return _encode_vector(value)


def _encode_vector(value: Value) -> RObject:
    if isinstance(value, Logical):
        return _encode_integers(value.values, "logical")
    if isinstance(value, Text):
        return _encode_text(value.codes, value.levels)
    if isinstance(value, Factor):
        classes = ["ordered", "factor"] if value.ordered else ["factor"]
        attributes = {"levels": encode_strings(value.levels), "class": encode_strings(classes)}
        if value.contrast is not None:
            attributes["contrasts"] = encode(value.contrast)
        return RObject("integer", pack_codes(value.codes), attributes)
    if isinstance(value, Matrix):
        attributes = {"dim": encode(value.values.shape)}
        if value.names:
            attributes["dimnames"] = _encode_list([encode(None), encode_strings(value.names)])
        return _encode_doubles(value.values).with_attributes(attributes)
    if isinstance(value, TimeVector):
        attributes = {name: encode_strings(strings) for name, strings in value.r_attributes.items()}
        return _encode_doubles(value).with_attributes(attributes)
    return _encode_doubles(value)


def _encode_frame(data: Any) -> RObject:
    frame = as_frame(data)
    if isinstance(data, pd.DataFrame):
        columns = [_encode_column(column, str(name)) for name, column in data.items()]
    else:
        columns = [_encode_column(frame[name], name) for name in frame.names]
    has_row_names = (
        frame.index.inferred_type == "string" and frame.index.is_unique and not frame.index.hasnans
    )
    # c(NA, -n) is how R writes the automatic row names 1..n.
    rows = (
        _encode_column(frame.index, "row names")
        if has_row_names
        else _encode_integers(np.array([np.nan, -frame.n]))
    )
    return _encode_list(columns, frame.names).with_attributes(
        {"row.names": rows, "class": encode_strings(["data.frame"])}
    )

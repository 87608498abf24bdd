"""Python's columns and scalars as R's vectors, and back."""

import datetime
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import DataError
from cvbridge.data.labels import format_r_number
from cvbridge.data.times import Dates, DurationDays, TimeVector, convert_numpy_times, convert_time_objects
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value, describe_kind, get_storage

_NUMBER_TYPES = frozenset({"integer", "floating", "mixed-integer-float", "decimal", "empty"})
_TIME_TYPES = frozenset({"date", "datetime", "datetime64", "time", "timedelta", "timedelta64"})
_TIME_CLASSES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64, pd.Period)
_SHARED_DTYPES = (np.dtype(np.float64), np.dtype(np.int64))
_R_NA_INTEGER = -(2**31)
_RPY2_NA_CLASSES = frozenset({"NALogicalType", "NAIntegerType", "NACharacterType"})


@dataclass(frozen=True)
class _StoredContrasts:
    """The name of a Categorical's categories, which pandas keeps under row selection and renaming."""

    levels: tuple[str, ...]
    contrast: str | Matrix = field(repr=False)


def to_value(column: Any, name: str) -> Value:
    """Convert a Series, array, frame, list or scalar. Arrays of float64 and int64 are shared, not copied."""
    if type(column) is np.ndarray and column.ndim == 1 and column.dtype in _SHARED_DTYPES:
        return column
    if type(column) is float or (type(column) is int and abs(column) < 2**63):
        return np.array([column])
    if isinstance(column, np.ndarray):
        return _from_numpy(column, name)
    if isinstance(column, Logical | Text | Factor | Matrix):
        return column
    if isinstance(column, pd.Series | pd.Index):
        return to_value(column.values if isinstance(column.dtype, np.dtype) else column.array, name)
    if isinstance(column, pd.api.extensions.ExtensionArray):
        return _from_extension_array(column, name)
    if isinstance(column, pd.DataFrame):
        names = None if isinstance(column.columns, pd.RangeIndex) else tuple(map(str, column.columns))
        return _stack_columns([series for _, series in column.items()], names, name)
    return to_value(_convert_to_pandas(column, name), name)


def _from_extension_array(column: Any, name: str) -> Value:
    if isinstance(column, pd.Categorical):
        return _from_categorical(column, name)
    if isinstance(column, pd.arrays.SparseArray | pd.arrays.TimedeltaArray):
        return _from_numpy(np.asarray(column), name)
    if isinstance(column, pd.arrays.DatetimeArray):
        return _from_numpy(np.asarray(column if column.tz is None else column.tz_convert(None)), name)
    if isinstance(column.dtype, pd.ArrowDtype):
        value = _from_arrow(column.__arrow_array__(), name)
        if value is not None:
            return value
    if column.dtype.kind in "iu" and not column.isna().any():
        return _from_numpy(column.to_numpy(dtype=column.dtype.numpy_dtype), name)
    if column.dtype.kind in "iufb":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return Logical(numbers) if column.dtype.kind == "b" else numbers
    if pd.api.types.is_string_dtype(column.dtype):
        return _from_labels(column, name)
    return _from_numpy(column.to_numpy(dtype=object, na_value=None), name)


def _from_arrow(column: Any, name: str) -> Value | None:
    """Convert the Arrow types that pandas cannot convert for us. Return None for any other type."""
    import pyarrow as pa

    arrow_type = column.type
    if (
        pa.types.is_dictionary(arrow_type)
        or pa.types.is_timestamp(arrow_type)
        or pa.types.is_duration(arrow_type)
    ):
        return to_value(column.to_pandas(), name)
    if pa.types.is_date(arrow_type):
        return convert_numpy_times(column.to_numpy().astype("datetime64[D]"))
    if pa.types.is_string_view(arrow_type):
        return _from_labels(pd.array(column.to_pylist(), dtype="string"), name)
    if pa.types.is_struct(arrow_type):
        return _stack_columns(column.flatten(), tuple(arrow_type.names), name)
    if pa.types.is_fixed_size_list(arrow_type):
        lists = column.combine_chunks()
        cells = to_value(lists.flatten(), name)
        if isinstance(cells, np.ndarray):
            values = np.full((len(lists), arrow_type.list_size), np.nan)
            values[np.asarray(lists.is_valid())] = cells.reshape(-1, arrow_type.list_size)
            return Matrix(values)
    return None


def _stack_columns(columns: Sequence[Any], column_names: tuple[str, ...] | None, name: str) -> Matrix:
    arrays = []
    for index, column in enumerate(columns):
        value = to_value(column, name)
        if not isinstance(value, np.ndarray | Logical):
            raise DataError(
                f"{name!r} is used as a matrix, but its column "
                f"{column_names[index] if column_names else index + 1!r} is {describe_kind(value)}. "
                "Make that column a predictor of its own."
            )
        arrays.append(get_storage(value))
    if not arrays:
        raise DataError(f"{name!r} is used as a matrix, but it has no columns.")
    return Matrix(np.array(arrays, dtype=float).T, column_names)


def is_polars_enum(arrow_field: Any) -> bool:
    """Whether polars wrote this Arrow field from an Enum, which it marks as ordered but is a plain factor."""
    return any(key.startswith(b"_PL_ENUM_VALUES") for key in arrow_field.metadata or ())


def _convert_to_pandas(column: Any, name: str) -> Any:
    """Convert a polars or Arrow object, a sequence or a scalar to a pandas or NumPy object."""
    if hasattr(column, "to_pandas"):
        polars_type = type(getattr(column, "dtype", None)).__name__
        if polars_type in ("Date", "Struct", "Array"):
            return pd.arrays.ArrowExtensionArray(column.to_arrow())
        if str(getattr(column, "type", "")).startswith(("date", "struct", "fixed_size_list")):
            return pd.arrays.ArrowExtensionArray(column)
        converted = column.to_pandas()
        # A polars Categorical, unlike an Enum, declares no level order; an Enum is a plain factor to R.
        if polars_type == "Enum":
            return converted.array.as_unordered()
        return converted.to_numpy(dtype=object) if polars_type == "Categorical" else converted
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return pd.Series(column).to_numpy() if len(column) else np.empty(0)
    if isinstance(column, str | datetime.date | datetime.time | datetime.timedelta | None):
        return np.array([column], dtype=object)
    if np.isscalar(column):
        return np.array([column])
    raise DataError(f"{name!r} is a {type(column).__name__}. Give numbers, text, dates or True and False.")


def _from_numpy(array: Any, name: str) -> Value:
    if isinstance(array, TimeVector):
        return array
    if isinstance(array, np.ma.MaskedArray):
        if array.dtype.kind in "iuf" and array.ndim == 2:
            array = np.ma.filled(array.astype(float), np.nan)
        else:
            array = np.where(np.ma.getmaskarray(array), None, array.data)  # type: ignore[call-overload]
    if array.dtype == np.int32 and (is_missing := array == _R_NA_INTEGER).any():
        # pandas2ri and reticulate copy the bits of R's integer NA.
        array = np.where(is_missing, np.nan, array)
    kind = array.dtype.kind
    if array.ndim == 2 and kind in "iufb":
        return Matrix(np.asarray(array, dtype=float))
    if array.ndim > 1:
        raise DataError(f"{name!r} has {array.ndim} dimensions. Give a vector or a numeric matrix.")
    array = array.reshape(-1)
    if kind == "f" or (kind == "u" and array.size and array.max() >= 2**63):
        return np.asarray(array, dtype=float)
    if kind in "iu":
        return np.asarray(array, dtype=np.int64)
    if kind == "b":
        return Logical(array.astype(float))
    if kind in "mM":
        return convert_numpy_times(array)
    return _from_objects(array, name) if kind == "O" else _from_labels(array, name)


def _from_objects(array: Any, name: str) -> Value:
    inferred_type = pd.api.types.infer_dtype(array, skipna=True)
    if "rpy2" in sys.modules:
        # pandas2ri leaves rpy2's NA objects in logical and character columns.
        na_classes = {kind for kind in set(map(type, array)) if kind.__name__ in _RPY2_NA_CLASSES}
        if na_classes:
            return _from_objects(np.where([type(item) in na_classes for item in array], None, array), name)
    if inferred_type in _NUMBER_TYPES or inferred_type == "boolean":
        try:
            numbers = np.where(pd.isna(array), np.nan, array).astype(float)
        except OverflowError:
            raise DataError(f"Column {name!r} holds a number past 1.8e308. Rescale it.") from None
        return Logical(numbers) if inferred_type == "boolean" else numbers
    if inferred_type in _TIME_TYPES:
        return convert_time_objects(array, inferred_type)
    # This is how pandas reads a fixed-size list from Parquet.
    if all(isinstance(item, np.ndarray) and item.shape == array[0].shape for item in array):
        return _from_numpy(np.stack(array), name)
    return _from_labels(array, name)


def _format_label(item: object, name: str) -> str:
    if isinstance(item, str):
        return str(item)
    if isinstance(item, bool | np.bool_):
        return "TRUE" if item else "FALSE"
    if isinstance(item, int | np.integer) and not isinstance(item, np.timedelta64):
        return str(item)
    if isinstance(item, float | np.floating):
        return format_r_number(float(item))
    if isinstance(item, _TIME_CLASSES):
        raise DataError(
            f"Column {name!r} holds the {type(item).__name__} {item}, which is a period or is mixed with "
            "values of another type. Convert the whole column to dates, date-times, durations or text."
        )
    raise DataError(
        f"Column {name!r} holds {type(item).__name__} values. Convert it to numbers, text or True and False."
    )


def _from_labels(column: Any, name: str) -> Text:
    try:
        codes, uniques = pd.factorize(column)
    except TypeError:
        raise DataError(f"Column {name!r} holds lists or other containers. Give one value a row.") from None
    return make_text(np.asarray(codes, dtype=np.int64), [_format_label(item, name) for item in list(uniques)])


def make_text(codes: Any, labels: list[str]) -> Text:
    """Build a Text value from codes and labels, merging duplicate labels."""
    code_by_label = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    if len(code_by_label) < len(labels):
        codes = np.array([code_by_label[label] for label in labels] + [-1])[codes]
    return Text(codes, tuple(code_by_label))


def make_factor(codes: Any, labels: list[str], ordered: bool = False) -> Factor:
    text = make_text(codes, labels)
    return Factor(text.codes, text.levels, ordered)


def convert_integral_to_int(value: Any) -> Any:
    """Convert integral doubles to ints, since a Python function may need R's 2 as a count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def strip_labels(returned: Any) -> Any:
    """Convert a frame that a user's function returned to a matrix."""
    is_frame = getattr(returned, "ndim", 1) == 2 and hasattr(returned, "to_numpy")
    return returned.to_numpy() if is_frame else returned


def _from_categorical(column: pd.Categorical, name: str) -> Factor:
    labels = [
        str(item) if isinstance(item, (pd.Interval, *_TIME_CLASSES)) else _format_label(item, name)
        for item in column.categories.tolist()
    ]
    factor = make_factor(column.codes.astype(np.int64), labels, bool(column.ordered))
    stored = column.categories.name
    if isinstance(stored, _StoredContrasts) and stored.levels == factor.levels:
        return replace(factor, contrast=stored.contrast)
    return factor


def normalize_labels(value: Value) -> Value:
    """Put labels in Unicode normal form C, so that two encodings of one accented letter are one level."""
    if not isinstance(value, Text | Factor) or unicodedata.is_normalized("NFC", "".join(value.levels)):
        return value
    text = make_text(value.codes, [unicodedata.normalize("NFC", level) for level in value.levels])
    if isinstance(value, Factor) and len(text.levels) < len(value.levels):
        return Factor(text.codes, text.levels, value.ordered)
    return replace(value, codes=text.codes, levels=text.levels)


def to_python(value: Value) -> Any:
    """Convert an R vector to its NumPy or pandas representation."""
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(value.codes, pd.Index(value.levels), ordered=value.ordered)
    if isinstance(value, Text):
        return np.array([*value.levels, None], dtype=object)[value.codes]
    if isinstance(value, Logical):
        is_missing = np.isnan(value.values)
        return (
            pd.arrays.BooleanArray(value.values == 1, is_missing) if is_missing.any() else value.values == 1
        )
    return get_storage(value).copy()


def to_pandas_array(value: Value) -> Any:
    """One column of a pandas frame, from which `to_value` recovers `value`.

    A matrix is an Arrow struct if it has column names, and otherwise an Arrow fixed-size list. A factor's
    contrasts are the name of its categories.
    """
    if isinstance(value, Factor) and value.contrast is not None:
        categories = pd.Index(value.levels, name=_StoredContrasts(value.levels, value.contrast))
        return pd.Categorical.from_codes(value.codes, categories, ordered=value.ordered)
    if not isinstance(value, Matrix | TimeVector):
        return to_python(value)
    import pyarrow as pa

    if isinstance(value, Dates):
        array = pa.array(np.floor(get_storage(value)), from_pandas=True).cast(pa.int32()).cast(pa.date32())
    elif isinstance(value, DurationDays):
        return to_python(value)
    elif isinstance(value, TimeVector):
        microseconds = np.rint(get_storage(value) * 1e6)
        return microseconds.astype("timedelta64[us]" if value.is_duration else "datetime64[us]")
    elif value.names:
        array = pa.StructArray.from_arrays(list(value.values.T.copy()), value.names)
    else:
        array = pa.FixedSizeListArray.from_arrays(value.values.flatten(), value.values.shape[1])
    return pd.arrays.ArrowExtensionArray(array)

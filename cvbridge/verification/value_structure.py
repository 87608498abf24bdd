"""The two forms to which `compare` reduces a value: an array of scalars, or a collection of values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Labels = list[str] | None

_NUMBER_TYPES = (Real, Decimal, np.bool_)
_SCALAR_TYPES = (*_NUMBER_TYPES, str, type(None), type(pd.NA))


@dataclass(frozen=True)
class LabelledArray:
    """An array with at least one dimension. Its `values` are floats, or objects with None for missing."""

    values: NDArray[Any]
    labels: tuple[Labels, ...]
    is_categorical: bool = False


@dataclass(frozen=True)
class Collection:
    """A list, a mapping, or the columns of a data frame."""

    items: list[Any]
    labels: Labels
    is_frame: bool = False


def format_label(label: object) -> str:
    """Format a name as R would."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def _get_labels(index: "pd.Index[Any]") -> Labels:
    if isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1):
        return None
    return list(map(format_label, index.tolist()))


def _is_scalar(value: object) -> bool:
    return isinstance(value, _SCALAR_TYPES)


def _build_array(values: Any, labels: tuple[Labels, ...] | None = None) -> LabelledArray | None:
    """Convert an array-like of scalars. Return None if it contains anything else."""
    is_categorical = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    if np.ma.isMaskedArray(values):
        values = np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    array = np.atleast_1d(np.asarray(values))
    labels = labels or (None,) * array.ndim
    if array.dtype.kind in "biuf":
        return LabelledArray(array.astype(float), labels, is_categorical)
    if array.dtype.kind not in "OUT" or not all(map(_is_scalar, array.flat)):
        return None
    objects = np.where(pd.isna(array), None, array.astype(object))  # type: ignore[call-overload]
    if all(item is None or isinstance(item, _NUMBER_TYPES) for item in objects.flat):
        return LabelledArray(objects.astype(float), labels, is_categorical)
    return LabelledArray(objects, labels, is_categorical)


def _to_object_array(items: Iterable[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object)


def _build_from_items(items: list[Any], labels: Labels) -> LabelledArray | Collection | None:
    if all(map(_is_scalar, items)):
        is_text = {isinstance(item, str) for item in items if not pd.isna(item)}
        if len(is_text) < 2:
            return _build_array(_to_object_array(items), (labels,))
    return Collection(items, labels)


def to_structure(value: Any) -> LabelledArray | Collection | None:
    """Reduce `value` to a comparable form. Return None if it has none."""
    if isinstance(value, LabelledArray | Collection):
        return value
    if _is_scalar(value):
        return _build_array(_to_object_array([value]))
    if isinstance(value, Mapping):
        return _build_from_items(list(value.values()), list(map(format_label, value)))
    if isinstance(value, list | tuple | range):
        return _build_from_items(list(value), None)
    if hasattr(type(value), "to_pandas") and not isinstance(value, pd.DataFrame | pd.Series):
        value = value.to_pandas()
    if isinstance(value, pd.DataFrame):
        return Collection([column for _, column in value.items()], _get_labels(value.columns), is_frame=True)
    if not hasattr(type(value), "__array__"):
        return None
    labels = _get_labels(value.index) if isinstance(value, pd.Series) else None
    if array := _build_array(value, (labels,) if labels else None):
        return array
    is_object_vector = np.ndim(value) == 1 and np.asarray(value).dtype == object
    return Collection(list(value), labels) if is_object_vector else None


def split_array(array: LabelledArray, *, by_column: bool) -> Collection:
    """Split an array into its rows or columns, for comparison with a collection."""
    if array.values.ndim == 1:
        if by_column:
            return Collection([array], None)
        return Collection(array.values.tolist(), array.labels[0])
    return Collection(list(array.values.swapaxes(0, 1) if by_column else array.values), None)

"""A data frame whose columns are converted once, on first use."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, format_list, suggest_name
from cvbridge.core.foreign_objects import convert_foreign_object
from cvbridge.data.convert import is_polars_enum, normalize_labels, to_pandas_array, to_value
from cvbridge.data.labels import fold_case, make_name
from cvbridge.data.values import Value, get_length, is_identical, take

_R_CONSTANTS = frozenset({"T", "F", "pi"})


class Frame:
    """Named columns of equal length, read from `source` when first asked for."""

    def __init__(
        self,
        keys: Iterable[Any],
        index: "pd.Index[Any]",
        source: Any = None,
        columns: dict[str, Value] | None = None,
        rows: Ints | None = None,
    ) -> None:
        self.names = tuple(map(str, keys))
        self._index, self._rows = index, rows
        self.n = len(index if rows is None else rows)
        self.source = source
        self.columns = {} if columns is None else columns
        self._positions = dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def index(self) -> "pd.Index[Any]":
        """Computed lazily, since a fold's refit never needs it."""
        return self._index if self._rows is None else self._index[self._rows]

    def with_columns(self, columns: dict[str, Value]) -> Frame:
        """A frame with the same index and the given `columns`."""
        return Frame(columns, self._index, None, columns, self._rows)

    def resolve(self, name: str, *, ignore_case: bool = True) -> str | None:
        """The column called `name`, either here or after R's `read.csv` has renamed it.

        Failing that, with `ignore_case`, the only column whose name differs from `name` in letter case alone.
        """
        if name in self._positions:
            return name
        # Renaming always brings in a dot or a leading X.
        matches = self._columns_by_r_name.get(name, []) if "." in name or name[:1] == "X" else []
        if len(matches) > 1:
            raise DataError(
                f"{name!r} could mean column {format_list(matches)}. Write the one you mean in backticks."
            )
        if not matches and ignore_case and name not in _R_CONSTANTS:
            matches = self._columns_by_folded_name.get(fold_case(name), [])
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _columns_by_r_name(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for name in self._positions:
            columns.setdefault(make_name(name), []).append(name)
        return columns

    @cached_property
    def _columns_by_folded_name(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for name in self._positions:
            for key in {fold_case(name), fold_case(make_name(name))}:
                columns.setdefault(key, []).append(name)
        return columns

    def __getitem__(self, name: str) -> Value:
        if name not in self.columns:
            if len(self._positions) < len(self.names) and (count := Counter(self.names)[name]) > 1:
                raise DataError(f"The data has {count} columns named {name!r}. Rename or drop all but one.")
            self.columns[name] = normalize_labels(to_value(self._get_source_column(name), name))
        return self.columns[name]

    def _get_source_column(self, name: str) -> Any:
        if not isinstance(self.source, pd.DataFrame):
            if hasattr(self.source, "field") and is_polars_enum(self.source.field(name)):
                return self.source[name].to_pandas().array.as_unordered()
            return self.source[name]
        position = self._positions[name]
        # Building a Series for each column takes 20% of a small fit, and no public pandas method avoids it.
        get_array = getattr(self.source, "_get_column_array", None)
        return get_array(position) if get_array else self.source.iloc[:, position]

    def get_column(self, name: str, purpose: str) -> Value:
        """The column that an argument names."""
        if (column := self.resolve(name)) is None:
            raise DataError(
                f"{purpose} names {name!r}, and there is no such column.{suggest_name(name, self.names)}"
            )
        return self[column]

    def align_series(self, values: Any) -> Any:
        """A Series or DataFrame that has these rows in another order is matched by label."""
        if (
            not isinstance(values, pd.Series | pd.DataFrame)
            or len(values) != self.n
            or values.index.equals(self.index)
        ):
            return values
        same_rows = values.index.is_unique and self.index.is_unique and self.index.isin(values.index).all()
        return values.reindex(self.index) if same_rows else values

    def as_row_vector(self, values: Any, purpose: str) -> Value:
        """Convert `values`, which must have one entry for each row. `purpose` names it in errors."""
        value = to_value(self.align_series(values), purpose)
        if get_length(value) != self.n:
            raise DataError(
                f"{purpose} has length {get_length(value):,}. Give one value for each of the {self.n:,} rows."
            )
        return value

    def take(self, rows: Ints, names: Iterable[str] | None = None) -> Frame:
        columns = {name: take(self[name], rows) for name in (self.names if names is None else names)}
        return Frame(columns, self._index, None, columns, rows if self._rows is None else self._rows[rows])

    def load_missing_mask_if_unusable(self, name: str) -> None:
        """If column `name` has an unsupported type, load it as NaN where it is missing and 0 elsewhere."""
        try:
            self[name]
        except DataError:
            if self.names.count(name) > 1:
                raise
            self.columns[name] = np.where(pd.isna(np.asarray(self._get_source_column(name))), np.nan, 0.0)

    def reload_from_source(self) -> Frame:
        """A frame over the current contents of `source`, with no cached column."""
        return self if self.source is None else as_frame(self.source)

    def has_same_values(self, other: Frame, ignore: Collection[str] = ()) -> bool:
        """Whether `other` has these columns, with these values in this order."""
        if self.n != other.n:
            return False
        for name in self.names:
            if name not in ignore:
                if name not in other._positions:
                    return False
                other.load_missing_mask_if_unusable(name)
                if not is_identical(self[name], other[name]):
                    return False
        return True

    def describe_row(self, row: int) -> str:
        """A row for messages: its number from 1, and its index label if that differs."""
        label = self.index[row : row + 1].tolist()[0]
        return f"row {row + 1}" if label == row + 1 else f"row {row + 1} (index {label!r})"

    def to_pandas(self) -> pd.DataFrame:
        return pd.DataFrame({name: to_pandas_array(self[name]) for name in self.names}, index=self.index)


def as_frame(data: Any) -> Frame:
    """Wrap a pandas, polars or Arrow frame, or a mapping of columns. Nothing is copied or changed."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, pd.DataFrame):
        return Frame(data.columns.tolist(), data.index, data)
    if isinstance(data, Mapping):
        indexed = (column for column in data.values() if isinstance(column, pd.Series | pd.DataFrame))
        reference = next((Frame((), column.index) for column in indexed), None)
        columns = {}
        for key, column in data.items():
            aligned = reference.align_series(column) if reference else column
            columns[str(key)] = normalize_labels(to_value(aligned, str(key)))
        lengths = {get_length(value) for value in columns.values()} or {0}
        if len(lengths) > 1:
            raise DataError(
                f"The columns have different lengths ({format_list(sorted(lengths))}). Make them equal."
            )
        return Frame(columns, pd.RangeIndex(lengths.pop()), columns=columns)
    if hasattr(data, "__arrow_c_stream__") and hasattr(
        data, "num_rows" if hasattr(data, "column_names") else "height"
    ):
        return Frame(getattr(data, "column_names", None) or data.columns, pd.RangeIndex(len(data)), data)
    if isinstance(frame := convert_foreign_object(data), Frame):
        return frame
    hint = " Wrap it in pandas.DataFrame, with column names." if isinstance(data, np.ndarray) else ""
    hint = " Read a file with cvbridge.read_table." if isinstance(data, str) else hint
    raise DataError(
        "data must be a pandas, polars or Arrow frame, or a dict of columns, "
        f"not a {type(data).__name__}.{hint}"
    )

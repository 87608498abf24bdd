"""The data of an emitted script: one archive of arrays, and a few Parquet tables that frames share."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

type Schema = tuple[tuple[object, ...], ...]


class TableSelection(NamedTuple):
    table: str
    columns: list[str]
    rows: str | None
    """The name of an array of row indices, or None for all rows."""


@dataclass
class _RowPool:
    """The distinct rows of frames with one schema, such as the training sets of a loop."""

    name: str
    blocks: list[pd.DataFrame] = field(default_factory=list)
    indices: dict[int, int] = field(default_factory=dict)

    def add_rows(self, frame: pd.DataFrame) -> NDArray[np.int32]:
        hashes = pd.util.hash_pandas_object(frame, index=False).tolist()
        new_rows = []
        for row, key in enumerate(hashes):
            if key not in self.indices:
                self.indices[key] = len(self.indices)
                new_rows.append(row)
        if new_rows or not self.blocks:
            self.blocks.append(frame.iloc[new_rows])
        return np.array([self.indices[key] for key in hashes], np.int32)


def _describe_type(column: "pd.Series[Any]") -> tuple[object, ...]:
    """Unordered categorical dtypes compare equal in any order of levels, so the levels are listed."""
    dtype = column.dtype
    return (dtype.ordered, *dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else (dtype.name,)


def _is_same_column(first: "pd.Series[Any]", second: "pd.Series[Any]") -> bool:
    return _describe_type(first) == _describe_type(second) and first.equals(second)


class DataStore:
    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self._names_by_digest: dict[bytes, str] = {}
        self._stem_counts = Counter[str]()
        self._tables: dict[str, pd.DataFrame] = {}
        self._pools: dict[Schema, _RowPool] = {}

    def _create_name(self, stem: str) -> str:
        self._stem_counts[stem] += 1
        return f"{stem}_{self._stem_counts[stem]}"

    def add_array(self, stem: str, values: ArrayLike) -> str:
        """Store each distinct array once, and return its name."""
        array = np.asarray(values)
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).digest()
        if digest not in self._names_by_digest:
            name = self._names_by_digest[digest] = self._create_name(stem)
            self._arrays[name] = array
        return self._names_by_digest[digest]

    def add_frame(self, frame: pd.DataFrame) -> TableSelection:
        """Store `frame` as columns of a table with the same rows, or as rows of one with the same columns."""
        columns = list(map(str, frame.columns))
        frame = frame.reset_index(drop=True).set_axis(columns, axis=1)
        has_conflict = False
        for name, table in self._tables.items():
            shared = [column for column in columns if column in table]
            if len(table) == len(frame) and all(_is_same_column(table[c], frame[c]) for c in shared):
                if len(shared) < len(columns):
                    self._tables[name] = pd.concat([table, frame.drop(columns=shared)], axis=1)
                return TableSelection(name, columns, None)
            has_conflict = has_conflict or len(shared) == len(columns)
        if not has_conflict or not columns:
            name = self._create_name("table")
            self._tables[name] = frame
            return TableSelection(name, columns, None)
        schema = tuple((name, *_describe_type(column)) for name, column in frame.items())
        if schema not in self._pools:
            self._pools[schema] = _RowPool(self._create_name("table"))
        pool = self._pools[schema]
        return TableSelection(pool.name, columns, self.add_array("rows", pool.add_rows(frame)))

    def serialize_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the name and the content of each file."""
        archive = io.BytesIO()
        np.savez_compressed(archive, allow_pickle=False, **self._arrays)
        yield "arrays.npz", archive.getvalue()
        pooled = {pool.name: pd.concat(pool.blocks) for pool in self._pools.values()}
        for name, table in (self._tables | pooled).items():
            yield f"{name}.parquet", table.to_parquet(index=False)

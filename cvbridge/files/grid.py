"""Conversion of the cells below a header to a data frame."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, format_count
from cvbridge.files.columns import Cells, convert_columns
from cvbridge.files.header import Header, Row
from cvbridge.files.options import ReadOptions, format_option

_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|(?P<mean>mean|average)):?", re.IGNORECASE)
_SUMMARY_RTOL = 1e-3
_MIN_SUMMANDS = 3


class Grid(NamedTuple):
    columns: list[Cells]
    lines: Ints


def build_grid(rows: Iterable[Row], header: Header) -> Grid:
    width, lines, cells = len(header.names), [], []
    for row in rows:
        if len(row.cells) < width or "".join(row.cells[width:]).strip():
            raise DataError(
                f"Line {row.line} has {format_count(len(row.cells), 'cell')}, but the table that starts on "
                f"line {header.line} has {format_count(width, 'column')}. Give each column one name and each "
                "row one cell for it, quote cells that contain the separator, and remove notes. To set the "
                f"separator or the header, pass {format_option('sep', ';')} or "
                f"{format_option('skip', header.line)}."
            )
        lines.append(row.line)
        cells.extend(row.cells[:width])
    columns = [pa.chunked_array([cells[j::width]], pa.string()) for j in range(width)]
    return Grid(columns, np.array(lines, dtype=np.int64))


def convert_grid(grid: Grid, header: Header, options: ReadOptions) -> pd.DataFrame:
    """Drop empty rows and unnamed empty columns, and infer the types of the other columns."""
    trimmed = [pc.utf8_trim_whitespace(column) for column in grid.columns]
    filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in trimmed])
    rows = filled.any(axis=0)
    kept = [j for j, name in enumerate(header.names) if name or filled[j].any()]
    for j in kept[1:]:
        if not header.names[j]:
            raise DataError(
                f"Column {j + 1} has values, first on line {grid.lines[filled[j].argmax()]}, but no name on "
                f"line {header.line}. Name or remove it or, if the header is on a later line, pass the "
                f"number of lines above it, as in {format_option('skip', header.line)}."
            )
    names = [header.names[j] for j in kept]
    cells = [trimmed[j] if rows.all() else trimmed[j].filter(rows) for j in kept]
    values = convert_columns(cells, names, options)
    if rows.any() and _has_summary_row(cells, values):
        raise DataError(
            f"Line {grid.lines[rows][-1]} contains totals or means of the rows above it. Remove it or, if it "
            "is an observation, move it up."
        )
    # As numbers, the row names 1.1 and 1.10 would be equal.
    if not names[0] and values[0].dtype != np.int64:
        values[0] = cells[0].to_pandas().array
    # Integer keys preserve repeated names, so that a model which uses one raises an error.
    frame = pd.DataFrame(dict(enumerate(values)), copy=False)
    if header.has_implied_row_names and (repeated := frame[0][frame[0].duplicated()].tolist()):
        raise DataError(
            f"The header on line {header.line} is one name short, and the first column cannot be row "
            f"names because it repeats {repeated[0]!r}. Add the missing name."
        )
    frame.columns = pd.Index(names)
    return frame


def _has_summary_row(cells: list[Cells], values: list[Any]) -> bool:
    """Return whether the last row contains the column sums or means, under any label."""
    numeric = [column for column in values if column.dtype.kind in "if" and abs(column[-1]) > 0]
    with np.errstate(all="ignore"):
        label = next(filter(None, (_SUMMARY_LABEL.fullmatch(column[-1].as_py()) for column in cells)), None)
        summarise = np.nanmean if label and label["mean"] else np.nansum
        matches = [
            column
            for column in numeric
            if np.isfinite(column[:-1]).any()
            and np.isclose(column[-1], summarise(column[:-1]), _SUMMARY_RTOL, 0)
        ]
    if label:
        return bool(matches)
    if _has_mean_row(numeric) and _has_new_label(cells, values):
        return True
    # A sum of few terms, or with one dominant term, is no evidence.
    sum_count = sum(
        (abs(column[:-1]) > 0).sum() >= _MIN_SUMMANDS
        and not np.isclose(column[-1], column[:-1], 10 * _SUMMARY_RTOL, 0).any()
        for column in matches
    )
    if not sum_count or 2 * sum_count < len(numeric):
        return False
    # One column can equal its sum by chance, so the row must also have a new label or an empty cell.
    return sum_count > 1 or _has_new_label(cells, values)


def _has_mean_row(numeric: list[Any]) -> bool:
    """Return whether there are two or more columns, and each one's last value is the mean of the others."""
    for column in numeric:
        above = column[:-1][np.isfinite(column[:-1])]
        if len(above) < _MIN_SUMMANDS:
            return False
        # The standard deviation bounds the error too, since any year is close to the mean of years.
        with np.errstate(all="ignore"):
            if not abs(column[-1] - above.mean()) < _SUMMARY_RTOL * min(abs(column[-1]), above.std()):
                return False
    return len(numeric) > 1


def _has_new_label(cells: list[Cells], values: list[Any]) -> bool:
    """Return whether the last row has an empty cell, or text that no row above has in that column."""
    return any(
        not column[-1].as_py()
        or (value.dtype.kind not in "if" and pc.index(column[:-1], column[-1]).as_py() < 0)
        for column, value in zip(cells, values, strict=True)
    )

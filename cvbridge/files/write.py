"""Table writers that keep full precision and escape text that a spreadsheet would evaluate."""

import csv
import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cvbridge.core.errors import DataError, InputError, format_list
from cvbridge.data.labels import format_r_number
from cvbridge.data.non_numeric_detection import is_number
from cvbridge.files.output import write_atomically
from cvbridge.limits import check_limit

_FORMULA_PREFIXES = ("=", "+", "-", "@")
_MAX_SHEET_ROWS = 1_048_575
_MAX_SHEET_COLUMNS = 16_384


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the frame and its index as .csv, .tsv, .xlsx or .parquet, atomically."""
    writer = get_writer(path)
    with write_atomically(path, overwrite=True) as temporary:
        writer(frame, temporary)


def get_writer(path: str | os.PathLike[str]) -> Callable[[pd.DataFrame, Path], None]:
    writer = _WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(
            f"Cannot write {os.fspath(path)!r}. End its name with one of {format_list(_WRITERS)}."
        )
    return writer


def _iterate_rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Yield the header and the rows. An unnamed index has a blank name, as in `write.csv`."""
    index = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    yield [*("" if level.name is None else str(level.name) for level in index), *map(str, frame.columns)]
    columns = [column.tolist() for column in (*index, *(column for _, column in frame.items()))]
    for row in zip(*columns, strict=True):
        yield [_to_builtin(value) for value in row]


def _to_builtin(value: Any) -> bool | int | float | str | None:
    if isinstance(value, np.bool_ | np.integer | np.floating):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, int):
        return value
    return None if value is None or value is pd.NA or value is pd.NaT else str(value)


def _escape_text_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and math.isinf(value):
        return format_r_number(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES) and not is_number(value):
        return "'" + value
    return value


def _write_text(frame: pd.DataFrame, path: Path, sep: str) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        # Quoting all text prevents cells from splitting in a spreadsheet that expects another separator.
        writer = csv.writer(file, delimiter=sep, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(map(_escape_text_cell, row) for row in _iterate_rows(frame))


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    advice = "Save it as .csv or .parquet."
    check_limit(len(frame), _MAX_SHEET_ROWS, "The number of rows for an Excel sheet", advice)
    check_limit(
        frame.shape[1] + frame.index.nlevels,
        _MAX_SHEET_COLUMNS,
        "The number of columns for an Excel sheet",
        advice,
    )
    rows = list(_iterate_rows(frame))
    for value in (value for row in rows for value in row if isinstance(value, str)):
        if ILLEGAL_CHARACTERS_RE.search(value):
            raise DataError(f"Excel cannot store the control character in {value[:40]!r}. {advice}")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("data")

    def make_cell(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        # By default, openpyxl rounds to 16 digits and stores text that starts with "=" as a formula.
        is_infinite = isinstance(value, float) and math.isinf(value)
        cell = WriteOnlyCell(sheet, format_r_number(value) if is_infinite else str(value))
        cell.data_type = "s" if is_infinite or isinstance(value, str) else "n"
        return cell

    for row in rows:
        sheet.append([make_cell(value) for value in row])
    workbook.save(path)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    try:
        frame.to_parquet(path)
    except (pa.ArrowException, ValueError) as error:
        raise DataError(f"Parquet cannot store this table ({error}). Save it as .csv.") from error


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_text, sep=","),
    ".tsv": partial(_write_text, sep="\t"),
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}

"""Excel and OpenDocument sheets. They follow the rules for text, so a sheet and its CSV export agree."""

import datetime
import io
from contextlib import closing
from dataclasses import replace
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from cvbridge.core.errors import DataError
from cvbridge.files.grid import build_grid, convert_grid
from cvbridge.files.header import SAMPLE_ROWS, Row, find_header
from cvbridge.files.options import ReadOptions, select_table
from cvbridge.limits import check_memory


def read_spreadsheet(data: bytes, options: ReadOptions, suffix: str) -> pd.DataFrame:
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        sheets = {
            entry.name: workbook.get_sheet_by_name(entry.name, load_merged_cells=suffix != ".ods")
            for entry in workbook.sheets_metadata
            if entry.typ == SheetTypeEnum.WorkSheet
            and (entry.name == options.table or entry.visible == SheetVisibleEnum.Visible)
        }
    populated = [name for name, sheet in sheets.items() if sheet.end]
    sheet = sheets[select_table(populated, options.table, "sheet of data")]
    cell_count = (sheet.total_height + 1) * (sheet.total_width + 1)
    check_memory(cell_count, "The sheet", "Delete the rows and columns outside the table.")
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    rows = [
        Row(line, cells)
        for line, row in enumerate(values, 1)
        if line > (options.skip or 0) and "".join(cells := [_format_cell(v, options) for v in row]).strip()
    ]
    header = find_header(rows[:SAMPLE_ROWS], options)
    for first, last in sheet.merged_cell_ranges if suffix != ".ods" else ():
        if last[0] >= header.line - 1:
            raise DataError(
                f"Cells {_format_address(*first)}:{_format_address(*last)} are merged, so only the first has "
                "a value. Unmerge them and fill each cell."
            )
    if suffix in (".xlsx", ".xlsm") and any(None in row for row in values[header.line - 1 :]):
        _check_formula_values(data, sheet.name, values, header.line)
    frame = convert_grid(build_grid(rows[header.body_index :], header), header, replace(options, sep=","))
    # As text, a column of dates would enter a model as a factor.
    dates = {str(value) for row in values for value in row if isinstance(value, datetime.date)}
    for j in range(frame.shape[1] if dates else 0):
        column = frame.iloc[:, j]
        if (is_date := column.isin(dates)).any() and (is_date | column.isna()).all():
            times = pd.to_datetime(column, format="ISO8601")
            # As in R, a model counts dates in days and date-times in seconds.
            has_time = (times > times.dt.normalize()).any()
            frame.isetitem(j, (times if has_time else times.astype("date32[pyarrow]")).array)
        elif 2 * is_date.sum() > column.count():
            text = column[~is_date].dropna().iloc[0]
            raise DataError(
                f"Column {column.name!r} contains dates, but {text!r} is not stored as one. Retype it."
            )
    return frame


def _check_formula_values(data: bytes, sheet_name: str, values: list[list[Any]], first_line: int) -> None:
    """Raise DataError for a formula without a cached value, which calamine reports as an empty cell."""
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True)) as workbook:
        rows = workbook[sheet_name].iter_rows(first_line, len(values), max_col=len(values[0]))
        for cell in (cell for row in rows for cell in row if cell.data_type == "f"):
            if values[cell.row - 1][cell.column - 1] is None:
                raise DataError(
                    f"Cell {cell.coordinate} has a formula with no saved value. Open the workbook in a "
                    "spreadsheet program and save it."
                )


def _format_address(row_index: int, column_index: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column_index + 1)}{row_index + 1}"


def _format_cell(value: object, options: ReadOptions) -> str:
    """Format a cell as text. Times and durations become seconds, and errors become missing values."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", options.decimal or ".")
    if isinstance(value, CellError):
        return "#N/A"
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)

"""Type inference for columns of strings: logical, numeric or text."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvbridge.core.errors import DataError
from cvbridge.files.options import ReadOptions, format_option

type Cells = Any
"""An Arrow chunked array of strings."""

_SPREADSHEET_ERRORS = (
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#CALC!",
)
_TRUE = ("TRUE", "T", "True", "true")
_FALSE = ("FALSE", "F", "False", "false")
_GROUP_SEPARATORS = " '\u2019\u00a0\u202f"
_UNIT = "[%$€£¥₹]"
_AMBIGUOUS_NUMBER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_PROBE_ROWS = 64


class _NumericColumn(NamedTuple):
    values: Any
    decimal: str | None = None
    """The decimal mark, if the cells prove it."""
    ambiguous_cell: str | None = None
    """A cell such as 1,234, if every point or comma in the column could mark decimals or thousands."""


def convert_columns(columns: list[Cells], names: list[str], options: ReadOptions) -> list[Any]:
    """Convert each column to numbers, logicals or text."""
    missing_strings = pa.array(["", *options.na_strings, *_SPREADSHEET_ERRORS])
    columns = [_mask_missing(cells, missing_strings) for cells in columns]
    # In a comma-separated file, a quoted "1,2" is as likely to be a list as a number.
    allows_comma = options.decimal == "," or (options.decimal is None and options.sep != ",")
    parsed = [
        (_parse_numbers(cells, ".", options.thousands) if options.thousands != "." else None)
        or (_parse_numbers(cells, ",", options.thousands) if allows_comma else None)
        for cells in columns
    ]
    # Row names such as 1.1, which R gives to repeated rows, are no evidence of the decimal mark.
    evidence = {numbers.decimal for name, numbers in zip(names, parsed, strict=True) if name and numbers}
    marks = {options.decimal} if options.decimal else {mark for mark in evidence if mark}
    converted = []
    for name, cells, numbers in zip(names, columns, parsed, strict=True):
        cell = numbers.ambiguous_cell if name and numbers else None
        if cell and _resolve_decimal(name, cell, marks, options) == ",":
            numbers = _parse_numbers(cells, ",", options.thousands)
        converted.append(numbers.values if numbers else _convert_non_numeric(cells))
    return converted


def _resolve_decimal(name: str, cell: str, marks: set[str], options: ReadOptions) -> str:
    """Return the decimal mark for a cell such as 1,234, given the `marks` that the other columns use."""
    mark = "," if "," in cell else "."
    if options.thousands and options.decimal:
        return options.decimal
    if marks in ({mark}, {"."}):
        return next(iter(marks))
    # Most programs write decimal points, but those that write semicolons use points for thousands.
    if mark == "." and ("." in marks or (not marks and options.sep != ";")):
        return "."
    raise DataError(
        f"Column {name!r} has {cell!r}, where {mark!r} could mark decimals or thousands. "
        f"Pass {format_option('decimal', mark)} or {format_option('thousands', mark)}."
    )


def _to_writable_array(column: Any) -> Any:
    return np.require(column.to_numpy(), requirements="W")


def _mask_missing(cells: Cells, missing_strings: Any) -> Cells:
    missing = pc.is_in(cells, missing_strings)
    return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells


def _try_cast(cells: Cells, arrow_type: Any) -> Any:
    try:
        # Arrow processes the whole column before it reports a failure.
        cells[:_PROBE_ROWS].cast(arrow_type)
        return cells.cast(arrow_type)
    except pa.ArrowInvalid:
        return None


def _matches_all(cells: Cells, pattern: str) -> bool:
    parts = (cells[:_PROBE_ROWS], cells)
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in parts)


def _matches_any(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _parse_numbers(cells: Cells, decimal: str, thousands: str | None) -> _NumericColumn | None:
    """Parse the column with correct rounding, or return None if a cell is not a number under `decimal`."""
    plain = cells
    if decimal == ",":
        has_point = pc.any(pc.match_substring(cells, ".")).as_py()
        plain = None if has_point else pc.replace_substring(cells, ",", ".")
    floats = None if plain is None else _try_cast(plain, pa.float64())
    if floats is None:
        plain = _strip_number_format(cells, decimal, thousands)
        if plain is None or (floats := _try_cast(plain, pa.float64())) is None:
            return None
    integers = None if cells.null_count else _try_cast(plain, pa.int64())
    values = _to_writable_array(floats if integers is None else integers)
    if integers is not None and plain is cells:
        return _NumericColumn(values)
    for part in (cells[:_PROBE_ROWS], cells):
        marked = part.filter(pc.or_(pc.match_substring(part, "."), pc.match_substring(part, ",")))
        if not _matches_all(marked, _AMBIGUOUS_NUMBER):
            return _NumericColumn(values, decimal)
    return _NumericColumn(values, None, pc.max(marked).as_py())


def _strip_number_format(cells: Cells, decimal: str, thousands: str | None) -> Cells | None:
    """Remove thousands separators and one currency or percent sign, if all cells have the same format."""
    group = f"[{re.escape(thousands or _GROUP_SEPARATORS + {'.': ',', ',': '.'}[decimal])}]"
    number = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})([{decimal}]\d+)?"
    units = re.findall(_UNIT, pc.first(cells).as_py() or "")
    unit, sign, space = re.escape("".join(units[:1])), "[-+\u2212]?", "[ \u00a0\u202f]*"
    amount = f"({unit}{space}{sign}{number}|{number}{space}{unit})"
    # Spreadsheets put negative amounts of money in parentheses.
    if not _matches_all(cells, rf"^({sign}{amount}|\({amount}\))$" if unit else f"^{sign}{number}$"):
        return None
    # A separator in only some of the large numbers may be a typo, as in 1,234 beside 1250.
    if not thousands and _matches_any(cells, rf"\d{group}\d") and _matches_any(cells, r"^\D*\d{4}"):
        return None
    plain = pc.replace_substring_regex(cells, "[(\u2212]", "-")
    plain = pc.replace_substring(pc.replace_substring_regex(plain, rf"[^-\d{decimal}]", ""), decimal, ".")
    return pc.binary_join_element_wise(plain, "e-2", "") if units == ["%"] else plain


def _convert_non_numeric(cells: Cells) -> Any:
    starts_logical = pc.all(pc.is_in(cells[:_PROBE_ROWS], pa.array([*_TRUE, *_FALSE, None]))).as_py()
    labels = set(cells.unique().drop_null().to_pylist()) if starts_logical else set()
    # R reads True and true as text. That is kept unless two spellings would split one value into two levels.
    is_r_text = not any(map(str.isupper, labels)) and len(set(map(str.lower, labels))) == len(labels)
    if is_r_text or not labels <= {*_TRUE, *_FALSE}:
        return cells.to_pandas().array
    is_true = _to_writable_array(pc.is_in(cells, pa.array(_TRUE)))
    return (
        pd.arrays.BooleanArray(is_true, _to_writable_array(cells.is_null())) if cells.null_count else is_true
    )

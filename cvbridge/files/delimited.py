"""Tokenisation of CSV, TSV and other delimited text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from cvbridge.core.errors import DataError, InputError
from cvbridge.data.non_numeric_detection import is_number
from cvbridge.files.grid import Grid, build_grid, convert_grid
from cvbridge.files.header import SAMPLE_ROWS, Header, Row, count_numbers, find_header, get_modal_width
from cvbridge.files.options import ReadOptions, format_option

_SEPARATOR_NAMES = {",": ",", ";": ";", "\t": "tab", "|": "|", " ": "space"}
_QUOTED_CELL_OR_TAB = re.compile(rb'("[^"]*")|\t')
_MIN_THREADED_BYTES = 1 << 20


def read_delimited(data: bytes, options: ReadOptions) -> pd.DataFrame:
    text, skip = _transcode_to_utf8(data, options.encoding), options.skip or 0
    sep = options.sep or _detect_separator(text, skip)
    sample = list(islice(_iterate_rows(text, sep, skip), SAMPLE_ROWS))
    header = find_header(sample, options)
    body = sample[header.body_index :]
    grid = (body and _parse_with_arrow(text, sep, header, body[0])) or build_grid(
        islice(_iterate_rows(text, sep, skip), header.body_index, None), header
    )
    return convert_grid(grid, header, replace(options, sep=sep))


def _transcode_to_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return UTF-8 with LF line endings. The result is bytes, which Arrow reads without a copy."""
    if encoding is None and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    advice = (
        f"Save it as UTF-8, or pass its encoding, as in {format_option('encoding', 'cp1252')} for Excel's "
        "CSV. A binary format needs its standard extension."
    )
    try:
        if encoding is not None or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"Line {line} is not {encoding or 'UTF-8'} text. {advice}") from None
    except LookupError, TypeError, ValueError:
        raise InputError(f"encoding must name an encoding, such as 'cp1252', not {encoding!r}.") from None
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise DataError(f"Line {line} contains a NUL byte. {advice}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _iterate_rows(text: bytes, sep: str, skip: int) -> Iterator[Row]:
    """Yield the non-empty rows. A space as `sep` matches any run of spaces and tabs, as in `read.table`."""
    pending: list[str] = []

    def iterate_lines() -> Iterator[str]:
        for raw in islice(io.BytesIO(text), min(skip, len(text)), None):
            if sep == " ":
                spaced = _QUOTED_CELL_OR_TAB.sub(lambda match: match[1] or b" ", raw) if b"\t" in raw else raw
                raw = spaced.strip(b" \n") + b"\n"
            pending.append(raw.decode())
            yield pending[-1]

    line = skip + 1
    try:
        for cells in csv.reader(iterate_lines(), delimiter=sep, skipinitialspace=True):
            # A space after a closing quote is harmless, but an unmatched quote merges rows.
            if len(pending) > 1:
                next(csv.reader(pending, delimiter=sep, skipinitialspace=True, strict=True))
            if "".join(cells).strip():
                yield Row(line, cells)
            line += len(pending)
            pending.clear()
    except csv.Error as error:
        raise DataError(
            f"Line {line} has a quote that is not closed, or a cell that is too long ({error}). "
            "Close or remove the quote."
        ) from None


def _detect_separator(text: bytes, skip: int) -> str:
    """Return the separator that gives the most rows of equal width. Ties go to the most numeric cells."""
    samples: dict[str, list[Row]] = {}
    scores: dict[str, float] = {}
    for sep in _SEPARATOR_NAMES:
        rows: list[Row] = []
        # A wrong separator can cause quoting errors. Those of the right one are raised by the full parse.
        with suppress(DataError):
            rows.extend(islice(_iterate_rows(text, sep, skip), SAMPLE_ROWS))
        if rows and (width := get_modal_width(rows)) > 1:
            samples[sep] = [row for row in rows if len(row.cells) == width]
            scores[sep] = len(samples[sep]) / len(rows)
    if {"\t", " "} <= scores.keys() and _is_tab_separated(samples["\t"], samples[" "]):
        del scores[" "]
    best = [sep for sep, score in scores.items() if score == max(scores.values())]
    if best == [","] and _is_decimal_comma_column(text, skip):
        return "\t"
    if len(best) > 1:
        number_counts = {sep: sum(map(count_numbers, samples[sep])) for sep in best}
        best = [sep for sep in best if number_counts[sep] == max(number_counts.values())]
    if best == [" "] and "\t" in samples and _has_short_tab_header(text, skip, samples["\t"]):
        raise DataError(
            "Split at tabs, the header is one name short, so the first column would be row names. Split at "
            f"spaces too, it names every column. Pass {format_option('sep', 'tab')} or "
            f"{format_option('sep', 'space')}."
        )
    # Spaces occur inside cells far more often than between them.
    candidates = [_SEPARATOR_NAMES[sep] for sep in best if sep != " "]
    if len(candidates) > 1:
        raise DataError(
            f"Its lines split evenly at both {candidates[0]!r} and {candidates[1]!r}. "
            f"Pass {format_option('sep', candidates[0])} or {format_option('sep', candidates[1])}."
        )
    return best[0] if best else ","


def _is_tab_separated(tab_rows: list[Row], space_rows: list[Row]) -> bool:
    """Return whether tabs alone give a numeric table that is complete or starts with row numbers."""
    # Above a row of names, lines that split only at spaces are titles.
    first_line = 0 if count_numbers(tab_rows[0]) else tab_rows[0].line
    is_complete = len(tab_rows) >= sum(row.line >= first_line for row in space_rows)
    is_numbered = any(
        all(row.cells[0] == str(number) for number, row in enumerate(tab_rows, start)) for start in (0, 1)
    )
    return any(map(count_numbers, tab_rows)) and (is_complete or is_numbered)


def _has_short_tab_header(text: bytes, skip: int, tab_rows: list[Row]) -> bool:
    first = next(_iterate_rows(text, "\t", skip))
    return len(first.cells) == len(tab_rows[0].cells) - 1 and any(map(count_numbers, tab_rows))


def _is_decimal_comma_column(text: bytes, skip: int) -> bool:
    """Return whether the file has one name above lines that are each one number."""
    lines = [line.decode().strip() for line in islice(io.BytesIO(text), skip, skip + SAMPLE_ROWS)]
    return "," not in lines[0] and all(is_number(line) or line in ("", "NA") for line in lines[1:])


def _parse_with_arrow(text: bytes, sep: str, header: Header, first: Row) -> Grid | None:
    """Parse the body with Arrow, which is much faster. Return None unless each line is one full row."""
    start = sum(map(len, islice(io.BytesIO(text), first.line - 1)))
    is_quoted = text.find(b'"', start) >= 0
    # Arrow does not skip a cell's leading spaces, which matters before a quote or between spaces.
    padding = (b"  ", b" \n", b"\n ", b"\t") if sep == " " else (b' "',) if is_quoted else ()
    if text.startswith(b" ", start, start + 1) and sep == " ":
        return None
    if any(text.find(run, start) >= 0 for run in padding):
        return None
    names = [str(j) for j in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=len(text) > _MIN_THREADED_BYTES),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=is_quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    # NumPy counts several times faster than bytes.count.
    line_count = np.count_nonzero(np.frombuffer(text, np.uint8)[start:-1] == ord("\n")) + 1
    if table.num_rows != line_count:
        return None
    return Grid(table.columns, np.arange(table.num_rows) + first.line)

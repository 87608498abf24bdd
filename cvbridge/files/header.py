"""Header detection in the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cvbridge.core.errors import DataError
from cvbridge.data.non_numeric_detection import is_number
from cvbridge.files.options import ReadOptions, format_option

SAMPLE_ROWS = 100
"""The number of rows that separator and header detection examine."""


class Row(NamedTuple):
    """A non-empty row and its one-based line number."""

    line: int
    cells: list[str]


class Header(NamedTuple):
    body_index: int
    """The index of the first data row among the non-empty rows."""
    line: int
    names: list[str]
    """One name for each cell of a row. The name above row names is empty."""
    has_implied_row_names: bool = False
    """Whether the header has one cell fewer than the rows, as `write.table` writes it."""


def get_modal_width(rows: Sequence[Row]) -> int:
    """Return the most frequent cell count. Ties go to the larger count, since titles have few cells."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def count_numbers(row: Row) -> int:
    return sum(is_number(cell.strip()) for cell in row.cells)


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header:
    """Find the column names: in the first row if `options.skip` is set, and otherwise below any titles."""
    if not rows:
        raise DataError(
            f"It has no rows. Check that it is complete{', or lower skip' if options.skip else ''}."
        )
    width = get_modal_width(rows)
    used = sorted(
        {j for row in rows if len(row.cells) == width for j, c in enumerate(row.cells) if c.strip()}
    )
    if options.header is False:
        return Header(0, rows[0].line, [f"V{j + 1}" for j in range(used[-1] + 1)])
    index = _skip_titles(rows, width, used) if options.skip is None else 0
    line, names = rows[index].line, [cell.strip() for cell in rows[index].cells]
    if options.skip is None:
        _validate_header(rows, index, options)
    if len(names) == used[-1] and names[-1]:
        return Header(index + 1, line, ["", *names], has_implied_row_names=True)
    while not names[-1]:
        names.pop()
    return Header(index + 1, line, names)


def _validate_header(rows: Sequence[Row], index: int, options: ReadOptions) -> None:
    line, body = rows[index].line, rows[index + 1 :]
    # Below skipped lines, a number suggests that the real header was skipped as a title.
    if (index > 0 and count_numbers(rows[index])) or (not options.header and _is_data_row(rows[index], body)):
        raise DataError(
            f"Line {line} should name the columns, but it looks like data. If the file has no column names, "
            f"pass {format_option('header', False)}. If these are the names, pass "
            f"{format_option('skip', line - 1)}."
        )
    if _has_second_header(body):
        raise DataError(
            f"Line {line} and line {body[0].line} could both name the columns. If line {line} is a title, "
            f"pass {format_option('skip', body[0].line - 1)}. If line {body[0].line} contains units or "
            "notes, remove it."
        )


def _is_data_row(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the cells of `row` have the same types as the columns of `body`."""
    cells = [cell.strip() for cell in row.cells]
    if count_numbers(row) == sum(map(bool, cells)):
        return True
    below = [[cell.strip() for cell in other.cells] for other in body if len(other.cells) == len(cells)]
    columns = list(zip(cells, *below, strict=True))
    for top, *values in columns:
        is_word = top != "NA" and not is_number(top) and any(map(str.isalpha, top))
        # Years are common column names, unless the column itself contains years.
        is_label = is_word or (_is_year(top) and not any(map(_is_year, values)))
        if is_label and (not values or 2 * sum(map(is_number, values)) > len(values)):
            return False
    return count_numbers(row) > 0 or 2 * sum(top in values for top, *values in columns) > len(columns)


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and 1700 <= int(cell) <= 2100


def _skip_titles(rows: Sequence[Row], width: int, used: list[int]) -> int:
    """Return the index of the first row that can name the `used` columns."""
    for index, row in enumerate(rows):
        filled = [j for j, cell in enumerate(row.cells) if cell.strip()]
        # The cell above row names is blank, so the first column counts as named.
        names_majority = 2 * len({used[0], *filled}) > len(used)
        if names_majority and filled[-1] < width and len(row.cells) > used[-1]:
            return index
        below = rows[index + 1 :]
        if len(row.cells) == len(filled) == used[-1] and below and not _has_leading_names(below):
            return index
        # An incomplete header must be reported, not skipped as a title.
        if names_majority and len(filled) > 1 and below and count_numbers(below[0]):
            return index
    return 0


def _has_leading_names(rows: Sequence[Row]) -> bool:
    """Return whether the first row has only text and a later row has numbers."""
    return not count_numbers(rows[0]) and "NA" not in rows[0].cells and any(map(count_numbers, rows[1:]))


def _has_second_header(body: Sequence[Row]) -> bool:
    """Return whether the first row has only text, with distinct strings above two or more numeric columns."""
    if len(body) < 3 or not _has_leading_names(body):
        return False
    columns = zip(*(row.cells for row in body), strict=False)
    labels = {top.strip() for top, *below in columns if all(is_number(cell.strip()) for cell in below)}
    return len(labels - {""}) > 1

"""Finding the cell that has turned a column of numbers into text."""

import re

import numpy as np

from cvbridge.core.arrays import Bools
from cvbridge.data.values import Text

_NUMBER = r"\s*[-+]?(?:(?:\d+(?:{0}\d*)?|{0}\d+)(?:[eE][-+]?\d+)?|Inf|inf|NaN|nan)\s*"
_DECIMAL_POINT, _DECIMAL_COMMA, _POINT_OR_COMMA = (
    re.compile(_NUMBER.format(mark), re.ASCII) for mark in (r"\.", ",", "[.,]")
)
_FORMATTED_NUMBER = re.compile(r"[-+(\u2212]?[$€£¥]?\s?-?\d+(?:[.,'\u2019\s]\d+)*\s?[-%$€£¥)]?")
_DIGIT = re.compile(r"\d")
_MAX_CATEGORY_COUNT = 12


def is_number(cell: str) -> bool:
    """Whether the cell is a plain number, with a decimal point or a decimal comma."""
    return _POINT_OR_COMMA.fullmatch(cell) is not None


def is_numbers_as_text(text: Text) -> bool:
    """Whether every label is a number, and they are too many to be meant as categories."""
    has_many_labels = (
        len(text.levels) > _MAX_CATEGORY_COUNT
        or 2 * len(text.levels) > len(text.codes) > _MAX_CATEGORY_COUNT // 2
    )
    return has_many_labels and all(map(_DECIMAL_POINT.fullmatch, text.levels))


def find_non_numeric_row(text: Text) -> int | None:
    """The first row that is not a plain number, in a column that is plainly meant to hold numbers.

    That is a column where most cells, or most distinct cells, are numbers, or one of many distinct cells
    that are mostly numbers with a currency sign, a percent sign or separators. Where decimal commas
    outnumber decimal points, they are reported only if no other cell is non-numeric.
    """
    if not _DIGIT.search("".join(text.levels)):
        return None
    counts = np.bincount(text.codes + 1, minlength=len(text.levels) + 1)[1:]

    def match_labels(pattern: re.Pattern[str]) -> Bools:
        return np.array([pattern.fullmatch(label.strip()) is not None for label in text.levels], dtype=bool)

    is_numeric_label, distinct_count = match_labels(_POINT_OR_COMMA), np.count_nonzero(counts)
    looks_numeric = (
        2 * counts[is_numeric_label].sum() > counts.sum()
        or 2 * np.count_nonzero(counts[is_numeric_label]) > distinct_count
    )
    if not looks_numeric and (distinct_count > _MAX_CATEGORY_COUNT or 2 * distinct_count > counts.sum()):
        looks_numeric = 2 * counts[is_numeric_label | match_labels(_FORMATTED_NUMBER)].sum() > counts.sum()
    if not looks_numeric:
        return None
    point, comma = match_labels(_DECIMAL_POINT), match_labels(_DECIMAL_COMMA)
    if not counts[~point].any():
        return None
    is_invalid = ~comma if counts[comma].sum() > counts[point].sum() and counts[~comma].any() else ~point
    return int(np.argmax(np.append(is_invalid, False)[text.codes]))

"""Matching the labels of new rows to the levels that a factor had in the training rows."""

import re

import numpy as np

from cvbridge.core.errors import DataError
from cvbridge.data.labels import fold_case
from cvbridge.data.values import Factor, Value, recode
from cvbridge.formula.functions.coerce import as_text
from cvbridge.formula.syntax import Call, Node, Symbol, deparse, make_error_at, walk

_SCIENTIFIC_INTEGER = re.compile(r"-?[1-9](\.[0-9]{1,4})?e\+(0[5-9]|1[0-4])")


class NewLevelError(DataError):
    """A factor has a level that the training rows lacked.

    `hint` is empty, or a sentence with a leading space that names a level that is nearly the same.
    """

    def __init__(
        self, message: str, subject: str = "", level: str = "", rows: int = 0, hint: str = ""
    ) -> None:
        super().__init__(message)
        self.subject, self.level, self.rows, self.hint = subject, level, rows, hint


def _expand_scientific_label(label: str) -> str:
    return f"{float(label):.0f}" if _SCIENTIFIC_INTEGER.fullmatch(label) else label


def _describe_near_duplicate(label: str, levels: tuple[str, ...]) -> str:
    key = fold_case(label).split()
    for level in levels:
        if fold_case(level).split() == key:
            return f" It differs from the level {level!r} only in letter case or whitespace."
    return ""


def recode_to_fitted_levels(value: Value, levels: tuple[str, ...], node: Node) -> Factor:
    """Raise NewLevelError if `value` has a label that is not among `levels`."""
    text = as_text(value)
    codes = recode(text.codes, text.levels, levels)
    if codes.min() >= 0:
        return Factor(codes, levels)
    # One missing value turns a column of integers into doubles, and 100000 is then written 1e+05.
    known = {_expand_scientific_label(level): level for level in levels} | {level: level for level in levels}
    labels = tuple(
        known.get(label) or known.get(_expand_scientific_label(label), label) for label in text.levels
    )
    codes = recode(text.codes, labels, levels)
    is_new = (codes < 0) & (text.codes >= 0)
    if not is_new.any():
        return Factor(codes, levels)
    code = text.codes[np.argmax(is_new)]
    label = text.levels[code]
    if label.startswith(("(", "[")) and any(
        isinstance(part, Call) and part.name == "cut" for part in walk(node)
    ):
        advice = "Give cut() fixed breaks that put rows in every interval, or cut the column first."
        raise make_error_at(node.span, f"The fitted rows had no interval {label}. {advice}", DataError)
    subject = f"Column {node.name!r}" if isinstance(node, Symbol) else deparse(node)
    hint = _describe_near_duplicate(label, levels)
    raise NewLevelError(
        f"{subject} has level {label!r}, which the model was not fitted to. "
        f"Merge it with a known level or drop its rows.{hint}",
        subject,
        label,
        int(np.count_nonzero(text.codes == code)),
        hint,
    )

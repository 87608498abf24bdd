"""From variables to the columns of a design matrix, and their names."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvbridge import limits
from cvbridge.core import threads
from cvbridge.core.arrays import Floats
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.data.values import Factor, Matrix, Value, get_storage
from cvbridge.formula.contrasts import build_contrast_matrix, is_treatment
from cvbridge.formula.learned_state import LearnedState
from cvbridge.formula.terms import Terms

_COLUMN_LIMIT_ADVICE = "Look for a text column of identifiers, merge levels, or drop interactions."


class Part(NamedTuple):
    """The columns that one variable contributes to one term."""

    variable: int
    width: int
    names: tuple[str, ...] | None
    """The suffixes of the column names. None means 1, 2, 3 and so on."""
    contrasts: Floats | None = None
    """For a factor. None means that the columns indicate its last `width` levels."""


@dataclass(eq=False)
class Layout(HoldsFunctions):
    """The columns of a design, with the levels and state that prediction needs from the training rows."""

    terms: Terms
    parts: list[list[Part]]
    starts: list[int]
    """Term t has the columns from starts[t] to starts[t + 1]."""
    levels: dict[int, tuple[str, ...]]
    replays: LearnedState

    @cached_property
    def names(self) -> list[str]:
        names = ["(Intercept)"] if self.terms.intercept else []
        for parts in self.parts:
            choices = [
                [self.terms.labels[p.variable] + str(end) for end in p.names or range(1, p.width + 1)]
                for p in reversed(parts)
            ]
            names += [":".join(reversed(name_parts)) for name_parts in itertools.product(*choices)]
        return names

    def build_matrix(self, values: Mapping[int, Value], n: int) -> Floats:
        """In column-major order. Within a term, the first variable's columns change fastest."""
        limits.check_memory(
            n * self.starts[-1], f"A design of {n:,} by {self.starts[-1]:,}", _COLUMN_LIMIT_ADVICE
        )
        columns = np.empty((self.starts[-1], n))
        columns[: self.starts[0]] = 1

        def fill_term(term: int) -> None:
            start, parts = self.starts[term], self.parts[term]
            width = parts[0].width
            _fill_columns(columns[start : start + width], parts[0], values[parts[0].variable])
            for part in parts[1:]:
                part_columns = np.empty((part.width, n))
                _fill_columns(part_columns, part, values[part.variable])
                # Backwards, so that the first block is overwritten last.
                for k in reversed(range(part.width)):
                    target = columns[start + k * width : start + (k + 1) * width]
                    np.multiply(columns[start : start + width], part_columns[k], out=target)
                width *= part.width

        threads.sum_in_threads(fill_term, range(len(self.parts)))
        return columns.T


def _fill_columns(columns: Floats, part: Part, value: Value) -> None:
    if isinstance(value, np.ndarray):
        columns[:] = value
    elif not isinstance(value, Factor):
        columns[:] = get_storage(value).T
    elif part.contrasts is not None:
        np.take(part.contrasts.T, value.codes, axis=1, out=columns, mode="wrap")
    else:
        indicated = np.arange(len(value.levels) - part.width, len(value.levels))
        np.equal(indicated[:, None], value.codes, out=columns, casting="unsafe")


def _build_part(variable: int, value: Value, contrasted: bool) -> Part:
    if isinstance(value, Factor):
        if contrasted and not is_treatment(value):
            matrix = build_contrast_matrix(value)
            return Part(variable, matrix.values.shape[1], matrix.names, matrix.values)
        indicated = value.levels[1:] if contrasted else value.levels
        return Part(variable, len(indicated), indicated)
    if isinstance(value, Matrix) and value.values.shape[1] != 1:
        return Part(variable, value.values.shape[1], value.names)
    return Part(variable, 1, ("",))


def build_layout(terms: Terms, values: Mapping[int, Value], replays: LearnedState) -> Layout:
    """A factor takes contrasts if the rest of its term lies within an earlier term, and otherwise indicators.

    With no intercept, the first factor takes indicators in any case.
    """
    parts, starts, earlier, lacks_constant = [], [int(terms.intercept)], {0}, not terms.intercept
    for term, variables in zip(terms.terms, terms.term_variables, strict=True):
        term_parts, width = [], 1
        for variable in variables:
            contrasted, rest = False, term ^ (1 << variable)
            if isinstance(values[variable], Factor):
                contrasted = not lacks_constant and (rest in earlier or any(not rest & ~t for t in earlier))
                lacks_constant = False
            term_parts.append(_build_part(variable, values[variable], contrasted))
            width *= term_parts[-1].width
        parts.append(term_parts)
        starts.append(starts[-1] + width)
        earlier.add(term)
    limits.check_limit(
        starts[-1], limits.DESIGN_COLUMNS, "The number of columns in the design", _COLUMN_LIMIT_ADVICE
    )
    levels = {variable: value.levels for variable, value in values.items() if isinstance(value, Factor)}
    return Layout(terms, parts, starts, levels, replays)

"""Resolving the names in a formula to columns and to values from `env`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvbridge.core.errors import DataError, FormulaError, format_list, suggest_name, warn
from cvbridge.data.convert import normalize_labels, to_value
from cvbridge.data.frame import Frame
from cvbridge.data.non_numeric_detection import find_non_numeric_row, is_numbers_as_text
from cvbridge.data.times import TimeVector, change_time_unit
from cvbridge.data.values import Matrix, Text, Value, copy_value, describe_kind, get_length
from cvbridge.formula.dependence import Evaluated
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.syntax import Symbol, make_error_at

_CONSTANTS = {"pi": math.pi, "T": True, "F": False}
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+\s*")


@dataclass(frozen=True)
class Schema:
    """The columns that a formula was bound to, which other data must match."""

    names: tuple[str, ...] = ()
    time_classes: dict[str, type[TimeVector]] = field(default_factory=dict)
    """For each name in the formula that holds dates or times, their class."""
    matrix_columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each name in the formula that holds a matrix with column names, those names."""


class NameResolver:
    """Looks names up in a frame and in `env`.

    The first evaluation of a formula binds it: a name is a column if it can be, and otherwise comes from
    `env`. `columns` and `constants` then hold all that was read. From then on a name keeps its meaning, so a
    `bound` resolver is given those constants as `env`, and looks there first.
    """

    def __init__(self, frame: Frame, env: Mapping[str, Any], bound: bool, schema: Schema | None) -> None:
        self.frame, self.env, self.bound = frame, env, bound
        self.schema = schema or Schema(frame.names)
        self.checks_text = not bound
        """Whether to look for non-numeric cells among numbers, which is for the user's own frames."""
        self.columns: dict[str, Value] = {}
        self.constants: dict[str, Any] = {}
        self.outside: list[str] = []
        """The columns that came from `env`."""

    def evaluate_symbol(self, node: Symbol, by_row: bool, accepts_text: bool) -> Evaluated:
        name = node.name
        if self.bound and name in self.env and not callable(self.env[name]):
            self.constants[name] = self.env[name]
            return Evaluated(self.env[name])
        column = name if name in self.frame.columns else self._find_column(name)
        if column is not None:
            value = self.frame[column]
            if self.checks_text and isinstance(value, Text) and not accepts_text:
                self._check_numeric_text(node, column, value)
            if type(value) is not np.ndarray or self.schema.time_classes:
                value = self._match_schema(node, value)
            self.columns[column] = value
            return Evaluated(value, Dependence.ROW, has_fixed_levels=True)
        if name in self.outside:
            return Evaluated(self.columns[name], Dependence.ROW, has_fixed_levels=True)
        if self.bound or (name not in self.env and name not in _CONSTANTS):
            raise make_error_at(
                node.span, self._describe_unknown_name(name), DataError if self.bound else FormulaError
            )
        return self._bind_outside_value(node, by_row)

    def _find_column(self, name: str) -> str | None:
        """A column in another letter case never hides a value in `env`, or stands in for another column."""
        column = self.frame.resolve(name, ignore_case=False)
        if column is not None or (name in self.env and not callable(self.env[name])):
            return column
        column = self.frame.resolve(name)
        return None if name in self.schema.names and column in self.schema.names else column

    def _bind_outside_value(self, node: Symbol, by_row: bool) -> Evaluated:
        name = node.name
        if (given := self.env.get(name, _CONSTANTS.get(name))) is None:
            self.constants[name] = None
            return Evaluated(None)
        value = copy_value(normalize_labels(to_value(self.frame.align_series(given), name)))
        if by_row and get_length(value) == self.frame.n > 1:
            self.columns[name] = self._match_schema(node, value)
            self.outside.append(name)
            return Evaluated(value, Dependence.ROW, has_fixed_levels=True)
        self.constants[name] = value
        return Evaluated(value)

    def _match_schema(self, node: Symbol, value: Value) -> Value:
        if isinstance(value, TimeVector) or node.name in self.schema.time_classes:
            return self._match_time_class(node, value)
        if isinstance(value, Matrix) and value.names:
            return self._match_matrix_columns(node.name, value, value.names)
        return value

    def _match_matrix_columns(self, name: str, matrix: Matrix, column_names: tuple[str, ...]) -> Matrix:
        """Record the column names when binding. Afterwards put the same columns back in that order."""
        if not self.bound:
            self.schema.matrix_columns[name] = column_names
        expected = self.schema.matrix_columns.get(name, column_names)
        indices = {column: index for index, column in enumerate(column_names)}
        if expected == column_names or len(indices) < len(expected) or indices.keys() != set(expected):
            return matrix
        return Matrix(matrix.values[:, [indices[column] for column in expected]], expected)

    def _match_time_class(self, node: Symbol, value: Value) -> Value:
        """Record the class when binding. Afterwards convert to it, so that days are never read as seconds."""
        if not self.bound and isinstance(value, TimeVector):
            self.schema.time_classes[node.name] = type(value)
            return value
        expected = self.schema.time_classes.get(node.name)
        if type(value) is expected:
            return value
        if expected and isinstance(value, TimeVector) and value.is_duration == expected.is_duration:
            return change_time_unit(value, expected)
        if expected and type(value) is np.ndarray:
            return value.astype(float).view(expected)
        raise make_error_at(
            node.span,
            f"Column {node.name!r} is {describe_kind(value)} here, but was "
            f"{expected.description if expected else 'not a date or time'} in the fitted data. Convert it.",
            DataError,
        )

    def _describe_unknown_name(self, name: str) -> str:
        suggestion = suggest_name(name, self.frame.names)
        if self.bound:
            return f"The data has no column {name!r}, which the model uses.{suggestion}"
        if name in self.frame.index.names:
            return f"{name!r} is the frame's index, not a column. Pass data.reset_index()."
        hint = suggestion or f" The columns are {format_list(self.frame.names)}."
        return f"There is no column {name!r}.{hint} In Python, any other value goes in env=."

    def _check_numeric_text(self, node: Symbol, column: str, value: Text) -> None:
        if (row := find_non_numeric_row(value)) is not None:
            cell = value.levels[value.codes[row]]
            if _DECIMAL_COMMA.fullmatch(cell):
                advice = "If that is a decimal comma, read the file with decimal=',' (--decimal ',')."
            else:
                advice = (
                    f"If it marks a missing value, read the file with na_strings={cell!r} (--na-strings "
                    f"{cell!r})."
                )
            message = (
                f"Column {column!r} looks numeric, but {self.frame.describe_row(row)} holds {cell!r}. "
                f"Correct the cell, or write factor() around the column if its values are labels. {advice}"
            )
            raise make_error_at(node.span, message, DataError)
        if is_numbers_as_text(value):
            warn(
                f"Column {column!r} holds numbers as text, so as in R it is a factor. Convert it with "
                "pandas.to_numeric, or write factor() around it if its values are labels."
            )

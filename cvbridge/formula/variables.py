"""Evaluating a model's variables, and checking that each is a usable column."""

import math
import re
from dataclasses import replace

import numpy as np

from cvbridge.core.arrays import Bools, Floats
from cvbridge.core.errors import DataError, format_list
from cvbridge.data.frame import Frame
from cvbridge.data.values import (
    Factor,
    Logical,
    Matrix,
    Text,
    Value,
    describe_kind,
    drop_unused,
    find_missing,
    get_length,
    get_storage,
)
from cvbridge.formula.design_spec import DesignSpec
from cvbridge.formula.functions.coerce import as_factor, convert_logical_to_factor
from cvbridge.formula.interpreter import EvaluationScope
from cvbridge.formula.syntax import Chain, Node, Symbol, deparse, make_error_at, walk

_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b")
_IDENTIFIER_MIN_ROWS = 20
_IDENTIFIER_MIN_DISTINCT_FRACTION = 0.9


class OneLevelError(DataError):
    """A factor is constant in the rows to be fitted."""

    variable: int
    levels: tuple[str, ...]


def validate_length(value: Value | None, node: Node, n: int) -> Value:
    if value is None or get_length(value) != n or (isinstance(value, Matrix) and not value.values.size):
        size = 0 if value is None else get_length(value)
        message = f"This has length {size:,}, and the data has {n:,} rows. Give one value for each row."
        raise make_error_at(node.span, message, DataError)
    return value


def is_all_finite(value: Value) -> bool:
    """Whether nothing is missing or infinite. It is also False if the sum of squares overflows."""
    array = get_storage(value)
    if array.dtype.kind == "i":
        return isinstance(value, np.ndarray) or bool(array.min() >= 0)
    flat = array.ravel("K") if array.ndim == 2 else array
    return math.isfinite(flat.dot(flat))


def evaluate_removed_variable(scope: EvaluationScope, node: Node) -> Value:
    """A variable that '-' removed counts only for its missing values, so it may hold any type."""
    if isinstance(node, Symbol) and (column := scope.frame.resolve(node.name)):
        scope.frame.load_missing_mask_if_unusable(column)
    return validate_length(scope.evaluate(node, text=True).value, node, scope.frame.n)


def count_undefined_rows(scope: EvaluationScope, node: Node, missing: Bools) -> int:
    """How many rows a variable lacks although its columns have them, as with the log of a negative number."""
    for part in walk(node):
        if (
            isinstance(part, Symbol)
            and (column := scope.frame.resolve(part.name) or part.name) in scope.columns
        ):
            missing = missing & ~find_missing(scope.columns[column])
    return int(np.count_nonzero(missing))


def check_finite(value: Value, node: Node, frame: Frame, rows: Bools, squared: bool) -> None:
    """Raise DataError if any of `rows` is infinite, or with `squared` if its square overflows."""
    array = get_storage(value).reshape(frame.n, -1)
    infinite = np.isinf(array**2.0 if squared else array).any(axis=1) & rows
    if infinite.any():
        row = int(np.argmax(infinite))
        problem = "infinite" if np.isinf(array[row]).any() else "too large to square"
        message = f"This is {problem} in {frame.describe_row(row)}. Drop the row or change the formula."
        raise make_error_at(node.span, message, DataError)


def as_numeric_column(value: Value, node: Node) -> Floats:
    """Convert weights or an offset to one double for each row."""
    if isinstance(value, Text | Factor) or get_storage(value).size != get_length(value):
        raise make_error_at(
            node.span, f"This must be one number for each row, and it is {describe_kind(value)}.", DataError
        )
    return np.array(get_storage(value), dtype=float).ravel()


def check_not_identifier(value: Value, node: Node) -> None:
    """Refuse a column that '.' brought in and that has a level of its own for nearly every row."""
    source, start, end = node.span
    if not isinstance(value, Text | Factor) or not isinstance(node, Symbol) or source[start:end] != ".":
        return
    row_count, level_count = len(value.codes), int(np.count_nonzero(np.bincount(value.codes)))
    if row_count >= _IDENTIFIER_MIN_ROWS and level_count > _IDENTIFIER_MIN_DISTINCT_FRACTION * row_count:
        date_advice = f" For dates, use as.Date({deparse(node)})." if _DATE.match(value.levels[0]) else ""
        raise make_error_at(
            node.span,
            f"Column {node.name!r} has {level_count:,} distinct labels in {row_count:,} rows, so it "
            f"identifies rows and cannot predict others. Drop the column, or write '. - {deparse(node)}' in "
            f"the formula.{date_advice}",
            DataError,
        )


def check_not_random_effect(scope: EvaluationScope, node: Node) -> None:
    """Refuse a term such as (1 | g), which R's lm would silently evaluate as a logical or."""
    if not isinstance(node, Chain) or node.operators[0] not in ("|", "||"):
        return
    for operand in node.operands:
        with np.errstate(all="ignore"):
            evaluated = scope.evaluate(operand, text=True) if _can_be_logical(operand) else None
        value = evaluated.value if evaluated and evaluated.is_per_row else None
        if (
            not isinstance(value, np.ndarray | Logical)
            or not np.isin(np.nan_to_num(get_storage(value)), (0, 1)).all()
        ):
            raise make_error_at(
                node.span,
                "Random effects such as (1 | g) are not fitted natively. Fit the model in R with "
                'cb.r_model("lme4::lmer", formula, data). For a logical or, write I(a | b).',
            )


def _can_be_logical(node: Node) -> bool:
    """False for the term operators in (1 + x | g) and (1 | a/b)."""
    return not isinstance(node, Chain) or node.operators[0] not in ("+", "-", "*", "/", ":")


def as_predictor(value: Value, variable: int, spec: DesignSpec) -> Value:
    """Numbers, a matrix, or a factor with no unused level."""
    node, contrast = spec.terms.variables[variable], spec.contrasts.get(spec.terms.labels[variable])
    if isinstance(value, np.ndarray | Matrix):
        if contrast is not None:
            raise make_error_at(node.span, "This is numeric, so it takes no contrasts. Wrap it in factor().")
        return value
    factor = (
        convert_logical_to_factor(value)
        if isinstance(value, Logical)
        else drop_unused(as_factor(value, spec.collation))
    )
    if len(factor.levels) < 2:
        message = (
            f"This factor has only the level {format_list(factor.levels)} in the rows to be fitted. Drop it."
        )
        error = OneLevelError(str(make_error_at(node.span, message)))
        error.variable, error.levels = variable, factor.levels
        raise error
    return factor if contrast is None else replace(factor, contrast=contrast)

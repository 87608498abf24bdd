"""The design matrix for new rows, from the state that was learned on the training rows."""

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import DataError
from cvbridge.data.frame import Frame
from cvbridge.data.non_numeric_detection import find_non_numeric_row
from cvbridge.data.values import Factor, Text, Value, describe_kind, find_missing, get_storage
from cvbridge.formula.design import OFFSET
from cvbridge.formula.design_spec import DesignSpec
from cvbridge.formula.interpreter import EvaluationScope
from cvbridge.formula.layout import Layout
from cvbridge.formula.levels import NewLevelError, recode_to_fitted_levels
from cvbridge.formula.syntax import Node, make_error_at
from cvbridge.formula.variables import as_numeric_column, is_all_finite, validate_length

__all__ = [
    "NewLevelError",
    "build_prediction_matrix",
    "check_levels",
    "evaluate_for_prediction",
    "make_prediction_scope",
]


def evaluate_for_prediction(scope: EvaluationScope, layout: Layout, number: int, node: Node) -> Value:
    return validate_length(scope.apply_variable(node, layout.replays), node, scope.frame.n)


def make_prediction_scope(spec: DesignSpec, frame: Frame) -> EvaluationScope:
    return spec.make_scope(frame, predicting=True)


def check_levels(
    spec: DesignSpec, layout: Layout, frame: Frame, variable: int, levels: tuple[str, ...]
) -> None:
    """Raise NewLevelError if the variable has a level in `frame` that is not among `levels`."""
    node = spec.terms.variables[variable]
    value = evaluate_for_prediction(make_prediction_scope(spec, frame), layout, variable, node)
    recode_to_fitted_levels(value, levels, node)


def build_prediction_matrix(spec: DesignSpec, layout: Layout, frame: Frame) -> tuple[Floats, Floats | None]:
    """The matrix and the offset. A row with a missing value is all NaN."""
    if not frame.n:
        return np.empty((0, layout.starts[-1])), None
    terms, scope, values = spec.terms, make_prediction_scope(spec, frame), dict[int, Value]()
    widths = {part.variable: part.width for parts in layout.parts for part in parts}
    with np.errstate(all="ignore"):
        for number in spec.predictors:
            node = terms.variables[number]
            values[number] = value = evaluate_for_prediction(scope, layout, number, node)
            if number in layout.levels:
                values[number] = recode_to_fitted_levels(value, layout.levels[number], node)
            elif isinstance(value, Text | Factor) or get_storage(value).size != frame.n * widths[number]:
                raise make_error_at(node.span, _describe_type_mismatch(value, frame), DataError)
        x = layout.build_matrix(values, frame.n)
        for value in values.values():
            if not is_all_finite(value):
                x[find_missing(value)] = np.nan
        nodes = {number: terms.variables[number] for number in terms.offsets} | {OFFSET: spec.offset}
        offsets = [
            as_numeric_column(evaluate_for_prediction(scope, layout, number, node), node)
            for number, node in nodes.items()
            if node
        ]
    if layout.replays.warns_in_prediction:
        layout.replays.warns_in_prediction = False
        layout.replays.warn_if_r_differs()
    return x, sum(offsets[1:], offsets[0]) if offsets else None


def _describe_type_mismatch(value: Value, frame: Frame) -> str:
    message = f"This is {describe_kind(value)} here, unlike in the fitted data. Give it the same form."
    if isinstance(value, Text) and (row := find_non_numeric_row(value)) is not None:
        message += f" See {value.levels[value.codes[row]]!r} in {frame.describe_row(row)}."
    return message

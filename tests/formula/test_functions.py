"""Every function and operator against R, on vectors with missing values, ties, zeros and unused levels."""

import numpy as np
import pytest

from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error
from cvbridge.data.convert import to_python
from cvbridge.data.frame import as_frame
from cvbridge.data.values import Factor, Logical, Matrix, Text, get_storage, take
from cvbridge.formula.functions import FUNCTIONS
from cvbridge.formula.functions.coerce import as_codes_or_numbers, as_text
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.interpreter import EvaluationScope
from cvbridge.formula.parser import parse_expression
from cvbridge.formula.syntax import Call, Chain, deparse, walk


@pytest.fixture(scope="module")
def expressions(cases):
    return {text: parse_expression(text) for text in cases("formula/expressions.txt")}


def evaluate_node(node, frame):
    with np.errstate(all="ignore"):
        return EvaluationScope(frame, {}, "unicode", bound=False).evaluate(node, text=True)


def describe_value(value):
    """As `record_expression` in record_formulas.R describes a value."""
    if isinstance(value, Text):
        return {"kind": "text", "values": list(to_python(value))}
    answer = {"kind": "logical" if isinstance(value, Logical) else "numbers"}
    if isinstance(value, Factor):
        answer = {"kind": "ordered" if value.ordered else "factor", "levels": list(value.levels)}
    if isinstance(value, Matrix):
        numbered = [str(column + 1) for column in range(value.values.shape[1])]
        answer = {"kind": "matrix", "columns": list(value.names or numbered)}
    return answer | {"values": as_codes_or_numbers(value).ravel("F")}


def is_equivalent(actual, expected_answer):
    """Numbers are compared entry by entry, so that a large one hides no error in a small one."""
    numeric = actual["kind"] == expected_answer["kind"] != "text"
    if {**actual, "values": 0} != {**expected_answer, "values": 0} or not numeric:
        return not numeric and actual == expected_answer
    a, b = actual["values"], np.array(expected_answer["values"], float)
    return len(a) == len(b) and all(
        compute_max_relative_error(x, y, scale=1e-3).difference <= LEAST_SQUARES
        for x, y in zip(a, b, strict=True)
        if x != y
    )


def test_expression_names_and_values_match_r(expressions, answers, vectors):
    expected, frame = answers("expressions"), as_frame(vectors)
    actual_answers = {
        t: {"name": deparse(n)} | describe_value(evaluate_node(n, frame).value)
        for t, n in expressions.items()
    }
    assert {
        t: (actual, expected[t])
        for t, actual in actual_answers.items()
        if not is_equivalent(actual, expected[t])
    } == {}
    assert len(actual_answers) == len(expected) == 484


def test_every_declared_function_is_among_the_expressions(expressions):
    nodes = [part for node in expressions.values() for part in walk(node)]
    used = {node.name for node in nodes if isinstance(node, Call)}
    used |= {operator for node in nodes if isinstance(node, Chain) for operator in node.operators}
    assert used == set(FUNCTIONS)


def test_row_dependence_ignores_other_rows(expressions, vectors):
    """Cross-validation slices the full design for these, so any rows alone must give the same values."""
    frame, checked = as_frame(vectors), 0
    row_subsets = [np.array(rows) for rows in ([8, 5, 1, 0], [2, 3, 4, 6, 7, 8, 1], [4, 1, 7])]
    parts = [(rows, frame.take(rows)) for rows in row_subsets]
    for text, node in expressions.items():
        full = evaluate_node(node, frame)
        if full.dependence is not Dependence.ROW:
            continue
        checked += 1
        assert len(get_storage(full.value)) == frame.n, text
        for rows, part in parts:
            with np.errstate(all="ignore"):
                on_subset = EvaluationScope(part, {}, "unicode", bound=False, predicting=True).evaluate(
                    node, text=True
                )
            pair = [on_subset.value, take(full.value, rows)]
            assert is_equivalent(
                *(describe_value(as_text(v) if isinstance(v, Factor) else v) for v in pair)
            ), text
    assert checked > 200

"""How the value of an expression in one row depends on the other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvbridge.data.values import Matrix, Value, get_length
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.terms import Terms, iter_variables

_AFFINE_FUNCTIONS = frozenset(
    {"(", "I", "+", "-", "c", "drop", "as.matrix", "as.numeric", "as.double", "as.vector", "scale"}
)


class Evaluated(NamedTuple):
    value: Value | None
    dependence: Dependence | None = None
    """None for a constant, which involves no column."""
    is_summary: bool = False
    """Whether it is computed from columns but its entries do not belong to rows, as mean(x) and sort(x)."""
    is_positional: bool = False
    """Whether it matches values to rows by position, as x - rev(x) and x * c(1, -1) do."""
    has_fixed_levels: bool = False
    """For a factor, whether its levels are declared and not just the values that occur."""
    is_remembered_by_r: bool = False
    """Whether R's `predict` reuses all that was learned, if this is a variable's outermost call."""

    @property
    def is_per_row(self) -> bool:
        return self.dependence is not None and not self.is_summary

    @property
    def depends_on_other_rows(self) -> bool:
        return self.dependence not in (None, Dependence.ROW)


def is_matched_by_position(argument: Evaluated) -> bool:
    """Whether using `argument` in an elementwise operation makes the result positional."""
    if argument.is_per_row:
        return argument.is_positional
    return argument.value is not None and get_length(argument.value) > 1


def infer_call_dependence(
    name: str, arguments: Sequence[Evaluated], own_dependence: Dependence
) -> Dependence:
    """The dependence of a call with a per-row result. `own_dependence` is what the function reported."""
    per_row = [argument for argument in arguments if argument.is_per_row]
    inner = max(argument.dependence or Dependence.ROW for argument in per_row)
    has_summary = any(argument.is_summary for argument in arguments)
    if inner is Dependence.ROW and not has_summary:
        return own_dependence
    if inner <= Dependence.SPAN and len(per_row) == 1 and _preserves_span(name, arguments, per_row[0]):
        return Dependence.SPAN
    return max(inner, own_dependence, Dependence.LEARNED)


def _preserves_span(name: str, arguments: Sequence[Evaluated], operand: Evaluated) -> bool:
    """Whether the span of the result and a constant is a function of the span of `operand` and a constant."""
    if not isinstance(operand.value, np.ndarray | Matrix):
        return False
    if name in _AFFINE_FUNCTIONS:
        return True
    if name == "/":
        return arguments[0] is operand
    # A summary may be zero in some training set, so only a constant is a safe multiplier.
    if any(argument.is_summary for argument in arguments):
        return False
    is_one_column = isinstance(operand.value, np.ndarray) or operand.value.values.shape[1] == 1
    return name == "*" or (name in ("poly", "[") and is_one_column and arguments[0] is operand)


def get_variable_dependence(terms: Terms, number: int, evaluated: Evaluated) -> Dependence:
    """The dependence of variable `number` in the model, where SPAN needs the variable's marginal terms."""
    if evaluated.dependence is None or evaluated.is_summary:
        return Dependence.POOLED
    if evaluated.dependence is Dependence.SPAN and (
        number <= 0 or not _has_marginal_terms(terms, 1 << number)
    ):
        return Dependence.LEARNED
    return evaluated.dependence


def _has_marginal_terms(terms: Terms, variable: int) -> bool:
    """Whether adding a constant to the variable's columns leaves the model's span unchanged."""
    present = {*terms.terms, 0} if terms.intercept else set(terms.terms)
    needed, checked = {term ^ variable for term in terms.terms if term & variable}, set[int]()
    while needed and needed <= present:
        checked |= needed
        needed = {term ^ (1 << other) for term in needed for other in iter_variables(term)} - checked
    return not needed

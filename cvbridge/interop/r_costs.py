"""A cost that is written in R's syntax, and evaluated without R."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvbridge.core.arguments import validate_env
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.data.frame import as_frame
from cvbridge.data.values import Factor, Text, Value, get_storage
from cvbridge.formula.interpreter import EvaluationScope
from cvbridge.formula.parser import parse_expression
from cvbridge.formula.syntax import Node


def _to_numbers(value: Value | None) -> Floats:
    if value is None or isinstance(value, Text | Factor):
        raise InputError("The cost must give a number. Check its last expression.")
    return np.asarray(get_storage(value), dtype=float)


@dataclass(frozen=True, eq=False)
class ExpressionCost:
    expression: str
    arguments: tuple[str, ...]
    env: Mapping[str, Any]
    node: Node

    @property
    def __name__(self) -> str:
        return self.expression

    def __call__(self, y: Floats, yhat: Floats) -> Floats:
        frame = as_frame(dict(zip(self.arguments, (y, yhat), strict=True)))
        with np.errstate(all="ignore"):
            return _to_numbers(
                EvaluationScope(frame, self.env, "unicode", bound=False).evaluate(self.node).value
            )


def r_cost(
    expression: str, arguments: Sequence[str] = ("y", "yhat"), env: Mapping[str, Any] | None = None
) -> ExpressionCost:
    """Make a Python cost function from the body of an R one, without R.

    Parameters
    ----------
    expression : str
        One R expression. It may use the functions that a formula may.
    arguments : pair of str, default ("y", "yhat")
        Its names for the response and the prediction.
    env : mapping, optional
        The values of any other names.

    Returns
    -------
    callable
        A function of ``(y, yhat)``, for `cost=` or `loss=`.

    Raises
    ------
    FormulaError
        If `expression` does not parse.

    Examples
    --------
    >>> r_cost("mean(abs(r - pi) > 0.5)", ("r", "pi"))([0, 1, 1, 1], [0.2, 0.4, 0.7, 0.9])
    array([0.25])
    """
    if not isinstance(expression, str):
        raise InputError(
            f'expression must be a string, such as "mean(abs(y - yhat))", not {expression!r:.60}.'
        )
    if not isinstance(arguments, list | tuple) or len(arguments) != 2 or arguments[0] == arguments[1]:
        raise InputError(
            f'arguments must be two different names, such as ("y", "yhat"), not {arguments!r:.60}.'
        )
    return ExpressionCost(expression, tuple(arguments), validate_env(env), parse_expression(expression))

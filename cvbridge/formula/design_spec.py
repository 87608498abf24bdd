"""The specification of a design, without its rows: a formula, its outside values, weights and offset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import InputError, format_list
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.data.convert import to_value
from cvbridge.data.frame import Frame
from cvbridge.data.values import Matrix
from cvbridge.formula.contrasts import validate_contrast_name
from cvbridge.formula.interpreter import EvaluationScope
from cvbridge.formula.name_resolution import Schema
from cvbridge.formula.parser import parse_expression
from cvbridge.formula.syntax import Node, Symbol
from cvbridge.formula.terms import Terms, iter_variables


@dataclass(eq=False)
class DesignSpec(HoldsFunctions):
    terms: Terms
    weights: Node | None
    offset: Node | None
    env: Mapping[str, Any]
    """Once the spec is bound, only the constants and functions that it uses, as private copies."""
    contrasts: Mapping[str, str | Matrix]
    collation: str
    outside: tuple[str, ...] = ()
    """Vectors with a value for each row that were given apart from the data. They count as columns."""
    start_values: Node | None = None
    """The `etastart` or `mustart` argument of a GLM."""
    subset: Node | None = None
    """The `subset` argument, if it is a condition on columns and therefore applies to any data."""

    schema: Schema = field(default_factory=Schema)

    def make_scope(self, frame: Frame, *, predicting: bool = False) -> EvaluationScope:
        """A scope in which the bound formula is evaluated on the rows of `frame`."""
        return EvaluationScope(
            frame, self.env, self.collation, bound=True, predicting=predicting, schema=self.schema
        )

    @cached_property
    def predictors(self) -> tuple[int, ...]:
        """The variables that are in some term."""
        return tuple(iter_variables(reduce(or_, self.terms.terms, 0)))


def parse_row_argument(argument: Any, name: str, frame: Frame, env: dict[str, Any]) -> Node | None:
    """`weights`, `offset` or `subset`, given as a column's name, an R expression or a vector."""
    if argument is None:
        return None
    if isinstance(argument, str):
        return (
            Symbol((argument, 0, len(argument)), argument)
            if frame.resolve(argument)
            else parse_expression(argument)
        )
    env[f"({name})"] = to_value(frame.align_series(argument), name)
    return Symbol((name, 0, len(name)), f"({name})")


def validate_contrasts(contrasts: Mapping[str, Any] | None, terms: Terms) -> dict[str, str | Matrix]:
    if contrasts is not None and not isinstance(contrasts, Mapping):
        raise InputError(f'contrasts must be a dict, such as {{"g": "contr.sum"}}, not {contrasts!r:.60}.')
    validated: dict[str, str | Matrix] = {}
    for name, argument in (contrasts or {}).items():
        matching_labels = (
            label
            for label, node in zip(terms.labels, terms.variables, strict=True)
            if name in (label, node.name if isinstance(node, Symbol) else label)
        )
        if (label := next(matching_labels, None)) is None:
            raise InputError(
                f"contrasts names {name!r}, but the variables are {format_list(terms.labels[1:])}."
            )
        if isinstance(argument, str):
            validated[label] = validate_contrast_name(argument)
        elif np.ndim(argument) == 2 and np.size(argument) and np.asarray(argument).dtype.kind in "fiub":
            has_column_names = isinstance(argument, pd.DataFrame) and not isinstance(
                argument.columns, pd.RangeIndex
            )
            validated[label] = Matrix(
                np.array(argument, dtype=float), tuple(map(str, argument)) if has_column_names else None
            )
        else:
            raise InputError(f'The contrasts of {name!r} must be a name such as "contr.sum", or a matrix.')
    return validated

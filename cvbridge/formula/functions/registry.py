"""How a function is declared, and R's rules for matching arguments to it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any

from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.values import Value
from cvbridge.formula.learned_state import StateInput

DOTS = "..."


class Dependence(IntEnum):
    """The dependence of a variable's value in one row on the other rows."""

    ROW = 0
    """The value depends only on its own row."""
    SPAN = 1
    """It is learned from the training rows, but with a constant it always spans the same space."""
    LEARNED = 2
    """It is learned from the training rows, and stored for prediction."""
    POOLED = 3
    """It may depend on them in a way that cannot be remembered. Prediction raises an error if it does."""


@dataclass(slots=True)
class Context:
    """What a function whose first parameter is `context` may read, and report."""

    collation: str
    predicting: bool
    names: Sequence[str] = ()
    """The name of each of the dots: its keyword, or the symbol that it is."""
    learned_parameters: Sequence[str] = ()
    """The parameters whose arguments depend on more than their own row."""
    needs_value: bool = True
    """If False, only `replay` is used, and a costly function may return a matrix with no columns."""
    dependence: Dependence = Dependence.ROW
    replay: Callable[..., Value] | None = None
    """The call with its learned state fixed, as a function of the row arguments."""
    state_input: StateInput = None
    has_fixed_levels: bool = False
    """Whether a factor result has the same levels whichever values occur."""


@dataclass(frozen=True)
class Function:
    name: str
    body: Callable[..., Value | None]
    row_parameters: tuple[str, ...]
    """The parameters that take one value for each row."""
    name_parameters: tuple[str, ...] = ()
    """The parameters that may be given as a bare name, which arrives as a string."""
    reads_codes: bool = False
    """Whether a factor counts as its codes, or its level order, which depend on its levels."""
    accepts_unknown_keywords: bool = False
    """Whether an unknown keyword joins the dots beside other parameters. Otherwise it is an error."""

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.body).parameters.values())

    @cached_property
    def takes_context(self) -> bool:
        return self._signature[0].name == "context"

    @cached_property
    def parameters(self) -> list[str]:
        """R's names, where "." stands for Python's "_"."""
        parameters = self._signature[self.takes_context :]
        return [
            DOTS if p.kind is p.VAR_POSITIONAL else p.name.rstrip("_").replace("_", ".") for p in parameters
        ]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        parameters = zip(self.parameters, self._signature[self.takes_context :], strict=True)
        return {name: p.default for name, p in parameters if p.default is not p.empty}

    @cached_property
    def leading_parameters(self) -> list[str]:
        """The parameters before the dots. Only these match by position or by abbreviation."""
        return self.parameters[: self.parameters.index(DOTS)] if DOTS in self.parameters else self.parameters

    @cached_property
    def match(self) -> Callable[[tuple[str | None, ...]], list[str]]:
        """`_match_keywords` with a cache, since each fold evaluates the same calls."""
        return lru_cache(maxsize=32)(self._match_keywords)

    def _match_keywords(self, given_keywords: tuple[str | None, ...]) -> list[str]:
        """The parameter for each argument: by exact name, then by abbreviation, then by position."""
        keywords = [keyword and keyword.replace("_", ".") for keyword in given_keywords]
        matched = [k if k in self.parameters else None for k in keywords]
        for position, keyword in enumerate(keywords):
            if keyword and not matched[position]:
                candidates = [
                    p for p in self.leading_parameters if p.startswith(keyword) and p not in matched
                ]
                if len(candidates) != 1 and (
                    candidates or not (self.accepts_unknown_keywords or self.parameters == [DOTS])
                ):
                    raise FormulaError(
                        f"{keyword!r} is not one of the arguments {format_list(self.parameters)}."
                    )
                matched[position] = candidates[0] if candidates else DOTS
        unmatched = (p for p in self.leading_parameters if p not in matched)
        result = [parameter or next(unmatched, DOTS) for parameter in matched]
        if DOTS in result and DOTS not in self.parameters:
            raise FormulaError(
                f"There are too many arguments. The function takes {format_list(self.parameters)}."
            )
        for parameter in self.parameters:
            if parameter != DOTS and (count := result.count(parameter)) != 1:
                if count:
                    raise FormulaError(f"The argument {parameter!r} is given twice. Give it once.")
                if parameter not in self.defaults:
                    raise FormulaError(f"The argument {parameter!r} is missing. Give it a value.")
        return result

    def __call__(self, context: Context, parameters: Sequence[str], values: Sequence[Any]) -> Value | None:
        by_parameter = dict(zip(parameters, values, strict=True))
        leading = [
            by_parameter.pop(p) if p in by_parameter else self.defaults[p] for p in self.leading_parameters
        ]
        dots = (
            [value for p, value in zip(parameters, values, strict=True) if p == DOTS] if by_parameter else []
        )
        keyword_values = {p.replace(".", "_"): value for p, value in by_parameter.items() if p != DOTS}
        return (
            self.body(context, *leading, *dots, **keyword_values)
            if self.takes_context
            else self.body(*leading, *dots, **keyword_values)
        )


FUNCTIONS: dict[str, Function] = {}


def register_function[Body: Callable[..., Any]](
    names: str,
    row_parameters: str = "",
    name_parameters: str = "",
    reads_codes: bool = False,
    accepts_unknown_keywords: bool = False,
) -> Callable[[Body], Body]:
    """Declare a function under each of `names`. All three lists are separated by spaces."""

    def register_body(body: Body) -> Body:
        for name in names.split():
            FUNCTIONS[name] = Function(
                name,
                body,
                tuple(row_parameters.split()),
                tuple(name_parameters.split()),
                reads_codes,
                accepts_unknown_keywords,
            )
        return body

    return register_body

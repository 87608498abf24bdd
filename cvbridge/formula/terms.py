"""The algebra of model terms (Wilkinson and Rogers, 1973; Chambers and Hastie, 1992, chapter 2).

A term is a set of variables, held as the bits of an integer. Variables are numbered as they first appear.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from cvbridge import limits
from cvbridge.core.errors import warn
from cvbridge.data.frame import Frame
from cvbridge.data.labels import as_symbol
from cvbridge.formula.parser import Formula
from cvbridge.formula.syntax import Call, Chain, Constant, Node, Symbol, deparse, make_error_at, walk

_OPERATORS = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})
_TERM_LIMIT_ADVICE = "Lower the order of the interactions, or name fewer columns."


def iter_variables(term: int) -> Iterator[int]:
    """The variables in a term."""
    while term:
        yield (term & -term).bit_length() - 1
        term &= term - 1


@dataclass(frozen=True, eq=False)
class Terms:
    """An expanded formula. The response is variable 0."""

    text: str
    variables: tuple[Node, ...]
    labels: tuple[str, ...]
    """One for each variable, including those that '-' removed: R still drops rows where they are missing."""
    terms: tuple[int, ...]
    intercept: bool
    offsets: tuple[int, ...]
    dot: tuple[str, ...]
    """The columns that '.' stood for."""

    @cached_property
    def term_variables(self) -> list[tuple[int, ...]]:
        """The variables of each term."""
        return [tuple(iter_variables(term)) for term in self.terms]

    def format_term(self, term: int) -> str:
        return ":".join(self.labels[variable] for variable in iter_variables(term))

    def format_formula(self, terms: Iterable[int] | None = None) -> str:
        """A formula with these terms, or all, that has no '.'."""

        def format_variable(variable: int) -> str:
            bare = not isinstance(self.variables[variable], Chain) and self.labels[variable][0] != "!"
            return self.labels[variable] if bare else f"({self.labels[variable]})"

        parts = [
            ":".join(map(format_variable, iter_variables(term)))
            for term in (self.terms if terms is None else terms)
        ]
        parts += [self.labels[variable] for variable in self.offsets]
        return f"{self.labels[0]} ~ {' + '.join(parts) or '1'}{'' if self.intercept else ' - 1'}"


def expand(formula: Formula, frame: Frame, env: Container[str] = ()) -> Terms:
    """Expand the formula's operators and '.'. A name in `env` matches no column in another letter case."""
    if formula.response is None:
        raise make_error_at((formula.text, 0, 1), "The formula has no response. Name one before '~'.")
    expander = _TermExpander(formula.response, frame, env)
    terms = expander.expand_node(formula.predictors)
    offsets = [
        number
        for number, node in enumerate(expander.variables)
        if number and isinstance(node, Call) and node.name == "offset" and not _is_qualified(node)
    ]
    if 1 in terms:
        warn(f"The response {expander.labels[0]} is also a predictor. As in R, that term is dropped.")
    excluded = sum(1 << number for number in offsets)
    model_terms = sorted((term for term in terms if term != 1 and not term & excluded), key=int.bit_count)
    variables, labels = tuple(expander.variables), tuple(expander.labels)
    return Terms(
        formula.text, variables, labels, tuple(model_terms), expander.intercept, tuple(offsets), expander.dot
    )


def _is_qualified(offset: Call) -> bool:
    if offset.package:
        warn(f"As in R, {deparse(offset)} is a predictor. For an offset, remove {offset.package!r}.")
    return bool(offset.package)


def _deduplicate_terms(terms: Iterable[int]) -> list[int]:
    distinct = list(dict.fromkeys(terms))
    limits.check_limit(len(distinct), limits.TERMS, "The number of terms", _TERM_LIMIT_ADVICE)
    return distinct


class _TermExpander:
    def __init__(self, response: Node, frame: Frame, env: Container[str]) -> None:
        self._frame, self._env = frame, env
        self._bits: dict[str, int] = {}
        self._adding, self._steps = True, 0
        self.variables: list[Node] = []
        self.labels: list[str] = []
        self.intercept = True
        self.dot: tuple[str, ...] = ()
        self._register_variable(response)

    def _resolve_column(self, name: str) -> str | None:
        return self._frame.resolve(name, ignore_case=name not in self._env)

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        limits.check_limit(
            self._steps, limits.EXPANSION_STEPS, "The work of multiplying out the formula", _TERM_LIMIT_ADVICE
        )

    def _multiply_terms(self, left: Sequence[int], right: Sequence[int]) -> list[int]:
        self._count_steps(len(left) * len(right))
        if len(left) * len(right) > 5 * limits.TERMS:
            # An intermediate product may already exceed the term limit.
            _deduplicate_terms(a | b for a in left[: 1 + 2 * limits.TERMS // len(right)] for b in right)
        return _deduplicate_terms(a | b for a in left for b in right)

    def _register_variable(self, node: Node) -> int:
        key = label = deparse(node)
        if isinstance(node, Symbol) and (column := self._resolve_column(node.name)) not in (None, node.name):
            key = as_symbol(column or "")
        if key not in self._bits:
            self._bits[key] = 1 << len(self.variables)
            self.variables.append(node)
            self.labels.append(label)
        return self._bits[key]

    def expand_node(self, node: Node) -> list[int]:
        if isinstance(node, Symbol) and node.name == ".":
            return self._expand_dot(node)
        if isinstance(node, Constant):
            if node.value not in (0, 1, None):
                hint = "Write a column's name without quotes, or in backticks, and arithmetic inside I()."
                raise make_error_at(node.span, f"Only 0 and 1 can stand alone in a formula. {hint}")
            if node.value is not None:
                self.intercept = node.value == (1 if self._adding else 0)
            return []
        if isinstance(node, Call) and node.name in ("(", "+", "-") and node.arguments and node.arguments[0]:
            return (
                self._remove_terms([], node.arguments[0])
                if node.name == "-"
                else self.expand_node(node.arguments[0])
            )
        if isinstance(node, Chain) and _OPERATORS.issuperset(node.operators):
            terms = self.expand_node(node.operands[0])
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                terms = self._apply_operator(terms, operator, operand)
            return _deduplicate_terms(terms)
        return [self._register_variable(node)]

    def _expand_dot(self, node: Symbol) -> list[int]:
        response = {self._resolve_column(n.name) for n in walk(self.variables[0]) if isinstance(n, Symbol)}
        self.dot = tuple(name for name in self._frame.names if name not in response)
        limits.check_limit(len(self.dot), limits.TERMS, "The number of terms", _TERM_LIMIT_ADVICE)
        self._count_steps(10 * len(self.dot))
        return [self._register_variable(Symbol(node.span, name)) for name in self.dot]

    def _remove_terms(self, terms: list[int], node: Node) -> list[int]:
        self._adding = not self._adding
        removed = set(self.expand_node(node))
        self._adding = not self._adding
        self._count_steps(len(terms) // 10)
        return [term for term in terms if term not in removed]

    def _apply_operator(self, left: list[int], operator: str, node: Node) -> list[int]:
        if operator == "-":
            return self._remove_terms(left, node)
        if operator == "^":
            return self._expand_power(left, node)
        right = self.expand_node(node)
        if operator == "+":
            left += right
            return _deduplicate_terms(left) if len(left) > 2 * limits.TERMS else left
        if operator == ":":
            return self._multiply_terms(left, right)
        if operator == "%in%":
            return self._multiply_terms(left, [reduce(or_, right, 0)])
        if not left:
            # R does this: 1 * x and 1 / x have no terms.
            return []
        if operator == "*":
            return _deduplicate_terms(left + right + self._multiply_terms(left, right))
        return _deduplicate_terms(left + self._multiply_terms([reduce(or_, left)], right))

    def _expand_power(self, base: list[int], node: Node) -> list[int]:
        power = node.value if isinstance(node, Constant) else None
        if not isinstance(power, int | float) or not 1 <= power < float("inf"):
            hint = "For a power of a number, write I(x^p)."
            raise make_error_at(node.span, f"Here '^' crosses terms, and takes a number of 2 or more. {hint}")
        terms = base
        for _ in range(min(int(power) - 1, len(base))):
            terms, previous = self._multiply_terms(base, terms), terms
            if terms == previous:
                break
        return terms

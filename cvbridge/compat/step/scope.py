"""The terms that a stepwise search may drop and add. A term never stays without its margins in the scope."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cvbridge.core.errors import InputError, format_list
from cvbridge.data.frame import Frame
from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import Node, Symbol, walk
from cvbridge.formula.terms import Terms, expand, iter_variables
from cvbridge.models.fit import Fit, as_fit

Term = frozenset[str]
"""The labels of its variables, which mean the same in every formula."""


def get_term_sets(terms: Terms) -> list[Term]:
    return [frozenset(terms.labels[variable] for variable in iter_variables(term)) for term in terms.terms]


class StepScope(NamedTuple):
    lower: frozenset[Term]
    upper: Terms | None
    """None if nothing may be added."""
    allows_dropping: bool

    def find_droppable_terms(self, current: Terms) -> list[Term]:
        present = get_term_sets(current) if self.allows_dropping else []
        interactions = [term for term in present if len(term) > 1]
        return [
            term
            for term in present
            if term not in self.lower and not any(term < other for other in interactions)
        ]

    def find_addable_terms(self, current: Terms) -> list[Term]:
        present = set(get_term_sets(current))
        absent = [term for term in (get_term_sets(self.upper) if self.upper else []) if term not in present]
        return [term for term in absent if len(term) == 1 or not any(other < term for other in absent)]

    def toggle_terms(self, current: Terms, toggled: list[Term]) -> Terms:
        """Remove the given terms that are in `current` and add the others, ordered as by R's `update`."""
        variables: dict[str, Node] = dict(zip(current.labels, current.variables, strict=True))
        if self.upper:
            known = dict(zip(self.upper.labels, self.upper.variables, strict=True))
            for term in toggled:
                variables |= {
                    label: node for label, node in known.items() if label in term - variables.keys()
                }
        bits = {label: 1 << number for number, label in enumerate(variables)}
        changes = [sum(bits[label] for label in term) for term in toggled]
        terms = [t for t in current.terms if t not in changes] + [
            t for t in changes if t not in current.terms
        ]
        return replace(
            current,
            variables=tuple(variables.values()),
            labels=tuple(variables),
            terms=tuple(sorted(terms, key=int.bit_count)),
        )


def as_scope(scope: Any, direction: str, start: Terms, frame: Frame) -> tuple[StepScope, dict[str, Any]]:
    """Return the scope, and the `env` values of any fits that were given as its bounds."""
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    if unknown := set(bounds) - {"lower", "upper"}:
        raise InputError(f"scope has the keys 'lower' and 'upper', not {format_list(unknown)}.")
    bound_terms, env = {}, dict[str, Any]()
    for name, bound in bounds.items():
        if bound is not None and not isinstance(bound, str):
            fit: Fit = as_fit(bound, "If it is not a formula, scope")
            bound, env = fit.design.spec.terms.format_formula(), env | dict(fit.design.spec.env)
        if bound is not None:
            bound_terms[name] = _expand_scope_formula(start, bound, frame)
    lower = get_term_sets(bound_terms["lower"]) if "lower" in bound_terms else []
    if absent := [term for term in lower if term not in get_term_sets(start)]:
        raise InputError(
            f"The lower scope has {format_list(':'.join(sorted(term)) for term in absent)}, which the model "
            "lacks. Start from a model that holds all of the lower scope."
        )
    upper = None if direction == "backward" else start if scope is None else bound_terms.get("upper")
    return StepScope(frozenset(lower), upper, direction != "forward"), env


def _expand_scope_formula(start: Terms, template: str, frame: Frame) -> Terms:
    """The right side of a scope's formula, in which '.' means the starting model's."""
    formula, response = parse_formula(template), start.labels[0]
    right = parse_formula(start.format_formula() if start.dot else start.text).predictors.span
    text, (_, first, last) = template, formula.predictors.span
    dots = [node.span for node in walk(formula.predictors) if isinstance(node, Symbol) and node.name == "."]
    parts = []
    for _, begin, end in sorted(dots):
        parts += [text[first:begin], f"({right[0][right[1] : right[2]]})"]
        first = end
    expanded = expand(parse_formula(f"{response} ~ {''.join(parts)}{text[first:last]}"), frame)
    # R reads the multiplied-out formula again, which can reorder the variables within an interaction.
    return expand(parse_formula(expanded.format_formula()), frame)

"""Cutting numbers into intervals."""

import itertools

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.convert import make_factor
from cvbridge.data.values import Logical, Value
from cvbridge.formula.functions.coerce import (
    Argument,
    as_count,
    as_flag,
    as_strings,
    as_vector,
)
from cvbridge.formula.functions.registry import Context, Dependence, register_function
from cvbridge.formula.functions.vectors import make_linear_sequence
from cvbridge.formula.learned_state import make_range_input


def _compute_finite_range(x: Floats) -> tuple[float, float]:
    finite = x[np.isfinite(x)]
    return (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)


def _compute_equal_width_breaks(low: float, high: float, intervals: int) -> Floats:
    margin = (high - low or abs(low) or 1) / 1000
    if high == low:
        return make_linear_sequence(low - margin, high + margin, intervals + 1)
    breaks = make_linear_sequence(low, high, intervals + 1)
    breaks[[0, -1]] = low - margin, high + margin
    return breaks


def format_interval_labels(breaks: Floats, digits: int, right: bool, lowest: bool) -> list[str]:
    infinite = {"-inf": "-Inf", "inf": " Inf" if breaks[0] == -np.inf else "Inf"}
    for precision in range(min(digits, 17), max(12, min(digits, 17)) + 1):
        ends = [f"{value + 0:.{precision}g}" for value in breaks.tolist()]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{number}" for number in range(1, len(breaks))]
    ends = [infinite.get(end, end) for end in ends]
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in itertools.pairwise(ends)]
    if lowest:
        closed = 0 if right else -1
        labels[closed] = f"[{labels[closed][1:-1]}]"
    return labels


@register_function("cut", "x")
def _cut(
    context: Context,
    x: Argument,
    breaks: Argument,
    labels: Argument = None,
    include_lowest: Argument = None,
    right: Argument = None,
    dig_lab: Argument = None,
    ordered_result: Argument = None,
) -> Value:
    values, given_breaks = as_vector(x), as_vector(breaks)
    is_right, is_closed = as_flag(right, "right", True), as_flag(include_lowest, "include.lowest")
    is_count = len(given_breaks) == 1
    size = given_breaks[0] if is_count else len(given_breaks)
    limits.check_limit(size, limits.DESIGN_COLUMNS, "The number of intervals", "Use fewer breaks.")
    low, high = _compute_finite_range(values)
    if is_count:
        edges = _compute_equal_width_breaks(
            low, high, as_count(np.floor(given_breaks), "The number of intervals", 2)
        )
    else:
        edges = np.sort(given_breaks)
        if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
            raise FormulaError(
                f"cut(): breaks=c({format_list(edges.tolist())}) must be distinct numbers. "
                "Wrap them in unique(), or use fewer."
            )
    names = None
    if not isinstance(labels, Logical) or as_flag(labels, "labels"):
        digits = 3 if dig_lab is None else as_count(dig_lab, "dig.lab", 1)
        names = (
            format_interval_labels(edges, digits, is_right, is_closed)
            if labels is None
            else as_strings(labels)
        )
        if len(names) != len(edges) - 1:
            raise FormulaError(
                f"There are {len(names)} labels for {len(edges) - 1} intervals. Give one for each."
            )
    is_ordered = as_flag(ordered_result, "ordered_result")

    def assign_intervals(numbers: Floats) -> Value:
        codes = edges.searchsorted(numbers, "left" if is_right else "right") - 1
        codes[codes == len(edges) - 1] = -1
        if is_closed:
            codes[numbers == edges[0 if is_right else -1]] = 0 if is_right else len(edges) - 2
        if names is None:
            return np.where(codes < 0, np.nan, codes + 1.0)
        return make_factor(codes, names, is_ordered)

    context.has_fixed_levels = True
    if is_count or "breaks" in context.learned_parameters:
        # An end interval that was made to reach the training rows' extreme also takes new values beyond it.
        lower_bound = low if is_count or edges[0] == low else -np.inf
        upper_bound = high if is_count or edges[-1] == high else np.inf
        context.dependence, context.state_input = Dependence.LEARNED, make_range_input(values)
        context.replay = lambda new: assign_intervals(_clip_finite(as_vector(new), lower_bound, upper_bound))
    return assign_intervals(values)


def _clip_finite(values: Floats, lower_bound: float, upper_bound: float) -> Floats:
    return np.where(np.isinf(values), values, np.clip(values, lower_bound, upper_bound))


@register_function("findInterval", "x")
def _find_interval(x: Argument, vec: Argument) -> Value:
    values, edges = as_vector(x), as_vector(vec)
    if not (edges[1:] >= edges[:-1]).all():
        raise FormulaError(
            f"findInterval(): vec=c({format_list(edges.tolist())}) must be in increasing order. Wrap it in "
            "sort()."
        )
    return np.where(np.isnan(values), np.nan, edges.searchsorted(values, "right"))

"""Arithmetic, comparisons, logic and mathematical functions, with R's rules for NA."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.collation import sort_labels
from cvbridge.data.values import Factor, Logical, Text, Value, find_missing, recode
from cvbridge.formula.functions.coerce import (
    Argument,
    as_codes_or_numbers,
    as_flag,
    as_numbers,
    as_truth_values,
    as_vector,
    make_logical,
    recode_to_shared_levels,
    recycle,
    require_value,
    wrap_numbers,
)
from cvbridge.formula.functions.registry import Context, register_function

Operation = Callable[..., Any]


def _register_unary(name: str, operation: Operation) -> None:
    register_function(name, "x")(lambda x: wrap_numbers(operation(as_numbers(x)), x))


def _register_binary(name: str, operation: Operation) -> None:
    register_function(name, "e1 e2")(
        lambda e1, e2: wrap_numbers(operation(*recycle(as_numbers(e1), as_numbers(e2))), e1, e2)
    )


def _compute_power(base: Floats, exponent: Floats) -> Floats:
    return base * base if exponent.shape == (1,) and exponent[0] == 2 else np.power(base, exponent)


for _name in "abs sqrt exp expm1 log2 log10 log1p floor trunc sign sin cos tan sinh cosh tanh".split():  # noqa: SIM905
    _register_unary(_name, getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register_unary("a" + _name, getattr(np, "arc" + _name))
_register_unary("ceiling", np.ceil)
_register_binary("*", np.multiply)
_register_binary("/", np.divide)
_register_binary("^", _compute_power)
_register_binary("%%", np.mod)
_register_binary("%/%", np.floor_divide)
register_function("atan2", "y x")(
    lambda y, x: wrap_numbers(np.arctan2(*recycle(as_numbers(y), as_numbers(x))), y, x)
)
register_function("( I", "x")(lambda x: x)
register_function("offset", "object")(lambda object: object)

_ZERO = np.zeros(1)


@register_function("+", "e1 e2")
def _plus(e1: Argument, e2: Argument = _ZERO) -> Value:
    return wrap_numbers(np.add(*recycle(as_numbers(e1), as_numbers(e2))), e1, e2)


@register_function("-", "e1 e2")
def _minus(e1: Argument, e2: Argument = _ZERO) -> Value:
    if e2 is _ZERO:
        return wrap_numbers(-as_numbers(e1), e1)
    return wrap_numbers(np.subtract(*recycle(as_numbers(e1), as_numbers(e2))), e1, e2)


@register_function("log logb", "x base")
def _log(x: Argument, base: Argument = None) -> Value:
    if base is None:
        return wrap_numbers(np.log(as_numbers(x)), x)
    values, bases = recycle(as_numbers(x), as_numbers(base))
    # As in R, the two usual bases are exact at their own powers.
    exact = {2.0: np.log2, 10.0: np.log10}.get(float(bases[0])) if bases.shape == (1,) else None
    return wrap_numbers(exact(values) if exact else np.log(values) / np.log(bases), x)


def _round_half_even(x: Floats, digits: Floats) -> Floats:
    """The nearer of the two neighbours with that many decimals, and on a tie the even one."""
    scale = 10.0 ** np.abs(digits)
    up, down = np.where(digits >= 0, scale, 1), np.where(digits >= 0, 1, scale)
    steps = np.floor(x * up / down)
    low, high = steps * down / up, np.ceil(x * up / down) * down / up
    nearest = np.where((x - low < high - x) | ((x - low == high - x) & (steps % 2 == 0)), low, high)
    return np.where(np.abs(steps) < 1e15, nearest, x)


@register_function("round", "x digits")
def _round(x: Argument, digits: Argument = _ZERO) -> Value:
    return wrap_numbers(_round_half_even(*recycle(as_numbers(x), np.rint(as_numbers(digits)))), x)


@register_function("signif", "x digits")
def _signif(x: Argument, digits: Argument = None) -> Value:
    values, digit_counts = recycle(
        as_numbers(x), np.full(1, 6.0) if digits is None else np.rint(as_numbers(digits))
    )
    power = np.maximum(digit_counts, 1) - 1 - np.floor(np.log10(np.abs(values)))
    scale = 10.0 ** np.abs(power)
    result = np.where(power >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
    return wrap_numbers(np.where(np.isfinite(scale), result, values), x)


def _register_parallel_extremum(name: str, propagate_nan: Operation, ignore_nan: Operation) -> None:
    @register_function(name, "x ...")
    def compute_extremum(x: Argument, *others: Argument, na_rm: Argument = None) -> Value:
        arrays = recycle(*map(as_numbers, (x, *others)))
        return wrap_numbers(reduce(ignore_nan if as_flag(na_rm, "na.rm") else propagate_nan, arrays), x)


_register_parallel_extremum("pmax", np.maximum, np.fmax)
_register_parallel_extremum("pmin", np.minimum, np.fmin)


def _convert_labels_to_ranks(e1: Argument, e2: Argument, collation: str, ordering: bool) -> list[Floats]:
    """Labels as numbers that compare as the labels do."""
    codes, levels = recode_to_shared_levels((e1, e2))
    if ordering:
        factor = next((side for side in (e1, e2) if isinstance(side, Factor)), None)
        if factor and not factor.ordered:
            raise FormulaError("A factor's levels have no order. Use ==, %in% or ordered().")
        order = factor.levels if factor else sort_labels(levels, collation)
        if unknown := [level for level in levels if level not in order]:
            raise FormulaError(f"{format_list(unknown)} is not among the levels {format_list(order)}.")
        codes = [recode(side, levels, order) for side in codes]
    return [np.where(side < 0, np.nan, side) for side in codes]


def _register_comparison(name: str, compare: Operation) -> None:
    is_ordering = name not in ("==", "!=")

    @register_function(name, "e1 e2", reads_codes=is_ordering)
    def compare_values(context: Context, e1: Argument, e2: Argument) -> Logical:
        if isinstance(e1, Text | Factor) or isinstance(e2, Text | Factor):
            a, b = recycle(*_convert_labels_to_ranks(e1, e2, context.collation, is_ordering))
        else:
            a, b = recycle(as_numbers(e1), as_numbers(e2))
        return make_logical(np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b)))


_register_comparison("==", np.equal)
_register_comparison("!=", np.not_equal)
_register_comparison("<", np.less)
_register_comparison("<=", np.less_equal)
_register_comparison(">", np.greater)
_register_comparison(">=", np.greater_equal)


@register_function("&", "e1 e2")
def _and(e1: Argument, e2: Argument) -> Logical:
    a, b = recycle(as_truth_values(e1), as_truth_values(e2))
    return make_logical(np.where((a == 0) | (b == 0), 0, a * b))


@register_function("|", "e1 e2")
def _or(e1: Argument, e2: Argument) -> Logical:
    a, b = recycle(as_truth_values(e1), as_truth_values(e2))
    return make_logical(np.where((a == 1) | (b == 1), 1, a + b))


register_function("!", "x")(lambda x: make_logical(1 - as_truth_values(x)))
register_function("xor", "x y")(
    lambda x, y: make_logical(np.abs(np.subtract(*recycle(as_truth_values(x), as_truth_values(y)))))
)
register_function("is.na", "x")(lambda x: make_logical(find_missing(require_value(x))))
register_function("is.finite", "x")(lambda x: make_logical(np.isfinite(as_numbers(x))))
register_function("is.infinite", "x")(lambda x: make_logical(np.isinf(as_numbers(x))))


@register_function("%in%", "x")
def _in(x: Argument, table: Argument) -> Logical:
    table = np.empty(0) if table is None else table
    if isinstance(x, Text | Factor) or isinstance(table, Text | Factor):
        codes, table_codes = recode_to_shared_levels((x, table))[0]
        return make_logical(np.isin(codes, table_codes))
    values, table_values = as_vector(x), as_vector(table)
    return make_logical(np.isin(values, table_values) | (np.isnan(values) & np.isnan(table_values).any()))


@register_function("%notin%", "x")
def _not_in(x: Argument, table: Argument) -> Logical:
    return Logical(1 - _in(x, table).values)


@register_function("ifelse", "test yes no", reads_codes=True)
def _ifelse(test: Argument, yes: Argument, no: Argument) -> Value:
    condition = as_truth_values(test)
    sides = [as_codes_or_numbers(side) if isinstance(side, Factor) else side for side in (yes, no)]

    def select_branch(arrays: list[Any], missing_entry: float) -> Any:
        tests, a, b = recycle(condition, *arrays)
        return np.where(tests == 1, a, np.where(tests == 0, b, missing_entry))[: len(condition)]

    if any(isinstance(side, Text) for side in sides):
        codes, levels = recode_to_shared_levels(sides)
        return Text(select_branch(codes, -1).ravel(), levels)
    result = select_branch([as_numbers(side) for side in sides], np.nan)
    return (
        make_logical(result)
        if all(isinstance(side, Logical) for side in sides)
        else wrap_numbers(result, test)
    )

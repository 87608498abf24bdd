"""Functions of a whole column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cvbridge.core.arrays import EPSILON, Floats, Ints
from cvbridge.core.errors import DataError, FormulaError, format_list
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value, get_length, get_storage, recode, take
from cvbridge.formula.functions.coerce import (
    Argument,
    as_codes_or_numbers,
    as_factor,
    as_flag,
    as_scalar,
    as_truth_values,
    as_vector,
    require_value,
)
from cvbridge.formula.functions.factors import cross_factors
from cvbridge.formula.functions.registry import Context, Dependence, register_function
from cvbridge.formula.functions.vectors import combine
from cvbridge.formula.learned_state import QuantileInput

_QUARTILES = np.linspace(0, 1, 5)
_MEDIAN = np.array([0.5])


def interpolate_quantiles(
    get_order_statistics: Callable[[Ints], Floats], count: int | Ints, probabilities: Floats
) -> Floats:
    """R's default, type 7 of Hyndman and Fan (1996), rounded as R rounds it because it makes breaks.

    `get_order_statistics` maps zero-based ranks among the `count` values to those values.
    """
    position = 1 + (count - 1) * probabilities
    low = np.floor(position)
    below = get_order_statistics(low.astype(np.int64) - 1)
    above = get_order_statistics(np.ceil(position).astype(np.int64) - 1)
    between: Floats = (1 - (position - low)) * below + (position - low) * above
    return np.where(above == below, below, between)


def compute_quantiles(x: Floats, probabilities: Floats) -> Floats:
    if not len(x):
        return np.full(len(probabilities), np.nan)
    return interpolate_quantiles(np.sort(x).take, len(x), probabilities)


def compute_mean(x: Floats) -> float:
    """R sums in extended precision, so that the mean of equal values is that value."""
    return float(x.sum(dtype=np.longdouble) / len(x)) if len(x) else np.nan


def _compute_median(x: Floats) -> float:
    return float(compute_quantiles(x, _MEDIAN)[0])


def _compute_variance(x: Floats) -> float:
    return float(np.sum((x - compute_mean(x)) ** 2) / (len(x) - 1)) if len(x) > 1 else np.nan


def _apply_summary(summary: Callable[[Floats], Any], x: Argument, na_rm: Argument) -> Floats:
    values = as_vector(x)
    non_missing = values[~np.isnan(values)]
    result = np.array(summary(non_missing), dtype=float, ndmin=1)
    if len(non_missing) < len(values) and not as_flag(na_rm, "na.rm"):
        return np.full(len(result), np.nan)
    return result


def _register_summary(
    name: str,
    summary: Callable[[Floats], Any],
    probabilities: Floats | None = None,
    *,
    variadic: bool = False,
) -> None:
    """`probabilities` are those of the quantiles that determine the summary, if any do."""

    def summarize_one(context: Context, x: Argument, na_rm: Argument = None) -> Floats:
        if probabilities is not None:
            context.state_input = QuantileInput(as_vector(x), probabilities)
        return _apply_summary(summary, x, na_rm)

    def summarize_all(context: Context, *values: Argument, na_rm: Argument = None) -> Floats:
        return summarize_one(context, combine(*values), na_rm)

    register_function(name)(summarize_all if variadic else summarize_one)


_register_summary("median", _compute_median, _MEDIAN)
_register_summary("var", _compute_variance)
_register_summary("sd", lambda x: np.sqrt(_compute_variance(x)))
_register_summary("IQR", lambda x: np.diff(compute_quantiles(x, _QUARTILES[1::2])), _QUARTILES[1::2])
_register_summary("sum", lambda x: x.sum(dtype=np.longdouble), variadic=True)
_register_summary("prod", np.prod, variadic=True)
_register_summary("min", lambda x: x.min(initial=np.inf), _QUARTILES[:1], variadic=True)
_register_summary("max", lambda x: x.max(initial=-np.inf), _QUARTILES[-1:], variadic=True)
_register_summary(
    "range", lambda x: (x.min(initial=np.inf), x.max(initial=-np.inf)), _QUARTILES[::4], variadic=True
)
register_function("length")(lambda x: np.array([0 if x is None else get_storage(x).size]))
register_function("NROW")(lambda x: np.array([get_length(require_value(x))]))
register_function("cumsum")(lambda x: np.cumsum(as_vector(x), dtype=np.longdouble).astype(float))
register_function("diff")(lambda x: np.diff(as_vector(x)))


@register_function("mean")
def _mean(x: Argument, trim: Argument = None, na_rm: Argument = None) -> Value:
    fraction = 0 if trim is None else as_scalar(trim, "trim")

    def compute_trimmed_mean(values: Floats) -> float:
        if fraction >= 0.5:
            return _compute_median(values)
        trimmed_count = int(len(values) * fraction)
        return compute_mean(np.sort(values)[trimmed_count : len(values) - trimmed_count])

    return _apply_summary(compute_trimmed_mean if fraction > 0 else compute_mean, x, na_rm)


@register_function("mad")
def _mad(x: Argument, center: Argument = None, constant: Argument = None, na_rm: Argument = None) -> Value:
    def compute_median_deviation(values: Floats) -> float:
        centre = _compute_median(values) if center is None else as_scalar(center, "center")
        return _compute_median(np.abs(values - centre))

    multiplier = 1.4826 if constant is None else as_scalar(constant, "constant")
    return multiplier * _apply_summary(compute_median_deviation, x, na_rm)


@register_function("any")
def _any(*values: Argument, na_rm: Argument = None) -> Logical:
    flags = as_truth_values(combine(*values))
    return Logical(np.ones(1) if (flags == 1).any() else _apply_summary(np.any, flags, na_rm))


@register_function("all")
def _all(*values: Argument, na_rm: Argument = None) -> Logical:
    flags = as_truth_values(combine(*values))
    return Logical(np.zeros(1) if (flags == 0).any() else _apply_summary(np.all, flags, na_rm))


@register_function("sort")
def _sort(context: Context, x: Argument, decreasing: Argument = None) -> Value:
    value = as_vector(x) if isinstance(x, Matrix) else require_value(x)
    keys = as_codes_or_numbers(as_factor(value, context.collation) if isinstance(value, Text) else value)
    order = np.argsort(-keys if as_flag(decreasing, "decreasing") else keys)
    return take(value, order[~np.isnan(keys[order])])


@register_function("quantile")
def _quantile(
    context: Context,
    x: Argument,
    probs: Argument = _QUARTILES,
    na_rm: Argument = None,
    names: Argument = None,
) -> Value:
    probabilities = as_vector(probs)
    if not (np.abs(probabilities - 0.5) <= 0.5 + 100 * EPSILON).all():
        raise FormulaError(f"probs must lie between 0 and 1, not {format_list(probabilities.tolist())}.")
    if np.isnan(as_vector(x)).any() and not as_flag(na_rm, "na.rm"):
        raise FormulaError("The column has missing values. Add na.rm = TRUE.")
    probabilities = np.clip(probabilities, 0, 1)
    context.state_input = QuantileInput(as_vector(x), probabilities)
    return _apply_summary(lambda values: compute_quantiles(values, probabilities), x, na_rm)


def _compute_group_means(x: Floats, groups: Factor) -> Floats:
    if len(x) != len(groups.codes):
        raise FormulaError(
            f"There are {len(x):,} values and {len(groups.codes):,} group labels. Make them equal."
        )
    bins, bin_count = groups.codes + 1, len(groups.levels) + 1
    return np.divide(np.bincount(bins, x, bin_count), np.bincount(bins, minlength=bin_count))[1:]


@register_function("ave", "x ...")
def _ave(context: Context, x: Argument, *groups: Argument) -> Value:
    """Each row gets the mean of the training rows in its group. A row with no group keeps its value."""
    collation = context.collation

    def label_groups(values: Floats, grouping: tuple[Argument, ...]) -> Factor:
        if not grouping:
            return Factor(np.zeros(len(values), dtype=np.int64), ("",))
        return cross_factors(Context(collation, predicting=False), *grouping, drop=Logical(np.ones(1)))

    training_groups = label_groups(as_vector(x), groups)
    levels, means = (
        training_groups.levels,
        np.append(_compute_group_means(as_vector(x), training_groups), np.nan),
    )

    def look_up_means(new_x: Argument, *new_groups: Argument) -> Floats:
        crossed = label_groups(as_vector(new_x), new_groups)
        if unknown := sorted(set(crossed.levels) - set(levels)):
            raise DataError(
                f"ave() has no training row in group {unknown[0]!r}. Merge that group with another."
            )
        return np.where(
            crossed.codes < 0, as_vector(new_x), means[recode(crossed.codes, crossed.levels, levels)]
        )

    context.dependence, context.replay = Dependence.LEARNED, look_up_means
    return look_up_means(x, *groups)


@register_function("reorder", "x")
def _reorder(context: Context, x: Argument, X: Argument) -> Value:
    """Levels in the order of their means of X in the training rows, followed by any new ones."""
    collation, training = context.collation, as_factor(x, context.collation)
    order = np.argsort(_compute_group_means(as_vector(X), training), kind="stable")
    sorted_levels = [training.levels[code] for code in order]

    def sort_levels(new_x: Argument) -> Factor:
        factor = as_factor(new_x, collation)
        levels = tuple(dict.fromkeys([*sorted_levels, *factor.levels]))
        return Factor(recode(factor.codes, factor.levels, levels), levels, factor.ordered)

    context.dependence, context.replay = Dependence.LEARNED, sort_levels
    return sort_levels(training)


@register_function("rank", "x")
def _rank(context: Context, x: Argument) -> Value:
    """Ties share their mean rank. A new value that equals no training value ranks between its neighbours."""
    values = as_vector(x)
    is_missing = np.isnan(values)
    sorted_values = np.sort(values[~is_missing])

    def rank_among_training_rows(new_x: Argument) -> Floats:
        new = as_vector(new_x)
        ranks = (sorted_values.searchsorted(new, "left") + sorted_values.searchsorted(new, "right") + 1) / 2
        return np.where(np.isnan(new), np.nan, ranks)

    ranks = rank_among_training_rows(values)
    if is_missing.any():
        # R ranks missing values last, in the order of their rows.
        ranks[is_missing] = np.arange(len(sorted_values), len(values)) + 1
        context.dependence = Dependence.POOLED
    else:
        context.dependence, context.replay = Dependence.LEARNED, rank_among_training_rows
    return ranks

"""caret's rules for drawing resamples, as functions of an outcome and a random stream."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.data.collation import sort_labels
from cvbridge.data.values import Factor, drop_unused, recode
from cvbridge.formula.functions.intervals import format_interval_labels as format_interval_labels
from cvbridge.formula.functions.summaries import compute_quantiles
from cvbridge.formula.functions.vectors import make_linear_sequence
from cvbridge.rng import RRandom

type Outcome = Floats | Factor

_MAX_FOLD_BREAKS = 5
_LABEL_DIGITS = 3


class TimeSlice(NamedTuple):
    train_indices: Ints
    test_indices: Ints


def _bin_by_quantiles(y: Floats, break_count: int) -> Factor:
    """Cut `y` into right-closed intervals at the distinct ones of `break_count` equally spaced quantiles."""
    breaks = np.unique(compute_quantiles(y, make_linear_sequence(0, 1, break_count)))
    if len(breaks) < 2:
        return Factor(np.zeros(len(y), np.int64), ("constant",))
    codes = np.zeros(len(y), np.int64)
    for inner_break in breaks[1:-1]:
        codes += y > inner_break
    return Factor(codes, tuple(format_interval_labels(breaks, _LABEL_DIGITS, True, True)))


def _sort_levels(classes: Factor, collation: str) -> Factor:
    levels = sort_labels(classes.levels, collation)
    return Factor(recode(classes.codes, classes.levels, levels), levels)


def _group_rows(classes: Factor) -> list[Ints]:
    """Return the row indices of each level that occurs, in level order."""
    # NumPy sorts small integer types by radix.
    order = classes.codes.astype(np.min_scalar_type(len(classes.levels))).argsort(kind="stable")
    return [rows for rows in np.split(order, np.bincount(classes.codes).cumsum()[:-1]) if len(rows)]


def find_fold_strata(y: Outcome, k: int, collation: str) -> list[Ints]:
    """Return the row indices of each stratum of `createFolds`, in the order in which caret visits them.

    That is the text order of the labels, so the lowest numeric interval, "[...", follows those with "(".
    """
    if not isinstance(y, Factor):
        y = _bin_by_quantiles(y, min(max(len(y) // k, 2), _MAX_FOLD_BREAKS))
    return _group_rows(_sort_levels(y, collation))


def draw_fold_labels(strata: Sequence[Ints], k: int, rng: RRandom) -> Ints:
    """Return a fold label from 1 for each row. Some of the `k` labels may not occur."""
    row_count = sum(map(len, strata))
    if k >= row_count:
        return np.arange(1, row_count + 1)
    labels = np.empty(row_count, np.int64)
    for rows in strata:
        cycle_count, remainder = divmod(len(rows), k)
        drawn = rng.draw_indices(k, remainder)
        if cycle_count:
            drawn = np.concatenate((np.tile(np.arange(k), cycle_count), drawn))
            drawn = drawn[rng.draw_indices(len(rows), len(rows))]
        labels[rows] = drawn + 1
    return labels


def find_partition_strata(y: Outcome, groups: int, collation: str) -> list[Ints]:
    """Return the row indices of each stratum of `createDataPartition`, in caret's order."""
    if not isinstance(y, Factor):
        return _group_rows(_bin_by_quantiles(y, max(groups, 2)))
    # caret rebuilds a factor that has an unused level from its labels, which sorts the levels.
    has_unused_level = len(drop_unused(y).levels) < len(y.levels)
    return _group_rows(_sort_levels(y, collation) if has_unused_level else y)


def draw_partition(strata: Sequence[Ints], p: float, rng: RRandom) -> Ints:
    """Return sorted training indices: ceiling(size * p) rows of each stratum. A singleton takes no draw."""
    parts = [
        rows if len(rows) == 1 else rows[rng.draw_indices(len(rows), math.ceil(len(rows) * p))]
        for rows in strata
    ]
    return np.sort(np.concatenate(parts))


def draw_bootstrap_sample(row_count: int, rng: RRandom) -> Ints:
    """Return `row_count` sorted training indices, drawn with replacement."""
    return np.sort(rng.draw_indices(row_count, row_count, True))


def draw_group_labels(group_codes: Ints, k: int, rng: RRandom) -> Ints:
    """Return a fold label from 1 for each row. `group_codes` number the groups by first appearance."""
    return rng.draw_indices(k, int(group_codes.max()) + 1, True)[group_codes] + 1


def iter_time_slices(window_ends: range, horizon: int, fixed_window: bool) -> Iterator[TimeSlice]:
    """Yield a training window that stops before each of `window_ends`, and the next `horizon` rows."""
    # Every window is a view of one array, so growing windows do not take quadratic memory.
    indices = np.arange(window_ends[-1] + horizon)
    for end in window_ends:
        start = end - window_ends.start if fixed_window else 0
        yield TimeSlice(indices[start:end], indices[end : end + horizon])

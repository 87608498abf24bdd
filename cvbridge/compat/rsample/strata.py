"""rsample's strata: quantile bins of a numeric variable, or classes with the rare ones pooled."""

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import warn
from cvbridge.data.values import Factor, Text, Value, get_length
from cvbridge.formula.functions.coerce import as_factor, as_text
from cvbridge.formula.functions.summaries import compute_quantiles
from cvbridge.rng import RRandom

_MAX_CLASS_LIKE_VALUES = 5
"""A numeric variable with at most this many distinct values is treated as categorical."""
_MIN_BIN_SIZE = 20


def draw_strata(rng: RRandom, variable: Value, breaks: int, pool: float) -> Ints:
    """Return each row's stratum code, as `rsample::make_strata` does. Codes follow R's level order.

    A row with a missing value, or in a class with less than `pool` of the rows, draws its stratum.
    """
    if isinstance(variable, np.ndarray) and _count_distinct(variable) > _MAX_CLASS_LIKE_VALUES:
        codes, stratum_count = _assign_quantile_bins(variable.astype(float), breaks)
    else:
        codes, stratum_count = _assign_common_classes(variable, pool)
    if stratum_count == 0:
        return np.zeros(get_length(variable), dtype=np.int64)
    unassigned = np.flatnonzero(codes < 0)
    codes[unassigned] = rng.draw_indices(stratum_count, len(unassigned), replace=True)
    return codes


def _count_distinct(values: Floats) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _assign_quantile_bins(values: Floats, breaks: int) -> tuple[Ints, int]:
    """Return the right-closed bin of each value (-1 if missing) and the bin count (0 if unstratified)."""
    missing = np.isnan(values)
    bin_count = min(breaks, len(values) // _MIN_BIN_SIZE)
    if bin_count < 2:
        warn(
            f"strata is ignored, as in rsample: a numeric variable needs at least 2 bins of {_MIN_BIN_SIZE} "
            f"rows (breaks={breaks}, {len(values):,} rows)."
        )
        return np.empty(0, dtype=np.int64), 0
    if bin_count < breaks:
        warn(
            f"strata is cut into {bin_count} bins, as in rsample: breaks={breaks} would leave fewer than "
            f"{_MIN_BIN_SIZE} rows in each."
        )
    edges = np.unique(compute_quantiles(values[~missing], np.arange(bin_count + 1) / bin_count))
    codes = edges[1:-1].searchsorted(values, "left")
    codes[missing] = -1
    return codes, len(edges) - 1


def _assign_common_classes(variable: Value, pool: float) -> tuple[Ints, int]:
    """Return the class of each row (-1 if rare or missing) and the count of the remaining classes."""
    # rsample sorts the labels as text, so it ignores a factor's level order and puts 10 before 2.
    text: Text = as_text(variable)
    classes: Factor = as_factor(text, "unicode")
    sizes = np.bincount(classes.codes + 1, minlength=len(classes.levels) + 1)[1:]
    is_common = sizes / len(classes.codes) >= pool
    if not is_common.any():
        warn(f"strata is ignored, as in rsample: no class has at least pool={pool:g} of the rows.")
    new_codes = np.where(is_common, np.cumsum(is_common) - 1, -1)
    return np.append(new_codes, -1)[classes.codes], int(is_common.sum())

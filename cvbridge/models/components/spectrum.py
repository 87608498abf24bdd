"""The singular value decomposition of centred predictors, and their numerical rank."""

from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.models.components.kernel import ROUNDING
from cvbridge.models.components.solver import compute_column_multipliers


class Spectrum(NamedTuple):
    """X, centred and perhaps scaled, is left diag(values) V'. `right` is V times the column multipliers."""

    left: Floats
    values: Floats
    right: Floats


def compute_spectrum(centred: Floats, raw_norms: Floats, scale: bool) -> Spectrum:
    """Compute the singular triples above rounding error. `raw_norms` are column norms before centring."""
    multipliers = compute_column_multipliers(np.linalg.norm(centred, axis=0), raw_norms, scale)
    left, values, axes = np.linalg.svd(centred * multipliers, full_matrices=False)
    right = axes.T * multipliers[:, None]
    floor = ROUNDING * np.maximum(np.linalg.norm(right.T * raw_norms, axis=1), 1e-2 * values[0])
    return Spectrum(left[:, values > floor], values[values > floor], right[:, values > floor])


def compute_bounded_rank(x: Floats, max_rank: int) -> int:
    """Compute min(rank of centred x, max_rank). A sample of the rows usually reaches `max_rank`."""
    sample_size = 2 * max_rank + 8
    while max_rank:
        rows = x[:: max(1, len(x) // sample_size)]
        rank = len(compute_spectrum(rows - rows.mean(axis=0), np.linalg.norm(rows, axis=0), True).values)
        if rank >= max_rank or len(rows) == len(x):
            return min(rank, max_rank)
        sample_size *= 16
    return 0

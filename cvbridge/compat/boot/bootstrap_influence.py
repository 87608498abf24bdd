"""Empirical influence values for the BCa acceleration (Davison and Hinkley 1997, section 2.7)."""

import numpy as np

from cvbridge import limits
from cvbridge.compat.boot.bootstrap import Bootstrap
from cvbridge.compat.boot.bootstrap_indices import BootstrapScheme, count_frequencies
from cvbridge.compat.boot.bootstrap_statistics import FunctionStatistic
from cvbridge.core.arrays import Floats, compute_qr_triangle
from cvbridge.core.errors import warn
from cvbridge.rng import RRandom

_RANK_TOLERANCE = 1e-7
_MIN_BLOCK_SIZE = 1024


def compute_influence(bootstrap: Bootstrap, position: int, n_jobs: int | None) -> Floats:
    """Return the influence of each row on the value at `position`, by the method that `boot::empinf` picks.

    That is numerical differentiation for a statistic of weights, regression if there are at least as many
    replicates as rows, and otherwise the jackknife.
    """
    statistic, scheme = bootstrap.statistic, bootstrap.statistic.scheme
    if isinstance(statistic, FunctionStatistic) and statistic.stype == "w":
        return statistic.differentiate_by_weight(bootstrap.t0, n_jobs)[:, position]
    if scheme.replicate_count >= scheme.row_count:
        if scheme.simple:
            warn(
                "The BCa interval differs from R's. After simple=TRUE, R regresses the replicates on samples "
                "other than those that it drew."
            )
        rng = RRandom.from_random_seed(bootstrap.state.random_seed)
        influence = _regress_on_frequencies(scheme, rng, bootstrap.t[:, position])
        # With `simple`, a statistic that draws from the stream shifts the samples, which are then lost.
        is_same_draw = not scheme.simple or np.array_equal(rng.random_seed, bootstrap.final_state.random_seed)
        if influence is not None and is_same_draw:
            return influence
    leave_one_out = statistic.evaluate_leave_one_out(len(bootstrap.t0), n_jobs)[:, position]
    return _compute_jackknife_influence(scheme, bootstrap.t0[position], leave_one_out)


def _regress_on_frequencies(scheme: BootstrapScheme, rng: RRandom, t: Floats) -> Floats | None:
    """Return the slopes of the replicates `t` on each row's resampling weight, centred within strata.

    `rng` must be in the state from which the replicates were drawn. The least-squares problem is reduced
    block by block, so the frequency matrix is never held whole. Returns None if it is rank deficient.
    """
    row_count = scheme.row_count
    # The weights of a stratum sum to 1, so its first row is the baseline.
    columns = np.delete(np.arange(row_count), [rows[0] for rows in scheme.stratum_rows])
    block_size = max(2 * row_count, _MIN_BLOCK_SIZE)
    limits.check_memory(
        (min(block_size, len(t)) + row_count) * row_count,
        f"The BCa regression on {row_count:,} rows",
        'Leave "bca" out of type, or use fewer replicates than rows, which selects the jackknife.',
    )
    is_finite = np.isfinite(t)
    # Centring keeps the digits of a statistic with a large mean.
    response = t - t[is_finite].mean()
    triangle = np.empty((0, len(columns) + 2))
    for start, indices in zip(range(0, len(t), block_size), scheme.draw_blocks(rng, block_size), strict=True):
        block = slice(start, start + block_size)
        weights = count_frequencies(indices, row_count)[:, columns] / scheme.stratum_sizes[columns]
        augmented = np.column_stack((np.ones(len(indices)), weights, response[block]))
        triangle = compute_qr_triangle(np.vstack((triangle, augmented[is_finite[block]])))
    factor = triangle[: len(columns) + 1, :-1]
    if len(factor) <= len(columns):
        return None
    if (np.abs(factor.diagonal()) <= _RANK_TOLERANCE * np.linalg.norm(factor, axis=0)).any():
        return None
    slopes = np.zeros(row_count)
    slopes[columns] = np.linalg.solve(factor, triangle[: len(factor), -1])[1:]
    return slopes - np.bincount(scheme.strata, slopes)[scheme.strata] / scheme.stratum_sizes


def _compute_jackknife_influence(scheme: BootstrapScheme, t0: float, leave_one_out: Floats) -> Floats:
    """Return (n_s - 1) (t0 - t_without_row), where n_s is the size of the row's stratum."""
    influence = (scheme.stratum_sizes - 1) * (t0 - leave_one_out)
    # A stratum of one row is never resampled, and the statistic may be undefined without it.
    return np.where(scheme.stratum_sizes == 1, 0.0, influence)

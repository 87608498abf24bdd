"""Bootstrap confidence limits, from chapter 5 of Davison and Hinkley (1997).

Throughout, `t0` is the estimate, `t` holds its finite replicates and `conf` is the two-sided level.
"""

from statistics import NormalDist

import numpy as np

from cvbridge.core.arrays import EPSILON, Floats

type Limits = tuple[float, float]

_NORMAL = NormalDist()
TIE_TOLERANCE = 4 * EPSILON


def get_tail_probabilities(conf: float) -> Limits:
    return (1 - conf) / 2, (1 + conf) / 2


def has_extreme_rank(replicate_count: int, probabilities: Limits) -> bool:
    """Return whether a quantile falls on or beyond the smallest or the largest replicate."""
    return not all(1 < (replicate_count + 1) * p < replicate_count for p in probabilities)


def interpolate_quantiles(t: Floats, probabilities: Limits) -> Limits:
    """Return the order statistics of rank (R + 1) p, interpolated on the normal quantile scale (eq. 5.8)."""
    ordered, count = np.sort(t), len(t)

    def interpolate(probability: float) -> float:
        rank = int((count + 1) * probability)
        if not 0 < rank < count:
            return float(ordered[0 if rank == 0 else -1])
        below, above = (_NORMAL.inv_cdf(k / (count + 1)) for k in (rank, rank + 1))
        fraction = (_NORMAL.inv_cdf(probability) - below) / (above - below)
        return float(ordered[rank - 1] + fraction * (ordered[rank] - ordered[rank - 1]))

    return interpolate(probabilities[0]), interpolate(probabilities[1])


def compute_normal_limits(t0: float, t: Floats, conf: float, var_t0: float | None) -> Limits:
    """Return t0 - bias -/+ z sqrt(var_t0). The default variance is that of the replicates."""
    center = t0 - (float(t.mean()) - t0)
    margin = _NORMAL.inv_cdf((1 + conf) / 2) * float(np.sqrt(t.var(ddof=1) if var_t0 is None else var_t0))
    return center - margin, center + margin


def compute_basic_limits(t0: float, quantiles: Limits) -> Limits:
    """Return 2 t0 minus the upper and the lower of the `quantiles` of t (eq. 5.6)."""
    return 2 * t0 - quantiles[1], 2 * t0 - quantiles[0]


def compute_student_limits(t0: float, var_t0: float, quantiles: Limits) -> Limits:
    """Return t0 - sqrt(var_t0) times the `quantiles` of z = (t - t0) / sqrt(var_t) (eq. 5.7)."""
    return t0 - var_t0**0.5 * quantiles[1], t0 - var_t0**0.5 * quantiles[0]


def count_replicates_below(t0: float, t: Floats) -> int:
    """Count the replicates strictly below `t0`. One that differs from it by rounding only is a tie.

    R sums in extended precision, so its means of tied samples are equal where NumPy's differ in the last bit.
    """
    return int(np.count_nonzero(t < t0 - TIE_TOLERANCE * abs(t0)))


def compute_bca_probabilities(fraction_below: float, influence: Floats, conf: float) -> Limits:
    """Return the adjusted tail probabilities Phi(w + (w + z) / (1 - a (w + z))) (eq. 5.21).

    The bias correction is w = Phi^-1(fraction_below), and with L = `influence` the acceleration is
    a = sum(L^3) / (6 sum(L^2)^1.5).
    """
    scaled = influence / np.abs(influence).max()
    acceleration = float((scaled**3).sum() / (6 * (scaled**2).sum() ** 1.5))
    w = _NORMAL.inv_cdf(fraction_below)
    shifted = [w + _NORMAL.inv_cdf(p) for p in get_tail_probabilities(conf)]
    lower, upper = (_NORMAL.cdf(w + value / (1 - acceleration * value)) for value in shifted)
    return lower, upper

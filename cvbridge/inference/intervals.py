"""Confidence intervals for a cross-validated risk."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cvbridge.core.arguments import validate_fraction
from cvbridge.core.arrays import Floats
from cvbridge.inference.nested import NestedEstimate
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.splits import Splits

METHODS = ("casewise", "nested", "stabilised")

_MIN_CASEWISE_CASES = 10_000
_MIN_CASES_PER_COLUMN = 100
"""With both, the casewise interval covers in benchmarks/coverage.py. With heavy tails it fails at 1,000."""


class Interval(NamedTuple):
    """A confidence interval, as (lower, upper).

    Attributes
    ----------
    lower, upper : float
        The limits.

    Examples
    --------
    >>> import cvbridge as cb
    >>> lower, upper = cb.Interval(1.0, 3.0)
    >>> upper - lower
    2.0
    """

    lower: float
    upper: float


def choose_default_method(splits: Splits, column_count: int | None) -> str:
    """`column_count` is that of the design, or None for an estimator."""
    # Given folds may keep rows together for a reason that new random ones would ignore.
    are_given = splits.state is None and splits.groups is None and not splits.is_leave_one_out
    if are_given or splits.trains is not None:
        return "casewise"
    if column_count is not None:
        clusters = splits.clusters
        case_count = len(splits.rows) if clusters is None else clusters.max() + 1
        if case_count >= max(_MIN_CASEWISE_CASES, _MIN_CASES_PER_COLUMN * column_count):
            return "casewise"
    return "stabilised"


def compute_normal_quantile(level: float) -> float:
    """Compute z for a two-sided interval at this confidence level."""
    return -NormalDist().inv_cdf((1 - validate_fraction(level, "level")) / 2)


def make_symmetric(centre: float, half: float) -> Interval:
    return Interval(centre - half, centre + half)


def _correct_bias(inner: float, outer: float, k: int) -> float:
    """Extrapolate the risk to all rows from fits on (k - 2) / k and (k - 1) / k of them."""
    return inner - (1 + (k - 2) / k) * (inner - outer)


def compute_symmetric_interval(estimate: NestedEstimate, z: float) -> Interval:
    return make_symmetric(_correct_bias(estimate.inner, estimate.outer, estimate.k), z * estimate.se)


def compute_stabilised_interval(
    estimate: NestedEstimate, z: float, loss: Loss, losses: Floats, splits: Splits
) -> Interval:
    """The nested interval on a scale where its width does not depend on its centre.

    A sample with low losses also has a low standard error, so a symmetric interval mostly misses from below.
    An error rate gets Wilson's (1927) interval, for the number of independent cases that would give this
    standard error. Other losses that are never negative are corrected and bounded on the log scale.
    """
    inner, outer, se, k = estimate
    groups = splits.groups
    is_rate = loss.name == "misclassification" if loss.built_in else np.isin(losses, (0, 1)).all()
    if is_rate and 0 <= outer <= 1:
        units = splits.n if groups is None else int(groups.max()) + 1
        cases = outer * (1 - outer) / se**2 if se and 0 < outer < 1 else units
        return _compute_wilson_interval(min(max(_correct_bias(inner, outer, k), 0), 1), cases, z)
    if losses.min() < 0 or min(inner, outer) <= 0:
        return compute_symmetric_interval(estimate, z)
    logs = make_symmetric(_correct_bias(math.log(inner), math.log(outer), k), z * se / outer)
    return Interval(*map(math.exp, logs))


def _compute_wilson_interval(rate: float, cases: float, z: float) -> Interval:
    """The p for which (rate - p)^2 <= z^2 p (1 - p) / cases."""
    shrinkage = z * z / cases
    half = math.sqrt(shrinkage * rate * (1 - rate) + shrinkage * shrinkage / 4)
    return Interval(
        max((rate + shrinkage / 2 - half) / (1 + shrinkage), 0.0),
        min((rate + shrinkage / 2 + half) / (1 + shrinkage), 1.0),
    )

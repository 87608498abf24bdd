"""Comparing candidates by their held-out losses on shared folds: paired differences and the one-SE rule.

`losses` always has a row for each held-out case and a column for each candidate.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats, iter_blocks, make_read_only
from cvbridge.core.errors import FitError, InputError
from cvbridge.inference.standard_error import compute_standard_error


@dataclass(frozen=True, eq=False)
class PairedComparison:
    """Each candidate's mean loss, and how far it lies above that of the `lowest`."""

    risk: Floats
    se: Floats
    lowest: int
    difference: Floats
    difference_se: Floats
    p_value: Floats
    """Two-sided, since the data choose which candidate is lowest. NaN for that candidate itself."""
    complexity: Floats

    def choose_one_se(self, *, paired: bool = False) -> int:
        """The simplest candidate whose risk is within one standard error of the lowest.

        The standard error is that of the lowest risk or, if `paired`, that of each candidate's difference
        from it. Among equally simple candidates the lower risk wins.
        """
        if np.isnan(self.se[self.lowest]):
            raise InputError(
                "The one-SE rule needs at least 2 independent held-out cases or groups for its standard "
                "error. Hold out more, or use rule='min'."
            )
        within_one_se = self.difference <= (self.difference_se if paired else self.se[self.lowest])
        simplest = within_one_se & (self.complexity == self.complexity[within_one_se].min())
        return find_lowest(np.where(simplest, self.risk, np.nan))


def compare_losses(
    losses: ArrayLike, *, clusters: ArrayLike | None = None, complexity: ArrayLike | None = None
) -> PairedComparison:
    """Test each candidate against the one with the lowest mean loss.

    With d the casewise differences of two candidates' losses, mean(d) / (sd(d) / sqrt(n)) is asymptotically
    standard normal when their test errors on these folds are equal (Bayle, Bayle, Janson and Mackey, 2020,
    arXiv 2007.12671). It is referred to Student's t, which has the same limit and is safer with few clusters.

    `clusters` labels cases that are not independent: a group, or one row held out several times. Fold labels
    give the standard error between folds. `complexity` orders candidates; by default the first is simplest.
    """
    table = np.asarray(losses, dtype=float)
    order = np.arange(table.shape[1], dtype=float) if complexity is None else np.array(complexity, float)
    return compare_in_blocks(lambda block: table[:, block], len(table), clusters, order)


def compare_in_blocks(
    losses: Callable[[slice], Floats], case_count: int, clusters: ArrayLike | None, complexity: Floats
) -> PairedComparison:
    """`compare_losses` on blocks of candidates, so that the full table of losses is never in memory."""
    codes = None if clusters is None else np.unique(np.asarray(clusters), return_inverse=True)[1].ravel()
    cluster_count = case_count if codes is None else int(codes.max()) + 1
    blocks = list(iter_blocks(len(complexity), case_count))
    risk, se, difference, difference_se = np.empty((4, len(complexity)))
    is_tied = np.empty(len(complexity), bool)
    with np.errstate(invalid="ignore", divide="ignore"):
        for block in blocks:
            table = losses(block)
            risk[block], se[block] = table.mean(axis=0), compute_standard_error(table, codes)
        best = find_lowest(risk, complexity)
        minimum = losses(slice(best, best + 1))
        # One model written in two ways differs only by rounding, which must not count as a difference.
        tie_tolerance = tolerances.LEAST_SQUARES * np.abs(minimum).max()
        for block in blocks:
            if len(blocks) > 1:
                table = losses(block)
            table = table - minimum
            is_tied[block] = np.abs(table).max(axis=0) <= tie_tolerance
            table[:, is_tied[block]] = 0
            difference[block], difference_se[block] = table.mean(axis=0), compute_standard_error(table, codes)
        p_value = np.where(is_tied, 1.0, 2 * stdtr(cluster_count - 1, -np.abs(difference) / difference_se))
    p_value[best] = np.nan
    return PairedComparison(
        make_read_only(risk),
        make_read_only(se),
        best,
        make_read_only(difference),
        make_read_only(difference_se),
        make_read_only(p_value),
        make_read_only(np.array(complexity, float)),
    )


def find_lowest(scores: Floats, complexity: Floats | None = None) -> int:
    """The position of the lowest finite score. A tie, up to rounding, goes to the simplest, then first."""
    finite = np.isfinite(scores)
    if not finite.any():
        raise FitError("No candidate has a finite score, so none can be chosen. Check the loss and the fits.")
    minimum = scores[finite].min()
    tied = np.flatnonzero(finite & (scores <= minimum + tolerances.LEAST_SQUARES * abs(minimum)))
    return int(tied[0 if complexity is None else complexity[tied].argmin()])

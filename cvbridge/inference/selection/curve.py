"""Several candidates' held-out predictions on shared folds, with their risks and paired comparison."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvbridge.core.arrays import Floats, iter_blocks
from cvbridge.core.errors import InputError
from cvbridge.inference.comparison import PairedComparison, compare_in_blocks, find_lowest
from cvbridge.resampling.losses import Loss, ScoredModel, as_loss
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.risks import compute_pooled_risk

EXACT_FIT_TOLERANCE = 1e-12
"""Errors below this fraction of the response are rounding error, and count as a perfect fit."""


def as_directed_loss(loss: Any, learner: ScoredModel, larger_is_better: bool) -> Loss:
    """Resolve `loss`. `larger_is_better` gives the direction of a user-defined function."""
    resolved = as_loss(loss, learner)
    if larger_is_better and resolved.built_in and not resolved.larger_is_better:
        raise InputError(
            f"larger_is_better=True conflicts with loss={resolved.name!r}: a smaller {resolved.title} is "
            "better. Use it only with a function."
        )
    return replace(resolved, larger_is_better=True) if larger_is_better else resolved


def get_loss_sign(loss: Loss) -> int:
    """-1 if larger scores are better, and otherwise 1."""
    return -1 if loss.larger_is_better else 1


@dataclass(frozen=True, eq=False)
class RiskCurve:
    score: Score
    out_of_fold: OutOfFold
    """Its predictions have a column for each candidate."""
    complexity: Floats

    @cached_property
    def risk(self) -> Floats:
        out_of_fold, (cases, candidates) = self.out_of_fold, self.out_of_fold.predictions.shape
        parts = (
            replace(out_of_fold, predictions=out_of_fold.predictions[:, block])
            for block in iter_blocks(candidates, cases)
        )
        return np.concatenate([compute_pooled_risk(self.score, part) for part in parts])

    @cached_property
    def comparison(self) -> PairedComparison | None:
        """Of the losses, signed so that smaller is better. None if the loss is not casewise."""
        loss, splits = self.score.loss, self.out_of_fold.splits
        y, predictions = self.score.y[splits.rows], self.out_of_fold.predictions
        if loss.compute_casewise(y, predictions[:, 0]) is None:
            return None

        def compute_losses(block: slice) -> Floats:
            cases: Floats = np.array(
                [loss.compute_casewise(y, column) for column in predictions.T[block]], dtype=float
            )
            return get_loss_sign(loss) * cases.T

        return compare_in_blocks(compute_losses, len(y), splits.clusters, self.complexity)

    def choose(self, rule: str) -> int:
        y = self.score.y[self.out_of_fold.splits.rows]
        exact = (
            np.array([np.abs(column - y).max() for column in self.out_of_fold.predictions.T])
            <= EXACT_FIT_TOLERANCE * np.abs(y).max()
        )
        if exact.any():
            return find_lowest(np.where(exact, 0.0, np.nan), self.complexity)
        if rule == "min":
            return find_lowest(get_loss_sign(self.score.loss) * self.risk, self.complexity)
        if self.comparison is None:
            raise InputError(
                f"loss={self.score.loss.name!r} is not a mean over cases, so it has no standard error "
                f"for rule={rule!r}. Use rule='min', or a casewise loss such as 'mse'."
            )
        return self.comparison.choose_one_se(paired=rule == "one_se_paired")

    def get_table_columns(self) -> dict[str, Floats]:
        """The table's columns. `difference` is the non-negative distance from the best score."""
        if (paired := self.comparison) is None:
            difference = get_loss_sign(self.score.loss) * (self.risk - self.risk[self.choose("min")])
            return {"cv": self.risk, "difference": np.abs(difference)}
        return {
            "cv": self.risk,
            "se": paired.se,
            "difference": paired.difference,
            "difference_se": paired.difference_se,
            "p_value": paired.p_value,
        }

"""The risk of a selection procedure, by cross-validation that repeats the selection in each training set.

The minimum of several estimated risks is biased downwards (Varma and Simon, 2006).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.inference.standard_error import compute_standard_error
from cvbridge.models.fit import Fit, FitAdapter
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import Folds, FoldsLike, as_splits
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.risks import compute_pooled_risk
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

Procedure = Callable[[Ints, Ints], FoldPredictions]
"""A function of (train, test) that selects and fits on `train` and predicts `test`."""


@dataclass(frozen=True, eq=False, repr=False)
class OuterRisk(Result):
    """The outer cross-validation of a selection, which `outer=` requests.

    Attributes
    ----------
    risk : float
        The loss of the pooled predictions, each by the model that was selected without its fold.
    se : float or None
        The casewise standard error, or None if the loss is not casewise.
    optimistic : float
        The cross-validated risk of the model that was selected on all the rows.
    folds, predictions : ndarray
        Each row's outer fold and out-of-fold prediction.

    Examples
    --------
    >>> import cvbridge as cb
    >>> round(cb.select([cb.lm("y ~ 1", {"y": [1, 2, 6]})], "loo", outer=True).outer.risk, 6)
    10.5
    """

    risk: float
    se: float | None
    optimistic: float
    score: Score
    out_of_fold: OutOfFold

    @property
    def folds(self) -> Ints:
        return self.out_of_fold.splits.labels

    @property
    def predictions(self) -> Floats:
        """Of each row, by the model that was selected without its fold. Repeats are columns."""
        return self.out_of_fold.splits.scatter_to_rows(self.out_of_fold.predictions, np.nan)

    @property
    def note(self) -> str:
        se = "" if self.se is None else f" (se {self.se:.4g})"
        return (
            f"Outer cross-validation of the selection: {self.risk:.7g}{se}, against the optimistic "
            f"{self.optimistic:.7g}; {self.out_of_fold.splits.description}."
        )

    def _get_estimates(self) -> dict[str, float | None]:
        return {"risk": self.risk, "se": self.se, "optimistic": self.optimistic}

    def _build_display(self) -> Display:
        table = pd.DataFrame(self._get_estimates(), [self.score.loss.title], dtype=float)
        return Display(
            "Outer cross-validation of the selection", table, (self.out_of_fold.splits.description,)
        )

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            **self._get_estimates(),
            "fold_rule": self.out_of_fold.splits.description,
            "folds": self.folds,
        }


@dataclass(frozen=True, eq=False)
class _ProcedureLearner(FitAdapter[Fit]):
    """A procedure as the engine's learner."""

    procedure: Procedure

    def predict_fold(self, train: Ints, test: Ints, predict_all_rows: bool) -> FoldPredictions:
        # Copies of a row would otherwise be on both sides of an inner split.
        return self.procedure(np.unique(train), test)


def draw_outer_splits(
    outer: FoldsLike | bool | None, fit: Fit, inner: Splits | None, rng: RRandom | None, loss: Loss
) -> Splits | None:
    """Draw the splits for `outer`. True means the inner folds, or 10. A count respects the inner groups."""
    if outer is None or outer is False:
        return None
    if outer is True:
        if inner is not None and inner.trains is None and len(inner) < 3:
            raise InputError(
                f"outer=True needs at least 3 folds, but folds gives {len(inner)}. Give outer a count."
            )
        return as_splits(10, fit, rng, loss) if inner is None else inner
    if inner is not None and inner.groups is not None:
        if isinstance(outer, Real):
            outer = Folds.v_fold(outer, groups=inner.groups)  # type: ignore[arg-type]
        elif isinstance(outer, str) and outer == "loo":
            outer = Folds.leave_one_out(groups=inner.groups)
    return as_splits(outer, fit, rng, loss)


def estimate_outer_risk(
    procedure: Procedure, fit: Fit, splits: Splits, score: Score, optimistic: float, n_jobs: int | None
) -> OuterRisk:
    out_of_fold = predict_out_of_fold(_ProcedureLearner(fit, procedure), splits, n_jobs=n_jobs)
    cases = score.loss.compute_casewise(score.y[splits.rows], out_of_fold.predictions)
    with np.errstate(all="ignore"):
        se = None if cases is None else float(compute_standard_error(cases[:, None], splits.clusters)[0])
    return OuterRisk(
        score.loss.require_defined(compute_pooled_risk(score, out_of_fold)),
        se,
        float(optimistic),
        score,
        out_of_fold,
    )


def restrict_splits(splits: Splits, train: Ints) -> Splits:
    """The splits among the sorted rows `train` alone, which are renumbered from 0.

    Each row keeps its fold, so groups and strata hold, and nothing is drawn inside an outer fold.
    """
    position = np.full(splits.n, -1)
    position[train] = np.arange(len(train))
    inside = position[splits.rows] >= 0
    sizes = np.add.reduceat(inside.astype(np.int64), splits.starts[:-1])
    trains = splits.trains and [position[rows][position[rows] >= 0] for rows in splits.trains]
    usable = (sizes > 0) & (np.array(list(map(len, trains))) > 0 if trains else sizes < len(train))
    if not usable.any():
        raise InputError(
            "A training set of outer contains fewer than 2 inner folds. Increase folds, or change outer."
        )
    return replace(
        splits,
        n=len(train),
        rows=position[splits.rows[inside & usable.repeat(splits.sizes)]],
        starts=np.append(0, sizes[usable].cumsum()),
        numbers=splits.numbers[usable],
        repeats=np.unique(np.append(0, usable.cumsum())[splits.repeats]),
        names=None,
        groups=None if splits.groups is None else splits.groups[train],
        trains=trains and [trains[split] for split in usable.nonzero()[0]],
    )

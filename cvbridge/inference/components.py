"""`pls_components`: selection of the number of components by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import InputError, format_count
from cvbridge.core.results import Display, Result
from cvbridge.inference.selection.choice import RULES
from cvbridge.inference.selection.curve import RiskCurve, as_directed_loss
from cvbridge.models.components.fit import ComponentFit
from cvbridge.models.fit import DataLike, require_single_response
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import FoldsLike, as_splits
from cvbridge.resampling.losses import LossLike
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.risks import compute_adjusted_risk
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False, repr=False)
class ComponentSelection(Result):
    """The result of `pls_components`.

    Attributes
    ----------
    best, lowest : int
        The count that `rule` chooses, and the count with the best cross-validated loss.
    best_fit : ComponentFit
        The model with `best` components.
    table : pandas.DataFrame
        By count: the columns train, cv and cv_adjusted, which for squared error are R's MSEP estimates
        train, CV and adjCV. A casewise loss adds se and difference_se.
    train, cv : ndarray
        The training and cross-validated losses with 0, 1, ... components.
    predictions : pandas.DataFrame
        The held-out predictions, with a column for each count.
    folds : ndarray of int
        Each row's fold, from 1, or 0 if it was not held out. Repeats are columns.
    splits : Splits
        The training and test indices.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [1, 0, 1, 0, 0], "y": [4, 2, 6, 4, 5]}
    >>> cb.pls_components(cb.pls("y ~ a + b", data), "loo").table.index.tolist()
    [0, 1, 2]
    """

    fit: ComponentFit
    """The model with the most components, fitted to the rows that were split."""
    score: Score
    out_of_fold: OutOfFold
    rule: str
    train: Floats
    """The full fit's loss with 0, 1, ... components."""

    @property
    def splits(self) -> Splits:
        return self.out_of_fold.splits

    @property
    def folds(self) -> Ints:
        """Each row's fold, from 1, or 0 if it was not held out. Repeats are columns."""
        return self.splits.labels

    @property
    def _counts(self) -> "pd.Index[int]":
        return pd.RangeIndex(self.fit.ncomp + 1, name="ncomp")

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction, with a column for each count, and for each repeat within it."""
        values = self.splits.scatter_to_rows(self.out_of_fold.predictions, np.nan)
        if values.ndim == 2:
            return pd.DataFrame(values, self.fit.index, self._counts)
        repeats = pd.RangeIndex(1, values.shape[2] + 1, name="repeat")
        columns = pd.MultiIndex.from_product([self._counts, repeats])
        return pd.DataFrame(values.reshape(len(values), -1), self.fit.index, columns)

    @cached_property
    def curve(self) -> RiskCurve:
        return RiskCurve(self.score, self.out_of_fold, np.arange(self.fit.ncomp + 1.0))

    @property
    def cv(self) -> Floats:
        return make_read_only(self.curve.risk)

    @property
    def lowest(self) -> int:
        """The count with the best cross-validated loss."""
        return self.curve.choose("min")

    def one_se(self, *, paired: bool = False) -> int:
        """Return the fewest components whose risk is within one standard error of the lowest.

        Parameters
        ----------
        paired : bool, default False
            Whether to use the casewise standard error of the difference from the lowest risk, in place of
            that of the lowest risk.
        """
        return self.curve.choose("one_se_paired" if paired else "one_se")

    @cached_property
    def best(self) -> int:
        """The count that `rule` chooses."""
        return self.curve.choose(self.rule)

    @property
    def best_fit(self) -> ComponentFit:
        return self.fit.with_ncomp(self.best)

    @property
    def table(self) -> pd.DataFrame:
        """With squared error, `train`, `cv` and `cv_adjusted` are R's MSEP estimates train, CV and adjCV."""
        adjusted = compute_adjusted_risk(self.cv, self.train, self.out_of_fold)
        columns = {"train": self.train, "cv": self.cv, "cv_adjusted": adjusted}
        if self.curve.comparison is not None:
            columns |= {name: getattr(self.curve.comparison, name) for name in ("se", "difference_se")}
        return pd.DataFrame(columns, self._counts)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the training and held-out losses against the number of components.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.components import plot_components

        se = self.curve.comparison.se if self.curve.comparison else None
        return plot_components(self.train, self.cv, se, self.best, self.score.loss.title, ax)

    def _build_display(self) -> Display:
        reason = (
            f"the best cross-validated {self.score.loss.title}"
            if self.rule == "min"
            else f"{RULES[self.rule]}, which is {self.lowest}"
        )
        notes = (
            self.splits.summary,
            f"Chosen: {format_count(self.best, 'component')}, {reason}",
        )
        return Display(f"Cross-validation of {self.fit.description}", self.table, notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "model": self.fit.description,
            "n": self.splits.n,
            "loss": self.score.loss.name,
            "rule": self.rule,
            "best": self.best,
            "table": self.table,
            "fold_rule": self.splits.description,
            "sample_kind": self.splits.sample_kind,
            "folds": self.folds,
        }


def pls_components(
    fit: ComponentFit,
    folds: FoldsLike = 10,
    loss: LossLike = "mse",
    *,
    rule: str = "min",
    data: DataLike | None = None,
    larger_is_better: bool = False,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> ComponentSelection:
    """Cross-validate a model with 0, 1, ... `fit.ncomp` components, in one pass, and choose a count.

    The losses are those of R's ``pls::MSEP``.

    Parameters
    ----------
    fit : ComponentFit
        A model of one response from `pls` or `pcr`, with the largest number of components to try.
    folds : int, str, array_like, Folds, Splits or splitter, default 10
        As for `cross_validate`. ``Folds.pls(10)`` draws the segments of R's ``plsr(validation =
        "CV")``.
    loss : str or callable, default "mse"
        As for `cross_validate`.
    rule : {"min", "one_se", "one_se_paired"}, default "min"
        As for `select`.
    data : data frame, optional
        The rows on which to validate. The default is the model's own.
    larger_is_better : bool, default False
        Whether to maximise a callable `loss`.
    rng : RRandom, optional
        The stream for the folds. The default is the global one.
    n_jobs : int, optional
        The number of processes for refits, as in joblib.

    Returns
    -------
    ComponentSelection
        With the chosen count `best`, its model `best_fit`, and the `table` of losses.

    Raises
    ------
    InputError
        If `fit` is not from `pls` or `pcr`, or the folds, the loss or the rule do not suit it.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [1, 0, 1, 0, 0], "y": [4, 2, 6, 4, 5]}
    >>> cb.pls_components(cb.pls("y ~ a + b", data), "loo").best
    2
    """
    if not isinstance(fit, ComponentFit):
        raise InputError(f"fit must be a model from pls or pcr, not a {type(fit).__name__}. Fit one first.")
    validate_choice(rule, "rule", RULES)
    require_single_response(fit)
    fit = fit.prepare_for_validation(data)
    score = Score(as_directed_loss(loss, fit, larger_is_better), fit.y)
    with resolve_stream(rng).restore_on_error():
        learner = fit.get_path_learner(as_splits(folds, fit, rng, score.loss))
        out_of_fold = predict_out_of_fold(learner, learner.splits, score, n_jobs=n_jobs)
        result = ComponentSelection(
            fit, score, out_of_fold, rule, make_read_only(learner.compute_training_scores(score))
        )
        result.best  # noqa: B018 (a rule that cannot choose must fail here, while the stream can be restored)
    return result

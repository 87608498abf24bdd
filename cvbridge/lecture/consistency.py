"""AIC, Cp and leave-one-out keep overfitting as n grows, while BIC finds the true model (Nishii, 1984)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.inference.selection.selector import select
from cvbridge.inference.truth import LinearTruth
from cvbridge.lecture.simulation import (
    SPARSE_TRUTH,
    build_formula,
    describe_truth,
    list_subsets,
    run_replicates,
    validate_sizes,
    validate_truth,
)
from cvbridge.models.regression.api import lm
from cvbridge.plots import Axes
from cvbridge.rng import RRandom

CRITERIA = {"aic": "AIC", "cp": "Cp", "loo": "Leave-one-out", "bic": "BIC"}
VERDICTS = ("correct", "overfit", "underfit")


@dataclass(frozen=True, eq=False, repr=False)
class ConsistencyStudy(Result):
    """The result of `consistency_study`.

    Attributes
    ----------
    table : DataFrame
        The proportion of samples with each verdict, by sample size and criterion.
    runs : DataFrame
        The verdict of each criterion on each sample.
    truth : LinearTruth
        The simulated distribution.

    Examples
    --------
    >>> import cvbridge as cb
    >>> len(cb.lecture.consistency_study(sizes=[30], replicates=2).runs)
    2
    """

    truth: LinearTruth
    _runs: pd.DataFrame

    @property
    def runs(self) -> pd.DataFrame:
        """For each sample and criterion, whether its choice is "correct", "overfit" or "underfit"."""
        return self._runs.copy()

    @property
    def table(self) -> pd.DataFrame:
        """The proportion of samples with each verdict, by n. The columns are (verdict, criterion)."""
        runs = self._runs.set_index("n")
        return pd.concat({verdict: (runs == verdict).groupby("n").mean() for verdict in VERDICTS}, axis=1)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot how often each criterion selects the true model, against the sample size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.lecture import plot_consistency

        table = self.table
        proportions = {title: table["correct", name] for name, title in CRITERIA.items()}
        return plot_consistency(table.index.tolist(), proportions, ax)

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def _build_display(self) -> Display:
        table = self.table
        count = len(self._runs) // len(table)
        notes = (
            "An overfit model has every true predictor and more. An underfit one lacks a true predictor.",
            f"Each proportion has a standard error of at most {0.5 / np.sqrt(count):.2g}.",
            f"{count:,} simulated samples of each size: {describe_truth(self.truth)}.",
        )
        title = f"What each criterion selects among all subsets of {len(self.truth.names)} predictors"
        return Display(title, table.round(3).rename(index="n = {:,}".format), notes)

    def _get_fields(self) -> Mapping[str, Any]:
        table = self.table
        proportions = {verdict: table[verdict] for verdict in VERDICTS}
        return {**proportions, "truth": self.truth.coef, "runs": self._runs}


def consistency_study(
    truth: LinearTruth = SPARSE_TRUTH,
    sizes: Sequence[int] = (20, 50, 100, 300, 1000, 3000),
    replicates: int = 200,
    *,
    seed: int = 1,
    sample_kind: str = "Rejection",
    n_jobs: int | None = None,
) -> ConsistencyStudy:
    """Simulate the choice among all subsets of the truth's predictors, by four criteria, at growing n.

    Parameters
    ----------
    truth : LinearTruth, optional
        The distribution to simulate, with at most 12 predictors. The default has x1 to x4, and
        y = 1 + 2 x1 + 0.5 x3.
    sizes : sequence of int, default (20, 50, 100, 300, 1000, 3000)
        The sample sizes.
    replicates : int, default 200
        The number of samples of each size.
    seed : int, default 1
        The seed of the private stream.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        R's sampler.
    n_jobs : int, optional
        The number of joblib workers. It does not change the result.

    Returns
    -------
    ConsistencyStudy
        With `table`, `runs` and `plot()`. r_reference/selection_studies.R computes the same in R.

    Raises
    ------
    InputError
        If `truth` has no nonzero slope, or a size is too small for the largest model.

    Examples
    --------
    >>> consistency_study(sizes=[30], replicates=2).runs.columns.tolist()
    ['n', 'aic', 'cp', 'loo', 'bic']
    """
    names = validate_truth(truth).names
    true_predictors = {name for name in names if truth.coef[name]}
    if not true_predictors:
        raise InputError("Every candidate has a predictor, so the truth needs a slope that is not 0.")
    verdicts = {
        build_formula(used): "correct"
        if true_predictors == {*used}
        else "overfit"
        if true_predictors < {*used}
        else "underfit"
        for used in list_subsets(names)
    }
    rows, stream = validate_sizes(sizes, len(names) + 3), RRandom(seed, sample_kind)
    runs = run_replicates(partial(_classify_choices, verdicts), truth, rows, replicates, stream, n_jobs)
    return ConsistencyStudy(truth, runs)


def _classify_choices(verdicts: Mapping[str, str], data: pd.DataFrame, stream: RRandom) -> dict[str, str]:
    choices = select({formula: lm(formula, data) for formula in verdicts}, "loo", rng=stream).choices
    return {name: verdicts[choices["cv" if name == "loo" else name]] for name in CRITERIA}

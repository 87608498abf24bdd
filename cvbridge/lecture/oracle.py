"""The cross-validation selector does as well as the oracle in the limit (Dudoit and van der Laan, 2003)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arguments import validate_integer
from cvbridge.core.results import Display, Result
from cvbridge.inference.selection.selector import select
from cvbridge.inference.truth import LinearTruth
from cvbridge.lecture.simulation import (
    build_formula,
    describe_truth,
    make_standard_truth,
    run_replicates,
    validate_sizes,
    validate_truth,
)
from cvbridge.models.regression.api import lm
from cvbridge.plots import Axes
from cvbridge.rng import RRandom

DECAYING_TRUTH = make_standard_truth(*(1 / j for j in range(1, 13)))


@dataclass(frozen=True, eq=False, repr=False)
class OracleStudy(Result):
    """The result of `oracle_study`.

    Attributes
    ----------
    table : DataFrame
        By sample size: the mean true risks, the ratio of the excess risks, and its standard error.
    runs : DataFrame
        The true risk of the selected model and of the oracle's, for each sample.
    truth : LinearTruth
        The simulated distribution.
    folds : int
        The number of folds.

    Examples
    --------
    >>> import cvbridge as cb
    >>> len(cb.lecture.oracle_study(sizes=[30], replicates=2).runs)
    2
    """

    truth: LinearTruth
    folds: int
    _runs: pd.DataFrame

    @property
    def runs(self) -> pd.DataFrame:
        """For each sample, the true risk of the model that "cv" selects and of the "oracle"'s."""
        return self._runs.copy()

    @property
    def table(self) -> pd.DataFrame:
        """By n: both mean risks, the ratio of their excesses over sigma^2, and its standard error.

        For excesses a and b, the ratio is mean(a) / mean(b), and by the delta method its standard error is
        that of the mean of (a - ratio b) / mean(b).
        """
        runs = self._runs.set_index("n")
        excess = runs - self.truth.sigma**2
        means = excess.groupby("n").mean()
        ratio = means["cv"] / means["oracle"]
        influence = excess["cv"] - np.asarray(ratio[excess.index]) * excess["oracle"]
        return runs.groupby("n").mean().assign(ratio=ratio, se=influence.groupby("n").sem() / means["oracle"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the ratio of the excess risks against the sample size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.lecture import plot_oracle_ratio

        table = self.table
        return plot_oracle_ratio(table.index.tolist(), table["ratio"], table["se"], ax)

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def _build_display(self) -> Display:
        table, models = self.table, len(self.truth.names)
        notes = (
            "ratio compares their excesses over the noise variance, and se is its standard error.",
            f"{self.folds} folds choose among {models} nested models.",
            f"{len(self._runs) // len(table):,} simulated samples of each size: "
            f"{describe_truth(self.truth)}.",
        )
        title = "Mean true risk of the model that cross-validation selects, and of the oracle's"
        return Display(title, table.rename(index="n = {:,}".format), notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {"table": self.table, "folds": self.folds, "truth": self.truth.coef, "runs": self._runs}


def oracle_study(
    truth: LinearTruth = DECAYING_TRUTH,
    sizes: Sequence[int] = (50, 100, 200, 500, 1000, 2000, 5000),
    replicates: int = 100,
    folds: int = 5,
    *,
    seed: int = 1,
    sample_kind: str = "Rejection",
    n_jobs: int | None = None,
) -> OracleStudy:
    """Simulate the choice among the models with the truth's first 1, 2, ... predictors, at growing n.

    Parameters
    ----------
    truth : LinearTruth, optional
        The distribution to simulate. The default has x1 to x12, and the slope 1/j for xj.
    sizes : sequence of int, default (50, 100, 200, 500, 1000, 2000, 5000)
        The sample sizes.
    replicates : int, default 100
        The number of samples of each size.
    folds : int, default 5
        The number of folds.
    seed : int, default 1
        The seed of the private stream.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        R's sampler.
    n_jobs : int, optional
        The number of joblib workers. It does not change the result.

    Returns
    -------
    OracleStudy
        With `table`, `runs` and `plot()`. r_reference/selection_studies.R computes the same in R.

    Raises
    ------
    InputError
        If a size leaves a training set without residual degrees of freedom.

    Examples
    --------
    >>> oracle_study(sizes=[30], replicates=2).table.columns.tolist()
    ['cv', 'oracle', 'ratio', 'se']
    """
    count, coefficients = validate_integer(folds, "folds", 2), len(validate_truth(truth).coef)
    # Every training set must leave a residual degree of freedom.
    rows = validate_sizes(sizes, max(count, math.ceil((coefficients + 1) * count / (count - 1))))
    evaluate_sample, stream = partial(_compute_selection_risks, truth, count), RRandom(seed, sample_kind)
    return OracleStudy(truth, count, run_replicates(evaluate_sample, truth, rows, replicates, stream, n_jobs))


def _compute_selection_risks(
    truth: LinearTruth, folds: int, data: pd.DataFrame, stream: RRandom
) -> dict[str, float]:
    fits = [lm(build_formula(truth.names[: k + 1]), data) for k in range(len(truth.names))]
    selection = select(fits, folds, truth=truth, rng=stream)
    risks = selection.table["oracle"]
    return {"cv": risks[selection.chosen], "oracle": risks.min()}

"""Training error against test error, by model size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core import parallel
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.inference.risk import Risk, holdout_risk, resubstitution_risk
from cvbridge.lecture.simulation import describe_truth, list_subsets, make_standard_truth
from cvbridge.models.fit import DataLike, require_single_response
from cvbridge.models.regression.api import lm
from cvbridge.plots import Axes
from cvbridge.rng import RRandom

TRUTH = make_standard_truth(2, 0, 0.5, 0, 0)


@dataclass(frozen=True, eq=False, repr=False)
class TrainingTestStudy(Result):
    """The result of `training_test_study`.

    Attributes
    ----------
    table : DataFrame
        The minimum training and test error at each model size.
    models : DataFrame
        Every submodel's size and errors.
    best : dict
        The formulas with the minimum "training" and "test" error.
    results : dict
        The `Risk` behind each cell of `table`.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.lecture.training_test_study().best["training"]
    'y ~ x1 + x2 + x3 + x4 + x5'
    """

    _models: pd.DataFrame
    results: Mapping[str, Risk]
    """The risks behind the table, each of which `verify` takes."""
    note: str

    @property
    def models(self) -> pd.DataFrame:
        """Every submodel's size, which counts the intercept, and its two errors."""
        return self._models.copy()

    @property
    def table(self) -> pd.DataFrame:
        """The least of each error at each size. The two need not belong to one model."""
        return self._models.groupby("size").min()

    @property
    def best(self) -> dict[str, str]:
        """The formula with the minimum "training" error, and that with the least "test" error."""
        return {side: str(self._models[side].idxmin()) for side in ("training", "test")}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the training and test errors of every submodel against its size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.lecture import plot_errors_by_size

        models = self._models
        errors = {"Training": models["training"], "Test": models["test"]}
        return plot_errors_by_size("Every submodel, and the best of each size", models["size"], errors, ax)

    def _build_display(self) -> Display:
        best = (f"Best on the {side} data: {formula}" for side, formula in self.best.items())
        table = self.table.rename(index="size {}".format)
        return Display("Training and test error: the minimum at each model size", table, (*best, self.note))

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def _get_fields(self) -> Mapping[str, Any]:
        return {"table": self.table, "best": self.best, "models": self._models, "note": self.note}


def training_test_study(
    formula: str = "y ~ .", training: DataLike | None = None, test: DataLike | None = None, *, seed: int = 1
) -> TrainingTestStudy:
    """Fit every subset of the formula's terms to `training`, and take its mean squared error on both sets.

    All submodels use the rows that are complete for the whole formula. The slides do not give their data, so
    without any, 30 training rows and 1,000 test rows are simulated from `seed`.

    Parameters
    ----------
    formula : str, default "y ~ ."
        The largest model, with at most 12 terms.
    training, test : data frame or dict, optional
        The two data sets. Give both or neither.
    seed : int, default 1
        The seed of the simulated data.

    Returns
    -------
    TrainingTestStudy
        With `table`, `models`, `best` and `plot()`. r_reference/Training_Test_Error.R computes the same in R.

    Raises
    ------
    InputError
        If only one data set is given, or `formula` has no term.

    Examples
    --------
    >>> training_test_study().best
    {'training': 'y ~ x1 + x2 + x3 + x4 + x5', 'test': 'y ~ x1 + x3'}
    """
    if (training is None) != (test is None):
        raise InputError("Give both training and test, or neither to have them simulated.")
    source = ""
    if training is None or test is None:
        stream = RRandom(seed)
        training, test = TRUTH.draw(30, stream), TRUTH.draw(1000, stream)
        source = f", simulated as the slides give no data: {describe_truth(TRUTH)}"
    full = lm(formula, training)
    terms = require_single_response(full).design.spec.terms
    if not terms.terms:
        raise InputError("The formula has no term to leave out. Name some predictors.")
    formulas = [terms.format_formula(subset) for subset in list_subsets(terms.terms)]
    rows, new = full.prepare_for_validation().design.frame, holdout_risk(full, test).against
    new = new.take(np.flatnonzero(~np.isnan(full.evaluate_response(new) + full.predict(new).to_numpy())))
    table: list[tuple[str, int, float, float]] = []
    minimum: dict[str, Risk] = {}
    for text in parallel.show_progress(formulas, len(formulas), "Submodels"):
        fit = lm(text, rows)
        risks = resubstitution_risk(fit), holdout_risk(fit, new)
        table.append((text, fit.rank, float(risks[0]), float(risks[1])))
        for side, risk in zip(("Training", "Test"), risks, strict=True):
            name = f"{side} error at size {fit.rank}"
            minimum[name] = min(minimum.get(name, risk), risk)
    models = pd.DataFrame(table, columns=["model", "size", "training", "test"]).set_index("model")
    return TrainingTestStudy(models, minimum, f"{rows.n:,} training and {new.n:,} test rows{source}.")

"""The four nested `cv.glm` models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvbridge.compat.boot.cv_glm import CvGlm, cv_glm
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.inference.risk import resubstitution_risk
from cvbridge.inference.true_risk import compute_true_risks
from cvbridge.inference.truth import LinearTruth
from cvbridge.lecture.simulation import SPARSE_TRUTH, describe_truth, validate_truth
from cvbridge.models.regression.api import glm
from cvbridge.plots import Axes
from cvbridge.rng import RRandom

FORMULAS = ("y ~ x1", "y ~ x1 + x3", "y ~ x1 + x3 + x2", "y ~ x1 + x3 + x2 + x4")
_ERRORS = {"resubstitution": "Resubstitution", "cv": "Cross-validation", "true": "True risk"}


@dataclass(frozen=True, eq=False, repr=False)
class NestedStudy(Result):
    """The result of `nested_study`.

    Attributes
    ----------
    table : DataFrame
        Each model's size and its resubstitution, cross-validated, adjusted and true risks.
    best : dict
        The formula with the lowest risk of each kind.
    results : dict
        Each model's `cv_glm` result.

    Examples
    --------
    >>> import cvbridge as cb
    >>> len(cb.lecture.nested_study().results)
    4
    """

    _table: pd.DataFrame
    results: Mapping[str, CvGlm]
    """Each model's `cv_glm`, which `verify` takes."""
    note: str

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @property
    def best(self) -> dict[str, str]:
        """The formula that is minimum by "resubstitution", by "cv" and by its "true" risk."""
        return {name: str(self._table[name].idxmin()) for name in _ERRORS}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the three risks against the model size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.lecture import plot_errors_by_size

        table = self._table
        return plot_errors_by_size(
            "Nested models", table["size"], {title: table[name] for name, title in _ERRORS.items()}, ax
        )

    def _build_display(self) -> Display:
        notes = (
            f"Cross-validation chooses {self.best['cv']}, and the oracle {self.best['true']}.",
            "As on the slides, each call draws its own folds. select compares models on the same folds.",
            self.note,
        )
        return Display("Nested models by cv.glm", self._table, notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {"table": self._table, "best": self.best, "note": self.note}


def nested_study(
    formulas: Sequence[str] = FORMULAS,
    truth: LinearTruth = SPARSE_TRUTH,
    n: int = 100,
    K: int = 5,
    *,
    seed: int = 1,
    sample_kind: str = "Rejection",
) -> NestedStudy:
    """`cv_glm` of each formula in turn, beside its resubstitution and true risks.

    The slides do not give their `egdata`, so n rows are drawn from `truth`, with the response named y.

    Parameters
    ----------
    formulas : sequence of str, optional
        The models, each with the response y. The default is the slides' four formulas.
    truth : LinearTruth, optional
        The distribution to simulate. The default has x1 to x4, and y = 1 + 2 x1 + 0.5 x3.
    n : int, default 100
        The number of rows.
    K : int, default 5
        The number of folds.
    seed : int, default 1
        The seed of the private stream.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        R's sampler.

    Returns
    -------
    NestedStudy
        With `table`, `best` and `plot()`. r_reference/handout_110308.R computes the same in R.

    Raises
    ------
    InputError
        If `formulas` is empty, or a formula's response is not y.

    Examples
    --------
    >>> nested_study().table["size"].tolist()
    [2, 3, 4, 5]
    """
    if isinstance(formulas, str) or not len(formulas):
        raise InputError(f'formulas must be a list, such as ["y ~ x1", "y ~ x1 + x3"], not {formulas!r}.')
    stream = RRandom(seed, sample_kind)
    data = validate_truth(truth).draw(n, stream)
    fits = {formula: glm(formula, data) for formula in formulas}
    if any(fit.response_names != ["y"] for fit in fits.values()):
        raise InputError("The truth describes y. Make it the response of every formula.")
    runs = {formula: cv_glm(data, fit, K=K, rng=stream) for formula, fit in fits.items()}
    columns = {
        "size": [fit.rank for fit in fits.values()],
        "resubstitution": [float(resubstitution_risk(fit)) for fit in fits.values()],
        "cv": [run.risk for run in runs.values()],
        "cv_adjusted": [run.risk_adjusted for run in runs.values()],
        "true": list(map(float, compute_true_risks(list(fits.values()), truth, rng=stream))),
    }
    folds = next(iter(runs.values())).K
    note = (
        f"{folds} folds of {len(data):,} rows, simulated as the slides give no data: {describe_truth(truth)}."
    )
    return NestedStudy(pd.DataFrame(columns, pd.Index(list(fits), name="model")), runs, note)

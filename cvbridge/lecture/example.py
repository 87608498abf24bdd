"""The worked example: every figure that the slides print, computed again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvbridge.compat.boot.cv_glm import CvGlm, cv_glm
from cvbridge.compat.daag.cv_lm import CvLm, cv_lm
from cvbridge.core.results import Display, Result
from cvbridge.inference.ftest.api import f_test
from cvbridge.inference.ftest.result import FTest
from cvbridge.inference.risk import Risk, holdout_risk, resubstitution_risk
from cvbridge.inference.true_risk import true_risk
from cvbridge.inference.truth import LinearTruth
from cvbridge.models.regression.api import glm, lm
from cvbridge.models.regression.fit import Regression
from cvbridge.plots import Axes
from cvbridge.rng import RRandom

# The slides give the noise a variance of 2, but their code and figures use a standard deviation of 2.
TRUTH = LinearTruth({"(Intercept)": 3, "w": -5}, mean=[4], cov=[[1]], sigma=2)
PRINTED = {
    "Intercept": "3.608191",
    "Slope": "-5.091097",
    "Resubstitution risk": "3.673798",
    "True risk": "4.067739",
    "Test-set risk": "4.000341",
    "cv.lm, m = 2, Rounding": "3.73",
    "cv.lm, m = 3, Rounding": "3.94",
    "cv.lm, m = 5, Rounding": "3.83",
    "cv.lm, m = 10, Rounding": "3.95",
}
"""The slides' own text. It is only ever shown beside what is computed."""


@dataclass(frozen=True, eq=False, repr=False)
class WorkedExample(Result):
    """The result of `worked_example`.

    Attributes
    ----------
    table : DataFrame
        Each computed value beside the value that the slides print.
    ok : bool
        Whether every printed value is reproduced.
    data : DataFrame
        The 50 simulated rows.
    results : dict
        The fit, risks, cross-validations and F-test, each of which `verify` accepts.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.lecture.worked_example().ok
    True
    """

    fit: Regression
    risks: Mapping[str, Risk]
    cv_lm: Mapping[tuple[int, str], CvLm]
    """By the number of folds and the sampler."""
    cv_glm: CvGlm
    f_test: FTest

    @property
    def data(self) -> pd.DataFrame:
        """The 50 rows of w and y."""
        return self.fit.design.data.to_pandas()[["w", "y"]].copy()

    @property
    def results(self) -> dict[str, Result]:
        """The results behind the figures, each of which `verify` takes."""
        runs = {f"cv.lm, m = {m}, {sampler}": run for (m, sampler), run in self.cv_lm.items()}
        return {"lm": self.fit, **self.risks, **runs, "cv.glm, K = 5": self.cv_glm, "F-test": self.f_test}

    @property
    def figures(self) -> dict[str, float]:
        test = self.f_test
        return {
            **dict(zip(("Intercept", "Slope"), self.fit.coef.tolist(), strict=True)),
            **{name: float(risk) for name, risk in self.risks.items()},
            **{name: run.ms for name, run in self.results.items() if isinstance(run, CvLm)},
            "cv.glm, K = 5": self.cv_glm.risk,
            "cv.glm, K = 5, adjusted": self.cv_glm.risk_adjusted,
            "F statistic, uncorrected": test.statistic_uncorrected,
            "F statistic": test.statistic,
            "F-test p-value, published": test.p_value,
            "F-test p-value, calibrated": test.p_value_calibrated,
        }

    @property
    def table(self) -> pd.DataFrame:
        """Each figure in full and, where the slides print it, to their precision and as they print it."""
        figures = self.figures
        table = pd.DataFrame({"computed": pd.Series(figures)}).rename_axis("figure")
        rounded = {name: f"{figures[name]:.{len(text.partition('.')[2])}f}" for name, text in PRINTED.items()}
        return table.assign(rounded=pd.Series(rounded), printed=pd.Series(PRINTED))

    @property
    def ok(self) -> bool:
        """Whether every printed figure is reproduced."""
        shown = self.table.dropna()
        return bool((shown["rounded"] == shown["printed"]).all())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each estimate of the risk beside the true risk.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.lecture import plot_risk_estimates

        risks = {name: value for name, value in self.figures.items() if "risk" in name or "cv." in name}
        true = risks.pop("True risk")
        return plot_risk_estimates(risks, true, ax)

    def _build_display(self) -> Display:
        verdict = f"All {len(PRINTED)} printed figures are reproduced." if self.ok else "Some figure DIFFERS."
        notes = (
            verdict,
            "The slides' cv.lm figures need the sampler of R before 3.6, Rounding. Today's is Rejection.",
            "The F-test uses folds 1 to 10, recycled in row order.",
        )
        return Display("The worked example: y = 3 - 5w + noise, 50 rows after set.seed(1)", self.table, notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {"ok": self.ok, "table": self.table}


def worked_example() -> WorkedExample:
    """The slides' line through 50 points: its three risks, its cross-validation, and its F-test.

    Returns
    -------
    WorkedExample
        With `table`, `ok` and `plot()`. r_reference/handout_110308.R computes the same in R.

    Examples
    --------
    >>> round(worked_example().figures["True risk"], 6)
    4.067739
    """
    data = TRUTH.draw(50, RRandom(1))
    fit = lm("y ~ w", data)
    risks = {
        "Resubstitution risk": resubstitution_risk(fit),
        "True risk": true_risk(fit, TRUTH),
        "Test-set risk": holdout_risk(fit, TRUTH.draw(10_000, RRandom(1))),
    }
    runs = {
        (m, sampler): cv_lm(data, fit, m, rng=RRandom(1, sampler))
        for sampler in ("Rounding", "Rejection")
        for m in (2, 3, 5, 10)
    }
    boot = cv_glm(data, glm("y ~ w", data), K=5, rng=RRandom(1))
    test = f_test(fit, [row % 10 + 1 for row in range(50)])
    assert isinstance(test, FTest)
    return WorkedExample(fit, risks, runs, boot, test)

"""The result of the F-test, for one response and for several."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats
from cvbridge.core.results import Display, Result
from cvbridge.inference.ftest.simulated_null import SimulatedNull
from cvbridge.inference.ftest.sums_of_squares import NullDistribution
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import Fit
from cvbridge.plots import Axes

_STATISTICS = (
    "statistic",
    "statistic_uncorrected",
    "s_test",
    "s_train",
    "parameters",
    "df",
    "p_value",
    "critical_value",
    "reject",
    "p_value_calibrated",
    "reject_calibrated",
)
_EXPLANATIONS = (
    "Published: is held-out error far above the noise estimate? That mostly follows columns / rows.",
    "Calibrated: is it higher than a correct model with normal errors gives on this design and these folds?",
)


@dataclass(frozen=True, eq=False, repr=False)
class FTest(Validation):
    """The result of `f_test` for one response.

    For n rows in f folds, with r parameters in a training fit::

        statistic_uncorrected = (s_test / n) / (s_train / (n (f - 1)))
        statistic             = (s_test / n) / (s_train / (n (f - 1) - f r))

    Attributes
    ----------
    statistic, statistic_uncorrected : float
        The F statistic with and without the correction for r.
    s_test, s_train : float
        The sum of squared out-of-fold errors, and the sum of the training fits' residual sums of squares.
    parameters : float
        r, averaged over the folds.
    df : tuple of (int, float)
        The degrees of freedom of the published reference distribution.
    p_value, critical_value, reject : float, float, bool
        The published test at level `alpha`.
    p_value_calibrated, critical_value_calibrated, reject_calibrated : float, float, bool
        The test against the statistic's null distribution for this design and these folds.
    calibration : {"exact", "conditional", "bootstrap"}
        How that null distribution was computed.
    draws : int or None
        The number of Monte Carlo draws, or None if the calibration is exact.
    folds, predictions : ndarray
        Each row's fold label and out-of-fold prediction.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.f_test(cb.lm("y ~ 1", {"y": [1, 3, 4, 8]}), [1, 1, 2, 2]).calibration
    'exact'
    """

    fit: Fit
    alpha: float
    n: int
    """The rows of positive weight."""
    s_test: float
    s_train: float
    parameters: float
    """r, averaged over the folds: the rank, or the degrees of freedom of PLS."""
    null: NullDistribution
    calibration: str
    """One of "exact", "conditional" and "bootstrap"."""

    @property
    def df(self) -> tuple[int, float]:
        f = len(self.splits)
        return self.n, (self.n * (f - 1) - f * self.parameters) / (f - 1)

    @property
    def _correction(self) -> float:
        return self.df[1] / self.n

    @property
    def statistic_uncorrected(self) -> float:
        return (len(self.splits) - 1) * self.s_test / self.s_train

    @property
    def statistic(self) -> float:
        return self.statistic_uncorrected * self._correction

    @property
    def p_value(self) -> float:
        """From the published reference, F on `df`."""
        return float(special.fdtrc(*self.df, self.statistic))

    def _compute_published_quantile(self, tail: float) -> float:
        # F exceeds x just when 1 / F, with its degrees of freedom exchanged, is below 1 / x.
        return 1 / float(special.fdtri(self.df[1], self.n, tail))

    @property
    def critical_value(self) -> float:
        return self._compute_published_quantile(self.alpha)

    @property
    def reject(self) -> bool:
        return self.statistic > self.critical_value

    @cached_property
    def p_value_calibrated(self) -> float:
        """The probability that a correct model gives so high a statistic, on this design and these folds."""
        return self.null.compute_p_value(self.statistic_uncorrected)

    @cached_property
    def critical_value_calibrated(self) -> float:
        """On the scale of `statistic`."""
        return self.null.compute_critical_value(self.alpha) * self._correction

    @property
    def reject_calibrated(self) -> bool:
        return self.p_value_calibrated <= self.alpha

    @property
    def draws(self) -> int | None:
        """How many draws the calibrated p-value rests on. None if it is exact."""
        return len(self.null.draws) if isinstance(self.null, SimulatedNull) else None

    def _compute_published_density(self) -> tuple[Floats, Floats]:
        ends = np.array([self._compute_published_quantile(tail) for tail in (0.9999, 0.5, 0.0005)])
        # With few degrees of freedom the upper tail would fill the plot.
        edges = np.linspace(ends[0], min(ends[2], max(6 * ends[1], 1.2 * self.critical_value)), 400)
        return (edges[1:] + edges[:-1]) / 2, np.diff(special.fdtr(*self.df, edges))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the statistic on its null distribution and on the published reference distribution.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.ftest import DensityCurve, plot_f_test

        x, density = self.null.compute_density()
        calibrated = f"Correct model, p = {self.p_value_calibrated:.3g}"
        published = f"Published F({self.n:,}, {self.df[1]:,.1f}), p = {self.p_value:.3g}"
        return plot_f_test(
            self.statistic,
            DensityCurve(calibrated, x * self._correction, density, self.critical_value_calibrated),
            DensityCurve(published, *self._compute_published_density(), self.critical_value),
            self.fit.description,
            ax,
        )

    def _describe_calibration(self) -> str:
        return self.calibration + ("" if self.draws is None else f", {self.draws:,} draws")

    def _build_display(self) -> Display:
        table = pd.DataFrame(
            {
                "F": self.statistic,
                "reference": [f"F({self.n}, {self.df[1]:.7g})", self._describe_calibration()],
                "p_value": [self.p_value, self.p_value_calibrated],
                "reject": [self.reject, self.reject_calibrated],
            },
            pd.Index(["published", "calibrated"], name="test"),
        )
        summary = (
            f"Uncorrected F {self.statistic_uncorrected:.7g}; published critical value "
            f"{self.critical_value:.7g} at alpha = {self.alpha:g}"
        )
        return Display(
            f"F-test of {self.fit.description}", table, (self.splits.summary, summary, *_EXPLANATIONS)
        )

    def _get_fields(self) -> Mapping[str, Any]:
        names = (*_STATISTICS, "calibration", "draws", "alpha")
        shared = {name: value for name, value in super()._get_fields().items() if name not in ("loss", "se")}
        return {name: getattr(self, name) for name in names} | shared | {"n": self.n}


@dataclass(frozen=True, eq=False, repr=False)
class FTests(Result):
    """The result of `f_test` for several responses, tested on the same folds.

    The statistics of `FTest`, such as `statistic` and `p_value`, are Series indexed by response.

    Attributes
    ----------
    fit : Fit
        The model with all the responses.
    responses : dict of str to FTest
        The test of each response. `result[name]` returns one of them.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [1, 3, 4, 8], "b": [2, 1, 5, 3]}
    >>> list(cb.f_test(cb.lm("cbind(a, b) ~ 1", data), [1, 1, 2, 2]))
    ['a', 'b']
    """

    fit: Fit
    _tests: tuple[FTest, ...]

    @property
    def responses(self) -> dict[str, FTest]:
        return {test.fit.response_names[0]: test for test in self._tests}

    def __getitem__(self, response: str) -> FTest:
        return self.responses[validate_choice(response, "The response", self.responses)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __getattr__(self, name: str) -> Any:
        if name in ("splits", "folds", "random_seed", "alpha", "n", "calibration", "draws"):
            return getattr(self._tests[0], name)
        if name in (*_STATISTICS, "critical_value_calibrated"):
            return pd.Series({key: getattr(test, name) for key, test in self.responses.items()}, name=name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def plot(self, ax: Axes | None = None, response: str | None = None) -> Axes:
        """Plot the test of one response.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        response : str, optional
            The response's name. The default is the one with the lowest calibrated p-value.
        """
        name = self.p_value_calibrated.idxmin() if response is None else response
        return self[name].plot(ax)

    def _build_display(self) -> Display:
        first = self._tests[0]
        names = ("p_value", "reject", "p_value_calibrated", "reject_calibrated")
        table = pd.DataFrame({"F": self.statistic} | {name: getattr(self, name) for name in names})
        calibration = (
            f"alpha = {first.alpha:g} for each response alone; calibration: {first._describe_calibration()}"
        )
        notes = (first.splits.summary, calibration, *_EXPLANATIONS)
        return Display(f"F-tests of {self.fit.description}", table.rename_axis("response"), notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {"model": self.fit.description, "responses": self.responses}

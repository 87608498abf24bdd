"""`DAAG::cv.lm` and `DAAG::press`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.daag.reseeding import draw_after_reseeding
from cvbridge.core.errors import DataError, InputError
from cvbridge.core.results import Display
from cvbridge.data.frame import Frame, as_frame
from cvbridge.formula.syntax import Symbol
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import DataLike, ModelLike, as_fit, require_single_response
from cvbridge.models.regression.api import lm
from cvbridge.models.regression.fit import Regression
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import Folds
from cvbridge.resampling.losses import MSE
from cvbridge.resampling.out_of_fold import Score
from cvbridge.rng import RRandom, resolve_stream

_MIN_LEVERAGE_COMPLEMENT = 1e-14
"""The 1 - h below which a model without the row has lost rank, by lm's tolerance."""


@dataclass(frozen=True, eq=False, repr=False)
class CvLm(Validation):
    """The result of `cv_lm`. It also has the attributes of `Validation`.

    Attributes
    ----------
    ms : float
        The mean square of the held-out residuals.
    df : int
        The number of rows.
    data : pandas.DataFrame
        The rows that were used, with DAAG's columns Predicted, cvpred and fold.
    m : int
    seed : int or None

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.cv_lm({"y": [1, 2, 6]}, "y ~ 1", m=3).data["cvpred"].round(6).tolist()
    [4.0, 3.5, 1.5]
    """

    fit: Regression
    m: int
    seed: int | None
    _data: pd.DataFrame

    @property
    def ms(self) -> float:
        """The mean square of the held-out residuals."""
        return self.risk

    @property
    def df(self) -> int:
        return self.splits.n

    @property
    def data(self) -> pd.DataFrame:
        """The complete rows, with DAAG's columns Predicted, cvpred and fold."""
        rows = self.fit.design.rows
        table = self._data if rows is None else self._data.iloc[rows]
        return table.assign(
            Predicted=self.fit.mu.copy(), cvpred=self.predictions.to_numpy(), fold=self.folds.copy()
        )

    def plot(self, kind: str = "observed", ax: Axes | None = None) -> Axes:
        """Draw DAAG's plot of the rows of each fold.

        Parameters
        ----------
        kind : {"observed", "residual"}, default "observed"
            Whether to plot the response, or the residuals from the full fit.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.folds import plot_folds

        design = self.fit.design
        terms, x, x_name = design.spec.terms, None, None
        if (
            len(design.spec.predictors) == 1 == design.x.shape[1] - terms.intercept
            and not design.layout.levels
        ):
            node = terms.variables[design.spec.predictors[0]]
            x, x_name = design.x[:, -1], node.name if isinstance(node, Symbol) else design.layout.names[-1]
        values = self.fit.y, self.fit.mu, self.predictions.to_numpy(), self.folds
        return plot_folds(kind, *values, x=x, x_name=x_name, y_name=self.fit.response_names[0], ax=ax)

    def _build_fold_table(self) -> pd.DataFrame:
        table = self.fold_table
        return pd.DataFrame({"n": table["n"], "ss": table["n"] * table["mse"], "ms": table["mse"]})

    def _build_display(self) -> Display:
        table = self._build_fold_table().rename(index="fold {}".format)
        notes = f"Overall ms {self.ms:.7g}", self.splits.summary
        return Display(f"cv_lm of {self.fit.description}", table, notes)

    def _get_fields(self) -> Mapping[str, Any]:
        fields = {
            "ms": self.ms,
            "df": self.df,
            "m": self.m,
            "seed": self.seed,
            "fold_table": self._build_fold_table(),
        }
        return {**fields, **super()._get_fields()}


def cv_lm(
    data: DataLike,
    form: str | ModelLike,
    m: int = 3,
    seed: int | None = 29,
    *,
    env: Mapping[str, Any] | None = None,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> CvLm:
    """Cross-validate a linear model as R's ``DAAG::cv.lm``, also called ``CVlm``, does.

    Parameters
    ----------
    data : DataFrame or mapping
        The rows to split. Incomplete rows, and rows outside a fit's `subset`, are left out.
    form : str or Fit
        A formula, or a fitted linear model.
    m : int, default 3
        The number of folds.
    seed : int or None, default 29
        As in R, the stream is reseeded with it, and stays where the folds leave it. None continues the
        stream, as a simulation loop must.
    env : mapping, optional
        The outside variables and functions of a formula.
    rng : RRandom, optional
        The stream that draws the folds. The default is the global one.
    n_jobs : int, optional
        The number of processes for folds that need a refit. The default is 1.

    Returns
    -------
    CvLm
        With `ms`, `df`, `data`, `folds` and `plot`.

    Raises
    ------
    InputError
        If the model is not linear, or a fold cannot be fitted or predicted.

    Warns
    -----
    CvbridgeWarning
        If reseeding has made the random numbers between calls repeat.

    Examples
    --------
    >>> round(cv_lm({"y": [1, 2, 6]}, "y ~ 1", m=3).ms, 4)
    10.5
    """
    if env is not None and not isinstance(form, str):
        raise InputError("A fit keeps its own env. Pass env= only with a formula.")
    frame = as_frame(data)
    fit = _require_linear(
        lm(form, frame, env=env) if isinstance(form, str) else as_fit(form, "form"), "cv_lm"
    )
    if fit.kind != "lm":
        fit = Regression.from_design("lm", fit.design, fit.family, fit.coding, fit.control)
    fit = fit.prepare_for_validation(None if isinstance(form, str) else frame)
    stream, folds, score = resolve_stream(rng), Folds.daag(m), Score(MSE, fit.y)
    with stream.restore_on_error():
        splits = (
            folds.draw_splits(fit, stream) if seed is None else draw_after_reseeding(folds, fit, stream, seed)
        )
        out_of_fold = predict_out_of_fold(fit, splits, n_jobs=n_jobs)
        ms = float(MSE.evaluate(fit.y[splits.rows], out_of_fold.predictions))
        return CvLm(fit, score, out_of_fold, ms, folds.k, seed, _copy_to_pandas(frame))


def _copy_to_pandas(frame: Frame) -> pd.DataFrame:
    if frame.source is None:
        return frame.to_pandas()
    return frame.source.copy() if isinstance(frame.source, pd.DataFrame) else frame.source.to_pandas()


def _require_linear(fit: Any, caller: str) -> Regression:
    if not isinstance(fit, Regression) or not fit.family.is_least_squares:
        raise InputError(f"{caller} is for linear models, and this is {fit.description}. Use cv_glm.")
    require_single_response(fit)
    return fit


def press(fit: ModelLike) -> float:
    """Compute R's ``DAAG::press``: the sum of the squares of e / (1 - h), for residuals e and leverages h.

    These are the leave-one-out residuals on the full fit's columns, so splines keep their knots.

    Parameters
    ----------
    fit : Fit
        A linear model with one response.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If the model is not linear, or a row's leverage is 1.

    Examples
    --------
    >>> round(press(lm("y ~ 1", {"y": [1, 2, 6]})), 4)
    31.5
    """
    model = _require_linear(as_fit(fit), "press")
    factorisation, residuals = model.solution.factorisation, model.y - model.mu
    weights = np.ones(len(residuals)) if model.response.weights is None else model.response.weights
    q = factorisation.basis @ factorisation.whitening
    complement = 1 - weights * np.vecdot(q, q)
    # Near a leverage of 1 both e and 1 - h are lost to cancellation. With c_j = q_j'q_i, the other rows
    # give them in full: h e = -sum(w_j c_j e_j) and h (1 - h) = w_i sum(w_j c_j^2).
    high_rows = np.flatnonzero(complement < 0.5)
    c = q[high_rows] @ q.T
    c[np.arange(len(high_rows)), high_rows] = 0
    residuals[high_rows], complement[high_rows] = (
        -c.dot(weights * residuals),
        weights[high_rows] * (c * c).dot(weights),
    )
    if complement.min() < _MIN_LEVERAGE_COMPLEMENT:
        row = model.design.describe_row(int(complement.argmin()))
        raise DataError(
            f"The leverage of {row} is 1, so the other rows cannot predict it. "
            "Drop it, or the term that fits it alone."
        )
    errors = residuals / complement
    return float(np.vecdot(errors, errors))

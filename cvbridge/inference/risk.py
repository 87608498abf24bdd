"""Risks that need no folds: on the training rows, and on new ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import DataError, format_count, warn
from cvbridge.core.results import Display, Result
from cvbridge.data.frame import Frame, as_frame
from cvbridge.models.fit import DataLike, Fit, ModelLike, as_fit, require_single_response
from cvbridge.resampling.losses import Loss, LossLike, as_loss


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Risk(float, Result):
    """A risk estimate: a float that also records its inputs, so that `verify` can recompute it.

    Attributes
    ----------
    kind : {"resubstitution", "holdout", "true"}
        The function that computed it.
    fit : Fit
        The model.
    loss : Loss
        The loss function.
    se : float or None
        The standard error of a simulated risk.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.resubstitution_risk(cb.lm("y ~ 1", {"y": [1, 3]})).kind
    'resubstitution'
    """

    kind: str
    """"resubstitution", "holdout" or "true"."""
    fit: Fit
    loss: Loss
    against: Any
    """The new rows as a Frame, or the truth."""
    se: float | None
    """Of a risk that was simulated."""

    def __new__(
        cls, value: float, kind: str, fit: Fit, loss: Loss, against: Any = None, se: float | None = None
    ) -> Risk:
        risk = super().__new__(cls, value)
        risk.__dict__.update(kind=kind, fit=fit, loss=loss, against=against, se=se)
        return risk

    def __reduce__(self) -> tuple[Any, ...]:
        return Risk, (float(self), self.kind, self.fit, self.loss, self.against, self.se)

    def _build_display(self) -> Display:
        table = pd.DataFrame(
            {"risk": float(self)} | ({} if self.se is None else {"se": self.se}), [self.loss.title]
        )
        return Display(f"{self.kind.capitalize()} risk of {self.fit.description}", table)

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "kind": self.kind,
            "model": self.fit.description,
            "loss": self.loss.name,
            "risk": float(self),
            "se": self.se,
        }


def resubstitution_risk(fit: ModelLike, loss: LossLike = "mse") -> Risk:
    """Compute the loss on the rows that the model was fitted to, which underestimates the risk.

    For squared error it equals `mean(residuals(fit, "response")^2)` in R.

    Parameters
    ----------
    fit : fitted model
        A model with one response.
    loss : str or callable, default "mse"
        A built-in loss, or a function of (y, yhat).

    Returns
    -------
    Risk
        A float that `verify` accepts.

    Raises
    ------
    InputError
        If the model has several responses, or the loss is undefined for its predictions.

    Examples
    --------
    >>> import cvbridge as cb
    >>> round(cb.resubstitution_risk(cb.lm("y ~ 1", {"y": [1, 3]})), 6)
    1.0
    """
    model = require_single_response(as_fit(fit))
    model_loss = as_loss(loss, model)
    return Risk(
        model_loss.require_defined(model_loss.evaluate(model.y, model.mu)),
        "resubstitution",
        model,
        model_loss,
    )


def holdout_risk(fit: ModelLike, new: DataLike, loss: LossLike = "mse") -> Risk:
    """Compute the loss on a test set.

    For squared error it equals `mean((new$y - predict(fit, new, type = "response"))^2)` in R.

    Parameters
    ----------
    fit : fitted model
        A model with one response.
    new : data frame or dict
        The test rows, including the response. Incomplete rows are dropped, with a warning.
    loss : str or callable, default "mse"
        A built-in loss, or a function of (y, yhat).

    Returns
    -------
    Risk
        A float that `verify` accepts.

    Raises
    ------
    DataError
        If `new` has no complete row, or codes a binary response differently from the training data.

    Examples
    --------
    >>> import cvbridge as cb
    >>> round(cb.holdout_risk(cb.lm("y ~ 1", {"y": [1, 3]}), {"y": [0, 4]}), 6)
    4.0
    """
    model, frame = require_single_response(as_fit(fit)), as_frame(new)
    model_loss = as_loss(loss, model)
    if not frame.n:
        raise DataError("The new data has no rows. Check the file or the filter that made it.")
    y, yhat = model.evaluate_response(frame), model.predict_from_design(*model.build_model_matrix(frame))
    if model.family.is_binomial and (out_of_range := y[(y < 0) | (y > 1)]).size:
        raise DataError(
            f"The new response has the value {out_of_range[0]:g}, and the model predicts a proportion from "
            "0 to 1. Code it as in the data that the model was fitted to."
        )
    complete = ~(np.isnan(y) | np.isnan(yhat))
    if not complete.any():
        raise DataError(
            "No new row has both a response and a prediction. Look for a column that is all missing."
        )
    if dropped := frame.n - int(complete.sum()):
        warn(
            f"{format_count(dropped, 'new row')} with missing values dropped, leaving {frame.n - dropped:,}."
        )
    value = model_loss.require_defined(model_loss.evaluate(y[complete], yhat[complete]))
    used: Frame = frame.take(np.arange(frame.n), list(frame.columns))
    return Risk(value, "holdout", model, model_loss, used)

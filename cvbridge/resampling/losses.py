"""Loss functions: the built-in ones, and users' functions of (y, yhat)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_choice, validate_fraction
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.core.foreign_objects import convert_foreign_object
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.resampling.splits import Splits

type LossLike = str | Loss | Callable[[Floats, Floats], ArrayLike]


class ScoredModel(Protocol):
    """What a loss must know about a model's response."""

    @property
    def y(self) -> Floats: ...

    @property
    def class_count(self) -> int | None:
        """None for a numeric response. With more than 2, predictions are class codes."""

    @property
    def unit_deviance(self) -> Callable[[Floats, Floats], Any]: ...


@dataclass(frozen=True, eq=False)
class Loss(HoldsFunctions):
    """A loss function L(y, yhat), as `misclassification` returns it.

    Attributes
    ----------
    name : str
        The built-in name, or that of the user's function.
    title : str
        The name in tables and plots.
    larger_is_better : bool
        Whether selection maximises it.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.misclassification().larger_is_better
    False
    """

    name: str
    title: str
    function: Callable[[Floats, Floats], Any]
    """A built-in loss reduces the last axis of yhat, or returns each case's loss if `casewise`."""
    casewise: bool = True
    built_in: bool = True
    larger_is_better: bool = False
    threshold: float | None = None

    @property
    def is_squared_error(self) -> bool:
        return self.function is compute_squared_errors

    @property
    def is_root_mean_square(self) -> bool:
        return self.function is _compute_rmse

    @property
    def is_pairwise(self) -> bool:
        """Whether it ranks predictions against each other, which is valid only within one fit."""
        return self.function is _compute_auc

    def _call_user_function(self, y: Floats, yhat: Floats) -> Floats:
        returned = self.function(y.copy(), yhat.copy())
        value = np.asarray(returned)
        if value.dtype.kind not in "fiub" or value.size not in (1, len(y)):
            raise InputError(
                f"{self.name} must return one number, or one for each row, not {returned!r:.60}."
            )
        return value.astype(float).ravel()

    def compute_casewise(self, y: Floats, yhat: Floats) -> Floats | None:
        """Compute each case's loss, or None if the loss is not a mean over cases."""
        if self.built_in:
            with np.errstate(all="ignore"):
                return self.function(y, yhat) if self.casewise else None
        values = self._call_user_function(y, yhat)
        return values if len(values) == len(y) > 1 else None

    def evaluate(self, y: Floats, yhat: Floats) -> Any:
        """Evaluate the loss over the last axis of `yhat`."""
        if self.built_in:
            with np.errstate(all="ignore"):
                if self.is_squared_error:
                    errors = yhat - y
                    if errors.ndim == 1:
                        return errors.dot(errors) / len(y)
                    return np.einsum("...i,...i", errors, errors) / len(y)
                return self.function(y, yhat).mean(axis=-1) if self.casewise else self.function(y, yhat)
        if yhat.ndim > 1:
            return np.array([self.evaluate(y, row) for row in yhat])
        values = self._call_user_function(y, yhat)
        return values.sum() / len(values)

    def evaluate_by_split(self, y: Floats, predictions: Floats, splits: Splits) -> Floats:
        """Evaluate each split's own loss, from `predictions` that are aligned with `splits.rows`."""
        y, yhat = y[splits.rows], predictions.T
        if self.built_in and (cases := self.compute_casewise(y, yhat)) is not None:
            return (np.add.reduceat(cases, splits.starts[:-1], axis=-1) / splits.sizes).T
        if self.is_pairwise and (splits.sizes == 2).all():
            signs = np.where(y[::2] == y[1::2], np.nan, y[::2] - y[1::2])
            return np.asarray((1 + np.sign((yhat[..., ::2] - yhat[..., 1::2]) * signs)).T / 2)
        test_slices = map(splits.get_test_slice, range(len(splits)))
        return np.array([self.evaluate(y[positions], yhat[..., positions]) for positions in test_slices])

    def require_defined(self, value: Any, subject: str = "these predictions", advice: str = "") -> float:
        """Return `value`, the loss of `subject`, or raise InputError if it is NaN."""
        if value != value:
            advice = advice or (
                "Choose a loss that suits the response." if self.built_in else "Check the function."
            )
            raise InputError(f"The loss {self.name!r} is not a number for {subject}. {advice}")
        return float(value)


def compute_squared_errors(y: Floats, yhat: Floats) -> Any:
    errors = yhat - y
    errors *= errors
    return errors


def _compute_absolute_errors(y: Floats, yhat: Floats) -> Any:
    return np.abs(yhat - y)


def _compute_rmse(y: Floats, yhat: Floats) -> Any:
    return np.sqrt(compute_squared_errors(y, yhat).mean(axis=-1))


def _compute_r_squared(y: Floats, yhat: Floats) -> Any:
    return 1 - compute_squared_errors(y, yhat).mean(axis=-1) / (y.var() or np.nan)


def _compute_log_losses(y: Floats, yhat: Floats) -> Any:
    from scipy.special import xlog1py, xlogy

    return np.where((yhat < 0) | (yhat > 1), np.nan, -xlogy(y, yhat) - xlog1py(1 - y, -yhat))


def _compute_threshold_errors(threshold: float, y: Floats, yhat: Floats) -> Any:
    return np.abs((yhat > threshold) - y)


def _compute_class_errors(y: Floats, yhat: Floats) -> Any:
    return (y != yhat).astype(float)


def _compute_auc(y: Floats, yhat: Floats) -> Any:
    """The probability that a success ranks above a failure, with ties as half (Hanley and McNeil, 1982)."""
    if yhat.ndim > 1:
        return np.array([_compute_auc(y, row) for row in yhat])
    failures, successes = np.sort(yhat[y == 0]), np.sort(yhat[y == 1])
    below = failures.searchsorted(successes, "left").sum() + failures.searchsorted(successes, "right").sum()
    return below / (2.0 * len(failures) * len(successes) or np.nan)


def misclassification(threshold: float = 0.5) -> Loss:
    """Make the error rate of a classifier that predicts a success above `threshold`.

    In R this is ``function(y, p) mean(abs((p > threshold) - y))``.

    Parameters
    ----------
    threshold : float, default 0.5
        A probability strictly between 0 and 1.

    Returns
    -------
    Loss
        A value for ``loss=`` or ``cost=``.

    Raises
    ------
    InputError
        If `threshold` is outside (0, 1).

    Examples
    --------
    >>> float(misclassification(0.3).evaluate(np.array([0, 1.0]), np.array([0.4, 0.6])))
    0.5
    """
    threshold = validate_fraction(threshold, "threshold")
    title = "misclassification rate" + ("" if threshold == 0.5 else f" at {threshold:g}")
    return Loss(
        "misclassification", title, partial(_compute_threshold_errors, threshold), threshold=threshold
    )


MSE = Loss("mse", "mean squared error", compute_squared_errors)
_BUILT_IN = {
    loss.name: loss
    for loss in (
        MSE,
        Loss("rmse", "root mean squared error", _compute_rmse, casewise=False),
        Loss("mae", "mean absolute error", _compute_absolute_errors),
        Loss("r2", "R squared", _compute_r_squared, casewise=False, larger_is_better=True),
        Loss("brier", "Brier score", compute_squared_errors),
        Loss("log_loss", "log loss", _compute_log_losses),
        misclassification(),
        Loss("auc", "area under the ROC curve", _compute_auc, casewise=False, larger_is_better=True),
    )
}
NAMES = (*_BUILT_IN, "deviance")
_BINARY_LOSSES = ("brier", "log_loss", "misclassification", "auc")


def as_loss(loss: LossLike | None, model: ScoredModel, argument: str = "loss") -> Loss:
    """Convert a name or a function to a Loss that suits the model's response. None means squared error."""
    given = convert_foreign_object(loss)
    if callable(given):
        name = getattr(given, "__name__", "<lambda>").replace("<lambda>", argument)
        return Loss(name, f"the function {name}", given, casewise=False, built_in=False)
    chosen = given if isinstance(given, Loss) else _lookup_loss(given, model, argument)
    if not chosen.built_in:
        return chosen
    if model.class_count and model.class_count > 2:
        if chosen.name != "misclassification":
            raise InputError(
                f'With {model.class_count} classes, {argument} must be "misclassification" or a function.'
            )
        return Loss(chosen.name, "misclassification rate", _compute_class_errors)
    if chosen.name in _BINARY_LOSSES:
        y = model.y
        if y.min() < 0 or y.max() > 1 or (chosen.is_pairwise and (y % 1).any()):
            raise InputError(f'The {chosen.title} needs a response of two classes, or of 0 and 1. Try "mse".')
    return chosen


def _lookup_loss(given: object, model: ScoredModel, argument: str) -> Loss:
    name = validate_choice("mse" if given is None else given, argument, NAMES)
    if name == "deviance":
        return Loss(name, "mean deviance", model.unit_deviance)
    return _BUILT_IN["brier" if name == "mse" and model.class_count else name]

"""Coefficients along a sequence of lambdas, and their interpolation."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats, Ints, multiply_matrices
from cvbridge.core.errors import warn
from cvbridge.models.glmnet.dataset import Predictors

_TIE_TOLERANCE = 1e-13
_MIN_RELATIVE_GAP = 1e-14


@dataclass(frozen=True, eq=False)
class CoefficientPath:
    """Coefficients on the scale of x, for L lambdas and K classes, of the columns that are ever nonzero."""

    lambdas: Floats
    intercepts: Floats
    """L x K."""
    column_indices: Ints
    coefficients: Floats
    """len(column_indices) x L x K."""

    def interpolate(self, lambdas: Floats) -> Self:
        """Return the path at other lambdas: linear in lambda, and constant past either end, as in R."""
        known, targets = -self.lambdas, -np.clip(lambdas, self.lambdas[-1], self.lambdas[0])
        # R interpolates on the fraction of the way from the first lambda to the last. For a grid from 1e10,
        # that rounding moves coefficients by 1e-7. It is followed unless it would blur adjacent lambdas.
        span = known[-1] - known[0]
        if span > 0 and np.diff(known).min() > _MIN_RELATIVE_GAP * span:
            known, targets = (known - known[0]) / span, (targets - known[0]) / span
        right = np.searchsorted(known, targets)
        left = np.maximum(right - 1, 0)
        widths = known[right] - known[left]
        fractions = np.divide(known[right] - targets, widths, out=np.zeros(len(targets)), where=widths > 0)[
            :, None
        ]
        intercepts, coefficients = self.intercepts[right], self.coefficients[:, right]
        intercepts += fractions * (self.intercepts[left] - intercepts)
        coefficients += fractions * (self.coefficients[:, left] - coefficients)
        return replace(self, lambdas=lambdas, intercepts=intercepts, coefficients=coefficients)

    def compute_link(self, x: Predictors, offset: Floats | None) -> Floats:
        """Return the linear predictors, as an array of shape rows x L x K."""
        coefficients = self.coefficients.reshape(len(self.column_indices), self.intercepts.size)
        if len(self.column_indices) < x.shape[1]:
            x = x[:, self.column_indices]
        link = (
            multiply_matrices(x, coefficients) if isinstance(x, np.ndarray) else np.asarray(x @ coefficients)
        )
        link = link.reshape(x.shape[0], *self.intercepts.shape)
        link += self.intercepts
        if offset is not None:
            link += offset[:, None, :]
        return link

    def expand_coefficients(self, column_count: int) -> Floats:
        """Return the coefficients of all columns, as an array of shape column_count x L x K."""
        expanded = np.zeros((column_count, *self.intercepts.shape))
        expanded[self.column_indices] = self.coefficients
        return expanded


class Sensitivity(NamedTuple):
    """How much R's own result depends on rounding, as on the order of the rows."""

    has_tie: bool
    """Whether a gradient equalled the lasso's threshold, as that of a duplicated column does. Rounding then
    decides in R when the column enters, and with that the order of all later updates."""
    has_clipped_odds: bool
    """Whether a multinomial probability reached glmnet's floor of 1e-9, where rounding decides in R whether
    its row counts in a step."""
    max_odds: float
    """The largest odds of a multinomial class. R finds the other classes' share by a subtraction, whose
    condition number this is."""

    @property
    def tolerance(self) -> float:
        return tolerances.compute_tolerance(least_squares=False, condition=self.max_odds)


@dataclass(frozen=True, eq=False)
class PathSolution:
    """A solved path and its diagnostics."""

    path: CoefficientPath
    dev_ratios: Floats
    null_deviance: float
    pass_count: int
    sensitivity: Sensitivity
    warnings: tuple[str, ...]

    def emit_warnings(self) -> None:
        """Emit each of `warnings`."""
        for message in self.warnings:
            warn(message)


def compute_means(link: Floats, family: str) -> Floats:
    """Apply the inverse link function to an array whose last axis is the class."""
    if family == "gaussian":
        return link
    with np.errstate(over="ignore"):
        if family == "poisson":
            return np.exp(link)
        if family == "binomial":
            return np.reciprocal(1 + np.exp(-link), dtype=float)
    exponentials = np.exp(link - link.max(axis=-1, keepdims=True))
    means: Floats = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return means


def predict_class_indices(link: Floats) -> Ints:
    """Return the most probable class for an array whose last axis is the class.

    Balanced classes tie when every coefficient is zero. The first of them is chosen, whatever the rounding.
    """
    if link.shape[-1] == 1:
        return (link[..., 0] > _TIE_TOLERANCE).astype(np.int64)
    class_indices: Ints = (link >= link.max(axis=-1, keepdims=True) - _TIE_TOLERANCE).argmax(axis=-1)
    return class_indices

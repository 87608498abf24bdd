"""Centring and scaling as `caret::preProcess` learns them from training rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError

_STEPS = ("center", "scale")


def validate_pre_process(pre_process: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the requested steps in the order in which they are applied."""
    if pre_process is None:
        return ()
    if not isinstance(pre_process, Iterable):
        raise InputError(f'pre_process must be a list such as ["center", "scale"], not {pre_process!r}.')
    names = [pre_process] if isinstance(pre_process, str) else pre_process
    requested = {validate_choice(name, "pre_process", _STEPS) for name in names}
    return tuple(step for step in _STEPS if step in requested)


@dataclass(frozen=True, eq=False)
class Standardization:
    """The transformation (x - centers) / scales. None skips that step."""

    centers: Floats | None = None
    scales: Floats | None = None

    @classmethod
    def learn(cls, x: Floats, steps: tuple[str, ...]) -> Self:
        """Learn the means and standard deviations of the columns. A constant column has scale 1."""
        centers = np.array([_compute_mean(column) for column in x.T]) if "center" in steps else None
        if "scale" not in steps:
            return cls(centers)
        return cls(centers, np.array([_compute_scale(column) for column in cls(centers).apply(x).T]))

    def apply(self, x: Floats) -> Floats:
        centered = x if self.centers is None else x - self.centers
        return centered if self.scales is None else centered / self.scales


# R sums sequentially in extended precision. That is reproduced here, with `cumsum`, because the last bit of a
# scaled predictor decides which k-NN distances tie.
def _compute_mean(column: Floats) -> float:
    values = column.astype(np.longdouble)
    mean = values.cumsum()[-1] / len(values)
    return float(mean + (values - mean).cumsum()[-1] / len(values))


def _compute_scale(column: Floats) -> float:
    if column.min() == column.max():
        return 1.0
    squares = (column.astype(np.longdouble) - _compute_mean(column)) ** 2
    return math.sqrt(squares.cumsum()[-1] / (len(column) - 1))

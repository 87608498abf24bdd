"""Polynomials that are orthonormal over given points."""

import math
from dataclasses import dataclass

import numpy as np

from cvbridge.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class Recurrence:
    """q[k+1] = ((x - centre - shift[k]) q[k] - norm[k] q[k-1]) / norm[k+1], with q[0] = 1 / norm[0].

    Stieltjes' procedure (Forsythe, 1957) finds the shifts and norms as it evaluates the polynomials.
    """

    centre: float
    shifts: list[float]
    norms: list[float]

    @classmethod
    def fit(cls, x: Floats, degree: int) -> tuple[Recurrence, Floats]:
        recurrence = cls(float(x.sum()) / len(x), [], [math.sqrt(len(x))])
        return recurrence, recurrence.evaluate(x, degree)

    def evaluate(self, x: Floats, degree: int) -> Floats:
        """A row for each degree from 1."""
        centred, q = x - self.centre, np.empty((degree + 1, len(x)))
        q[0] = 1 / self.norms[0]
        for k in range(degree):
            learning, current, following = k == len(self.shifts), q[k], q[k + 1]
            np.multiply(centred, current, out=following)
            if k:
                following -= self.norms[k] * q[k - 1]
            if learning:
                self.shifts.append(float(following.dot(current)))
            following -= self.shifts[k] * current
            if learning:
                self.norms.append(math.sqrt(following.dot(following)))
            following /= self.norms[k + 1]
        return q[1:]

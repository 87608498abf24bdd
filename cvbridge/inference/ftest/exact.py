"""The exact null distribution of the uncorrected statistic, for least squares on a fixed design.

Let Q be an orthonormal basis of the design, Q_j its rows in fold j of f, H_j = Q_j Q_j', and e the residuals.

    S_test = sum_j e_j'(I - H_j)^-2 e_j        S_train = f e'e - sum_j e_j'(I - H_j)^-1 e_j

On the eigenvectors of the H_j, whose eigenvalues h are the folds' leverages, both forms are diagonal. So the
statistic (f - 1) S_test / S_train exceeds x just when e'De > 0, where D is diagonal with

    D(w) = 1 - x + w (w + 2 + x / (f - 1)),        w = h / (1 - h).

Under a correct model e is white noise on the complement of Q, so e'De is a sum of chi-squared variables
weighted by the eigenvalues of D on that complement. At most f r leverages are not zero, for r columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats, Ints
from cvbridge.inference.ftest.leverages import Leverages, compute_leverages
from cvbridge.inference.ftest.quadratic_form import compute_positive_probability

_MIN_RELATIVE_SPREAD = 1e-9
_MAX_ITERATIONS = 50


@dataclass(frozen=True, eq=False)
class ExactNull:
    leverages: Leverages
    folds: int

    @cached_property
    def _counts(self) -> Floats:
        count, rank = self.leverages.rows.shape
        return np.concatenate((np.ones(count - rank), self.leverages.free_counts))

    def _compute_weights(self, x: float) -> Floats:
        """The eigenvalues of D - (1 - x) I on the complement of Q, which occur `_counts` times."""
        odds, q, free, _ = self.leverages
        d, free = (w * (w + 2 + x / (self.folds - 1)) for w in (odds, free))
        # (I - QQ') D (I - QQ') is positive semi-definite, so its r smallest eigenvalues are Q's zeros.
        half = d[:, None] * q
        update = (half - q @ (q.T @ half) / 2) @ q.T
        return np.concatenate((np.linalg.eigvalsh(np.diag(d) - update - update.T)[q.shape[1] :], free))

    def _integrate_tail(self, x: float, weights: Floats) -> float:
        if np.ptp(weights) <= _MIN_RELATIVE_SPREAD * weights.max():
            # The statistic is a constant, as under leave-one-out with equal leverages.
            return float(x - 1 <= weights.max() * (1 + _MIN_RELATIVE_SPREAD) + 1e-13)
        return compute_positive_probability(weights + (1 - x), self._counts)

    def compute_p_value(self, x: float) -> float:
        """The probability of a statistic of x or more."""
        return self._integrate_tail(x, self._compute_weights(x))

    def _interpolate_tail(
        self, a: float, weights_a: Floats, b: float, weights_b: Floats
    ) -> Callable[[float], float]:
        """The tail probability with weights interpolated between a and b, since they are nearly linear."""
        slope = (weights_b - weights_a) / (b - a)
        return lambda x: self._integrate_tail(x, weights_b + (x - b) * slope)

    @cached_property
    def _initial_points(self) -> tuple[float, Floats, float, Floats]:
        """The weights at 1, the minimum of the statistic, and near its middle."""
        min_weights = self._compute_weights(1.0)
        middle = 1 + float(min_weights @ self._counts / self._counts.sum())
        return 1.0, min_weights, middle, self._compute_weights(middle)

    def _invert_tail(self, tail: Callable[[float], float], probability: float) -> float:
        from scipy.optimize import brentq

        low, step = 1.0, self._initial_points[2] - 1
        while tail(low + step) > probability:
            low, step = low + step, 2 * step
        return float(brentq(lambda x: tail(x) - probability, low, low + step, xtol=1e-12 * step, rtol=1e-15))

    def compute_critical_value(self, tail: float) -> float:
        """The value that the statistic exceeds with this probability, by the secant method on the weights."""
        points = self._initial_points
        for _ in range(_MAX_ITERATIONS):
            x = self._invert_tail(self._interpolate_tail(*points), tail)
            # The line's error is of the order of the product of the distances to its two points.
            if abs((x - points[0]) * (x - points[2])) <= 1e-10 * (x - 1):
                break
            points = *points[2:], x, self._compute_weights(x)
        return x

    def compute_density(self) -> tuple[Floats, Floats]:
        """Points, and heights proportional to the density there, with enough accuracy for a plot."""
        tail = self._interpolate_tail(*self._initial_points)
        low, high = self._invert_tail(tail, 0.9999), self._invert_tail(tail, 0.0005)
        if high - low <= _MIN_RELATIVE_SPREAD * high:
            return np.full(3, high), np.array([0.0, 1.0, 0.0])
        high = min(high, max(low + 6 * (self._invert_tail(tail, 0.5) - low), self._invert_tail(tail, 0.04)))
        edges = np.linspace(low, high, 100)
        return (edges[1:] + edges[:-1]) / 2, -np.diff([tail(x) for x in edges])


def build_exact_null(q: Floats, tests: Sequence[Ints]) -> ExactNull:
    """The null distribution for an orthonormal design and the folds' rows. No fold may lower its rank."""
    size = min(len(q), 6 * q.shape[1])
    limits.check_memory(2.0 * size**2, "The F-test's null distribution", "Use fewer columns.")
    return ExactNull(compute_leverages(q, tests), len(tests))

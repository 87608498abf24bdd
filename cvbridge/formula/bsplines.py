"""B-spline bases, by the recurrence of de Boor (1978, chapter X).

The boundary knots have full multiplicity. A knot on or outside them adds a B-spline that is zero everywhere.
"""

import numpy as np

from cvbridge.core.arrays import Floats, iter_blocks


class BSplineBasis:
    """The `len(interior_knots) + degree + 1` B-splines, whose end pieces continue beyond `boundary`."""

    def __init__(self, interior_knots: Floats, boundary: tuple[float, float], degree: int) -> None:
        self.size, self._degree = len(interior_knots) + degree + 1, degree
        self._first = int(interior_knots.searchsorted(boundary[0], "right"))
        self._inside = interior_knots[self._first : interior_knots.searchsorted(boundary[1], "left")]
        self._knots = np.array([boundary[0]] * degree + self._inside.tolist() + [boundary[1]] * degree)
        self._offsets = np.arange(2 * degree)[:, None]

    def evaluate(self, x: Floats) -> Floats:
        """A row for each B-spline and a column for each entry of `x`.

        With knots t, degree k follows from degree k - 1:

        B[i, k] = (x - t[i]) / (t[i+k] - t[i]) B[i, k-1] + (t[i+k+1] - x) / (t[i+k+1] - t[i+1]) B[i+1, k-1]
        """
        degree, basis = self._degree, np.zeros((self.size, len(x)))
        cells = basis[self._first :].reshape(-1)
        for block in iter_blocks(len(x), 4 * degree):
            points = x[block]
            # For each point, the indices of the `degree` knots on either side of it.
            indices = self._inside.searchsorted(points, "right") + self._offsets
            window = self._knots.take(indices)
            distances = window - points
            nonzero = np.zeros((degree + 1, len(points)))
            nonzero[0] = 1
            for k in range(1, degree + 1):
                left, right = slice(degree - k, degree), slice(degree, degree + k)
                ratios = window[right] - window[left]
                np.divide(nonzero[:k], ratios, out=ratios)
                np.multiply(ratios, distances[right], out=nonzero[:k])
                ratios *= distances[left]
                nonzero[1 : k + 1] -= ratios
            cells[indices[: degree + 1] * len(x) + np.arange(block.start, block.stop)] = nonzero
        basis[:, np.isnan(x)] = np.nan
        return basis

    def compute_end_derivatives(self) -> tuple[Floats, Floats]:
        """The first and second derivatives, with a column for each boundary knot. The degree is at least 2.

        Let `near` and `far` be the signed distances from an end to the next two knots, and u that to x. At
        the end, the outermost B-spline is (1 - u / near)^degree, the third starts as
        C(degree, 2) u^2 / (near far), and the second makes the sum 1.
        """
        degree, knots = self._degree, self._knots.tolist()
        slopes, curvatures = np.zeros((2, self.size, 2))
        last = self._first + len(self._inside) + degree
        ends = (
            (self._first, 1, knots[degree] - knots[0], knots[degree + 1] - knots[0]),
            (last, -1, knots[-degree - 1] - knots[-1], knots[-degree - 2] - knots[-1]),
        )
        for column, (row, step, near, far) in enumerate(ends):
            slopes[row, column], slopes[row + step, column] = -degree / near, degree / near
            outer, inner = degree * (degree - 1) / near / near, degree * (degree - 1) / near / far
            curvatures[row, column], curvatures[row + 2 * step, column] = outer, inner
            curvatures[row + step, column] = -outer - inner
        return slopes, curvatures

"""The null distribution for least squares when the folds' designs do not all span the full design's space.

Knots that move with the training rows are the usual cause. A fold's fit then misses part of the true mean, so
the statistic depends on the coefficients and the variance. Given the full fit and its residual sum of squares
it depends on neither: the residual vector is uniform on a sphere. Draws from that sphere give a test whose
size is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import Floats, Ints, compute_qr_triangle, iter_blocks
from cvbridge.inference.ftest.simulated_null import SimulatedNull, SimulationOptions, draw_chi_squared
from cvbridge.rng import RRandom


class FoldBasis(NamedTuple):
    """A fold's design on all rows, in the coordinates that make it orthonormal on the training rows."""

    test: Ints
    basis: Floats

    def compute_training_rss(self, y: Floats) -> float:
        train = np.ones(len(y))
        train[self.test] = 0
        return float(train @ (y - self.basis @ (self.basis.T @ (train * y))) ** 2)


def simulate_conditional_null(
    q: Floats, folds: Sequence[FoldBasis], y: Floats, simulation: SimulationOptions
) -> SimulatedNull:
    """The null distribution for an orthonormal full design `q` and one response.

    Write y = m + e for the full fit, and T_j, U_j for fold j's basis on its training and test rows. With
    a_j = T_j'e and c_j = U_j'e, the sums of squares of e alone are

        S_test = e'e - 2 sum a_j'c_j + sum a_j'U_j'U_j a_j        S_train = (f - 1) e'e - sum a_j'a_j,

    and m adds a constant and a term 2 b'e to each. So only e's parts along the T_j, U_j and b are drawn.
    """
    (n, rank), f = q.shape, len(folds)
    mean = q @ (q.T @ y)
    rss = float((y - mean) @ (y - mean))
    constants, linear = _compute_mean_terms(folds, mean)
    factor = _compute_coordinates(q, folds, linear)
    edges = np.cumsum([0, *(fold.basis.shape[1] for fold in folds)])
    test_grams = [fold.basis[fold.test].T @ fold.basis[fold.test] for fold in folds]
    stream, ratios = RRandom(simulation.seed), np.empty(simulation.draws)
    for block in iter_blocks(len(ratios), factor.shape[1], min_size=500):
        count = block.stop - block.start
        z = stream.rnorm(count * len(factor)).reshape(count, -1).T
        z *= np.sqrt(rss / ((z * z).sum(axis=0) + draw_chi_squared(stream, count, n - rank - len(factor))))
        a, c, b = np.split(factor.T @ z, [edges[-1], 2 * edges[-1]])
        s_test, s_train = constants[:, None] + 2 * b + [[rss], [(f - 1) * rss]]
        s_test += sum(
            ((g @ part) * part).sum(axis=0)
            for g, part in zip(test_grams, np.split(a, edges[1:-1]), strict=True)
        )
        ratios[block] = (s_test - 2 * (a * c).sum(axis=0)) / (s_train - (a * a).sum(axis=0))
    return SimulatedNull((f - 1) * ratios)


def _compute_mean_terms(folds: Sequence[FoldBasis], mean: Floats) -> tuple[Floats, Floats]:
    """The constants and the vectors b, for S_test and S_train."""
    constants, linear = np.zeros(2), np.zeros((len(mean), 2))
    for test, basis in folds:
        train = np.ones(len(mean))
        train[test] = 0
        bias = mean - basis @ (basis.T @ (train * mean))
        constants += bias[test] @ bias[test], train @ bias**2
        linear[test, 0] += bias[test]
        linear[:, 0] -= train * (basis @ (basis[test].T @ bias[test]))
        linear[:, 1] += train * bias
    return constants, linear


def _compute_coordinates(q: Floats, folds: Sequence[FoldBasis], linear: Floats) -> Floats:
    """[T_1 .. T_f, U_1 .. U_f, b] less their part along q, on an orthonormal basis of what is left."""
    n, rank = q.shape
    fold_of_row = np.empty(n, dtype=int)
    for j, fold in enumerate(folds):
        fold_of_row[fold.test] = j
    fold_of_column = np.repeat(np.arange(len(folds)), [fold.basis.shape[1] for fold in folds])
    width = rank + 2 * len(fold_of_column) + 2
    triangle = np.empty((0, width))
    for block in iter_blocks(n, width, min_size=4 * width):
        bases = np.hstack([fold.basis[block] for fold in folds])
        is_test = fold_of_row[block, None] == fold_of_column
        rows = np.hstack((q[block], np.where(is_test, 0, bases), np.where(is_test, bases, 0), linear[block]))
        triangle = compute_qr_triangle(np.vstack((triangle, rows)))
    return triangle[rank:, rank:]

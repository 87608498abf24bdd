"""Sums over all rows as polynomials in a small change of the coefficients, each with a bound on its error.

For a function f_i of row i's linear predictor, and a change d with |d| <= radius, the sums are

    sum_i f_i(q_i'd)  (tensor order 0),    sum_i f_i(q_i'd) q_i  (1),    sum_i f_i(q_i'd) q_i q_i'  (2).

Write z_i = q_i / |q_i| and t_i = z_i'd / radius, so that |t_i| <= 1. Each f_i is interpolated at Chebyshev
points, as sum_m a_im t_i^m, with an error e_i that its last two Chebyshev coefficients measure (Trefethen,
2013, chapter 4). Expanding t_i^m in monomials of d separates the rows from d, so one pass over the rows
serves every d. Stopping at degree k, the error in the Euclidean or spectral norm is at most

    (|d| / radius)^(k + 1) ||sum_i |q_i|^order (sum_(m > k) |a_im|) z_i z_i'|| + sum_i |q_i|^order e_i.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import BLOCK_CELLS, Floats, iter_blocks
from cvbridge.models.regression.factorisation import compute_weighted_grams, get_pair_indices, multiply_pairs

MAX_CACHED_CELLS = 1 << 21
_MAX_DEGREE = 8


@cache
def _get_interpolation(node_count: int) -> tuple[Floats, Floats]:
    """Return the nodes, and the map from values to monomial coefficients and two last Chebyshev ones."""
    nodes = np.polynomial.chebyshev.chebpts1(node_count)
    to_chebyshev = np.linalg.inv(np.polynomial.chebyshev.chebvander(nodes, node_count - 1))
    return nodes, np.vstack((np.linalg.inv(np.vander(nodes, increasing=True)), to_chebyshev[-2:]))


def _iter_monomials(variables: Floats, degree: int) -> Iterator[Floats]:
    """Yield the monomials of each degree from 0, as rows, for variables that are the rows of `variables`."""
    monomials, width = np.ones((1, variables.shape[1])), len(variables)
    yield monomials
    for m in range(1, degree + 1):
        previous, start = monomials, 0
        monomials = np.empty((math.comb(width + m - 1, m), variables.shape[1]))
        for index, variable in enumerate(variables):
            # The monomials with no variable before this one come last.
            count = math.comb(width - index + m - 2, m - 1)
            np.multiply(previous[-count:], variable, out=monomials[start : start + count])
            start += count
        yield monomials


@cache
def _count_orderings(width: int, degree: int) -> Floats:
    """Compute the multinomial coefficient of each monomial, in the order of `_iter_monomials`."""
    if degree == 0 or width == 1:
        return np.ones(1)
    parts = [
        math.comb(degree, power) * _count_orderings(width - 1, degree - power) for power in range(degree + 1)
    ]
    return np.concatenate(parts[::-1])


class RowPolynomials:
    """The interpolants of several functions, which have the given `tensor_orders`.

    `q` has a column for each row. `evaluate(rows, changes)` gives each function's values for a slice of rows,
    where `changes` holds changes of their linear predictors, with a row for each node.
    """

    def __init__(
        self,
        evaluate: Callable[[slice, Floats], Sequence[Floats]],
        tensor_orders: Sequence[int],
        q: Floats,
        radius: float,
        node_count: int,
    ) -> None:
        self._evaluate, self._tensor_orders, self._node_count = evaluate, tensor_orders, node_count
        self.q, self.radius = q, radius
        self.norms = np.maximum(np.sqrt(np.einsum("ij,ij->j", q, q)), np.finfo(float).tiny)
        self.max_degree = min(_MAX_DEGREE, node_count - 2)
        self._cache: dict[int, Floats] = {}
        self._block_width = 4 * node_count + len(q) ** 2 // 8

    def sum_blocks(self, function: Callable[[slice, Floats, Floats], Any]) -> Any:
        """Sum `function(rows, coefficients, z)`. Coefficients are functions x degrees x rows."""

        def apply(rows: slice) -> Any:
            coefficients = self._cache.get(rows.start)
            if coefficients is None:
                nodes, transform = _get_interpolation(self._node_count)
                values = self._evaluate(rows, np.outer(nodes * self.radius, self.norms[rows]))
                coefficients = np.array([transform @ function_values for function_values in values])
                if rows.stop * coefficients[..., 0].size <= MAX_CACHED_CELLS:
                    self._cache[rows.start] = coefficients
            return function(rows, coefficients, self.q[:, rows] / self.norms[rows])

        return threads.sum_over_blocks(apply, len(self.norms), self._block_width, 256)

    def compute_bounds(self) -> Floats:
        """Compute each function's bound for each degree k at |d| = radius, then its interpolation error."""
        width, count = len(self.q), self.max_degree + 1
        is_in_tail = np.triu(np.ones((count, self._node_count)), 1)

        def sum_block(rows: slice, coefficients: Floats, z: Floats) -> Floats:
            sizes = np.abs(coefficients)
            sizes *= np.array([self.norms[rows] ** order for order in self._tensor_orders])[:, None]
            grams = compute_weighted_grams(z, (is_in_tail @ sizes[:, :-2]).reshape(-1, z.shape[1]))
            return np.column_stack((grams.reshape(len(sizes), -1), sizes[:, -2:].sum(axis=(1, 2))))

        sums = self.sum_blocks(sum_block)
        if not np.isfinite(sums).all():
            return np.full((len(sums), count + 1), np.inf)
        norms = np.linalg.eigvalsh(sums[:, :-1].reshape(len(sums), count, width, width))[..., -1]
        return np.column_stack((norms, sums[:, -1]))

    def count_columns(self, function: int) -> int:
        return math.comb(len(self.q) + self._tensor_orders[function] - 1, self._tensor_orders[function])

    def expand(self, degrees: Mapping[int, int]) -> Callable[[Floats], dict[int, Floats]]:
        """Sum the rows' monomials, and return the map from changes d, as rows, to each function's sums."""
        width, max_degree = len(self.q), max(degrees.values())
        functions = sorted(degrees, key=lambda function: -degrees[function])
        ends = np.cumsum([self.count_columns(function) for function in functions]).tolist()
        block_cells = math.comb(width + max_degree, max_degree) // 4

        def sum_block(rows: slice, coefficients: Floats, z: Floats) -> Any:
            moments = np.zeros(max_degree + 1, object)
            for part in iter_blocks(z.shape[1], block_cells, 64):
                q = self.q[:, rows][:, part]
                factors = [_raise_to_tensor_order(q, self._tensor_orders[function]) for function in functions]
                for m, monomials in enumerate(_iter_monomials(z[:, part], max_degree)):
                    pairs = zip(functions, factors, strict=True)
                    targets = [factor * coefficients[f, m, part] for f, factor in pairs if degrees[f] >= m]
                    moments[m] += np.concatenate(targets).dot(monomials.T)
            return moments

        moments = [moment * _count_orderings(width, m) for m, moment in enumerate(self.sum_blocks(sum_block))]

        def evaluate(changes: Floats) -> dict[int, Floats]:
            sums = np.zeros((ends[-1], len(changes)))
            for part in iter_blocks(len(changes), block_cells, 64):
                variables = np.ascontiguousarray(changes[part].T) / self.radius
                for moment, monomials in zip(moments, _iter_monomials(variables, max_degree), strict=True):
                    sums[: len(moment), part] += moment.dot(monomials)
            shapes = (0, slice(None), get_pair_indices(width)[2])
            return {
                function: sums[start:end].T[:, shapes[self._tensor_orders[function]]]
                for function, start, end in zip(functions, [0, *ends], ends, strict=False)
            }

        return evaluate

    def estimate_costs(self, function: int, change_count: int) -> Floats:
        """Estimate the nanoseconds that `expand` and its function take at each degree."""
        monomials = np.array([math.comb(len(self.q) + k, k) for k in range(self.max_degree + 1)], float)
        column_count = self.count_columns(function)
        costs = monomials * (len(self.norms) + change_count) * (0.6 + 0.06 * column_count)
        return np.where(monomials * column_count > 64 * BLOCK_CELLS, np.inf, costs)


def _raise_to_tensor_order(q: Floats, order: int) -> Floats:
    if order == 0:
        return np.ones((1, q.shape[1]))
    return q if order == 1 else multiply_pairs(q)

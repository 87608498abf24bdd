"""The folds' leverages, compressed by Gauss quadrature when there are many.

A leverage h is held as its odds w = h / (1 - h), in which both sums of squares are polynomials. The null
distribution depends on them through det(I - 2tD) det(Q'(I - 2tD)^-1 Q), for the D of `exact`. Where many
leverages share the variance, that matters only for t so small that both factors are smooth in w. Gauss rules
then approximate them: a scalar one in the first factor, and a matrix one in the second, whose own nodes are
divided out of the first again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.linalg import lapack, solve_triangular

from cvbridge.core.arrays import Floats, Ints, iter_blocks

_MAX_DIRECT_SIZE = 1000
_EXACT_TAIL_COUNT = 150
_SCALAR_DEGREE = 11
_ERROR_BOUNDS = {1: 2e-6, 2: 2e-6, 3: 1e-4}
"""For each degree of matrix rule, the bound in `_choose_quadrature` that keeps a p-value within 1e-9."""


class Leverages(NamedTuple):
    odds: Floats
    rows: Floats
    """Q's rows on their eigenvectors."""
    free_odds: Floats
    """Further odds, whose eigenvectors are orthogonal to Q."""
    free_counts: Floats


def compute_leverages(q: Floats, tests: Sequence[Ints]) -> Leverages:
    rows = _rotate_rows(q, tests)
    h = np.einsum("ij,ij->i", rows, rows)
    odds, free, counts = h / (1 - h), np.zeros(1), np.array([len(q) - len(rows)], dtype=float)
    order = odds.argsort()
    if plan := _choose_quadrature(odds[order], q.shape[1]):
        smooth, degree = plan
        ends, bulk = np.delete(order, smooth), np.sort(order[smooth])
        nodes, node_rows = _build_gauss_rule(odds, rows, bulk, degree)
        points, roots = _build_gauss_rule(odds, np.ones((len(odds), 1)), bulk, _SCALAR_DEGREE)
        free = np.concatenate((free, points, nodes))
        counts = np.concatenate((counts, roots[:, 0] ** 2, -np.ones(len(nodes))))
        odds, rows = np.concatenate((odds[ends], nodes)), np.concatenate((rows[ends], node_rows))
    return Leverages(odds, rows, free[counts != 0], counts[counts != 0])


def _rotate_rows(q: Floats, tests: Sequence[Ints]) -> Floats:
    """U'Q_j, for the eigenvectors U of each Q_j Q_j' whose eigenvalues need not be zero."""
    n, rank = q.shape
    if len(tests) == n and (isinstance(tests, np.ndarray) or all(map(len, tests))):
        return q
    by_size: dict[int, list[Ints]] = {}
    for test in filter(len, tests):
        by_size.setdefault(len(test), []).append(test)
    rows, row_count = (
        np.empty((sum(min(size, rank) * len(group) for size, group in by_size.items()), rank)),
        0,
    )
    for size, group in by_size.items():
        for block in iter_blocks(len(group), size * rank):
            test_rows = q[np.array(group[block])]
            if size <= rank:
                part = np.linalg.eigh(test_rows @ test_rows.mT)[1].mT @ test_rows
            else:
                values, vectors = np.linalg.eigh(test_rows.mT @ test_rows)
                part = np.sqrt(values.clip(0))[:, :, None] * vectors.mT
            part = part.reshape(-1, rank)
            rows[row_count : row_count + len(part)] = part
            row_count += len(part)
    return rows


def _choose_quadrature(odds: Floats, rank: int) -> tuple[slice, int] | None:
    """Which of the sorted odds to replace, and by a rule of what degree, for the smallest problem.

    Q can remove `rank` of D's entries from either end, so those between give a floor for the spread, and t is
    of the order of 1 / spread. A rule of degree k errs by about rank (t times D's range) ^ (2k + 2).
    """
    count, kept = len(odds), rank + _EXACT_TAIL_COUNT
    # `kept` exact odds at each end always suffice: the integrand vanishes while the others are still smooth.
    plans = [(count, None), (2 * kept + 4 * rank + _EXACT_TAIL_COUNT, (slice(kept, -kept), 3))]
    d, is_small = odds * (odds + 2), min(size for size, _ in plans) <= _MAX_DIRECT_SIZE
    for top in () if is_small else (0, kept // 16, kept // 4, kept):
        between = d[rank : count - max(rank, top)]
        if len(between) < 2 or not (spread := between.std() * len(between) ** 0.5):
            break
        last = count - 1 - top
        step = max((d[last] - d[0]) / spread, (odds[last] - odds[0]) / (2 * spread**0.5))
        plans += [
            (top + (degree + 1) * rank, (slice(0, last + 1), degree))
            for degree, bound in _ERROR_BOUNDS.items()
            if step <= (bound / rank) ** (1 / (2 * degree + 2))
        ]
    return min(plans, key=lambda plan: plan[0])[1]


def _build_gauss_rule(odds: Floats, rows: Floats, indices: Ints, degree: int) -> tuple[Floats, Floats]:
    """A few nodes and rows z with the same sum of g(w) z z' as the chosen ones, for g up to 2 degree + 1.

    They are the Ritz pairs of diag(w) on the span of T_k(w) Z, for Chebyshev's T_0 to T_degree. The products
    T_j T_k = (T_(j+k) + T_|j-k|) / 2 reduce all that is needed to the moments Z'T_k(w) Z.
    """
    low, high, width = odds[indices].min(), odds[indices].max(), rows.shape[1]
    middle, radius = (low + high) / 2, (high - low) / 2
    moments = np.zeros((2 * degree + 2, width, width))
    for block in iter_blocks(len(indices), width + len(moments), min_size=4 * width):
        z, x = rows[indices[block]], (odds[indices[block]] - middle) / (radius or 1.0)
        # 1 + T_k has a root, so each moment comes from a symmetric product, at half the cost.
        roots = np.sqrt((1 + chebyshev.chebvander(x, 2 * degree + 1)).clip(0))
        for moment, root in zip(moments, roots.T, strict=True):
            part = z * root[:, None]
            moment += part.T @ part
    moments -= moments[0] / 2
    j, k = np.ogrid[: degree + 1, : degree + 1]

    def assemble_moments(shift: int) -> Floats:
        pairs = (moments[abs(j + k + shift)] + moments[abs(j - k + shift)]) / 2
        return np.asarray(pairs.transpose(0, 2, 1, 3).reshape((degree + 1) * width, -1))

    gram, shifted = assemble_moments(0), (assemble_moments(1) + assemble_moments(-1)) / 2
    factor, pivots, numerical_rank, _ = lapack.dpstrf(gram, tol=1e-13 * gram.diagonal().max(), lower=1)
    factor, pivots = np.tril(factor)[:, :numerical_rank], pivots - 1
    half = solve_triangular(
        factor[:numerical_rank], shifted[np.ix_(pivots[:numerical_rank], pivots[:numerical_rank])], lower=True
    )
    nodes, rotation = np.linalg.eigh(solve_triangular(factor[:numerical_rank], half.T, lower=True))
    return middle + radius * nodes.clip(-1, 1), (factor[pivots.argsort()[:width]] @ rotation).T

"""The best subset of every size, by branch and bound, on a stack of problems.

A node has kept some columns, dropped some, and leaves m free. It holds two sets of vectors for the free
columns: the columns x with the kept ones swept out, and the rows w of the inverse factor with the dropped
ones swept out. With r the residual of the kept columns:

- adding one free column to the kept ones gains (x'r)^2 / x'x, which solves the node's smallest size;
- the gain of adding two has a closed form, which can exclude the next size (see `_has_better_pair`);
- dropping one from all that are left costs t^2 = (w'r)^2 / w'w, which solves its largest;
- dropping a set D costs t_D' C_DD^-1 t_D, where C holds the cosines between the w. That is at least each t^2
  in D, and at least the sum over D of t_i^2 / sum_j |C_ij|, as those sums on a diagonal dominate C.

A node is split, on its costliest column, only while these bounds leave some size open. Both children have
m - 1 free columns, so all the nodes of a level, from all the problems, are handled as one array.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvbridge.compat.leaps.gram_schmidt import eliminate, normalize, sum_squares, sweep
from cvbridge.compat.leaps.greedy import select_forward
from cvbridge.core import tolerances
from cvbridge.core.arrays import Bools, Floats, Ints, compute_inner_products, compute_qr_triangle, iter_blocks

# A ridge gives a design with aliased columns an inverse, so that they stay candidates. It is far below the
# aliasing tolerance and far above rounding. A design of full rank gets one too small to matter.
_RIDGE, _NO_RIDGE = 1e-9, 1e-15
_PROBED_NODES = 64
_MIN_NODES_FOR_PAIRS = 32
_SCREENING_TOLERANCE = 1e-13
"""A bound on the rounding error of a gain, relative to the RSS before it."""


class _Nodes(NamedTuple):
    problem: Ints
    kept: Bools
    free: Ints
    columns: Floats
    duals: Floats
    residual: Floats
    rss: Floats
    """The RSS with all free columns included."""

    def take(self, which: slice | Ints) -> _Nodes:
        return _Nodes._make(field[which] for field in self)


class BranchAndBound:
    """The search of each problem for its subsets of up to `max_size` columns."""

    def __init__(self, stack: Floats, max_size: int) -> None:
        problems, count = len(stack), stack.shape[1] - 1
        rows, residual = eliminate(stack, count)
        rank = np.count_nonzero(rows.diagonal(axis1=1, axis2=2), axis=1)
        ridge = np.where(rank < count, _RIDGE, _NO_RIDGE)
        self._root = _build_root(rows, np.sqrt(sum_squares(residual[:, 0])), ridge)
        self._rss_tolerance = (10 * ridge) ** 2
        # A subset replaces the incumbent if its RSS is below the threshold. Unrequested sizes have -inf.
        self._threshold = np.full((problems, count + 1), -np.inf)
        self._incumbents = np.zeros((problems, count + 1, count), bool)
        self._max_size = max_size
        self._initialize_incumbents(*select_forward(stack, max_size))
        self._threshold[np.arange(count + 1) >= rank[:, None]] = -np.inf

    def _initialize_incumbents(self, order: Ints, rss: Floats) -> None:
        """Start from the nested subsets of a greedy search."""
        self._threshold[:, 1 : self._max_size + 1] = np.inf
        problem, last = np.indices((len(self._threshold), self._max_size)).reshape(2, -1)
        position = np.full(self._incumbents[:, 0].shape, self._max_size)
        np.put_along_axis(position, order, np.arange(order.shape[1]), axis=1)
        self._update_incumbents(problem, position[problem] <= last[:, None], rss[problem, last])

    def find_best_subsets(self) -> Bools:
        """Which columns are in each problem's best subset of sizes 1 to `max_size`."""
        # Taking the newest batch first bounds memory, and its good subsets prune the pending batches.
        pending = [self._root]
        while pending:
            nodes = self._expand_nodes(pending.pop())
            pending += [
                nodes.take(block) for block in iter_blocks(len(nodes.rss), nodes.duals[:1].size // 4)
            ][::-1]
        return self._incumbents[:, 1 : self._max_size + 1]

    def iter_cost_estimates(self) -> Iterator[float]:
        """Estimate the work at each level, in vector elements, from a subsample of the search tree.

        Each level keeps an evenly spaced sample of its nodes, which stand for the rest.
        """
        nodes, sampling_weight = self._root, 1.0
        while len(nodes.rss):
            yield sampling_weight * nodes.duals.size
            nodes = self._expand_nodes(nodes)
            stride = len(nodes.rss) / _PROBED_NODES
            if stride > 1:
                sample = ((np.arange(_PROBED_NODES) + 0.5) * stride).astype(np.int64)
                nodes, sampling_weight = nodes.take(np.argsort(nodes.rss)[sample]), sampling_weight * stride

    def _update_incumbents(self, problem: Ints, subsets: Bools, rss: Floats) -> None:
        size = subsets.sum(axis=1)
        better = np.flatnonzero(rss < self._threshold[problem, size])
        if len(better):
            better = better[np.argsort(rss[better], kind="stable")]
            slots = problem[better] * self._threshold.shape[1] + size[better]
            winners = better[np.unique(slots, return_index=True)[1]]
            slot = problem[winners], size[winners]
            self._incumbents[slot] = subsets[winners]
            self._threshold[slot] = (
                rss[winners] * (1 - tolerances.LEAST_SQUARES) - self._rss_tolerance[problem[winners]]
            )

    def _solve_smallest_size(self, nodes: _Nodes, kept_count: Ints) -> None:
        """Offer each node's kept columns with the best free column added."""
        gain = compute_inner_products(nodes.columns, nodes.residual) ** 2 / sum_squares(nodes.columns)
        # This difference can cancel, so it only screens the nodes whose RSS is then computed accurately.
        lower_bound = sum_squares(nodes.residual) * (1 - _SCREENING_TOLERANCE) - gain.max(axis=1)
        (rows,) = (lower_bound < self._threshold[nodes.problem, kept_count + 1]).nonzero()
        if len(rows):
            added, residual, subsets = gain[rows].argmax(axis=1), nodes.residual[rows], nodes.kept[rows]
            sweep(residual[:, None], normalize(nodes.columns[rows, added]))
            subsets[np.arange(len(rows)), nodes.free[rows, added]] = True
            self._update_incumbents(nodes.problem[rows], subsets, sum_squares(residual))

    def _solve_largest_size(self, nodes: _Nodes, kept_count: Ints, cost: Floats) -> None:
        """Offer each node's kept and free columns with the cheapest free column dropped."""
        rss = nodes.rss + cost.min(axis=1)
        (rows,) = (rss < self._threshold[nodes.problem, kept_count + (cost.shape[1] - 1)]).nonzero()
        if len(rows):
            subsets, index = nodes.kept[rows], np.arange(len(rows))
            subsets[index[:, None], nodes.free[rows]] = True
            subsets[index, nodes.free[rows, cost[rows].argmin(axis=1)]] = False
            self._update_incumbents(nodes.problem[rows], subsets, rss[rows])

    def _expand_nodes(self, nodes: _Nodes) -> _Nodes:
        free_count, kept_count = nodes.free.shape[1], nodes.kept.sum(axis=1)
        products = nodes.duals @ nodes.duals.mT
        inverse_length = 1 / np.sqrt(products.diagonal(axis1=1, axis2=2))
        cost = (compute_inner_products(nodes.duals, nodes.residual) * inverse_length) ** 2
        self._solve_smallest_size(nodes, kept_count)
        self._solve_largest_size(nodes, kept_count, cost)

        # The remaining sizes drop from 2 to free_count - 2 columns.
        cosines = compute_inner_products(np.abs(products, out=products), inverse_length) * inverse_length
        sorted_cost = np.sort(cost, axis=1)
        lower_bound = np.maximum(sorted_cost, np.sort(cost / cosines, axis=1).cumsum(axis=1))
        size = kept_count[:, None] + np.arange(free_count - 2, 1, -1)
        threshold = self._threshold[nodes.problem[:, None], size]
        slack = threshold - nodes.rss[:, None]
        is_open = lower_bound[:, 1:-2] < slack
        if free_count > 3 and len(cost) >= _MIN_NODES_FOR_PAIRS:
            # The bounds are weakest for small sizes, so test the pairs directly where nothing else is open.
            (rows,) = (is_open[:, -1] & ~is_open[:, :-1].any(axis=1)).nonzero()
            is_open[rows, -1] = _has_better_pair(
                nodes.columns[rows], nodes.residual[rows], threshold[rows, -1]
            )
        (keeping,) = is_open.any(axis=1).nonzero()
        (dropping,) = (is_open & (sorted_cost[:, -1:] < slack)).any(axis=1).nonzero()
        return _split_nodes(nodes, keeping, dropping, cost)


def _has_better_pair(columns: Floats, residual: Floats, threshold: Floats) -> Bools:
    """Whether adding some two of a node's free columns may bring its RSS below `threshold`.

    For unit columns with cosine c and projections a and b of the residual r, the gain is
    (a^2 + b^2 - 2abc) / (1 - c^2). It exceeds g = r'r - threshold just when a^2 + b^2 - 2abc + g c^2 > g.
    That form has no division, so its rounding error is a small multiple of epsilon r'r for any c.
    """
    directions = columns / np.sqrt(sum_squares(columns))[:, :, None]
    index = np.arange(columns.shape[1])
    first, second = (index[:, None] < index).nonzero()
    cosine = (directions @ directions.mT)[:, first, second]
    projection, rss = compute_inner_products(directions, residual), sum_squares(residual)
    a, b, required_gain = projection[:, first], projection[:, second], rss - threshold
    left_side = a * a + b * b + cosine * (required_gain[:, None] * cosine - 2 * a * b)
    has_pair: Bools = left_side.max(axis=1) > required_gain - _SCREENING_TOLERANCE * rss
    return has_pair


def _build_root(rows: Floats, residual_length: Floats, ridge: Floats) -> _Nodes:
    problems, count = rows.shape[:2]
    penalty = ridge[:, None, None] * np.eye(count + 1)
    penalty[:, count, count] = residual_length
    factor = compute_qr_triangle(np.concatenate([rows, penalty], axis=1))
    duals = np.zeros((problems, count, count + 1))
    duals[:, :, :count] = np.linalg.inv(factor[:, :count, :count])
    return _Nodes(
        problem=np.arange(problems),
        kept=np.zeros((problems, count), bool),
        free=np.tile(np.arange(count), (problems, 1)),
        columns=factor[:, :, :count].transpose(0, 2, 1),
        duals=duals,
        residual=factor[:, :, count],
        rss=factor[:, count, count] ** 2,
    )


def _split_nodes(nodes: _Nodes, keeping: Ints, dropping: Ints, cost: Floats) -> _Nodes:
    """Branch on each parent's free column of highest cost: include it, then exclude it."""
    parent = np.concatenate([keeping, dropping])
    pivot = cost.argmax(axis=1)[parent]
    others = np.arange(nodes.free.shape[1] - 1)
    # `take` on the flattened node and column axes is four times faster than indexing both.
    rest = parent[:, None] * nodes.free.shape[1] + np.where(others < pivot[:, None], others, others + 1)
    coordinate_count = nodes.residual.shape[1]
    children = _Nodes(
        nodes.problem[parent],
        nodes.kept.take(parent, axis=0),
        nodes.free.take(rest),
        nodes.columns.reshape(-1, coordinate_count).take(rest, axis=0),
        nodes.duals.reshape(-1, coordinate_count).take(rest, axis=0),
        nodes.residual.take(parent, axis=0),
        nodes.rss[parent],
    )
    keeps, drops = slice(len(keeping)), slice(len(keeping), None)
    direction = normalize(nodes.columns[keeping, pivot[keeps]])
    sweep(children.columns[keeps], direction)
    sweep(children.residual[keeps, None], direction)
    children.kept[np.arange(len(keeping)), nodes.free[keeping, pivot[keeps]]] = True
    sweep(children.duals[drops], normalize(nodes.duals[dropping, pivot[drops]]))
    children.rss[drops] += cost[dropping, pivot[drops]]
    return children

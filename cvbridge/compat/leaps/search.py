"""Selection and fitting of the subset of each size, for a stack of least-squares problems.

A stack (see `gram_schmidt`) begins with the `forced` columns that every subset holds. Sizes count only the
other columns, from 0 to `max_size`.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cvbridge import limits
from cvbridge.compat.leaps.branch_and_bound import BranchAndBound
from cvbridge.compat.leaps.gram_schmidt import eliminate, make_invertible, sum_squares
from cvbridge.compat.leaps.greedy import select_backward, select_forward
from cvbridge.core.arrays import Bools, Floats, Ints, compute_qr_triangle
from cvbridge.core.errors import LimitError, format_count
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE

METHODS = ("exhaustive", "forward", "backward")
MAX_EXHAUSTIVE_CELLS = 2e10
"""Cells of branch-and-bound nodes. One core processes about this many in five minutes."""

_FULL_RANK_SCALE = 2.0**30


class SubsetFits(NamedTuple):
    """Per problem and size: the selected columns, their coefficients (zero for the rest), and the RSS."""

    included: Bools
    coef: Floats
    rss: Floats


def search_subsets(stack: Floats, forced: int, method: str, max_size: int) -> SubsetFits:
    """The subset of each size. Past a problem's rank, the subset stays as it was at that rank."""
    scaled, scale = _scale_stack(stack)
    free = _project_out_forced(scaled, forced)
    if method == "exhaustive":
        included, coef, rss = _fit_subsets(scaled, forced, BranchAndBound(free, max_size).find_best_subsets())
    else:
        order = (
            select_forward(free, max_size)[0]
            if method == "forward"
            else select_backward(free)[0][:, :max_size]
        )
        leading = np.broadcast_to(np.arange(forced), (len(stack), forced))
        path = _fit_path(scaled, np.hstack([leading, forced + order]))
        included, coef, rss = path.included[:, forced:], path.coef[:, forced:], path.rss[:, forced:]
    return SubsetFits(included, coef * (scale[:, -1:] / scale[:, :-1])[:, None], rss * scale[:, -1:] ** 2)


def check_exhaustive_cost(problem: Floats, forced: int, max_size: int, searches: int) -> None:
    """Raise if the estimated work of `searches` exhaustive searches of this problem is over the limit."""
    count = len(problem) - 1 - forced
    max_cells = MAX_EXHAUSTIVE_CELLS / searches
    unpruned = accumulate(math.comb(count, size) * count**2 for size in range(max_size))
    if all(cells <= max_cells for cells in unpruned):
        return
    fix = "Use method='forward', a smaller max_size, or fewer columns."
    limits.check_limit(
        count, limits.EXHAUSTIVE_COLUMNS, "The number of columns in this exhaustive search", fix
    )
    tree = BranchAndBound(_project_out_forced(_scale_stack(problem[None])[0], forced), max_size)
    if any(cells > max_cells for cells in accumulate(tree.iter_cost_estimates())):
        raise LimitError(
            f"An exhaustive search of these {count} columns, run {format_count(searches, 'time')}, is too "
            f"large to finish: branch and bound prunes too few subsets. {fix}"
        )


def _scale_stack(stack: Floats) -> tuple[Floats, Floats]:
    """The stack with its vectors at the length for which `LM_RANK_TOLERANCE` is meant, and their divisors."""
    scale = np.sqrt(sum_squares(stack))
    scale[scale == 0] = 1
    count = stack.shape[1] - 1
    if count <= stack.shape[2]:
        # `lm` judges rank in the formula's order. Where it finds none lost, the columns are rescaled so that
        # no other order finds one aliased either.
        factor = compute_qr_triangle(stack[:, :count].transpose(0, 2, 1))
        relative_diagonal = np.abs(factor.diagonal(axis1=1, axis2=2)) / scale[:, :count]
        scale[(relative_diagonal > LM_RANK_TOLERANCE).all(axis=1), :count] /= _FULL_RANK_SCALE
    return stack / scale[:, :, None], scale


def _project_out_forced(scaled: Floats, forced: int) -> Floats:
    free = eliminate(scaled, forced)[1]
    length = np.sqrt(sum_squares(free[:, -1:]))
    free[:, -1] /= np.where(length > 0, length, 1)
    return free


def _fit_path(scaled: Floats, order: Ints) -> SubsetFits:
    """The fits of the first 0, 1, 2, ... columns in each problem's order."""
    problems, count = order.shape
    problem_index = np.arange(problems)[:, None]
    rows, residual = eliminate(np.hstack([scaled[problem_index, order], scaled[:, -1:]]), count)
    effects, in_prefix = rows[:, :, -1:], np.arange(count)[:, None] < np.arange(count + 1)
    included = np.zeros((problems, scaled.shape[1] - 1, count + 1), bool)
    coef = np.zeros(included.shape)
    included[problem_index, order] = in_prefix & (rows.diagonal(axis1=1, axis2=2) != 0)[:, :, None]
    coef[problem_index, order] = np.linalg.solve(make_invertible(rows), np.where(in_prefix, effects, 0))
    rss = sum_squares(residual) + np.where(in_prefix, 0, effects**2).sum(axis=1)
    return SubsetFits(included.transpose(0, 2, 1), coef.transpose(0, 2, 1), rss)


def _fit_subsets(scaled: Floats, forced: int, chosen: Bools) -> SubsetFits:
    """The fits of the empty subset and then of the `chosen` ones, which need not be nested."""
    problems, sizes, count = len(chosen), chosen.shape[1] + 1, forced + chosen.shape[2]
    requested: Bools = np.zeros((problems, sizes, count), bool)
    requested[:, :, :forced], requested[:, 1:, forced:] = True, chosen
    if (sum_squares(scaled[:, :-1]) > _FULL_RANK_SCALE).all():
        return _fit_independent(scaled, forced, requested)
    scaled, requested = np.repeat(scaled, sizes, axis=0), requested.reshape(-1, count)
    problem_index = np.arange(len(requested))

    # Aliased columns let several subsets span one space. Offering every column of that space, in the
    # formula's order, makes the choice among them that of `lm` and not that of rounding error.
    basis = problem_index[:, None], np.argsort(~requested, axis=1, kind="stable")[:, : forced + sizes - 1]
    basis_vectors = np.where(requested[basis][:, :, None], scaled[basis], 0)
    remainder = eliminate(np.hstack([basis_vectors, scaled]), forced + sizes - 1)[1]
    requested |= sum_squares(remainder[:, :-1]) <= LM_RANK_TOLERANCE**2

    requested_count = requested.sum(axis=1)
    path = _fit_path(scaled, np.argsort(~requested, axis=1, kind="stable")[:, : requested_count.max()])
    return SubsetFits._make(
        part[problem_index, requested_count].reshape(problems, sizes, *part.shape[2:]) for part in path
    )


def _fit_independent(scaled: Floats, forced: int, requested: Bools) -> SubsetFits:
    """Fit the subsets of full-rank problems, with one batched factorisation per size."""
    problem_index, coef, rss = (
        np.arange(len(scaled))[:, None],
        np.zeros(requested.shape),
        np.empty(requested.shape[:2]),
    )
    with_response = np.concatenate([requested, np.ones((*rss.shape, 1), bool)], axis=2)
    for size in range(requested.shape[1]):
        count, columns = forced + size, with_response[:, size].nonzero()[1].reshape(len(scaled), -1)
        factor = compute_qr_triangle(scaled[problem_index, columns].transpose(0, 2, 1))
        solution = np.linalg.solve(factor[:, :count, :count], factor[:, :count, count:])
        coef[problem_index, size, columns[:, :count]] = solution[:, :, 0]
        rss[:, size] = sum_squares(factor[:, count:, count])
    return SubsetFits(requested, coef, rss)

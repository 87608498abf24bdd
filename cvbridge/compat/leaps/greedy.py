"""Forward and backward selection of single columns, on a stack of problems.

Each returns an order of the columns, whose first k are its subset of size k, and that subset's RSS at
position k - 1. Columns that add nothing to the span come last. Ties favour keeping the earlier column.
"""

import numpy as np

from cvbridge.compat.leaps.gram_schmidt import eliminate, make_invertible, normalize, sum_squares, sweep
from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats, Ints, compute_inner_products
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE

_TIE_TOLERANCE = tolerances.LEAST_SQUARES


def select_forward(stack: Floats, max_size: int) -> tuple[Ints, Floats]:
    """Add the column that most lowers the RSS.

    With the chosen columns swept out of column x and of the response r, adding x gains (x'r)^2 / x'x.
    """
    rest, problem_index = stack.copy(), np.arange(len(stack))
    columns, residual = rest[:, :-1], rest[:, -1]
    order, rss = np.empty((len(stack), max_size), np.int64), np.empty((len(stack), max_size))
    for k in range(max_size):
        length = sum_squares(columns)
        gain = compute_inner_products(columns, residual) ** 2 / np.maximum(length, LM_RANK_TOLERANCE**2)
        gain[length <= LM_RANK_TOLERANCE**2] = -1
        gain[problem_index[:, None], order[:, :k]] = -2
        max_gain = gain.max(axis=1, keepdims=True)
        order[:, k] = (gain >= max_gain - _TIE_TOLERANCE * np.abs(max_gain)).argmax(axis=1)
        sweep(rest, normalize(columns[problem_index, order[:, k]], LM_RANK_TOLERANCE))
        rss[:, k] = sum_squares(residual)
    return order, rss


def select_backward(stack: Floats) -> tuple[Ints, Floats]:
    """Drop aliased columns, and then always the column that least raises the RSS.

    Row w of the inverse of R is orthogonal to every column but its own, so dropping that column costs
    (w'z)^2 / w'w, where z = Q'y. Sweeping w out of the other rows gives those of the smaller model.
    """
    problems, count = len(stack), stack.shape[1] - 1
    rows, residual = eliminate(stack, count)
    aliased = rows.diagonal(axis1=1, axis2=2) == 0
    duals = np.linalg.inv(make_invertible(rows)).astype(float, copy=False)
    effects, total = rows[:, :, count], sum_squares(residual[:, 0])
    problem_index, dropped = np.arange(problems), np.zeros((problems, count), bool)
    order, rss = np.empty((problems, count), np.int64), np.empty((problems, count))
    for k in reversed(range(count)):
        cost = compute_inner_products(duals, effects) ** 2 / np.where(dropped, 1, sum_squares(duals))
        priority = np.where(dropped, np.inf, np.where(aliased, -1, cost))
        min_cost = priority.min(axis=1, keepdims=True)
        last = count - 1 - (priority <= min_cost + _TIE_TOLERANCE * np.abs(min_cost))[:, ::-1].argmax(axis=1)
        order[:, k], rss[:, k], dropped[problem_index, last] = last, total, True
        total = total + cost[problem_index, last]
        sweep(duals, normalize(duals[problem_index, last]))
    return order, rss

"""Partial least squares on the singular vectors of X, where its degrees of freedom have a closed form."""

import numpy as np

from cvbridge.core.arrays import Floats, iter_blocks
from cvbridge.models.pls.kernel import from_singular_values

_RELATIVE_STEP = 1e-6


def compute_slopes(values: Floats, y: Floats, ncomp: int) -> Floats:
    """The coefficients on V for responses on U. Both are problems x responses x singular values."""
    directions, loadings = from_singular_values(values, y, ncomp)
    result: Floats = loadings.mT @ directions
    return result


def compute_degrees_of_freedom(values: Floats, y: Floats, ncomp: int) -> Floats:
    """For each response, the trace of d fitted / d y, with 1 for the mean (Kraemer and Sugiyama, 2011).

    `y` is responses x singular values, on U. With one response, the residual is y_i times a polynomial in
    values_i^2 that is orthogonal to the scores. Differentiating that condition gives

        1 + sum_i [1 - (residual_i / y_i) (1 - 2 leverage_i)],

    with the leverages of the scores. Several responses share their components and have no such form, so
    their traces are found by central differences.
    """
    response_count, rank = len(y), len(values)
    if ncomp >= rank:
        return np.full(response_count, 1.0 + rank)
    norms = np.linalg.norm(y, axis=1)
    if response_count > 1:
        steps = _RELATIVE_STEP * np.where(norms > 0, norms, 1.0)
        return np.array([1 + _estimate_trace(values, y, ncomp, j, step) for j, step in enumerate(steps)])
    # The ratio has a limit at y_i = 0. The kernel finds it, since it rounds each element on its own scale.
    y = np.where(y == 0, 1e-50, y / (norms[0] or 1.0))
    directions, loadings = from_singular_values(values, y[None], ncomp)
    scores = directions[0] * values
    ratio = 1 - loadings[0].T @ scores / y
    return np.asarray(1 + (1 - ratio * (1 - 2 * (scores**2).sum(axis=0))).sum(axis=1))


def _estimate_trace(values: Floats, y: Floats, ncomp: int, response: int, step: float) -> float:
    """Estimate the trace of d fitted / d y for `response` by central differences."""
    total = 0.0
    for block in iter_blocks(len(values), len(values) * ncomp):
        coordinates = np.arange(block.start, block.stop)
        indices = np.arange(len(coordinates)), response, coordinates
        perturbation = np.zeros((len(coordinates), *y.shape))
        perturbation[indices] = step
        upper = compute_slopes(values, y + perturbation, ncomp)
        lower = compute_slopes(values, y - perturbation, ncomp)
        total += (upper - lower)[indices] @ values[block]
    return total / (2 * step)

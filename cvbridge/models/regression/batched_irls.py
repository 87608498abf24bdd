"""R's own iteration, from its starting values to its stopping rule, for a batch of refits at once.

A refit that needs more than plain steps, such as step halving or a decision on rank, is left unsolved.
"""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import Bools, Floats
from cvbridge.models.families import Family
from cvbridge.models.regression.factorisation import compute_weighted_grams
from cvbridge.models.regression.irls import GROWTH, compute_relative_change
from cvbridge.models.regression.problem import Problem
from cvbridge.models.regression.row_terms import compute_row_terms, sum_deviances

_NEARLY_CONVERGED = 1e3
"""Within this factor of the stopping rule, the next step is probably the last."""
_MAX_DEVIANCE_INCREASE = 1e-3
_MIN_BINOMIAL_DEVIANCE = 1e-4
"""Below it the classes are separated, and 1 - mu has so few digits that a plain refit is needed."""


class BatchSolution(NamedTuple):
    coefficients: Floats
    """On the factorisation's basis, with a row for each refit."""
    is_solved: Bools
    """False for a refit that is left to the plain algorithm."""
    is_converged: Bools


def run_batched_irls(
    problem: Problem, counts: Floats | Bools, start: Floats | None = None, theta: Floats | None = None
) -> BatchSolution:
    """Refit once for each row of `counts`, which says how often each row of the data is used.

    `start` gives each refit its starting coefficients, and `theta` its negative binomial shape.
    """

    def sum_active_rows(coefficients: Floats | None, with_information: bool) -> tuple[Floats, Floats, Floats]:
        # A column of shapes broadcasts over the rows as one shape does.
        family = (
            problem.family
            if theta is None
            else replace(problem.family, theta=cast(float, theta[active, None]))
        )
        return _sum_rows(problem, family, counts, coefficients, with_information)

    refit_count, control = len(counts), problem.control
    coefficients = np.zeros((refit_count, problem.rank)) if start is None else start.copy()
    is_solved, is_converged = np.zeros((2, refit_count), bool)
    active, skips_information = np.arange(refit_count), False
    previous, information, gradient = sum_active_rows(start, True)
    for iteration in range(1, control.maxit + 1):
        steps, is_stable = _solve_steps(problem, information, gradient)
        coefficients[active] += steps
        deviance, information, gradient = sum_active_rows(coefficients[active], not skips_information)
        changes = compute_relative_change(deviance, previous)
        is_stable &= np.isfinite(changes)
        if problem.family.is_binomial:
            is_stable &= deviance > _MIN_BINOMIAL_DEVIANCE
        if iteration > 1:
            # A diverging iteration multiplies rounding errors, which the plain refit keeps smaller.
            is_stable &= (deviance < previous) | (changes < _MAX_DEVIANCE_INCREASE)
        is_converged[active] = changes < control.epsilon
        is_solved[active] = is_stable & (is_converged[active] | (iteration == control.maxit))
        continues = is_stable & ~is_solved[active]
        if not continues.any():
            break
        previous = deviance[continues]
        if not continues.all():
            active, counts = active[continues], counts[continues]
            information, gradient = information[continues], gradient[continues]
        if skips_information:
            _, information, gradient = sum_active_rows(coefficients[active], True)
        is_as_far_as_full_fit = iteration + 1 == len(problem.solution.changes)
        skips_information = (
            is_as_far_as_full_fit and changes[continues].max() < _NEARLY_CONVERGED * control.epsilon
        )
    return BatchSolution(coefficients, is_solved, is_converged)


def _sum_rows(
    problem: Problem,
    family: Family,
    counts: Floats | Bools,
    coefficients: Floats | None,
    with_information: bool,
) -> tuple[Floats, Floats, Floats]:
    """Sum each refit's deviance, NaN if some mean is invalid, and if requested its information and score.

    With no `coefficients` this is R's start, and the score is that of the whole working response.
    """
    basis, prior, offset = problem.factorisation.basis, problem.response.weights, problem.offset
    (refit_count, row_count), rank = counts.shape, problem.rank
    start_eta = problem.compute_start_eta() if coefficients is None else problem.y

    def sum_block(rows: slice) -> Floats:
        columns, shift = basis[rows].T, 0.0 if offset is None else offset[rows]
        eta = start_eta[rows] if coefficients is None else coefficients @ columns
        if coefficients is not None and offset is not None:
            eta += shift
        terms = compute_row_terms(family, problem.y[rows], eta)
        weights = counts[:, rows] if prior is None else counts[:, rows] * prior[rows]
        sums = np.zeros((refit_count, 1 + rank + rank * rank))
        mu = np.broadcast_to(terms.mu, weights.shape) if weights.dtype == bool else terms.mu
        sums[:, 0] = np.where(terms.is_valid, sum_deviances(family, problem.y[rows], mu, weights), np.nan)
        if with_information:
            weights = weights.astype(float, copy=False)
            score = terms.score if coefficients is not None else terms.score + terms.weight * (eta - shift)
            sums[:, 1 : 1 + rank] = (weights * score) @ columns.T
            sums[:, 1 + rank :] = compute_weighted_grams(columns, weights * terms.weight).reshape(
                refit_count, -1
            )
        return sums

    total = threads.sum_over_blocks(
        sum_block, row_count, max(refit_count, rank * rank // 12), max(128, 8 * rank)
    )
    return total[:, 0], total[:, 1 + rank :].reshape(refit_count, rank, rank), total[:, 1 : 1 + rank]


def _solve_steps(problem: Problem, information: Floats, gradient: Floats) -> tuple[Floats, Bools]:
    """Solve for the steps, and flag those whose variance inflation leaves rounding and rank safe."""
    factorisation = problem.factorisation
    # A preconditioned column has unit length. A refit may keep nothing of it but rounding error.
    diagonal = np.maximum(information.diagonal(0, 1, 2), 0.0 if factorisation.preconditioner is None else 1.0)
    try:
        inverse = np.linalg.inv(information)
    except np.linalg.LinAlgError:
        is_singular = np.linalg.slogdet(information).sign == 0
        inverse = np.linalg.inv(np.where(is_singular[:, None, None], -np.eye(problem.rank), information))
    inflation = inverse.diagonal(0, 1, 2) * diagonal
    max_inflation = min(10 * GROWTH, (factorisation.margin / 4) ** 2)
    is_stable = np.asarray(((inflation > 0.5) & (inflation < max_inflation)).all(axis=1))
    return (inverse @ gradient[:, :, None])[:, :, 0], is_stable

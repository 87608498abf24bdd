"""Refits in which each row counts a given number of times, as in bootstrap samples, for a batch at once."""

from typing import Any

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import Bools, Floats, Ints, iter_blocks
from cvbridge.models.regression.batched_irls import BatchSolution, run_batched_irls
from cvbridge.models.regression.downdate import compute_min_information_share, has_eigenvalues_above
from cvbridge.models.regression.factorisation import compute_weighted_grams
from cvbridge.models.regression.problem import Problem
from cvbridge.models.regression.theta import ThetaLikelihood, alternate_theta_and_means

MAX_BATCHED_THETA = 100
"""Beyond it the likelihood is so flat in theta that rounding can decide when the search stops."""


def refit_with_counts(problem: Problem, counts: Floats | Bools) -> BatchSolution:
    """Refit once for each row of `counts`, which has a column for each row of the data."""
    if problem.family.is_least_squares:
        return _refit_least_squares(problem, counts)
    if problem.estimates_theta:
        blocks = iter_blocks(len(counts), 2 * len(problem.y))
        solutions = [_refit_with_theta(problem, counts[block]) for block in blocks]
        return BatchSolution(*map(np.concatenate, zip(*solutions, strict=True)))
    return run_batched_irls(problem, counts)


def _refit_with_theta(problem: Problem, counts: Floats | Bools) -> BatchSolution:
    """Refit a negative binomial. Only a refit that converges in every respect counts as solved."""
    prior, basis = problem.response.weights, problem.factorisation.basis
    coefficients, is_solved, is_converged = run_batched_irls(problem, counts)

    def predict_means(fits: Ints) -> Floats:
        eta = coefficients[fits] @ basis.T + (0.0 if problem.offset is None else problem.offset)
        return np.where(is_solved[fits, None], problem.family.link_function.inverse(eta), np.nan)

    def refit(fits: Ints, theta: Floats) -> Floats:
        solution = run_batched_irls(problem, counts[fits], coefficients[fits], theta)
        coefficients[fits], is_converged[fits] = solution.coefficients, solution.is_converged
        is_solved[fits] = solution.is_solved & (theta < MAX_BATCHED_THETA)
        return predict_means(fits)

    likelihood = ThetaLikelihood(problem.y, np.multiply(counts, 1.0 if prior is None else prior, dtype=float))
    residual_df = counts.sum(axis=1, dtype=float, where=True if prior is None else prior > 0) - problem.rank
    mu = predict_means(np.arange(len(counts)))
    estimate = alternate_theta_and_means(likelihood, mu, residual_df, problem.control, refit)
    is_solved &= is_converged & estimate.is_converged & ~np.isnan(estimate.theta)
    return BatchSolution(coefficients, is_solved, is_solved)


def _refit_least_squares(problem: Problem, counts: Floats | Bools) -> BatchSolution:
    """With Q the whitened design, C the counts and e the residuals, the change is (Q'CWQ)^-1 Q'CWe."""
    factorisation, weights, rank = problem.factorisation, problem.response.weights, problem.rank
    residuals = problem.y - problem.mu

    def sum_block(rows: slice) -> Any:
        columns = np.vstack((factorisation.whiten_rows(rows), residuals[rows]))
        row_weights = np.multiply(
            counts[:, rows], 1.0 if weights is None else weights[rows], dtype=np.float64
        )
        return compute_weighted_grams(columns, row_weights)

    sums = threads.sum_over_blocks(sum_block, len(residuals), len(counts) + rank * rank // 2, 512)
    grams, gradients = sums[:, :rank, :rank], sums[:, :rank, rank:]
    is_solved = has_eigenvalues_above(grams, compute_min_information_share(factorisation))
    grams[~is_solved] = np.eye(rank)
    steps = np.linalg.solve(grams, gradients)[:, :, 0]
    coefficients = problem.solution.basis_coefficients + steps.dot(factorisation.whitening.T)
    return BatchSolution(coefficients, is_solved, is_solved)

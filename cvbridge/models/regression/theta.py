"""Negative binomial regression with its shape estimated (Venables and Ripley, 2002, section 7.4).

Arrays have a first axis of fits, so that one fit and a batch of refits share the search for theta.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import EPSILON, Bools, Floats, Ints
from cvbridge.core.errors import FitError
from cvbridge.models.families import NEGATIVE_BINOMIAL, Family
from cvbridge.models.regression.irls import Control, IrlsSolution, run_irls
from cvbridge.models.regression.likelihood import compute_negative_binomial_log_densities
from cvbridge.models.response import Response
from cvbridge.models.variances import make_negative_binomial_variance

THETA_NOT_CONVERGED = "did not converge in theta (the counts may vary no more than Poisson counts)"


class ThetaEstimate(NamedTuple):
    theta: Floats
    """NaN where the search failed."""
    information: Floats
    is_converged: Bools


class ThetaLikelihood:
    """The likelihood as a function of theta. Gamma functions are evaluated once for each distinct count."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        self._y, self._weights = y, weights
        self._counts, positions = np.unique(y, return_inverse=True)
        self._count_weights = np.array([np.bincount(positions, row) for row in weights])

    def evaluate(self, fits: Ints, theta: Floats, mu: Floats) -> Floats:
        """Return the log-likelihood of these fits: that of the saturated model, less half the deviance."""
        saturated = compute_negative_binomial_log_densities(theta[:, None], self._counts, self._counts)
        deviances = make_negative_binomial_variance(theta[:, None]).deviance(self._y, mu)
        return np.asarray(
            np.vecdot(self._count_weights[fits], saturated) - np.vecdot(self._weights[fits], deviances) / 2
        )

    def maximise(self, fits: Ints, mu: Floats, max_steps: int) -> ThetaEstimate:
        """Apply Newton's method to each of these fits, from a moment estimate."""
        from scipy.special import digamma, zeta

        weights, count_weights, excess = self._weights[fits], self._count_weights[fits], mu - self._y
        total_weights = weights.sum(axis=1)
        counts, count_weights = np.append(self._counts, 0), np.column_stack((count_weights, -total_weights))
        theta = total_weights / np.vecdot(weights, (self._y / mu - 1) ** 2)
        information, step_counts = np.full(len(fits), np.nan), np.ones(len(fits), np.int64)
        is_active = step_counts < max_steps
        while is_active.any():
            column = np.abs(theta)[:, None]
            total, shifted, ratio = column + mu, column + counts, mu / column
            relative_residuals = excess / total
            score = np.vecdot(count_weights, digamma(shifted)) + np.vecdot(
                weights, relative_residuals - np.log1p(ratio)
            )
            curvature = np.vecdot(weights, (relative_residuals - ratio) / total) - np.vecdot(
                count_weights, zeta(2, shifted)
            )
            steps = score / curvature
            np.copyto(theta, column[:, 0] + steps, where=is_active)
            np.copyto(information, curvature, where=is_active)
            step_counts += is_active
            is_active &= (step_counts < max_steps) & (np.abs(steps) > EPSILON**0.25)
        theta[~((theta > 0) & (theta < np.inf))] = np.nan
        return ThetaEstimate(theta, information, step_counts < max_steps)


def alternate_theta_and_means(
    likelihood: ThetaLikelihood,
    mu: Floats,
    residual_df: Floats,
    control: Control,
    refit: Callable[[Ints, Floats], Floats],
) -> ThetaEstimate:
    """Alternate from the means `mu`. `refit(fits, theta)` returns new means, or NaN to abandon a fit."""
    fits, scale = np.arange(len(mu)), np.sqrt(2 * np.maximum(1, residual_df))
    theta, information, is_converged = likelihood.maximise(fits, mu, control.maxit)
    log_likelihood = likelihood.evaluate(fits, theta, mu)
    continues = ~np.isnan(theta)
    for round_index in range(control.maxit):
        fits, mu, previous_log_likelihood = fits[continues], mu[continues], log_likelihood[continues]
        if not len(fits):
            break
        # As in MASS, theta lags one round behind the means.
        previous_theta = theta[fits]
        if round_index:
            theta[fits], information[fits], is_converged[fits] = likelihood.maximise(fits, mu, control.maxit)
        mu = refit(fits, previous_theta)
        log_likelihood = likelihood.evaluate(fits, theta[fits], mu)
        change = np.abs(log_likelihood - previous_log_likelihood) / scale[fits]
        change += np.abs(theta[fits] - previous_theta)
        theta[fits[np.isnan(change)]] = np.nan
        continues = change > control.epsilon
    else:
        is_converged[fits[continues]] = False
    return ThetaEstimate(theta, information, is_converged)


def fit_negative_binomial(
    x: Floats, response: Response, offset: Floats | None, initial_family: Family, control: Control
) -> tuple[IrlsSolution, Family]:
    """Estimate the coefficients and theta, starting from a fit of `initial_family`."""
    solution = run_irls(x, response, offset, initial_family, control)
    family = replace(initial_family, name=NEGATIVE_BINOMIAL, variance="")
    weights = np.ones(len(x)) if response.weights is None else response.weights

    def refit(_: Ints, theta: Floats) -> Floats:
        nonlocal solution, family
        family = replace(family, theta=float(theta[0]))
        solution = run_irls(x, response, offset, family, control, family.link_function.forward(solution.mu))
        return solution.mu[None]

    residual_df = np.array([np.count_nonzero(weights) - solution.factorisation.rank], float)
    with np.errstate(all="ignore"):
        likelihood = ThetaLikelihood(response.y, weights[None])
        estimate = alternate_theta_and_means(likelihood, solution.mu[None], residual_df, control, refit)
        theta_se = float(1 / np.sqrt(estimate.information[0]))
    if np.isnan(estimate.theta[0]):
        raise FitError('theta could not be estimated from these counts. Try family="poisson".')
    fit_warnings = (
        solution.fit_warnings if estimate.is_converged[0] else (*solution.fit_warnings, THETA_NOT_CONVERGED)
    )
    solution = replace(
        solution,
        fit_warnings=fit_warnings,
        family=family,
        theta_se=theta_se,
        first_theta=initial_family.theta,
    )
    return solution, replace(family, theta=float(estimate.theta[0]))

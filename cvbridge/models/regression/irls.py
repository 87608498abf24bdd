"""Iteratively reweighted least squares (Nelder and Wedderburn, 1972), with R's start, halving and stopping.

Each step regresses z = eta - offset + (y - mu) / slope on the design, with weights w slope^2 / V(mu).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvbridge.core.arrays import EPSILON, Floats
from cvbridge.core.errors import FitError
from cvbridge.models.families import Family
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE, Factorisation, factorise
from cvbridge.models.regression.row_terms import RowTerms, compute_row_terms, sum_deviances
from cvbridge.models.response import Response

NOT_CONVERGED = "did not converge"
AT_BOUNDARY = "stopped at the edge of the valid means"
SATURATED = {"binomial": "has fitted probabilities of 0 or 1", "poisson": "has fitted rates of 0"}
GROWTH = 1e5
"""The largest variance inflation at which cross-products meet the GLM tolerance."""


class Control(NamedTuple):
    epsilon: float = 1e-8
    maxit: int = 25
    start: tuple[float, ...] | None = None
    """Starting coefficients."""
    row_start: str = "etastart"
    """Whether a design's `start_values` are "etastart" or "mustart"."""
    na_action: str = "omit"

    @property
    def rank_tolerance(self) -> float:
        return min(LM_RANK_TOLERANCE, self.epsilon / 1000)


@dataclass(frozen=True, slots=True, eq=False)
class IrlsSolution:
    coefficients: Floats
    """The coefficients, with zero for an aliased column."""
    basis_coefficients: Floats
    """On `factorisation.basis`, from the last full step."""
    eta: Floats
    mu: Floats
    deviance: Any
    factorisation: Factorisation
    working_weights: Floats | None
    """The working weights of the last step, from which `factorisation` was computed."""
    changes: tuple[float, ...] = ()
    """The deviance's relative change at each step."""
    fit_warnings: tuple[str, ...] = ()
    family: Family | None = None
    """The family of the last step, if theta was estimated again after that step."""
    theta_se: float | None = None
    first_theta: float | None = None
    """The initial theta, or None if the initial fit was Poisson."""


def compute_relative_change(deviance: Any, previous: Any) -> Any:
    return abs(deviance - previous) / (abs(deviance) + 0.1)


def compute_working_values(family: Family, y: Floats, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
    """The working residuals, and the working weights before any prior weights."""
    slope = family.link_function.slope(eta, mu)
    return (y - mu) / slope, slope * slope / family.variance_function.evaluate(mu)


def is_saturated(family: Family, mu: Floats) -> Any:
    """Return whether any mean along the last axis is numerically at the boundary of its range."""
    if family.name not in SATURATED:
        return np.False_
    low = mu.min(axis=-1) < 10 * EPSILON
    return low | (mu.max(axis=-1) > 1 - 10 * EPSILON) if family.name == "binomial" else low


def compute_start_eta(family: Family, response: Response) -> Floats:
    """Compute R's default first linear predictor."""
    trials = response.weights if response.trials is None else response.trials
    return family.link_function.forward(family.compute_start_means(response.y, trials))  # type: ignore[no-any-return]


def solve_least_squares(
    x: Floats, response: Response, offset: Floats | None, tolerance: float
) -> IrlsSolution:
    y, weights = response.y, response.weights
    factorisation = factorise(x, weights, tolerance)
    solution, fitted = factorisation.project(y if offset is None else (y.T - offset).T, weights)
    fitted = fitted if offset is None else (fitted.T + offset).T
    if factorisation.rank == len(y):
        # With no residual degrees of freedom the residuals are zero, and not rounding error.
        fitted = y
    residuals = (y - fitted).T
    deviance = np.vecdot(residuals, residuals if weights is None else residuals * weights)
    return IrlsSolution(
        factorisation.to_design_coefficients(solution),
        solution,
        fitted,
        fitted,
        deviance,
        factorisation,
        weights,
    )


def run_irls(
    x: Floats,
    response: Response,
    offset: Floats | None,
    family: Family,
    control: Control,
    eta: Floats | None = None,
    coefficients: Floats | None = None,
) -> IrlsSolution:
    """Iterate from `eta`, or from R's default. Halving the first step needs the `coefficients` of `eta`."""
    if family.is_least_squares:
        return solve_least_squares(x, response, offset, control.rank_tolerance)
    y, prior, shift = response.y, response.weights, 0.0 if offset is None else offset

    def evaluate_means(eta: Floats) -> tuple[RowTerms, float, bool]:
        terms = compute_row_terms(family, y, eta)
        deviance = float(sum_deviances(family, y, terms.mu, prior))
        return terms, deviance, math.isfinite(deviance) and bool(terms.is_valid)

    factorisation: Factorisation | None = None
    with np.errstate(all="ignore"):
        source = "The response has values" if eta is None else "The starting values give means"
        eta = compute_start_eta(family, response) if eta is None else eta
        terms, deviance, is_valid = evaluate_means(eta)
        if not (is_valid and np.isfinite(eta).all()):
            raise FitError(
                f"{source} that the {family.link} link cannot take. Give valid coefficients as start=, or "
                "choose another link."
            )
        changes: list[float] = []
        while len(changes) < control.maxit and not (changes and changes[-1] < control.epsilon):
            weights = terms.weight if prior is None else np.where(prior > 0, terms.weight * prior, 0)
            if not 0 <= (min_weight := weights.min()) <= weights.sum() < math.inf:
                raise FitError(f"The fit diverged under the {family.link} link. Choose another, such as log.")
            target = terms.score / terms.weight
            target += eta if offset is None else eta - offset
            if not min_weight:
                target[weights == 0] = 0
            factorisation = factorise(x, weights, control.rank_tolerance, GROWTH, factorisation)
            solution, fitted = factorisation.project(target, weights)
            previous_eta, previous_coefficients, previous_deviance = eta, coefficients, deviance
            eta, coefficients = fitted + shift, factorisation.to_design_coefficients(solution)
            if family.link == "identity" and np.abs(eta).min() < EPSILON * np.abs(eta).max():
                # Rounding in X beta keeps R's means above zero. Smaller weights would lower the rank.
                eta = x.dot(coefficients) + shift
            terms, deviance, is_valid = evaluate_means(eta)
            halvings = 0
            while not is_valid:
                if previous_coefficients is None or halvings == control.maxit:
                    raise FitError(
                        f"No coefficients were found that keep all means valid under the {family.link} link. "
                        "Give valid coefficients as start=, or choose another link."
                    )
                eta, coefficients = (eta + previous_eta) / 2, (coefficients + previous_coefficients) / 2
                terms, deviance, is_valid = evaluate_means(eta)
                halvings += 1
            changes.append(compute_relative_change(deviance, previous_deviance))
    assert coefficients is not None
    assert factorisation is not None
    mu = terms.mu
    conditions = {
        NOT_CONVERGED: not changes[-1] < control.epsilon,
        AT_BOUNDARY: halvings > 0,
        SATURATED.get(family.name, ""): is_saturated(family, mu),
    }
    fit_warnings = tuple(message for message, applies in conditions.items() if applies)
    return IrlsSolution(
        coefficients,
        solution,
        eta,
        mu,
        deviance,
        factorisation,
        weights,
        tuple(changes),
        fit_warnings,
    )


def solve_regression(
    kind: str, x: Floats, response: Response, offset: Floats | None, family: Family, control: Control
) -> IrlsSolution:
    """Fit from the default start. An "lm" has its own tolerance for rank."""
    if kind == "lm":
        return solve_least_squares(x, response, offset, LM_RANK_TOLERANCE)
    return run_irls(x, response, offset, family, control)

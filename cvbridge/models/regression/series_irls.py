"""R's iteration for many folds of a GLM, without a pass over the rows for each fold.

At every iterate, a fold's coefficients are those of the fit to all rows plus a small change d. The score,
information and deviance of all rows at that point are polynomials in d (`polynomial_sums`), from which the
held-out rows' exact terms are subtracted. That gives the fold's next step s, and R's own stopping test.

Coordinates are whitened, so that the information of all rows is the identity. If a fold's iterate is within
e of R's, its next one is within

    (L e + score error + information error |s|) / lambda

of R's, where lambda is a lower bound on the fold's information. L = ||sum_i sup |w + u' - w' q's| q q'||, for
row weights w and scores u, bounds the derivative of one step. A fold is accepted only if the resulting
intervals decide every stopping test, and bound its predictions' error by a quarter of the GLM tolerance.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cvbridge.core import threads, tolerances
from cvbridge.core.arrays import BLOCK_CELLS, Bools, Floats, Ints, iter_blocks
from cvbridge.models.regression.factorisation import compute_gram, compute_weighted_grams
from cvbridge.models.regression.irls import compute_relative_change
from cvbridge.models.regression.polynomial_sums import RowPolynomials
from cvbridge.models.regression.problem import Problem
from cvbridge.models.regression.row_terms import compute_row_terms, sum_deviances
from cvbridge.resampling.splits import Batch, Splits

MAX_ERROR = tolerances.GLM / 4
"""Of a held-out linear predictor, in units of the link's scale."""
_MIN_INFORMATION = 0.05
_DEVIANCE, _SCORE, _WEIGHT = range(3)
"""Each function's index is its tensor order."""


@dataclass(frozen=True, eq=False)
class Iterate:
    """Some folds at one iterate. Fold j has the linear predictors eta + q'changes[j]."""

    eta: Floats
    q: Floats
    """The whitened design, with a column for each row."""
    splits: Ints
    changes: Floats

    def interpolate(
        self,
        evaluate: Callable[[slice, Floats], Sequence[Floats]],
        orders: Sequence[int],
        radius: float,
        scale: Floats,
    ) -> RowPolynomials:
        """Interpolate functions of the linear predictor, with as many nodes as `radius` needs."""
        reach = radius * float((np.linalg.norm(self.q, axis=0) / scale).max())
        node_count = min(13, 2 + math.ceil(-11 / math.log10(max(min(reach, 1), 1e-4) / 6)))
        return RowPolynomials(
            lambda rows, offsets: evaluate(rows, self.eta[rows] + offsets), orders, self.q, radius, node_count
        )


def compute_link_scale(problem: Problem, eta: Floats) -> Floats:
    """Compute a change of eta over which the family is smooth. A power link is singular at zero."""
    is_power = problem.family.link in ("identity", "inverse", "sqrt", "1/mu^2", "power")
    return np.abs(eta) / 4 if is_power else np.ones(len(eta))


def choose_degree(
    polynomials: RowPolynomials,
    function: int,
    bounds: Floats,
    sizes: Floats,
    budgets: Floats,
    failure_cost: float,
) -> tuple[int, Floats] | None:
    """Choose the degree with the least cost, where a change whose error exceeds its budget costs extra.

    `sizes` are |d| / radius. Returns the degree and each error bound, or None if all failing is cheaper.
    """
    degrees = np.arange(polynomials.max_degree + 1)
    sample = slice(None, None, 1 + len(sizes) // 1000)
    errors = bounds[function, :-1, None] * sizes[sample] ** (degrees[:, None] + 1) + bounds[function, -1]
    failures = len(sizes) * (1 - (errors <= budgets[sample]).mean(axis=1))
    costs = polynomials.estimate_costs(function, len(sizes)) + failure_cost * failures
    degree = 1 + int(costs[1:].argmin())
    if not costs[degree] < failure_cost * len(sizes):
        return None
    return degree, bounds[function, degree] * sizes ** (degree + 1) + bounds[function, -1]


class SeriesIteration:
    def __init__(self, problem: Problem, splits: Splits) -> None:
        self._problem, self._splits, self._is_active = problem, splits, np.ones(len(splits), bool)
        self._prior = np.ones(splits.n) if problem.response.weights is None else problem.response.weights
        self._q = problem.factorisation.whiten_rows(slice(None))
        self._changes = np.zeros((len(splits), problem.rank))
        self._errors, self._deviances, self._deviance_errors = np.zeros((3, len(splits)))
        self._derivative = 1.0
        """L at the previous step, which indicates how much the changes still move."""
        iteration_count = len(problem.solution.changes)
        self._refit_cost = splits.n * (iteration_count + 1) * (20 + 0.04 * problem.rank**2)
        """In nanoseconds, like `RowPolynomials.estimate_costs`."""
        lengths = np.linalg.norm(self._q, axis=0) / compute_link_scale(problem, problem.solution.eta)
        # The predictions on all rows enter the adjusted risk, so they count by their root mean square.
        self._final_budgets = MAX_ERROR / np.maximum(
            self._find_test_maxima(lengths), np.sqrt(np.mean(lengths**2))
        )

    def _find_test_maxima(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values[self._splits.rows], self._splits.starts[:-1])

    def iter_converged(self) -> Iterator[Iterate]:
        """Yield the folds that meet R's stopping rule at each iterate. All others need another method."""
        try:
            self._take_first_step()
            for iteration in range(
                1, min(self._problem.control.maxit, len(self._problem.solution.changes) + 2) + 1
            ):
                yield from self._advance(iteration)
                if not self._is_active.any():
                    return
        except np.linalg.LinAlgError:
            return

    def _whiten(self, weights: Floats) -> Floats:
        """Change coordinates so that the information under `weights` is the identity."""
        factor = np.linalg.cholesky(compute_gram(self._q.T, weights * self._prior)).astype(float)
        inverse = np.linalg.inv(factor)
        for rows in iter_blocks(self._splits.n, len(factor), 256):
            self._q[:, rows] = inverse @ self._q[:, rows]
        self._changes = self._changes @ factor
        self._errors *= np.linalg.norm(factor, 2)
        return factor

    def _run_on_batches(self, function: Callable[[Batch], None]) -> None:
        rank = self._problem.rank
        batches = self._splits.iter_batches(
            max(16, BLOCK_CELLS // rank**2), 2 * BLOCK_CELLS // rank, self._is_active
        )
        threads.sum_in_threads(function, list(batches))

    def _compute_test_terms(self, batch: Batch) -> tuple[Floats, Floats, Floats, Floats]:
        """Compute the held-out rows' q, and their deviance, score and weight at their own fold's iterate."""
        q = self._q.T[batch.rows]
        eta = self._eta[batch.rows] + (q @ self._changes[batch.splits, :, None])[:, :, 0]
        weights = np.where(batch.is_real, self._prior[batch.rows], 0)
        deviance, score, weight = self._evaluate_rows(batch.rows, eta, weights)
        return q, deviance, score, weight

    def _solve(
        self, batch: Batch, information: Floats, gradient: Floats, error: Floats
    ) -> tuple[Floats, Floats]:
        """Solve for the steps, and bound each information below. A fold without enough is deactivated."""
        identity = np.eye(gradient.shape[1])
        deviation = (information - identity).reshape(len(gradient), -1)
        smallest = 1 - np.sqrt(np.vecdot(deviation, deviation)) - error
        is_safe = smallest > max(_MIN_INFORMATION, (2 / self._problem.factorisation.margin) ** 2)
        if not is_safe.all():
            self._is_active[batch.splits[~is_safe]] = False
            information = np.where(is_safe[:, None, None], information, identity)
        return np.linalg.solve(information, gradient[:, :, None])[:, :, 0].astype(float, copy=False), smallest

    def _take_first_step(self) -> None:
        """R's start is the same in every fold, so this step is exact."""
        problem = self._problem
        self._eta, shift = problem.compute_start_eta(), 0.0 if problem.offset is None else problem.offset
        terms = compute_row_terms(problem.family, problem.y, self._eta)
        self._whiten(terms.weight)
        targets = self._eta - shift
        step, total_deviance = (
            self._q @ ((terms.score + terms.weight * targets) * self._prior),
            sum_deviances(problem.family, problem.y, terms.mu, problem.response.weights),
        )

        def step_batch(batch: Batch) -> None:
            q, deviance, score, weight = self._compute_test_terms(batch)
            gradient = step - ((score + weight * targets[batch.rows])[:, None] @ q)[:, 0]
            information = np.eye(len(step)) - (q.mT * weight[:, None]) @ q
            self._changes[batch.splits] = self._solve(batch, information, gradient, np.zeros(1))[0] - step
            self._deviances[batch.splits] = total_deviance - deviance.sum(axis=1)

        self._run_on_batches(step_batch)
        self._eta = step @ self._q + shift

    def _evaluate_rows(self, rows: slice | Ints, eta: Floats, weights: Floats | None = None) -> list[Floats]:
        """Compute the weighted deviance, score and weight. By default the weights are the prior ones."""
        family, y = self._problem.family, self._problem.y[rows]
        terms = compute_row_terms(family, y, eta)
        values = [family.variance_function.deviance(y, terms.mu), terms.score, terms.weight]
        if not np.all(terms.is_valid):
            return [np.full(eta.shape, np.nan)] * len(values)
        if weights is None and self._problem.response.weights is None:
            return values
        return [value * (self._prior[rows] if weights is None else weights) for value in values]

    def _advance(self, iteration: int) -> Iterator[Iterate]:
        """Apply the stopping test to the active folds, and take the next step for those that fail it."""
        terms = compute_row_terms(self._problem.family, self._problem.y, self._eta)
        self._whiten(terms.weight)
        step, scale = self._q @ (terms.score * self._prior), compute_link_scale(self._problem, self._eta)
        lengths = np.linalg.norm(self._q, axis=0) / scale
        distances = np.linalg.norm(self._changes, axis=1) + self._errors
        self._is_active &= distances * lengths.max() < 1
        if not self._is_active.any():
            return
        radius = max(distances[self._is_active].max(), 1e-4 / lengths.max())
        current = Iterate(self._eta, self._q, np.empty(0, np.int64), self._changes)
        polynomials = current.interpolate(self._evaluate_rows, (0, 1, 2), radius, scale)
        bounds, sizes = polynomials.compute_bounds(), distances / radius
        is_converged = self._apply_stopping_test(iteration, polynomials, bounds, sizes, step)
        if is_converged.any():
            is_accurate = self._errors * self._find_test_maxima(lengths) <= MAX_ERROR
            is_accurate &= self._errors * np.sqrt(np.mean(lengths**2)) <= MAX_ERROR
            accepted = np.flatnonzero(is_converged & is_accurate)
            yield Iterate(self._eta, self._q, accepted, self._changes[accepted])
        if self._is_active.any():
            self._take_step(iteration, polynomials, bounds, sizes, step)

    def _choose_degree(
        self, polynomials: RowPolynomials, function: int, bounds: Floats, sizes: Floats, budgets: Floats
    ) -> tuple[int, Floats]:
        active, errors = self._is_active, np.zeros(len(sizes))
        chosen = choose_degree(
            polynomials, function, bounds, sizes[active], budgets[active], self._refit_cost
        )
        if chosen is None:
            self._is_active[:] = False
            return 0, errors
        errors[active] = chosen[1]
        return chosen[0], errors

    def _apply_stopping_test(
        self, iteration: int, polynomials: RowPolynomials, bounds: Floats, sizes: Floats, step: Floats
    ) -> Bools:
        """Update the deviances, deactivate the folds that take no further step, and flag convergence."""
        epsilon, previous = self._problem.control.epsilon, self._deviances.copy()
        # The deviance must resolve this test and the next, given how far the full fit is from the threshold.
        nearby = [*self._problem.solution.changes, 0.0, 0.0, 0.0][iteration - 1 : iteration + 1]
        margin = max(min(abs(change - epsilon) for change in nearby), epsilon / 4)
        budgets = np.full(len(sizes), margin / 30 * (abs(self._problem.solution.deviance) + 0.1))
        degree, self._remainders = self._choose_degree(polynomials, _DEVIANCE, bounds, sizes, budgets)
        if not self._is_active.any():
            return self._is_active
        sum_all_rows, gradient_bounds = polynomials.expand({_DEVIANCE: degree}), np.zeros(len(sizes))

        def update_batch(batch: Batch) -> None:
            q, deviance, score, _ = self._compute_test_terms(batch)
            all_rows = sum_all_rows(self._changes[batch.splits])[_DEVIANCE]
            self._deviances[batch.splits] = all_rows - deviance.sum(axis=1)
            gradient_bounds[batch.splits] = np.linalg.norm(step - (score[:, None] @ q)[:, 0], axis=1)

        self._run_on_batches(update_batch)
        errors = self._remainders + 2 * (gradient_bounds + bounds[_SCORE, 0] * sizes) * self._errors
        changes = compute_relative_change(self._deviances, previous)
        uncertainty = (1 + epsilon) * (errors + self._deviance_errors) / (np.abs(self._deviances) + 0.1)
        is_converged: Bools = self._is_active & (changes + uncertainty < epsilon)
        self._is_active &= changes - uncertainty > epsilon
        return is_converged

    def _take_step(
        self, iteration: int, polynomials: RowPolynomials, bounds: Floats, sizes: Floats, step: Floats
    ) -> None:
        derivative, curvature = _bound_step_derivative(polynomials, step)
        step_sizes = np.linalg.norm(step) + min(0.01, self._derivative) * sizes * polynomials.radius
        self._derivative = derivative
        budgets = self._final_budgets * _estimate_error_allowance(self._problem, iteration, curvature) / 3
        score_degree, score_errors = self._choose_degree(polynomials, _SCORE, bounds, sizes, budgets)
        if not self._is_active.any():
            return
        weight_degree, weight_errors = self._choose_degree(
            polynomials, _WEIGHT, bounds, sizes, budgets / step_sizes
        )
        if not self._is_active.any():
            return
        sum_all_rows = polynomials.expand({_SCORE: score_degree, _WEIGHT: weight_degree})

        def step_batch(batch: Batch) -> None:
            splits, errors = batch.splits, self._errors[batch.splits]
            q, _, score, weight = self._compute_test_terms(batch)
            sums = sum_all_rows(self._changes[splits])
            gradient = sums[_SCORE] - (score[:, None] @ q)[:, 0]
            information = sums[_WEIGHT] - (q.mT * weight[:, None]) @ q
            steps, smallest = self._solve(
                batch, information, gradient, weight_errors[splits] + curvature * errors
            )
            gradient_bounds = np.linalg.norm(gradient, axis=1) + score_errors[splits]
            gradient_bounds += bounds[_SCORE, 0] * errors / polynomials.radius
            self._deviance_errors[splits] = self._remainders[splits] + 2 * gradient_bounds * errors
            step_errors = score_errors[splits] + weight_errors[splits] * np.linalg.norm(steps, axis=1)
            steps -= step
            growth = derivative + curvature * (np.linalg.norm(steps, axis=1) + step_errors + 2 * errors)
            self._errors[splits] = (growth * errors + step_errors) / smallest
            self._changes[splits] += steps

        self._run_on_batches(step_batch)
        self._eta = self._eta + step @ self._q


def _bound_step_derivative(polynomials: RowPolynomials, step: Floats) -> tuple[float, float]:
    """Bound L for the step of all rows, and its increase for each unit by which a fold's step differs."""

    def sum_block(rows: slice, coefficients: Floats, z: Floats) -> Floats:
        norms, values = polynomials.norms[rows], coefficients[_SCORE:, :-2]
        slopes = values[:, 1:] * np.arange(1, values.shape[1])[:, None] / (norms * polynomials.radius)
        non_canonical = np.abs(values[1, :-1] + slopes[0]).sum(axis=0)
        weight_slopes = np.abs(slopes[1]).sum(axis=0) * norms
        return compute_weighted_grams(
            z, norms**2 * [non_canonical + weight_slopes * np.abs(step @ z), weight_slopes]
        )

    derivative, curvature = np.linalg.eigvalsh(polynomials.sum_blocks(sum_block))[:, -1]
    return float(derivative), float(curvature)


def _estimate_error_allowance(problem: Problem, iteration: int, curvature: float) -> float:
    """Estimate by how much the later steps shrink an error of this one. It affects only the speed."""
    changes = np.maximum(problem.solution.changes[iteration:], np.finfo(float).tiny)
    step_sizes = (
        np.sqrt(changes[1:] / max(changes[0], problem.solution.changes[1])) if len(changes) else changes
    )
    factors = np.clip(10 * step_sizes, 0.02 if problem.family.is_canonical else 0.5, 2)
    if problem.family.is_canonical:
        whitened_steps = np.sqrt(changes[1:] * (abs(problem.solution.deviance) + 0.1))
        factors = np.minimum(factors, np.maximum(3 * curvature * whitened_steps, 1e-3))
    return float(1 / factors.prod() / (1 + len(factors)))

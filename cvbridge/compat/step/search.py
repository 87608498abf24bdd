"""One stepwise search, as R's `step` runs it: score every move of one term, take the best, and refit."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cvbridge.compat.leaps.learner import build_weighted_columns
from cvbridge.compat.step.scope import StepScope, Term, get_term_sets
from cvbridge.core import parallel
from cvbridge.core.arrays import Bools, Floats, compute_qr_triangle
from cvbridge.core.errors import FitError, InputError
from cvbridge.formula.design import Design
from cvbridge.inference.selection.rewriting import rewrite_design
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE
from cvbridge.models.regression.fit import Regression
from cvbridge.models.regression.irls import solve_least_squares
from cvbridge.models.response import Response

SATURATED_MODEL = "skipped a term that would leave no residual degrees of freedom"
_AIC_INCREASE_TOLERANCE = 1e-7
"""R continues after a step that raises the AIC by less than this."""
_TIE_TOLERANCE = 1e-9


class StepRecord(NamedTuple):
    change: str
    df_residual: int
    deviance: float
    aic: float


class StepPath(NamedTuple):
    fit: Regression
    steps: list[StepRecord]
    fit_warnings: tuple[str, ...]


class _Move(NamedTuple):
    term: Term
    sign: str
    label: str
    rank: int
    """The change in rank, and then in AIC."""
    aic: float


@dataclass(frozen=True, eq=False)
class StepSearch:
    scope: StepScope
    k: float
    scale: float
    max_steps: int

    def extract_aic(self, fit: Regression) -> float:
        """R's `extractAIC`, except that R counts each row of zero weight as a row and as a parameter."""
        n, edf = fit.nobs, fit.rank
        if fit.kind == "lm":
            return (
                self._compute_minus_two_log_likelihood(fit, fit.deviance)
                + self.k * edf
                - (n if self.scale else 0)
            )
        return self.k * edf - 2 * fit.log_likelihood if fit.kind == "glm_nb" else fit.aic + (self.k - 2) * edf

    def _compute_minus_two_log_likelihood(self, fit: Regression, deviance: float) -> float:
        """-2 log L, up to a constant, of a neighbour of `fit`. It uses the fit's dispersion and theta."""
        if self.scale or fit.family.name != "gaussian":
            return deviance / (self.scale or fit.dispersion)
        return fit.nobs * math.log(deviance / fit.nobs) if deviance > 0 else -math.inf

    def run(self, start: Regression, scope_design: Design, n_jobs: int | None) -> StepPath:
        """From `start`, among the models that can be written on the data of `scope_design`."""
        fit, steps, fit_warnings = (
            start,
            [StepRecord("", start.df_residual, start.deviance, self.extract_aic(start))],
            set(),
        )
        if not start.df_residual or not math.isfinite(steps[0].aic):
            raise FitError(
                "The starting model has no finite AIC: it leaves no residual degrees of freedom, fits "
                "perfectly, or has no likelihood. Start from a smaller model, of a family that is not quasi."
            )
        while len(steps) <= self.max_steps:
            terms = fit.design.spec.terms
            moves = self._score_moves(fit, fit.design, self.scope.find_droppable_terms(terms), "-", n_jobs)
            # R first drops the terms that add nothing to the span, from the last.
            move = next((move for move in reversed(moves) if not move.rank), None)
            if move is None:
                if addable := self.scope.find_addable_terms(terms):
                    design = rewrite_design(
                        scope_design, self.scope.toggle_terms(terms, addable).format_formula()
                    )
                    moves += self._score_moves(fit, design, addable, "+", n_jobs)
                if any(move.rank >= fit.df_residual for move in moves):
                    fit_warnings.add(SATURATED_MODEL)
                moves = [move for move in moves if move.rank and move.rank < fit.df_residual and move.aic < 0]
                if not moves:
                    break
                min_aic = min(move.aic for move in moves)
                move = next(move for move in moves if move.aic <= min_aic + _TIE_TOLERANCE)
            fit = fit.refit(
                rewrite_design(scope_design, self.scope.toggle_terms(terms, [move.term]).format_formula())
            )
            steps.append(
                StepRecord(f"{move.sign} {move.label}", fit.df_residual, fit.deviance, self.extract_aic(fit))
            )
            if not -math.inf < steps[-1].aic < steps[-2].aic + _AIC_INCREASE_TOLERANCE:
                break
        return StepPath(fit, steps, (*fit_warnings, *fit.get_fit_warnings()))

    def _score_moves(
        self, fit: Regression, design: Design, terms: list[Term], sign: str, n_jobs: int | None
    ) -> list[_Move]:
        """Score adding or dropping each term. As in R, other columns are recoded only after a move."""
        if not terms:
            return []
        starts = design.layout.starts
        numbers = {term: number for number, term in enumerate(get_term_sets(design.spec.terms))}
        order = (self.scope.upper if sign == "+" and self.scope.upper else design.spec.terms).labels
        masks = np.ones((1 + len(terms), starts[-1]), bool)
        for row, term in enumerate(terms, 1):
            columns = slice(starts[numbers[term]], starts[numbers[term] + 1])
            masks[:, columns], masks[row, columns] = sign == "-", sign == "+"
        if fit.family.is_least_squares:
            # Every neighbour's fit needs only the triangle of one factorisation.
            triangle = compute_qr_triangle(build_weighted_columns(fit, design.x))
            solve, n_jobs = partial(_solve_compressed, fit, triangle), 1
        else:
            solve = partial(_solve_iteratively, fit, design.x)
        (rank, deviance), *neighbours = parallel.map_parallel(solve, list(masks), "Scoring terms", n_jobs)
        return [
            _Move(
                term,
                sign,
                ":".join(sorted(term, key=order.index)),
                new_rank - rank,
                self._compute_minus_two_log_likelihood(fit, new_deviance)
                - self._compute_minus_two_log_likelihood(fit, deviance)
                + self.k * (new_rank - rank),
            )
            for term, (new_rank, new_deviance) in zip(terms, neighbours, strict=True)
        ]


def _solve_compressed(fit: Regression, triangle: Floats, columns: Bools) -> tuple[int, float]:
    tolerance = LM_RANK_TOLERANCE if fit.kind == "lm" else fit.control.rank_tolerance
    solution = solve_least_squares(
        triangle[:, :-1][:, columns], Response(triangle[:, -1], None), None, tolerance
    )
    return solution.factorisation.rank, float(solution.deviance)


def _solve_iteratively(fit: Regression, x: Floats, columns: Bools) -> tuple[int, float]:
    try:
        solution = fit.solve(x[:, columns])
    except InputError as error:
        raise type(error)(f"A model one term from {fit.formula} cannot be fitted.\n{error}") from None
    return solution.factorisation.rank, float(solution.deviance)

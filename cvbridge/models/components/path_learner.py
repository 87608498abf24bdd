"""A component regression for all splits and all component counts, in one pass over the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from cvbridge.core import parallel
from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.data.values import Value
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.models.components.solver import NO_ROWS, ComponentSolution, RowSelector, Solver
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.splits import Splits

LACKS_COMPONENTS = "ran out of components (the missing ones change nothing)"
_MIN_BATCH_SIZE = 32


class _ComponentModel(Protocol):
    """The part of `ComponentFit` that its learner uses."""

    @property
    def design(self) -> Design: ...

    @property
    def y(self) -> Floats: ...

    @property
    def ncomp(self) -> int: ...

    def get_row_values(self, given: Any, name: str) -> Value: ...

    def select_response(self, values: Floats) -> Floats: ...

    def make_solver(self, order: Ints | None) -> Solver: ...

    def with_ncomp(self, ncomp: int) -> Any: ...

    def with_every_count(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class ComponentPathLearner:
    """Predicts one response with 0, 1, ... components, for use with these `splits`."""

    fit: _ComponentModel
    splits: Splits
    parameter = "ncomp"

    @property
    def y(self) -> Floats:
        return self.fit.y

    @property
    def values(self) -> range:
        return range(self.fit.ncomp + 1)

    @property
    def outputs(self) -> int:
        return len(self.values)

    def get_row_values(self, given: Any, name: str) -> Value:
        return self.fit.get_row_values(given, name)

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        model = self.fit.with_every_count()
        predictions: FoldPredictions = model.predict_fold(train_indices, test_indices, predict_all_rows)
        return predictions

    def compute_training_scores(self, score: Score) -> Floats:
        """Score the full fit with each count."""
        (solution,) = self._solver.solve([NO_ROWS], self.fit.ncomp)
        return np.asarray(self._score_all_rows(score, solution, 0.0, slice(None)))

    def fill_out_of_fold(self, out_of_fold: OutOfFold, counts: int | slice = slice(None)) -> None:
        """Apply only where a training design is its rows of the full one: the fit varies by basis."""
        fit, splits = self.fit, self.splits
        if fit.design.dependence is not Dependence.ROW or splits.trains is not None:
            return
        blocks = list(iter_blocks(len(splits), fit.ncomp * fit.design.x.shape[1], _MIN_BATCH_SIZE))
        select_test_rows = splits.get_test_indices if self._order is None else splits.get_test_slice
        for block in parallel.show_progress(blocks, len(blocks), "Fitting components"):
            split_indices = range(block.start, block.stop)
            left_out: list[RowSelector] = [select_test_rows(split) for split in split_indices]
            solutions = self._solver.solve(left_out, fit.ncomp)
            test_predictions = self._predict_row_sets(solutions, left_out)
            for split, predictions, solution in zip(split_indices, test_predictions, solutions, strict=True):
                out_of_fold.predictions[splits.get_test_slice(split)] = predictions[:, counts]
                if solution.lacks_components:
                    out_of_fold.record_warning(LACKS_COMPONENTS, [split])
                if out_of_fold.score:
                    errors = predictions.T - fit.y[splits.get_test_indices(split)]
                    out_of_fold.all_rows_scores[split] = self._score_all_rows(
                        out_of_fold.score, solution, np.vecdot(errors, errors), counts
                    )
        out_of_fold.pending[:] = False

    @cached_property
    def _order(self) -> Ints | None:
        """Where the test sets partition the rows, the order that makes each one contiguous."""
        splits = self.splits
        is_partition = splits.repeat_count == 1 and len(splits.rows) == splits.n and splits.trains is None
        return splits.rows if is_partition else None

    @cached_property
    def _solver(self) -> Solver:
        return self.fit.make_solver(self._order)

    def _predict(self, solution: ComponentSolution, rows: RowSelector) -> Floats:
        return self.fit.select_response(solution.predict_each(self._solver.x[rows]) + self._solver.y_centre)

    def _predict_row_sets(
        self, solutions: list[ComponentSolution], row_sets: list[RowSelector]
    ) -> list[Floats]:
        predictions = [np.empty(0)] * len(solutions)

        def predict_rows(index: int) -> None:
            predictions[index] = self._predict(solutions[index], row_sets[index])

        self._solver.visit_row_sets(predict_rows, row_sets)
        return predictions

    def _score_all_rows(
        self, score: Score, solution: ComponentSolution, test_rss: Floats | float, counts: int | slice
    ) -> Any:
        """Squared error needs no pass over the rows if the solver has the training sum of squares."""
        if score.loss.is_squared_error and solution.training_rss is not None:
            return (self.fit.select_response(solution.training_rss) + test_rss)[counts] / self.splits.n
        predictions = self._predict(solution, slice(None))[:, counts]
        if self._order is not None:
            predictions[self._order] = predictions.copy()
        return score.evaluate(predictions.T)

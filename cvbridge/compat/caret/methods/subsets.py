"""The methods leapForward and leapBackward."""

from typing import ClassVar

from cvbridge.compat.caret import r_differences
from cvbridge.compat.caret.methods.base import Candidate, Grid, Method, ResampleOutputs, predict_with_fit
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.compat.leaps.column_subset import fit_column_subset
from cvbridge.compat.leaps.learner import SubsetLearner
from cvbridge.core.arguments import validate_integer
from cvbridge.core.arrays import Floats
from cvbridge.models.families import GAUSSIAN
from cvbridge.models.regression.fit import LOST_RANK, Regression
from cvbridge.models.regression.irls import Control
from cvbridge.models.response import Coding
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.splits import Splits


class SubsetMethod(Method[Regression]):
    """A greedy search for `nvmax` columns. A size beyond the predictors' rank repeats the largest model."""

    intercept_advice = "Remove it, or use best_subsets."
    direction: ClassVar[str]

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("nvmax",)

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        return [{"nvmax": size} for size in range(2, tune_length + 2)]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        return {"nvmax": validate_integer(candidate["nvmax"], "nvmax", 1)}

    def count_fits(self, grid: Grid) -> int:
        return 1

    def _make_learner(self, data: TrainingData, max_size: int, n_jobs: int | None = None) -> SubsetLearner:
        fit = Regression.from_design("lm", data.design, GAUSSIAN, Coding(), Control())
        sizes = range(1, max(1, min(max_size, fit.rank - 1)) + 1)
        return SubsetLearner(fit, self.direction, ("(Intercept)",), sizes, n_jobs)

    def fit(self, data: TrainingData, candidate: Candidate) -> Regression:
        learner = self._make_learner(data, candidate["nvmax"])
        return fit_column_subset(learner.fit, learner.search_fit(learner.fit).included[-1].nonzero()[0])

    def predict(self, model: Regression, predictors: Predictors, candidate: Candidate) -> Floats:
        return predict_with_fit(model, predictors)

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        # Centring and scaling change neither the search nor the fits.
        learner = self._make_learner(data, grid[-1]["nvmax"], n_jobs)
        predictions = predict_out_of_fold(learner, splits, n_jobs=n_jobs).predictions
        outputs = [predictions[:, [min(candidate["nvmax"], learner.outputs) - 1]] for candidate in grid]
        is_dependent = learner.fit.aliased.any() or (
            LOST_RANK in predict_out_of_fold(learner.fit, splits, n_jobs=n_jobs, quiet=True).fit_warnings
        )
        return ResampleOutputs(outputs, [r_differences.REORDERED_COLUMNS] if is_dependent else [])


class ForwardSelection(SubsetMethod):
    direction = "forward"


class BackwardSelection(SubsetMethod):
    direction = "backward"

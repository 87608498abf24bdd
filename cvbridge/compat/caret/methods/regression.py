"""The methods lm, glm, lmStepAIC and glmStepAIC."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from cvbridge.compat.caret import r_differences
from cvbridge.compat.caret.methods.base import (
    Candidate,
    Grid,
    Method,
    Predictions,
    ResampleOutputs,
    decode_two_classes,
    predict_with_fit,
)
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.compat.step.scope import as_scope
from cvbridge.compat.step.search import StepSearch
from cvbridge.core.arguments import validate_choice, validate_flag, validate_integer, validate_number
from cvbridge.core.arrays import Bools, Floats
from cvbridge.core.errors import InputError
from cvbridge.models.families import Family, as_family
from cvbridge.models.regression.fit import Regression
from cvbridge.models.regression.irls import Control
from cvbridge.models.response import Coding
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.splits import Splits

_STEP_ARGUMENTS = ("direction", "k", "steps", "trace")


def _has_training_set_without(is_member: Bools, splits: Splits) -> bool:
    if splits.trains is not None:
        return not all(is_member[train].any() for train in splits.trains)
    test_counts = np.add.reduceat(is_member[splits.rows], splits.starts[:-1], dtype=np.int64)
    return bool((test_counts == is_member.sum()).any())


class RegressionMethod(Method[Regression]):
    """The behaviour that the four methods share."""

    accepts_offset = True
    kind = "lm"

    def get_family(self, data: TrainingData) -> Family:
        name = self.arguments.get("family", "gaussian" if data.levels is None else "binomial")
        family = as_family(name, self.arguments.get("link"))
        if data.levels is not None and not family.is_binomial:
            raise InputError(f"The outcome has classes, so family must be binomial, not {name!r}.")
        return family

    def fit_all_columns(self, data: TrainingData, candidate: Candidate) -> Regression:
        design = (
            data.design if candidate.get("intercept", data.has_intercept) else data.design_without_intercept
        )
        control = Control(maxit=validate_integer(self.arguments.get("maxit", Control().maxit), "maxit", 1))
        return Regression.from_design(self.kind, design, self.get_family(data), Coding(), control)

    def fit(self, data: TrainingData, candidate: Candidate) -> Regression:
        return self.fit_all_columns(data, candidate)

    def predict(self, model: Regression, predictors: Predictors, candidate: Candidate) -> Floats:
        return predict_with_fit(model, predictors)

    def _predict_outputs(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> Sequence[Floats]:
        return super().predict_resamples(data, grid, splits, n_jobs).outputs

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        differences = []
        if data.predictors.offset is not None:
            differences.append(r_differences.IGNORED_OFFSET)
        if not data.has_intercept:
            differences.append(r_differences.IGNORED_NO_INTERCEPT)
        if data.levels is not None and _has_training_set_without(data.y == 0, splits):
            differences.append(r_differences.SWAPPED_CLASS)
        return ResampleOutputs(self._predict_outputs(data, grid, splits, n_jobs), differences)

    def decode(self, outputs: Floats) -> Predictions:
        if self.levels is None:
            return super().decode(outputs)
        return decode_two_classes(outputs[:, 0], tie_code=1)


class FullModelMethod(RegressionMethod):
    """A regression on every column, which takes the engine's fast paths."""

    def _predict_outputs(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> Sequence[Floats]:
        # Scaling never changes the fit, and centring changes it only without an intercept.
        has_intercept = all(candidate.get("intercept", data.has_intercept) for candidate in grid)
        if "center" in data.pre_process and not has_intercept:
            return super()._predict_outputs(data, grid, splits, n_jobs)
        fits = (self.fit(data, candidate) for candidate in grid)
        return [predict_out_of_fold(fit, splits, n_jobs=n_jobs).predictions[:, None] for fit in fits]


class LinearModel(FullModelMethod):
    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("intercept",)

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        return [{"intercept": data.has_intercept}]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        return {"intercept": validate_flag(candidate["intercept"], "intercept")}


class GeneralizedLinearModel(FullModelMethod):
    argument_names = ("family", "link", "maxit")
    max_class_count = 2
    kind = "glm"


class StepwiseLinearModel(RegressionMethod):
    """`MASS::stepAIC` over the columns of the model matrix, from the full model."""

    argument_names: ClassVar[tuple[str, ...]] = _STEP_ARGUMENTS

    def fit(self, data: TrainingData, candidate: Candidate) -> Regression:
        start, arguments = self.fit_all_columns(data, candidate), self.arguments
        direction = validate_choice(
            arguments.get("direction", "backward"), "direction", ("both", "backward", "forward")
        )
        if (penalty := validate_number(arguments.get("k", 2), "k")) < 0:
            raise InputError(f"k must not be negative, and it is {penalty:g}. k=2 gives AIC.")
        scope, _ = as_scope(None, direction, start.design.spec.terms, start.design.data)
        search = StepSearch(scope, penalty, 0, validate_integer(arguments.get("steps", 1000), "steps"))
        return search.run(start, start.design, 1).fit


class StepwiseGeneralizedLinearModel(StepwiseLinearModel):
    argument_names = ("family", "link", *_STEP_ARGUMENTS)
    max_class_count = 2
    kind = "glm"

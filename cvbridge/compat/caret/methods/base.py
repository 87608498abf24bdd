"""What `train` needs from a model, and the learner that refits any such model in each resample."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import DataError, InputError, format_list, suggest_name, warn
from cvbridge.data.values import Value
from cvbridge.models.fit import Fit
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.splits import Splits

type Candidate = Mapping[str, Any]
"""A value for each tuning parameter."""
type Grid = Sequence[Candidate]

PROBABILITY_TIE = 1e-13
"""A probability this close to 0.5 is a tie between two classes, whatever the rounding."""


class Predictions(NamedTuple):
    values: Floats
    """Numbers, or class codes from 0."""
    probabilities: Floats | None = None
    """A column for each class."""


class ResampleOutputs(NamedTuple):
    outputs: Sequence[Floats]
    """Each candidate's outputs, aligned with the splits' test rows."""
    r_differences: Sequence[str] = ()
    """The reasons why caret's would differ."""


@dataclass(frozen=True, eq=False)
class Method[Model](ABC):
    """A model under caret's `name`, with the further `arguments` that were given to `train`.

    `predict` and `predict_resamples` give raw outputs, a matrix with `count_outputs` columns, which `decode`
    converts to predictions.
    """

    name: str
    arguments: Mapping[str, Any]
    levels: tuple[str, ...] | None
    """The outcome's classes. None for regression."""

    argument_names: ClassVar[tuple[str, ...] | None] = ()
    """None leaves the validation of `arguments` to the model."""
    max_class_count: ClassVar[float] = 0
    accepts_weights: ClassVar[bool] = True
    accepts_offset: ClassVar[bool] = False
    intercept_advice: ClassVar[str | None] = None
    """The fix for a formula without an intercept, if the method cannot follow one."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("parameter",)

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        return [{"parameter": "none"}]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        """Return a row of the user's grid with its values in their proper types."""
        return candidate

    def sort_grid(self, grid: Grid) -> Grid:
        """Return the distinct candidates in the row order of caret's `results`."""
        rows = sorted({tuple(candidate[name] for name in self.parameter_names) for candidate in grid})
        return [dict(zip(self.parameter_names, row, strict=True)) for row in rows]

    def get_complexity(self, candidate: Candidate) -> Any:
        """Return a sort key that puts simpler candidates first. Ties keep the grid's order."""
        return 0

    def count_fits(self, grid: Grid) -> int:
        """Count the models that caret fits in each resample. It draws a seed for each."""
        return len(grid)

    def count_outputs(self) -> int:
        return 1

    @abstractmethod
    def fit(self, data: TrainingData, candidate: Candidate) -> Model:
        """Fit one candidate to data that is already pre-processed."""

    @abstractmethod
    def predict(self, model: Model, predictors: Predictors, candidate: Candidate) -> Floats: ...

    def get_fit_warnings(self, model: Model) -> tuple[str, ...]:
        return model.get_fit_warnings() if isinstance(model, Fit) else ()

    def decode(self, outputs: Floats) -> Predictions:
        """By default the first column is the prediction, and any others are class probabilities."""
        return Predictions(outputs[:, 0], outputs[:, 1:] if outputs.shape[1] > 1 else None)

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        """Predict every split's test rows with every candidate. Overrides must equal this plain refit."""
        predictions = predict_out_of_fold(RefitLearner(data, self, grid), splits, n_jobs=n_jobs).predictions
        return ResampleOutputs(np.split(predictions, len(grid), axis=1))

    def validate(self, data: TrainingData) -> None:
        """Raise an error if the method cannot take its `arguments` or this data."""
        for name in self.arguments:
            if self.argument_names is not None and name not in self.argument_names:
                known = (*self.argument_names, "tr_control", "tune_grid", "tune_length", "pre_process")
                raise InputError(
                    f"train with method={self.name!r} takes no argument {name}.{suggest_name(name, known)}"
                )
        if data.levels is not None and len(data.levels) > self.max_class_count:
            accepted = "2 classes" if self.max_class_count else "a numeric outcome"
            raise DataError(
                f"method={self.name!r} needs {accepted}, and the outcome has the classes "
                f"{format_list(data.levels)}. Use 'glmnet' or a scikit-learn classifier."
            )
        if data.predictors.offset is not None and not self.accepts_offset:
            raise InputError(
                f"method={self.name!r} cannot use offset(), which caret silently ignores. Subtract it from "
                "the outcome, as in I(y - z) ~ x, or use 'lm' or 'glm'."
            )
        if not data.has_intercept and self.intercept_advice:
            raise InputError(
                f"method={self.name!r} cannot use the formula's -1, which caret silently ignores. "
                f"{self.intercept_advice}"
            )
        if data.weights is not None and not self.accepts_weights:
            warn(f"method={self.name!r} does not use weights, as in caret.")


@dataclass(frozen=True, eq=False)
class TrainingDataLearner:
    """The base of a learner on the rows of `data`."""

    data: TrainingData

    @property
    def y(self) -> Floats:
        return self.data.y

    def get_row_values(self, given: Any, name: str) -> Value:
        return self.data.get_row_values(given, name)

    def prepare_fold(self, train_indices: Ints, test_indices: Ints) -> tuple[TrainingData, Predictors]:
        """Return the training data and the test predictors, pre-processed as the training rows dictate."""
        training, standardization = self.data.take(train_indices).apply_pre_process()
        return training, self.data.predictors.take(test_indices).standardize(standardization)


@dataclass(frozen=True, eq=False)
class RefitLearner(TrainingDataLearner):
    """Fits every candidate to each training set. Its columns are each candidate's outputs in turn."""

    method: Method[Any]
    grid: Grid

    @property
    def outputs(self) -> int:
        return len(self.grid) * self.method.count_outputs()

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        training, test_predictors = self.prepare_fold(train_indices, test_indices)
        outputs, fit_warnings = [], dict[str, None]()
        for candidate in self.grid:
            model = self.method.fit(training, candidate)
            outputs.append(self.method.predict(model, test_predictors, candidate))
            fit_warnings |= dict.fromkeys(self.method.get_fit_warnings(model))
        return FoldPredictions(np.hstack(outputs), None, tuple(fit_warnings))


def predict_with_fit(fit: Fit, predictors: Predictors) -> Floats:
    """Return the outputs of a model that was fitted to `TrainingData.design`."""
    return fit.predict_from_design(*fit.build_model_matrix(predictors.to_frame()))[:, None]


def decode_two_classes(second_probability: Floats, *, tie_code: int) -> Predictions:
    """Predict the more probable class, or the class `tie_code` at a probability of 0.5."""
    is_tie = np.abs(second_probability - 0.5) <= PROBABILITY_TIE
    codes = np.where(is_tie, tie_code, second_probability > 0.5).astype(float)
    return Predictions(codes, np.column_stack((1 - second_probability, second_probability)))

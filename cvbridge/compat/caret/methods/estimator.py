"""A scikit-learn estimator as a method, tuned over the user's grid of its parameters."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvbridge.compat.caret.methods.base import Candidate, Grid, Method
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import DataError, InputError, format_list, suggest_name
from cvbridge.models.estimator.learner import EstimatorLike, clone_estimator, is_classifier


@dataclass(frozen=True, eq=False)
class EstimatorMethod(Method[Any]):
    """For classification the outputs are the class code and then any class probabilities."""

    estimator: Any
    tuned_names: tuple[str, ...]

    max_class_count = math.inf
    intercept_advice = "Remove it, and set the estimator's own option, such as fit_intercept=False."

    @classmethod
    def from_estimator(
        cls,
        estimator: EstimatorLike,
        arguments: Candidate,
        levels: tuple[str, ...] | None,
        tuned_names: tuple[str, ...],
    ) -> EstimatorMethod:
        if isinstance(estimator, type):
            raise InputError(f"method is the class {estimator.__name__}. Call it to make an estimator.")
        name = type(estimator).__name__
        known = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for parameter in tuned_names:
            if parameter not in known:
                hint = suggest_name(parameter, known) or f" Its parameters are {format_list(known)}."
                raise InputError(f"tune_grid has the column {parameter!r}, which {name} does not take.{hint}")
        return cls(name, arguments, levels, clone_estimator(estimator), tuned_names)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.tuned_names or super().parameter_names

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def sort_grid(self, grid: Grid) -> Grid:
        """Keep the user's order, which the selection rules take to run from simple to complex."""
        return grid

    def count_outputs(self) -> int:
        return 1 + len(self.levels) if self.levels is not None and self.has_probabilities else 1

    def validate(self, data: TrainingData) -> None:
        super().validate(data)
        if data.levels is None and is_classifier(self.estimator):
            raise DataError(f"{self.name} is a classifier, and the outcome is numeric. Wrap it in factor().")

    def fit(self, data: TrainingData, candidate: Candidate) -> Any:
        model = clone_estimator(self.estimator)
        if self.tuned_names:
            # A grid value can be an estimator itself, which each fit must have a copy of.
            model = clone_estimator(model.set_params(**candidate))
        y = data.y if data.levels is None else data.y.astype(np.int64)
        options = {} if data.weights is None else {"sample_weight": data.weights}
        model.fit(np.array(data.predictors.x), y.copy(), **options)
        return model

    def predict(self, model: Any, predictors: Predictors, candidate: Candidate) -> Floats:
        x = np.array(predictors.x)
        values = np.asarray(model.predict(x), dtype=float).ravel()
        if len(values) != len(x):
            raise InputError(f"{self.name} predicted {len(values):,} values for {len(x):,} rows.")
        outputs = np.zeros((len(x), self.count_outputs()))
        outputs[:, 0] = values
        if self.levels is not None and not np.isin(values, range(len(self.levels))).all():
            raise DataError(f"The outcome has classes, and {self.name} predicts numbers. Use a classifier.")
        if outputs.shape[1] > 1:
            # A class that the training rows lack has probability 0.
            class_codes = np.asarray(getattr(model, "classes_", range(outputs.shape[1] - 1)))
            outputs[:, 1 + class_codes] = model.predict_proba(x)
        return outputs

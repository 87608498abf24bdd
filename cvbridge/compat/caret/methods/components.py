"""The methods pls and pcr."""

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
from cvbridge.core.arguments import validate_flag, validate_integer
from cvbridge.core.arrays import Floats
from cvbridge.models.components.fit import ComponentFit
from cvbridge.models.components.spectrum import compute_bounded_rank
from cvbridge.models.pcr.fit import PCR
from cvbridge.models.pls.fit import PLS
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.splits import Splits


class ComponentMethod(Method[ComponentFit]):
    argument_names = ("scale",)
    accepts_weights = False
    fit_class: ClassVar[type[ComponentFit]]

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("ncomp",)

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        largest = max(1, min(tune_length, len(data.predictors.names) - 1))
        return [{"ncomp": ncomp} for ncomp in range(1, largest + 1)]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        return {"ncomp": validate_integer(candidate["ncomp"], "ncomp", 1)}

    def count_fits(self, grid: Grid) -> int:
        return 1

    def fit(self, data: TrainingData, candidate: Candidate) -> ComponentFit:
        """As in caret, components beyond the predictors' number change nothing."""
        x = data.predictors.x
        ncomp = max(1, compute_bounded_rank(x, min(candidate["ncomp"], x.shape[1], len(x) - 1)))
        scale = validate_flag(self.arguments.get("scale", False), "scale") or "scale" in data.pre_process
        return self.fit_class.from_arguments(data.design, ncomp, scale)

    def predict(self, model: ComponentFit, predictors: Predictors, candidate: Candidate) -> Floats:
        return predict_with_fit(model, predictors)

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        # The fit centres in each resample anyway, and `fit` hands it the scaling.
        fit = self.fit(data, grid[-1])
        out_of_fold = predict_out_of_fold(fit.get_path_learner(splits), splits, n_jobs=n_jobs, quiet=True)
        outputs = [out_of_fold.predictions[:, [min(candidate["ncomp"], fit.ncomp)]] for candidate in grid]
        # A fit's only warning is that it lacks components.
        exceeds_rank = out_of_fold.fit_warnings or fit.ncomp < min(grid[-1]["ncomp"], fit.x.shape[1])
        return ResampleOutputs(outputs, [r_differences.EXCESS_COMPONENTS] if exceeds_rank else [])


class PartialLeastSquares(ComponentMethod):
    fit_class = PLS
    max_class_count = 2

    def decode(self, outputs: Floats) -> Predictions:
        """caret's probabilities are the softmax of the predicted class indicators, 1 - output and output."""
        if self.levels is None:
            return super().decode(outputs)
        with np.errstate(over="ignore"):
            return decode_two_classes(1 / (1 + np.exp(1 - 2 * outputs[:, 0])), tie_code=0)


class PrincipalComponents(ComponentMethod):
    fit_class = PCR

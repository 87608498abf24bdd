"""The method glmnet.

As in caret, each alpha has one path on glmnet's own lambdas, which is interpolated at the grid's lambdas.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvbridge.compat.caret import r_differences
from cvbridge.compat.caret.methods.base import (
    Candidate,
    Grid,
    Method,
    ResampleOutputs,
    TrainingDataLearner,
)
from cvbridge.compat.caret.methods.registry import check_grid_size
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_number
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import FitError, InputError
from cvbridge.formula.functions.vectors import make_linear_sequence
from cvbridge.models.glmnet.api import read_arguments
from cvbridge.models.glmnet.dataset import Dataset
from cvbridge.models.glmnet.fit import Glmnet
from cvbridge.models.glmnet.options import GlmnetOptions, validate_lambdas
from cvbridge.models.glmnet.path import PathSolution, compute_means, predict_class_indices
from cvbridge.models.glmnet.solvers import create_solver
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.out_of_fold import OutOfFold
from cvbridge.resampling.splits import Splits

_MIN_DEFAULT_ALPHA = 0.1
_GRID_PATH_ALPHA = 0.5


def _predict_path(solution: PathSolution, lambdas: Sequence[float], x: Floats, family: str) -> Floats:
    """Return each lambda's outputs in turn: a mean, or a class code and each class's probability."""
    link = solution.path.interpolate(np.array(lambdas)).compute_link(x, None)
    means = compute_means(link, family)
    if family == "binomial":
        means = np.concatenate((1 - means, means), axis=-1)
    if family in ("binomial", "multinomial"):
        means = np.concatenate((predict_class_indices(link)[..., None], means), axis=-1)
    return means.reshape(len(x), -1)


@dataclass(frozen=True, eq=False)
class ElasticNetLearner(TrainingDataLearner):
    """Predicts with one alpha at each of `lambdas`."""

    dataset: Dataset
    options: GlmnetOptions
    lambdas: Sequence[float]
    outputs: int

    def _predict(self, solution: PathSolution, x: Floats) -> FoldPredictions:
        fit_warnings = tuple(f"warned: {message.rstrip('.')}" for message in solution.warnings)
        return FoldPredictions(
            _predict_path(solution, self.lambdas, x, self.options.family), None, fit_warnings
        )

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        training, test = self.prepare_fold(train_indices, test_indices)
        dataset = replace(self.dataset.take_rows(train_indices), x=training.predictors.x)
        return self._predict(create_solver(dataset, self.options).solve(), test.x)

    def fill_out_of_fold(self, out_of_fold: OutOfFold) -> None:
        """Solve the folds of each repeat that partitions the rows from one shared copy of the data."""
        splits, options = out_of_fold.splits, self.options
        limits = np.concatenate((options.lower_limits, options.upper_limits))
        is_invariant = options.standardize and options.intercept and np.isinf(limits).all()
        if splits.trains is not None or (self.data.pre_process and not is_invariant):
            return
        for first, positions in zip(splits.repeats.tolist(), splits.get_repeat_slices(), strict=False):
            if positions.stop - positions.start < splits.n:
                continue
            fold_count = int(splits.starts.searchsorted(positions.stop)) - first
            fold_indices = np.empty(splits.n, np.int64)
            fold_indices[splits.rows[positions]] = np.arange(fold_count).repeat(
                splits.sizes[first : first + fold_count]
            )
            solver = create_solver(self.dataset, options, fold_indices)
            for fold in parallel.show_progress(range(fold_count), fold_count, "Fitting paths"):
                self._fill_split(out_of_fold, first + fold, solver.solve, fold)

    def _fill_split(
        self, out_of_fold: OutOfFold, split: int, solve: Callable[[int], PathSolution], fold: int
    ) -> None:
        try:
            solution = solve(fold)
        except FitError:
            # The refit raises it again, and the engine then names the split.
            return
        splits = out_of_fold.splits
        predictions, _, fit_warnings = self._predict(
            solution, self.data.predictors.x[splits.get_test_indices(split)]
        )
        out_of_fold.predictions[splits.get_test_slice(split)], out_of_fold.pending[split] = predictions, False
        for message in fit_warnings:
            out_of_fold.record_warning(message, [split])


class ElasticNet(Method[Glmnet]):
    argument_names = None
    max_class_count = math.inf
    intercept_advice = "Remove it, and pass intercept=False to train."

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("alpha", "lambda")

    @property
    def default_family(self) -> str:
        if self.levels is None:
            return "gaussian"
        return "binomial" if len(self.levels) == 2 else "multinomial"

    def validate(self, data: TrainingData) -> None:
        super().validate(data)
        for name in ("alpha", "lambda", "lambda_"):
            if name in self.arguments:
                raise InputError(f"{name} is a tuning parameter of glmnet. Give it in tune_grid.")
        if "offset" in self.arguments:
            raise InputError("train cannot split glmnet's offset into resamples. Use cv_glmnet.")
        family = self.arguments.get("family", self.default_family)
        if family not in (
            ("gaussian", "poisson") if self.levels is None else (self.default_family, "multinomial")
        ):
            outcome = "numeric. Wrap it in factor() for classes" if self.levels is None else "a factor"
            raise InputError(f"family={family!r} does not suit the outcome, which is {outcome}.")

    def _fit_path(self, data: TrainingData, arguments: dict[str, Any]) -> Glmnet:
        x = data.predictors.to_frame()
        return Glmnet.from_inputs(
            *read_arguments(x, data.outcome, {"family": self.default_family} | arguments)
        )

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        """Cross evenly spaced alphas with the inner lambdas of an unweighted path of `tune_length` + 2."""
        check_grid_size(tune_length**2)
        path = self._fit_path(data, {"alpha": _GRID_PATH_ALPHA, "nlambda": tune_length + 2})
        lambdas = path.lambda_[1:-1].tolist()
        alphas = make_linear_sequence(_MIN_DEFAULT_ALPHA, 1, tune_length).tolist()
        return [{"alpha": alpha, "lambda": value} for alpha in alphas for value in lambdas]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        (penalty,) = validate_lambdas(validate_number(candidate["lambda"], "lambda"), "lambda").tolist()
        return {"alpha": validate_number(candidate["alpha"], "alpha"), "lambda": penalty}

    def get_complexity(self, candidate: Candidate) -> float:
        return -float(candidate["lambda"])

    def count_fits(self, grid: Grid) -> int:
        return len({candidate["alpha"] for candidate in grid})

    def count_outputs(self) -> int:
        return 1 + len(self.levels or ())

    def fit(self, data: TrainingData, candidate: Candidate) -> Glmnet:
        arguments = {**self.arguments, "weights": data.weights, "alpha": candidate["alpha"]}
        return self._fit_path(data, arguments).with_lambda(candidate["lambda"])

    def predict(self, model: Glmnet, predictors: Predictors, candidate: Candidate) -> Floats:
        return _predict_path(model.solution, [candidate["lambda"]], predictors.x, model.options.family)

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        arguments = {"family": self.default_family, **self.arguments, "weights": data.weights}
        inputs, arguments = read_arguments(data.predictors.to_frame(), data.outcome, arguments)
        lambdas_by_alpha: dict[float, list[float]] = {}
        for candidate in grid:
            lambdas_by_alpha.setdefault(candidate["alpha"], []).append(candidate["lambda"])
        outputs = []
        for alpha, lambdas in parallel.show_progress(
            lambdas_by_alpha.items(), len(lambdas_by_alpha), "Tuning alpha"
        ):
            options = GlmnetOptions.from_arguments(inputs.column_names, arguments | {"alpha": alpha})
            learner = ElasticNetLearner(
                data, inputs.dataset, options, lambdas, len(lambdas) * self.count_outputs()
            )
            predictions = predict_out_of_fold(learner, splits, n_jobs=n_jobs).predictions
            outputs += np.split(predictions, len(lambdas), axis=1)
        is_misscored = inputs.dataset.family == "poisson" and len(grid) > len(lambdas_by_alpha)
        return ResampleOutputs(outputs, [r_differences.POISSON_LINK_SCALE] if is_misscored else [])

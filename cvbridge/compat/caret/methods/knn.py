"""The method knn, for regression."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cvbridge.compat.caret import r_differences
from cvbridge.compat.caret.methods.base import Candidate, Grid, Method, ResampleOutputs, TrainingDataLearner
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.core import threads
from cvbridge.core.arguments import validate_integer
from cvbridge.core.arrays import Floats, Ints
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.splits import Splits

_FIRST_DEFAULT_K = 5
_TOO_FEW_ROWS = "had no more training rows than k (it used them all)"


@dataclass(frozen=True, eq=False)
class KnnRegression:
    """The training rows of ``caret::knnreg``, after pre-processing, and its number of neighbours."""

    k: int
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)


def _predict_neighbor_means(
    train_x: Floats, y: Floats, test_x: Floats, neighbor_counts: Sequence[int]
) -> Floats:
    from cvbridge.compat.caret.methods.knn_kernel import predict_knn

    # Writable copies give the kernel one signature, so it is compiled once.
    train_columns, test_rows, y = np.array(train_x.T, order="C"), np.array(test_x, order="C"), np.array(y)
    counts = np.array([min(count, len(y)) for count in neighbor_counts], np.int64)
    predictions = np.empty((len(test_rows), len(counts)))

    def predict_block(rows: slice) -> int:
        predictions[rows] = predict_knn(train_columns, y, test_rows[rows], counts)
        return 0

    with threads.use_thread_pool(len(test_rows) * len(y), train_x.shape[1]):
        threads.sum_over_blocks(predict_block, len(test_rows), len(y))
    return predictions


@dataclass(frozen=True, eq=False)
class KnnLearner(TrainingDataLearner):
    """Predicts with every k from one computation of the distances."""

    neighbor_counts: Sequence[int]

    @property
    def outputs(self) -> int:
        return len(self.neighbor_counts)

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        training, test = self.prepare_fold(train_indices, test_indices)
        predictions = _predict_neighbor_means(training.predictors.x, training.y, test.x, self.neighbor_counts)
        has_too_few_rows = len(train_indices) <= max(self.neighbor_counts)
        return FoldPredictions(predictions, None, (_TOO_FEW_ROWS,) if has_too_few_rows else ())


class NearestNeighbors(Method[KnnRegression]):
    accepts_weights = False

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("k",)

    def build_default_grid(self, data: TrainingData, tune_length: int) -> Grid:
        return [{"k": _FIRST_DEFAULT_K + 2 * step} for step in range(tune_length)]

    def validate_candidate(self, candidate: Candidate) -> Candidate:
        return {"k": validate_integer(candidate["k"], "k", 1)}

    def get_complexity(self, candidate: Candidate) -> float:
        return -float(candidate["k"])

    def fit(self, data: TrainingData, candidate: Candidate) -> KnnRegression:
        return KnnRegression(candidate["k"], data.predictors.x, data.y)

    def predict(self, model: KnnRegression, predictors: Predictors, candidate: Candidate) -> Floats:
        return _predict_neighbor_means(model.x, model.y, predictors.x, [model.k])

    def predict_resamples(
        self, data: TrainingData, grid: Grid, splits: Splits, n_jobs: int | None
    ) -> ResampleOutputs:
        learner = KnnLearner(data, [candidate["k"] for candidate in grid])
        out_of_fold = predict_out_of_fold(learner, splits, n_jobs=n_jobs)
        differences = [r_differences.ROUNDING_CORRELATION] if out_of_fold.fit_warnings else []
        return ResampleOutputs(np.split(out_of_fold.predictions, len(grid), axis=1), differences)

"""cv.glmnet's error curve: the folds' paths, their losses and the two chosen lambdas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvbridge.compat.glmnet.measures import compute_auc, compute_losses
from cvbridge.core import threads
from cvbridge.core.arrays import Floats, Ints, iter_blocks, make_read_only
from cvbridge.core.errors import FitError, InputError
from cvbridge.models.glmnet.dataset import Dataset
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.models.glmnet.path import CoefficientPath, PathSolution, Sensitivity, compute_means
from cvbridge.models.glmnet.solvers import GramSolver, PathSolver, create_solver

MIN_FOLD_COUNT = 3
# Values of cvm that differ by less than this fraction are equal but for rounding.
TIE_TOLERANCE = 1e-13
# The thread pool's threshold assumes one pass over x, and a path makes hundreds.
_PASSES_PER_PATH = 256
_MAX_THREADS = 8
_MIN_GROUPED_FOLD_SIZE = 3
_MIN_AUC_FOLD_SIZE = 10


class CurveSettings(NamedTuple):
    """The validated `type_measure`, `grouped` and `keep`."""

    measure: str
    grouped: bool
    keep: bool


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """The cross-validated measure and its standard error at each lambda of the full fit."""

    measure: str
    means: Floats
    standard_errors: Floats
    out_of_fold_link: Floats | None
    """rows x L x K, if it was requested."""
    sensitivity: Sensitivity
    """The worst over the full fit and the folds."""
    warnings: tuple[str, ...]

    def choose_indices(self) -> dict[str, int]:
        """Return the indices of lambda.min and lambda.1se. Ties go to the larger lambda."""
        errors = -self.means if self.measure == "auc" else self.means
        # Error rates are rounded exactly as in R, so their ties break as in R.
        margin = 0.0 if self.measure == "class" else TIE_TOLERANCE * abs(errors.min())
        best = int(np.argmax(errors <= errors.min() + margin))
        is_within_one_se = errors <= errors[best] + self.standard_errors[best]
        return {"lambda.min": best, "lambda.1se": int(is_within_one_se.argmax())}


def cross_validate_path(
    dataset: Dataset, options: GlmnetOptions, labels: Ints, settings: CurveSettings, n_jobs: int | None = None
) -> tuple[PathSolution, ErrorCurve]:
    """Solve the path on all the rows, then on the rows outside each fold of `labels`, which are positive."""
    fold_numbers = np.flatnonzero(np.bincount(labels))
    if len(fold_numbers) < MIN_FOLD_COUNT:
        raise InputError(f"foldid must have at least {MIN_FOLD_COUNT} folds, but it has {len(fold_numbers)}.")
    fold_indices = (
        labels - 1 if fold_numbers[-1] == len(fold_numbers) else np.searchsorted(fold_numbers, labels)
    )
    with threads.use_thread_pool(_PASSES_PER_PATH * len(dataset), dataset.x.shape[1]):
        solver = create_solver(dataset, options, fold_indices)
        solution = solver.solve()
        builder = _CurveBuilder(solver, solution, settings)
        return solution, builder.build_curve(_score_folds(builder, n_jobs))


def _score_folds(builder: _CurveBuilder, n_jobs: int | None) -> list[_FoldScore]:
    """Score every fold on threads. Each thread takes the next fold, because their costs differ."""
    outcomes: list[_FoldScore | FitError | None] = [None] * builder.fold_count
    pending = iter(range(builder.fold_count))

    def score_pending_folds(_: int) -> None:
        for fold_index in pending:
            try:
                outcomes[fold_index] = builder.score_fold(fold_index)
            except FitError as error:
                outcomes[fold_index] = error
                return

    try:
        if n_jobs is None:
            threads.sum_in_threads(score_pending_folds, range(_MAX_THREADS))
        else:
            import joblib

            tasks = map(joblib.delayed(score_pending_folds), range(joblib.effective_n_jobs(n_jobs)))
            joblib.Parallel(n_jobs, require="sharedmem")(tasks)
    finally:
        # After an interrupt, this stops the other threads at their next fold.
        for _ in pending:
            pass
    for outcome in outcomes:
        if isinstance(outcome, FitError):
            raise outcome
    return [outcome for outcome in outcomes if isinstance(outcome, _FoldScore)]


@dataclass(frozen=True, eq=False)
class _LossSums:
    """Weighted sums over some rows, or over some folds, at each lambda."""

    weight: float
    losses: Floats
    squared_deviations: Floats
    """From the weighted mean loss."""

    @classmethod
    def from_losses(cls, losses: Floats, weights: Floats) -> _LossSums:
        # Every lambda is summed in the same order, unlike in BLAS, so that equal losses stay tied.
        weight, sums = float(weights.sum()), np.einsum("i,il->l", weights, losses)
        deviations = losses - sums / weight
        return cls(weight, sums, np.einsum("i,il,il->l", weights, deviations, deviations))

    @classmethod
    def merge(cls, parts: list[_LossSums]) -> _LossSums:
        """Pool disjoint parts (Chan, Golub and LeVeque 1983)."""
        weights, sums = np.array([part.weight for part in parts]), np.array([part.losses for part in parts])
        between = cls.from_losses(sums / weights[:, None], weights)
        within = np.sum([part.squared_deviations for part in parts], axis=0)
        return cls(between.weight, sums.sum(axis=0), between.squared_deviations + within)


class _FoldScore(NamedTuple):
    sums: _LossSums | None
    """None if the fold's rows have no weight."""
    sensitivity: Sensitivity
    warnings: tuple[str, ...]


class _CurveBuilder:
    """Fits and scores the folds of one cv.glmnet call. `score_fold` may run on several threads at once."""

    def __init__(self, solver: PathSolver, full_solution: PathSolution, settings: CurveSettings) -> None:
        assert solver.fold_indices is not None
        lambdas, (measure, grouped, keep) = full_solution.path.lambdas, settings
        self._solver, self._lambdas, self._fold_indices = solver, lambdas, solver.fold_indices
        self._dataset, self._family = solver.dataset, solver.options.family
        self.fold_count = int(self._fold_indices.max()) + 1
        self._warnings, self._sensitivity = list(full_solution.warnings), full_solution.sensitivity
        rows_per_fold = len(self._dataset) / self.fold_count
        if measure == "auc" and rows_per_fold < _MIN_AUC_FOLD_SIZE:
            measure = "deviance"
            self._warnings.append(
                f"type_measure='auc' needs {_MIN_AUC_FOLD_SIZE} rows for each fold, so 'deviance' is used, "
                "as in R. To use 'auc', lower nfolds."
            )
        if grouped and rows_per_fold < _MIN_GROUPED_FOLD_SIZE:
            grouped = False
            self._warnings.append(
                f"grouped=False is used, as in R, because there are fewer than {_MIN_GROUPED_FOLD_SIZE} rows "
                "for each fold."
            )
        self._measure, self._is_grouped = measure, grouped or measure == "auc"
        link_shape = (len(self._dataset), len(lambdas), self._dataset.response.shape[1])
        self._link = np.empty(link_shape) if keep else None

    def score_fold(self, fold_index: int) -> _FoldScore:
        """Fit the fold's own path, and score it at the full fit's lambdas."""
        try:
            solution = self._solver.solve(fold_index)
        except FitError as error:
            raise FitError(
                f"In the training rows of fold {fold_index + 1}: {error} Use more folds, or choose foldid."
            ) from None
        path = solution.path.interpolate(self._lambdas)
        row_indices = np.flatnonzero(self._fold_indices == fold_index)
        score = self._score_auc if self._measure == "auc" else self._score_rows
        return _FoldScore(score(fold_index, row_indices, path), solution.sensitivity, solution.warnings)

    def build_curve(self, scores: list[_FoldScore]) -> ErrorCurve:
        """Combine the results of `score_fold`.

        With weights w and losses e for N folds (or rows, if they are not grouped), cvm = sum(w e) / sum(w)
        and cvsd = sqrt(sum(w (e - cvm) ** 2) / sum(w) / (N - 1)).
        """
        parts = [score.sums for score in scores if score.sums is not None]
        if self._is_grouped:
            weights = np.array([part.weight for part in parts])
            fold_means = np.array([part.losses / part.weight for part in parts])
            means = _average_folds(fold_means, weights)
            variances = _average_folds((fold_means - means) ** 2, weights) / (self.fold_count - 1)
        else:
            total = _LossSums.merge(parts)
            means = total.losses / total.weight
            variances = total.squared_deviations / total.weight / (len(self._dataset) - 1)
        standard_errors = np.sqrt(variances)
        if not np.isfinite(standard_errors).all():
            raise FitError(
                f"The held-out {self._measure} overflows. Check x for outliers, or use larger values of "
                "lambda_."
            )
        warnings = dict.fromkeys(self._warnings)
        for score in scores:
            for message in score.warnings:
                if message not in self._warnings:
                    warnings[f"In some folds: {message}"] = None
        link = None if self._link is None else make_read_only(self._link)
        ties, clips, odds = zip(self._sensitivity, *(score.sensitivity for score in scores), strict=True)
        return ErrorCurve(
            self._measure,
            make_read_only(means),
            make_read_only(standard_errors),
            link,
            Sensitivity(any(ties), any(clips), max(odds)),
            tuple(warnings),
        )

    def _predict_rows(self, row_indices: Ints, path: CoefficientPath) -> Floats:
        offset = self._dataset.offset
        link = path.compute_link(
            self._dataset.x[row_indices], None if offset is None else offset[row_indices]
        )
        if self._link is not None:
            self._link[row_indices] = link
        return link

    def _score_rows(self, fold_index: int, row_indices: Ints, path: CoefficientPath) -> _LossSums | None:
        dataset = self._dataset
        if (
            isinstance(self._solver, GramSolver)
            and self._is_grouped
            and self._measure != "mae"
            and self._link is None
        ):
            error_sums = self._solver.cross_products.compute_squared_error_sums(fold_index, path)
            if error_sums is not None:
                return _LossSums(
                    float(dataset.weights[row_indices].sum()), error_sums, np.zeros(len(error_sums))
                )
        parts = []
        for block in iter_blocks(len(row_indices), path.intercepts.size, 32):
            rows = row_indices[block]
            link, weights = self._predict_rows(rows, path), dataset.weights[rows]
            if weights.any():
                with np.errstate(over="ignore", invalid="ignore"):
                    losses = compute_losses(self._measure, self._family, dataset.response[rows], link)
                    parts.append(_LossSums.from_losses(losses, weights))
        return _LossSums.merge(parts) if parts else None

    def _score_auc(self, fold_index: int, row_indices: Ints, path: CoefficientPath) -> _LossSums:
        proportions, weights = self._dataset.response[row_indices, 0], self._dataset.weights[row_indices]
        if not (weights @ proportions > 0 and weights @ (1 - proportions) > 0):
            raise FitError(
                f"Fold {fold_index + 1} holds only one class of y, so type_measure='auc' is undefined for "
                "it. Use fewer folds, a stratified foldid, or another type_measure."
            )
        probabilities = compute_means(self._predict_rows(row_indices, path), self._family)[:, :, 0]
        areas = np.array([compute_auc(proportions, weights, scores) for scores in probabilities.T])
        # For this measure alone, R does not weight a fold by its counts.
        given_weights = self._dataset.given_weights
        weight = float((weights if given_weights is None else given_weights[row_indices]).sum())
        return _LossSums(weight, weight * areas, np.zeros(len(areas)))


def _average_folds(values: Floats, weights: Floats) -> Floats:
    """Return weighted means, summed in extended precision as in R. That decides ties between error rates."""
    sums: Floats = (values * weights[:, None]).sum(axis=0, dtype=np.longdouble).astype(float)
    return sums / float(weights.sum())

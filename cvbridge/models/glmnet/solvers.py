"""Solve the path for all rows, or for all rows but one fold, from one shared copy of the data."""

from abc import ABC, abstractmethod
from contextvars import Context
from dataclasses import replace

import numpy as np

from cvbridge.core.arrays import Bools, Floats, Ints
from cvbridge.core.errors import FitError
from cvbridge.models.glmnet import workspace
from cvbridge.models.glmnet.cross_products import CrossProducts
from cvbridge.models.glmnet.dataset import Dataset, convert_to_dense
from cvbridge.models.glmnet.descent import (
    NAIVE_COLUMN_COUNT,
    Problem,
    Standardization,
    solve_problem,
)
from cvbridge.models.glmnet.null_model import fit_null_model
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.models.glmnet.path import PathSolution
from cvbridge.models.glmnet.r_differences import SPARSE_CONSTANT
from cvbridge.models.glmnet.storage import StoredColumns, store_columns

# A variance below this fraction of the sums that it was computed from has lost four digits to cancellation.
_MIN_RELATIVE_VARIANCE = 1e-4
_MAX_GRAM_COLUMNS = 2000
_MIN_CLASS_SIZE = 2
_SMALL_CLASS_SIZE = 8
_MIN_CLASS_PROPORTION = 1e-9


def create_solver(dataset: Dataset, options: GlmnetOptions, fold_indices: Ints | None = None) -> PathSolver:
    """Return the faster solver for this shape. Both follow the same iterates.

    `fold_indices` gives each row's zero-based fold.
    """
    row_count, column_count = dataset.x.shape
    max_columns = min(row_count // 4, _MAX_GRAM_COLUMNS) if isinstance(dataset.x, np.ndarray) else 0
    max_columns = max(max_columns, min(row_count, NAIVE_COLUMN_COUNT - 1))
    if options.family == "gaussian" and column_count <= max_columns:
        return GramSolver(dataset, options, fold_indices)
    return ColumnSolver(dataset, options, fold_indices)


class PathSolver(ABC):
    """Fits paths to subsets of one dataset. `solve` may run on several threads at once."""

    def __init__(self, dataset: Dataset, options: GlmnetOptions, fold_indices: Ints | None) -> None:
        self.dataset, self.options, self.fold_indices = dataset, options, fold_indices

    def solve(self, held_out_fold: int | None = None) -> PathSolution:
        """Return the path for the rows outside `held_out_fold`, or for all rows."""
        is_training = self._get_training_mask(held_out_fold)
        warnings = self._validate_response(is_training)
        problem = self._create_problem(held_out_fold, is_training)
        if problem is None:
            training_rows = self.dataset.take_rows(np.flatnonzero(is_training))
            # A new context has no thread pool. This may be running in that pool, which must not nest.
            return Context().run(create_solver, training_rows, self.options).solve()
        solution = solve_problem(problem, self.options)
        if self._has_sparse_constant(problem.standardization.is_varying, is_training):
            warnings += (SPARSE_CONSTANT,)
        return replace(solution, warnings=warnings + solution.warnings)

    @abstractmethod
    def _create_problem(self, held_out_fold: int | None, is_training: Bools) -> Problem | None:
        """Standardize the training rows, or return None if the shared sums are too inaccurate for them."""

    def _get_training_mask(self, held_out_fold: int | None) -> Bools:
        if held_out_fold is None or self.fold_indices is None:
            return np.ones(len(self.dataset), bool)
        return np.not_equal(self.fold_indices, held_out_fold)

    def _has_sparse_constant(self, is_varying: Bools, is_training: Bools) -> bool:
        x = self.dataset.x
        if isinstance(x, np.ndarray):
            return False
        is_constant = ~is_varying
        is_constant[self.options.exclude] = False
        return bool(x[np.flatnonzero(is_training)[:1]].toarray()[0, is_constant].any())

    def _validate_response(self, is_training: Bools) -> tuple[str, ...]:
        """Raise FitError if the training rows' response cannot be modelled, and return any warnings."""
        dataset, options = self.dataset, self.options
        has_weight = is_training & (dataset.weights > 0)
        if not has_weight.any():
            raise FitError("weights is 0 for every row.")
        if dataset.class_names:
            return _validate_classes(dataset, is_training)
        is_gaussian = options.family == "gaussian"
        values = (dataset.get_adjusted_response() if is_gaussian else dataset.response[:, 0])[has_weight]
        is_fitted_exactly = options.intercept and (is_gaussian or dataset.offset is None)
        if values.min() == values.max() and (is_fitted_exactly or values[0] == 0):
            name = "y - offset" if is_gaussian and dataset.offset is not None else "y"
            raise FitError(
                f"{name} is constant (every value is {values[0]:g}), so glmnet has nothing to fit."
            )
        return ()

    def _find_varying_columns(self, is_suspect: Bools, is_training: Bools) -> Bools:
        """Return which columns vary over the training rows. Only those in `is_suspect` need to be read."""
        is_varying = ~is_suspect
        if is_suspect.any():
            suspects = np.flatnonzero(is_suspect)
            values = self.dataset.x[:, suspects][is_training & (self.dataset.weights > 0)]
            is_varying[suspects] = convert_to_dense(values.min(axis=0)) != convert_to_dense(
                values.max(axis=0)
            )
        return is_varying

    def _standardize(self, means: Floats, variances: Floats, is_varying: Bools) -> Standardization:
        """Apply `standardize` and `intercept`. Without an intercept, glmnet still scales by the deviation."""
        variances = np.where(is_varying, variances, 1.0)
        if not (np.isfinite(variances) & (variances > 0)).all():
            raise FitError("The variance of a column of x overflows or underflows. Rescale that column.")
        squared_scales = variances if self.options.standardize else np.ones(len(means))
        if self.options.intercept:
            return Standardization(is_varying, means, np.sqrt(squared_scales), variances / squared_scales)
        curvatures = (variances + means**2) / squared_scales
        return Standardization(is_varying, np.zeros(len(means)), np.sqrt(squared_scales), curvatures)


def _validate_classes(dataset: Dataset, is_training: Bools) -> tuple[str, ...]:
    proportions = dataset.get_class_proportions()
    sizes = is_training @ proportions
    smallest = int(sizes.argmin())
    description = f"Class {dataset.class_names[smallest]!r} of y has {sizes[smallest]:g} row(s)"
    has_labels = dataset.given_weights is None
    if has_labels and sizes[smallest] < _MIN_CLASS_SIZE:
        raise FitError(f"{description}, and glmnet needs at least {_MIN_CLASS_SIZE} in each class.")
    class_weights = np.where(is_training, dataset.weights, 0) @ proportions
    if class_weights.min() <= _MIN_CLASS_PROPORTION * class_weights.sum():
        raise FitError(f"Class {dataset.class_names[class_weights.argmin()]!r} of y has no weight.")
    if has_labels and sizes[smallest] < _SMALL_CLASS_SIZE:
        name = dataset.class_names[smallest]
        return (f"Class {name!r} of y has fewer than {_SMALL_CLASS_SIZE} rows, so the fit is unreliable.",)
    return ()


class GramSolver(PathSolver):
    """Gaussian paths from cross products. A fold's training rows have the total minus the fold's."""

    def __init__(self, dataset: Dataset, options: GlmnetOptions, fold_indices: Ints | None) -> None:
        super().__init__(dataset, options, fold_indices)
        self.cross_products = CrossProducts(dataset, fold_indices)

    def _create_problem(self, held_out_fold: int | None, is_training: Bools) -> Problem | None:
        total = self.cross_products.total
        sums = total if held_out_fold is None else total - self.cross_products.compute_fold(held_out_fold)
        # The last two columns are the response and the constant 1.
        total_weight = float(sums[-1, -1])
        shifted_means = sums[-1, :-1] / total_weight
        moments = sums[:-1, :-1] / total_weight - np.outer(shifted_means, shifted_means)
        variances = moments.diagonal().copy()
        is_suspect = variances * total_weight <= _MIN_RELATIVE_VARIANCE * total.diagonal()[:-1]
        is_varying = self._find_varying_columns(is_suspect[:-1], is_training)
        if held_out_fold is not None and (is_suspect[-1] or (is_suspect[:-1] & is_varying).any()):
            return None
        means = shifted_means + self.cross_products.centers
        standardization = self._standardize(means[:-1], variances[:-1], is_varying)
        if not self.options.intercept:
            moments += np.outer(means, means)
        standardization = replace(
            standardization,
            response_mean=float(means[-1]) if self.options.intercept else 0.0,
            response_scale=float(np.sqrt(moments[-1, -1])),
        )
        scales = standardization.scales
        gram = moments[:-1, :-1] / np.outer(scales, scales)
        return Problem(
            stored=StoredColumns.from_rows(workspace.GRAM, gram),
            standardization=standardization,
            row_count=int(np.count_nonzero(is_training)),
            total_weight=total_weight,
            residuals=moments[-1, :-1] / (scales * standardization.response_scale),
            weights=np.empty(0),
        )


class ColumnSolver(PathSolver):
    """Paths from one column-major copy of x, in which a fold's held-out rows get zero weight."""

    def __init__(self, dataset: Dataset, options: GlmnetOptions, fold_indices: Ints | None) -> None:
        super().__init__(dataset, options, fold_indices)
        self._stored, self._shifts = store_columns(dataset.x, dataset.weights)

    def _create_problem(self, held_out_fold: int | None, is_training: Bools) -> Problem | None:
        dataset, options, stored = self.dataset, self.options, self._stored
        weights = np.where(is_training, dataset.weights, 0.0)
        total_weight = float(weights.sum())
        weights /= total_weight
        stored_means, mean_squares = stored.compute_moments(weights)
        variances = mean_squares - stored_means**2
        is_suspect = variances <= _MIN_RELATIVE_VARIANCE * mean_squares
        is_varying = self._find_varying_columns(is_suspect & (mean_squares > 0), is_training) & (
            mean_squares > 0
        )
        if (
            held_out_fold is not None
            and stored.storage == workspace.DENSE
            and (is_suspect & is_varying).any()
        ):
            return None
        standardization = self._standardize(stored_means + self._shifts, variances, is_varying)
        problem = Problem(
            stored=stored,
            standardization=standardization,
            row_count=int(np.count_nonzero(is_training)),
            total_weight=total_weight,
            residuals=np.zeros(len(weights)),
            weights=weights,
            centers=stored_means if options.intercept else -self._shifts,
            stored_means=stored_means,
        )
        if options.family == "gaussian":
            return self._add_gaussian_response(problem)
        return replace(
            problem,
            response=np.array(dataset.response.T, order="C"),
            offset=None if dataset.offset is None else np.array(dataset.offset.T, order="C"),
            null_model=fit_null_model(
                options.family, dataset.response, weights, dataset.offset, options.intercept
            ),
        )

    def _add_gaussian_response(self, problem: Problem) -> Problem:
        response = self.dataset.get_adjusted_response()
        mean = float(problem.weights @ response) if self.options.intercept else 0.0
        residuals = problem.weights * (response - mean)
        scale = float(np.sqrt(residuals @ (response - mean)))
        standardization = replace(problem.standardization, response_mean=mean, response_scale=scale)
        return replace(problem, standardization=standardization, residuals=residuals / scale)

"""Weighted cross products of the predictors and a gaussian response, in total and for each fold."""

import numpy as np

from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.core.threads import sum_over_blocks
from cvbridge.models.glmnet.dataset import Dataset, convert_to_dense
from cvbridge.models.glmnet.path import CoefficientPath

_MIN_BLOCK_ROWS = 256
# The folds' cross products are kept if they fit in this many cells, or in a sixteenth of x.
_ALWAYS_KEPT_CELLS = 1 << 18
# A sum below this fraction of its terms has lost five digits to cancellation.
_MIN_RELATIVE_ERROR_SUM = 1e-5


class CrossProducts:
    """Z'WZ for Z = [x - centers[:-1], y - offset - centers[-1], 1], with weighted means as `centers`."""

    def __init__(self, dataset: Dataset, fold_indices: Ints | None) -> None:
        self._dataset, self._response = dataset, dataset.get_adjusted_response()
        self._fold_indices = fold_indices
        weights = dataset.weights
        self._root_weights = None if (weights == 1).all() else np.sqrt(weights)
        self.centers: Floats = np.append(weights @ dataset.x, weights @ self._response) / weights.sum()
        self._width = len(self.centers) + 1
        self._fold_count = 0 if fold_indices is None else int(fold_indices.max()) + 1
        self._by_fold: Floats | None = None
        row_count = len(dataset)
        if 0 < self._fold_count * self._width**2 <= max(_ALWAYS_KEPT_CELLS, dataset.x.size // 16):
            min_rows = _MIN_BLOCK_ROWS * self._fold_count
            self._by_fold = sum_over_blocks(self._multiply_rows_by_fold, row_count, self._width, min_rows)
            self.total: Floats = self._by_fold.sum(axis=0)
        else:
            self.total = sum_over_blocks(self._multiply_rows, row_count, self._width, _MIN_BLOCK_ROWS)

    def compute_fold(self, fold_index: int) -> Floats:
        """Return the cross products of one fold's rows."""
        if self._by_fold is not None:
            kept: Floats = self._by_fold[fold_index]
            return kept
        row_indices = np.flatnonzero(self._fold_indices == fold_index)
        sums = np.zeros((self._width, self._width))
        for block in iter_blocks(len(row_indices), self._width, _MIN_BLOCK_ROWS):
            sums += self._multiply_rows(row_indices[block])
        return sums

    def compute_squared_error_sums(self, fold_index: int, path: CoefficientPath) -> Floats | None:
        """Return a fold's weighted sum of squared errors at each lambda, without reading its rows.

        The residuals are Z c for c = (-coefficients, 1, constant), so their sum of squares is c'(Z'WZ)c.
        Returns None if the fold's cross products were not kept, or if cancellation makes that inaccurate.
        """
        if self._by_fold is None:
            return None
        sums = self._by_fold[fold_index]
        combinations = np.zeros((self._width, len(path.lambdas)))
        combinations[path.column_indices] = -path.coefficients[:, :, 0]
        combinations[-2] = 1
        combinations[-1] = self.centers @ combinations[:-1] - path.intercepts[:, 0]
        error_sums: Floats = np.einsum("jl,jl->l", combinations, sums @ combinations)
        magnitudes = sums.diagonal() @ combinations**2
        if not (error_sums > _MIN_RELATIVE_ERROR_SUM * magnitudes).all():
            return None
        return error_sums

    def _create_block(self, rows: slice | Ints) -> Floats:
        """Return these rows of sqrt(W) Z."""
        response = self._response[rows]
        block = np.empty((len(response), self._width))
        np.subtract(convert_to_dense(self._dataset.x[rows]), self.centers[:-1], out=block[:, :-2])
        block[:, -2] = response - self.centers[-1]
        block[:, -1] = 1
        if self._root_weights is not None:
            block *= self._root_weights[rows, None]
        return block

    def _multiply_rows(self, rows: slice | Ints) -> Floats:
        block = self._create_block(rows)
        products: Floats = block.T.dot(block)
        return products

    def _multiply_rows_by_fold(self, rows: slice) -> Floats:
        assert self._fold_indices is not None
        block, fold_indices = self._create_block(rows), self._fold_indices[rows]
        products = np.empty((self._fold_count, self._width, self._width))
        for fold_index in range(self._fold_count):
            fold_block = block[fold_indices == fold_index]
            products[fold_index] = fold_block.T.dot(fold_block)
        return products

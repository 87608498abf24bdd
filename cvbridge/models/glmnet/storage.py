"""A matrix in the layout that the compiled coordinate descent reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cvbridge.core.arrays import Floats, Ints, iter_blocks, make_read_only
from cvbridge.models.glmnet import workspace
from cvbridge.models.glmnet.dataset import Predictors
from cvbridge.models.glmnet.workspace import Indices

# Centering such a column implicitly loses at most two digits.
_MAX_SQUARED_MEAN_RATIO = 0.99
_MIN_BLOCK_ROWS = 64


@dataclass(frozen=True)
class StoredColumns:
    """See `Workspace`. `values` is always read-only, so that Numba compiles for one array type."""

    storage: int
    values: Floats
    row_indices: Indices
    column_starts: Ints

    @classmethod
    def from_rows(cls, storage: int, matrix: Floats) -> Self:
        """Store each row of `matrix` as a column. A C-contiguous matrix is not copied."""
        column_starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        return cls(storage, make_read_only(matrix.ravel()), np.empty(0, np.uint32), column_starts)

    def compute_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each column's mean and mean square, for `weights` that sum to 1."""
        from cvbridge.models.glmnet.kernels import compute_column_moments

        means, mean_squares = np.empty((2, len(self.column_starts) - 1))
        compute_column_moments(
            self.storage, self.values, self.row_indices, self.column_starts, weights, means, mean_squares
        )
        return means, mean_squares


def store_columns(x: Predictors, weights: Floats) -> tuple[StoredColumns, Floats]:
    """Return the columns of x, and what was subtracted from each to keep its sums of squares accurate."""
    row_count, column_count = x.shape
    if not isinstance(x, np.ndarray):
        by_column = x.tocsc()
        row_indices, column_starts = by_column.indices.astype(np.uint32), by_column.indptr.astype(np.int64)
        stored = StoredColumns(workspace.SPARSE, make_read_only(by_column.data), row_indices, column_starts)
        return stored, np.zeros(column_count)
    weights = weights / weights.sum()
    if x.flags.f_contiguous:
        stored = StoredColumns.from_rows(workspace.DENSE, x.T)
        means, mean_squares = stored.compute_moments(weights)
        if (means**2 <= _MAX_SQUARED_MEAN_RATIO * mean_squares).all():
            return stored, np.zeros(column_count)
    shifts: Floats = weights @ x
    transposed = np.empty((column_count, row_count))
    for rows in iter_blocks(row_count, column_count, _MIN_BLOCK_ROWS):
        np.subtract(x[rows].T, shifts[:, None], out=transposed[:, rows])
    return StoredColumns.from_rows(workspace.DENSE, transposed), shifts

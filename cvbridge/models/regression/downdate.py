"""Downdating of a factorisation by the test rows of each fold, for a batch of folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import BLOCK_CELLS, Bools, Floats, Ints
from cvbridge.models.regression.factorisation import Factorisation
from cvbridge.resampling.splits import Batch, Splits

_MIN_INFORMATION_SHARE = 1e-4
_RELATIVE_ROUNDING_ERROR = 2e-5
"""Machine epsilon divided by a tenth of the least-squares tolerance."""


def compute_min_information_share(factorisation: Factorisation) -> float:
    """The share of the information, in every direction, that a training set must keep to be downdated.

    Below it, rounding errors could exceed the tolerance, or R could compute another rank.
    """
    return max(
        _MIN_INFORMATION_SHARE,
        _RELATIVE_ROUNDING_ERROR * factorisation.growth,
        (2 / factorisation.margin) ** 2,
    )


def iter_downdate_batches(
    splits: Splits, rank: int, max_splits: int, only: Bools | None = None
) -> Iterator[Batch]:
    """Yield batches whose design rows fit in the cache or, for long folds, within half of the design."""
    longest = len(splits.rows) // len(splits) + 1
    rows = 4 * BLOCK_CELLS // rank if longest * rank < BLOCK_CELLS else splits.n // 2
    return splits.iter_batches(max_splits, rows, only)


class Downdate:
    """For each fold j, the whitened information without the fold's rows.

    With T the whitening and Q_j = W_j^(1/2) B_j T, that is I - Q_j'Q_j. A fold with fewer rows than
    columns uses the smaller matrix in (I - Q_j'Q_j)^-1 = I + Q_j' (I - Q_j Q_j')^-1 Q_j (Hager, 1989).
    """

    def __init__(self, factorisation: Factorisation, weights: Floats | None, batch: Batch) -> None:
        self.whitening = whitening = factorisation.whitening
        self.x = _gather_rows(factorisation.basis, batch.rows).transpose(1, 0, 2)
        """The folds' rows of B: fold, column, row."""
        self.weights = batch.is_real if weights is None else np.where(batch.is_real, weights[batch.rows], 0.0)
        rank, length = self.x.shape[1:]
        self.q: Floats | None = None
        if length < rank:
            self.q = whitening.T @ self.x * np.sqrt(self.weights, dtype=float)[:, None]
            test_information = self.q.transpose(0, 2, 1) @ self.q
        else:
            grams = _compute_fold_grams(self.x, None if weights is None else self.weights)
            if weights is None:
                # Cheaper than masking: each padded row is a copy of the last.
                last, copies = self.x[:, :, -1], length - batch.is_real.sum(axis=1)
                grams -= (last * copies[:, None])[:, :, None] * last[:, None]
            test_information = whitening.T @ grams @ whitening
        identity = np.eye(test_information.shape[1])
        train_information = identity - test_information
        self.safe = has_eigenvalues_above(train_information, compute_min_information_share(factorisation))
        if not self.safe.all():
            train_information[~self.safe] = identity
        self.train_information = train_information

    def solve(self, gradients: Floats) -> Floats:
        """(I - Q_j'Q_j)^-1 g_j for each fold."""
        g = gradients[:, :, None]
        if self.q is None:
            return np.asarray(np.linalg.solve(self.train_information, g)[:, :, 0], float)
        inner: Any = self.q.transpose(0, 2, 1) @ g
        inner = (
            inner / self.train_information
            if inner.shape[1] == 1
            else np.linalg.solve(self.train_information, inner)
        )
        return gradients + np.einsum("jam,jm->ja", self.q, inner[:, :, 0])  # type: ignore[no-any-return]

    def compute_gradients(self, residuals: Floats) -> Floats:
        """(B_j T)' r_j for each fold."""
        result: Floats = (self.x @ residuals[:, :, None])[:, :, 0] @ self.whitening
        return result

    def compute_linear_predictors(self, steps: Floats) -> Floats:
        """B_j T d_j for each fold."""
        coefficients: Floats = steps.dot(self.whitening.T)
        result: Floats = (coefficients[:, None] @ self.x)[:, 0]
        return result


def _gather_rows(basis: Floats, rows: Ints) -> Floats:
    """Gather `rows` of `basis` one column at a time, since a column fits in the cache."""
    columns = np.empty((basis.shape[1], *rows.shape))

    def gather_block(column_slice: slice) -> None:
        # With the default mode, NumPy would gather into a buffer first.
        basis.T[column_slice].take(rows, 1, columns[column_slice], "wrap")

    threads.sum_over_blocks(gather_block, len(columns), rows.size)
    return columns


def _compute_fold_grams(x: Floats, weights: Floats | Bools | None) -> Floats:
    """x_j W_j x_j' for each fold."""

    def sum_block(rows: slice) -> Any:
        part = x[:, :, rows] if weights is None else x[:, :, rows] * np.sqrt(weights[:, None, rows])
        return part @ part.transpose(0, 2, 1)

    total: Floats = threads.sum_over_blocks(sum_block, x.shape[2], x.shape[0] * x.shape[1], min_size=2048)
    return total


def has_eigenvalues_above(matrices: Floats, minimum: float) -> Bools:
    floor = minimum * np.eye(matrices.shape[1])
    try:
        np.linalg.cholesky(matrices - floor)
    except np.linalg.LinAlgError:
        return np.linalg.eigvalsh(matrices - floor)[:, 0] > 0
    return np.ones(len(matrices), bool)

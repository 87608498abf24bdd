"""Weighted least squares, with R's rule for rank.

The design's kept columns are written as X = B P, where W^(1/2) B T has orthonormal columns and P and T are
triangular. A well-conditioned design is its own B, and T comes from the Cholesky factor of X'WX. Otherwise
a first factor P, by Cholesky or by Householder reflections, is divided out and the step is repeated on B,
which is as stable as QR (Yamamoto, Nakatsukasa, Yanagisawa and Fukaya, 2015).
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from cvbridge.core import threads
from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.core.errors import FitError

LM_RANK_TOLERANCE = 1e-7
"""R's `lm` drops a column once less than this share of it lies outside those before it."""
LEAST_SQUARES_GROWTH = 4e3
"""Cross-products multiply rounding errors by about the largest variance inflation. This is its limit."""
_CHOLESKY_GROWTH = 1e11
_MAX_BASIS_CONDITION = 1e4
"""The condition number to which a preconditioned basis's Gram matrix may drift as the weights change."""
_REFINE_ABOVE = 100
_SMALLEST_SQUARE = 1e-280


@dataclass(frozen=True, slots=True, eq=False)
class Factorisation:
    basis: Floats
    whitening: Floats
    preconditioner: Floats | None
    kept: Ints | None
    """The indices of the columns that are not aliased, or None for all columns."""
    width: int
    growth: float
    """The largest variance inflation factor in `basis`, with no centring."""
    margin: float
    """The ratio by which the kept columns exceed the rank tolerance. Zero if a dropped one is near it."""

    @property
    def rank(self) -> int:
        return len(self.whitening)

    def whiten_rows(self, rows: slice) -> Floats:
        """Return the selected rows of B T, as columns."""
        result: Floats = self.whitening.T @ self.basis[rows].T
        return result

    def compute_squared_row_norms(self) -> Floats:
        """Compute the squared row norms of B T. A row's leverage is its weight times this value."""
        squares = np.empty(len(self.basis))

        def compute_block(rows: slice) -> None:
            q = self.whiten_rows(rows)
            np.einsum("ij,ij->j", q, q, out=squares[rows])

        threads.sum_over_blocks(compute_block, len(squares), self.rank, min_size=256)
        return squares

    def project(self, target: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """The target's coefficients on `basis`, and its fitted values."""

        def solve(values: Floats) -> Floats:
            weighted = values if weights is None else (values.T * weights).T
            solution: Floats = self.whitening.dot(self.basis.T.dot(weighted).T.dot(self.whitening).T)
            return solution

        solution = solve(target)
        fitted = self.basis.dot(solution)
        residuals = target - fitted
        if target.ndim > 1 or self.growth**2 * target.dot(target) > _REFINE_ABOVE**2 * residuals.dot(
            residuals
        ):
            solution += solve(residuals)
            fitted = self.basis.dot(solution)
        return solution, fitted

    def to_design_coefficients(self, solution: Floats) -> Floats:
        """Convert coefficients on `basis` to those on the design, with zero for an aliased column."""
        if self.preconditioner is not None and self.rank:
            solution = lapack.dtrtrs(self.preconditioner, solution)[0]
        if self.kept is None:
            return solution
        coefficients = np.zeros((self.width, *solution.shape[1:]))
        coefficients[self.kept] = solution
        return coefficients

    def compute_covariance_root(self) -> Floats:
        """S, with a row for each column of the design, such that S S' is the inverse of X'WX."""
        return self.to_design_coefficients(self.whitening)

    def compute_condition_number(self) -> float:
        """The condition number of the kept columns, once each has unit length."""
        if not self.rank:
            return 1.0
        triangle = lapack.dtrtri(self.whitening)[0]
        triangle = triangle if self.preconditioner is None else triangle @ self.preconditioner
        return float(np.linalg.cond(triangle / _compute_column_norms(triangle)))


def compute_gram(x: Floats, weights: Floats | None) -> Floats:
    """X'WX."""

    def compute_block(rows: slice) -> Any:
        scaled = np.ascontiguousarray(x[rows].T) if weights is None else x[rows].T * np.sqrt(weights[rows])
        return scaled.dot(scaled.T)

    total: Floats = threads.sum_over_blocks(compute_block, len(x), x.shape[1], min_size=2048)
    return total


@cache
def get_pair_indices(width: int) -> tuple[Ints, Ints, Ints]:
    """Return the indices (i, j) with i <= j, and a width x width table of each pair's position among them."""
    first, second = np.triu_indices(width)
    positions = np.empty((width, width), np.int64)
    positions[first, second] = positions[second, first] = np.arange(len(first))
    return first, second, positions


def multiply_pairs(columns: Floats) -> Floats:
    """Compute the product of each pair of rows of `columns`, in the order of `get_pair_indices`."""
    width, start = len(columns), 0
    products = np.empty((width * (width + 1) // 2, columns.shape[1]))
    for index in range(width):
        np.multiply(columns[index], columns[index:], out=products[start : start + width - index])
        start += width - index
    return products


def compute_weighted_grams(columns: Floats, weights: Floats) -> Floats:
    """Compute X' diag(w) X for each row w of `weights`, which must not be negative. `columns` is X'."""
    width = len(columns)
    if 3 * len(weights) < width:
        scaled_columns = (columns * roots for roots in np.sqrt(weights))
        return np.array([scaled.dot(scaled.T) for scaled in scaled_columns])
    return np.asarray(weights.dot(multiply_pairs(columns).T)[:, get_pair_indices(width)[2]])


def factorise(
    x: Floats,
    weights: Floats | None,
    tolerance: float,
    growth: float = LEAST_SQUARES_GROWTH,
    previous: Factorisation | None = None,
) -> Factorisation:
    """Factorise `x`. A column is aliased if less than `tolerance` of its norm lies outside those before it.

    `previous`, a factorisation of `x` under similar weights, saves preconditioning it again.
    """
    width = x.shape[1]
    with np.errstate(all="ignore"):
        if previous and (updated := _update_preconditioned(x, previous, weights, tolerance, growth)):
            return updated
        triangle, whitening, inflation = _compute_cholesky_factor(x, weights)
        # A column's share outside the others is at most its share outside those before it.
        kept, margin = None, 1 / (math.sqrt(inflation) * tolerance)
        if inflation <= growth and margin > 1:
            return Factorisation(x, whitening, None, None, width, inflation, margin)
        if inflation > _CHOLESKY_GROWTH or margin <= 1:
            triangle, kept, margin = _drop_aliased(_compute_householder_factor(x, weights), tolerance)
        basis = np.array(x, order="F") if kept is None else np.asfortranarray(x.T[kept].T)
        if len(triangle):
            basis = _apply_preconditioner(basis, triangle)
        _, whitening, inflation = _compute_cholesky_factor(basis, weights)
        if inflation > growth:
            whitening, margin = lapack.dtrtri(_compute_householder_factor(basis, weights))[0], 0.0
    return Factorisation(basis, whitening, triangle, kept, width, min(inflation, growth), margin)


def _update_preconditioned(
    x: Floats, previous: Factorisation, weights: Floats | None, tolerance: float, growth: float
) -> Factorisation | None:
    """Factorise the basis of a preconditioned design of full rank under new weights, if it stays so."""
    basis, preconditioner = previous.basis, previous.preconditioner
    if preconditioner is None or previous.kept is not None:
        return None
    triangle, whitening, inflation = _compute_cholesky_factor(basis, weights)
    if inflation > _CHOLESKY_GROWTH:
        return None
    design_triangle = triangle @ preconditioner
    norms = np.linalg.norm(design_triangle, axis=0)
    margin = float((np.abs(design_triangle.diagonal()) / norms).min()) / tolerance
    if triangle.diagonal().max() ** 2 * np.vecdot(whitening, whitening).max() > _MAX_BASIS_CONDITION:
        # The previous basis has rounding errors that are large beside a column whose weights have shrunk.
        basis, preconditioner = (
            _apply_preconditioner(np.array(x, order="F"), design_triangle),
            design_triangle,
        )
        _, whitening, inflation = _compute_cholesky_factor(basis, weights)
    if not 4 <= margin < math.inf or inflation > growth:
        return None
    return Factorisation(basis, whitening, preconditioner, None, previous.width, inflation, margin)


def _apply_preconditioner(x: Floats, triangle: Floats) -> Floats:
    """X P^-1, in place. The intercept is subtracted first, which is exact for columns far from zero."""
    if (x[:, 0] == 1).all():
        x[:, 1:] -= triangle[0, 1:] / triangle[0, 0]
        triangle = triangle.copy()
        triangle[0, 1:] = 0
    return blas.dtrsm(1.0, triangle, x, side=1, overwrite_b=True)


def _compute_cholesky_factor(x: Floats, weights: Floats | None) -> tuple[Floats, Floats, float]:
    """The factor, its inverse and the largest variance inflation factor, which is infinite on failure."""
    products = compute_gram(x, weights)
    if not len(products):
        return products, products, 1.0
    triangle, failed = lapack.dpotrf(products)
    squares = products.diagonal()
    if failed or not min(squares.tolist()) > _SMALLEST_SQUARE:
        return triangle, triangle, math.inf
    inverse = lapack.dtrtri(triangle)[0]
    inflation = float((np.vecdot(inverse, inverse) * squares).max())
    return triangle, inverse, inflation if inflation > 0 else math.inf


def _compute_householder_factor(x: Floats, weights: Floats | None) -> Floats:
    """The triangle of a QR factorisation, a block of rows at a time."""
    triangle = np.empty((0, x.shape[1]))
    # Rows of zero weight could let rounding errors increase the rank.
    used = np.arange(len(x)) if weights is None else weights.nonzero()[0]
    for rows in iter_blocks(len(used), x.shape[1], min_size=8 * x.shape[1]):
        block = x[rows] if weights is None else x[used[rows]] * np.sqrt(weights[used[rows], None])
        stacked = np.concatenate((triangle.T, block.T), axis=1).T
        triangle = np.triu(lapack.dgeqrf(stacked, lwork=64 * x.shape[1], overwrite_a=True)[0][: x.shape[1]])
    return triangle


def _compute_column_norms(columns: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0))


def _drop_aliased(triangle: Floats, tolerance: float) -> tuple[Floats, Ints | None, float]:
    if not np.isfinite(triangle).all():
        raise FitError("Some column of the design overflows, as a product of huge numbers can. Rescale them.")
    norms, kept, margin = _compute_column_norms(triangle), list[int](), math.inf
    for column in range(triangle.shape[1]):
        below = slice(len(kept), column + 1)
        outside = triangle[below, column].copy()
        size = float(_compute_column_norms(outside))
        share = size / norms[column] / tolerance if size else 0.0
        if share < 1:
            # A training set could see a column that is only nearly aliased as distinct.
            margin = margin if share < 0.01 else 0.0
            continue
        margin = min(margin, share)
        kept.append(column)
        if len(outside) > 1:
            outside /= math.copysign(size, outside[0])
            outside[0] += 1
            triangle[below, column:] -= np.outer(outside / outside[0], outside @ triangle[below, column:])
    if len(kept) == triangle.shape[1]:
        return triangle, None, margin
    return np.triu(triangle[: len(kept), kept]), np.array(kept, dtype=np.int64), margin

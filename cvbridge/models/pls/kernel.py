"""Partial least squares on centred data, for a batch of problems at once.

Each component takes the weight vector w that maximises |Y'X w| for the part of Y still unexplained, makes its
score t = X r orthogonal to the earlier scores, and regresses Y on t. With unit scores, the coefficients for k
components are the sum of r q' over the first k, where q = Y't.
"""

from collections.abc import Callable

import numpy as np

from cvbridge.core.arrays import Floats, compute_inner_products
from cvbridge.models.components.kernel import ROUNDING, CentredRows, KernelComponents

type _Product = Callable[[Floats], Floats]


class PLSKernel:
    def from_cross_products(self, grams: Floats, cross: Floats, ncomp: int) -> KernelComponents:
        """Run Dayal and MacGregor's (1997) second kernel algorithm, which reads no row.

        With the earlier loadings p = X'X r, each step is

            r = w - sum_j (p_j'w) r_j,  scaled to r'X'X r = 1;    q = Y'X r;    Y'X -= q p'.

        Its error grows with the square of X's condition number.
        """
        problem_count, response_count, width = cross.shape
        directions, x_loadings = np.zeros((2, problem_count, ncomp, width))
        loadings = np.zeros((problem_count, ncomp, response_count))
        for k in range(ncomp):
            w = _find_dominant_direction(cross)
            r = w - _combine(compute_inner_products(x_loadings[:, :k], w), directions[:, :k])
            p = compute_inner_products(grams, r)
            with np.errstate(all="ignore"):
                inverse_norm = 1 / np.sqrt(np.vecdot(r, p))[:, None]
                directions[:, k], x_loadings[:, k] = r * inverse_norm, p * inverse_norm
                loadings[:, k] = compute_inner_products(cross, directions[:, k])
                cross = cross - loadings[:, k, :, None] * x_loadings[:, k, None, :]
            if response_count > 1 and not np.isfinite(cross).all():
                # The eigensolver refuses NaN. The failed problem is already marked by its direction.
                cross = np.nan_to_num(cross, nan=0.0, posinf=0.0, neginf=0.0)
        return KernelComponents(directions, loadings)

    def from_rows(self, x: CentredRows, y: Floats, column_norms: Floats, ncomp: int) -> KernelComponents:
        return _deflate(x.multiply, x.multiply_transposed, y, column_norms, ncomp)


def from_singular_values(values: Floats, y: Floats, ncomp: int) -> KernelComponents:
    """Find the components when X is the diagonal matrix of `values`, as any X is on its singular vectors."""
    return _deflate(lambda v: v * values, lambda u: u * values, y, values, ncomp)


def _deflate(
    multiply: _Product, multiply_transposed: _Product, y: Floats, column_norms: Floats, ncomp: int
) -> KernelComponents:
    """Deflate `y`, which is problems x responses x rows. Weights and scores are each orthogonalised twice."""
    problem_count, response_count, row_count = y.shape
    weights, directions = np.zeros((2, problem_count, ncomp, column_norms.shape[-1]))
    scores = np.zeros((problem_count, ncomp, row_count))
    loadings = np.zeros((problem_count, ncomp, response_count))
    for k in range(ncomp):
        cross = np.stack([multiply_transposed(y[:, j]) for j in range(response_count)], axis=1)
        dominant = _find_dominant_direction(cross)
        w, _ = _orthogonalize(dominant, weights[:, :k])
        weights[:, k] = w = w * _invert_above(_compute_norms(w), ROUNDING * _compute_norms(dominant))
        t, removed = _orthogonalize(multiply(w), scores[:, :k])
        r = w - _combine(removed, directions[:, :k])
        inverse_norm = _invert_above(_compute_norms(t), ROUNDING * _compute_norms(r * column_norms))
        scores[:, k], directions[:, k] = t * inverse_norm, r * inverse_norm
        loadings[:, k] = compute_inner_products(y, scores[:, k])
        y = y - loadings[:, k, :, None] * scores[:, k, None, :]
    return KernelComponents(directions, loadings)


def _find_dominant_direction(cross: Floats) -> Floats:
    """Find the direction of the first right singular vector of each Y'X."""
    # Unscaled, the squares of its later products with X could overflow.
    cross = cross * _invert_above(np.abs(cross).max(axis=(1, 2), keepdims=True), 0.0)
    if cross.shape[1] == 1:
        return cross[:, 0]
    return _combine(np.linalg.eigh(cross @ cross.mT)[1][:, :, -1], cross)


def _orthogonalize(vector: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Return the vector without its part along an orthonormal basis, and that part's coordinates."""
    first = compute_inner_products(basis, vector)
    vector = vector - _combine(first, basis)
    second = compute_inner_products(basis, vector)
    return vector - _combine(second, basis), first + second


def _combine(coefficients: Floats, vectors: Floats) -> Floats:
    result: Floats = (coefficients[:, None, :] @ vectors)[:, 0]
    return result


def _compute_norms(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors))[:, None])


def _invert_above(values: Floats, floor: Floats | float) -> Floats:
    """Compute 1 / values, or 0 where a value does not exceed `floor`."""
    return 1 / np.where(values > floor, values, np.inf)

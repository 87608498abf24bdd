"""Gram-Schmidt steps on many small least-squares problems at once.

A stack has the shape (problems, vectors, coordinates). Its vectors are a design's columns and then the
response, in any coordinates that keep their inner products. Working on these square roots of the
cross-products makes rounding error grow with the design's condition number, not with its square.
"""

import numpy as np

from cvbridge.core.arrays import Floats, compute_inner_products, compute_qr_triangle
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE


def sum_squares(vectors: Floats) -> Floats:
    """Squared lengths, along the last axis."""
    total: Floats = np.vecdot(vectors, vectors)
    return total


def normalize(direction: Floats, min_length: float = 0.0) -> Floats:
    """Each direction at length 1, or zero if it is no longer than `min_length`."""
    length = np.sqrt(sum_squares(direction))[:, None]
    return direction / np.where(length > min_length, length, np.inf)


def sweep(vectors: Floats, direction: Floats) -> Floats:
    """Subtract each vector's projection on a unit direction, in place, and return the coefficients."""
    projections = compute_inner_products(vectors, direction)
    vectors -= np.einsum("ij,ik->ijk", projections, direction)
    return projections


def eliminate(stack: Floats, count: int) -> tuple[Floats, Floats]:
    """Sweep out the first `count` vectors in order, skipping aliased ones.

    Returns the first `count` rows of R in stack' = QR, with a row of zeros for each aliased vector, and what
    is left of the other vectors, in any coordinates.
    """
    if count < stack.shape[2]:
        factor = compute_qr_triangle(stack.transpose(0, 2, 1))
        if (np.abs(factor.diagonal(axis1=1, axis2=2)[:, :count]) > LM_RANK_TOLERANCE).all():
            return factor[:, :count], factor[:, count:, count:].transpose(0, 2, 1).copy()
    rest = stack.copy()
    rows = np.zeros((len(stack), count, stack.shape[1]))
    for j in range(count):
        rows[:, j, j:] = sweep(rest[:, j:], normalize(rest[:, j], LM_RANK_TOLERANCE))
    return rows, rest[:, count:]


def make_invertible(rows: Floats) -> Floats:
    """The square part of `eliminate`'s rows, with each aliased column replaced by a coordinate of its own."""
    count = rows.shape[1]
    aliased = rows.diagonal(axis1=1, axis2=2) == 0
    return np.where(aliased[:, None, :], np.eye(count), rows[:, :, :count])

"""Array types, and the blocking that keeps working arrays in cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]

BLOCK_CELLS = 1 << 16
EPSILON = float(np.finfo(float).eps)


def iter_blocks(count: int, width: int, min_size: int = 1) -> Iterator[slice]:
    """Partition `count` items of `width` cells each into cache-sized blocks of at least `min_size` items."""
    step = max(1, min_size, BLOCK_CELLS // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def make_read_only[Array: NDArray[Any]](array: Array) -> Array:
    array.flags.writeable = False
    return array


def compute_inner_products(vectors: Floats, direction: Floats) -> Floats:
    """Compute `vectors[i] @ direction[i]` for each i in the batch."""
    result: Floats = (vectors @ direction[:, :, None])[:, :, 0]
    return result


def compute_qr_triangle(matrices: Floats) -> Floats:
    """Compute the triangular factor of each matrix's QR factorisation, without pivoting."""
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def multiply_matrices(a: Floats, b: Floats) -> Floats:
    """Compute `a @ b` for matrices. For a small result, only `dot` releases the GIL."""
    result: Floats = a.dot(b) if len(a) * b.shape[1] <= 500 else a @ b
    return result

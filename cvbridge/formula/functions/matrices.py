"""Making matrices, and summing their rows."""

import math

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError
from cvbridge.data.values import Matrix, Value, get_length
from cvbridge.formula.functions.coerce import (
    Argument,
    as_count,
    as_flag,
    as_numbers,
    as_vector,
    require_value,
)
from cvbridge.formula.functions.registry import register_function


@register_function("matrix")
def _matrix(data: Argument, nrow: Argument = None, ncol: Argument = None, byrow: Argument = None) -> Matrix:
    values = as_vector(data)
    columns = None if ncol is None else as_count(ncol, "ncol", 1)
    rows = max(1, math.ceil(len(values) / (columns or 1))) if nrow is None else as_count(nrow, "nrow", 1)
    columns = columns or math.ceil(len(values) / rows)
    if rows * columns != len(values):
        limits.check_limit(
            rows * columns, limits.SEQUENCE_LENGTH, "The matrix's size", "Ask for a smaller one."
        )
    if not len(values) or rows * columns % len(values):
        raise FormulaError(f"{len(values):,} values do not fill {rows:,} rows and {columns:,} columns.")
    return Matrix(
        np.resize(values, (rows, columns))
        if as_flag(byrow, "byrow")
        else np.resize(values, (columns, rows)).T
    )


@register_function("as.matrix", "x")
def _as_matrix(x: Argument) -> Matrix:
    return x if isinstance(x, Matrix) else Matrix(as_numbers(x)[:, None])


@register_function("drop", "x")
def _drop(x: Argument) -> Value:
    return (
        as_vector(x)
        if isinstance(x, Matrix) and 1 in (get_length(x), x.values.shape[1])
        else require_value(x)
    )


@register_function("rowSums", "x")
def _row_sums(x: Argument, na_rm: Argument = None) -> Floats:
    return np.asarray((np.nansum if as_flag(na_rm, "na.rm") else np.sum)(_as_matrix(x).values, axis=1))


@register_function("rowMeans", "x")
def _row_means(x: Argument, na_rm: Argument = None) -> Floats:
    return np.asarray(_row_sums(x, na_rm) / (~np.isnan(_as_matrix(x).values)).sum(axis=1))


@register_function("%*%", "x")
def _multiply_matrices(x: Argument, y: Argument) -> Matrix:
    """As in R, a vector is a row or a column, whichever makes the dimensions conform."""
    left, right = as_numbers(x), as_numbers(y)
    if left.ndim == 1:
        left = left[None, :] if len(left) == len(right) else left[:, None]
    if right.ndim == 1:
        right = right[:, None] if len(right) == left.shape[1] else right[None, :]
    if left.shape[1] != len(right):
        raise FormulaError(
            f"%*%: the left side has {left.shape[1]:,} columns and the right side has {len(right):,} rows. "
            "Make them equal."
        )
    limits.check_memory(len(left) * right.shape[1], "This matrix product", "Multiply smaller matrices.")
    return Matrix(left @ right, y.names if isinstance(y, Matrix) else None)

"""How a factor's levels become columns (Chambers and Hastie, 1992, section 2.3)."""

import numpy as np

from cvbridge import limits
from cvbridge.core.arguments import validate_choice
from cvbridge.core.errors import FormulaError
from cvbridge.data.values import Factor, Matrix

_NAMES = ("contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly")
_MAX_ORDERED_LEVELS = 95


def validate_contrast_name(name: str) -> str:
    return validate_choice(name if name.startswith("contr.") else "contr." + name, "The contrast", _NAMES)


def is_treatment(factor: Factor) -> bool:
    """Whether the columns indicate each level but the first."""
    if factor.contrast is None:
        return not factor.ordered
    return factor.contrast == "contr.treatment"


def build_contrast_matrix(factor: Factor, base: int | None = None) -> Matrix:
    """A row for each level. `base` is the baseline of treatment contrasts, from 1."""
    size, contrast = len(factor.levels), factor.contrast
    if isinstance(contrast, Matrix):
        if len(contrast.values) != size or not np.isfinite(contrast.values).all():
            raise FormulaError(f"The contrast matrix needs a row of numbers for each of the {size} levels.")
        return contrast
    limits.check_limit(size, limits.DESIGN_COLUMNS, "The number of levels", "Merge levels.")
    limits.check_memory(size * size, "This contrast matrix", "Merge levels.")
    if is_treatment(factor) or contrast == "contr.SAS":
        base = base or (size if contrast == "contr.SAS" else 1)
        if base > size:
            raise FormulaError(f"base={base} must be the number of a level, from 1 to {size}.")
        return Matrix(
            np.delete(np.eye(size), base - 1, axis=1), factor.levels[: base - 1] + factor.levels[base:]
        )
    if base is not None:
        raise FormulaError("Only treatment contrasts take a base. Remove it.")
    row, column = np.ogrid[:size, : size - 1]
    if contrast == "contr.sum":
        return Matrix(np.where(row == size - 1, -1.0, row == column))
    if contrast == "contr.helmert":
        return Matrix(np.where(row <= column, -1.0, np.where(row == column + 1, row, 0)))
    return _build_polynomial_contrasts(size)


def pad_contrasts(contrasts: Matrix) -> Matrix:
    """One column fewer than the levels. Those added are orthogonal to the given ones and to a constant."""
    size, width = contrasts.values.shape
    if width >= size - 1:
        return Matrix(contrasts.values[:, : size - 1], contrasts.names and contrasts.names[: size - 1])
    limits.check_memory(size * size, "This contrast matrix", "Merge levels.")
    spanned = np.column_stack([np.ones(size), contrasts.values])
    if np.linalg.matrix_rank(spanned) <= width:
        raise FormulaError("The contrasts depend on each other or on a constant. Drop or change one.")
    complement = np.linalg.qr(spanned, "complete")[0][:, width + 1 :]
    names = contrasts.names and contrasts.names + ("",) * complement.shape[1]
    return Matrix(np.column_stack([contrasts.values, complement]), names)


def _build_polynomial_contrasts(size: int) -> Matrix:
    """The eigenvectors of a Jacobi matrix hold its orthonormal polynomials (Golub and Welsch, 1969).

    The recurrence itself is unstable when the degree nears the number of points, as it always does here.
    """
    if size > _MAX_ORDERED_LEVELS:
        raise FormulaError(
            f"An ordered factor has {size} levels, and its contrasts take at most {_MAX_ORDERED_LEVELS}. "
            "Use it as a number, or as an unordered factor."
        )
    k = np.arange(1.0, size)
    _, vectors = np.linalg.eigh(np.diag(k * np.sqrt((size**2 - k**2) / (4 * k**2 - 1)), -1))
    names = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, size)))
    return Matrix((vectors * np.sign(vectors[0])).T[:, 1:], names[: size - 1])

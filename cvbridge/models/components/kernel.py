"""The algorithm that distinguishes one component regression from another.

Arrays hold a batch of problems on their first axis, and the predictors or rows on their last.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cvbridge.core.arrays import Floats

ROUNDING = 1e-13
"""A combination of columns this small, relative to the columns before centring, is rounding error."""


class KernelComponents(NamedTuple):
    """Scores X r are orthonormal. A component that the data cannot supply is all zero."""

    directions: Floats
    """r: problems x components x predictors."""
    loadings: Floats
    """q = Y'X r: problems x components x responses."""


@dataclass(frozen=True, eq=False)
class CentredRows:
    """Each problem's X = mask (x - means) multipliers, without a copy of `x` for each."""

    x: Floats
    masks: Floats
    """1 for the rows that a problem has, and 0 for the others."""
    means: Floats
    multipliers: Floats

    def multiply(self, v: Floats) -> Floats:
        """X v."""
        v = v * self.multipliers
        return np.asarray((v @ self.x.T - (v * self.means).sum(axis=1, keepdims=True)) * self.masks)

    def multiply_transposed(self, u: Floats) -> Floats:
        """X'u, for u that is zero outside the mask."""
        return np.asarray((u @ self.x - u.sum(axis=1, keepdims=True) * self.means) * self.multipliers)

    def to_matrix(self, problem: int) -> Floats:
        centred = self.x - self.means[problem]
        return np.asarray(centred * self.multipliers[problem] * self.masks[problem, :, None])


class Kernel(Protocol):
    def from_cross_products(self, grams: Floats, cross: Floats, ncomp: int, /) -> KernelComponents:
        """Find components from X'X and Y'X. Long or NaN directions send a problem to `from_rows`."""

    def from_rows(self, x: CentredRows, y: Floats, column_norms: Floats, ncomp: int, /) -> KernelComponents:
        """Find components accurately at any conditioning. `column_norms` are from before centring."""

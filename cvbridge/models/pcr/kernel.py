"""Principal components regression on centred data (Massy, 1965), for a batch of problems at once.

With X = U diag(s) V', component k has the direction r = v_k / s_k, the unit score X r = u_k, and the loading
q = Y'u_k.
"""

import numpy as np

from cvbridge.core import tolerances
from cvbridge.core.arrays import EPSILON, Floats
from cvbridge.models.components.kernel import ROUNDING, CentredRows, KernelComponents

_MIN_RELATIVE_GAP = 10 * EPSILON / tolerances.LEAST_SQUARES
"""An eigenvector errs by about EPSILON times the largest eigenvalue over the gap to the next eigenvalue."""


class PCRKernel:
    def from_cross_products(self, grams: Floats, cross: Floats, ncomp: int) -> KernelComponents:
        ascending, vectors = np.linalg.eigh(grams)
        values = ascending[:, ::-1]
        gaps = -np.diff(values, append=0)[:, :ncomp]
        is_accurate = (gaps > _MIN_RELATIVE_GAP * values[:, :1]).all(axis=1)
        singular_values = np.sqrt(np.where(is_accurate[:, None], values[:, :ncomp], np.nan))
        directions = vectors.mT[:, ::-1][:, :ncomp] / singular_values[:, :, None]
        return KernelComponents(directions, directions @ cross.mT)

    def from_rows(self, x: CentredRows, y: Floats, column_norms: Floats, ncomp: int) -> KernelComponents:
        directions = np.zeros((len(y), ncomp, column_norms.shape[1]))
        loadings = np.zeros((len(y), ncomp, y.shape[1]))
        for problem, responses in enumerate(y):
            left, values, axes = np.linalg.svd(x.to_matrix(problem), full_matrices=False)
            rounding = np.maximum(np.linalg.norm(axes * column_norms[problem], axis=1), 1e-2 * values[0])
            kept = np.flatnonzero(values > ROUNDING * rounding)[:ncomp]
            directions[problem, : len(kept)] = axes[kept] / values[kept, None]
            loadings[problem, : len(kept)] = (responses @ left[:, kept]).T
        return KernelComponents(directions, loadings)

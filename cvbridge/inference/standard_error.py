"""The standard error of a mean loss."""

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arrays import Floats


def compute_standard_error(losses: Floats, codes: ArrayLike | None = None) -> Floats:
    """The standard error of each column's mean, with cases clustered by `codes` 0..G-1.

    se^2 = G / (G - 1) * sum_g (sum_{i in g} (loss_i - mean))^2 / n^2, which is sd^2 / n for single cases.
    """
    sums = losses - losses.mean(axis=0)
    if codes is not None:
        sums = np.column_stack([np.bincount(np.asarray(codes), column) for column in sums.T])
    units = len(sums)
    scale = units / (units - 1) if units > 1 else np.nan
    se: Floats = np.sqrt(scale * (sums * sums).sum(axis=0)) / len(losses)
    return se

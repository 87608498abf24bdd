"""The arrays and codes that Python and the compiled coordinate descent share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvbridge.core.arrays import Floats

type Indices = NDArray[np.uint32]
type Records = NDArray[np.void]

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL = range(4)
FAMILY_CODES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "poisson": POISSON, "multinomial": MULTINOMIAL}

# What `Workspace.values` holds: the standardized Gram matrix, or the columns of x.
GRAM, DENSE, SPARSE = range(3)

SUCCESS, MAXIT_REACHED, PMAX_REACHED = range(3)

# A path never ends early before this many lambdas (`mnlam` of `glmnet.control`).
MIN_PATH_LENGTH = 5
# A smaller change of the explained deviance is a rounding error.
ROUNDING_GAIN = 1e-13

COLUMN_DTYPE = np.dtype(
    [
        ("center", float),
        ("inverse_scale", float),
        ("penalty_factor", float),
        ("lower_limit", float),
        ("upper_limit", float),
        ("curvature", float),  # Weighted sum of squares after standardization; negative if out of date.
        ("weighted_sum", float),  # Of the stored values.
        ("norm", float),  # Root of the curvature under the prior weights.
        ("gradient", float),  # Absolute value, or an upper bound if that is below `screening_bound`.
        ("start_coefficient", float),  # At the start of the current IRLS step.
        ("is_eligible", bool),  # Neither constant nor excluded.
        ("is_strong", bool),
        ("is_active", bool),  # Has been nonzero at any point of the path.
    ],
    align=True,
)

STATE_DTYPE = np.dtype(
    [
        # Settings.
        ("family", int),
        ("storage", int),
        ("alpha", float),
        ("tolerance", float),
        ("maxit", int),
        ("dfmax", int),
        ("null_log_likelihood", float),
        ("null_loss", float),  # Half of the null deviance, for weights that sum to 1.
        ("updates_intercept", bool),
        ("uses_strong_rule", bool),
        ("scales_lambdas", bool),
        ("has_zero_limit", bool),
        # Progress.
        ("has_iterated", bool),
        ("has_tie", bool),  # See `Sensitivity`.
        ("has_clipped_odds", bool),
        ("max_odds", float),
        ("lambda_", float),
        ("screening_bound", float),  # The lowest with which the gradients will be compared.
        ("weight_sum", float),
        ("residual_sum", float),
        ("residual_shift", float),
        ("explained_variance", float),
        ("active_count", int),
        ("strong_count", int),
        ("pass_count", int),
        ("path_length", int),
        ("status", int),
    ],
    align=True,
)


class Workspace(NamedTuple):
    """Inputs, working memory and outputs of one path, for n rows, p columns, K classes and L lambdas.

    K is 1 except for the multinomial family. With `GRAM` storage, `residuals` holds the p gradients, and the
    other arrays with one entry for each row are empty.
    """

    state: Records  # One record of STATE_DTYPE.
    columns: Records  # p records of COLUMN_DTYPE.
    values: Floats  # Column after column.
    row_indices: Indices  # Of each value; empty unless the storage is SPARSE.
    column_starts: NDArray[np.int64]  # p + 1 positions in `values`.
    weights: Floats  # n, summing to 1.
    response: Floats  # K x n
    offset: Floats  # K x n
    link: Floats  # K x n
    means: Floats  # K x n
    mean_totals: Floats  # n
    working_weights: Floats  # n
    residuals: Floats  # n
    screened_residuals: Floats  # n; unweighted, at the last update of the gradients.
    class_values: Floats  # K
    intercepts: Floats  # K
    coefficients: Floats  # K x p
    strong: Indices  # p; the strong set, in column order.
    active: Indices  # p; the active set, in order of entry.
    lambdas: Floats  # L
    dev_ratios: Floats  # L
    path_intercepts: Floats  # L x K
    path_coefficients: Floats  # capacity x L x K, in the order of `active`.

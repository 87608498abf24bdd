"""Problems on which R's glmnet is wrong, so that cvbridge's result can differ from it."""

import numpy as np

from cvbridge.models.glmnet import workspace
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.models.glmnet.workspace import Workspace

ZERO_LIMIT = (
    "A limit of 0 holds the coefficients still over several lambdas. R's glmnet can end its path there on a "
    "rounding error; cvbridge continues, so its results can differ from R's."
)
UNPENALIZED_LIMIT = (
    "An unpenalized multinomial coefficient is at its limit. R's glmnet shifts it back past the limit after "
    "each step and may never converge; cvbridge keeps the limit, so its results can differ from R's."
)
SPARSE_CONSTANT = (
    "The sparse x has a constant nonzero column. R's glmnet can give it a coefficient by dividing by a "
    "rounding error; cvbridge gives it 0, as R does for a dense x, so its results can differ from R's."
)
R_DIFFERENCES = (ZERO_LIMIT, UNPENALIZED_LIMIT, SPARSE_CONSTANT)


def find_r_differences(work: Workspace, options: GlmnetOptions) -> tuple[str, ...]:
    """Return a warning for each of R's faults that depends on the solved path."""
    state, differences = work.state[0], []
    path_length, active_count = state["path_length"], state["active_count"]
    if state["has_zero_limit"] and state["scales_lambdas"] and options.family != "gaussian":
        gains = np.diff(work.dev_ratios[workspace.MIN_PATH_LENGTH - 2 : path_length])
        if (np.abs(gains) <= workspace.ROUNDING_GAIN).any():
            differences.append(ZERO_LIMIT)
    if options.family == "multinomial" and active_count:
        columns = work.columns[work.active[:active_count]]
        coefficients = work.path_coefficients[:active_count, :path_length]
        is_at_limit = coefficients.min(axis=(1, 2)) <= columns["lower_limit"] * (1 - 1e-9)
        is_at_limit |= coefficients.max(axis=(1, 2)) >= columns["upper_limit"] * (1 - 1e-9)
        if (is_at_limit & (columns["penalty_factor"] == 0)).any():
            differences.append(UNPENALIZED_LIMIT)
    return tuple(differences)

"""Inputs on which R's glmnet is wrong, or does not reproduce its own result when the rows are reordered."""

import numpy as np

from cvbridge.compat.glmnet.curve import TIE_TOLERANCE
from cvbridge.compat.glmnet.result import CvGlmnet
from cvbridge.models.glmnet.fit import Glmnet
from cvbridge.models.glmnet.r_differences import R_DIFFERENCES

_ROUNDING_DEPENDENCE = (
    "R's coefficients then change with the order of the rows, so only lambda, dev.ratio and cvm are "
    "compared, "
    "to the precision of thresh."
)
TIED_COLUMNS = (
    "Columns of x are duplicates on the rows of some fit, so the lasso has no unique solution. "
    + _ROUNDING_DEPENDENCE
)
SEPARATED_CLASSES = (
    "The classes are nearly separated in some fit, whose probabilities reach glmnet's floor of 1e-9. "
    + _ROUNDING_DEPENDENCE
)
TIED_CLASSES = (
    "The largest classes are balanced in some training set, so a model without predictors ties them, and R "
    "breaks the tie by rounding. cvbridge predicts the first."
)
TIED_LAMBDAS = (
    "Several lambdas have the same best cvm, and R chooses among them by rounding. "
    "cvbridge takes the largest."
)


def list_r_bugs(result: Glmnet | CvGlmnet) -> list[str]:
    """Describe each reason why R's result for these inputs may differ."""
    summary = result.solution if isinstance(result, Glmnet) else result.curve
    bugs = [bug for bug in R_DIFFERENCES if any(message.endswith(bug) for message in summary.warnings)]
    if summary.sensitivity.has_tie:
        bugs.append(TIED_COLUMNS)
    if summary.sensitivity.has_clipped_odds:
        bugs.append(SEPARATED_CLASSES)
    if isinstance(result, Glmnet):
        return bugs
    if result.type_measure == "class":
        return [*bugs, TIED_CLASSES] if _has_balanced_training_set(result) else bugs
    best = result.cvm[result.index_min]
    if np.count_nonzero(np.abs(result.cvm - best) <= TIE_TOLERANCE * abs(best)) > 1:
        bugs.append(TIED_LAMBDAS)
    return bugs


def _has_balanced_training_set(result: CvGlmnet) -> bool:
    dataset = result.glmnet_fit.inputs.dataset
    class_weights = dataset.get_class_proportions() * dataset.weights[:, None]
    by_fold = np.array([np.bincount(result.foldid, weights)[1:] for weights in class_weights.T]).T
    training = np.sort(by_fold.sum(axis=0) - by_fold, axis=1)
    return bool((training[:, -1] - training[:, -2] <= TIE_TOLERANCE * training[:, -1]).any())

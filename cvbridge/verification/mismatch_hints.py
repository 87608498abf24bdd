"""Likely causes of a mismatch that R has no way to confirm, and that therefore do not excuse it."""

import numpy as np

from cvbridge.core.tolerances import GLM
from cvbridge.formula.syntax import Call
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import Fit

_MIN_INACCURATE_DEGREE = 12


def list_mismatch_hints(result: object) -> list[str]:
    fit, hints = getattr(result, "fit", result), []
    if isinstance(fit, Fit) and _has_high_degree(fit):
        hints.append("R's poly() works from the powers of x, and loses digits at so high a degree.")
    if isinstance(result, Validation):
        threshold = result.loss.threshold
        if threshold and (np.abs(result.out_of_fold.predictions - threshold) <= GLM).any():
            hints.append(
                f"A held-out prediction is {threshold:g} to within rounding, which then decides its class."
            )
    return hints


def _has_high_degree(fit: Fit) -> bool:
    parts = (
        part for term in fit.design.layout.parts for part in term if part.width >= _MIN_INACCURATE_DEGREE
    )
    nodes = (fit.design.spec.terms.variables[part.variable] for part in parts)
    return any(
        isinstance(node, Call) and node.name == "poly" and "raw" not in node.keywords for node in nodes
    )

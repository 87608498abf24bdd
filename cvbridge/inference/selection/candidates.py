"""The candidates of `select`: their names, their sizes, and the scores that need no folds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.models.fit import Fit, as_fit, require_single_response

_LIKELIHOODS = "lm or glm fits with a likelihood, all for counts or all for a continuous response"
CRITERION_REQUIREMENTS = {
    "aic": _LIKELIHOODS,
    "bic": _LIKELIHOODS,
    "cp": "least-squares fits with the same weights, the largest of which leaves some residual variance",
}


def label_candidates(candidates: object) -> dict[str, Fit]:
    """Map labels to fits, using the given names or else the shortest unique descriptions."""
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise InputError(
            "candidates must be a list of fitted models, or a dict of them, not a "
            f"{type(candidates).__name__}."
        )
    given = list(candidates.values() if isinstance(candidates, Mapping) else candidates)
    names = candidates.index if isinstance(candidates, pd.Series) else candidates
    if not given:
        raise InputError("There are no candidates. Give a list of fitted models.")
    fits = [
        require_single_response(as_fit(fit, f"Candidate {number}")) for number, fit in enumerate(given, 1)
    ]
    if isinstance(candidates, Mapping | pd.Series) and not isinstance(names, pd.RangeIndex):
        labels = list(map(str, names))
    else:
        same_model_type = len({fit.description.replace(fit.formula, "") for fit in fits}) == 1
        labels = [
            (fit.formula if same_model_type else fit.description) + _format_env_constants(fit) for fit in fits
        ]
    counts = Counter(labels)
    return {
        label if counts[label] == 1 else f"{label} [{number}]": fit
        for number, (label, fit) in enumerate(zip(labels, fits, strict=True), 1)
    }


def _format_env_constants(fit: Fit) -> str:
    """Format the scalars in `env`, which distinguish fits that share one formula."""
    values = {name: np.ravel(np.asarray(v)) for name, v in fit.design.spec.env.items() if _is_number(v)}
    return "".join(f", {name} = {value[0]:g}" for name, value in values.items())


def _is_number(value: Any) -> bool:
    return isinstance(value, np.ndarray | int | float) and np.size(value) == 1


def compute_information_criteria(fits: Sequence[Fit]) -> dict[str, Floats]:
    """R's AIC and BIC, and Mallows's Cp, where the candidates meet `NEEDS`.

    Cp = RSS / s^2 + 2 size - n, with s^2 the residual variance of the largest candidate.
    """
    criteria = [entry for fit in fits if (entry := fit.get_information_criteria())]
    if len(criteria) < len(fits):
        return {}
    scores = {}
    aic = np.array([entry.aic for entry in criteria])
    if not np.isnan(aic).any() and len({(entry.is_continuous, entry.nobs) for entry in criteria}) == 1:
        scores = {"aic": aic, "bic": np.array([entry.bic for entry in criteria])}
    weights: list[Any] = [fit.response.weights for fit in fits]
    rss = np.array([entry.rss for entry in criteria], dtype=float)
    if not np.isnan(rss).any() and all(np.array_equal(other, weights[0]) for other in weights):
        row_count, sizes = criteria[0].nobs, np.array([fit.complexity for fit in fits])
        largest = np.lexsort((rss, -sizes))[0]
        if sizes[largest] < row_count and rss[largest] > 0:
            variance = rss[largest] / (row_count - sizes[largest])
            scores["cp"] = rss / variance + 2 * sizes - row_count
    return scores

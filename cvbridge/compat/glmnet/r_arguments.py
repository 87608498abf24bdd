"""Translate the arguments of a call of glmnet in R."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from cvbridge.core.errors import InputError

_GLMNET_NAMES = (
    *(
        "family",
        "weights",
        "offset",
        "alpha",
        "nlambda",
        "lambda.min.ratio",
        "lambda",
        "standardize",
        "intercept",
    ),
    *("thresh", "dfmax", "pmax", "exclude", "penalty.factor", "lower.limits", "upper.limits", "maxit"),
    *("type.gaussian", "type.logistic", "standardize.response", "type.multinomial", "relax"),
)
_CV_NAMES = ("type.measure", "nfolds", "foldid", "alignment", "grouped", "keep")
_CONTROL_NAMES = ("thresh", "maxit", "dfmax", "pmax")
# These change no number. `gamma` applies only with `relax`, which is refused.
_NEUTRAL_NAMES = ("trace.it", "itrace", "parallel", "gamma")
_CHOICES = {
    "family": ("gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian"),
    "type.measure": ("default", "mse", "deviance", "class", "auc", "mae"),
    "type.gaussian": ("covariance", "naive"),
}


def translate_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return Python's keywords for the value of `pack_glmnet_arguments` in models/glmnet/adapter.R."""
    given = {name: value for name, value in arguments.items() if value is not None}
    keywords = {"x": translate_matrix(given.pop("x", None)), "y": given.pop("y", None)}
    for name, value in (given.pop("control", None) or {}).items():
        if name not in (*_CONTROL_NAMES, *_NEUTRAL_NAMES):
            raise InputError(f"control${name} is not supported by glmnet in cvbridge.")
        given[name] = value
    for given_name, value in given.items():
        name = _match_prefix(given_name, (*_GLMNET_NAMES, *_CV_NAMES, *_NEUTRAL_NAMES))
        if name in _CHOICES and isinstance(value, str):
            value = _match_prefix(value, _CHOICES[name])
        elif name == "exclude":
            value = (np.atleast_1d(value).astype(np.int64) - 1).tolist()
        elif name in ("standardize", "intercept", "grouped", "keep") and value in (0, 1):
            value = bool(value)
        if name not in _NEUTRAL_NAMES:
            keywords["lambda_" if name == "lambda" else name.replace(".", "_")] = value
    return keywords


def translate_matrix(x: Any) -> Any:
    """Convert the value of `pack_glmnet_matrix`, which is a mapping for a sparse matrix."""
    if not isinstance(x, Mapping):
        return x
    indices = np.asarray(x["i"], np.int64), np.asarray(x["j"], np.int64)
    return sparse.csr_array((np.asarray(x["values"], float), indices), shape=tuple(x["shape"]))


def _match_prefix(text: str, choices: Iterable[str]) -> str:
    """Complete a unique abbreviation, as R does for argument names and in `match.arg`."""
    matches = [choice for choice in choices if choice.startswith(text)]
    return matches[0] if len(matches) == 1 else text

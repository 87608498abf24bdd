"""Reading the family, data, weights and offset of a statsmodels model, in R's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.data.frame import Frame, as_frame
from cvbridge.interop.statsmodels_results import FAMILIES, LINKS
from cvbridge.models.regression.factorisation import LM_RANK_TOLERANCE

_DISCRETE_FAMILIES = {
    sm.Logit: ("binomial", "logit"),
    sm.Probit: ("binomial", "probit"),
    sm.Poisson: ("poisson", "log"),
}
_FITTERS = {
    sm.OLS: "lm",
    sm.WLS: "lm",
    sm.GLM: "glm",
    **dict.fromkeys(_DISCRETE_FAMILIES, "glm"),
    sm.NegativeBinomial: "glm_nb",
}


def get_supported_model(result: Any) -> Any:
    """Return `result.model`, or raise InputError if R's lm, glm and glm.nb have no equivalent of the fit."""
    if not hasattr(result, "params"):
        raise InputError(f"This statsmodels {type(result).__name__} is not a fit. Pass the result of .fit().")
    model = result.model
    if type(model) not in _FITTERS or getattr(model, "loglike_method", "nb2") != "nb2":
        names = ", ".join(model_class.__name__ for model_class in _FITTERS)
        raise InputError(
            f"This statsmodels {type(model).__name__} is not supported. Use one of {names} (nb2)."
        )
    result_class = type(getattr(result, "_results", result)).__name__
    if result_class.startswith(("Regularized", "L1")) or hasattr(result, "constraints"):
        raise InputError("A penalised or constrained statsmodels fit is not supported. Use plain .fit().")
    if model.endog is None:
        raise InputError("remove_data() has deleted the data of the statsmodels fit. Fit it again.")
    return model


def has_formula(model: Any) -> bool:
    return isinstance(getattr(model, "formula", None), str)


def get_fitter_name(model: Any) -> str:
    """Return "lm", "glm" or "glm_nb"."""
    return _FITTERS[type(model)]


def get_family_arguments(model: Any) -> dict[str, Any]:
    """Return `family`, `link` and `theta` of `cvbridge.glm`, or no arguments if the fitter is not glm."""
    if type(model) in _DISCRETE_FAMILIES:
        family_name, discrete_link = _DISCRETE_FAMILIES[type(model)]
        return {"family": family_name, "link": discrete_link, "theta": None}
    if type(model) is not sm.GLM:
        return {}
    family, link = model.family, model.family.link
    name = next((name for name, family_class in FAMILIES.items() if type(family) is family_class), None)
    link_name = next((name for name, link_class in LINKS.items() if type(link) is link_class), None)
    if type(link) is sm.families.links.Power:
        link_name = {-1: "inverse", -2: "1/mu^2"}.get(link.power, f"power({float(link.power)!r})")
    if name is None or link_name is None:
        raise InputError(
            f"The statsmodels family {type(family).__name__} with the link {type(link).__name__} has no "
            "equivalent in R's glm. Choose another."
        )
    theta = 1 / family.alpha if type(family) is sm.families.NegativeBinomial else None
    return {"family": name, "link": link_name, "theta": theta}


def get_model_data(model: Any) -> tuple[Frame, Ints]:
    """Return the pandas or polars data of a formula model, and the indices of the rows that it used."""
    data = model.data.frame
    frame = as_frame(pd.DataFrame(data) if isinstance(data, Mapping | np.ndarray) else data)
    row_indices = np.delete(np.arange(frame.n), getattr(model.data, "missing_row_idx", []))
    if len(row_indices) != len(model.endog):
        raise InputError(
            f"The statsmodels fit used {len(model.endog):,} rows, but its data now has {len(row_indices):,} "
            "complete rows. Fit it again."
        )
    return frame, row_indices


def get_weights(model: Any) -> Floats:
    """Return the prior weight of each row that the model used."""
    weights = np.ones(len(model.endog))
    for name in ("weights",) if type(model) is sm.WLS else ("var_weights", "freq_weights"):
        weights *= getattr(model, name, 1)
    return weights


def get_offset(model: Any) -> Floats:
    """Return the offset of each row that the model used."""
    offset = np.zeros(len(model.endog))
    # statsmodels stores the logarithm of the exposure.
    for name in ("offset", "exposure"):
        if getattr(model, name, None) is not None:
            offset += getattr(model, name)
    return offset


def expand_to_all_rows(values: Floats, row_indices: Ints, row_count: int) -> Floats:
    """Return `row_count` values, with NaN in the rows that the model dropped."""
    expanded = np.full(row_count, np.nan)
    expanded[row_indices] = values
    return expanded


def has_same_column_space(first: Floats, second: Floats) -> bool:
    """Return whether the columns of each matrix are linear combinations of those of the other."""
    first, second = (x / np.maximum(np.linalg.norm(x, axis=0), np.finfo(float).tiny) for x in (first, second))
    for basis, columns in (first, second), (second, first):
        residuals = columns - basis @ np.linalg.lstsq(basis, columns)[0]
        if np.linalg.norm(residuals, axis=0).max(initial=0) >= LM_RANK_TOLERANCE:
            return False
    return True

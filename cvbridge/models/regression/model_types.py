"""The registry entries of `lm`, `glm` and `glm_nb`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cvbridge.models.model_type import ModelType
from cvbridge.models.regression.api import glm, glm_nb, lm

_R_FILES = tuple(map(Path(__file__).with_name, ("families.R", "adapter.R")))
_ROW_OPTIONS = {"weights", "offset"}


def _match_lm(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    parameters = {name: value for name, value in options.items() if (name, value) != ("family", "gaussian")}
    return parameters if parameters.keys() <= _ROW_OPTIONS else None


def _match_glm(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    is_glm = options.keys() <= {"family", "link", "start", *_ROW_OPTIONS} and _match_glm_nb(options) is None
    return options if is_glm else None


def _match_glm_nb(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    if options.get("family") not in ("nb", "negative.binomial"):
        return None
    return {name: value for name, value in options.items() if name != "family"}


MODEL_TYPES = (
    ModelType("lm", lm, "lm", _R_FILES, {}, _match_lm),
    ModelType("glm", glm, "glm", _R_FILES, {"family": "poisson", "link": "sqrt", "maxit": 30}, _match_glm),
    ModelType("glm_nb", glm_nb, "MASS::glm.nb", _R_FILES, {}, _match_glm_nb),
)

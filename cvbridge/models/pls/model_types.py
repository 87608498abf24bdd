"""The registry entry of `pls`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cvbridge.models.model_type import ModelType
from cvbridge.models.pls.fit import pls

_DIRECTORY = Path(__file__).parent
_R_FILES = (_DIRECTORY.parent / "components" / "mvr.R", _DIRECTORY / "adapter.R")


def _match_options(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return options if "ncomp" in options else None


MODEL_TYPES = (ModelType("pls", pls, "pls::plsr", _R_FILES, {"ncomp": 3, "scale": True}, _match_options),)

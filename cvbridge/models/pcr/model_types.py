"""The registry entry of `pcr`."""

from pathlib import Path

from cvbridge.models.model_type import ModelType
from cvbridge.models.pcr.fit import pcr

_DIRECTORY = Path(__file__).parent
_R_FILES = (_DIRECTORY.parent / "components" / "mvr.R", _DIRECTORY / "adapter.R")

MODEL_TYPES = (ModelType("pcr", pcr, "pls::pcr", _R_FILES, {"ncomp": 3, "scale": True}),)

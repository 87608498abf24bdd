"""The registry entry of `glmnet`."""

from pathlib import Path

from cvbridge.models.glmnet.api import glmnet
from cvbridge.models.model_type import ModelType

_R_FILES = (Path(__file__).with_name("adapter.R"),)

MODEL_TYPES = (ModelType("glmnet", glmnet, "glmnet::glmnet", _R_FILES, {"alpha": 0.5, "lambda_": 0.25}),)

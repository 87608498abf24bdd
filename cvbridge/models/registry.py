"""Every model type. Each directory is imported only when its types are needed."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from cvbridge.core.errors import InputError, format_list
from cvbridge.models.model_type import ModelSpec, ModelType

_DIRECTORIES = (
    "regression",
    "pls",
    "pcr",
    "glmnet",
)
"""Each has a module `model_types` with the tuple MODEL_TYPES."""


def iter_model_types() -> Iterator[ModelType]:
    for directory in _DIRECTORIES:
        yield from import_module(f"cvbridge.models.{directory}.model_types").MODEL_TYPES


def get_model_type(name: str) -> ModelType:
    for model_type in iter_model_types():
        if model_type.name == name:
            return model_type
    names = [model_type.name for model_type in iter_model_types()]
    raise InputError(f"The model type must be one of {format_list(names, 20)}, not {name!r}.")


def list_r_files() -> list[str]:
    """List the R files that define every model's adapter, in load order."""
    files = [file for model_type in iter_model_types() for file in model_type.r_files]
    return list(map(str, dict.fromkeys([Path(__file__).with_name("adapters.R"), *files])))


def fit_spec(spec: ModelSpec, data: Any, env: Mapping[str, Any] | None = None) -> Any:
    return get_model_type(spec.type).fit(spec.formula, data, env=env, **spec.parameters)

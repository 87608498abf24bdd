"""The methods of `train` by name, and their tuning grids."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

import pandas as pd

from cvbridge import limits
from cvbridge.compat.caret.methods.base import Grid, Method
from cvbridge.compat.caret.methods.estimator import EstimatorMethod
from cvbridge.core.errors import InputError, format_list, suggest_name
from cvbridge.models.estimator.learner import EstimatorLike

type GridLike = pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]

MAX_GRID_SIZE = 100_000

# Each module is imported at first use, since some load Numba.
_METHOD_CLASSES = {
    "lm": ("regression", "LinearModel"),
    "glm": ("regression", "GeneralizedLinearModel"),
    "glmnet": ("elastic_net", "ElasticNet"),
    "pls": ("components", "PartialLeastSquares"),
    "pcr": ("components", "PrincipalComponents"),
    "leapForward": ("subsets", "ForwardSelection"),
    "leapBackward": ("subsets", "BackwardSelection"),
    "lmStepAIC": ("regression", "StepwiseLinearModel"),
    "glmStepAIC": ("regression", "StepwiseGeneralizedLinearModel"),
    "knn": ("knn", "NearestNeighbors"),
}
METHOD_NAMES = tuple(_METHOD_CLASSES)


def validate_method(method: object) -> None:
    is_known_name = isinstance(method, str) and method in _METHOD_CLASSES
    if not is_known_name and not (hasattr(method, "fit") and hasattr(method, "predict")):
        hint = suggest_name(method, METHOD_NAMES) if isinstance(method, str) else ""
        raise InputError(
            f"method={method!r:.60} is not available. Use one of "
            f"{format_list(METHOD_NAMES, len(METHOD_NAMES))}, "
            f"or a scikit-learn estimator with tune_grid.{hint}"
        )


def create_method(
    method: str | EstimatorLike,
    arguments: Mapping[str, Any],
    levels: tuple[str, ...] | None,
    grid: Grid | None,
) -> Method[Any]:
    if not isinstance(method, str):
        return EstimatorMethod.from_estimator(method, arguments, levels, tuple(grid[0]) if grid else ())
    module, class_name = _METHOD_CLASSES[method]
    method_class: type[Method[Any]] = getattr(import_module(f"{__package__}.{module}"), class_name)
    return method_class(method, arguments, levels)


def read_grid(tune_grid: GridLike) -> Grid:
    """Convert a frame or a list of dicts to its rows, and a dict to every combination of its values."""
    rows: Sequence[Mapping[Any, Any]]
    if isinstance(tune_grid, pd.DataFrame):
        rows = tune_grid.to_dict("records")
    elif isinstance(tune_grid, Mapping):
        choices = [_as_choices(values) for values in tune_grid.values()]
        check_grid_size(math.prod(map(len, choices)))
        rows = [dict(zip(tune_grid, row, strict=True)) for row in itertools.product(*choices)]
    elif isinstance(tune_grid, Sequence) and all(isinstance(row, Mapping) for row in tune_grid):
        rows = tune_grid
    else:
        raise InputError(f"tune_grid must be a DataFrame, a dict or a list of dicts, not {tune_grid!r:.60}.")
    if not rows or not rows[0] or any(row.keys() != rows[0].keys() for row in rows):
        raise InputError("tune_grid must have at least one row, and the same parameters in every row.")
    # caret accepts a leading dot, as in .ncomp. A trailing underscore lets Python spell lambda as a keyword.
    return [{_normalize_name(str(name)): value for name, value in row.items()} for row in rows]


def check_grid_size(size: int) -> None:
    limits.check_limit(size, MAX_GRID_SIZE, "The number of candidates in the grid", "Use a smaller grid.")


def _normalize_name(name: str) -> str:
    return "lambda" if name == "lambda_" else name.removeprefix(".")


def _as_choices(values: object) -> list[Any]:
    is_scalar = isinstance(values, str) or not isinstance(values, Iterable) or hasattr(values, "fit")
    return [values] if is_scalar else list(values)  # type: ignore[call-overload]


def validate_grid(method: Method[Any], grid: Grid) -> Grid:
    if set(grid[0]) != set(method.parameter_names):
        raise InputError(
            f"tune_grid for method={method.name!r} must have the columns "
            f"{format_list(method.parameter_names)}, "
            f"not {format_list(grid[0])}."
        )
    return [method.validate_candidate(candidate) for candidate in grid]

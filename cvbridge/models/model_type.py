"""The extension point for models: how one is described, fitted, and matched to R's function."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple


class ModelSpec(NamedTuple):
    """The call `cvbridge.<type>(formula, data, **parameters)`, for both directions between Python and R.

    Attributes
    ----------
    type : str
        The name of the fitting function, such as "glm".
    formula : str
        The formula.
    parameters : mapping
        The function's other arguments.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ 1", {"y": [1, 2, 6]})
    >>> fit.spec.type, fit.spec.formula
    ('lm', 'y ~ 1')
    """

    type: str
    formula: str
    parameters: Mapping[str, Any]


type OptionMatcher = Callable[[Mapping[str, Any]], Mapping[str, Any] | None]


@dataclass(frozen=True)
class ModelType:
    name: str
    """Of the function that `cvbridge` exports, and of the adapter that `r_files` register."""
    fit: Callable[..., Any]
    """That function. It takes the formula and the data, and `env=`."""
    r_function: str
    """Such as "lm" or "pls::plsr"."""
    r_files: tuple[Path, ...]
    """They call `register_model` of models/adapters.R."""
    example: Mapping[str, Any]
    """Parameters for a model of a count response on five numeric columns. The contract tests fit it."""
    match_options: OptionMatcher | None = None
    """For command-line options that imply this type without `--model`, its parameters. Otherwise None."""

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(self.fit, annotation_format=Format.STRING).parameters)

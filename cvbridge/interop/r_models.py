"""Converting the description of an R model, from describe/model.R, to a native model.

Each host of R (the worker, rpy2 in this process, reticulate) loads the files `DESCRIBE_FILES` where no
variable of the user's can mask a function, calls `describe(model, data)` and passes the result to
`read_model`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode, encode_strings
from cvbridge.bridge.wire import RObject
from cvbridge.core.errors import InputError, format_list, warn
from cvbridge.data.frame import Frame
from cvbridge.data.values import Value
from cvbridge.interop.r_values import decode_frame, decode_vector, get_list_items
from cvbridge.models.model_type import ModelSpec
from cvbridge.models.registry import fit_spec, list_r_files

DESCRIBE_FILES = list_r_files() + [
    str(Path(__file__).with_name("describe") / f"{name}.R")
    for name in ("syntax", "contrasts", "data", "names", "changed", "model")
]
_EMPTY = RObject("list", [])

type Apply = Callable[[RObject, RObject], RObject]
"""R's `do.call(function, arguments)`. A host may put a handle instead of each function that it sends."""


@dataclass(frozen=True, eq=False)
class FormulaFunction:
    """One of the user's R functions, for a formula or as a cost."""

    name: str
    function: RObject
    apply: Apply

    def __call__(self, *arguments: Any, **named: Any) -> Value:
        names = encode_strings([""] * len(arguments) + list(named))
        # The interpreter gives whole numbers as ints, and R's integers overflow where its doubles do not.
        values = [float(item) if type(item) is int else item for item in (*arguments, *named.values())]
        supplied = RObject("list", list(map(encode, values)), {"names": names})
        return decode_vector(self.apply(self.function, supplied), f"The value of {self.name}")


@dataclass(frozen=True, eq=False)
class DescribedModel:
    """An R model: `spec`, fitted to `data` with `env=values | functions`."""

    spec: ModelSpec
    data: Frame
    """Only the columns that the model uses."""
    values: Mapping[str, Value | None]
    """Outside variables as they were when the model was described, which is how R's refits see them."""
    functions: Mapping[str, FormulaFunction]
    changed: Mapping[str, float | None]
    """The outside variables that the fit saw with another value, and that value if it could be recovered."""
    unsplit: tuple[str, ...]
    """Each `d$x` that was replaced by its column. R's refits never split these into folds."""

    def as_fitted(self) -> DescribedModel:
        """Return the model with the outside values that the fit used."""
        if lost := [name for name, value in self.changed.items() if value is None]:
            raise InputError(
                f"The fit was made with other values of {format_list(lost)} than R holds now, so refitting "
                "would give another model. Validate each fit before changing them, or fit again."
            )
        for name, value in self.changed.items():
            warn(f"{name!r} has changed since the fit, which was made with {name} = {value:g}. Using that.")
        recovered = {name: decode_vector(encode(value), name) for name, value in self.changed.items()}
        return replace(self, values={**self.values, **recovered}, changed={})

    def fit(self) -> Any:
        return fit_spec(self.spec, self.data, {**self.values, **self.functions})


def read_model(description: RObject, apply: Apply) -> DescribedModel:
    """Read the value of `describe`. What it refused raises InputError. A host may omit empty parts."""
    parts = get_list_items(description)
    if "refusal" in parts:
        raise InputError(decode(parts["refusal"]))
    values, functions, changed = (
        get_list_items(parts.get(name, _EMPTY)) for name in ("values", "functions", "changed")
    )
    return DescribedModel(
        spec=ModelSpec(
            decode(parts["type"]), decode(parts["formula"]), decode(parts.get("parameters", _EMPTY)) or {}
        ),
        data=decode_frame(parts["data"]),
        values={k: None if v.type == "NULL" else decode_vector(v, k) for k, v in values.items()},
        functions={k: FormulaFunction(k, v, apply) for k, v in functions.items()},
        changed={k: decode(v) for k, v in changed.items()},
        unsplit=tuple(decode(parts.get("unsplit", _EMPTY))),
    )

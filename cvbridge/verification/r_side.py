"""Sending a model to R: its data and its formula, and never the design matrix."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode, encode_strings
from cvbridge.bridge.failures import RMissing
from cvbridge.bridge.session import get_shared_session
from cvbridge.bridge.wire import RObject
from cvbridge.data.convert import convert_integral_to_int, strip_labels
from cvbridge.data.frame import Frame
from cvbridge.data.values import Text, find_missing
from cvbridge.formula.design_spec import DesignSpec
from cvbridge.formula.syntax import Node, Symbol, walk
from cvbridge.interop.captured_arguments import CAPTURE_FILES
from cvbridge.models.fit import Fit
from cvbridge.models.registry import get_model_type
from cvbridge.resampling.folds import Folds
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.splits import Splits

_TASK_FILES = [
    str(Path(__file__).with_name(f"{name}.R"))
    for name in (
        "learned_terms",
        "models",
        "folds",
        "losses",
        "tasks",
        "risks",
        "f_test",
        "selection",
    )
]
_DISPATCH = """function(files, ...) {
  scope <- load_definitions(files)
  get("dispatch_task", scope)(scope, call_python, ...)
}"""


def run_task(task: str, fit: Fit, *, stream: Any = None, loss: Loss | None = None, **arguments: Any) -> Any:
    """Run a function of the task files on `fit`."""
    return run_r_task(task, fit, stream, loss, arguments)


def run_r_task(
    task: str,
    fit: Fit | None,
    stream: Any,
    loss: Loss | None,
    arguments: Mapping[str, Any],
    files: Sequence[str] = (),
) -> Any:
    """Run a function of the task files or of `files`. R calls back for Python functions."""
    callbacks = {name: value for name, value in arguments.items() if callable(value)}
    values = {name: value for name, value in arguments.items() if name not in callbacks}

    def handle_callback(kind: RObject, name: RObject, packed: RObject) -> Any:
        passed = decode(packed) or []
        if name.type == "NULL":
            assert loss
            return np.asarray(loss.function(*passed), dtype=float).ravel()
        if decode(kind) == "argument":
            return strip_labels(callbacks[decode(name)](*passed))
        assert fit
        pairs = passed.items() if isinstance(passed, dict) else enumerate(passed)
        converted = {key: _convert_user_argument(value) for key, value in pairs}
        positional = [value for key, value in converted.items() if isinstance(key, int)]
        keywords = {key: value for key, value in converted.items() if isinstance(key, str)}
        return strip_labels(fit.design.spec.env[decode(name)](*positional, **keywords))

    model = None
    if fit is not None:
        model = _encode_model(fit)
        package, qualified, _ = get_r_function_name(fit).partition("::")
        if qualified and not has_package(package):
            raise RMissing(
                f'R needs the package {package} for this model. In R, run install.packages("{package}").'
            )
    if loss:
        values["loss"] = {"name": loss.name, "built_in": loss.built_in, "threshold": loss.threshold}
    request = task, model, stream, values, encode_strings(list(callbacks))
    all_files = [*CAPTURE_FILES, *_TASK_FILES, *files]
    return get_shared_session().call_with_callback(handle_callback, _DISPATCH, all_files, *request).value


def _convert_user_argument(value: Any) -> Any:
    """Convert an argument to the form in which the formula interpreter passes it."""
    return np.array(value, dtype=object) if isinstance(value, list) else convert_integral_to_int(value)


def has_package(name: str) -> bool:
    return bool(get_shared_session().call("function(name) nzchar(system.file(package = name))", name))


def _list_symbols(roots: Iterable[Node | None]) -> list[str]:
    return [node.name for root in roots for node in walk(root) if isinstance(node, Symbol)]


def map_column_names(spec: DesignSpec, frame: Frame) -> dict[str, str]:
    """Map each name in the model to its column. The model may spell it as R's `read.csv` would."""
    names = _list_symbols([*spec.terms.variables, spec.weights, spec.offset, spec.start_values])
    return {name: column for name in names if name not in spec.env and (column := frame.resolve(name))}


def find_removed_columns(spec: DesignSpec) -> list[str]:
    """Find the columns that the formula only removes. Only their missing values matter."""
    variables = spec.terms.variables
    kept = [variables[number] for number in (0, *spec.predictors, *spec.terms.offsets)]
    read = {*_list_symbols([*kept, spec.weights, spec.offset, spec.start_values]), *spec.env}
    read.update(_list_symbols(node for node in variables if not isinstance(node, Symbol)))
    return [name for name in _list_symbols(variables) if name not in read]


def encode_model_columns(spec: DesignSpec, frame: Frame) -> RObject:
    """Encode the columns that the model reads, under its names for them."""
    columns_by_name = map_column_names(spec, frame)
    order = {column: position for position, column in enumerate((*spec.terms.dot, *frame.names)[::-1])}
    names = sorted(columns_by_name, key=lambda name: -order[columns_by_name[name]])
    used = {name: frame[columns_by_name[name]] for name in names}
    for name in find_removed_columns(spec):
        used[name] = np.where(find_missing(used[name]), np.nan, 0) if name in used else np.zeros(frame.n)
    return encode(Frame(used, pd.RangeIndex(frame.n), columns=used))


def _encode_model(fit: Fit) -> dict[str, Any]:
    """Describe the fit for models.R: its ModelSpec, its data, and the outside values that it uses."""
    design, design_spec, terms = fit.design, fit.design.spec, fit.design.spec.terms
    names = {column: name for name, column in map_column_names(design_spec, design.data).items()}
    factors = [terms.variables[variable] for variable in design.layout.levels]
    return {
        **fit.spec._asdict(),
        "data": encode_model_columns(design_spec, design.data),
        "dot": encode_strings([names.get(column, column) for column in terms.dot]),
        "subset": None if design.subset is None else design.subset + 1,
        "values": {name: value for name, value in design_spec.env.items() if not callable(value)},
        "functions": encode_strings([name for name, value in design_spec.env.items() if callable(value)]),
        "factors": encode_strings([node.name for node in factors if isinstance(node, Symbol)]),
        "column": None if fit.coding.column is None else fit.coding.column + 1,
        "has_learned_terms": bool(design.layout.replays.recomputed_by_r),
        "text_response": isinstance(design.response, Text),
    }


def get_r_function_name(fit: Fit) -> str:
    return get_model_type(fit.type_name).r_function


def describe_splits(splits: Splits) -> dict[str, Any]:
    """Describe the rule by which folds.R redraws the splits, or the splits if nothing was drawn."""
    if isinstance(folds := splits.splitter, Folds):
        names = ("scheme", "k", "repeats", "train", "strata")
        groups = None if splits.groups is None else splits.groups + 1
        return {"rule": {name: getattr(folds, name) for name in names}, "groups": groups}
    return {
        "test": [splits.get_test_indices(split) + 1 for split in range(len(splits))],
        "train": splits.trains and [rows + 1 for rows in splits.trains],
        "of": splits.repeat_numbers - 1,
    }

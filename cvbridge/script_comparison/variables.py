"""Comparing the variables of the Python port with those of the R script."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from cvbridge.auditing.statuses import Status
from cvbridge.compat.caret.control import TrainControl
from cvbridge.core.errors import format_list
from cvbridge.core.results import Result
from cvbridge.script_comparison.r_script import RVariable
from cvbridge.verification.label_alignment import align_labels
from cvbridge.verification.value_comparison import ValueComparison, compare_named_values


@dataclass(frozen=True)
class VariableComparison:
    """The outcome for one variable that both scripts define."""

    r_name: str
    python_name: str
    status: Status
    explanation: str
    comparison: ValueComparison | None = None

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "comparison": None if self.comparison is None else self.comparison.to_dict()}


class ComparisonRequest(NamedTuple):
    """What the process that runs the port needs to compare its variables."""

    r_variables: list[RVariable]
    ignored: Mapping[str, str]
    """The reason for ignoring each variable, by normalised name."""
    rtol: float
    atol: float


class NamespaceComparison(NamedTuple):
    variables: tuple[VariableComparison, ...] = ()
    r_only: tuple[str, ...] = ()
    python_only: tuple[str, ...] = ()


def normalize_name(name: str) -> str:
    """Map R's `cv.error` and `lambda`, and Python's `cv_error` and `lambda_`, to one form."""
    return name.replace(".", "_").rstrip("_")


def compare_namespace(namespace: Mapping[str, Any], request: ComparisonRequest) -> NamespaceComparison:
    names = [name for name, value in namespace.items() if not name.startswith("_") and _is_data(value)]
    alignment = align_labels(names, [variable.name for variable in request.r_variables], normalize_name)
    variables = tuple(
        _compare_variable(names[index], namespace[names[index]], request.r_variables[r_index], request)
        for index, r_index in zip(alignment.actual_indices, alignment.expected_indices, strict=True)
    )
    return NamespaceComparison(variables, tuple(alignment.expected_only), tuple(alignment.actual_only))


def _is_data(value: object) -> bool:
    return not (inspect.ismodule(value) or callable(value))


def _compare_variable(
    name: str, value: Any, r_variable: RVariable, request: ComparisonRequest
) -> VariableComparison:
    if reason := request.ignored.get(normalize_name(name)):
        return VariableComparison(r_variable.name, name, "ignored", reason)
    if isinstance(value, TrainControl):
        return VariableComparison(
            r_variable.name, name, "ignored", "Ignored, because it holds only settings."
        )
    try:
        actual, expected, scope = _select_comparable_parts(value, r_variable)
        comparison = compare_named_values(name, actual, expected, request.rtol, request.atol)
    except Exception as error:  # The port's own classes can raise anything.
        return VariableComparison(r_variable.name, name, "unchecked", f"The comparison raised {error!r}.")
    if not comparison.parts and not scope:
        return VariableComparison(r_variable.name, name, "ignored", "Ignored, because both sides are empty.")
    status: Status = "agree" if comparison.ok else "unchecked"
    if comparison.mismatch:
        status = comparison.mismatch.status
    explanation = " ".join(filter(None, [comparison.verdict, scope]))
    return VariableComparison(r_variable.name, name, status, explanation, comparison)


def _get_result_fields(result: Result) -> dict[str, Any]:
    """Return the fields of `to_dict`, with data frames as frames and not as lists of rows."""
    fields = result.to_dict()
    for name in fields:
        if isinstance(attribute := getattr(result, name, None), pd.DataFrame):
            fields[name] = attribute
    return fields


def _select_comparable_parts(value: Any, r_variable: RVariable) -> tuple[Any, Any, str]:
    """Return the parts of both values to compare, and a sentence that names them if they are not all."""
    if r_variable.kind == "model" and not isinstance(value, pd.Series | pd.DataFrame):
        for attribute in "coef", "params":
            if hasattr(value, attribute):
                return getattr(value, attribute), r_variable.value, "Only the coefficients were compared."
    if r_variable.kind == "object" and isinstance(r_variable.value, dict):
        fields = _get_result_fields(value) if isinstance(value, Result) else value
        if isinstance(fields, Mapping):
            names, r_names = list(fields), list(r_variable.value)
            alignment = align_labels(list(map(str, names)), list(map(str, r_names)), normalize_name)
            shared = [r_names[index] for index in alignment.expected_indices]
            actual = {
                name: fields[names[index]]
                for name, index in zip(shared, alignment.actual_indices, strict=True)
            }
            scope = (
                "Only the numeric fields that both objects have were compared: "
                f"{format_list(shared) or 'none'}."
            )
            return actual, {name: r_variable.value[name] for name in shared}, scope
    return value, r_variable.value, ""

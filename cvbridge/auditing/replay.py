"""Running a captured call in Python, and comparing its result with R's."""

import contextlib
import string
import textwrap
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvbridge.auditing.call_reader import CallReader, CallRecord, interpret_closures
from cvbridge.auditing.call_tracing import RecordedCall, read_record
from cvbridge.auditing.findings import Finding, format_figures
from cvbridge.auditing.statuses import Status
from cvbridge.compat.captured_call import CapturedCall, RClosure
from cvbridge.compat.python_call import PythonCall, RandomSeed, create_stream
from cvbridge.compat.r_function import RFunction
from cvbridge.compat.registry import load_r_functions
from cvbridge.core.errors import CvbridgeError, CvbridgeWarning, InputError, RError
from cvbridge.core.quantities import Quantity
from cvbridge.verification.api import verify
from cvbridge.verification.comparison import (
    compare_quantity,
    find_first_mismatch,
    format_first_mismatch,
    sort_by_stage,
)
from cvbridge.verification.mismatch_hints import list_mismatch_hints
from cvbridge.verification.r_functions import verify_entry_task
from cvbridge.verification.report import Verification


@dataclass(frozen=True, eq=False)
class Execution:
    call: PythonCall
    result: Any
    seconds: float
    seed_before: RandomSeed | None
    seed_after: RandomSeed | None

    @property
    def closure_names(self) -> list[str]:
        """The functions that R evaluated for the call."""
        return list(dict.fromkeys(v.name for v in self.call.iterate_values() if isinstance(v, RClosure)))


class ExpectedValue(NamedTuple):
    """What an emitted test asserts."""

    name: str
    path: str
    value: NDArray[Any]
    margin: NDArray[Any] | None
    """The absolute tolerance, or None for labels."""


@dataclass(frozen=True, eq=False)
class Replay:
    finding: Finding
    execution: Execution | None = None
    expected_values: tuple[ExpectedValue, ...] = ()
    """The script's figures, or where those are wrong, the ones that `verify` confirmed."""


def get_value_at_path(result: object, path: str) -> Any:
    return string.Formatter().get_field(f"0{path}", (result,), {})[0]


def replay_call(recorded: RecordedCall, reader: CallReader) -> Replay:
    """Raises nothing but KeyboardInterrupt: a call that cannot be replayed is "unchecked"."""
    if f"{recorded.package}::{recorded.name}" not in load_r_functions():
        name = recorded.location.function
        explanation = (
            f"cvbridge does not replay {recorded.package}::{name}. To accept that, pass --ignore {name}."
        )
        return Replay(Finding(recorded.location, "unchecked", explanation))
    finding = Finding(recorded.location, "unchecked", "The call did not finish in R.")
    record = CallRecord({})
    try:
        record = CallRecord(read_record(recorded.path))
        if "seconds" not in record.fields:
            return Replay(finding)
        finding = replace(finding, r_seconds=record.get_field("seconds"))
        with warnings.catch_warnings(record=True, action="always", category=CvbridgeWarning) as caught:
            replay = _classify_call(record, reader.decode_call(record), finding)
    # An error in one call must not lose the report of the others.
    except Exception as error:
        cause = error if isinstance(error, CvbridgeError) else repr(error)
        return Replay(
            replace(finding, explanation=f"{_format_r_error(record)}cvbridge cannot replay it. {cause}")
        )
    if replay.execution and not replay.execution.closure_names:
        reader.interpreted_records.add(recorded.path.name)
    messages = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, CvbridgeWarning))
    return replace(replay, finding=replace(replay.finding, warnings=tuple(messages)))


def _format_r_error(record: CallRecord) -> str:
    error = (record.get_field("error") or "").partition("\nCalls: ")[0]
    return f"R stopped: {textwrap.shorten(error, 200).rstrip('.')}.\n" if error else ""


def _execute_call(call: PythonCall, seed_before: RandomSeed | None) -> Execution:
    stream = create_stream(seed_before)
    function = call.bind(stream)
    start_time = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start_time
    return Execution(call, result, seconds, seed_before, None if seed_before is None else stream.random_seed)


def _get_quantities(record: CallRecord, captured: CapturedCall, execution: Execution) -> list[Quantity]:
    if captured.answer is None:
        return []
    quantities = list(record.function.get_call_quantities(execution.result, captured))
    if execution.seed_after is not None:
        seeds = execution.seed_after.tolist(), record.get_seed("seed_after").tolist()
        quantities.append(Quantity("folds", "stream after the call", *seeds))
    return quantities


def _execute_without_r_if_possible(record: CallRecord, captured: CapturedCall) -> Execution:
    """Use the interpreted closures if they reproduce R's answer or the result of the R closures."""
    call = record.function.translate_call(captured)
    seed = record.get_initial_seed(call)
    native = None
    if any(isinstance(value, RClosure) and value.interpreted for value in call.iterate_values()):
        interpreted = interpret_closures(call)
        with contextlib.suppress(InputError):
            native = _execute_call(interpreted, seed)
    if (
        native
        and captured.answer
        and not find_first_mismatch(map(compare_quantity, _get_quantities(record, captured, native)))
    ):
        return native
    execution = _execute_call(call, seed)
    paths = record.function.get_figures(execution.result).values()
    if native and all(
        np.allclose(
            get_value_at_path(native.result, path), get_value_at_path(execution.result, path), 1e-12, 0
        )
        for path in paths
    ):
        return native
    return execution


def _summarize_figures(values: Mapping[str, Any]) -> dict[str, float]:
    figures = {}
    for name, value in values.items():
        array = np.ravel(np.nan if value is None else value, "F")
        if array.size and array.dtype.kind in "fiub":
            figures[name if array.size == 1 else f"{name}[0]"] = float(array[0])
    return figures


def _list_expected_values(
    paths: Mapping[str, str], quantities: Iterable[Quantity]
) -> tuple[ExpectedValue, ...]:
    expected_values = []
    for quantity in (quantity for quantity in quantities if quantity.name in paths):
        value, margin = np.ravel(quantity.expected, "F"), None
        if value.dtype.kind in "fiub" or quantity.tolerance is not None:
            magnitudes = np.nan_to_num(np.abs(value.astype(float)), posinf=0)
            if np.ndim(quantity.scale):
                size = np.fmax(magnitudes, np.ravel(quantity.scale, "F"))
            else:
                size = np.fmax(magnitudes.max(initial=0), np.ravel(quantity.scale))
            margin = np.array([float(f"{item:.3g}") for item in (quantity.tolerance or 0) * size])
            value = value if value.dtype.kind in "iub" else value.astype(float)
        expected_values.append(ExpectedValue(quantity.name, paths[quantity.name], value, margin))
    return tuple(expected_values)


def _verify_without_bugs(function: RFunction, captured: CapturedCall, result: Any) -> Verification | None:
    """Have R compute `result` without its known bugs. Return None if it cannot."""
    if task := function.build_corrected_task(captured):
        with contextlib.suppress(RError):
            return verify_entry_task(function, task, result)
    with contextlib.suppress(InputError):
        return verify(result)
    return None


def _classify_call(record: CallRecord, captured: CapturedCall, finding: Finding) -> Replay:
    function, execution = record.function, _execute_without_r_if_possible(record, captured)
    result, quantities = execution.result, _get_quantities(record, captured, execution)
    paths = function.get_figures(result)
    actual = {name: get_value_at_path(result, path) for name, path in paths.items()}
    finding = replace(
        finding,
        r=_summarize_figures({name: q.expected for name in paths for q in quantities if q.name == name}),
        python=_summarize_figures(actual),
        python_seconds=execution.seconds,
        comparisons=sort_by_stage(map(compare_quantity, quantities)),
    )
    unchecked = [*np.atleast_1d(record.get_field("unchecked") or []), *function.list_unchecked(result)]
    notes = [f"Not compared: {part}" for part in unchecked]
    notes += [f"R computed {name}, which must be ported by hand." for name in execution.closure_names]

    def build_replay(status: Status, lines: list[str], references: Iterable[Quantity]) -> Replay:
        explanation = _format_r_error(record) + "\n".join([*lines, *notes])
        classified = replace(finding, status=status, explanation=explanation)
        return Replay(classified, execution, _list_expected_values(paths, references))

    mismatch = find_first_mismatch(finding.comparisons)
    if quantities and not mismatch:
        return build_replay("agree", [], quantities)
    bugs = [bug.description for bug in function.find_known_r_bugs(result, captured)]
    # A known bug explains a mismatch only if R, without the bug, gives Python's result.
    has_suspected_bug = bugs and (mismatch or captured.stopped)
    if has_suspected_bug and (confirmation := _verify_without_bugs(function, captured, result)):
        reference, comparisons = confirmation.reference, confirmation.comparisons
        verdict = (
            f"The right answer is {format_figures(finding.python)}. R confirms it, by {reference} without "
            "the bug."
        )
        confirmed = (
            Quantity(c.stage, c.quantity, None, actual[c.quantity], c.tolerance, c.scale)
            for c in comparisons
            if c.quantity in actual
        )
        return build_replay("r_wrong", [*bugs, verdict], confirmed)
    if mismatch:
        return build_replay(
            "differ", [format_first_mismatch(mismatch), *bugs, *list_mismatch_hints(result)], quantities
        )
    return build_replay("unchecked", ["R gave no answer to compare."], [])

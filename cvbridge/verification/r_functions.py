"""Verifying a result through its entry in the registry of R functions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cvbridge.bridge.failures import RMissing
from cvbridge.compat.captured_call import Answer
from cvbridge.compat.r_function import RTask, Verifier
from cvbridge.core.errors import InputError, RError
from cvbridge.resampling.splits import Splits
from cvbridge.verification import answers, r_side
from cvbridge.verification.comparison import Comparison, compare_quantity, find_first_mismatch
from cvbridge.verification.report import Verification


def _run_task(task: RTask, files: Sequence[str]) -> Answer:
    arguments = {
        name: r_side.describe_splits(value) if isinstance(value, Splits) else value
        for name, value in task.arguments.items()
    }
    if task.fit and task.new_data is not None:
        arguments["new"] = r_side.encode_model_columns(task.fit.design.spec, task.new_data)
    answer: Answer = r_side.run_r_task(task.function, task.fit, task.random_seed, task.loss, arguments, files)
    return answer


def _compare_answer(task: RTask, result: Any, answer: Answer) -> list[Comparison]:
    assert task.get_quantities
    return list(map(compare_quantity, task.get_quantities(result, answer)))


def _build_report(
    subject: str,
    task: RTask,
    result: Any,
    answer: Answer,
    notes: Iterable[str] = (),
    unchecked: Iterable[str] = (),
) -> Verification:
    comparisons, reference = _compare_answer(task, result, answer), task.reference
    if task.fit:
        reference = reference.replace("{fitter}", r_side.get_r_function_name(task.fit))
        if "fit" in answer:
            comparisons = answers.compare_fit(task.fit, answer["fit"]) + comparisons
    return Verification.from_comparisons(subject, reference, comparisons, notes, unchecked)


def verify_task(subject: str, task: RTask, result: Any, notes: Iterable[str]) -> Verification:
    """Run a task of tasks.R that has its own `get_quantities`."""
    return _build_report(subject, task, result, _run_task(task, ()), notes)


def verify_entry_task(entry: Verifier, task: RTask, result: Any) -> Verification:
    """Run a task of the entry's adapter. Raise RError if it stops in R."""
    answer = _run_task(task, [str(entry.adapter_path)])
    if error := answer.get("error"):
        raise RError(f"{task.reference} stopped in R: {error}")
    task = replace(task, get_quantities=task.get_quantities or entry.get_quantities)
    return _build_report(entry.describe_result(result), task, result, answer)


def verify_with_entry(entry: Verifier, result: Any) -> Verification:
    """Compare with R's own function, or with the fallback if that is unavailable or known to be wrong."""
    subject, files, unchecked = (
        entry.describe_result(result),
        [str(entry.adapter_path)],
        entry.list_unchecked(result),
    )
    task, fallback = (
        task and replace(task, get_quantities=task.get_quantities or entry.get_quantities)
        for task in (entry.build_task(result), entry.build_fallback_task(result))
    )

    def use_fallback(reason: str, error: Exception) -> Verification:
        if fallback is None:
            raise error
        return _build_report(subject, fallback, result, _run_task(fallback, files), (), [reason, *unchecked])

    if task is None:
        reason = f"the function of {entry.package} itself, which cannot take this input."
        return use_fallback(reason, InputError(f"R cannot compute {subject}."))
    if not r_side.has_package(entry.package):
        advice = f'run install.packages("{entry.package}") in R.'
        reason = f"{task.reference} itself, because R lacks {entry.package}. To check that too, {advice}"
        return use_fallback(reason, RMissing(f"R lacks {entry.package}. To verify this result, {advice}"))
    answer = _run_task(task, files)
    if error := answer.get("error"):
        reason = f"{task.reference} itself, which stops here: {error}"
        return use_fallback(reason, RError(f"{task.reference} stopped in R: {error}"))
    bugs = entry.find_known_r_bugs(result, None)
    notes = [f"{bug.description} {bug.workaround}" for bug in bugs if bug.workaround]
    comparisons = _compare_answer(task, result, answer)
    mismatch = find_first_mismatch(c for c in comparisons if c.stage == "cost") or find_first_mismatch(
        comparisons
    )
    if mismatch and (causes := " ".join(bug.description for bug in bugs if bug.workaround is None)):
        if fallback:
            note = f"{task.reference} is wrong here: {mismatch}. {causes}"
            return _build_report(subject, fallback, result, _run_task(fallback, files), [note], unchecked)
        notes.append(causes)
    return _build_report(subject, task, result, answer, notes, unchecked)

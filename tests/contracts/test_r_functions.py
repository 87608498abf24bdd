"""Contracts of every entry in the registry of R functions.

The scripts r_functions/DIRECTORY*.R must call each R function that the directory registers.
"""

import dataclasses
import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.auditing import api, replay
from cvbridge.auditing.replay import get_value_at_path
from cvbridge.compat import registry
from cvbridge.compat.r_function import RFunction

SCRIPTS = Path(__file__).with_name("r_functions")
pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")


class Audited(NamedTuple):
    directory: registry.Directory
    reports: list
    results: list
    """The entry, the R name and the Python result of each call."""


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            directory, id=directory.name, marks=[pytest.mark.daag] if directory.name == "daag" else []
        )
        for directory in registry.DIRECTORIES
    ],
)
def audited(request, require_r_package, tmp_path_factory):
    directory, results = request.param, []
    for package in {entry.package for entry in registry.load_entries(directory)}:
        require_r_package(package)

    def replay_and_keep(recorded, reader):
        outcome = replay.replay_call(recorded, reader)
        if outcome.execution:
            entry = registry.load_r_functions()[f"{recorded.package}::{recorded.name}"]
            results.append((entry, recorded.name, outcome.execution.result))
        return outcome

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp(directory.name))
        patch.setattr(api, "replay_call", replay_and_keep)
        reports = [
            cb.audit(script, emit=Path.cwd()) for script in sorted(SCRIPTS.glob(f"{directory.name}*.R"))
        ]
    return Audited(directory, reports, results)


def select_verifiable(audited):
    """The first result of each of the directory's entries that `verify` accepts."""
    entries = registry.load_entries(audited.directory)
    results = {e: result for e, _, result in reversed(audited.results) if e in entries and e.accepts(result)}
    return results.items()


def generate_perturbations(value, depth):
    """Yield copies of a dataclass, each with one numeric field changed."""
    if isinstance(value, float) or (isinstance(value, np.ndarray | pd.Series) and value.dtype.kind == "f"):
        yield value * (1 + 1e-5)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "i":
        yield np.roll(value, 1)
    elif isinstance(value, pd.DataFrame):
        yield value.apply(lambda column: column * (1 + 1e-5) if column.dtype.kind == "f" else column)
    elif isinstance(value, dict) and depth:
        for key, item in value.items():
            yield from ({**value, key: changed} for changed in generate_perturbations(item, depth - 1))
    elif dataclasses.is_dataclass(value) and depth:
        for field in dataclasses.fields(value):
            if field.init:
                for changed in generate_perturbations(getattr(value, field.name), depth - 1):
                    yield dataclasses.replace(value, **{field.name: changed})


def has_other_figures(entry, first, second):
    paths = entry.get_figures(first).values()
    return any(
        pickle.dumps(np.asarray(get_value_at_path(first, p)).tolist())
        != pickle.dumps(np.asarray(get_value_at_path(second, p)).tolist())
        for p in paths
    )


def test_every_name_is_captured_and_agrees(audited):
    for report in audited.reports:
        assert report.ok, report
    entries = [entry for entry in registry.load_entries(audited.directory) if isinstance(entry, RFunction)]
    captured = {(entry, name) for entry, name, _ in audited.results}
    assert {(entry, name) for entry in entries for name in entry.names} <= captured


def test_results_pickle(audited):
    for entry, _, result in audited.results:
        assert not has_other_figures(entry, result, pickle.loads(pickle.dumps(result)))


def test_verify_passes_and_fails_on_a_perturbed_result(audited):
    for entry, result in select_verifiable(audited):
        verification = cb.verify(result)
        assert verification.ok, verification
        # The shallowest field is the least likely to make the result inconsistent with itself.
        candidates = (p for depth in (1, 2, 3) for p in generate_perturbations(result, depth))
        perturbed = next(p for p in candidates if has_other_figures(entry, result, p))
        assert not cb.verify(perturbed).ok


def test_generated_code_reproduces_r(audited):
    for report in audited.reports:
        tests = [
            test for name, test in runpy.run_path(str(report.emitted[1])).items() if name.startswith("test_")
        ]
        assert tests
        for test in tests:
            marks = {mark.name: mark for mark in test.pytestmark}
            if "skip" not in marks:
                for arguments in marks["parametrize"].args[1]:
                    test(arguments)


def test_registry_and_commands_import_no_numpy():
    code = "import sys, cvbridge.cli, cvbridge.compat.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

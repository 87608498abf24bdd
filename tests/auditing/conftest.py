import os
import runpy
from pathlib import Path
from typing import NamedTuple

import pytest

import cvbridge as cb

SCRIPTS = Path(__file__).with_name("scripts")
SMALL = Path(__file__).parents[1] / "datasets" / "small.csv"


class Audited(NamedTuple):
    result: cb.Audit
    script: Path
    output_directory: Path
    stdout: str


@pytest.fixture(scope="session")
def audit_example(r, tmp_path_factory):
    """Audit each of the scripts once, with `emit`, in a directory of its own."""
    cache = {}

    def audit_script(name):
        if name not in cache:
            script, directory = SCRIPTS / f"{name}.R", tmp_path_factory.mktemp(name)
            with pytest.MonkeyPatch.context() as patch, (directory / "stdout").open("w") as stdout:
                patch.chdir(directory)
                result = cb.audit(script, [os.fspath(SMALL)], emit=directory, output=stdout.fileno())
            cache[name] = Audited(result, script, directory, (directory / "stdout").read_text())
        return cache[name]

    return audit_script


@pytest.fixture(scope="session")
def run_emitted_tests():
    """Run an audit's emitted tests in this process, and map each name to "passed", "failed" or "skipped"."""

    def run_test(test):
        marks = {mark.name: mark for mark in getattr(test, "pytestmark", ())}
        if "skip" in marks:
            return "skipped"
        try:
            for arguments in marks["parametrize"].args[1] if marks else [None]:
                test(arguments) if marks else test()
        except AssertionError, pytest.fail.Exception:
            return "failed"
        return "passed"

    def run_tests(result):
        module = runpy.run_path(str(result.emitted[1]))
        return {name: run_test(test) for name, test in module.items() if name.startswith("test_")}

    return run_tests

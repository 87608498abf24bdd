"""The fixture `r_reference` records with R, and replays without it."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from cvbridge.bridge.json_format import from_json_value, to_json_value
from cvbridge.verification.recording import RecordingError, Replayer

TEST_MODULE = """
import os
import pytest
import cvbridge as cb

CHANGE = os.environ["CHANGE"] == "1"

@pytest.mark.parametrize("label", ["a/b", "A/b"])
def test_unchanged(r_reference, label):
    assert cb.compare(1 / 3, r_reference("mean(x)", x=[0, 0, 1]), rtol=0)
    assert r_reference("loadNamespace('boot'); label", label=label) == label

def test_code(r_reference):
    r_reference("1 + 1" if CHANGE else "2")

def test_input(r_reference):
    r_reference("length(x)", x=[1 + 2e-16 if CHANGE else 1.0, 2.0])

def test_port(r_reference):
    assert cb.compare(2 + 1e-7 if CHANGE else 2, r_reference("sqrt(4)"))

def test_new(r_reference):
    if CHANGE:
        with pytest.raises(Exception):
            r_reference("1")
"""


def run_pytest(directory, *options, **variables):
    command = [sys.executable, "-m", "pytest", "-p", "cvbridge.pytest_plugin", "-q", "-rA", *options]
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True).stdout


def test_record_then_replay_without_r(r, tmp_path):
    (tmp_path / "test_port.py").write_text(TEST_MODULE)
    assert "6 passed" in run_pytest(tmp_path, "--r-record", CHANGE="0")
    paths = sorted((tmp_path / "r_recordings" / "test_port").iterdir())
    assert len({path.name.lower() for path in paths}) == 5
    recording = json.loads(paths[-1].read_text())
    assert recording["calls"][0]["value"] == {"type": "double", "values": [1 / 3]}
    assert recording["calls"][1]["versions"] == {
        "R": r.call("function() format(getRversion())"),
        "boot": r.call("function() packageDescription('boot')$Version"),
    }
    output = run_pytest(tmp_path, CHANGE="1", CVBRIDGE_R_PREFIX=str(tmp_path / "no-r"))
    assert "4 failed, 2 passed" in output
    assert output.count("PASSED test_port.py::test_unchanged") == 2
    for message in "changed from '2' to '1 + 1'", "have changed: 'x'", "There is no recording", "DIFFERENT":
        assert message in output


def test_json_format_round_trips(r):
    code = """function() list(
        c(a = 0.1, b = NA, c = NaN, d = -Inf, e = 5e-324), c(TRUE, NA), c(NA, 1L),
        c("\u00e9", NA, ""), NULL, as.raw(1:3),
        factor(c("b", NA), c("b", "a")),
        head(iris), matrix(1:4, 2), numeric(), character(), quote(f(x)))"""
    value = r.run(code).raw
    restored = from_json_value(json.loads(json.dumps(to_json_value(value), allow_nan=False)))
    assert r.call("identical", restored, value) is True


def create_recording(path, format_version=1):
    call = {"code": "x", "input_sha256": {}, "value": {"type": "double", "values": [0.1, None]}}
    path.write_text(json.dumps({"format_version": format_version, "calls": [call]}))
    return path


def test_replay_returns_each_recorded_call_once(tmp_path):
    replayer = Replayer(create_recording(tmp_path / "test.json"))
    np.testing.assert_array_equal(replayer.evaluate("x", {}, None), [0.1, np.nan])
    with pytest.raises(RecordingError, match="no recording of call 2"):
        replayer.evaluate("x", {}, None)


def test_unreadable_recording_is_explained(tmp_path):
    path = create_recording(tmp_path / "test.json", format_version=2)
    with pytest.raises(RecordingError, match="format_version 2"):
        Replayer(path).evaluate("x", {}, None)
    path.write_text("<<<<<<< HEAD")
    with pytest.raises(RecordingError, match="corrupt"):
        Replayer(path).evaluate("x", {}, None)


def test_plugin_is_registered_and_imports_no_numerical_library():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    program = f"import sys, {module}; print({{'numpy', 'pandas', 'click', 'rpy2'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"

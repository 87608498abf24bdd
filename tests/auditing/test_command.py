"""`cvbridge audit`: its statuses, and scripts that do not end well."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

import cvbridge as cb
from cvbridge.cli import main

CALL = "set.seed(1); a <- boot::cv.glm(cars, glm(dist ~ speed, data = cars), K = 2)\n"
CHILD = 'system("sleep 600 > /dev/null 2>&1 & echo $! > child"); writeLines(format(Sys.getpid()), "r")\n'


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my é script.R"


def run_audit(script, text, *options):
    script.write_text(text)
    return CliRunner().invoke(main, ["audit", script.name, *options])


def assert_processes_ended(directory):
    """R, and the child that it started."""
    for name in ("r", "child"):
        try:
            process = psutil.Process(int((directory / name).read_text()))
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.time() - process.create_time() < 120
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            pass


def test_quit_and_forks_keep_the_calls_and_json_stays_clean(r, script, capfd):
    forked = f"parallel::mccollect(parallel::mcparallel({{{CALL}}}))\n"
    text = f"{CALL}{forked}{CHILD}cat('hello', commandArgs(TRUE))\nquit()\n{CALL}"
    invocation = run_audit(script, text, "--json", "--junit", "report.xml", "--", "-x")
    assert invocation.exit_code == 0, invocation.output
    assert [call["line"] for call in json.loads(invocation.stdout)["calls"]] == [1, 2]
    assert "hello -x" in capfd.readouterr().err
    assert ElementTree.parse("report.xml").find("testsuite").get("tests") == "2"
    assert_processes_ended(script.parent)


def test_perturbed_result_differs_despite_known_r_bug(r, script, monkeypatch):
    original = cb.cv_glm

    def perturb_result(*arguments, **named):
        result = original(*arguments, **named)
        return replace(result, risk=result.risk * (1 + 1e-8))

    monkeypatch.setattr(cb, "cv_glm", perturb_result)
    invocation = run_audit(script, CALL + CALL.replace(" glm(", " lm("), "--json")
    first, second = json.loads(invocation.stdout)["calls"]
    assert (invocation.exit_code, first["status"], second["status"]) == (1, "differ", "differ")
    assert "first differ in the cost: delta is" in first["explanation"]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("stop('no')", "failed in the statement at line 3"),
        ("tools::pskill(Sys.getpid(), tools::SIGKILL)", "R crashed"),
    ],
)
def test_a_script_that_fails_keeps_its_calls(r, script, ending, message):
    invocation = run_audit(script, f"{CALL}{CHILD}{ending}\n")
    assert invocation.exit_code == 2
    assert "1 call: 1 in agreement." in invocation.stdout
    assert message in invocation.stdout
    assert_processes_ended(script.parent)


def test_a_timeout_keeps_the_calls(r, script, monkeypatch):
    script.write_text(f"{CALL}{CHILD}Sys.sleep(600)\n")
    # The clock jumps forward once the script has reached its sleep, so that a slow machine changes nothing.
    clock, marker = time.monotonic, script.with_name("r")
    read_fast_clock = lambda: clock() + 1e4 * (marker.exists() and marker.stat().st_size > 0)  # noqa: E731
    monkeypatch.setattr("cvbridge.bridge.process.time", type("Clock", (), {"monotonic": read_fast_clock}))
    result = cb.audit(script, timeout=300)
    assert (result.exit_status, [call.status for call in result.calls]) == (2, ["agree"])
    assert "stopped after 300 seconds" in result.failure
    assert_processes_ended(script.parent)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_keeps_report_and_leaves_nothing(r, script, signal_number):
    waiting = "function(y, p) { cat('waiting\\n'); flush(stdout()); Sys.sleep(600) }"
    script.write_text(f"{CALL}{CHILD}boot::cv.glm(cars, glm(dist ~ 1, data = cars), {waiting})\n")
    temporary = script.with_name("tmp")
    temporary.mkdir()
    # A test runner in the background ignores SIGINT, and its children inherit that.
    code = "import signal, cvbridge.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    command = [sys.executable, "-c", code, "audit", script, "--junit", "report.xml"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal_number)
        report = process.stdout.read()
    assert process.returncode == 128 + signal_number
    assert "2 calls: 1 in agreement, 1 not checked.\nThe script was interrupted." in report
    assert ElementTree.parse("report.xml").find("testsuite").get("tests") == "3"
    assert list(temporary.iterdir()) == []
    assert_processes_ended(script.parent)


def test_script_without_calls_does_not_pass(r, script):
    invocation = run_audit(script, "library(boot)\n", "--junit", "report.xml", "--emit", "port")
    assert (invocation.exit_code, "nothing was checked" in invocation.stdout) == (2, True)
    assert ElementTree.parse("report.xml").find("testsuite").get("errors") == "1"
    assert not script.with_name("port").exists()


def test_emit_overwrites_only_when_asked(r, script):
    existing = script.with_name("test_my___script_cv.py")
    existing.write_text("mine")
    invocation = run_audit(script, CALL, "--emit", ".")
    assert (invocation.exit_code, "--overwrite" in invocation.stderr, existing.read_text()) == (
        2,
        True,
        "mine",
    )
    assert run_audit(script, CALL, "--emit", ".", "--overwrite").exit_code == 0
    assert "def test_cv_glm_line_1" in existing.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--timeout", "0"], "positive number"),
        (["--junit", "absent/report.xml"], "does not exist"),
        (["--junit", "my é script.R"], "the script itself"),
        (["--emit", "my é script.R/port"], "Cannot write in"),
    ],
)
def test_bad_options_are_refused_before_the_script_runs(script, options, message):
    invocation = run_audit(script, "file.create('ran')", *options)
    assert (invocation.exit_code, message in invocation.stderr) == (2, True), invocation.output
    assert [path.name for path in script.parent.iterdir()] == [script.name]


def test_a_missing_script_or_r_is_status_2(script, monkeypatch):
    assert "no readable R script" in CliRunner().invoke(main, ["audit", "absent.R"]).stderr
    monkeypatch.setenv("CVBRIDGE_R_PREFIX", str(script.parent))
    invocation = run_audit(script, CALL)
    assert (invocation.exit_code, "install-r" in invocation.stderr) == (2, True)

"""SIGTERM cleans up as Ctrl-C does, and leaves no process or temporary file."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX signals and named pipes.")

TIMEOUT_SECONDS = 60
PARALLEL_COMMAND = """
import pathlib, sys, time
import click
from cvbridge.cli.group import Commands
from cvbridge.core.parallel import map_parallel

def run_task(index, pipe=sys.argv[1], location=sys.argv[2]):
    if index > 0 or location == "worker":
        if index == 0:
            pathlib.Path(pipe).write_text("started")
        time.sleep(600)

def run_tasks():
    outputs = map_parallel(run_task, range(4), "Sleeping", 2)
    for _ in outputs:
        run_task(0, location="worker")

Commands(commands=[click.Command("go", callback=run_tasks)])(["go"])
"""


def terminate_when_started(arguments, tmp_path):
    """Run Python, send it SIGTERM once it has written to the named pipe, and check the cleanup."""
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with psutil.Popen(
        [sys.executable, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        (tmp_path / "pipe").read_text()
        descendants = process.children(recursive=True)
        process.send_signal(signal.SIGTERM)
        try:
            _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            for survivor in [process, *psutil.wait_procs(descendants, 0)[1]]:
                survivor.kill()
            raise

    assert descendants
    assert [child for child in descendants if is_running(child)] == []
    assert process.returncode == 143
    assert "Interrupted." in stderr.splitlines()
    assert "Traceback" not in stderr
    assert list((tmp_path / "tmp").iterdir()) == []


def is_running(process):
    try:
        process.wait(0.5)
    except psutil.TimeoutExpired:
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("location", ["worker", "consumer"])
def test_sigterm_with_two_jobs(tmp_path, location):
    terminate_when_started(["-c", PARALLEL_COMMAND, tmp_path / "pipe", location], tmp_path)


@pytest.mark.live
def test_sigterm_during_audit_writes_junit_report(tmp_path):
    script, report = tmp_path / "script.R", tmp_path / "report.xml"
    script.write_text('cat("started", file = commandArgs(TRUE)[1])\nsystem("sleep 600")\n')
    terminate_when_started(
        ["-m", "cvbridge", "audit", "--junit", report, script, tmp_path / "pipe"], tmp_path
    )
    assert "<testsuite" in report.read_text()

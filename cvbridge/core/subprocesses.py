"""Running a program so that none of its descendants outlives the call."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence


def kill_process_group(process: subprocess.Popen[str] | subprocess.Popen[bytes]) -> None:
    """Kill the group of a process that was started with `start_new_session=True`, and reap the process."""
    # macOS raises PermissionError for a group whose members have all exited.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_in_process_group(
    command: Sequence[str | os.PathLike[str]],
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
    stdout: int = subprocess.PIPE,
    stderr: int | None = subprocess.PIPE,
) -> subprocess.CompletedProcess[str]:
    """Run `command` as `subprocess.run` does, and kill its descendants on exit, timeout or interruption."""
    with subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, error_output = process.communicate(timeout=timeout)
        finally:
            kill_process_group(process)
    return subprocess.CompletedProcess(command, process.returncode, output, error_output)

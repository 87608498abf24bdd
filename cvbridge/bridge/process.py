"""The lifecycle of one R worker process, and the messages exchanged with it."""

import contextlib
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Sequence
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from cvbridge.bridge.failures import Console, RStopped, get_last_line
from cvbridge.bridge.locate import Installation
from cvbridge.bridge.rpy2_compatibility import explain_failed_start, get_rpy2_version
from cvbridge.core.subprocesses import kill_process_group

_START_TIMEOUT_SECONDS = 120
_POLL_SECONDS = 0.1
_EXIT_TIMEOUT_SECONDS = 5
_BOOTSTRAP = (
    "import sys; descriptor, parent, directory, *sys.path[:] = sys.argv[1:]; "
    "from cvbridge.bridge.worker import serve; serve(int(descriptor), int(parent), directory)"
)


def _terminate_worker(process: subprocess.Popen[bytes], directory: Path, owner_pid: int) -> None:
    # A forked child must not terminate its parent's worker.
    if os.getpid() != owner_pid:
        return
    kill_process_group(process)
    shutil.rmtree(directory, ignore_errors=True)


class Worker:
    """R in a separate process group. Its output goes to log files, so that it cannot corrupt the channel.

    `options` are for R's command line. `streams` are the descriptors that `run_file` gives to R as its
    standard input, output and error.
    """

    def __init__(self, r: Installation, options: Sequence[str] = (), streams: Sequence[int] = ()) -> None:
        rpy2_version = get_rpy2_version()
        self._owner_pid = os.getpid()
        directory = Path(tempfile.mkdtemp(prefix="cvbridge-"))
        self._logs = (directory / "stdout", directory / "stderr")
        self._channel, worker_channel = Pipe()
        # `R CMD` sets the library path and the other variables that R's own front end would.
        command = [str(r.get_program_path("R")), "CMD", sys.executable, "-c", _BOOTSTRAP]
        with contextlib.ExitStack() as stack:
            stack.enter_context(worker_channel)
            stdout, stderr = (stack.enter_context(log.open("ab")) for log in self._logs)
            self._streams = [os.dup(stream) for stream in streams]
            for stream in self._streams:
                stack.callback(os.close, stream)
            self._process = subprocess.Popen(
                [
                    *command,
                    str(worker_channel.fileno()),
                    str(self._owner_pid),
                    str(directory),
                    *map(str, sys.path),
                ],
                env={**r.build_environment(), "RPY2_CFFI_MODE": "ABI", "TMPDIR": str(directory)},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[worker_channel.fileno(), *self._streams],
                start_new_session=True,
            )
        self.terminate = weakref.finalize(self, _terminate_worker, self._process, directory, self._owner_pid)
        try:
            self.send_request(("start", tuple(options)), _START_TIMEOUT_SECONDS)
        except RStopped as error:
            message = explain_failed_start(r, rpy2_version, error.console.stderr or str(error))
            raise RStopped(message, error.console, error.status) from None

    @property
    def is_usable(self) -> bool:
        return self.terminate.alive and self._owner_pid == os.getpid()

    def _send(self, message: tuple[str, Any]) -> None:
        # If `send` fails, its traceback keeps a view of a BytesIO, which raises during garbage collection.
        self._channel.send_bytes(pickle.dumps(message))

    def send_request(
        self,
        message: tuple[str, Any],
        timeout: float | None,
        callback: Callable[[Any], Any] = lambda arguments: arguments,
    ) -> tuple[Any, Console]:
        """Send `message` and serve R's callbacks until it replies. Any exception terminates R."""
        try:
            self._send(message)
            kind, body = self._receive(timeout)
            while kind == "callback":
                self._send(("callback result", callback(body)))
                kind, body = self._receive(timeout)
            return body, self._read_console()
        except EOFError, ConnectionError:
            error = self._diagnose_exit()
            self.terminate()
            raise error from None
        except BaseException:
            self.terminate()
            raise

    def run_file(self, timeout: float | None) -> None:
        """Run the `--file` script in R's main loop until R exits. A nonzero status raises RStopped."""
        try:
            self.send_request(("run file", self._streams), timeout)
        except RStopped as error:
            if error.status != 0:
                raise

    def _receive(self, timeout: float | None) -> Any:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._channel.poll(_POLL_SECONDS):
            # Children that R has forked keep the channel open after R has exited.
            if self._process.poll() is not None:
                raise EOFError
            if time.monotonic() > deadline:
                raise RStopped(
                    f"R was stopped after {timeout:g} seconds. Raise the timeout if it needs longer.",
                    self._read_console(),
                )
        return self._channel.recv()

    def _read_console(self) -> Console:
        """Return R's output since the previous call, and truncate the logs."""
        texts = []
        for log in self._logs:
            try:
                with log.open("r+b") as file:
                    texts.append(file.read().decode(errors="replace"))
                    file.truncate(0)
            except FileNotFoundError:
                texts.append("")
        return Console(texts[0], texts[1])

    def _diagnose_exit(self) -> RStopped:
        if not self.terminate.alive:
            return RStopped("The R session was closed during the call.", status=-signal.SIGKILL)
        try:
            status = self._process.wait(_EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            status = -signal.SIGKILL
        console = self._read_console()
        message = (
            f"R crashed ({signal.strsignal(-status)})." if status < 0 else f"R quit with status {status}."
        )
        if console.stderr.strip():
            message += f" Its last message: {get_last_line(console.stderr)}"
        return RStopped(message, console, status)

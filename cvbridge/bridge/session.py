"""Calling R functions from Python."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode, encode_strings
from cvbridge.bridge.failures import Console, RFailure
from cvbridge.bridge.locate import Installation, find_r
from cvbridge.bridge.process import Worker
from cvbridge.bridge.wire import RObject
from cvbridge.core.arguments import validate_timeout


@dataclass(frozen=True, eq=False)
class Reply:
    """The result of a call: R's value, and its console output."""

    raw: RObject
    console: Console

    @cached_property
    def value(self) -> Any:
        return decode(self.raw)


class RSession:
    """An R process, which starts on first use and restarts after it has exited.

    A call that exceeds `timeout` seconds, or is interrupted, terminates R and all its descendants. So do
    `close` and Python's exit. Calls from several threads are serialised. Hold `lock` to make several calls
    atomic.

    >>> with RSession() as r:
    ...     r.call("function(x, by) x / by", [1, 3], by=2)
    array([0.5, 1.5])
    """

    def __init__(self, installation: Installation | None = None, *, timeout: float | None = None) -> None:
        self.installation = installation
        self.timeout = validate_timeout(timeout)
        self.lock = threading.RLock()
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        self._ensure_worker()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Terminate R, even while another thread waits for it."""
        if self._worker:
            self._worker.terminate()

    def _ensure_worker(self) -> Worker:
        with self.lock:
            if not (self._worker and self._worker.is_usable):
                self._worker = Worker(self.installation or find_r())
            return self._worker

    def run(self, code: str, /, *arguments: Any, **named: Any) -> Reply:
        """Apply the R function that `code` defines to the arguments.

        R evaluates `code`, so users' names and data belong in the arguments, never in it. `encode` and
        `decode` say how values are converted. An error in R raises RFailure. In `code`,
        `load_definitions(files)` is an environment with what those R files define.
        """
        return self.call_with_callback(None, code, *arguments, **named)

    def call_with_callback(
        self, callback: Callable[..., Any] | None, code: str, /, *arguments: Any, **named: Any
    ) -> Reply:
        """Like `run`, but `call_python(...)` in `code` returns `callback(...)`, which receives RObjects."""

        def invoke_callback(tree: Any) -> Any:
            return encode(callback(*RObject.from_tree(tree).payload) if callback else None).to_tree()

        values = [encode(value) for value in arguments] + [encode(v, name) for name, v in named.items()]
        argument_list = RObject(
            "list", values, {"names": encode_strings([""] * len(arguments) + list(named))}
        )
        request = RObject("list", [encode_strings([code]), argument_list]).to_tree()
        with self.lock:
            reply, console = self._ensure_worker().send_request(
                ("request", request), self.timeout, invoke_callback
            )
        value, error, warning_messages = map(RObject.from_tree, reply)
        console = console._replace(warnings=tuple(decode(warning_messages)))
        if error.type != "NULL":
            raise RFailure(f"R failed: {decode(error)}", console)
        return Reply(value, console)

    def call(self, code: str, /, *arguments: Any, **named: Any) -> Any:
        """Return the value of `run`, without R's output and warnings."""
        return self.run(code, *arguments, **named).value

    @property
    def random_seed(self) -> NDArray[np.int32] | None:
        """R's `.Random.seed`, bit for bit. None before R has used its generator."""
        seed = self.run("function() globalenv()$.Random.seed").raw
        return None if seed.type == "NULL" else np.frombuffer(seed.payload, np.int32).copy()

    @random_seed.setter
    def random_seed(self, seed: ArrayLike) -> None:
        self.run("function(x) assign('.Random.seed', x, globalenv())", np.asarray(seed).astype(np.int32))


class ScriptSession(RSession):
    """An R process for one script. Calls prepare R, and then `finish` runs the script as Rscript would.

    `streams` are the descriptors of the script's standard input, output and error.
    """

    def __init__(self, script: str, arguments: Sequence[str], streams: Sequence[int]) -> None:
        super().__init__()
        options = [f"--file={script}", *(["--args", *arguments] if arguments else [])]
        self._worker = Worker(find_r(), options, streams)

    def finish(self, timeout: float | None) -> None:
        """Run the script. Raise RStopped unless it exits with status 0."""
        self._ensure_worker().run_file(timeout)


_SHARED_SESSION = RSession()


def get_shared_session() -> RSession:
    """Return the session that cvbridge's own calls share, so that R starts once."""
    return _SHARED_SESSION

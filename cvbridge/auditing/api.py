"""`audit`."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from cvbridge.auditing.call_reader import CallReader
from cvbridge.auditing.call_tracing import RecordedCall, run_script
from cvbridge.auditing.code_generation import format_equivalent
from cvbridge.auditing.emit import Emitter
from cvbridge.auditing.findings import Finding
from cvbridge.auditing.port_files import PortFiles
from cvbridge.auditing.replay import Replay, replay_call
from cvbridge.auditing.report import Audit
from cvbridge.compat.python_call import RandomSeed
from cvbridge.core.arguments import validate_timeout
from cvbridge.core.errors import InputError

_INTERRUPTED = "The audit was interrupted before it reached this call."


def audit(
    script: str | os.PathLike[str],
    arguments: Sequence[str] = (),
    *,
    timeout: float | None = None,
    ignore: Collection[str] = (),
    emit: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    output: int = 1,
) -> Audit:
    """Run an R script, replay its model and resampling calls in Python, and compare the results.

    The script runs unmodified, with your rights. If it fails, times out or is interrupted, nothing is raised:
    the result reports that, with the calls captured until then.

    Parameters
    ----------
    script : str or path-like
        An R script, run as by Rscript, or an .Rmd or .qmd document, run through knitr.
    arguments : sequence of str, default ()
        The script's `commandArgs(trailingOnly = TRUE)`.
    timeout : float, optional
        Seconds after which the script is ended.
    ignore : collection of str, default ()
        R functions, as "name" or "package::name", whose unchecked calls do not affect the exit status.
    emit : str or path-like, optional
        A directory for a Python script, its data, and a pytest file that asserts R's values.
    overwrite : bool, default False
        Whether `emit` may replace the files of an earlier audit.
    output : int, default 1
        The file descriptor for the script's standard output.

    Returns
    -------
    Audit
        With `calls`, `ok`, `exit_status`, `failure` and `emitted`.

    Raises
    ------
    InputError
        If `script` cannot be read or `emit` cannot be written, before the script runs.
    RError
        If R is missing.

    Examples
    --------
    >>> from pathlib import Path
    >>> code = "result <- boot::cv.glm(cars, glm(dist ~ speed, data = cars))"
    >>> _ = Path("analysis.R").write_text(code)  # doctest: +SKIP
    >>> report = audit("analysis.R", emit="port")  # doctest: +SKIP
    >>> [call.status for call in report.calls]  # doctest: +SKIP
    ['agree']
    """
    path = Path(script)
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(f"There is no readable R script at {str(path)!r}. Check the path.")
    for name, value in ("arguments", arguments), ("ignore", ignore):
        if isinstance(value, str):
            raise InputError(f"{name} must be a list, such as [{value!r}].")
    validate_timeout(timeout)
    emitter = None if emit is None else Emitter(PortFiles(path, Path(emit), overwrite))
    with tempfile.TemporaryDirectory(prefix="cvbridge-audit-") as directory:
        run = run_script(path, list(map(str, arguments)), Path(directory), timeout, output)
        replayer = _Replayer(CallReader(Path(directory)), ignore, emitter)
        for call in run.calls:
            replayer.process_call(call)
    emitted = replayer.write_port()
    interrupted = run.interrupted or replayer.interrupted
    return Audit(
        str(path), tuple(replayer.findings), run.failure, interrupted, emitted, replayer.emit_failure
    )


class _Replayer:
    """Replays the calls in order. An interruption or a failure to emit loses no finding."""

    def __init__(self, reader: CallReader, ignore: Collection[str], emitter: Emitter | None) -> None:
        self.findings: list[Finding] = []
        self.interrupted = False
        self.emit_failure: str | None = None
        self._reader, self._ignore, self._emitter = reader, ignore, emitter
        self._current_seed: RandomSeed | None = None

    def process_call(self, call: RecordedCall) -> None:
        self.findings.append(Finding(call.location, "unchecked", _INTERRUPTED))
        if self.interrupted:
            return
        try:
            replay = self._replay(call)
            self.findings[-1] = replay.finding
            if self._emitter:
                self._emitter.add_call(replay)
        except KeyboardInterrupt:
            self.interrupted = True
        except Exception as error:
            self._abandon_port(error)

    def _replay(self, call: RecordedCall) -> Replay:
        replay = replay_call(call, self._reader)
        finding, execution, name = replay.finding, replay.execution, call.location.function
        if finding.status == "unchecked" and (
            name in self._ignore or f"{call.package}::{name}" in self._ignore
        ):
            finding = replace(
                finding, status="ignored", explanation=finding.explanation.partition(" To accept")[0]
            )
        if execution:
            finding = replace(
                finding, code=format_equivalent(execution.call, execution.seed_before, self._current_seed)
            )
            if execution.seed_after is not None:
                self._current_seed = execution.seed_after
        return replace(replay, finding=finding)

    def _abandon_port(self, cause: BaseException) -> None:
        self._emitter = None
        self.emit_failure = (
            f"No port was written, and any earlier one is unchanged. {str(cause) or 'Interrupted.'}"
        )

    def write_port(self) -> tuple[Path, ...]:
        try:
            if self._emitter and self.interrupted:
                raise KeyboardInterrupt("The audit was interrupted.")
            return self._emitter.write_files() if self._emitter and self.findings else ()
        except (Exception, KeyboardInterrupt) as error:
            self.interrupted = isinstance(error, KeyboardInterrupt)
            self._abandon_port(error)
            return ()

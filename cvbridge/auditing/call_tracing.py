"""Running a script under call_tracing.R, and listing the calls that it captured."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cvbridge.auditing.documents import DOCUMENTS_R_FILE, is_document_path, write_knit_script
from cvbridge.bridge.failures import RStopped
from cvbridge.bridge.session import ScriptSession, get_shared_session
from cvbridge.bridge.wire import RObject
from cvbridge.compat.registry import load_r_functions
from cvbridge.compat.unsupported import list_unsupported_functions
from cvbridge.interop.captured_arguments import CAPTURE_FILES
from cvbridge.interop.r_values import get_list_items

_DIRECTORY = Path(__file__).parent
_TRACING_FILES = [*CAPTURE_FILES, DOCUMENTS_R_FILE, str(_DIRECTORY / "call_tracing.R")]
_READING_FILES = [str(_DIRECTORY / name) for name in ("source_locations.R", "records.R")]
_START_TRACING = """function(settings, document) {
  scope <- load_definitions(settings$files)
  scope$start_tracing(settings)
  if (!is.null(document)) scope$count_chunks(document)
}"""


@dataclass(frozen=True)
class SourceLocation:
    """The source location of a call."""

    function: str
    lines: tuple[int, ...]
    """More than one if the script has the same text at several sites that could have run."""
    text: str

    def __str__(self) -> str:
        return " or ".join(map(str, self.lines)) or "?"


@dataclass(frozen=True)
class RecordedCall:
    package: str
    name: str
    """The traced function, which is the method if `location.function` is an S3 generic."""
    location: SourceLocation
    path: Path


@dataclass(frozen=True)
class ScriptRun:
    calls: tuple[RecordedCall, ...]
    failure: str | None
    """Why the script did not end with status 0."""
    interrupted: bool


def read_record(path: Path) -> dict[str, RObject]:
    """Read the fields of one record of call_tracing.R."""
    code = "function(files, path) load_definitions(files)$read_record(path)"
    return get_list_items(get_shared_session().run(code, _READING_FILES, path).raw)


def _list_targets() -> list[dict[str, Any]]:
    registered = load_r_functions()
    targets = [
        {
            "package": f.package,
            "name": key.partition("::")[2],
            "adapter": f.adapter_path,
            "resamples": f.resamples,
        }
        for key, f in registered.items()
    ]
    for function in list_unsupported_functions():
        if f"{function.package}::{function.name}" not in registered:
            targets.append({**function._asdict(), "resamples": True})
    return targets


def run_script(
    script: Path, arguments: Sequence[str], directory: Path, timeout: float | None, output: int
) -> ScriptRun:
    """Run `script`, with its standard output on the descriptor `output` and its records in `directory`."""
    path, is_document = script.absolute(), is_document_path(script)
    if is_document:
        script = write_knit_script(directory)
    settings = {
        "directory": directory,
        "files": _TRACING_FILES,
        "targets": _list_targets(),
        "worker_profile": _DIRECTORY / "worker_profile.R",
    }
    stop_cause: BaseException | None = None
    sys.stdout.flush()
    sys.stderr.flush()
    with ScriptSession(str(script), arguments, (0, output, 2)) as session:
        session.run(_START_TRACING, settings, path if is_document else None)
        try:
            session.finish(timeout)
        except (RStopped, KeyboardInterrupt) as error:
            stop_cause = error
    files = sorted(directory.glob("call-*"))
    located = get_shared_session().call(
        "function(files, ...) load_definitions(files)$read_locations(...)",
        _READING_FILES,
        path,
        is_document,
        list(map(str, files)),
        directory / "last-statement",
    )
    calls = tuple(
        RecordedCall(
            site["package"],
            site["name"],
            SourceLocation(site["public_name"], tuple(site["lines"].tolist()), site["text"]),
            file,
        )
        for site, file in zip(located["locations"], files, strict=True)
    )
    unit = "chunk" if is_document else "statement"
    failure = None if stop_cause is None else _describe_failure(stop_cause, unit, located["last_line"])
    return ScriptRun(calls, failure, isinstance(stop_cause, KeyboardInterrupt))


def _describe_failure(cause: BaseException, unit: str, line: int | None) -> str:
    if not isinstance(cause, RStopped):
        return "The script was interrupted."
    if cause.status is not None and cause.status > 0:
        location = "" if line is None else f" in the {unit} at line {line}"
        return f"The script failed{location}, and R ended with status {cause.status}."
    return f"The script did not finish. {cause}"

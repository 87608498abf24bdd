"""Running the R script, and reading its global variables."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from cvbridge.auditing.documents import DOCUMENTS_R_FILE, is_document_path, write_knit_script
from cvbridge.bridge.failures import RStopped
from cvbridge.bridge.session import ScriptSession, get_shared_session

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_R_FILES = [
    DOCUMENTS_R_FILE,
    str(_PACKAGE_DIRECTORY / "auditing" / "source_locations.R"),
    str(_PACKAGE_DIRECTORY / "models" / "components" / "mvr.R"),
    str(Path(__file__).with_name("variable_capture.R")),
]


class RVariable(NamedTuple):
    name: str
    kind: Literal["data", "model", "object"]
    value: Any
    """The coefficients of a model, and the numeric fields of another object."""


def run_r_script(script: Path, directory: Path, timeout: float | None, output: int) -> str | None:
    """Run `script` as Rscript would, saving its variables in `directory`. Return the cause of a failure."""
    document = script.absolute() if is_document_path(script) else None
    executed = write_knit_script(directory) if document else script
    with ScriptSession(str(executed), (), (0, output, 2)) as session:
        code = "function(files, ...) load_definitions(files)$start_capture(...)"
        session.run(code, _R_FILES, directory, document)
        try:
            session.finish(timeout)
        except RStopped as error:
            if error.status is not None and error.status > 0:
                return f"{script} failed, and R ended with status {error.status}."
            return f"{script} did not finish. {error}"
    return None


def read_r_variables(directory: Path) -> list[RVariable]:
    session = get_shared_session()
    return [RVariable(**session.call("readRDS", path)) for path in sorted(directory.glob("variable-*"))]


def find_loop_variables(script: Path) -> list[str]:
    code = "function(files, ...) load_definitions(files)$find_loop_variables(...)"
    names: list[str] = get_shared_session().call(code, _R_FILES, script.absolute(), is_document_path(script))
    return names

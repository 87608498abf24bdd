"""Running both scripts and collecting the comparison."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from cvbridge.core.arguments import validate_timeout
from cvbridge.core.errors import InputError
from cvbridge.core.subprocesses import run_in_process_group
from cvbridge.script_comparison import r_script
from cvbridge.script_comparison.report import ScriptComparison
from cvbridge.script_comparison.variables import ComparisonRequest, NamespaceComparison, normalize_name
from cvbridge.verification.value_comparison import validate_tolerances


def compare_scripts(
    script: Path,
    port: Path,
    *,
    rtol: float,
    atol: float,
    ignore: Collection[str],
    timeout: float | None,
    output: int,
) -> ScriptComparison:
    """Run the R `script` and then the Python `port`, with their standard output on the descriptor `output`.

    A failure, timeout or interruption of either is reported in the result.
    """
    _validate_paths(script, port)
    validate_tolerances(rtol, atol)
    validate_timeout(timeout)
    comparison, failures, interrupted = NamespaceComparison(), [], False
    sys.stdout.flush()
    with tempfile.TemporaryDirectory(prefix="cvbridge-compare-") as directory_name:
        directory = Path(directory_name)
        try:
            ignored = dict.fromkeys(
                map(normalize_name, r_script.find_loop_variables(script)), "Ignored as a loop variable."
            )
            ignored.update(dict.fromkeys(map(normalize_name, ignore), "Ignored by --ignore."))
            failures.append(r_script.run_r_script(script, directory, timeout, output))
            request = ComparisonRequest(r_script.read_r_variables(directory), ignored, rtol, atol)
            comparison, port_failure = _run_port(port, request, directory, timeout, output)
            failures.append(port_failure)
        except KeyboardInterrupt:
            failures.append("The comparison was interrupted.")
            interrupted = True
    return ScriptComparison(str(script), str(port), *comparison, tuple(filter(None, failures)), interrupted)


def _validate_paths(script: Path, port: Path) -> None:
    for path, description in (script, "R script"), (port, "Python script"):
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(f"There is no readable {description} at {str(path)!r}. Check the path.")
    if script.suffix.lower() == ".py":
        raise InputError(f"SCRIPT is {str(script)!r}. Give the R script first, and the Python port second.")
    if port.suffix.lower() == ".ipynb":
        raise InputError(
            f"PORT is the notebook {str(port)!r}. Run `jupyter nbconvert --to python` on it first."
        )


def _run_port(
    port: Path, request: ComparisonRequest, directory: Path, timeout: float | None, output: int
) -> tuple[NamespaceComparison, str | None]:
    request_path, result_path = directory / "request", directory / "result"
    request_path.write_bytes(pickle.dumps(request))
    command: list[str | Path] = [
        sys.executable,
        "-P",
        "-u",
        "-m",
        f"{__package__}.port_runner",
        port,
        request_path,
        result_path,
    ]
    # With a GUI backend, `pyplot.show` would wait for the user.
    variables = {**os.environ, "MPLBACKEND": "Agg"}
    try:
        process = run_in_process_group(command, variables, timeout=timeout, stdout=output, stderr=None)
    except subprocess.TimeoutExpired:
        return (
            NamespaceComparison(),
            f"{port} was stopped after {timeout:g} seconds. Raise --timeout if it needs longer.",
        )
    if process.returncode or not result_path.exists():
        return (
            NamespaceComparison(),
            f"{port} did not finish, and Python ended with status {process.returncode}.",
        )
    result: tuple[NamespaceComparison, str | None] = pickle.loads(result_path.read_bytes())
    return result

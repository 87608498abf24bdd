"""Printing a result, as a table or as JSON."""

import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from cvbridge.files.output import write_atomically

if TYPE_CHECKING:
    from cvbridge.auditing.report import Audit
    from cvbridge.core.results import Result
    from cvbridge.script_comparison.report import ScriptComparison

_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def show(result: Result, as_json: bool) -> None:
    """Print `result` on standard output."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_text(repr(result))


def run_and_report(
    run: Callable[[int], Audit | ScriptComparison], junit: Path | None, as_json: bool
) -> NoReturn:
    """Call `run` with the file descriptor for the scripts' output, report its result, and exit."""
    # Opened first, so that an unwritable path is refused before the script runs.
    with write_atomically(junit) if junit else contextlib.nullcontext() as report:
        result = run(_STANDARD_ERROR if as_json else _STANDARD_OUTPUT)
        try:
            if report:
                report.write_text(result.to_junit(), encoding="utf-8")
        finally:
            show(result, as_json)
    if result.interrupted:
        raise KeyboardInterrupt
    sys.exit(result.exit_status)


def print_json(fields: dict[str, Any]) -> None:
    print_text(json.dumps(fields, allow_nan=False))


def print_text(text: str) -> None:
    # A column's name may hold characters that the terminal's encoding lacks.
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))

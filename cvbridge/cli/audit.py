"""`cvbridge audit`"""

from pathlib import Path

import click

import cvbridge
from cvbridge.cli.output import json_option, run_and_report
from cvbridge.core.errors import InputError


@click.command()
@click.argument("script", type=click.Path(path_type=Path))
@click.argument("arguments", nargs=-1)
@click.option("--junit", type=click.Path(path_type=Path), metavar="FILE", help="Write a JUnit report for CI.")
@click.option("--emit", metavar="DIR", help="Write a Python script, its data, and tests that pin R's values.")
@click.option("--overwrite", is_flag=True, help="Let --emit replace the files of an earlier audit.")
@click.option("--timeout", type=float, metavar="SECONDS", help="End the script after this long.")
@click.option(
    "--ignore", multiple=True, metavar="FUNCTION", help="Accept this function's unchecked calls. Repeatable."
)
@json_option
def audit(
    script: Path,
    arguments: tuple[str, ...],
    junit: Path | None,
    emit: str | None,
    overwrite: bool,
    timeout: float | None,
    ignore: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run an R script and check its models and resampling in Python.

    SCRIPT is an .R, .Rmd or .qmd file. Each call of an R function that cvbridge implements is captured and
    replayed. The script runs unmodified, with your rights, so audit only one that you would run. ARGUMENTS go
    to it; put -- before any that start with a dash. With --json, what it prints goes to standard error.

    Exit status: 0 if all calls agree, 1 if any differ, 2 if the script fails, makes no call, or makes one
    that is not checked.
    """
    if junit and junit.resolve() == script.resolve():
        raise InputError("--junit names the script itself. Give another file.")
    run_and_report(
        lambda output: cvbridge.audit(
            script, arguments, timeout=timeout, ignore=ignore, emit=emit, overwrite=overwrite, output=output
        ),
        junit,
        as_json,
    )

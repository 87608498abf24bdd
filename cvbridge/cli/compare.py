"""`cvbridge compare`"""

from pathlib import Path

import click

from cvbridge.cli.output import json_option, run_and_report
from cvbridge.core.errors import InputError


@click.command()
@click.argument("script", type=click.Path(path_type=Path))
@click.argument("port", type=click.Path(path_type=Path))
@click.option("--rtol", type=float, default=1e-8, show_default=True, help="The relative tolerance.")
@click.option("--atol", type=float, default=0.0, show_default=True, help="The absolute tolerance.")
@click.option("--ignore", multiple=True, metavar="VARIABLE", help="Do not compare this variable. Repeatable.")
@click.option("--junit", type=click.Path(path_type=Path), metavar="FILE", help="Write a JUnit report for CI.")
@click.option("--timeout", type=float, metavar="SECONDS", help="End each script after this long.")
@json_option
def compare(
    script: Path,
    port: Path,
    rtol: float,
    atol: float,
    ignore: tuple[str, ...],
    junit: Path | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Run an R script and its Python port, and compare their variables.

    SCRIPT may also be an .Rmd or .qmd document. Global variables of the same name are compared, where R's
    cv.error is Python's cv_error. Both scripts run with your rights. With --json, what they print goes to
    standard error.

    Exit status: 0 if all agree, 1 if any differ, 2 if a script fails, a variable cannot be compared, or
    nothing was compared.
    """
    from cvbridge.script_comparison.api import compare_scripts

    if junit and junit.resolve() in (script.resolve(), port.resolve()):
        raise InputError(f"--junit names the script {str(junit)!r}. Give another file.")
    run_and_report(
        lambda output: compare_scripts(
            script, port, rtol=rtol, atol=atol, ignore=ignore, timeout=timeout, output=output
        ),
        junit,
        as_json,
    )

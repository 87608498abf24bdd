"""`cvbridge install-r`"""

import sys

import click

import cvbridge
from cvbridge.cli.group import UNUSABLE
from cvbridge.cli.output import json_option, show


@click.command("install-r")
@click.option(
    "--package",
    "packages",
    multiple=True,
    metavar="NAME",
    help="Also install this R package, from conda-forge or otherwise CRAN. Repeatable.",
)
@click.option(
    "--skip-daag",
    is_flag=True,
    envvar="CVBRIDGE_SKIP_DAAG",
    show_envvar=True,
    help="Do not fetch DAAG from CRAN.",
)
@json_option
def install_r(packages: tuple[str, ...], skip_daag: bool, as_json: bool) -> None:
    """Install a private R 4.5, without root or conda.

    R, boot, glmnet and knitr come from conda-forge and take about 2 GB; DAAG comes from CRAN. If you have an
    R of your own, nothing is installed, unless the environment variable CVBRIDGE_R_PREFIX names a directory
    for the private one.
    """
    diagnosis = cvbridge.install_r(packages=packages, daag=not skip_daag, progress=sys.stderr.isatty())
    show(diagnosis, as_json)
    if not diagnosis.ok:
        sys.exit(UNUSABLE)

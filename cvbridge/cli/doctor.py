"""`cvbridge doctor`"""

import sys

import click

import cvbridge
from cvbridge.cli.group import UNUSABLE
from cvbridge.cli.output import json_option, show


@click.command()
@click.option("--package", "packages", multiple=True, metavar="NAME", help="Also require this R package.")
@json_option
def doctor(packages: tuple[str, ...], as_json: bool) -> None:
    """Check R, rpy2 and R's packages, and name any fix.

    The exit status is 2 unless R, rpy2, boot and each --package work together. DAAG, glmnet and knitr are
    optional.
    """
    diagnosis = cvbridge.doctor(packages=packages)
    show(diagnosis, as_json)
    if not diagnosis.ok:
        sys.exit(UNUSABLE)

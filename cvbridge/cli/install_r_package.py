"""`cvbridge install-r-package`"""

import sys

import click

from cvbridge.cli.output import json_option, print_json, print_text


@click.command("install-r-package")
@click.option("--library", metavar="DIR", help="The R library. The default is that of install.packages.")
@json_option
def install_r_package(library: str | None, as_json: bool) -> None:
    """Install the R package that calls cvbridge from R.

    The package records this Python, so run the command again after you upgrade cvbridge or move its
    environment. If R lacks reticulate, that is installed from CRAN.
    """
    from cvbridge.bridge import r_package_installation

    package_directory = r_package_installation.install_r_package(library)
    if as_json:
        print_json({"package_directory": str(package_directory), "python": sys.executable})
    else:
        print_text(
            f"Installed {package_directory}, which calls {sys.executable}.\nIn R, run library(cvbridge)."
        )

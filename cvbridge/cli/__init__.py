"""The `cvbridge` command.

Each command has a module, which imports NumPy and the like only inside the command, so that help is instant.
"""

from importlib import import_module

import click

from cvbridge.cli.audit import audit
from cvbridge.cli.compare import compare
from cvbridge.cli.doctor import doctor
from cvbridge.cli.f_test import f_test
from cvbridge.cli.group import Commands
from cvbridge.cli.install_r import install_r
from cvbridge.cli.install_r_package import install_r_package
from cvbridge.cli.lecture import lecture
from cvbridge.cli.select import select
from cvbridge.compat.registry import get_command_modules


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="cvbridge", prog_name="cvbridge")
def main() -> None:
    """R's cross-validation numbers in Python: same formula, same seed, same result.

    Exit status: 0 for success, 1 if Python and R disagree, 2 for bad input, a missing R or something
    unchecked, 70 for an internal error.
    """


main.add_command(audit)
main.add_command(compare)
main.add_command(doctor)
main.add_command(f_test)
main.add_command(install_r)
main.add_command(install_r_package)
main.add_command(lecture)
main.add_command(select)
for _name in get_command_modules():
    main.add_command(getattr(import_module(f"cvbridge.cli.{_name}"), _name))

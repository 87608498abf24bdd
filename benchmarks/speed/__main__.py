"""The benchmark command."""

import platform
import re
import sys
import warnings
from importlib.metadata import version

import click

from benchmarks.speed import bootstrap, caret, glmnet, harness, interfaces, real_data, targets, wide

TABLES = {
    "targets": targets.WORKLOADS,
    "tenfold": targets.TENFOLD,
    "draws": targets.DRAWS,
    "small": wide.SMALL,
    "large": wide.LARGE,
    "shapes": wide.SHAPES,
    "bootstrap": bootstrap.WORKLOADS,
    "glmnet": glmnet.WORKLOADS,
    "caret": caret.WORKLOADS,
}
REAL_DATA_TABLES = {"real": real_data.DEVELOPMENT, "confirmation": real_data.CONFIRMATION}


def run_table(table, pattern):
    """Print the rows of `table` whose names match `pattern`, and return whether all results agreed."""
    if table in REAL_DATA_TABLES:
        return real_data.run(REAL_DATA_TABLES[table], pattern)
    print("\n| Workload | cvbridge | Peak memory | Peers |\n|---|---|---|---|")
    if table == "interfaces":
        return interfaces.run_benchmarks()
    agreements = [harness.run_workload(entry) for entry in TABLES[table] if re.search(pattern, entry.name)]
    return all(agreements)


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice([*TABLES, *REAL_DATA_TABLES, "interfaces"]))
@click.option("--only", default="", metavar="PATTERN", help="Run the workloads whose names match.")
def main(tables, only):
    """Time cvbridge beside every installed peer. The status is 1 if any answers differ."""
    warnings.simplefilter("ignore")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "pandas"))
    print(f"Python {platform.python_version()}, {libraries}")
    agreements = [run_table(table, only) for table in tables or ["targets"]]
    sys.exit(not all(agreements))


if __name__ == "__main__":
    main()

"""`cvbridge select`"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.output import json_option
from cvbridge.cli.reader_options import ReaderOptions, reader_options
from cvbridge.cli.reporting import Outputs, plot_option, predictions_option, verify_option
from cvbridge.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Search:
    method: str | None
    max_size: int | None
    force_in: tuple[str, ...]


@click.command(short_help="Choose among formulas, subsets of columns or components.")
@click.argument("file")
@click.argument("formulas", nargs=-1, required=True, metavar="FORMULA...")
@options.group_options(
    "fold_options",
    options.FoldOptions,
    *options.FOLDS,
    click.option("--repeats", default=1, metavar="N", help="Draw the folds this many times."),
)
@click.option(
    "--criterion",
    default="cv",
    show_default=True,
    metavar="NAME",
    help="cv, aic, bic or cp; adj_r2 for subsets.",
)
@click.option(
    "--rule", default="min", show_default=True, metavar="NAME", help="min, one_se or one_se_paired."
)
@click.option("--loss", default="mse", show_default=True, metavar="NAME", help=f"{options.LOSSES}.")
@click.option(
    "--outer", type=int, metavar="N", help="Folds around the whole selection, to estimate its risk."
)
@options.group_options(
    "search",
    Search,
    click.option(
        "--method", metavar="NAME", help="For subsets: exhaustive (the default), forward or backward."
    ),
    click.option("--max-size", type=int, metavar="N", help="The most columns in a subset."),
    click.option("--force-in", multiple=True, metavar="COLUMN", help="Keep it in every subset. Repeatable."),
)
@options.group_options("model", options.ModelOptions, *options.FAMILY, *options.WEIGHTS, *options.COMPONENTS)
@options.seed_options
@options.jobs_option
@options.group_options("outputs", Outputs, json_option, verify_option, predictions_option, plot_option)
@reader_options
def select(
    file: str,
    formulas: tuple[str, ...],
    fold_options: options.FoldOptions,
    criterion: str,
    rule: str,
    loss: str,
    outer: int | None,
    search: Search,
    model: options.ModelOptions,
    seed_settings: options.SeedOptions,
    jobs: int | None,
    outputs: Outputs,
    reader: ReaderOptions,
) -> None:
    """Choose a model, with every candidate on the same rows and the same folds.

    Several formulas are compared with each other. One formula is searched for its best subset of columns or,
    with --ncomp, for its best number of components. FILE is CSV or other delimited text, Excel, Parquet,
    .rds or .RData, or - for standard input.

    \b
    cvbridge select Auto.csv 'mpg ~ weight' 'mpg ~ weight + year' --seed 1
    cvbridge select Hitters.csv 'Salary ~ .' --seed 1 --plot sizes.png
    """
    from cvbridge.compat.leaps.api import is_searchable

    outputs.check(file)
    data = reader.read(file)
    fits = [model.fit(formula, data) for formula in formulas]
    several = len(fits) > 1
    components = not several and isinstance(fits[0], cvbridge.ComponentFit)
    if (several or components) and search != Search(None, None, ()):
        raise InputError("--method, --max-size and --force-in search one formula, and take no --ncomp.")
    if components and (criterion != "cv" or outer is not None):
        raise InputError("Components are chosen by cross-validation alone. Drop --criterion and --outer.")
    if not several and not components and not is_searchable(fits[0]):
        raise InputError(
            f"Subsets are searched by least squares. For {fits[0].description}, give two or more formulas."
        )
    folds = fold_options.build_folds(*fits)
    result: Any
    with seed_settings.open_stream() as stream:
        shared: dict[str, Any] = {"loss": loss, "rule": rule, "rng": stream, "n_jobs": jobs}
        if several:
            result = cvbridge.select(fits, folds, criterion, outer=outer, **shared)
        elif components:
            result = cvbridge.pls_components(fits[0], folds, **shared)  # type: ignore[arg-type]
        else:
            given: dict[str, Any] = vars(search) | {"method": search.method or "exhaustive"}
            result = cvbridge.best_subsets(fits[0], None, folds, criterion, outer=outer, **given, **shared)
    outputs.finish(result, lambda: _build_predictions(result, several, components), result.plot)


def _build_predictions(result: Any, several: bool, components: bool) -> pd.DataFrame:
    """Tabulate the held-out predictions, with one column per candidate."""
    from cvbridge.cli.predictions import build_prediction_table

    table = result.table
    names = [label if several else f"{table.index.name} {label}" for label in table.index]
    out_of_fold = result.out_of_fold if components else result.scores.curve.out_of_fold
    return build_prediction_table(result.best if several else result.fit, out_of_fold, names)

"""`cvbridge cv-lm`"""

from functools import partial

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.output import json_option
from cvbridge.cli.reader_options import ReaderOptions, reader_options
from cvbridge.cli.reporting import Outputs, plot_option, predictions_option, verify_option


@click.command("cv-lm", short_help="R's DAAG::cv.lm.")
@click.argument("file")
@click.argument("formula")
@click.option("-m", "--folds", default=3, show_default=True, metavar="N", help="The number of folds.")
@click.option("--seed", default=29, show_default=True, metavar="N", help="The seed of the folds.")
@options.sample_kind_option
@options.jobs_option
@options.group_options("outputs", Outputs, json_option, verify_option, predictions_option, plot_option)
@click.option(
    "--plot-kind",
    type=click.Choice(["observed", "residual"]),
    default="observed",
    help="Plot the observed values, or their residuals from the full fit.",
)
@reader_options
def cv_lm(
    file: str,
    formula: str,
    folds: int,
    seed: int,
    sample_kind: str,
    jobs: int | None,
    outputs: Outputs,
    plot_kind: str,
    reader: ReaderOptions,
) -> None:
    """R's DAAG::cv.lm: a linear model's held-out mean square, fold by fold and overall.

    FILE is CSV or other delimited text, Excel, Parquet, .rds or .RData, or - for standard input.

    \b
    cvbridge cv-lm houseprices.csv 'sale.price ~ area' -m 3 --plot folds.png
    """
    from cvbridge.cli.predictions import build_prediction_table

    outputs.check(file)
    stream = cvbridge.RRandom(seed, sample_kind)
    result = cvbridge.cv_lm(reader.read(file), formula, folds, seed, rng=stream, n_jobs=jobs)
    outputs.finish(
        result,
        lambda: build_prediction_table(result.fit, result.out_of_fold),
        partial(result.plot, plot_kind),
    )

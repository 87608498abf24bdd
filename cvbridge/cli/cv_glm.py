"""`cvbridge cv-glm`"""

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.output import json_option
from cvbridge.cli.reader_options import ReaderOptions, reader_options
from cvbridge.cli.reporting import Outputs, predictions_option, verify_option


@click.command("cv-glm", short_help="R's boot::cv.glm.")
@click.argument("file")
@click.argument("formula")
@click.option("-K", "--folds", type=int, metavar="N", help="The number of folds.  [default: leave-one-out]")
@click.option("--cost", metavar="NAME", help=f"{options.LOSSES}.  [default: mse]")
@options.group_options("model", options.ModelOptions, *options.FAMILY, *options.WEIGHTS)
@options.seed_options
@options.jobs_option
@options.group_options("outputs", Outputs, json_option, verify_option, predictions_option)
@reader_options
def cv_glm(
    file: str,
    formula: str,
    folds: int | None,
    cost: str | None,
    model: options.ModelOptions,
    seed_settings: options.SeedOptions,
    jobs: int | None,
    outputs: Outputs,
    reader: ReaderOptions,
) -> None:
    """R's boot::cv.glm: the raw and the adjusted estimate of a model's prediction error.

    FILE is CSV or other delimited text, Excel, Parquet, .rds or .RData, or - for standard input.

    \b
    cvbridge cv-glm Auto.csv 'mpg ~ poly(horsepower, 2)' -K 10 --seed 17
    """
    from cvbridge.cli.predictions import build_prediction_table

    outputs.check(file)
    data = reader.read(file)
    fit = model.fit(formula, data, preferred_type="glm")
    with seed_settings.open_stream(report_seed=folds is not None) as stream:
        result = cvbridge.cv_glm(data, fit, cost, folds, rng=stream, n_jobs=jobs)
    outputs.finish(result, lambda: build_prediction_table(result.fit, result.out_of_fold))

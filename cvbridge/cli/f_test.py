"""`cvbridge f-test`"""

from typing import TYPE_CHECKING

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.output import json_option
from cvbridge.cli.reader_options import ReaderOptions, reader_options
from cvbridge.cli.reporting import Outputs, plot_option, predictions_option, verify_option

if TYPE_CHECKING:
    import pandas as pd

    from cvbridge.inference.ftest.result import FTest, FTests


@click.command("f-test", short_help="The F-test of held-out against training error.")
@click.argument("file")
@click.argument("formula")
@options.group_options("fold_options", options.FoldOptions, *options.FOLDS)
@click.option("--alpha", default=0.05, show_default=True, metavar="P", help="The level of the test.")
@options.group_options("model", options.ModelOptions, *options.WEIGHTS, *options.COMPONENTS)
@click.option(
    "--dof",
    type=click.Choice(["kraemer_sugiyama", "naive"]),
    default="kraemer_sugiyama",
    help="How the degrees of freedom of components are counted.",
)
@click.option(
    "--draws", default=999, show_default=True, metavar="N", help="For a calibration that must be simulated."
)
@options.seed_options
@options.jobs_option
@options.group_options("outputs", Outputs, json_option, verify_option, predictions_option, plot_option)
@reader_options
def f_test(
    file: str,
    formula: str,
    fold_options: options.FoldOptions,
    alpha: float,
    model: options.ModelOptions,
    dof: str,
    draws: int,
    seed_settings: options.SeedOptions,
    jobs: int | None,
    outputs: Outputs,
    reader: ReaderOptions,
) -> None:
    """Test whether a model's held-out error is too far above its training error.

    It prints the published test and the calibrated one. The exit status is 0 whatever they decide.
    FILE is CSV or other delimited text, Excel, Parquet, .rds or .RData, or - for standard input.

    \b
    cvbridge f-test Auto.csv 'mpg ~ weight + year' -K 10 --seed 1
    """
    outputs.check(file)
    fit = model.fit(formula, reader.read(file))
    with seed_settings.open_stream() as stream:
        folds = fold_options.build_folds(fit)
        result = cvbridge.f_test(fit, folds, alpha, dof=dof, draws=draws, rng=stream, n_jobs=jobs)
    outputs.finish(result, lambda: _build_predictions(result), result.plot)


def _build_predictions(result: FTest | FTests) -> pd.DataFrame:
    import pandas as pd

    from cvbridge.cli.predictions import build_prediction_table
    from cvbridge.inference.ftest.result import FTest

    if isinstance(result, FTest):
        return build_prediction_table(result.fit, result.out_of_fold)
    tests = result.responses.items()
    return pd.concat(
        build_prediction_table(test.fit, test.out_of_fold).assign(response=name) for name, test in tests
    )

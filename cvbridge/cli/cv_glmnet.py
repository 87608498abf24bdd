"""`cvbridge cv-glmnet`"""

from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.output import json_option, print_text
from cvbridge.cli.reader_options import ReaderOptions, reader_options
from cvbridge.cli.reporting import Outputs, plot_option, predictions_option, verify_option

if TYPE_CHECKING:
    import pandas as pd


@click.command("cv-glmnet", short_help="R's glmnet::cv.glmnet.")
@click.argument("file")
@click.argument("formula")
@click.option(
    "--family",
    default="gaussian",
    show_default=True,
    metavar="NAME",
    help="gaussian, binomial, poisson or multinomial.",
)
@click.option("--alpha", default=1.0, show_default=True, metavar="A", help="From 0 (ridge) to 1 (lasso).")
@click.option(
    "-K",
    "--folds",
    "--nfolds",
    default="10",
    show_default=True,
    metavar="FOLDS",
    help="A number of folds, or a column of fold labels.",
)
@click.option("--type-measure", metavar="NAME", help="mse, mae, deviance, class or auc.  [default: deviance]")
@click.option("--nlambda", default=100, show_default=True, metavar="N", help="The most lambdas on the path.")
@click.option("--lambda-min-ratio", type=float, metavar="R", help="The last lambda over the first.")
@click.option(
    "--standardize/--no-standardize", default=True, help="Scale the columns to unit variance.  [default: on]"
)
@options.WEIGHTS[0]
@options.WEIGHTS[1]
@options.seed_options
@click.option("-j", "--jobs", type=int, metavar="N", help="Threads for the folds.  [default: all cores]")
@options.group_options("outputs", Outputs, json_option, verify_option, plot_option, predictions_option)
@reader_options
def cv_glmnet(
    file: str,
    formula: str,
    folds: str,
    seed_settings: options.SeedOptions,
    jobs: int | None,
    outputs: Outputs,
    reader: ReaderOptions,
    **parameters: Any,
) -> None:
    """R's glmnet::cv.glmnet: choose the penalty of a lasso, ridge or elastic net, and print its coefficients.

    FILE is CSV or other delimited text, Excel, Parquet, .rds or .RData, or - for standard input.

    \b
    cvbridge cv-glmnet Hitters.csv 'Salary ~ .' --seed 1 --plot curve.png
    """
    outputs.check(file)
    data = reader.read(file)
    parameters |= {"nfolds": int(folds)} if folds.removeprefix("-").isdecimal() else {"foldid": folds}
    with seed_settings.open_stream() as stream:
        keep = outputs.predictions is not None
        result = cvbridge.cv_glmnet(formula, data, keep=keep, rng=stream, n_jobs=jobs, **parameters)
    outputs.finish(result, lambda: _build_prediction_table(result), result.plot)
    if not outputs.as_json:
        print_text(f"\nCoefficients\n{_format_coefficients(result)}")


def _format_coefficients(result: cvbridge.CvGlmnet) -> str:
    """Tabulate the coefficients that are nonzero at either chosen lambda."""
    import pandas as pd

    table = pd.concat({rule: result.get_coef(rule) for rule in result.curve.choose_indices()}, axis=1)
    return table[table.any(axis=1)].to_string(float_format="{:.7g}".format)


def _build_prediction_table(result: cvbridge.CvGlmnet) -> pd.DataFrame:
    """Tabulate each row's fold, response and held-out means at the chosen lambdas."""
    import pandas as pd

    from cvbridge.models.glmnet.path import compute_means

    link, classes = result.curve.out_of_fold_link, result.glmnet_fit.classnames
    assert link is not None
    columns: dict[str, Any] = {"fold": result.foldid}
    if result.y.ndim == 1:
        columns["observed"] = [classes[int(code)] for code in result.y] if len(classes) > 2 else result.y
    for rule, index in result.curve.choose_indices().items():
        means = compute_means(link[:, index], result.family.name)
        names = [f"{rule} {name}" for name in classes] if means.shape[1] > 1 else [rule]
        columns |= dict(zip(names, means.T, strict=True))
    return pd.DataFrame(columns, result.index)

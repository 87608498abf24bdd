"""How often each 90% interval covers the true risk of the model that was fitted to all the rows.

    python benchmarks/coverage.py

It prints the table of docs/uncertainty.md in some 8 minutes of one core. Each data set has its own seed, so
--jobs changes no figure.
"""

import warnings
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.special import expit

import cvbridge as cb
from cvbridge.core import parallel
from cvbridge.inference import intervals
from cvbridge.inference.nested import run_nested_cv

LEVEL = 0.9
NEW_ROWS = 50_000


class Setting(NamedTuple):
    model: str
    loss: str
    n: int
    p: int
    data_sets: int
    repeats: int = 10
    """Of the nested folds. The default of 50 is affordable only for the smallest fits. 0 skips them."""


SETTINGS = [
    Setting("linear", "mse", 30, 2, 1000, 50),
    Setting("linear", "mse", 30, 10, 1000, 50),
    Setting("linear", "mse", 100, 5, 1000),
    Setting("linear", "mse", 100, 20, 1000),
    Setting("linear", "mse", 100, 50, 400),
    Setting("linear", "mse", 400, 80, 400),
    Setting("linear", "mse", 1000, 9, 1000),
    Setting("linear", "mse", 1000, 50, 400),
    Setting("linear, t5 noise", "mse", 100, 5, 1000),
    Setting("linear, t5 noise", "mse", 1000, 9, 1000),
    Setting("logistic", "misclassification", 50, 2, 600),
    Setting("logistic", "misclassification", 100, 10, 400),
    Setting("logistic", "misclassification", 100, 20, 200),
    Setting("logistic", "misclassification", 1000, 9, 300),
    Setting("logistic", "log_loss", 50, 2, 600),
    Setting("logistic", "log_loss", 100, 10, 400),
    Setting("logistic", "log_loss", 100, 20, 200),
    Setting("linear", "mse", 10_000, 99, 400, 0),
    Setting("linear, t5 noise", "mse", 10_000, 9, 1000, 0),
]


def simulate_data(setting, n, random):
    """Independent normal predictors of equal effect. Half a linear response's variance is noise."""
    x = random.normal(size=(n, setting.p))
    signal = x.sum(axis=1) / np.sqrt(setting.p)
    if setting.model == "logistic":
        y = (random.random(n) < expit(1.5 * signal)).astype(float)
    elif setting.model == "linear":
        y = signal + random.normal(size=n)
    else:
        y = signal + random.standard_t(5, n) * np.sqrt(3 / 5)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def make_truth(setting):
    """The closed form needs only the noise's variance. Logistic fits share one large sample of new rows."""
    if setting.model != "logistic":
        return cb.LinearTruth({f"x{j}": setting.p**-0.5 for j in range(setting.p)})
    new = simulate_data(setting, NEW_ROWS, np.random.default_rng(0))
    return lambda n, rng: new


def compute_relative_intervals(setting, truth, number):
    """The default method's name, and each method's bounds as multiples of the true risk."""
    data = simulate_data(setting, setting.n, np.random.default_rng([SETTINGS.index(setting), number]))
    with warnings.catch_warnings(action="ignore", category=cb.CvbridgeWarning):
        fit = cb.glm("y ~ .", data, "binomial") if setting.model == "logistic" else cb.lm("y ~ .", data)
        result = cb.cross_validate(fit, 10, setting.loss, rng=cb.RRandom(number))
        bounds, z = [result.interval(LEVEL, "casewise")], NormalDist().inv_cdf((1 + LEVEL) / 2)
        if setting.repeats:
            # What `interval` does, with one nested run for both of its methods.
            nested_result = run_nested_cv(fit, result.score, None, repeats=setting.repeats)
            bounds += [
                intervals.compute_symmetric_interval(nested_result, z),
                intervals.compute_stabilised_interval(
                    nested_result, z, result.loss, result.casewise, result.splits
                ),
            ]
    risk = cb.true_risk(fit, truth, setting.loss, draws=NEW_ROWS)
    return result.interval_method, np.array(bounds) / risk


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


@click.command(help=__doc__)
@click.option("--jobs", default=1, help="Processes to use.")
@click.option(
    "--fraction", type=click.FloatRange(0.01), default=1.0, help="Multiply the number of data sets."
)
def main(jobs, fraction):
    print_row("Model", "Loss", "n", "p", "Data sets", "Repeats", *intervals.METHODS)
    print_row(*["---"] * 2, *["--:"] * 7)
    for setting in SETTINGS:
        numbers = range(1, round(fraction * setting.data_sets) + 1)
        study = partial(compute_relative_intervals, setting, make_truth(setting))
        defaults, bounds = zip(*parallel.map_parallel(study, numbers, "Data sets", jobs), strict=True)
        lower, upper = np.transpose(bounds)
        covered, widths = ((lower <= 1) & (upper >= 1)).mean(axis=1), np.median(upper - lower, axis=1)
        cells = [
            ("**{:.1f}** ({:.2f})" if method == defaults[0] else "{:.1f} ({:.2f})").format(100 * rate, width)
            for method, rate, width in zip(intervals.METHODS, covered, widths, strict=False)
        ]
        print_row(*setting[:4], len(numbers), setting.repeats or "", *cells, *[""] * (3 - len(cells)))


if __name__ == "__main__":
    main()

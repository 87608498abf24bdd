"""How often each F-test rejects a correct model at 5%.

    python benchmarks/f_test_size.py

It prints the table of docs/f-test.md. Every run has a new design, new folds and its own seed, so --jobs
changes no figure.
"""

from functools import partial
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

import cvbridge as cb
from cvbridge.core import parallel

ALPHA = 0.05
DRAWS = 99
"""Few, since a simulated test's size does not depend on their number where ALPHA (DRAWS + 1) is whole."""


class Setting(NamedTuple):
    model: str
    n: int
    p: int
    runs: int = 2000
    ncomp: int = 0


SETTINGS = [
    *(Setting("lm", n, p) for n, p in [(50, 1), (50, 20), (100, 20), (100, 40), (500, 5), (500, 100)]),
    Setting("lm, `ns(x, 4)`", 50, 4, 1000),
    Setting("lm, t errors on 5 df", 100, 20),
    Setting("lm, error sd following a predictor", 100, 20),
    Setting("PLS, 2 components", 50, 10, 1000, 2),
    Setting("PLS, 3 components", 100, 40, 1000, 3),
    Setting("PLS, 3 components", 40, 100, 1000, 3),
]


def simulate_fit(setting, random):
    model, n, p, _, ncomp = setting
    noise = random.standard_t(5, n) if "t errors" in model else random.normal(size=n)
    if "ns(" in model:
        data = {"x": random.normal(size=n), "y": noise}
        basis = cb.lm("y ~ ns(x, 4)", data).model_matrix().to_numpy()
        return cb.lm("y ~ ns(x, 4)", data | {"y": basis @ random.normal(0, 5, p + 1) + noise})
    x = random.normal(size=(n, p))
    if ncomp:
        # The predictors measure a few latent factors with error, and the response depends on the factors.
        factors = random.normal(size=(n, ncomp))
        x, mean = factors @ random.normal(size=(ncomp, p)) + x / 2, factors.sum(axis=1)
        return cb.pls("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=mean + noise), ncomp)
    noise *= np.exp(x[:, 0] / 2) if "error sd" in model else 1
    return cb.lm("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=x @ random.normal(size=p) + noise))


def run_tests(number, seed):
    fit = simulate_fit(SETTINGS[number], np.random.default_rng([number, seed]))
    result = cb.f_test(fit, 10, ALPHA, draws=DRAWS, seed=seed, rng=cb.RRandom(-seed))
    return result.reject, result.reject_calibrated


@click.command(help=__doc__)
@click.option("--jobs", type=int, help="Processes to use.")
def main(jobs):
    print("| Model | n | p | Runs | Published | Calibrated | Simulation SE |\n|---|---|---|---|---|---|---|")
    for number, (model, n, p, runs, _) in enumerate(SETTINGS):
        outcomes = parallel.map_parallel(partial(run_tests, number), range(1, runs + 1), model, jobs)
        published, calibrated = np.mean(list(outcomes), axis=0)
        se = np.sqrt(ALPHA * (1 - ALPHA) / runs)
        print(
            f"| {model} | {n} | {p} | {runs:,} | {published:.1%} | {calibrated:.1%} | {se:.1%} |", flush=True
        )


if __name__ == "__main__":
    main()

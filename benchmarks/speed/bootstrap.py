"""Bootstrapped coefficients against `boot::boot`, and rsample's splitters."""

from functools import partial

import numpy as np

import cvbridge as cb
from benchmarks.speed.data import load_dataset, simulate_data
from benchmarks.speed.harness import Peer, Workload


def _build_coefficient_workload(name, load_data, formula, replicate_count, family=None):
    def compute_standard_errors(d):
        cb.set_seed(1)
        return cb.boot(d, cb.glm(formula, d, family) if family else cb.lm(formula, d), replicate_count).se

    fit = f"glm({formula}, {family}, d, subset = i)" if family else f"lm({formula}, d, subset = i)"
    code = f"set.seed(1); apply(boot(d, function(d, i) coef({fit}), {replicate_count})$t, 2, sd)"
    title = f"boot of coefficients, {name}, {replicate_count:,} replicates"
    return Workload(title, load_data, compute_standard_errors, [Peer("boot", "boot", code)])


def _sum_stratified_test_rows(d):
    cb.set_seed(1)
    return [np.sum(split.test_indices + 1) for split in cb.rsample.vfold_cv(d, strata="y")]


WORKLOADS = [
    _build_coefficient_workload("Auto, lm", partial(load_dataset, "ISLR", "Auto"), "mpg ~ horsepower", 1000),
    _build_coefficient_workload("Boston, lm", partial(load_dataset, "MASS", "Boston"), "medv ~ .", 1000),
    _build_coefficient_workload("1e5 x 10, lm", partial(simulate_data, 100_000, 10), "y ~ .", 20),
    _build_coefficient_workload(
        "Default, logistic",
        partial(load_dataset, "ISLR", "Default"),
        'I(default == "Yes") ~ balance + income',
        100,
        "binomial",
    ),
    Workload(
        "vfold_cv, stratified, 1e5 rows",
        partial(simulate_data, 100_000, 1),
        _sum_stratified_test_rows,
        [
            Peer(
                "rsample",
                "rsample",
                "set.seed(1); sapply(vfold_cv(d, strata = y)$splits, function(s) sum(complement(s)))",
            )
        ],
    ),
]

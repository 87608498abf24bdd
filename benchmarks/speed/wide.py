"""Other shapes and features, small and large, against the R function that each stands for."""

from functools import partial

import numpy as np
import pandas as pd

import cvbridge as cb
from benchmarks.speed.data import simulate_data
from benchmarks.speed.harness import Peer, Workload
from benchmarks.speed.targets import compute_deltas, define_boot_peer

_FAMILIES = {
    "binary": ["binomial", "binomial(probit)", "binomial(cloglog)", "binomial(cauchit)"],
    "count": ["poisson", "poisson(sqrt)", "quasipoisson"],
    "positive": ["Gamma", "Gamma(log)", "Gamma(identity)", "inverse.gaussian", "gaussian(log)"],
}


def _simulate_frame(n, response="normal", levels=0, text=False, weights=False):
    d, random = simulate_data(n, 3, response, seed=2), np.random.default_rng(3)
    if levels:
        labels = np.array([f"level {i}" for i in range(levels)])[random.permutation(n) % levels]
        d["g"] = labels if text else pd.Categorical(labels)
    return d.assign(w=random.integers(1, 5, n)) if weights else d


def _define_cv_glm_workload(name, data, formula="y ~ .", family="gaussian", K=10):
    r_formula = formula.replace("ns(", "splines::ns(").replace("bs(", "splines::bs(")
    # R remembers the training mean only in scale().
    peer = define_boot_peer(r_formula.replace("I(x1 - mean(x1))", "scale(x1, scale = FALSE)"), family, K)
    return Workload(name, data, partial(compute_deltas, formula=formula, family=family, K=K), [peer])


def _define_python_cost_workload(n, K):
    job = partial(compute_deltas, K=K, cost=lambda y, yhat: np.abs(y - yhat).mean())
    peer = define_boot_peer(K=K, cost=", function(y, yhat) mean(abs(y - yhat))")
    return Workload(
        f"A Python cost, {f'K = {K}' if K else 'leave-one-out'}, {n:,} rows",
        partial(_simulate_frame, n),
        job,
        [peer],
    )


def _validate_negative_binomial(d):
    cb.set_seed(1)
    return cb.cv_glm(d, cb.glm_nb("y ~ .", d), K=10).delta


def _compute_cv_accuracy(d):
    cb.set_seed(1)
    return cb.cv_binary(cb.glm("y ~ x1 + x2 + x3", d, "binomial")).acc_cv


def _define_workloads(n):
    def define_workload(name, data, job, peer, package, code):
        return Workload(f"{name}, {n:,} rows", data, job, [Peer(peer, package, code)])

    normal, binary = partial(_simulate_frame, n), partial(_simulate_frame, n, "binary")
    return [
        _define_cv_glm_workload(f"Least squares, {n:,} rows", normal),
        _define_cv_glm_workload(f"K = 100, {n:,} rows", normal, K=100),
        _define_cv_glm_workload(
            f"A text column of 5 levels, {n:,} rows", partial(_simulate_frame, n, levels=5, text=True)
        ),
        _define_cv_glm_workload(f"`bs(df = 6)`, {n:,} rows", normal, "y ~ bs(x1, df = 6) + x2"),
        _define_cv_glm_workload(f"`ns(df = 4)`, {n:,} rows", normal, "y ~ ns(x1, df = 4) + x2"),
        _define_cv_glm_workload(
            f"`ns(df = 4)`, logistic, {n:,} rows", binary, "y ~ ns(x1, df = 4) + x2", "binomial"
        ),
        _define_cv_glm_workload(f"`I(x - mean(x))`, {n:,} rows", normal, "y ~ I(x1 - mean(x1)) + x2"),
        Workload(
            f"Weights, {n:,} rows",
            partial(_simulate_frame, n, weights=True),
            partial(compute_deltas, formula="y ~ . - w", K=10, weights="w"),
            [define_boot_peer("y ~ . - w", K=10, options=", weights = w")],
        ),
        _define_python_cost_workload(n, 10),
        *(
            _define_cv_glm_workload(
                f"`{family}`, {n:,} rows", partial(_simulate_frame, n, response), family=family
            )
            for response, families in _FAMILIES.items()
            for family in families
        ),
        define_workload(
            "`glm_nb`",
            partial(_simulate_frame, n, "count"),
            _validate_negative_binomial,
            "boot",
            "boot",
            "set.seed(1); cv.glm(d, MASS::glm.nb(y ~ ., d), K = 10)$delta",
        ),
        define_workload(
            "`cv_lm`",
            normal,
            lambda d: cb.cv_lm(d, "y ~ x1 + x2 + x3").ms,
            "DAAG",
            "DAAG",
            "r <- cv.lm(d, y ~ x1 + x2 + x3, plotit = FALSE, printit = FALSE); mean((r$y - r$cvpred)^2)",
        ),
        define_workload(
            "`cv_binary`",
            binary,
            _compute_cv_accuracy,
            "DAAG",
            "DAAG",
            "set.seed(1); CVbinary(glm(y ~ x1 + x2 + x3, binomial, d), print.details = FALSE)$acc.cv",
        ),
        define_workload(
            "`press`", normal, lambda d: cb.press(cb.lm("y ~ .", d)), "DAAG", "DAAG", "press(lm(y ~ ., d))"
        ),
        define_workload(
            "`step`, 10 columns",
            partial(simulate_data, n, 10),
            lambda d: cb.step(cb.lm("y ~ .", d)).deviance,
            "R",
            "stats",
            "deviance(step(lm(y ~ ., d), trace = 0))",
        ),
        define_workload(
            "`glm` and `summary`",
            binary,
            lambda d: cb.glm("y ~ .", d, "binomial").summary().aic,
            "R",
            "stats",
            "summary(glm(y ~ ., binomial, d))$aic",
        ),
        Workload(f"`f_test`, {n:,} rows", normal, lambda d: cb.f_test(cb.lm("y ~ .", d)).p_value_calibrated),
        Workload(
            f"`select` of 3, {n:,} rows",
            normal,
            lambda d: cb.select([cb.lm(f"y ~ poly(x1, {i})", d) for i in (1, 2, 3)]).best,
        ),
        Workload(
            f"`verify` of `cv_glm`, {n:,} rows",
            normal,
            lambda d: cb.verify(cb.cv_glm(d, cb.glm("y ~ .", d), K=10)).ok,
        ),
    ]


SMALL = _define_workloads(100)
LARGE = _define_workloads(100_000)
SHAPES = [
    _define_cv_glm_workload("500 columns, 5,000 rows", partial(simulate_data, 5000, 500)),
    _define_cv_glm_workload(
        "500 columns, logistic, 5,000 rows", partial(simulate_data, 5000, 500, "binary"), family="binomial"
    ),
    _define_cv_glm_workload(
        "A factor of 1,000 levels, 10,000 rows", partial(_simulate_frame, 10_000, levels=1000)
    ),
    _define_cv_glm_workload(
        "`ns(df = 4)`, leave-one-out, 500 rows",
        partial(_simulate_frame, 500),
        "y ~ ns(x1, df = 4) + x2",
        K=None,
    ),
    _define_cv_glm_workload(
        "Probit, leave-one-out, 1,000 rows",
        partial(_simulate_frame, 1000, "binary"),
        family="binomial(probit)",
        K=None,
    ),
    _define_cv_glm_workload(
        "Logistic, K = 100, 50,000 rows", partial(_simulate_frame, 50_000, "binary"), family="binomial", K=100
    ),
    _define_python_cost_workload(100, None),
    _define_python_cost_workload(2000, None),
]

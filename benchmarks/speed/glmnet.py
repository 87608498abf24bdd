"""cv_glmnet against glmnet and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd

import cvbridge as cb
from benchmarks.speed.data import load_dataset, simulate_data
from benchmarks.speed.harness import Peer, Workload

# scikit-learn scales the data once, not in each fold, and stops by another rule.
_SKLEARN_TOLERANCE = 0.05


def _cross_validate(d, response, family):
    cb.set_seed(1)
    return cb.cv_glmnet(f"{response} ~ .", d, family=family)


def _summarize_curve(d, response, family):
    result = _cross_validate(d, response, family)
    return np.array([result.cvm[result.index_min], result.cvsd[result.index_min], result.lambda_min])


def _run_lasso_cv(d, response, n_jobs):
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit
    from sklearn.preprocessing import scale

    x = scale(pd.get_dummies(d.drop(columns=response), drop_first=True).to_numpy(float))
    folds = PredefinedSplit(cb.RRandom(1).sample(np.arange(len(d)) % 10))
    model = LassoCV(eps=0.01 if x.shape[0] < x.shape[1] else 1e-4, cv=folds, n_jobs=n_jobs)
    return model.fit(x, d[response]).mse_path_.mean(axis=1).min()


def _define_workload(name, data, columns, response="y", family="gaussian"):
    # as.matrix is R's fastest route to x, where every column is numeric.
    code = f"""
      x <- if (all(vapply(d, is.numeric, NA))) as.matrix(d[names(d) != "{response}"]) else
        model.matrix({response} ~ ., d)[, -1]
      set.seed(1)
      r <- cv.glmnet(x, d${response}, family = "{family}", parallel = PARALLEL)
      c(r$cvm[r$index[1]], r$cvsd[r$index[1]], r$lambda.min)"""
    peers = [
        Peer("glmnet", "glmnet", code.replace("PARALLEL", "FALSE")),
        Peer(
            "glmnet with doParallel",
            "doParallel",
            "doParallel::registerDoParallel(cores = CORES)" + code.replace("PARALLEL", "TRUE"),
        ),
    ]
    if family == "gaussian":
        peers += [
            Peer(
                f"`LassoCV(n_jobs={n_jobs})`",
                "sklearn",
                partial(_run_lasso_cv, response=response, n_jobs=n_jobs),
                lambda d: _cross_validate(d, response, family).cvm.min(),
                _SKLEARN_TOLERANCE,
            )
            for n_jobs in (1, -1)
        ]
    return Workload(name, data, partial(_summarize_curve, response=response, family=family), peers, columns)


WORKLOADS = [
    _define_workload("`cv_glmnet`, Hitters", partial(load_dataset, "ISLR", "Hitters"), 0, "Salary"),
    _define_workload("`cv_glmnet`, 100,000 x 100", partial(simulate_data, 100_000, 100), 101),
    _define_workload("`cv_glmnet`, 200 x 5,000", partial(simulate_data, 200, 5000), 5001),
    _define_workload(
        "`cv_glmnet`, binomial, 20,000 x 50",
        partial(simulate_data, 20_000, 50, "binary"),
        51,
        family="binomial",
    ),
]

"""`train` against caret's."""

from functools import partial

import cvbridge as cb
from benchmarks.speed.data import load_dataset, simulate_data
from benchmarks.speed.harness import Peer, Workload

_BOSTON = partial(load_dataset, "MASS", "Boston")
_RESAMPLING_TITLES = {"cv": "10-fold", "boot": "25 bootstrap samples"}


def _build_workload(name, load_data, formula, method, resampling="cv", metric="RMSE", column_count=0):
    def compute_metric(d):
        cb.set_seed(1)
        control = cb.caret.train_control(resampling)
        return cb.caret.train(formula, d, method, tr_control=control).results[metric].to_numpy()

    options = ", trace = 0" if method.endswith("StepAIC") else ""
    code = (
        f'set.seed(1); train({formula}, d, method = "{method}", trControl = trainControl("{resampling}")'
        f"{options})$results${metric}"
    )
    title = f"train, {method}, {_RESAMPLING_TITLES[resampling]}, {name}"
    return Workload(title, load_data, compute_metric, [Peer("caret", "caret", code)], column_count)


WORKLOADS = [
    _build_workload("Boston", _BOSTON, "medv ~ .", "lm"),
    _build_workload("1e5 x 10", partial(simulate_data, 100_000, 10), "y ~ .", "lm", column_count=11),
    _build_workload("Boston", _BOSTON, "medv ~ .", "lm", "boot"),
    _build_workload(
        "Default", partial(load_dataset, "ISLR", "Default"), "default ~ .", "glm", metric="Accuracy"
    ),
    *(
        _build_workload("Boston", _BOSTON, "medv ~ .", method)
        for method in ("glmnet", "pls", "leapForward", "lmStepAIC", "knn")
    ),
]

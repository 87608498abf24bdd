"""`Folds` and `Splits` as scikit-learn's `cv=`, and scikit-learn's conventions in `cross_validate`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from r_answers import load_dataset
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, cross_val_predict, cross_val_score

import cvbridge as cb
from cvbridge import Folds

cars = load_dataset("datasets", "cars")
X, y = cars[["speed"]], cars["dist"]


def test_daag_folds_reproduce_daag_mean_square():
    predictions = cross_val_predict(LinearRegression(), X, y, cv=Folds.daag(5).seeded(29))
    assert round(np.mean((y - predictions) ** 2), 4) == 254.2661


@pytest.mark.parametrize(
    "convert", [np.asarray, sparse.csr_array, pl.from_pandas, lambda X: X.values.tolist()]
)
def test_global_stream_reproduces_cv_glm_folds(convert):
    cb.set_seed(17)
    actual, after = cb.cv_glm(cars, cb.glm("dist ~ speed", cars), K=10), cb.get_random_seed()
    cb.set_seed(17)
    predictions = cross_val_predict(LinearRegression(), convert(X.astype(float)), y, cv=Folds.boot(10))
    assert_allclose(predictions, actual.predictions, rtol=1e-5)
    assert (cb.get_random_seed() == after).all()


@pytest.mark.filterwarnings("ignore:K has been set")
@pytest.mark.parametrize(
    "folds",
    [
        Folds.v_fold(3, repeats=2, strata=True),
        Folds.leave_one_out(),
        Folds.validation(0.6),
        Folds.monte_carlo(4),
        Folds.from_labels(np.arange(50) % 4),
        Folds.boot(11),
        Folds.daag_binary(40),
        Folds.cv(4),
        Folds.pls(4),
    ],
    ids=lambda folds: folds.scheme,
)
def test_grid_search_split_count_equals_get_n_splits(folds):
    cb.set_seed(1)
    search = GridSearchCV(LinearRegression(), {}, cv=folds, scoring="neg_mean_squared_error")
    search = pickle.loads(pickle.dumps(clone(search))).fit(X, y)
    cb.set_seed(1)
    actual = cb.cross_validate(cb.lm("dist ~ speed", cars), folds=folds).fold_table["mse"]
    assert search.n_splits_ == len(actual)
    assert_allclose(-search.best_score_, actual.mean())


def test_groups_are_kept_together():
    groups = pd.Series(np.arange(50) // 5)
    scores = cross_val_score(Ridge(), X, y, groups=groups, cv=Folds.leave_one_out())
    assert len(scores) == 10
    for train, test in Folds.v_fold(3).split(X, y, groups):
        assert not set(groups[train]) & set(groups[test])


def test_an_estimator_with_its_own_search_takes_folds():
    folds = Folds.v_fold(5).seeded(2)
    ridge = RidgeCV([1e-9], cv=folds, scoring="neg_mean_squared_error").fit(X, y)
    assert_allclose(-ridge.best_score_, cb.cross_validate(cb.lm("dist ~ speed", cars), folds=folds).risk)


def test_groups_reach_folds_with_metadata_routing():
    groups = np.arange(50) // 5
    expected = cross_val_score(Ridge(), X, y, groups=groups, cv=LeaveOneGroupOut())
    with config_context(enable_metadata_routing=True):
        actual = cross_val_score(Ridge(), X, y, params={"groups": groups}, cv=Folds.leave_one_out())
    assert_allclose(actual, expected)


def test_precomputed_kernel_is_sliced_on_both_axes():
    folds, speed = Folds.v_fold(5).seeded(1), X.to_numpy(float)
    result = cb.cross_validate(KernelRidge(kernel="precomputed"), folds, X=speed @ speed.T, y=y)
    assert_allclose(result.predictions, cross_val_predict(KernelRidge(kernel="linear"), speed, y, cv=folds))


@pytest.mark.parametrize("has_train_indices", [True, False])
def test_list_of_indices_is_accepted_as_folds(has_train_indices):
    pairs = list(KFold(4, shuffle=True, random_state=1).split(X))
    folds = pairs if has_train_indices else [test for _, test in pairs]
    result = cb.cross_validate(cb.lm("dist ~ speed", cars), folds)
    assert_allclose(result.predictions, cross_val_predict(LinearRegression(), X, y, cv=pairs))


@pytest.mark.parametrize("draw_splits", [cb.rsample.vfold_cv, cb.rsample.bootstraps, cb.modelr.crossv_kfold])
def test_splits_are_accepted_as_cv(draw_splits):
    splits, expected = draw_splits(cars, 4, rng=cb.RRandom(1)), []
    for split in splits:
        train, test = split.training(cars), split.testing(cars)
        line = np.polyfit(train["speed"], train["dist"], 1)
        expected.append(np.mean((test["dist"] - np.polyval(line, test["speed"])) ** 2))
    scoring = "neg_mean_squared_error"
    assert_allclose(-cross_val_score(LinearRegression(), X, y, cv=splits, scoring=scoring), expected)
    search = clone(GridSearchCV(LinearRegression(), {}, cv=splits, scoring=scoring)).fit(X, y)
    assert_allclose(-search.best_score_, np.mean(expected))

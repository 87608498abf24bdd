"""rsample's and modelr's splitters as users call them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from r_answers import load_dataset
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import cvbridge as cb

SPLITTERS = {
    "vfold_cv": lambda data, rng: cb.rsample.vfold_cv(data, 4, 2, "cyl", rng=rng),
    "group_vfold_cv": lambda data, rng: cb.rsample.group_vfold_cv(data, "carb", 3, rng=rng),
    "loo_cv": lambda data, rng: cb.rsample.loo_cv(data, rng=rng),
    "mc_cv": lambda data, rng: cb.rsample.mc_cv(data, times=3, rng=rng),
    "bootstraps": lambda data, rng: cb.rsample.bootstraps(data, 3, "am", rng=rng),
    "initial_split": lambda data, rng: cb.rsample.initial_split(data, rng=rng).splits,
    "crossv_kfold": lambda data, rng: cb.modelr.crossv_kfold(data, rng=rng),
    "crossv_mc": lambda data, rng: cb.modelr.crossv_mc(data, 3, rng=rng),
}


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars")


@pytest.mark.parametrize("name", SPLITTERS)
def test_folds_and_sklearn_cv_give_same_error(cars, name):
    splits = SPLITTERS[name](cars, cb.RRandom(1))
    scores = cross_val_score(
        LinearRegression(), cars[["wt", "hp"]], cars["mpg"], cv=splits, scoring="neg_mean_squared_error"
    )
    expected = np.average(-scores, weights=[len(split.test_indices) for split in splits])
    assert cb.cross_validate(cb.lm("mpg ~ wt + hp", cars), splits).risk == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", SPLITTERS)
def test_private_stream_polars_and_pickling_keep_splits(cars, name):
    cb.set_seed(1)
    expected, seed = SPLITTERS[name](cars, None).to_dict(), cb.get_random_seed()
    splits = SPLITTERS[name](pl.from_pandas(cars), cb.RRandom(1))
    assert pickle.loads(pickle.dumps(splits)).to_dict() == expected
    np.testing.assert_array_equal(cb.get_random_seed(), seed)


def test_initial_split_selects_rows_by_position(cars):
    shuffled = cars.set_axis(cars.index[::-1])
    split = cb.rsample.initial_split(shuffled, rng=cb.RRandom(1))
    assert (split.test_indices + 1).tolist() == [3, 6, 8, 17, 22, 26, 28, 31]
    pd.testing.assert_frame_equal(cb.rsample.testing(split), shuffled.iloc[split.test_indices])
    pd.testing.assert_frame_equal(cb.rsample.training(split), split.training(shuffled))
    expected = cb.holdout_risk(cb.lm("mpg ~ wt", split.training(cars)), split.testing(cars))
    assert cb.cross_validate(cb.lm("mpg ~ wt", cars), split).risk == pytest.approx(expected, rel=1e-10)


def test_plot_colors_test_rows_alike(cars):
    split = cb.rsample.initial_split(cars, rng=cb.RRandom(1))
    for result in (split, split.splits):
        (colors,) = result.plot(Figure().subplots()).images[0].get_array()
        is_test_color = (colors == colors[split.test_indices[0]]).all(axis=1)
        np.testing.assert_array_equal(np.flatnonzero(is_test_color), split.test_indices)


def test_stratum_of_one_group_is_assigned_to_one_fold():
    """rsample stops with an internal error here."""
    data = {"group": range(9), "stratum": list("aaaabbbbc")}
    for seed in range(5):
        splits = cb.rsample.group_vfold_cv(data, "group", 3, strata="stratum", rng=cb.RRandom(seed))
        assert np.bincount(splits.labels).tolist() == [0, 3, 3, 3]


@pytest.mark.parametrize(
    ("row_count", "message"), [(39, "strata is ignored"), (40, "cut into 2 bins"), (79, "cut into 3 bins")]
)
def test_numeric_strata_on_few_rows_warn(row_count, message):
    with pytest.warns(cb.CvbridgeWarning, match=message):
        cb.rsample.vfold_cv(range(row_count), strata=range(row_count))


def test_small_strata_warn_of_missing_folds(cars):
    with pytest.warns(cb.CvbridgeWarning, match="14 folds, not v=20"):
        assert len(cb.rsample.vfold_cv(cars, 20, strata="cyl")) == 14


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: cb.rsample.vfold_cv(data, 32), "use loo_cv"),
        (lambda data: cb.rsample.vfold_cv(data, 1), "v must be"),
        (lambda data: cb.rsample.vfold_cv(data, strata="cyll"), "Did you mean 'cyl'"),
        (lambda data: cb.rsample.vfold_cv(data, strata=[1, 2]), "32 rows"),
        (lambda data: cb.rsample.vfold_cv(data, pool=2), "pool must be"),
        (lambda data: cb.rsample.loo_cv(data[:1]), "at least 2 rows"),
        (lambda data: cb.rsample.group_vfold_cv(data, "cyl", 4), "number of groups, 3"),
        (lambda data: cb.rsample.group_vfold_cv(data, "cyl", repeats=2), "same splits"),
        (lambda data: cb.rsample.group_vfold_cv(data, "cyl", 2, strata="am"), "constant within each group"),
        (lambda data: cb.rsample.group_vfold_cv(data, "cyl", balance="observations"), "not implemented"),
        (lambda data: cb.rsample.initial_split(data, 75), "prop must"),
        (lambda data: cb.rsample.initial_split(data, 0.01, "cyl"), "no training rows"),
        (lambda data: cb.rsample.bootstraps(data, 10**12), "GB"),
        (lambda data: cb.rsample.training(data), "one Split"),
        (lambda data: cb.modelr.crossv_kfold(data, 33), "k must be at most"),
        (lambda data: cb.modelr.crossv_mc(data, 2, 0.99), "no training rows"),
        (lambda data: cb.modelr.crossv_mc(data, 10**12), "GB"),
    ],
)
def test_invalid_argument_raises_and_leaves_stream_unchanged(cars, call, message):
    seed = cb.get_random_seed()
    with pytest.raises(cb.InputError, match=message):
        call(cars)
    np.testing.assert_array_equal(cb.get_random_seed(), seed)

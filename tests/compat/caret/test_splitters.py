"""Properties and errors of caret's splitters."""

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import cvbridge as cb
from cvbridge import caret

CARS = load_dataset("datasets", "mtcars")
SPLITTER_CALLS = [
    lambda rng: caret.create_folds(CARS["mpg"], 4, rng=rng),
    lambda rng: caret.create_multi_folds(CARS["mpg"], 4, 2, rng=rng),
    lambda rng: caret.create_data_partition(CARS["mpg"], 3, 0.7, rng=rng),
    lambda rng: caret.create_resample(CARS["mpg"], 3, rng=rng),
    lambda rng: caret.create_time_slices(CARS["mpg"], 20, 4, skip=3),
    lambda rng: caret.group_k_fold(CARS["carb"], 3, rng=rng),
]


@pytest.mark.parametrize("draw", SPLITTER_CALLS)
def test_splits_give_same_errors_as_folds_and_sklearn_cv_and_index(draw):
    splits = draw(cb.RRandom(1))
    expected = -cross_val_score(
        LinearRegression(), CARS[["wt"]], CARS["mpg"], cv=splits, scoring="neg_mean_squared_error"
    )
    result = caret.train(
        "mpg ~ wt", CARS, "lm", tr_control=caret.train_control(index=splits), rng=cb.RRandom(1)
    )
    np.testing.assert_allclose(result.resample["RMSE"] ** 2, expected, 1e-10)
    assert result.resample["Resample"].tolist() == splits.names
    risk = cb.cross_validate(cb.lm("mpg ~ wt", CARS), splits).risk
    assert risk == pytest.approx(np.average(expected, weights=splits.sizes), 1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_folds_balance_every_class(seed):
    classes = np.random.default_rng(seed).choice(["a", "B", "c"], 60, p=[0.7, 0.25, 0.05])
    counts = pd.crosstab(caret.create_folds(classes, 7, rng=cb.RRandom(seed)).labels, classes)
    assert (counts.max() - counts.min()).max() <= 1


def test_group_folds_keep_groups_together():
    labels = caret.group_k_fold(CARS["carb"], rng=cb.RRandom(1)).labels
    assert (pd.Series(labels).groupby(CARS["carb"]).nunique() == 1).all()


def test_constant_outcome_is_one_stratum():
    constant, one_class = (caret.create_folds(y, 3, rng=cb.RRandom(1)) for y in ([1] * 9, ["a"] * 9))
    assert constant.labels.tolist() == one_class.labels.tolist()


def test_failed_draw_leaves_stream_unchanged():
    # R's sample(2, 2, replace = TRUE) is 1 1 after set.seed(2).
    rng = cb.RRandom(2)
    with pytest.raises(cb.DataError, match="same fold for every row"):
        caret.group_k_fold(["a", "b", "b"], rng=rng)
    assert rng.runif(1) == cb.RRandom(2).runif(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.create_folds([1, np.nan, 3]), "missing or infinite value at index 1"),
        (lambda: caret.create_folds(["a", None, "b"]), "missing or infinite value at index 1"),
        (lambda: caret.create_folds(CARS), "y is a data frame"),
        (lambda: caret.create_folds(32), "y has length 1"),
        (lambda: caret.create_folds(range(9), k=1), "k must be"),
        (lambda: caret.create_data_partition(range(9), p=75), "p must"),
        (lambda: caret.create_time_slices(range(9), 8, 2), "exceeds the 9 rows"),
        (lambda: caret.group_k_fold([1, 1, 2], 3), "k must be"),
        (lambda: caret.create_resample(range(10**6), 10**9), "resamples of 1,000,000 rows needs"),
    ],
)
def test_invalid_input_names_cause(call, message):
    with pytest.raises(cb.InputError, match=message):
        call()

"""Folds by their properties: partition, balance, strata, groups and labels."""

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge import Folds
from cvbridge.resampling.learner import MatrixRows


def draw_labels(folds, n, seed=1):
    return folds.draw_splits(MatrixRows(range(n)), cb.RRandom(seed)).labels.reshape(n, -1).T


def make_frame(n=30):
    random = np.random.default_rng(1)
    data = {"x": random.normal(size=n), "y": random.normal(size=n), "site": np.resize(list("cab"), n)}
    return pd.DataFrame(data, index=np.arange(n)[::-1] + 100)


@pytest.mark.parametrize("scheme", [Folds.v_fold, Folds.cv, Folds.pls, Folds.daag])
def test_folds_partition_the_rows_evenly(scheme):
    random = np.random.default_rng(1)
    for seed in range(30):
        n = int(random.integers(2, 400))
        k = int(random.integers(2, n + 1))
        pairs = list(scheme(k).seeded(seed).split(range(n)))
        assert len(pairs) == k
        assert sorted(np.concatenate([test for _, test in pairs])) == list(range(n))
        assert np.ptp([len(test) for _, test in pairs]) <= 1
        assert sorted(np.concatenate(pairs[-1])) == list(range(n))


def test_repeats_are_successive_draws():
    rng = cb.RRandom(1)
    expected = [rng.sample(np.resize([1, 2, 3], 20)).tolist() for _ in range(4)]
    assert draw_labels(Folds.v_fold(3, repeats=4), 20).tolist() == expected


def test_monte_carlo_splits_are_successive_samples():
    rng = cb.RRandom(1)
    for drawn in draw_labels(Folds.monte_carlo(3, 0.75), 21):
        assert np.flatnonzero(drawn == 0).tolist() == sorted(rng.sample(range(21), 15))


@pytest.mark.parametrize("seed", range(10))
def test_each_stratum_is_spread_evenly(seed):
    strata = np.random.default_rng(seed).choice(list("abc"), 67, p=[0.7, 0.2, 0.1])
    for drawn in draw_labels(Folds.v_fold(5, repeats=2, strata=strata), 67, seed):
        table = pd.crosstab(strata, drawn).to_numpy()
        assert np.ptp(table, axis=1).max() <= 1
        assert np.ptp(table.sum(axis=0)) <= 1
    (drawn,) = draw_labels(Folds.validation(40, strata=strata), 67, seed)
    table = pd.crosstab(strata, drawn)
    assert table[0].sum() == 40
    assert (abs(table[0] - table.sum(axis=1) * 40 / 67) < 1).all()


def test_a_numeric_response_is_stratified_by_quartile():
    data = make_frame(40)
    result = cb.cross_validate(cb.lm("y ~ x", data), Folds.v_fold(5, strata=True).seeded(1))
    assert (pd.crosstab(pd.qcut(data.y, 4), result.folds) == 2).all(axis=None)


@pytest.mark.parametrize("scheme", [Folds.v_fold, Folds.monte_carlo, Folds.validation, Folds.leave_one_out])
def test_groups_are_never_split(scheme):
    groups = np.random.default_rng(1).integers(15, size=90)
    for train, test in scheme(groups=groups).seeded(1).split(groups):
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == 90


def test_groups_within_strata():
    groups = np.arange(48) // 2
    (drawn,) = draw_labels(Folds.v_fold(4, groups=groups, strata=groups < 8), 48)
    assert (drawn[::2] == drawn[1::2]).all()
    assert pd.crosstab(groups < 8, drawn).to_numpy().tolist() == [[8] * 4, [4] * 4]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([3, 1, 3, 7], [3, 1, 3, 7]),
        ([0, 1, 0, 2], [1, 2, 1, 3]),
        ([2024, 2021, 2024, 2022], [3, 1, 3, 2]),
        ([1.5, 1.0, 1.5, 2.0], [2, 1, 2, 3]),
        (["b", "A", "b", "c"], [2, 1, 2, 3]),
        ([True, False, True, False], [2, 1, 2, 1]),
        (pd.Categorical(list("abab"), list("zba")), [2, 1, 2, 1]),
    ],
)
def test_given_labels(given, expected):
    assert draw_labels(Folds.from_labels(given), 4).tolist() == [expected]


def test_labels_align_with_complete_rows():
    data = make_frame()
    data.iloc[[0, 7], 0] = np.nan
    fit, complete = cb.lm("y ~ x", data), data.dropna()
    expected = cb.cross_validate(cb.lm("y ~ x", complete), complete.site.tolist())
    assert expected.folds.tolist() == complete.site.map({"a": 1, "b": 2, "c": 3}).tolist()
    for given in (
        "site",
        data.site.to_numpy(),
        data.site.sort_index(),
        complete.site,
        Folds.leave_one_out(groups="site"),
    ):
        with pytest.warns(cb.CvbridgeWarning, match="2 rows with missing values dropped"):
            result = cb.cross_validate(fit, given)
        pd.testing.assert_series_equal(result.predictions, expected.predictions)
    assert expected.predictions.index.equals(complete.index)


def test_folds_are_drawn_for_the_complete_rows():
    data = make_frame().assign(x=lambda d: d.x.mask(d.index < 104))
    with pytest.warns(cb.CvbridgeWarning, match="leaving 26"):
        result = cb.cross_validate(cb.lm("y ~ x", data), 4, rng=cb.RRandom(1))
    assert result.folds.tolist() == cb.RRandom(1).sample(np.resize([1, 2, 3, 4], 26)).tolist()


def test_only_unseeded_random_folds_use_the_global_stream():
    fit = cb.lm("y ~ x", make_frame())
    cb.set_seed(8)
    before = cb.get_random_seed()
    for folds in ("loo", "site", Folds.v_fold().seeded(2)):
        cb.cross_validate(fit, folds)
    Folds.daag_binary().get_n_splits(range(30))
    assert (cb.get_random_seed() == before).all()
    result = cb.cross_validate(fit)
    assert (result.random_seed == before).all()
    assert (result.folds == cb.cross_validate(fit, Folds.v_fold().seeded(8)).folds).all()
    assert (cb.get_random_seed() != before).any()


@pytest.mark.filterwarnings("ignore:K has been set")
@pytest.mark.parametrize(
    "folds",
    [
        Folds.v_fold(3, repeats=2),
        Folds.monte_carlo(7),
        Folds.leave_one_out(),
        Folds.leave_one_out(groups="site"),
        Folds.from_labels("site"),
        Folds.boot(7),
        Folds.daag_binary(25),
    ],
)
def test_split_count_is_available_before_drawing(folds):
    cb.set_seed(1)
    assert folds.get_n_splits(make_frame()) == len(list(folds.split(make_frame())))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Folds.v_fold(1), "at least 2"),
        (lambda: Folds.v_fold(2.5), "whole number"),
        (lambda: Folds.v_fold(repeats=0), "repeats"),
        (lambda: Folds.validation(0), "train"),
        (lambda: Folds.v_fold().seeded(1, "rounding"), "Did you mean 'Rounding'"),
        (lambda: draw_labels(Folds.validation(10), 10), "on each side"),
        (lambda: draw_labels(Folds.validation(0.01), 10), "on each side"),
        (lambda: draw_labels(Folds.v_fold(4, groups=[1, 1, 2, 2, 3, 3]), 6), "too many for 3 groups"),
        (lambda: draw_labels(Folds.v_fold(2, groups=[1, 1, 2, 2], strata=[1, 2, 1, 2]), 4), "several strata"),
        (lambda: draw_labels(Folds.v_fold(2, groups=[1, 1, None, 2]), 4), "none missing"),
        (lambda: draw_labels(Folds.from_labels([1, 1, 1]), 3), "no rows to train on"),
        (lambda: draw_labels(Folds.v_fold(2, repeats=10**13), 10), "Use fewer"),
        (lambda: Folds.v_fold(strata=True).split(range(20)), "Pass y"),
        (lambda: Folds.boot(2).split(range(4), groups=[1, 1, 2, 2]), "cannot keep groups"),
        (lambda: Folds.leave_one_out().get_n_splits(), "Pass X"),
    ],
)
def test_invalid_folds(make, message):
    with pytest.raises(cb.InputError, match=message):
        make()

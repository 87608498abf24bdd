"""`cross_validate`: its estimate, its result, and the state after an error."""

import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset
from sklearn.linear_model import Ridge

import cvbridge as cb
from cvbridge.inference import cross_validation

FOLDS = cb.Folds.v_fold(4).seeded(1)


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars").copy()


@pytest.fixture(params=["plain", "repeated", "validation", "pooled", "function", "estimator"])
def result(request, cars):
    fit = cb.lm("mpg ~ poly(wt, 2)", cars)
    return cb.cross_validate(
        **{"fit": fit, "folds": FOLDS}
        | {
            "plain": {},
            "repeated": {"folds": cb.Folds.v_fold(3, repeats=2, groups=np.arange(32) // 2).seeded(1)},
            "validation": {"folds": cb.Folds.validation().seeded(1)},
            "pooled": {"loss": "r2"},
            "function": {"loss": lambda y, yhat: abs(y - yhat)},
            "estimator": {"fit": Ridge(), "X": cars[["wt"]], "y": cars.mpg},
        }[request.param]
    )


@pytest.mark.parametrize("folds", [FOLDS, cb.Folds.monte_carlo(3, 0.8).seeded(1)])
def test_risk_is_mean_loss_of_refits(cars, folds):
    formula, losses = "mpg ~ ns(wt, df = 3) + hp", []
    for train, test in folds.split(cars):
        new = cars.iloc[test]
        losses.extend((new.mpg - cb.lm(formula, cars.iloc[train]).predict(new)) ** 2)
    assert cb.cross_validate(cb.lm(formula, cars), folds).risk == pytest.approx(np.mean(losses), rel=1e-10)


def test_data_argument_selects_the_rows(cars):
    other_data = cb.cross_validate(cb.lm("mpg ~ wt", cars[:9]), FOLDS, data=cars)
    assert other_data.to_dict() == cb.cross_validate(cb.lm("mpg ~ wt", cars), FOLDS).to_dict()


def test_expensive_adjustment_is_computed_lazily(cars, monkeypatch):
    fit = cb.glm("vs ~ mpg", cars, "binomial")
    expected = cb.cross_validate(fit, FOLDS).risk_adjusted
    monkeypatch.setattr(cross_validation, "_EAGER_CELLS", 10)
    result = cb.cross_validate(fit, FOLDS)
    assert "risk_adjusted" not in result.to_frame()
    assert result.risk_adjusted == expected


def test_printing():
    """The losses are 9, 2.25 and 20.25."""
    result = cb.cross_validate(cb.lm("y ~ 1", {"y": [1, 2, 6]}), "loo")
    title, header, row, note = repr(result).splitlines()
    assert (title, note) == ("Cross-validation of lm(y ~ 1)", "3 rows; leave-one-out")
    assert header.split() == ["risk", "risk_adjusted", "se"]
    assert row.split() == ["mean", "squared", "error", "10.5", "9.333333", "5.25"]


def test_result_records_fold_rule(cars):
    folds = cb.Folds.v_fold(3, repeats=2, strata="am").seeded(1, "Rounding")
    result = cb.cross_validate(cb.lm("mpg ~ wt", cars), folds)
    assert repr(result).endswith("3 folds, balanced, repeated 2 times, stratified (Rounding sampler)")
    assert (result.random_seed == cb.RRandom(1, "Rounding").random_seed).all()


def test_html_escapes_user_text(cars):
    def loss(y, yhat):
        return abs(y - yhat)

    loss.__name__ = "<i>loss</i>"
    fit = cb.lm("mpg ~ `<b>wt</b>`", cars.rename(columns={"wt": "<b>wt</b>"}))
    page = cb.cross_validate(fit, FOLDS, loss)._repr_html_()
    assert "&lt;b&gt;wt" in page
    assert "&lt;i&gt;loss" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_to_dict_is_strict_json(result):
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (plain["risk"], plain["se"], plain["n"]) == (result.risk, result.se, 32)
    assert plain["folds"] == result.folds.tolist()
    np.testing.assert_array_equal(np.array(plain["predictions"], float), result.predictions)
    assert result.to_frame().risk.item() == result.risk


def test_pickling(result):
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.to_dict()) == (repr(result), result.to_dict())
    if result.se:
        assert copy.interval(folds=3, repeats=1) == result.interval(folds=3, repeats=1)


def test_result_is_immutable(result, cars):
    before = result.to_dict()
    for name in ("risk", "se", "risk_adjusted", "other"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, name, 0)
    with pytest.raises(ValueError, match="read-only"):
        result.folds[0] = 9
    for table in (result.predictions, result.fold_table, result.to_frame(), cars):
        table.iloc[:] = 0
    assert result.to_dict() == before


def _raise_in_loss(y, yhat):
    raise cb.InputError("mine")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wtt", d)), "wtt"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ (wt", d)), r"\("),
        (lambda d: cb.cross_validate("mpg ~ wt", data=d), "Fit the formula first"),
        (lambda d: cb.cross_validate(cb.lm("cbind(mpg, hp) ~ wt", d)), "several responses"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), data=d[:0]), "rows"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ 1", d), data=d[:1]), "at least 2"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), data=d[["mpg"]]), "wt"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), 1), "at least 2"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), 33), "from 2 to 32"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), None), "number of folds"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), d), "folds"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), "cyll"), "Did you mean 'cyl'"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), [1, 2]), "length 2"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), cb.Folds.v_fold), "Call it"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), cb.Folds.v_fold(groups="id")), "no such column"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), [[0, 1], [32]]), "split 2 must be zero-based"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), [([], [1])]), "empty train indices"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), n_jobs=0), "n_jobs"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ wt", d), loss=_raise_in_loss), "mine"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ factor(carb)", d)), "only in fold"),
        (lambda d: cb.cross_validate(cb.lm("mpg ~ factor(carb)", d), cb.Folds.cv(repeats=2)), "of repeat 1"),
    ],
)
def test_invalid_input_preserves_stream_and_data(cars, call, message):
    cb.set_seed(1)
    with pytest.raises(cb.InputError, match=message):
        call(cars)
    assert (cb.get_random_seed() == cb.RRandom(1).random_seed).all()
    pd.testing.assert_frame_equal(cars, load_dataset("datasets", "mtcars"))

"""Inputs on which boot's cv.glm is wrong or unusual. The expected values were computed in R."""

import pickle

import numpy as np
import pytest
from r_answers import load_dataset

import cvbridge as cb

BIRTHWT_DELTA = [0.2224449984, 0.3333333333, 0.2192570996, 0.3227513228]


@pytest.fixture(scope="module")
def auto():
    return load_dataset("ISLR", "Auto")


def compute_two_costs(y, yhat):
    return np.mean((y - yhat) ** 2), np.mean(np.abs(y - yhat) > 0.5)


def validate_birthwt(cost, **options):
    data = load_dataset("MASS", "birthwt")
    return cb.cv_glm(data, cb.glm("low ~ age + lwt", data, "binomial"), cost, 3, rng=cb.RRandom(1), **options)


def test_subset_expression_applies_to_any_data(auto):
    fit = cb.glm("mpg ~ horsepower", auto, subset="origin == 1")
    for data in auto, auto[::-1], auto[auto.origin < 3]:
        assert cb.cv_glm(data, fit).delta[0] == pytest.approx(18.32053263, rel=1e-9)


def test_positional_subset_applies_only_to_own_data(auto):
    fit = cb.glm("mpg ~ horsepower", auto, subset=(auto.origin == 1).to_numpy())
    assert cb.cv_glm(auto, fit).delta[0] == pytest.approx(18.32053263, rel=1e-9)
    with pytest.raises(cb.DataError, match="by position"):
        cb.cv_glm(auto[::-1], fit)


def test_zero_weight_rows_are_scored_against_their_labels(auto):
    fit = cb.glm("I(mpg > 23) ~ horsepower", auto, "binomial", weights="1 * (year > 75)")
    with pytest.warns(cb.CvbridgeWarning, match="zero weight.*against 0"):
        assert cb.cv_glm(auto, fit).delta[0] == pytest.approx(0.1322929043, rel=1e-8)


def test_leave_one_out_pools_rmse_and_r2(auto):
    fit = cb.glm("mpg ~ horsepower", auto)
    mse = np.array([24.23151352, 24.23114409])
    with pytest.warns(cb.CvbridgeWarning, match="mean absolute error"):
        assert cb.cv_glm(auto, fit, "rmse").delta == pytest.approx(np.sqrt(mse), rel=1e-8)
    assert cb.cv_glm(auto, fit, "r2").delta == pytest.approx(1 - mse / np.var(auto.mpg), rel=1e-8)


def test_user_cost_keeps_averaging_over_single_rows(auto):
    result = cb.cv_glm(auto, cb.glm("mpg ~ horsepower", auto), lambda y, p: np.sqrt(np.mean((y - p) ** 2)))
    assert result.delta[0] == pytest.approx(3.848748, rel=1e-6)


def test_leave_one_out_auc_is_refused(auto):
    with pytest.raises(cb.InputError, match="cross_validate"):
        cb.cv_glm(auto, cb.glm("I(mpg > 23) ~ horsepower", auto, "binomial"), "auc")


def test_vector_cost_gives_raw_then_adjusted_estimates():
    result = pickle.loads(pickle.dumps(validate_birthwt(compute_two_costs)))
    assert result.delta == pytest.approx(BIRTHWT_DELTA, rel=1e-8)
    assert result.to_frame()["adjusted"].tolist() == pytest.approx(BIRTHWT_DELTA[2:], rel=1e-8)


def test_vector_cost_of_varying_length_is_refused():
    with pytest.raises(cb.InputError, match="2 numbers for all rows, but 3 for a fold of 63"):
        validate_birthwt(lambda y, yhat: np.ones(2 if len(y) > 63 else 3))


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
@pytest.mark.parametrize(
    ("formula", "options", "cost", "reference", "note"),
    [
        ("mpg ~ hp", {"subset": "cyl > 4"}, None, "boot::cv.glm", "whatever the fit's subset"),
        ("mpg ~ I(hp - mean(hp))", {}, None, "boot::cv.glm", "recomputes 'I(hp - mean(hp))'"),
        ("mpg ~ hp", {}, "rmse", "glm in each fold", "averages the root mean squared error"),
        ("vs ~ mpg", {"family": "binomial", "weights": "am"}, None, "glm in each fold", "zero-weight"),
        (
            "vs ~ mpg",
            {"family": "binomial", "weights": "am"},
            compute_two_costs,
            "glm in each fold",
            "zero-weight",
        ),
        ("vs ~ mpg", {"family": "binomial"}, compute_two_costs, "boot::cv.glm", ""),
    ],
)
def test_verify_confirms_and_explains_difference(r, formula, options, cost, reference, note):
    cars = load_dataset("datasets", "mtcars")
    verification = cb.verify(cb.cv_glm(cars, cb.glm(formula, cars, **options), cost))
    assert verification.ok, verification
    assert (verification.reference, verification.unchecked) == (reference, ())
    assert note in " ".join(verification.notes)

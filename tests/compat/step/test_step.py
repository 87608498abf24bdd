"""What `step` does beyond the cases that are compared with R."""

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb

SCOPE = "~ . + hp + qsec + factor(cyl)"


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars").copy()


def test_the_result_is_the_fit_that_its_formula_gives(cars):
    options = {
        "subset": "gear > 3",
        "weights": np.arange(1.0, 33),
        "offset": "drat",
        "contrasts": {"factor(am)": "contr.sum"},
        "env": {"z": cars.disp.to_numpy()},
    }
    start = cb.lm("mpg ~ factor(am) + z + carb", cars, **options)
    result = cb.step(start, {"lower": "~ factor(am) + z", "upper": "~ . + poly(wt, i)"}, k=1, env={"i": 2})
    assert "poly(wt, i)" in result.formula
    direct = cb.lm(result.formula, cars, **options | {"env": options["env"] | {"i": 2}})
    pd.testing.assert_series_equal(result.coef, direct.coef)
    assert cb.cross_validate(result, "loo").risk == pytest.approx(cb.cross_validate(direct, "loo").risk)


def test_a_fit_can_be_the_scope(cars):
    start, full = cb.lm("mpg ~ 1", cars), cb.lm("mpg ~ .", cars)
    assert cb.step(start, full).formula == cb.step(start, "~" + " + ".join(cars.columns[1:])).formula
    with pytest.warns(cb.CvbridgeWarning, match="no term to add"):
        assert cb.step(start, "mpg ~ .", direction="forward").formula == "mpg ~ 1"


def test_every_model_has_the_same_rows(cars):
    cars.loc[:2, "qsec"] = np.nan
    complete = cars.dropna()
    with pytest.warns(cb.CvbridgeWarning, match="3 rows with missing values in the scope"):
        result = cb.step(cb.lm("mpg ~ wt", cars), SCOPE, outer=np.resize([1, 2], 32))
    expected = cb.step(cb.lm("mpg ~ wt", complete), SCOPE, outer=np.resize([2, 1], 29))
    pd.testing.assert_frame_equal(result.table, expected.table)
    assert result.outer.risk == pytest.approx(expected.outer.risk)
    dropped = cb.step(cb.lm("mpg ~ wt + hp + qsec", cars), k=5)
    assert (dropped.formula, dropped.nobs) == ("mpg ~ wt + hp", 29)


def test_forward_search_stops_before_saturated_model():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 20))).add_prefix("x")
    with pytest.warns(cb.CvbridgeWarning, match="no residual degrees of freedom"):
        assert cb.step(cb.lm("x0 ~ 1", data), cb.lm("x0 ~ .", data)).df_residual == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cb.step(cb.lm("mpg ~ .", d[:6])), "no residual degrees of freedom"),
        (lambda d: cb.step(cb.glm("carb ~ wt", d, "quasipoisson")), "no finite AIC"),
        (lambda d: cb.step(cb.lm("mpg ~ wt", d), {"lower": "~ hp"}), "lower scope has 'hp'"),
        (lambda d: cb.step(cb.lm("mpg ~ wt", d), {"uper": "~ hp"}), "'lower' and 'upper'"),
        (lambda d: cb.step(cb.lm("mpg ~ wt", d), "~ . + qsce"), "Did you mean 'qsec'"),
        (lambda d: cb.step(cb.lm("mpg ~ wt", d), k=-1), "cannot be negative"),
        (lambda d: cb.step(cb.pls("mpg ~ .", d, ncomp=2)), "from lm, glm or glm_nb"),
    ],
)
def test_invalid_arguments(cars, call, message):
    with pytest.raises(cb.InputError, match=message):
        call(cars)


@pytest.mark.parametrize(("formula", "family"), [("mpg ~ . - w", None), ("carb ~ wt + hp + qsec", "poisson")])
def test_rows_of_zero_weight_do_not_change_the_search(cars, formula, family):
    def run_step(data):
        fit = cb.glm(formula, data, family, weights="w") if family else cb.lm(formula, data, weights="w")
        return cb.step(fit, k=3)

    cars["w"] = np.resize([1, 0, 3, 2], 32)
    with pytest.warns(cb.CvbridgeWarning, match="8 rows of zero weight"):
        actual = run_step(cars)
    pd.testing.assert_frame_equal(actual.table, run_step(cars[cars.w > 0]).table)

"""The casewise standard error and interval: against the R package cv, and by their mathematics."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.core import tolerances

CASES = json.loads((Path(__file__).parent / "recorded.json").read_text())["cases"]
LOSSES = {"mse": "mse", "BayesRule": "misclassification", "rmse": "rmse"}


@pytest.fixture(scope="module")
def cars():
    return load_dataset("datasets", "mtcars")


@pytest.fixture(scope="module")
def fit(cars):
    return cb.lm("mpg ~ wt", cars)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("repeats", "rmse")])
def test_equals_the_package_cv(cars, name):
    case, rng = CASES[name], cb.RRandom(3)
    model = cb.glm(case["formula"], cars, case["family"], weights=next(iter(case["weights"]), None))
    folds = "loo" if case["k"] == "loo" else cb.Folds.cv(case["k"])
    result = cb.cross_validate(model, folds, LOSSES[case["criterion"]], rng=rng)
    tolerance = tolerances.compute_tolerance(least_squares=case["family"] == "gaussian")
    assert_agree(result.risk, case["risk"], tolerance)
    assert_agree(result.risk_adjusted, case["adjusted"], tolerance)
    assert_agree(result.se, case["se"], tolerance)
    # For a glm, cv gives the estimate and its standard error but no interval.
    if case["family"] == "gaussian":
        assert_agree(result.interval(case["level"], "casewise"), case["interval"], tolerance)
    if folds != "loo":
        assert rng.runif(1)[0] == case["next_uniform"]


def test_repeats_are_those_of_the_package_cv(fit):
    case, rng = CASES["repeats"], cb.RRandom(3)
    result = cb.cross_validate(fit, cb.Folds.cv(5, repeats=3), rng=rng)
    singles = [cb.cross_validate(fit, labels) for labels in result.folds.T]
    assert_agree([one.se for one in singles], case["se"], tolerances.LEAST_SQUARES)
    assert_agree([one.interval(method="casewise") for one in singles], case["interval"], 1e-10)
    assert_agree(result.risk, np.mean(case["risk"]), tolerances.LEAST_SQUARES)
    assert_agree(result.risk_adjusted, np.mean(case["adjusted"]), tolerances.LEAST_SQUARES)
    assert rng.runif(1)[0] == case["next_uniform"]


def test_a_pooled_loss_equals_cv_and_has_no_standard_error(fit):
    result = cb.cross_validate(fit, cb.Folds.cv(4).seeded(3), "rmse")
    assert_agree(result.risk, CASES["rmse"]["risk"], tolerances.LEAST_SQUARES)
    assert CASES["rmse"]["se"] == ["NA"]
    assert result.se is None


@pytest.mark.parametrize("loss", ["rmse", "r2", "auc", lambda y, yhat: np.median(abs(y - yhat))])
@pytest.mark.parametrize("method", [None, "casewise", "nested"])
def test_interval_is_unavailable_without_casewise_losses(cars, loss, method):
    result = cb.cross_validate(cb.glm("vs ~ mpg", cars, "binomial"), "loo", loss)
    assert result.se is None
    assert "se" not in result.to_frame()
    with pytest.raises(cb.InputError, match="not a mean over cases"):
        result.interval(method=method)


def test_casewise_loss_function_has_standard_error(fit):
    own, built_in = (cb.cross_validate(fit, "loo", loss) for loss in (lambda y, yhat: abs(y - yhat), "mae"))
    assert own.se == pytest.approx(built_in.se, rel=1e-12)
    assert own.interval(repeats=2) == pytest.approx(built_in.interval(repeats=2), rel=1e-12)


@pytest.mark.parametrize("folds", [cb.Folds.leave_one_out(groups="carb"), cb.Folds.v_fold(3, groups="carb")])
def test_groups_give_the_cluster_robust_standard_error(cars, fit, folds):
    result = cb.cross_validate(fit, folds.seeded(1))
    losses = (cars.mpg - result.predictions) ** 2
    mean = sm.OLS(losses, np.ones(32)).fit(cov_type="cluster", cov_kwds={"groups": cars.carb})
    assert result.se == pytest.approx(mean.bse.iloc[0], rel=1e-12)


def test_duplicates_within_a_group_do_not_reduce_standard_error(cars, fit):
    copied = pd.concat([cars.assign(car=range(32))] * 5, ignore_index=True)
    result = cb.cross_validate(fit, cb.Folds.leave_one_out(groups="car"), data=copied)
    assert result.se == pytest.approx(cb.cross_validate(fit, "loo").se, rel=1e-10)


def test_repeats_count_each_row_once(cars, fit):
    result = cb.cross_validate(fit, cb.Folds.v_fold(4, repeats=20).seeded(1))
    own = (result.predictions.sub(cars.mpg, axis=0) ** 2).mean(axis=1)
    assert result.se == pytest.approx(own.std() / np.sqrt(32), rel=1e-12)


@pytest.mark.parametrize("groups", [None, "carb"])
def test_overlapping_splits_cluster_by_row_or_group(cars, fit, groups):
    result = cb.cross_validate(fit, cb.Folds.monte_carlo(4, 0.7, groups=groups).seeded(1))
    losses = (result.predictions.sub(cars.mpg, axis=0) ** 2).melt(ignore_index=False).dropna().value
    clusters = losses.index.to_numpy() if groups is None else cars.carb[losses.index].to_numpy()
    mean = sm.OLS(losses.to_numpy(), np.ones(len(losses)))
    assert result.se == pytest.approx(mean.fit(cov_type="cluster", cov_kwds={"groups": clusters}).bse[0])


def test_a_validation_set_counts_only_its_own_rows(cars, fit):
    result = cb.cross_validate(fit, cb.Folds.validation(20).seeded(1))
    assert result.se == pytest.approx(((cars.mpg - result.predictions) ** 2).std() / np.sqrt(12), rel=1e-12)


def test_one_held_out_row_gives_no_interval(fit):
    with pytest.raises(cb.InputError, match="at least 2 held-out"):
        cb.cross_validate(fit, cb.Folds.validation(31).seeded(1)).interval(method="casewise")


def test_r_function_results_have_standard_error(cars):
    model = cb.glm("vs ~ mpg", cars, "binomial")
    for result in (
        cb.cv_glm(cars, model, K=4, rng=cb.RRandom(1)),
        cb.cv_binary(model, nfolds=4, rng=cb.RRandom(1)),
        cb.cv_lm(cars, "mpg ~ wt", rng=cb.RRandom(1)),
    ):
        general = cb.cross_validate(result.fit, result.folds, result.loss)
        assert result.interval(0.9, "casewise") == pytest.approx(general.interval(0.9, "casewise"))
        assert result.interval(repeats=2) == general.interval(repeats=2)

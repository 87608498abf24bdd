"""Each built-in loss, against scikit-learn or R."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from r_answers import SOURCES, assert_agree, call_script, load_dataset
from sklearn import metrics

import cvbridge as cb
from cvbridge.core import tolerances
from cvbridge.resampling.losses import NAMES

ORACLES = {
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "brier": metrics.brier_score_loss,
    "log_loss": metrics.log_loss,
    "misclassification": lambda y, p: metrics.zero_one_loss(y, p > 0.5),
    "auc": metrics.roc_auc_score,
    "deviance": lambda y, p: 2 * metrics.log_loss(y, p),
}


@pytest.fixture(scope="module")
def cars():
    return load_dataset("datasets", "mtcars")


@pytest.fixture(scope="module")
def fit(cars):
    """Its predictions have ties."""
    return cb.glm("am ~ cyl", cars, "binomial")


@pytest.mark.parametrize("name", [name for name in NAMES if name != "auc"])
def test_the_risk_is_the_loss_of_the_pooled_predictions(cars, fit, name):
    single = cb.cross_validate(fit, "loo", name)
    assert single.risk == pytest.approx(ORACLES[name](cars.am, single.predictions), rel=1e-12)
    repeated = cb.cross_validate(fit, cb.Folds.v_fold(3, repeats=2).seeded(1), name)
    each = [ORACLES[name](cars.am, fold_losses) for _, fold_losses in repeated.predictions.items()]
    assert repeated.risk == pytest.approx(np.mean(each), rel=1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_per_fold_losses_and_adjustment(cars, fit, name):
    oracle, fold = ORACLES[name], np.arange(32) % 3 + 1
    result = cb.cross_validate(fit, fold, name)
    fold_losses = [oracle(cars.am[fold == j], result.predictions[fold == j]) for j in (1, 2, 3)]
    assert result.fold_table.iloc[:, -1].tolist() == pytest.approx(fold_losses, rel=1e-12)
    assert result.fold_table.n.tolist() == [11, 11, 10]
    refits = [cb.glm("am ~ cyl", cars[fold != j], "binomial") for j in (1, 2, 3)]
    exponent = 2 if name == "rmse" else 1
    losses = [oracle(cars.am, refit.predict(cars)) ** exponent for refit in refits]
    correction = oracle(cars.am, fit.fitted) ** exponent - np.average(losses, weights=[11, 11, 10])
    assert_agree(result.risk_adjusted**exponent, result.risk**exponent + correction, tolerances.GLM)


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.7])
def test_misclassification_at_any_threshold(cars, fit, threshold):
    result = cb.cross_validate(fit, "loo", cb.misclassification(threshold))
    assert result.risk == pytest.approx(metrics.zero_one_loss(cars.am, result.predictions > threshold))


@pytest.mark.parametrize("source", SOURCES)
def test_family_deviances_match_r(request, cars, source):
    if source == "recorded":
        cases = json.loads((Path(__file__).parent / "recorded.json").read_text())["deviances"]
    else:
        cases = call_script(request.getfixturevalue("r"), "record_cv.R", "record_deviances")
    assert len(cases) == 6
    for case in cases:
        model = cb.glm(case["formula"], cars, case["family"])
        assert_agree(
            cb.cross_validate(model, np.arange(32) % 4, "deviance").risk, case["deviance"], tolerances.GLM
        )


def test_leave_one_out_rmse_is_pooled(cars):
    model = cb.lm("mpg ~ wt", cars)
    assert cb.cross_validate(model, "loo", "rmse").risk == pytest.approx(np.sqrt(cb.press(model) / 32))


@pytest.mark.parametrize(
    "folds", ["loo", 2, 5, 16, cb.Folds.v_fold(4, repeats=3), cb.Folds.monte_carlo(9, 0.7)]
)
def test_auc_of_a_constant_model_is_one_half(cars, folds):
    assert cb.cross_validate(cb.glm("am ~ 1", cars, "binomial"), folds, "auc", rng=cb.RRandom(1)).risk == 0.5


def test_leave_one_out_auc_equals_leave_pair_out(cars):
    model, wins = cb.lm("am ~ qsec", cars), []
    for pair in itertools.product(np.flatnonzero(cars.am == 1), np.flatnonzero(cars.am == 0)):
        line = np.polyfit(cars.qsec.drop(list(pair)), cars.am.drop(list(pair)), 1)
        success, failure = np.polyval(line, cars.qsec[list(pair)])
        wins.append((1 + np.sign(success - failure)) / 2)
    result = cb.cross_validate(model, "loo", "auc")
    assert result.risk == pytest.approx(np.mean(wins), rel=1e-12)
    assert "247 of 247 pairs" in result.splits.description


def test_leave_pair_out_auc_of_noise_has_mean_one_half():
    """The estimate is unbiased, whereas pooled leave-one-out predictions give a mean near 0.3."""
    y, estimates = np.arange(16) % 2, []
    for seed in range(300):
        model = cb.lm("y ~ x", {"x": np.random.default_rng(seed).normal(size=len(y)), "y": y})
        estimates.append(cb.cross_validate(model, "loo", "auc").risk)
    standard_error = np.std(estimates, ddof=1) / np.sqrt(len(estimates))
    assert abs(np.mean(estimates) - 0.5) < 3 * standard_error < 0.05


@pytest.mark.parametrize("row_count", [140, 144, 2000])
def test_leave_pair_out_auc_on_both_sides_of_the_pair_budget(row_count):
    y = np.arange(row_count) % 2
    x = y + np.random.default_rng(row_count).normal(size=row_count)
    result = cb.cross_validate(cb.glm("y ~ x", {"x": x, "y": y}, "binomial"), "loo", "auc")
    assert (len(result.splits) == row_count**2 // 4) == (row_count == 140)
    # Every refit has a positive slope, so it ranks each pair as x does.
    expected = np.mean(x[y == 1][:, None] > x[y == 0])
    assert result.risk == pytest.approx(expected, abs=1e-12 if row_count == 140 else 0.02)


def test_k_fold_auc_weights_each_fold_by_its_pairs(cars, fit):
    fold = np.arange(32) % 3 + 1
    result = cb.cross_validate(fit, fold, "auc")
    pair_counts = cars.am.groupby(fold).agg(lambda y: y.sum() * (1 - y).sum())
    assert result.risk == pytest.approx(np.average(result.fold_table.auc, weights=pair_counts))


def test_a_function_cannot_change_the_result(fit):
    def mutate_arguments(y, yhat):
        yhat -= y
        y[:] = 0
        return yhat**2

    result, plain = cb.cross_validate(fit, "loo", mutate_arguments), cb.cross_validate(fit, "loo")
    assert (result.risk, result.risk_adjusted, result.se) == pytest.approx(
        (plain.risk, plain.risk_adjusted, plain.se)
    )
    assert result.predictions.equals(plain.predictions)


@pytest.mark.parametrize(
    ("formula", "loss", "message"),
    [
        ("mpg ~ wt", "msee", "Did you mean 'mse'"),
        ("mpg ~ wt", "auc", "two classes"),
        ("mpg ~ wt", "brier", "two classes"),
        ("am ~ wt", "log_loss", "not a number"),
        ("I(0 * mpg) ~ wt", "r2", "not a number"),
        ("mpg ~ wt", lambda y, yhat: None, "must return one number"),
        ("mpg ~ wt", lambda y, yhat: y[:3], "must return one number"),
    ],
)
def test_unsuitable_losses(cars, formula, loss, message):
    with pytest.raises(cb.InputError, match=message):
        cb.cross_validate(cb.lm(formula, cars), "loo", loss)

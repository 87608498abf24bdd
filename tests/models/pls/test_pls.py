"""A PLS fit as a model, its fast path against the plain refit, and the choice of components."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from r_answers import assert_agree, load_dataset
from threadpoolctl import threadpool_limits

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES
from cvbridge.models.components.path_learner import ComponentPathLearner
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import as_splits
from cvbridge.resampling.losses import as_loss
from cvbridge.resampling.out_of_fold import Score

CARS = load_dataset("datasets", "mtcars")
FOLDS = np.arange(32) % 4


def simulate_data(n, p, noise=1.0):
    random = np.random.default_rng(n)
    x = random.normal(100, size=(n, p))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ random.normal(size=p) + noise * random.normal(size=n))


FITS = {
    "tall": lambda: cb.pls("y ~ .", simulate_data(600, 5), 3),
    "nearly exact": lambda: cb.pls("y ~ .", simulate_data(50, 4, 1e-3), 4),
    "wide": lambda: cb.pls("y ~ .", simulate_data(20, 40), 4, scale=True),
    "collinear": lambda: cb.pls("mpg ~ .", CARS, 8),
    "rare level": lambda: cb.pls("mpg ~ factor(carb) + wt", CARS, 3, scale=True),
    "one of two responses": lambda: cb.pls("cbind(mpg, qsec) ~ .", CARS, 3, scale=True).responses["qsec"],
}


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    ("folds", "loss"),
    [(5, "mse"), (3, "mae"), (cb.Folds.v_fold(3, repeats=2), "mse"), (cb.Folds.monte_carlo(3, 0.7), "mae")],
)
def test_the_fast_path_equals_the_plain_refit(name, folds, loss):
    fit = FITS[name]()
    splits, score = as_splits(folds, fit, cb.RRandom(1)), Score(as_loss(loss, fit), fit.y)
    for learner in (fit, ComponentPathLearner(fit, splits)):
        fast, plain = (predict_out_of_fold(learner, splits, score, fast=choice) for choice in (True, False))
        assert not fast.pending.any()
        assert_agree(fast.predictions, plain.predictions, LEAST_SQUARES)
        assert fast.all_rows_scores == pytest.approx(plain.all_rows_scores, rel=1e-9)


@pytest.mark.parametrize("fold_count", [3, 4])
def test_threaded_passes_equal_sequential_ones(fold_count):
    # 5,000 x 120 exceeds the threshold for threads, which the passes over the folds use from 4 folds.
    fit, folds = cb.pls("y ~ .", simulate_data(5000, 120), 3), np.arange(5000) % fold_count
    predictions = []
    for thread_count in (1, 2):
        with threadpool_limits(thread_count):
            predictions.append(cb.pls_components(fit, folds).predictions)
    assert_agree(*predictions, LEAST_SQUARES)
    train = folds > 0
    expected = cb.pls("y ~ .", simulate_data(5000, 120)[train], 3).predict(simulate_data(5000, 120)[~train])
    assert_agree(predictions[1][3][~train], expected, LEAST_SQUARES)


def test_the_plain_refit_is_a_fit_to_the_training_rows():
    fit, train = FITS["collinear"](), FOLDS > 0
    expected = cb.pls("mpg ~ .", CARS[train], 8).predict(CARS[~train])
    assert_agree(cb.cross_validate(fit, FOLDS).predictions[~train], expected, LEAST_SQUARES)


def test_full_rank_fit_equals_least_squares():
    fit, least_squares = cb.pls("mpg ~ .", CARS), cb.glm("mpg ~ .", CARS)
    assert (fit.ncomp, fit.degrees_of_freedom) == (10, 11)
    for get_statistic in (
        lambda model: model.coef,
        lambda model: model.residuals,
        lambda model: cb.cv_glm(CARS[:30], model, K=5, rng=cb.RRandom(1)).delta,
        lambda model: cb.cross_validate(model, "loo").risk_adjusted,
        lambda model: cb.holdout_risk(model, CARS[:5]),
        cb.resubstitution_risk,
    ):
        assert_agree(get_statistic(fit), get_statistic(least_squares), LEAST_SQUARES)
    chosen = cb.select([fit.with_ncomp(count) for count in range(1, 11)], FOLDS)
    assert_agree(chosen.table["cv"], cb.pls_components(fit, FOLDS).cv[1:], LEAST_SQUARES)


def test_no_components_predict_the_mean():
    fit = cb.pls("mpg ~ .", CARS, 2).with_ncomp(0)
    assert_agree(fit.coef, [CARS.mpg.mean(), *[0] * 10], LEAST_SQUARES)
    assert fit.degrees_of_freedom == pytest.approx(1)
    mean = cb.cross_validate(cb.lm("mpg ~ 1", CARS), FOLDS)
    assert_agree(cb.cross_validate(fit, FOLDS).risk_adjusted, mean.risk_adjusted, LEAST_SQUARES)


def test_degrees_of_freedom_of_a_fit_equal_finite_differences():
    def compute_fitted(step):
        return cb.pls("mpg ~ .", {**CARS, "mpg": CARS.mpg + step}, 2, scale=True).mu

    trace = (
        sum((compute_fitted(1e-4 * unit) - compute_fitted(-1e-4 * unit)) @ unit for unit in np.eye(32)) / 2e-4
    )
    assert cb.pls("mpg ~ .", CARS, 2, scale=True).degrees_of_freedom == pytest.approx(trace, rel=1e-7)


def test_rank_deficient_fold_warns_and_keeps_its_components():
    fit = cb.pls("mpg ~ wt + I(0 + (carb == 8))", CARS, 2)
    with pytest.warns(cb.CvbridgeWarning, match=r"1 of 4 folds \(fold 3\) the fit ran out of components"):
        predictions = cb.pls_components(fit, FOLDS).predictions[FOLDS == 2]
    assert predictions[2].equals(predictions[1])


def test_rank_counts_a_column_with_one_nonzero_row():
    data = simulate_data(3000, 2).assign(rare=np.arange(3000) == 1001, same=7.1, twice=lambda d: 2 * d.x0)
    assert cb.pls("y ~ .", data).ncomp == 3


def test_fit_copies_its_data_and_serialises():
    data = CARS.copy()
    fit = cb.pls("cbind(mpg, qsec) ~ wt + hp + disp", data, 2, subset="cyl > 4")
    data.loc[:, ["wt", "mpg"]] = 0.0
    assert fit.fitted.equals(cb.pls(fit.formula, CARS[CARS.cyl > 4], 2).fitted)
    assert pickle.loads(pickle.dumps(fit)).coef.equals(fit.to_frame())
    assert json.loads(json.dumps(fit.to_dict()))["responses"]["qsec"]["coef"] == fit.coef["qsec"].to_dict()
    assert fit.predict(CARS[:2].assign(wt=[np.nan, 1]))["mpg"].isna().tolist() == [True, False]


def test_the_one_se_rule():
    result = cb.pls_components(cb.pls("mpg ~ .", CARS, 6), cb.Folds.pls(10).seeded(17), rule="one_se")
    losses = result.predictions.sub(CARS.mpg, axis=0) ** 2
    lowest_count = losses.mean().idxmin()
    differences, paired = (
        losses.mean() - losses.mean()[lowest_count],
        losses.sub(losses[lowest_count], axis=0).sem(),
    )
    assert_agree(result.table["se"], losses.sem(), LEAST_SQUARES)
    assert result.best == (differences <= losses[lowest_count].sem()).idxmax() < lowest_count == result.lowest
    assert result.one_se(paired=True) == (differences <= paired).idxmax()
    assert result.best_fit.coef.equals(cb.pls("mpg ~ .", CARS, result.best).coef)
    assert "casewise standard error" in str(result)
    assert pickle.loads(pickle.dumps(result)).to_dict() == json.loads(json.dumps(result.to_dict()))


def test_repeats_and_groups_give_the_standard_error_of_cross_validate():
    fit, folds = cb.pls("mpg ~ wt + hp + qsec", CARS), cb.Folds.v_fold(3, repeats=2, groups="carb").seeded(1)
    result, last = cb.pls_components(fit, folds), cb.cross_validate(fit, folds)
    estimates = result.table.loc[3, ["cv", "cv_adjusted", "se"]]
    assert_agree(estimates, [last.risk, last.risk_adjusted, last.se], LEAST_SQUARES)
    assert_agree(result.predictions[3], last.predictions, LEAST_SQUARES)


@pytest.mark.parametrize("loss", ["mse", "r2", lambda y, yhat: (y - yhat) ** 2])
def test_equivalent_losses_select_the_same_count_and_plot(loss):
    fit, ax = cb.pls("mpg ~ .", CARS, 6), Figure().subplots()
    result = cb.pls_components(fit, FOLDS, loss)
    assert result.best == cb.pls_components(fit, FOLDS).cv.argmin()
    assert ("se" in result.table) == (loss != "r2")
    assert result.plot(ax) is ax
    assert [list(least_squares.get_ydata()) for least_squares in ax.lines[:2]] == [
        list(result.cv),
        list(result.train),
    ]
    assert ax.lines[2].get_xdata()[0] == result.best


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cb.pls("mpg ~ .", CARS, 11), "ncomp is 11, but the centred predictors have rank 10"),
        (lambda: cb.pls("mpg ~ .", CARS[:5], 10**12), "at most 4"),
        (lambda: cb.pls("mpg ~ wt + hp + I(wt - hp)", CARS, 3), "at most 2"),
        (lambda: cb.pls("mpg ~ 0 + factor(cyl)", CARS, 3), "at most 2"),
        (lambda: cb.pls("mpg ~ 1", CARS), "No predictor varies"),
        (lambda: cb.pls("mpg ~ I(0 * wt + 0.1)", CARS), "No predictor varies"),
        (lambda: cb.pls("mpg ~ wt", CARS[:1]), "No predictor varies"),
        (lambda: cb.pls("mpg ~ .", CARS, 0), "ncomp must be"),
        (lambda: cb.pls("mpg ~ .", CARS, 2, "yes"), "scale must be"),
        (lambda: cb.pls("mpg ~ wt + offset(hp)", CARS), "no offset"),
        (lambda: cb.pls("factor(am) ~ wt", CARS), "For classes use glm"),
        (lambda: cb.pls("mpg ~ .", CARS, 2).predict(ncomp=3), "from 0 to 2"),
        (lambda: cb.pls_components(cb.lm("mpg ~ wt", CARS)), "a model from pls"),
        (lambda: cb.pls_components(cb.pls("cbind(mpg, hp) ~ wt", CARS)), "one at a time"),
        (lambda: cb.pls_components(cb.pls("mpg ~ wt", CARS), rule="1se"), "rule must be"),
        (
            lambda: cb.pls_components(cb.pls("mpg ~ wt", CARS), 4, "rmse", rule="one_se"),
            "not a mean over cases",
        ),
    ],
)
def test_invalid_argument_raises_without_advancing_the_stream(call, message):
    before = cb.get_random_seed()
    with pytest.raises(cb.InputError, match=message):
        call()
    assert np.array_equal(cb.get_random_seed(), before)

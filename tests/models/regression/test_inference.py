"""Starting values, na_action, and the uncertainty of coefficients and predictions, against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.cli import main

DATASETS = Path(__file__).parents[2] / "datasets"
CARS = load_dataset("datasets", "mtcars")
CALLS = [
    ("lm", "mpg ~ wt + factor(cyl) + I(2 * wt)", {}, ""),
    ("lm", "mpg ~ poly(hp, 2) + offset(wt)", {"weights": "carb - 1"}, ", weights = carb - 1"),
    ("glm", "am ~ wt + hp", {"family": "binomial"}, ", family = binomial"),
    ("glm", "vs ~ 1", {"family": "binomial(probit)"}, ", family = binomial(probit)"),
    ("glm", "carb ~ wt + offset(log(gear))", {"family": "quasipoisson"}, ", family = quasipoisson"),
    ("glm", "mpg ~ wt + qsec", {"family": "Gamma", "weights": "gear"}, ", family = Gamma, weights = gear"),
    ("glm", "mpg ~ wt", {}, ""),
    ("glm_nb", "hp ~ wt + am", {}, ""),
]
INFERENCE = """function(call, d) {
  fit <- eval(str2lang(call))
  environment(fit$terms) <- environment()
  new <- d[c(3, 9, 20), ]
  predictions <- suppressWarnings(predict(fit, new, type = "response", se.fit = TRUE))
  list(vcov = c(vcov(fit)), wald = c(confint.default(fit)), hat = I(unname(hatvalues(fit))),
       confint = c(suppressMessages({ loadNamespace("MASS"); confint(fit, level = 0.9) })),
       fit = unname(predictions$fit), se = unname(predictions$se.fit))
}"""


@pytest.mark.parametrize(("function", "formula", "options", "r_options"), CALLS)
def test_inference_equals_r(r, function, formula, options, r_options):
    fit = getattr(cb, function)(formula, CARS, **options)
    r_function = "MASS::glm.nb" if function == "glm_nb" else function
    expected = r.call(INFERENCE, f"{r_function}({formula}, data = d{r_options})", CARS)
    predictions = fit.predict(CARS.iloc[[2, 8, 19]], se_fit=True)
    actual = {
        "vcov": fit.vcov(),
        "wald": fit.confint(method="wald").T,
        "confint": fit.confint(level=0.9).T,
        "hat": fit.hatvalues(),
        "fit": predictions.fit,
        "se": predictions.se_fit,
    }
    for name, value in actual.items():
        assert_agree(value, expected[name], fit.tolerance)


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
@pytest.mark.parametrize("weights", [None, "gear"])
def test_prediction_intervals_equal_r(r, interval, weights):
    fit = cb.lm("mpg ~ wt + factor(cyl)", CARS, weights=weights)
    code = """function(d, interval, is_weighted) {
      fit <- lm(mpg ~ wt + factor(cyl), d, weights = if (is_weighted) gear)
      list(own = c(suppressWarnings(predict(fit, interval = interval, level = 0.8))),
           new = c(predict(fit, d[1:4, ], interval = interval, weights = 1:4)))
    }"""
    expected = r.call(code, CARS, interval, weights is not None)
    assert_agree(fit.predict(interval=interval, level=0.8).T, expected["own"], fit.tolerance)
    assert_agree(
        fit.predict(CARS[:4], interval=interval, weights=[1, 2, 3, 4]).T, expected["new"], fit.tolerance
    )


def test_islr_lab_3():
    """James, Witten, Hastie and Tibshirani, section 3.6.2."""
    fit, new = cb.lm("medv ~ lstat", load_dataset("MASS", "Boston")), {"lstat": [10]}
    assert fit.confint().loc["lstat"].round(3).to_dict() == {"2.5 %": -1.026, "97.5 %": -0.874}
    assert fit.predict(new, interval="confidence").iloc[0].round(2).tolist() == [25.05, 24.47, 25.63]
    assert fit.predict(new, interval="prediction").iloc[0].round(2).tolist() == [25.05, 12.83, 37.28]
    assert fit.hatvalues().argmax() + 1 == 375


def test_a_glm_confidence_interval_is_that_of_the_linear_predictor():
    fit = cb.glm("carb ~ wt", CARS, "poisson")
    link = fit.predict(type="link", se_fit=True)
    assert_agree(
        fit.predict(interval="confidence").upr, np.exp(link.fit + 1.959963984540054 * link.se_fit), 1e-12
    )


def test_log_binomial_needs_start():
    data = pd.read_csv(DATASETS / "log-binomial.csv")
    with pytest.raises(cb.FitError, match="start="):
        cb.glm("ill ~ dose", data, "binomial", "log")
    fit = cb.glm("ill ~ dose", data, "binomial", "log", start=[-1, 0])
    assert fit.coef.tolist() == pytest.approx([-1.514226174, 0.07997696587], rel=1e-9)


def test_gaussian_log_with_start_on_the_command_line():
    arguments = [
        str(DATASETS / "gaussian-log.csv"),
        "mass ~ day",
        "--link",
        "log",
        "--start",
        "0,0.3",
        "--json",
    ]
    result = json.loads(CliRunner().invoke(main, ["cv-glm", *arguments]).stdout)
    assert result["delta"][0] == pytest.approx(0.3091208419, rel=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"start": [0.5, 0.1, 0.1]},
        {"etastart": "log(gear)"},
        {"mustart": CARS.gear.to_numpy() + 0.5},
        {"etastart": "wt / 4", "start": [9, 9, 9]},
    ],
)
@pytest.mark.parametrize("terms", ["wt + qsec", "poly(wt, 2)"])
def test_every_fold_starts_where_r_does(r, options, terms):
    fit = cb.glm(f"carb ~ {terms}", CARS, "poisson", epsilon=1e-2, **options)
    check = cb.verify(cb.cv_glm(CARS, fit, K=4, rng=cb.RRandom(1)))
    assert check.ok, check
    assert not check.unchecked


def test_na_action():
    data = CARS.assign(wt=CARS.wt.mask(CARS.index == 3))
    omitted = cb.glm("mpg ~ wt", data, subset="cyl < 8")
    excluded = cb.glm("mpg ~ wt", data, subset="cyl < 8", na_action="na.exclude")
    for values in (
        excluded.fitted,
        excluded.predict(),
        excluded.residuals,
        excluded.predict(se_fit=True).se_fit,
    ):
        assert values.index.equals(data.index[data.cyl < 8])
        assert values.index[values.isna()].tolist() == [3]
    pd.testing.assert_series_equal(excluded.residuals.dropna(), omitted.residuals)
    assert cb.lm("mpg ~ hp", data, na_action="fail").nobs == 32
    with pytest.raises(cb.DataError, match="1 row with missing values"):
        cb.lm("mpg ~ wt", data, na_action="fail")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cb.glm("am ~ wt", CARS, "binomial", start=[0]), "start has 1 values"),
        (lambda: cb.glm("am ~ wt", CARS, "binomial", start=["a", 1]), "start must be a finite number"),
        (lambda: cb.glm("am ~ wt", CARS, "binomial", mustart="wt"), "starting values give means"),
        (lambda: cb.lm("am ~ wt", CARS, na_action="pass"), "na_action must be one of"),
        (lambda: cb.lm("am ~ wt", CARS).confint("w"), "Did you mean 'wt'"),
        (lambda: cb.lm("am ~ wt", CARS, weights="hp").predict(CARS, interval="prediction"), "Pass weights="),
        (lambda: cb.glm("am ~ wt", CARS, "binomial").predict(interval="prediction"), "least-squares"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cb.InputError, match=message):
        call()

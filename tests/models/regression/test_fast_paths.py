"""Every fast path equals the plain refit."""

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree

import cvbridge as cb
from cvbridge.core import tolerances
from cvbridge.models.fit import Fit
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import as_splits
from cvbridge.resampling.losses import as_loss
from cvbridge.resampling.out_of_fold import Score

pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")

TERMS = [
    "x + z",
    "poly(x, 3) * g",
    "x + I(2 * x) + g",
    "0 + poly(x, 2) + I(9 + z)",
    "bs(x, knots = 0) + z",
    "ns(x, df = 3)",
    "x + offset(z / 10)",
    "I(x + 300) + I((x + 300)^2)",
    "x + spike",
    "scale(x):g",
]
FAMILIES = [
    ("y", "gaussian"),
    ("b", "binomial"),
    ("b", "binomial(probit)"),
    ("cbind(count, 3)", "quasibinomial(cloglog)"),
    ("count", "poisson"),
    ("count", "negative.binomial(2)"),
    ("positive", "Gamma(log)"),
    ("positive", "gaussian(log)"),
]


def make_frame(seed, n, signal=0.5):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, n))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": np.resize(list("abc"), n),
            "spike": np.arange(n) == 0,
            "w": random.integers(0, 5, n),
            "y": x + random.normal(size=n),
            "b": random.random(n) < 1 / (1 + np.exp(-signal * x)),
            "count": random.poisson(np.exp(1 + signal * x / 2)),
            "positive": random.gamma(8, np.exp(x / 4)),
        }
    )


def assert_same_as_refit(fit, folds, loss="mse", seed=1):
    splits, score = as_splits(folds, fit, cb.RRandom(seed)), Score(as_loss(loss, fit), fit.y)
    fast, plain = predict_out_of_fold(fit, splits, score), predict_out_of_fold(fit, splits, score, fast=False)
    tolerance = tolerances.compute_tolerance(
        least_squares=fit.family.is_least_squares, condition=fit.condition
    )
    assert_agree(fast.predictions, plain.predictions, tolerance)
    assert_agree(fast.all_rows_scores, plain.all_rows_scores, tolerance)
    assert {k: sorted(v) for k, v in fast.fit_warnings.items()} == plain.fit_warnings


@pytest.mark.parametrize(("response", "family"), FAMILIES)
@pytest.mark.parametrize("terms", TERMS)
def test_small_models(terms, response, family):
    seed = len(terms) + len(family)
    data = make_frame(seed, 150)
    unequal = np.minimum(np.arange(150) // 20, 4)
    schemes = [5, 75, unequal, cb.Folds.monte_carlo(4, 0.8), cb.Folds.v_fold(4, repeats=2), "loo"]
    for variant in range(2):
        fit = cb.glm(f"{response} ~ {terms}", data, family, weights="w" if variant else None)
        assert_same_as_refit(fit, schemes[(seed + 3 * variant) % 6], ["mse", "mae"][seed // 2 % 2], seed)


@pytest.mark.parametrize("seed", [0, 1, 4, 5])
@pytest.mark.parametrize(("response", "family"), [("b", "binomial"), ("count", "poisson")])
@pytest.mark.parametrize(("n", "folds"), [(320, "loo"), (2500, 40)])
def test_series(n, folds, response, family, seed):
    data = make_frame(seed, n, signal=0.4 * seed)
    fit = cb.glm(f"{response} ~ x + g + offset(z / 9)", data, family, weights="w" if seed % 2 else None)
    assert_same_as_refit(fit, folds)


def test_separation_follows_the_refit():
    data = make_frame(3, 40).assign(b=lambda d: d.x > 0)
    assert_same_as_refit(cb.glm("b ~ x", data, "binomial"), 5, "misclassification")


def test_nearly_as_many_columns_as_rows():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 26))).add_prefix("v")
    for folds in ("loo", 10, 3):
        assert_same_as_refit(cb.lm("v0 ~ .", data), folds)


@pytest.mark.parametrize(("response", "family"), FAMILIES)
@pytest.mark.parametrize("folds", ["loo", 10])
def test_ordinary_models_need_no_refit(monkeypatch, response, family, folds):
    monkeypatch.delattr(Fit, "predict_fold")
    assert (
        cb.cross_validate(cb.glm(f"{response} ~ poly(x, 2) + g", make_frame(1, 100), family), folds).risk > 0
    )


@pytest.mark.parametrize("distance", [10, 100, 1000])
def test_series_with_high_leverage_row(distance):
    random = np.random.default_rng(distance)
    x = random.normal(size=2600)
    y = random.poisson(np.exp(x / 20 - 0.5))
    x[0], y[0] = distance, 2
    assert_same_as_refit(cb.glm("y ~ x", {"x": x, "y": y}, "poisson"), 40)

"""`boot` of a fitted model equals `boot` of a function that refits it."""

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb

MODELS = {
    "weights": lambda data, **options: cb.lm("mpg ~ wt + offset(qsec)", data, weights="carb", **options),
    "learned basis": lambda data, **options: cb.lm("mpg ~ ns(hp, 2) + scale(wt)", data, **options),
    "aliased column": lambda data, **options: cb.lm("mpg ~ wt + I(2 * wt) + hp", data, **options),
    "gamma": lambda data, **options: cb.glm("mpg ~ wt", data, "Gamma", **options),
    "binomial counts": lambda data, **options: cb.glm("cbind(gear, carb) ~ wt", data, "binomial", **options),
}


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars")


@pytest.mark.parametrize("name", MODELS)
def test_replicates_and_jackknife_equal_plain_refits(cars, name):
    cars = cars.assign(mpg=cars["mpg"].mask(cars.index == 4))
    actual, expected = (
        cb.boot(cars, statistic, 25, rng=cb.RRandom(2))
        for statistic in (MODELS[name](cars), lambda data, i: MODELS[name](data, subset=i + 1).coef)
    )
    assert actual.names == expected.names
    np.testing.assert_allclose(actual.t, expected.t, rtol=1e-9)
    actual_limits, expected_limits = (cb.boot_ci(result, 0.5, "bca", 1).bca for result in (actual, expected))
    assert actual_limits == pytest.approx(expected_limits, rel=1e-9)


def test_pls_coefficients_are_refitted(cars):
    actual, expected = (
        cb.boot(cars, statistic, 5, rng=cb.RRandom(1))
        for statistic in (
            cb.pls("mpg ~ wt + hp + disp", cars, 2),
            lambda data, i: cb.pls("mpg ~ wt + hp + disp", data.iloc[i], 2).coef,
        )
    )
    np.testing.assert_allclose(actual.t, expected.t, rtol=1e-9)


def test_fit_is_refitted_to_other_data(cars):
    actual = cb.boot(cars[:20], cb.lm("mpg ~ wt", cars), 5, rng=cb.RRandom(1))
    expected = cb.boot(cars[:20], cb.lm("mpg ~ wt", cars[:20]), 5, rng=cb.RRandom(1))
    np.testing.assert_allclose(actual.t, expected.t, rtol=1e-12)


def test_missing_factor_level_gives_nan_for_its_contrasts():
    data = pd.DataFrame({"g": list("a" + "b" * 12 + "c" * 12 + "d"), "y": np.sqrt(np.arange(26.0))})
    with pytest.warns(cb.CvbridgeWarning, match="replicates the fit lost rank"):
        actual = cb.boot(data, cb.lm("y ~ g", data), 30, rng=cb.RRandom(1))

    def compute_contrasts(data, indices):
        means = data.iloc[indices].groupby("g")["y"].mean().reindex(list("abcd")).to_numpy()
        return [means[0], *(means[1:] - means[0])]

    expected = cb.boot(data, compute_contrasts, 30, rng=cb.RRandom(1))
    np.testing.assert_allclose(actual.t, expected.t, atol=1e-12)
    assert np.isfinite(actual.se).all()


def test_separated_replicates_warn(cars):
    with pytest.warns(cb.CvbridgeWarning, match=r"In \d+ of 50 replicates the fit"):
        cb.boot(cars, cb.glm("am ~ wt", cars, "binomial"), 50, rng=cb.RRandom(1))


def test_slope_is_never_taken_for_variance(cars):
    assert cb.boot_ci(cb.boot(cars, cb.lm("wt ~ cyl", cars), 99, rng=cb.RRandom(1)), 0.8).student is None

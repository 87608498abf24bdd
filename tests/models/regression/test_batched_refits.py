"""Batched negative binomial refits, and groups of splits that share a design, against the plain refit."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.core import tolerances
from cvbridge.models.regression import fast_path
from cvbridge.models.regression.fit import Regression
from cvbridge.models.regression.weighted_refits import MAX_BATCHED_THETA
from cvbridge.resampling.engine import predict_out_of_fold

pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")


def simulate_counts(seed, theta, mean=3.0, row_count=120):
    generator = np.random.default_rng(seed)
    x, exposure = generator.normal(size=row_count), generator.uniform(1, 2, row_count)
    y = generator.poisson(generator.gamma(theta, mean * exposure * np.exp(0.4 * x) / theta))
    return pd.DataFrame({"y": y, "x": x, "exposure": exposure, "w": generator.integers(0, 3, row_count)})


def count_plain_refits(fit, folds):
    """Check the fast path against the plain refit, and return how many splits it left to that refit."""
    with mock.patch.object(
        Regression, "predict_fold", autospec=True, side_effect=Regression.predict_fold
    ) as refit:
        fast = cb.cross_validate(fit, folds=folds).out_of_fold
    plain = predict_out_of_fold(fit, fast.splits, fast.score, fast=False, quiet=True)
    np.testing.assert_allclose(fast.predictions, plain.predictions, rtol=tolerances.GLM)
    np.testing.assert_allclose(fast.all_rows_scores, plain.all_rows_scores, rtol=tolerances.GLM)
    assert fast.fit_warnings == plain.fit_warnings
    return refit.call_count


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"offset": "log(exposure)"}, {"link": "sqrt"}])
def test_negative_binomial_batch_equals_plain_refit(seed, options):
    fit = cb.glm_nb("y ~ x", simulate_counts(seed, theta=2), **options)
    assert count_plain_refits(fit, cb.Folds.boot(5).seeded(seed)) == 0


def test_a_large_theta_is_refitted():
    data = simulate_counts(0, theta=4 * MAX_BATCHED_THETA, mean=2000)
    fit = cb.glm_nb("y ~ x + offset(log(exposure))", data)
    assert fit.theta > 2 * MAX_BATCHED_THETA
    assert count_plain_refits(fit, cb.Folds.boot(5).seeded(1)) == 5


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("size_difference", [-1, 0])
def test_groups_on_both_sides_of_the_downdate_threshold(family, size_difference):
    data = simulate_counts(1, theta=5)
    fit = cb.glm("y ~ ns(x, df = 2)", data, family=family, weights="w", offset="log(exposure)")
    # Each split holds out one row above the median, so all learn the same knots.
    test_rows = np.argsort(data["x"].to_numpy())[
        80 : 80 + fast_path.MIN_DOWNDATED_GROUP_SIZE + size_difference
    ]
    folds = [(np.delete(np.arange(len(data)), row), np.array([row])) for row in test_rows]
    with mock.patch.object(fast_path, "fill_group", wraps=fast_path.fill_group) as fill_group:
        assert count_plain_refits(fit, folds) == 0
    assert fill_group.call_count == 1 + size_difference

"""How often a correct model is rejected."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import cvbridge as cb


def assert_rate(rejected, rate):
    """Within the central 99.9% of the binomial distribution."""
    low, high = binom.interval(0.999, len(rejected), rate)
    assert low <= np.sum(rejected) <= high


def compute_statistics_by_refit(x, y, labels):
    """Equation 5 for each column of y, by fitting each training set."""
    s_test = s_train = 0
    for label in np.unique(labels):
        test = labels == label
        squares = (y - x @ (np.linalg.pinv(x[~test]) @ y[~test])) ** 2
        s_test, s_train = s_test + squares[test].sum(axis=0), s_train + squares[~test].sum(axis=0)
    (n, r), f = x.shape, labels.max()
    return (s_test / n) / (s_train / (n * (f - 1) - f * r))


@pytest.mark.parametrize(
    ("n", "p", "published"),
    [(50, 1, 0), (50, 20, 0.63), (100, 20, 0.058), (100, 40, 0.99), (500, 5, 0), (500, 100, 1)],
)
def test_size_for_each_row_of_the_published_table(n, p, published):
    random, calibrated, rejected = np.random.default_rng(n + p), [], []
    for _ in range(2 if n > 100 else 5):
        x = np.column_stack((np.ones(n), random.normal(size=(n, p))))
        y = x @ random.normal(size=(p + 1, 1)) + 2 * random.normal(size=(n, 1000))
        data = pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=y[:, 0])
        result = cb.f_test(cb.lm("y ~ .", data), 10, rng=cb.RRandom(n))
        statistics = compute_statistics_by_refit(x, y, result.folds)
        assert result.statistic == pytest.approx(statistics[0], rel=1e-10)
        calibrated += list(statistics > result.critical_value_calibrated)
        rejected += list(statistics > result.critical_value)
    assert_rate(calibrated, 0.05)
    # The published rates average over designs, and these few designs do so only roughly.
    assert np.mean(rejected) == pytest.approx(published, abs=0.1 if 0 < published < 1 else 0.005)


def test_size_when_a_fold_loses_rank():
    random, rejected = np.random.default_rng(1), []
    data = pd.DataFrame({"x": random.normal(size=24), "rare": (np.arange(24) == 5) * 1.0})
    with pytest.warns(cb.CvbridgeWarning, match="lost rank"):  # noqa: PT031
        for seed in range(1, 6):
            y = (data.x + 4 * data.rare).to_numpy()[:, None] + random.normal(size=(24, 50))
            fit = cb.lm("y ~ x + rare", {**data, "y": y})
            rejected += list(cb.f_test(fit, np.arange(24) % 3, 0.25, draws=99, seed=seed).reject_calibrated)
    assert_rate(rejected, 0.25)


@pytest.mark.parametrize("n", [25, 150])
def test_the_conditional_null_is_that_of_refitting_on_rotated_residuals(n):
    random = np.random.default_rng(n)
    x, labels = random.lognormal(size=n), np.arange(n) % 3 + 1
    fit = cb.lm("y ~ ns(x, 3)", {"x": x, "y": 10 * np.sin(x) + random.normal(size=n)})
    q = np.linalg.qr(fit.model_matrix())[0]
    noise = random.normal(size=(n, 4000))
    noise -= q @ (q.T @ noise)
    y = fit.mu[:, None] + noise * np.sqrt(fit.deviance / (noise**2).sum(axis=0))
    s_test = s_train = 0
    for test in labels == [[1], [2], [3]]:
        fold = cb.lm("y ~ ns(x, 3)", {"x": x[~test], "y": y[~test]})
        s_test += ((y[test] - fold.predict({"x": x[test]}).to_numpy()) ** 2).sum(axis=0)
        s_train += fold.deviance.to_numpy()
    null = cb.f_test(fit, labels, draws=50_000).null
    for tail in (0.05, 0.5, 0.9):
        assert_rate(2 * s_test / s_train > null.compute_critical_value(tail), tail)


@pytest.mark.parametrize(("n", "k"), [(60, 3), (20, 10)])
def test_the_bootstrap_with_every_component_gives_the_exact_null(n, k):
    data = pd.DataFrame(np.random.default_rng(n).normal(size=(n, 6))).add_prefix("x")
    formula, labels = "cbind(x0, x0 + x1) ~ x2 + x3 + x4 + x5", np.arange(n) % k
    exact = cb.f_test(cb.lm(formula, data), labels)
    for name, test in cb.f_test(cb.pls(formula, data), labels, draws=3000).responses.items():
        assert test.statistic == pytest.approx(exact[name].statistic, rel=1e-10)
        for tail in (0.05, 0.5, 0.9):
            assert_rate(test.null.draws > exact[name].null.compute_critical_value(tail), tail)


@pytest.mark.parametrize(("n", "p"), [(45, 8), (15, 20)])
def test_bootstrap_matches_refits_on_sign_flipped_and_rotated_responses(n, p):
    random, labels = np.random.default_rng(n), np.arange(n) % 3
    x = random.normal(size=(n, p)) * np.arange(1, p + 1)
    data, y = pd.DataFrame(x).add_prefix("x"), x[:, -1] / p + random.normal(size=n)
    null = cb.f_test(cb.pls("y ~ .", data.assign(y=y), 2), labels, draws=5000).null
    basis, rank = (
        np.linalg.svd(np.column_stack((np.full(n, 1e4), x - x.mean(axis=0))))[0][:, 1:],
        min(p, n - 1),
    )
    z, statistics = y @ basis, []
    for _ in range(60):
        rotated = random.normal(size=n - 1 - rank)
        rotated *= np.linalg.norm(z[rank:]) / (np.linalg.norm(rotated) or 1)
        drawn = basis @ np.concatenate((z[:rank] * random.choice([-1, 1], rank), rotated))
        fit = cb.pls("y ~ .", data.assign(y=drawn), 2)
        statistics.append(cb.f_test(fit, labels, draws=1, dof="naive").statistic_uncorrected)
    for tail in (0.1, 0.5, 0.9):
        assert_rate(np.array(statistics) > null.compute_critical_value(tail), tail)


def test_only_calibrated_test_detects_omitted_quadratic_term():
    rng = cb.RRandom(1)
    x = rng.rnorm(300)
    result = cb.f_test(cb.lm("y ~ x", {"x": x, "y": x**2 + rng.rnorm(300)}), "loo")
    assert result.p_value_calibrated < 1e-6
    assert not result.reject


def test_bootstrap_detects_omitted_quadratic_term_in_pls():
    random = np.random.default_rng(1)
    factor = random.normal(size=300)
    x = factor[:, None] + random.normal(size=(300, 3)) / 4
    fit = cb.pls("y ~ x", {"x": x, "y": factor + factor**2 + random.normal(size=300) / 2}, 1)
    assert cb.f_test(fit, "loo", draws=99).reject_calibrated

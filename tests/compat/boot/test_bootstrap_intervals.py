"""`boot_ci` where R gives no reference, and its errors."""

import numpy as np
import pytest
from scipy import stats

import cvbridge as cb

SAMPLE = cb.RRandom(7).rnorm(25) ** 2


def compute_mean(data, indices):
    return data[indices].mean()


def compute_mean_and_variance(data, indices):
    return data[indices].mean(), data[indices].var(ddof=1) / len(indices)


def compute_bca_of_mean(data, t, conf=0.95):
    """The influence values of a mean are the deviations from it (Davison and Hinkley 1997, eq. 5.21)."""
    deviations, count = data - data.mean(), len(t)
    acceleration = (deviations**3).sum() / (6 * (deviations**2).sum() ** 1.5)
    w = stats.norm.ppf(np.mean(t < data.mean() - 1e-12))
    z = w + stats.norm.ppf([(1 - conf) / 2, (1 + conf) / 2])
    grid = stats.norm.ppf(np.arange(1, count + 1) / (count + 1))
    return np.interp(w + z / (1 - acceleration * z), grid, np.sort(t))


@pytest.mark.parametrize("replicate_count", [1024, 1025])
def test_bca_after_simple_uses_drawn_samples(replicate_count):
    result = cb.boot(SAMPLE, compute_mean, replicate_count, simple=True, rng=cb.RRandom(1))
    with pytest.warns(cb.CvbridgeWarning, match="differs from R's"):
        limits = cb.boot_ci(result).bca
    assert limits == pytest.approx(compute_bca_of_mean(SAMPLE, result.t[:, 0]), rel=1e-10)


def test_bca_after_simple_with_statistic_that_draws():
    rng = cb.RRandom(1)
    result = cb.boot(SAMPLE, lambda d, i: d[i].mean() + 0 * rng.runif(1), 300, simple=True, rng=rng)
    with pytest.warns(cb.CvbridgeWarning, match="differs from R's"):
        limits = cb.boot_ci(result).bca
    assert limits == pytest.approx(compute_bca_of_mean(SAMPLE, result.t[:, 0]), rel=1e-10)


def test_bca_uses_jackknife_if_too_few_replicates_are_finite():
    result = cb.boot(SAMPLE, lambda d, i: np.nan if i[0] > 20 else d[i].mean(), 25, rng=cb.RRandom(1))
    t = result.t[np.isfinite(result.t)]
    assert len(t) < 25
    assert cb.boot_ci(result, 0.5).bca == pytest.approx(compute_bca_of_mean(SAMPLE, t, 0.5), rel=1e-10)


def test_bca_does_not_depend_on_rounding_of_ties():
    tenths = np.array([1, 2, 3, 3, 4, 6, 7, 7, 9, 13, 21.0])
    exact, rounded = (cb.boot(data, compute_mean, 999, rng=cb.RRandom(1)) for data in (tenths, tenths / 10))
    assert np.array(cb.boot_ci(exact).bca) / 10 == pytest.approx(cb.boot_ci(rounded).bca, rel=1e-12)


def test_jackknife_uses_data_as_it_was_bootstrapped():
    data = SAMPLE.copy()
    result = cb.boot(data, compute_mean, 24, rng=cb.RRandom(1))
    data[:] = np.arange(25)
    assert cb.boot_ci(result, 0.5).bca == pytest.approx(compute_bca_of_mean(SAMPLE, result.t[:, 0], 0.5))


def test_second_value_is_the_variance_if_declared():
    result = cb.boot(SAMPLE, compute_mean_and_variance, 199, rng=cb.RRandom(1))
    # With 199 replicates, the 10% and 90% quantiles are the 20th and the 180th order statistic.
    z = np.sort((result.t[:, 0] - result.t0[0]) / np.sqrt(result.t[:, 1]))
    expected = pytest.approx(result.t0[0] - np.sqrt(result.t0[1]) * z[[179, 19]], rel=1e-10)
    assert cb.boot_ci(result, 0.8, index=(0, 1)).student == expected
    assert cb.boot_ci(result, 0.8, "stud").student == expected
    assert cb.boot_ci(result, 0.8, var_t0=result.t0[1], var_t=result.t[:, 1]).student == expected


@pytest.mark.filterwarnings("error")
def test_second_value_of_the_size_of_a_variance_is_not_assumed_to_be_one():
    unrelated = SAMPLE[::-1] / SAMPLE.mean() * SAMPLE.var() / len(SAMPLE)
    result = cb.boot(SAMPLE, lambda d, i: (d[i].mean(), unrelated[i].mean()), 199, rng=cb.RRandom(1))
    with pytest.warns(cb.CvbridgeWarning, match=r"pass index=\(0, 1\)"):
        assert cb.boot_ci(result, 0.8).student is None
    assert cb.boot_ci(result, 0.8, index=[0]).student is None


def test_negative_second_value_is_refused_as_a_variance():
    result = cb.boot(SAMPLE, lambda d, i: (d[i].mean(), d[i[0]] - SAMPLE[0] / 2), 199, rng=cb.RRandom(1))
    with pytest.raises(cb.InputError, match="needs the variance"):
        cb.boot_ci(result, 0.8, "stud")


def test_undefined_bca_is_omitted_or_raises():
    result = cb.boot(SAMPLE, lambda d, i: np.sort(d[i])[0], 199, rng=cb.RRandom(1))
    with pytest.warns(cb.CvbridgeWarning, match="0 of 199 replicates are below"):
        assert list(cb.boot_ci(result).to_frame().index) == ["normal", "basic", "percent"]
    with pytest.raises(cb.InputError, match="BCa interval is undefined"):
        cb.boot_ci(result, type="bca")


def test_extreme_order_statistics_warn():
    with pytest.warns(cb.CvbridgeWarning, match="Raise R above 20"):
        cb.boot_ci(cb.boot(SAMPLE, compute_mean, 20, rng=cb.RRandom(1)), type="perc")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conf": 95}, "conf must"),
        ({"type": "percentile"}, "Did you mean 'percent'"),
        ({"type": "stud"}, "needs the variance"),
        ({"index": 1}, "zero-based"),
        ({"index": "mean"}, "one of 't1'"),
        ({"index": (0, 0, 0)}, "a value and its variance"),
        ({"var_t0": -1}, "var_t0 must"),
        ({"var_t": [1, 2]}, "99 replicates"),
    ],
)
def test_invalid_argument_raises(arguments, message):
    with pytest.raises(cb.InputError, match=message):
        cb.boot_ci(cb.boot(SAMPLE, compute_mean, 99), **arguments)


def test_constant_replicates_raise():
    with pytest.raises(cb.InputError, match="uses its second argument"):
        cb.boot_ci(cb.boot(SAMPLE, lambda data, indices: data.mean(), 99))

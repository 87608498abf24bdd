"""The nested intervals, against a reference implementation that refits every model."""

import numpy as np
import pandas as pd
import pytest
from memory_tracing import trace_memory
from scipy.stats import binomtest, norm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, TimeSeriesSplit

import cvbridge as cb
from cvbridge.inference import nested

Z = norm.ppf(0.95)


def simulate_linear_data(seed, n=43, p=3):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, p))
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + random.normal(size=n))


def compute_reference_interval(data, k, repeats, groups=None, loss=lambda y, yhat: (y - yhat) ** 2):
    """Return the inner mean, the outer mean, the standard error and its unclamped ratio to casewise."""
    y, x = data.y.to_numpy(), np.column_stack((np.ones(len(data)), data.drop(columns="y")))
    units, rng = np.arange(len(y)) if groups is None else groups, cb.RRandom(1)

    def compute_losses(train, test):
        return loss(y[test], x[test] @ np.linalg.lstsq(x[train], y[train])[0])

    def compute_clustered_variance(values, codes):
        sums = np.array([(values[codes == unit] - values.mean()).sum() for unit in set(codes)])
        return sums.var(ddof=1) * len(sums) / len(values) ** 2

    a, b, inner_losses, outer_losses, clusters = [], [], [], [], []
    for _ in range(repeats):
        fold, outer = rng.sample(np.resize(np.arange(k), units.max() + 1))[units], np.empty(len(y))
        for i in range(k):
            inner = np.concatenate(
                [compute_losses((fold != i) & (fold != j), fold == j) for j in range(k) if j != i]
            )
            outer[fold == i] = fold_losses = compute_losses(fold != i, fold == i)
            a.append((inner.mean() - fold_losses.mean()) ** 2)
            b.append(compute_clustered_variance(fold_losses, units[fold == i]))
            inner_losses.extend(inner)
            inner_units = np.concatenate([units[fold == j] for j in range(k) if j != i])
            clusters.extend(inner_units + len(a) * len(y))
        outer_losses.extend(outer)
    # Without groups this is var(inner losses) / n, the lower bound of the authors' nestedcv.
    floor = (
        compute_clustered_variance(np.array(inner_losses), np.array(clusters)) * len(inner_losses) / len(y)
    )
    ratio = (k - 1) / k * (np.mean(a) - np.mean(b)) / floor
    return np.mean(inner_losses), np.mean(outer_losses), np.sqrt(floor * np.clip(ratio, 1, k)), ratio


def test_intervals_match_reference_within_and_at_clamp_bounds():
    regimes = set()
    for seed, p, k in [(0, 1, 4), (1, 1, 5), (2, 1, 10), (1, 12, 5), (2, 8, 10), (3, 12, 3)]:
        data = simulate_linear_data(seed, p=p)
        inner, outer, se, ratio = compute_reference_interval(data, k, 3)
        regimes.add(int(ratio > 1) + int(ratio > k))
        result, half_width, sides = (
            cb.cross_validate(cb.lm("y ~ .", data), "loo"),
            2 - 2 / k,
            np.array([-Z, Z]),
        )
        expected = inner - half_width * (inner - outer) + sides * se
        assert result.interval(0.9, "nested", folds=k, repeats=3) == pytest.approx(expected, rel=1e-9)
        expected = inner * (outer / inner) ** half_width * np.exp(sides * se / outer)
        assert result.interval(0.9, "stabilised", folds=k, repeats=3) == pytest.approx(expected, rel=1e-9)
    assert regimes == {0, 1, 2}


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_not_split_and_count_as_one_case(seed):
    data, groups = simulate_linear_data(seed, 60, 8), np.minimum(np.arange(60) // 4, 12)
    result = cb.cross_validate(cb.lm("y ~ .", data), cb.Folds.v_fold(4, groups=groups).seeded(1))
    # Thirteen groups allow six folds of at least two.
    inner, outer, se, _ = compute_reference_interval(data, 6, 2, groups)
    expected = inner - 5 / 3 * (inner - outer) + np.array([-Z, Z]) * se
    assert result.interval(0.9, "nested", repeats=2) == pytest.approx(expected, rel=1e-9)


def test_error_rate_uses_wilson_interval():
    data = simulate_linear_data(1).assign(y=lambda d: (d.y > 0).astype(float))

    def compute_errors(y, yhat):
        return ((yhat > 0.5) != y).astype(float)

    inner, outer, se, _ = compute_reference_interval(data, 10, 2, loss=compute_errors)
    rate, cases = inner - 1.8 * (inner - outer), outer * (1 - outer) / se**2
    for loss in ("misclassification", compute_errors):
        ends = np.array(cb.cross_validate(cb.lm("y ~ .", data), "loo", loss).interval(0.9, repeats=2))
        assert (ends - rate) / np.sqrt(ends * (1 - ends) / cases) == pytest.approx([-Z, Z])


def test_zero_error_rate_uses_wilson_interval():
    y = np.arange(40) % 2
    result = cb.cross_validate(cb.lm("y ~ x", {"y": y, "x": y}), "loo", "misclassification")
    assert result.interval(repeats=1) == pytest.approx(tuple(binomtest(0, 40).proportion_ci(method="wilson")))


def test_signed_loss_has_symmetric_interval():
    result = cb.cross_validate(
        cb.lm("y ~ .", simulate_linear_data(1)), "loo", lambda y, yhat: (y - yhat) ** 2 - 0.1
    )
    assert result.interval(repeats=2) == result.interval(method="nested", repeats=2)


def test_nested_coverage_exceeds_casewise_coverage():
    truth, rng = cb.LinearTruth({f"x{j}": 0.3 for j in range(15)}), cb.RRandom(1)
    covered = {"casewise": 0, "stabilised": 0}
    for _ in range(100):
        fit = cb.lm("y ~ .", truth.draw(40, rng))
        result, risk = cb.cross_validate(fit, rng=rng), cb.true_risk(fit, truth)
        for method, options in (("casewise", {}), ("stabilised", {"repeats": 4})):
            lower, upper = result.interval(0.9, method, **options)
            covered[method] += lower <= risk <= upper
    assert covered["casewise"] < 80 < 85 <= covered["stabilised"]


def test_interval_is_deterministic_and_preserves_stream():
    cb.set_seed(5)
    result = cb.cross_validate(cb.lm("y ~ .", simulate_linear_data(1)))
    before = cb.get_random_seed()
    assert result.interval() == result.interval(0.95, "stabilised", folds=10, repeats=50, rng=cb.RRandom(1))
    assert result.interval(repeats=2) != result.interval(repeats=2, rng=cb.RRandom(2))
    assert (cb.get_random_seed() == before).all()


def test_an_estimator_gets_the_same_interval():
    data = simulate_linear_data(1)
    actual = cb.cross_validate(cb.lm("y ~ .", data), 3, rng=cb.RRandom(1))
    expected = cb.cross_validate(LinearRegression(), 3, X=data.drop(columns="y"), y=data.y, rng=cb.RRandom(1))
    assert expected.interval(folds=4, repeats=2) == pytest.approx(
        actual.interval(folds=4, repeats=2), rel=1e-9
    )


@pytest.mark.parametrize(
    ("n", "p", "folds", "method"),
    [
        (9999, 1, 10, "stabilised"),
        (10_000, 99, 10, "casewise"),
        (10_000, 100, "loo", "stabilised"),
        (10_000, 1, cb.Folds.v_fold(groups=np.arange(10_000) // 2), "stabilised"),
        (10_000, 1, cb.Folds.validation(), "stabilised"),
        (40, 1, cb.Folds.leave_one_out(groups=np.arange(40) // 2), "stabilised"),
        (40, 1, np.arange(40) // 10, "casewise"),
        (40, 1, KFold(4), "casewise"),
    ],
)
def test_the_default_method(n, p, folds, method):
    result = cb.cross_validate(cb.lm("y ~ .", simulate_linear_data(1, n, p)), folds, rng=cb.RRandom(1))
    assert result.interval_method == method
    if method == "casewise":
        assert result.interval() == result.interval(method="casewise")


def test_memory_limit_bounds_peak_and_preserves_result(monkeypatch):
    result = cb.cross_validate(cb.lm("y ~ .", simulate_linear_data(1, 20_000, 1)), "loo")
    unbatched = result.interval(repeats=5)
    monkeypatch.setattr(nested, "_MAX_ROWS", 20_000)
    with trace_memory() as memory:
        batched = result.interval(repeats=5)
    assert batched == pytest.approx(unbatched, rel=1e-12)
    # One array of all the held-out rows would take twice this.
    assert memory.peak_bytes < 8 * 20_000 * 10 * 5 / 2


def test_fit_warnings_are_aggregated_into_one():
    data = simulate_linear_data(1, 30, 1).assign(spike=np.arange(30) == 0).astype(float)
    with pytest.warns(cb.CvbridgeWarning):
        result = cb.cross_validate(cb.lm("y ~ .", data), "loo")
    # The spike's fold is left out alone, and with each of the other four.
    with pytest.warns(cb.CvbridgeWarning, match="In 10 of 30 nested folds the fit lost rank") as caught:
        result.interval(folds=5, repeats=2)
    assert len(caught) == 1


def test_a_rare_level_is_explained_and_the_stream_restored():
    data, rng = simulate_linear_data(1).assign(g=["a"] * 20 + ["b"] * 21 + ["c"] * 2), cb.RRandom(4)
    result = cb.cross_validate(cb.lm("y ~ x0 + g", data), "loo")
    with pytest.raises(cb.DataError, match=r'(?s)level \'c\'.*method="casewise"'):
        result.interval(rng=rng, repeats=1)
    assert rng.runif(1) == cb.RRandom(4).runif(1)


@pytest.mark.parametrize(
    ("n", "folds", "arguments", "message"),
    [
        (40, TimeSeriesSplit(3), {"method": "nested"}, "this splitter does not"),
        (5, "loo", {}, "at least 6 rows"),
        (40, "loo", {"folds": 2}, "from 3 to 20"),
        (40, "loo", {"folds": 21}, "from 3 to 20"),
        (40, "loo", {"repeats": 0}, "repeats must be"),
        (40, "loo", {"level": 95}, "between 0 and 1"),
        (40, "loo", {"method": "stabilized"}, "Did you mean 'stabilised'"),
        (40, "loo", {"method": "casewise", "repeats": 3}, "takes no repeats="),
        (40, "loo", {"rng": 1}, "RRandom"),
        (40, "loo", {"n_jobs": 0}, "n_jobs must not be 0"),
    ],
)
def test_invalid_arguments(n, folds, arguments, message):
    result = cb.cross_validate(cb.lm("y ~ x0", simulate_linear_data(1, n)), folds)
    with pytest.raises(cb.InputError, match=message):
        result.interval(**arguments)

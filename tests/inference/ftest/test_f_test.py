"""What `f_test` returns and what it refuses."""

import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from r_answers import load_dataset
from sklearn.model_selection import TimeSeriesSplit

import cvbridge as cb
from cvbridge.inference.ftest import bootstrap

CARS = load_dataset("datasets", "mtcars")
FOLDS = np.arange(32) % 4
FITS = {
    "exact": lambda: cb.lm("mpg ~ wt", CARS),
    "conditional": lambda: cb.lm("mpg ~ ns(wt, 3)", CARS),
    "bootstrap": lambda: cb.pls("mpg ~ .", CARS, 2),
}


@pytest.mark.parametrize("calibration", FITS)
def test_result_prints_pickles_and_preserves_global_stream(calibration):
    before = cb.get_random_seed()
    result = cb.f_test(FITS[calibration](), FOLDS, draws=199)
    assert result.calibration == calibration
    assert result.draws == (None if calibration == "exact" else 199)
    assert all(word in str(result) for word in (calibration, "Published: is", "Calibrated: is"))
    assert result.to_frame()["p_value"].tolist() == [result.p_value, result.p_value_calibrated]
    fields = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert fields["p_value_calibrated"] == result.p_value_calibrated
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert cb.f_test(result.fit, result.splits, draws=199).to_dict() == result.to_dict()
    assert np.array_equal(cb.get_random_seed(), before)


@pytest.mark.parametrize("calibration", FITS)
def test_each_decision_follows_from_its_p_value_and_from_its_critical_value(calibration):
    for alpha in (0.01, 0.2, 0.8):
        r = cb.f_test(FITS[calibration](), FOLDS, alpha, draws=199)
        assert r.reject == (r.p_value < alpha)
        assert r.reject_calibrated is (r.statistic > r.critical_value_calibrated)


@pytest.mark.parametrize("calibration", FITS)
def test_the_plot_has_both_densities_and_the_statistic(calibration):
    result, ax = cb.f_test(FITS[calibration](), FOLDS), Figure().subplots()
    assert result.plot(ax) is ax
    calibrated, published, observed = ax.lines
    assert observed.get_xdata()[0] == result.statistic
    for line, critical in (
        (calibrated, result.critical_value_calibrated),
        (published, result.critical_value),
    ):
        x, height = line.get_data()
        assert height[x >= critical].sum() / height.sum() == pytest.approx(0.05, abs=0.03)


def test_several_responses_are_tested_one_at_a_time_on_the_same_folds():
    both = cb.f_test(cb.lm("cbind(mpg, qsec) ~ wt", CARS), 5, rng=cb.RRandom(1))
    assert list(both) == list(both.to_frame().index) == list(both.to_dict()["responses"]) == ["mpg", "qsec"]
    for name in both:
        alone = cb.f_test(cb.lm(f"{name} ~ wt", CARS), 5, rng=cb.RRandom(1))
        assert np.array_equal(both.folds, alone.folds)
        assert both.statistic[name] == both[name].statistic == pytest.approx(alone.statistic, rel=1e-10)
        assert both.p_value_calibrated[name] == pytest.approx(alone.p_value_calibrated, rel=1e-10)
    assert str(pickle.loads(pickle.dumps(both))) == str(both)
    assert both.plot(Figure().subplots(), "qsec").lines[2].get_xdata()[0] == both.statistic["qsec"]
    with pytest.raises(cb.InputError, match="Did you mean 'qsec'"):
        both["qsek"]


def test_other_data_and_missing_rows():
    data = CARS.assign(wt=CARS.wt.where(CARS.index != 3))
    with pytest.warns(cb.CvbridgeWarning, match="1 row with missing"):
        result = cb.f_test(cb.lm("mpg ~ wt", CARS[:10]), FOLDS, data=data)
    assert result.statistic == cb.f_test(cb.lm("mpg ~ wt", CARS.drop(3)), np.delete(FOLDS, 3)).statistic


def test_a_statistic_that_cannot_vary_is_never_rejected():
    # Leaving one out of a mean gives (n / (n - 1))^2 (n - 1) / (n - n / (n - 1)), whatever the data.
    result = cb.f_test(cb.lm("mpg ~ 1", CARS), "loo")
    assert result.statistic_uncorrected == pytest.approx(32 / 30)
    assert result.p_value_calibrated == 1
    assert result.critical_value_calibrated == pytest.approx(result.statistic)
    assert len(result.plot(Figure().subplots()).lines) == 3


def test_bootstrap_depends_on_seed_and_not_on_caching(monkeypatch):
    def get_draws(seed):
        return cb.f_test(FITS["bootstrap"](), FOLDS, draws=50, seed=seed).null.draws

    cached = get_draws(1)
    assert not np.isin(get_draws(2), cached).any()
    monkeypatch.setattr(bootstrap, "_MAX_CACHED_CELLS", 0)
    assert get_draws(1) == pytest.approx(cached, rel=1e-10)


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        (lambda: cb.lm("mpg ~ .", CARS[:13]), {"folds": 3}, "8 rows for 11 coefficients"),
        (lambda: cb.lm("mpg ~ wt", CARS[:3]), {"folds": "loo"}, "no residual degrees of freedom"),
        (lambda: cb.pls("mpg ~ .", CARS[:12], 5), {"folds": 2}, "no residual degrees of freedom"),
        (lambda: cb.lm("I(2 * wt) ~ wt", CARS), {}, "fits I.2 . wt. exactly"),
        (lambda: cb.pls("I(0 * mpg) ~ wt + hp", CARS), {}, "exactly"),
        (lambda: cb.lm("mpg ~ 0", CARS), {}, "estimates nothing"),
        (lambda: cb.lm("scale(mpg) ~ wt", CARS), {}, "response would change from fold to fold"),
        (lambda: cb.lm("mpg ~ factor(carb)", CARS), {}, "only in fold"),
        (lambda: cb.glm("am ~ wt", CARS, "binomial"), {}, "least squares and PLS"),
        (lambda: cb.pcr("mpg ~ .", CARS, 2), {}, "least squares and PLS, not pcr"),
        (lambda: "mpg ~ wt", {}, "Fit the formula first"),
        (FITS["exact"], {"folds": cb.Folds.v_fold(4, repeats=2)}, "every row once"),
        (FITS["exact"], {"folds": cb.Folds.validation()}, "every row once"),
        (FITS["exact"], {"folds": TimeSeriesSplit()}, "every row once"),
        (FITS["exact"], {"alpha": 5}, "alpha must lie"),
        (FITS["bootstrap"], {"draws": 1e9}, "draws must be"),
        (FITS["bootstrap"], {"dof": "exact"}, "dof must be"),
    ],
)
def test_invalid_arguments_raise_and_preserve_stream(fit, options, message):
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError, match=message):
        cb.f_test(fit(), rng=rng, **options)
    assert np.array_equal(rng.random_seed, cb.RRandom(1).random_seed)


def test_too_many_different_designs_are_refused_before_any_is_fitted():
    x = np.linspace(0, 1, 200_000)
    with pytest.raises(cb.LimitError, match="fewer folds"):
        cb.f_test(cb.lm("y ~ ns(x, 4)", {"x": x, "y": np.sin(50 * x)}), "loo")


def test_a_training_fit_counts_no_more_degrees_of_freedom_than_rows():
    # With y on the smaller of two singular vectors, one component has the trace 1 + 1 + 10^2.
    a, b = np.array([[10.0, 10, -10, -10, 0, 0], [1, -1, 1, -1, 0, 0]])
    halves = [{"a": a, "b": b, "y": mean + np.array([0, 0, 0, 0, 1, -1])} for mean in (b, a)]
    traces = [cb.pls("y ~ a + b", half, 1).degrees_of_freedom for half in halves]
    assert traces == pytest.approx([102, 2.01])
    data = {name: np.concatenate([half[name] for half in halves]) for name in "aby"}
    result = cb.f_test(cb.pls("y ~ a + b", data, 1), np.arange(12) // 6, draws=9)
    assert result.parameters == pytest.approx((6 + 2.01) / 2)

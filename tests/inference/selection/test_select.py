import json
import pickle

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset
from sklearn.model_selection import TimeSeriesSplit

import cvbridge as cb

FORMULAS = ["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ wt + hp + qsec + drat"]
LABELS = np.resize([1, 2, 3, 4], 32)


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars").copy()


@pytest.fixture
def fits(cars):
    return [cb.lm(formula, cars) for formula in FORMULAS]


@pytest.mark.parametrize(
    "folds", ["loo", cb.Folds.v_fold(4, repeats=2, groups="carb").seeded(1), TimeSeriesSplit(2)]
)
def test_table_rows_match_cross_validate(fits, folds):
    result = cb.select(fits, folds, loss="mae", outer=3, rng=cb.RRandom(1))
    separate = [cb.cross_validate(fit, folds, "mae") for fit in fits]
    assert result.table["cv"].tolist() == pytest.approx([single.risk for single in separate])
    assert result.table["se"].tolist() == pytest.approx([single.se for single in separate])
    assert result.fold_losses.iloc[:, 1].tolist() == pytest.approx(separate[1].fold_table["mae"].tolist())
    assert result.outer.optimistic == pytest.approx(min(single.risk for single in separate))


def test_folds_are_drawn_once_and_not_at_all_on_error(fits):
    actual, reference = cb.RRandom(1), cb.RRandom(1)
    with pytest.raises(cb.InputError, match="no standard error"):
        cb.select(fits, loss="rmse", rule="one_se", rng=actual)
    cb.select(fits, None, "bic", rng=actual)
    assert (cb.select(fits, rng=actual).folds == cb.cross_validate(fits[0], rng=reference).folds).all()
    assert (actual.random_seed == reference.random_seed).all()


def test_cp_takes_its_variance_from_the_largest_candidate(fits):
    variance = fits[2].deviance / 27
    expected = [fit.deviance / variance + 2 * fit.rank - 32 for fit in fits]
    assert cb.select(fits, None, "cp").table["cp"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("given", ["one frame", "own frames", "data"])
def test_candidates_are_scored_on_the_rows_complete_for_all(cars, given):
    incomplete = cars.assign(hp=cars.hp.mask(cars.index < 2), drat=cars.drat.mask(cars.index == 9))
    frames = {
        "one frame": [incomplete] * 3,
        "own frames": [cars, incomplete[2:][::-1], incomplete],
        "data": [cars] * 3,
    }
    fits = [cb.lm(formula, frame) for formula, frame in zip(FORMULAS, frames[given], strict=True)]
    with pytest.warns(cb.CvbridgeWarning, match="3 rows .* leaving 29") as caught:
        result = cb.select(fits, LABELS, data=incomplete if given == "data" else None)
    assert len(caught) == 1
    complete = incomplete.dropna()
    expected = cb.select([cb.lm(formula, complete) for formula in FORMULAS], LABELS[complete.index])
    pd.testing.assert_frame_equal(result.table, expected.table)


def test_larger_is_better(fits):
    by_error = cb.select(fits, LABELS, rule="one_se")
    r2 = cb.select(fits, LABELS, loss="r2")
    assert r2.chosen == r2.table["cv"].idxmax() == by_error.table["cv"].idxmin()
    assert r2.table["difference"].tolist() == pytest.approx((r2.table["cv"].max() - r2.table["cv"]).tolist())
    assert "se" not in r2.table
    gain = cb.select(fits, LABELS, loss=lambda y, p: -((y - p) ** 2), larger_is_better=True, rule="one_se")
    assert gain.chosen == by_error.chosen
    pd.testing.assert_frame_equal(gain.table.assign(cv=-gain.table["cv"]), by_error.table)


def test_one_se_rules_order_candidates_by_size():
    auto = load_dataset("ISLR", "Auto")
    fits = [cb.lm("mpg ~ poly(horsepower, i)", auto, env={"i": i}) for i in (7, 5, 2, 1)]
    table = cb.select(fits, "loo").table
    assert table.index[0] == table["cv"].idxmin() == "mpg ~ poly(horsepower, i), i = 7"
    thresholds = {"one_se": table["se"].iloc[0], "one_se_paired": table["difference_se"]}
    for rule, threshold in thresholds.items():
        assert (
            cb.select(fits, "loo", rule=rule).chosen
            == table["size"][table["difference"] <= threshold].idxmin()
        )


def test_the_oracle_has_the_least_true_risk():
    truth = cb.LinearTruth({"a": 1, "b": 0.2, "c": 0})
    data = truth.draw(30, cb.RRandom(1))
    fits = {terms: cb.lm(f"y ~ {terms}", data) for terms in ("1", "a", "a + b", "a + b + c")}
    errors = [fit.coef.sub(pd.Series(truth.coef), fill_value=0) for fit in fits.values()]
    risks = [1 + (error**2).sum() for error in errors]
    result = cb.select(fits, "loo", "oracle", truth=truth)
    assert result.table["oracle"].tolist() == pytest.approx(risks)
    assert result.best is result.oracle is list(fits.values())[np.argmin(risks)]
    by_r2 = cb.select(fits, None, "oracle", truth=truth, loss="r2", rng=cb.RRandom(1))
    assert by_r2.chosen == result.chosen


def test_candidate_with_non_finite_loss_is_reported_and_skipped(cars):
    fits = [cb.lm("am ~ wt", cars), cb.glm("am ~ wt", cars, "binomial")]
    with pytest.warns(cb.CvbridgeWarning, match=r"not finite for 'lm\(am ~ wt\)'"):
        result = cb.select(fits, LABELS, loss="log_loss")
    assert result.best is fits[1]
    assert list(result.choices) == ["cv"], "A density and a probability have no comparable AIC."


@pytest.mark.parametrize("fit_components", [cb.pls, cb.pcr])
def test_component_model_is_valid_candidate(cars, fits, fit_components):
    fit = fit_components("mpg ~ .", cars, ncomp=2, scale=True)
    table = cb.select([fits[0], fit], LABELS).table
    assert table["cv"].iloc[1] == pytest.approx(cb.cross_validate(fit, LABELS).risk)
    assert table["size"].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fits, d: cb.select([]), "no candidates"),
        (lambda fits, d: cb.select(fits[0]), "list of fitted models"),
        (lambda fits, d: cb.select(FORMULAS), "Fit the formula first"),
        (lambda fits, d: cb.select(fits, criterion="AIC"), "Did you mean 'aic'"),
        (lambda fits, d: cb.select(fits, None), "needs folds"),
        (lambda fits, d: cb.select(fits, criterion="oracle"), "needs truth"),
        (lambda fits, d: cb.select(fits, criterion="bic", rule="one_se"), "only criterion='cv'"),
        (lambda fits, d: cb.select(fits, larger_is_better=True), "smaller mean squared error"),
        (lambda fits, d: cb.select(fits, 2, outer=True), "at least 3 folds"),
        (lambda fits, d: cb.select([*fits, cb.lm("log(mpg) ~ wt", d)]), "different responses"),
        (lambda fits, d: cb.select([*fits, cb.glm("mpg ~ wt", d, "Gamma")], 4, "cp"), "least-squares"),
        (lambda fits, d: cb.select([*fits, cb.glm("mpg ~ wt", d, "Gamma")], loss="deviance"), "scales"),
        (lambda fits, d: cb.select([cb.lm("mpg ~ wt", d[:9]), cb.lm("mpg ~ hp", d[9:])]), "share fewer"),
        (lambda fits, d: cb.select([cb.lm("mpg ~ factor(carb)", d)], "loo"), r"candidate 'mpg ~ factor"),
    ],
)
def test_invalid_arguments(fits, cars, call, message):
    with pytest.raises(cb.InputError, match=message):
        call(fits, cars)


RESULTS = {
    "select": lambda fits, **options: cb.select(fits, LABELS, rule="one_se", **options),
    "select by BIC": lambda fits, **options: cb.select(fits, None, "bic", **options),
    "best_subsets": lambda fits, **options: cb.best_subsets(fits[2], None, LABELS, rule="one_se", **options),
    "step": lambda fits, **options: cb.step(fits[2], **options),
}


@pytest.mark.parametrize("name", RESULTS)
def test_results_print_pickle_plot_and_run_in_parallel(fits, name):
    from joblib import parallel_config
    from matplotlib.figure import Figure

    result = RESULTS[name](fits, outer=LABELS)
    assert f"{result.outer.risk:.7g}" in repr(result)
    with parallel_config("threading"):
        copy = pickle.loads(pickle.dumps(RESULTS[name](fits, outer=LABELS, n_jobs=2)))
    assert json.dumps(copy.to_dict(), allow_nan=False) == json.dumps(result.to_dict())
    ax = Figure().subplots()
    assert result.plot(ax) is ax
    drawn = [np.asarray(values, float).tolist() for values in ax.lines[0].get_data()]
    assert result.table[{"step": "AIC", "select by BIC": "bic"}.get(name, "cv")].tolist() in drawn


def test_a_series_names_its_fits_by_its_index():
    cars = load_dataset("datasets", "mtcars")
    fits = [cb.lm("mpg ~ wt", cars), cb.lm("mpg ~ wt + hp", cars)]
    assert cb.select(pd.Series(fits, ["small", "large"]), "loo").chosen == "large"
    assert cb.select(pd.Series(fits), "loo").chosen == "mpg ~ wt + hp"


@pytest.mark.parametrize("name", ["select", "best_subsets"])
def test_auc_of_leave_one_out_uses_pairs(cars, name):
    fit = cb.lm("am ~ qsec", cars)
    options = {"folds": "loo", "loss": "auc"}
    result = cb.select([fit], **options) if name == "select" else cb.best_subsets(fit, **options)
    assert result.table["cv"].item() == pytest.approx(cb.cross_validate(fit, **options).risk)
    assert "leave-pair-out" in result.splits.description

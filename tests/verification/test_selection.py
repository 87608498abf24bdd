"""`verify` of `select`, `best_subsets`, `step` and `pls_components`."""

from dataclasses import replace

import numpy as np
import pytest
from r_answers import load_dataset
from sklearn.model_selection import TimeSeriesSplit

import cvbridge as cb
from cvbridge.compat.leaps import branch_and_bound
from cvbridge.compat.step.search import StepSearch
from cvbridge.inference import comparison
from cvbridge.verification import r_side

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]

CARS = load_dataset("datasets", "mtcars").assign(w=np.resize([1, 2, 0, 3], 32))
FORMULA = "mpg ~ wt + hp + qsec + drat + disp"
TRUTH = cb.LinearTruth({"a": 1, "b": 0.2})


def fit_candidates():
    return [cb.lm(formula, CARS) for formula in ("mpg ~ wt", "mpg ~ poly(wt, 2) + hp", FORMULA)]


def fit_logistic_candidates():
    return [cb.glm(f"vs ~ {terms}", CARS, "binomial") for terms in ("wt", "wt + drat")]


CASES = {
    "select": lambda: cb.select(fit_candidates(), 4, outer=3),
    "select by BIC": lambda: cb.select(fit_candidates(), None, "bic", outer=3),
    "select with groups": lambda: cb.select(
        fit_candidates(),
        cb.Folds.v_fold(3, repeats=2, groups=np.arange(32) // 2),
        rule="one_se_paired",
        loss="mae",
        outer=2,
    ),
    "select on time series": lambda: cb.select(fit_candidates(), TimeSeriesSplit(2), rule="one_se"),
    "select by AUC": lambda: cb.select(fit_logistic_candidates(), 3, loss="auc"),
    "select by a user's score": lambda: cb.select(
        fit_logistic_candidates(), 3, loss=lambda y, p: -abs(y - p), larger_is_better=True, outer=True
    ),
    "select with components": lambda: cb.select(
        [cb.lm("mpg ~ wt", CARS), cb.pcr(FORMULA, CARS, 2)], 3, outer=2
    ),
    "select by the oracle": lambda: cb.select(
        [cb.lm(f"y ~ {terms}", TRUTH.draw(20, cb.RRandom(1))) for terms in ("a", "a + b")],
        None,
        "oracle",
        truth=TRUTH,
    ),
    "subsets": lambda: cb.best_subsets(FORMULA, CARS, 4, outer=3),
    "subsets by Cp": lambda: cb.best_subsets(
        FORMULA, CARS, None, "cp", method="backward", min_size=0, outer=2
    ),
    "subsets with weights and offset": lambda: cb.best_subsets(
        "mpg ~ poly(hp, 2) + wt + qsec + offset(drat)",
        CARS,
        3,
        weights="w",
        force_in="qsec",
        method="forward",
    ),
    "subsets without intercept": lambda: cb.best_subsets(
        "mpg ~ 0 + wt + hp + qsec", CARS, 3, weights="carb", max_size=2
    ),
    "subsets with aliasing": lambda: cb.best_subsets(
        "mpg ~ wt + I(2 * wt) + hp + I(0 + (carb == 8))", CARS, 3
    ),
    "step": lambda: cb.step(cb.lm("mpg ~ gear", CARS), "~ . + hp * wt + poly(qsec, 2)", outer=3),
    "step with weights": lambda: cb.step(cb.lm(FORMULA, CARS, weights="w"), {"lower": "~ disp"}, k=3),
    "step of a GLM": lambda: cb.step(
        cb.glm("carb ~ wt + hp + drat", CARS, "poisson"), outer=2, loss="deviance"
    ),
    "step with missing values": lambda: cb.step(
        cb.lm("mpg ~ 1", CARS.assign(hp=CARS.hp.mask(CARS.index < 2))), "~ hp + wt", 5, "forward"
    ),
    "step of glm_nb": lambda: cb.step(cb.glm_nb("Days ~ Sex + Eth", load_dataset("MASS", "quine"))),
    "step of one response": lambda: cb.step(
        cb.lm("cbind(mpg, qsec) ~ wt + hp + drat", CARS).responses["qsec"]
    ),
    "subsets of one response": lambda: cb.best_subsets(
        cb.lm("cbind(mpg, qsec) ~ wt + hp", CARS).responses["qsec"], None, 3
    ),
    "subsets with an exact fit": lambda: cb.best_subsets("I(wt + hp) ~ wt + hp + qsec + drat", CARS, 3),
    "components": lambda: cb.pls_components(cb.pls(FORMULA, CARS, 3, scale=True), 4, rule="one_se"),
    "components by RMSE": lambda: cb.pls_components(cb.pcr(FORMULA, CARS, 2), cb.Folds.pls(3), "rmse"),
}


def compute_case(name):
    cb.set_seed(1, "Rejection")
    return CASES[name]()


def list_mismatches(result):
    return [entry.quantity for entry in cb.verify(result).comparisons if not entry.ok]


@pytest.mark.parametrize("name", CASES)
def test_r_agrees_with_nothing_unchecked(name):
    verification = cb.verify(compute_case(name))
    assert verification.ok, verification
    assert not verification.unchecked


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("select", ["size", "aic", "bic", "cp"]),
        ("subsets", ["train", "rss", "r2", "adj_r2", "aic", "bic", "cp"]),
    ],
)
def test_perturbed_table_fails(name, columns):
    result = compute_case(name)
    scores, curve = result.scores, result.scores.curve
    paired = ["se", "difference", "difference_se", "p_value"]
    vars(curve)["risk"] = curve.risk * (1 + 1e-6)
    vars(curve)["comparison"] = replace(
        curve.comparison, **{column: getattr(curve.comparison, column) * (1 + 1e-6) for column in paired}
    )
    scores.columns.update({column: scores.columns[column] * (1 + 1e-6) for column in columns})
    assert set(list_mismatches(result)) == {"cv", *paired, *columns}


@pytest.mark.parametrize("name", ["select", "subsets"])
def test_wrong_choices_fail(name, monkeypatch):
    result = compute_case(name)
    assert list_mismatches(replace(result, position=result.position - 1)) == ["chosen"]
    choose = type(result.scores).choose
    monkeypatch.setattr(type(result.scores), "choose", lambda *arguments: choose(*arguments) - 1)
    monkeypatch.setattr(comparison.PairedComparison, "choose_one_se", lambda self, paired: -1)
    expected = {
        f"choice by {criterion}" for criterion in ("aic", "bic", "cp", "cv, one_se", "cv, one_se_paired")
    }
    assert expected <= set(list_mismatches(result))


@pytest.mark.parametrize("name", ["select by BIC", "subsets", "step"])
def test_perturbed_outer_risk_fails(name):
    result = compute_case(name)
    estimates = {field: getattr(result.outer, field) * (1 + 1e-6) for field in ("risk", "se", "optimistic")}
    out_of_fold = replace(result.outer.out_of_fold, predictions=result.outer.out_of_fold.predictions + 1e-5)
    perturbed = replace(result, outer=replace(result.outer, out_of_fold=out_of_fold, **estimates))
    assert set(list_mismatches(perturbed)) == {
        f"outer {field}" for field in (*estimates, "held-out predictions")
    }


def test_suboptimal_subset_search_fails(monkeypatch):
    """Without its tree, the exhaustive search returns the forward search's subsets."""
    monkeypatch.setattr(
        branch_and_bound.BranchAndBound, "_expand_nodes", lambda self, nodes: nodes.take(slice(0))
    )
    result = cb.best_subsets("mpg ~ . - w", CARS, np.arange(32) % 3, max_size=4)
    mismatches = {name.partition(" of size")[0] for name in list_mismatches(result)}
    assert {"subsets", "held-out predictions", "cv"} <= mismatches


def test_wrong_step_search_fails(monkeypatch):
    run = StepSearch.run
    monkeypatch.setattr(
        StepSearch, "run", lambda self, *arguments: run(replace(self, max_steps=1), *arguments)
    )
    assert "steps" in list_mismatches(cb.step(cb.lm("mpg ~ . - w", CARS)))


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_subsets_are_searched_by_definition_without_leaps(method, monkeypatch):
    monkeypatch.setattr(r_side, "has_package", lambda name: False)
    verification = cb.verify(cb.best_subsets(FORMULA, CARS, "am", method=method))
    assert verification.ok, verification
    assert "R lacks leaps" in verification.unchecked[0]


def test_saturating_step_search_is_listed_as_unchecked():
    verification = cb.verify(cb.step(cb.lm("mpg ~ 1", CARS[:4]), "~ hp + wt + qsec + disp + drat", k=0.1))
    assert verification.ok, verification
    assert verification.unchecked[0].startswith("the search.")


def test_information_criteria_of_exact_fit_are_listed_as_unchecked():
    data = CARS.assign(y=CARS.wt + CARS.hp)
    verification = cb.verify(
        cb.select([cb.lm(f"y ~ {terms}", data) for terms in ("wt", "wt + hp", "wt * hp")], "am")
    )
    assert verification.ok, verification
    assert verification.unchecked[0].startswith("AIC, BIC and Cp")


@pytest.mark.r_package("glmnet")
def test_each_candidate_keeps_its_own_tolerance():
    result = cb.select([cb.lm("mpg ~ wt", CARS), cb.glmnet(FORMULA, CARS).with_lambda(0.5)], "am")
    assert cb.verify(result).ok
    result.scores.curve.out_of_fold.predictions[:] *= 1 + 1e-9
    assert list_mismatches(result) == ["held-out predictions of lm(mpg ~ wt)"]

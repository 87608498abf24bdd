"""`verify` passes correct results, and reports the first stage at which a wrong result differs from R."""

import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb
from cvbridge.inference.risk import Risk
from cvbridge.verification import r_side

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]

D = pd.read_csv(Path(__file__).parents[1] / "datasets" / "small.csv")
GAP = D.assign(x=D.x.where(D.index != 2))
CARS = load_dataset("datasets", "mtcars")
ODD = pd.DataFrame(
    {"sale price": D.y, "a`b": D.x, 'z"); stop("': D.z, "größe": ["a", "B", "NA"] * 4, "flag": D.b == 1}
)
THIRDS = [1, 2, 3] * 4
TRUTH = cb.LinearTruth({"(Intercept)": 1, "z": 0.2, "x": 1}, mean=[6, 7], cov=[[4, 1], [1, 9]], sigma=0.5)
F = cb.Folds


def fit_linear():
    return cb.lm("y ~ x", D)


def fit_logistic():
    return cb.glm("b ~ x", D, "binomial")


def fit_quine():
    return cb.glm_nb("Days ~ Sex + Age", load_dataset("MASS", "quine"))


def draw_sample(n, rng):
    x = rng.runif(n, 1, 12)
    return {"x": x, "y": x + rng.rnorm(n)}


RESULTS = {
    "aliased": lambda: cb.lm("y ~ x + I(2*x) + g", D, subset="x > 1", weights="w", offset=D.z / 9),
    "outside vectors": lambda: cb.lm("y ~ . + v", D[["y", "x"]], weights=D.w, env={"v": D.z}),
    "odd names": lambda: cb.lm("sale.price ~ .", ODD, contrasts={"größe": "contr.sum"}),
    "C locale": lambda: cb.lm("`sale price` ~ größe", ODD, collation="C"),
    "after the C locale": lambda: cb.lm("`sale price` ~ größe", ODD),
    "responses": lambda: cb.lm("cbind(y, z) ~ poly(x, 2)", GAP),
    "one of the responses": lambda: cb.cv_glm(D, cb.lm("cbind(y, z) ~ x", D).responses["z"], K=3),
    "perfect": lambda: cb.cv_glm(D, cb.glm("I(x / 3) ~ x", D), K=3),
    "removed text": lambda: cb.cv_glm(D, cb.glm("y ~ . - g - w", D), K=3),
    "empty dot": lambda: cb.lm("y ~ .", D[["y"]]),
    "text as classes": lambda: cb.cv_glm(D[:11], cb.glm("g ~ x", D[:11], "binomial"), K=2),
    "computed classes": lambda: cb.holdout_risk(cb.glm("ifelse(b, 'Y', 'n') ~ x", D, "binomial"), D[:5]),
    "no column": lambda: cb.lm("y ~ 0", D),
    "ill-conditioned": lambda: cb.cv_glm(CARS, cb.glm("mpg ~ poly(hp, 7, raw = TRUE)", CARS), K=8),
    "counts": lambda: cb.cross_validate(cb.glm("cbind(w, z) ~ x", D, "binomial", "cloglog"), 3, "deviance"),
    "power link": lambda: cb.glm("y ~ x", D, "quasi(power(1/3), mu)"),
    "fixed theta": lambda: cb.glm("z ~ x", D, "negative.binomial", theta=4),
    "glm_nb": lambda: cb.cv_glm(load_dataset("MASS", "quine"), fit_quine(), K=3),
    "glm_nb by refits": lambda: cb.cross_validate(fit_quine(), 2),
    "glm_nb from a theta": lambda: cb.cv_glm(
        data := load_dataset("MASS", "quine"), cb.glm_nb("Days ~ Sex + Age", data, init_theta=9), K=3
    ),
    "subsets of a glm_nb": lambda: cb.step(
        cb.glm_nb("Days ~ Sex + Age + Eth", load_dataset("MASS", "quine"))
    ),
    "leave-one-out": lambda: cb.cv_glm(D, cb.glm("y ~ bs(x, df = k)", D, weights="w", env={"k": 4})),
    "changed K": lambda: cb.cv_glm(D, fit_logistic(), "misclassification", K=5),
    "Rounding": lambda: cb.cv_glm(
        D, cb.glm("g == 'a' ~ z", D, "binomial"), K=2, rng=cb.RRandom(3, "Rounding")
    ),
    "Python's functions": lambda: cb.cv_glm(
        D, cb.glm("y ~ f(x, by = 2)", D, env={"f": lambda x, by: x**by}), lambda y, p: abs(y - p).max(), K=3
    ),
    "repeats": lambda: cb.cross_validate(fit_linear(), F.v_fold(3, repeats=2, strata="b"), "rmse"),
    "groups": lambda: cb.cross_validate(fit_linear(), F.v_fold(2, groups="w"), "mae"),
    "Monte Carlo": lambda: cb.cross_validate(fit_linear(), F.monte_carlo(3, 0.7), "r2"),
    "validation": lambda: cb.cross_validate(fit_logistic(), F.validation(8, strata=True), "log_loss"),
    "the rule of cv": lambda: cb.cross_validate(fit_logistic(), F.cv(5, repeats=2), "auc"),
    "labels": lambda: cb.cross_validate(
        cb.glm("factor(b) ~ x", D, "binomial"), THIRDS, cb.misclassification(0.3)
    ),
    "resubstitution": lambda: cb.resubstitution_risk(cb.lm("y ~ x", GAP, subset="z > 1")),
    "holdout": lambda: cb.holdout_risk(cb.lm("log(y) ~ ns(x, 2)", D[4:]), GAP[:4], "mae"),
    "exact true risk": lambda: cb.true_risk(fit_linear(), TRUTH),
    "true risk of PLS": lambda: cb.true_risk(cb.pls("y ~ x + z", D, 1, scale=True), TRUTH),
    "simulated true risk": lambda: cb.true_risk(fit_linear(), TRUTH, "mae"),
    "sampled truth": lambda: cb.true_risk(fit_linear(), draw_sample),
    "F-test": lambda: cb.f_test(cb.lm("mpg ~ wt + hp + I(2 * hp)", CARS), 5),
    "weighted F-test": lambda: cb.f_test(cb.lm("mpg ~ wt", CARS, weights="carb - 1"), 3),
    "F-tests": lambda: cb.f_test(cb.lm("cbind(y, z) ~ x", D), "loo"),
    "F-test of a spline": lambda: cb.f_test(cb.lm("mpg ~ ns(wt, 3)", CARS), 4, draws=9),
    "F-test of PLS": lambda: cb.f_test(cb.pls("cbind(mpg, qsec) ~ .", CARS, 2, scale=True), 4, draws=9),
    "PLS": lambda: cb.pls("mpg ~ factor(cyl) + .", CARS, 6),
    "PLS with contrasts": lambda: cb.pls("y ~ x + g", D, 2, contrasts={"g": "contr.helmert"}),
    "PLS in folds": lambda: cb.cross_validate(cb.pls("y ~ x + z + g", D, 2), F.pls(3)),
    "components": lambda: cb.pls_components(cb.pls("mpg ~ .", CARS, 3, scale=True), 3),
    "selection": lambda: cb.select([fit_linear(), cb.lm("y ~ x + z", GAP)], 3),
    "selection by BIC": lambda: cb.select([fit_linear(), cb.lm("y ~ z", D)], None, "bic"),
    "subsets": lambda: cb.best_subsets("mpg ~ .", CARS, 4, max_size=3, weights="carb"),
}


def compute_result(name):
    cb.set_seed(1, "Rejection")
    return RESULTS[name]()


@pytest.mark.parametrize("name", RESULTS)
def test_r_agrees(name):
    result, stream = compute_result(name), cb.get_random_seed()
    with warnings.catch_warnings(action="error"):
        verification = cb.verify(result)
    assert verification.ok, verification
    assert np.array_equal(cb.get_random_seed(), stream)
    simulated = ("simulated", "sampled", "F-test of", "one of")
    assert bool(verification.unchecked) == name.startswith(simulated), verification


def test_report_has_both_values_and_serialises():
    cb.set_seed(1, "Rejection")
    verification = cb.verify(pickle.loads(pickle.dumps(cb.cv_glm(D, cb.glm("y ~ x", D), K=3))))
    row = pickle.loads(pickle.dumps(verification)).to_frame().loc["delta"]
    assert [row["python"], row["r"]] == pytest.approx([0.5039217614] * 2, abs=1e-10)
    assert row["difference"] <= row["tolerance"] == 1e-10
    assert json.loads(json.dumps(verification.to_dict(), allow_nan=False))["reference"] == "boot::cv.glm"
    assert repr(verification).endswith("Python and R agree.")


def perturb_folds(result):
    splits = replace(result.splits, state=cb.RRandom(2).state)
    return replace(result, out_of_fold=replace(result.out_of_fold, splits=splits))


def perturb_design(result):
    design = result.fit.design
    return replace(result, fit=replace(result.fit, design=replace(design, x=design.x * (1 + 1e-6))))


def perturb_predictions(result):
    return replace(
        result, out_of_fold=replace(result.out_of_fold, predictions=result.out_of_fold.predictions + 1e-6)
    )


def perturb_estimate(result):
    return (
        replace(result, s_train=result.s_train * (1 + 1e-8))
        if hasattr(result, "s_train")
        else (replace(result, risk=result.risk + 1e-7))
    )


@pytest.mark.parametrize(
    "compute",
    [
        lambda: cb.cv_glm(D, cb.glm("y ~ x", D), K=3),
        lambda: cb.cross_validate(fit_linear(), 3),
        lambda: cb.f_test(fit_linear(), 3),
        lambda: cb.cv_lm(D, cb.lm("y ~ x", D, weights="w"), seed=None),
    ],
    ids=["cv_glm", "cross_validate", "f_test", "cv_lm with a fault of R's"],
)
def test_a_perturbed_result_fails_at_its_stage(compute):
    cb.set_seed(1)
    result = compute()
    stages = {
        "folds": perturb_folds,
        "design": perturb_design,
        "fit": perturb_predictions,
        "cost": perturb_estimate,
    }
    for stage, perturb in stages.items():
        verification = cb.verify(perturb(result))
        assert (verification.ok, bool(verification), verification.stage) == (False, False, stage)
        assert f"first differ in the {stage}" in repr(verification)


@pytest.mark.parametrize(
    ("name", "factor"), [("holdout", 1e-8), ("exact true risk", 1e-8), ("simulated true risk", 0.05)]
)
def test_a_perturbed_risk_fails(name, factor):
    risk = compute_result(name)
    perturbed = Risk(risk * (1 + factor), risk.kind, risk.fit, risk.loss, risk.against, risk.se)
    assert cb.verify(perturbed).stage == "cost"


def test_a_perturbed_candidate_is_named():
    result = compute_result("components")
    perturbed = replace(result.out_of_fold, predictions=result.out_of_fold.predictions * [1, 1, 1 + 1e-8, 1])
    assert cb.verify(replace(result, out_of_fold=perturbed)).mismatch.quantity.endswith("of ncomp 2")


def test_cv_glm_bugs_are_explained():
    verification = cb.verify(cb.cv_glm(GAP, fit_linear()))
    assert verification.ok
    assert verification.to_frame().loc["delta", "r"] == pytest.approx(0.627770269, abs=1e-9)
    assert "1 incomplete row" in verification.notes[0]
    assert "NaN for a fit of lm" in verification.notes[1]


def test_mismatch_from_r_poly_fails_with_explanation():
    verification = cb.verify(cb.lm("mpg ~ poly(horsepower, 18)", load_dataset("ISLR", "Auto")))
    assert verification.stage == "design"
    assert "loses digits" in verification.notes[0]


def test_a_mismatch_at_a_tie_is_explained():
    tied = cb.cv_binary(cb.glm("y ~ 1", {"y": [0, 1] * 3}, "binomial"), [1, 1, 2, 2, 3, 3])
    assert "decides its class" in cb.verify(replace(tied, risk=0.25)).notes[-1]


def test_verify_is_thread_safe():
    results = [cb.cv_glm(D, fit_linear(), K=3, rng=cb.RRandom(seed)) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(cb.verify, results))


def test_an_empty_fold_is_explained():
    rows = CARS[:13]
    results = (cb.cv_glm(rows, cb.glm("mpg ~ wt", rows), K=6, rng=cb.RRandom(seed)) for seed in range(200))
    verification = cb.verify(next(r for r in results if len(set(r.folds)) < r.folds.max()))
    assert verification.ok
    assert verification.reference == "glm in each fold"


DAAG = {
    "agrees: cv.lm": lambda: cb.cv_lm(D, "y ~ poly(x, 2)", m=4, seed=7),
    "1 incomplete row": lambda: cb.cv_lm(GAP, "y ~ x", seed=None),
    "10.71035787 in R. cv.lm adds its own columns": lambda: cb.cv_lm(D[["x", "z", "y"]], "y ~ ."),
    "without the weights": lambda: cb.cv_lm(D, cb.lm("y ~ x", D, weights="w")),
    "agrees: a factor": lambda: cb.cv_binary(cb.glm("g ~ y", D[:11], "binomial"), THIRDS[:11]),
    "two levels": lambda: cb.cv_binary(cb.glm("g ~ y", D, "binomial"), THIRDS),
    "agrees: CVbinary": lambda: cb.cv_binary(fit_logistic(), nfolds=6, rng=cb.RRandom(1)),
    "logit link, not probit": lambda: cb.cv_binary(cb.glm("b ~ x", D, "binomial", "probit"), THIRDS),
    "0.6666666667 in Python and 0 in R": lambda: cb.cv_binary(cb.glm("I(y > 7) ~ z", D, "binomial"), THIRDS),
}


@pytest.mark.daag
@pytest.mark.parametrize("note", DAAG)
def test_daag_agrees_or_its_bug_is_explained(note):
    verification = cb.verify(DAAG[note]())
    assert verification.ok, verification
    assert not verification.unchecked
    if note.startswith("agrees"):
        assert (verification.reference[:6], verification.notes) == ("DAAG::", ())
    else:
        assert note in verification.notes[0]


@pytest.mark.parametrize("note", DAAG)
def test_missing_daag_is_reported_and_r_refits(note, monkeypatch):
    monkeypatch.setattr(r_side, "has_package", lambda name: name != "DAAG")
    verification = cb.verify(DAAG[note]())
    assert verification.ok, verification
    assert "Not checked: DAAG::" in repr(verification)
    assert "R lacks DAAG" in verification.unchecked[0]


def test_a_missing_fitter_is_named(monkeypatch):
    monkeypatch.setattr(r_side, "has_package", lambda name: False)
    with pytest.raises(cb.RError, match=r'install.packages\("pls"\)'):
        cb.verify(compute_result("PLS"))


def test_what_r_cannot_compute_is_refused():
    class Mean:
        def fit(self, X, y):
            self.mean = y.mean()

        def predict(self, X):
            return np.full(len(X), self.mean)

    with pytest.raises(cb.InputError, match="R cannot fit a Mean"):
        cb.verify(cb.cross_validate(Mean(), 3, X=D[["x"]], y=D.y))
    with pytest.raises(cb.InputError, match="Pass the whole result"):
        cb.verify(cb.cv_glm(D, fit_linear()).delta)


def test_identical_labels_are_counted():
    shown = cb.verify(cb.cv_glm(GAP, cb.glm("y ~ x", GAP), K=4)).to_frame()
    assert shown.loc[["rows used", "folds"], ["python", "r"]].eq("11 values").all(axis=None)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("am ~ wt + qsec + mpg", "binomial"), ("am ~ .", "binomial"), ("hp ~ factor(seq_along(hp))", "poisson")],
)
def test_deviance_near_zero_is_judged_by_its_rounding_error(formula, family):
    fit = cb.glm(formula, CARS.select_dtypes("number"), family)
    assert cb.verify(fit)
    assert not cb.verify(replace(fit, solution=replace(fit.solution, deviance=fit.deviance + 1e-10)))

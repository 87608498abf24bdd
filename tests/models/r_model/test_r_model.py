"""`r_model`, against the same calls written in R."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r_answers import load_dataset

import cvbridge as cb

pytestmark = pytest.mark.live
needs_mgcv, needs_lme4, needs_rpart = (pytest.mark.r_package(name) for name in ("mgcv", "lme4", "rpart"))

_FOLD_LOOP = """function(d, folds, fit, predict) {
  predictions <- numeric(nrow(d))
  for (k in unique(folds)) {
    set.seed(1)
    model <- eval(str2lang(fit), list(train = d[folds != k, ]))
    predictions[folds == k] <- eval(str2lang(predict), list(model = model, test = d[folds == k, ]))
  }
  predictions
}"""


@pytest.fixture(scope="module")
def cars():
    return load_dataset("datasets", "cars")


@needs_mgcv
def test_cv_glm_equals_boot_on_a_gam(r):
    d = load_dataset("MASS", "mcycle")
    expected = r.call(
        """function(d) {
          fit <- mgcv::gam(accel ~ s(times), data = d, method = "REML")
          fit$call[[1L]] <- quote(mgcv::gam)
          set.seed(3)
          list(delta = boot::cv.glm(d, fit, K = 5)$delta, coef = coef(fit), df = attr(logLik(fit), "df"))
        }""",
        d,
    )
    fit = cb.r_model("mgcv::gam", "accel ~ s(times)", d, method="REML")
    assert_allclose(cb.cv_glm(d, fit, K=5, rng=cb.RRandom(3)).delta, expected["delta"], rtol=1e-10)
    pd.testing.assert_series_equal(fit.coef, expected["coef"], rtol=1e-10, check_index_type=False)
    assert fit.complexity == pytest.approx(expected["df"])
    assert "s(times)" in fit.summary()


@pytest.mark.parametrize(
    ("function", "formula", "dataset_name", "arguments", "r_arguments", "prediction"),
    [
        (
            "MASS::rlm",
            "dist ~ speed",
            "datasets/cars",
            {"method": "MM"},
            "method = 'MM'",
            "predict(model, test)",
        ),
        (
            "loess",
            "dist ~ speed",
            "datasets/cars",
            {"surface": "direct"},
            "surface = 'direct'",
            "predict(model, test)",
        ),
        ("MASS::lda", "type ~ glu + bmi", "MASS/Pima.tr", {}, "", "predict(model, test)$posterior[, 'Yes']"),
        pytest.param(
            "rpart::rpart",
            "type ~ .",
            "MASS/Pima.tr",
            {"control": {"cp": 0.03}},
            "cp = 0.03",
            "predict(model, test)[, 'Yes']",
            marks=needs_rpart,
        ),
        pytest.param(
            "rpart::rpart",
            "low ~ lwt + age",
            "MASS/birthwt",
            {"method": "class"},
            "method = 'class'",
            "predict(model, test)[, '1']",
            marks=needs_rpart,
        ),
        pytest.param(
            "rpart::rpart",
            "log(dist) ~ speed",
            "datasets/cars",
            {},
            "",
            "predict(model, test)",
            marks=needs_rpart,
        ),
        pytest.param(
            "lme4::lmer",
            "Reaction ~ Days + (1 | Subject)",
            "lme4/sleepstudy",
            {},
            "",
            "predict(model, test)",
            marks=needs_lme4,
        ),
        pytest.param(
            "lme4::glmer",
            "cbind(incidence, size - incidence) ~ period + (1 | herd)",
            "lme4/cbpp",
            {"family": "binomial"},
            "family = binomial",
            "predict(model, test, type = 'response', allow.new.levels = TRUE)",
            marks=needs_lme4,
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*failed to converge")
def test_predictions_equal_a_loop_in_r(
    r, function, formula, dataset_name, arguments, r_arguments, prediction
):
    d = load_dataset(*dataset_name.split("/"))
    folds = np.arange(len(d)) % 3
    r_call = f"{function}({formula}, data = train{r_arguments and ', '}{r_arguments})"
    result = cb.cross_validate(cb.r_model(function, formula, d, **arguments), folds)
    assert_allclose(result.predictions, r.call(_FOLD_LOOP, d, folds, r_call, prediction), rtol=1e-10)


def test_glm_in_r_equals_native_glm_with_weights_subset_and_missing_values():
    d = load_dataset("MASS", "Pima.tr2").assign(w=lambda d: 1 + d["npreg"] % 3)
    formula = "type ~ ns(glu, df) + bmi + offset(age / 100)"
    options = {"family": "binomial(link = 'probit')", "weights": "w", "subset": "age < 60", "env": {"df": 2}}
    results = []
    for fit in (cb.r_model("glm", formula, d, **options), cb.glm(formula, d, **options)):
        with pytest.warns(cb.CvbridgeWarning, match="missing values dropped"):
            results.append(cb.cv_glm(d, fit, "deviance", K=3, rng=cb.RRandom(1)))
    assert_allclose(results[0].delta, results[1].delta, rtol=1e-8)
    assert results[0].fit.index.equals(results[1].fit.index)


def test_holdout_risk_predict_and_select_equal_native_lm(cars):
    train, test = cars[::2], cars[1::2]
    in_r, native = cb.r_model("lm", "log(dist) ~ speed", train), cb.lm("log(dist) ~ speed", train)
    assert cb.holdout_risk(in_r, test) == pytest.approx(cb.holdout_risk(native, test), rel=1e-10)
    new = pd.DataFrame({"speed": [10, None, 30]}, list("abc"))
    pd.testing.assert_series_equal(in_r.predict(new), native.predict(new), rtol=1e-10)
    selection = cb.select([in_r, native, cb.lm("log(dist) ~ 1", train)], 5, rng=cb.RRandom(1))
    scores = selection.table["cv"].to_numpy()
    assert scores[0] == pytest.approx(scores[1], rel=1e-10)


@needs_mgcv
def test_text_is_a_factor_in_a_smooth_but_not_inside_a_function(cars):
    d = cars.assign(group=list("abcde") * 10, number=cars["speed"].astype(str))
    as_text = cb.r_model("mgcv::gam", "dist ~ as.numeric(number) + s(group, bs = 're')", d)
    as_factor = cb.r_model("mgcv::gam", "dist ~ speed + s(group, bs = 're')", d.astype({"group": "category"}))
    assert_allclose(as_text.predict(d[3:5]), as_factor.fitted[3:5], rtol=1e-8)


@needs_lme4
def test_formula_argument_names_columns():
    d = load_dataset("lme4", "sleepstudy")
    lme = cb.r_model("nlme::lme", "Reaction ~ Days", d, random=cb.eval_r("~ 1 | Subject"))
    lmer = cb.r_model("lme4::lmer", "Reaction ~ Days + (1 | Subject)", d)
    assert_allclose(lme.predict(d[:3]), lmer.predict(d[:3]), rtol=1e-6)
    assert_allclose(lme.coef, lmer.coef, rtol=1e-6)


def test_names_labels_and_arguments_are_data(cars):
    code = "`); stop('evaluated'); (`"
    d = cars.assign(**{code: [code, '"; q() #'] * 25})
    fit = cb.r_model("function(formula, data, note) lm(formula, data)", "dist ~ .", d, note=code)
    assert_allclose(cb.cv_glm(d, fit, K=2, rng=cb.RRandom(1)).fit.fitted, cb.lm("dist ~ .", d).fitted)


def test_results_pickle_and_keep_their_own_data(cars):
    d = cars.copy()
    result = cb.cross_validate(cb.r_model("MASS::rlm", "dist ~ speed", d), np.arange(50) % 2)
    d["speed"] = 0
    restored = pickle.loads(pickle.dumps(result))
    assert_allclose(restored.fit.predict(cars), result.fit.fitted)
    assert cb.cross_validate(restored.fit, np.arange(50) % 2).risk == result.risk
    assert restored.fit.to_dict()["n"] == 50
    assert cb.eval_r("class(fit)[[1]]", fit=restored.fit.r_object) == "rlm"


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [("stop('invalid input')", cb.FitError, "invalid input"), ("quit(status = 3)", cb.RError, "status 3")],
)
def test_failure_names_the_fold_and_the_fit_survives(cars, statement, error, message):
    function = f"function(formula, data) {{ if (!25 %in% data$speed) {statement}; lm(formula, data) }}"
    fit = cb.r_model(function, "dist ~ speed", cars)
    with pytest.raises(error, match=f"(?s)without fold 2.*{message}"):
        cb.cross_validate(fit, np.arange(50) % 2 + 1)
    assert_allclose(fit.predict(cars), fit.fitted)


def test_warnings_name_their_folds(cars):
    function = "function(formula, data) { if (!25 %in% data$speed) warning('unstable'); lm(formula, data) }"
    with pytest.warns(cb.CvbridgeWarning, match=r"1 of 2 folds \(fold 2\) the fit made R warn: unstable"):
        cb.cross_validate(cb.r_model(function, "dist ~ speed", cars), np.arange(50) % 2 + 1)


@pytest.mark.parametrize(
    ("function", "formula", "arguments", "error", "message"),
    [
        ("absentPackage::fit", "dist ~ speed", {}, cb.RError, r'install.packages\("absentPackage"\)'),
        ("gamm4", "dist ~ speed", {}, cb.FitError, "package::gamm4"),
        ("lm", "dist ~ sped", {}, cb.FitError, "Did you mean 'speed'"),
        ("lm", "dist + speed", {}, cb.FormulaError, "response ~ terms"),
        ("dist ~ speed", "lm", {}, cb.InputError, "function comes before the formula"),
        ("lm", "dist ~ speed", {"offset": "speed"}, cb.InputError, r"offset\(...\) in the formula"),
        ("lm", "dist ~ v", {"env": {"v": np.arange(50)}}, cb.InputError, "v has a value for each"),
        ("lm", "dist ~ sqrt(speed - 5)", {}, cb.FitError, "predicts NA for row 1"),
        ("lm", "dist ~ speed", {"predict": "function(fit, newdata) 1"}, cb.FitError, "length 1 for 50 rows"),
        ("MASS::lda", "cut(dist, 3) ~ speed", {}, cb.FitError, "one number for each row"),
    ],
)
def test_invalid_call(cars, function, formula, arguments, error, message):
    with pytest.raises(error, match=message):
        cb.r_model(function, formula, cars, **arguments)


def test_loess_outside_its_range_names_the_fix(cars):
    with pytest.raises(cb.FitError, match='surface="direct"'):
        cb.cross_validate(cb.r_model("loess", "dist ~ speed", cars), np.arange(50) % 2)


@needs_mgcv
def test_unknown_deviance_and_verify_are_refused(cars):
    fit = cb.r_model("mgcv::gam", "dist ~ speed", cars, family="Tweedie(1.5)")
    with pytest.raises(cb.InputError, match="Tweedie"):
        cb.resubstitution_risk(fit, "deviance")
    with pytest.raises(cb.InputError, match="no second implementation"):
        cb.verify(fit)

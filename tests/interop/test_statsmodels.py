"""Conversion of fits to and from statsmodels. Published figures are R's, for tests/datasets/small.csv."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import cvbridge as cb

families, links = sm.families, sm.families.links


@pytest.fixture
def small():
    return pd.read_csv(Path(__file__).parents[1] / "datasets" / "small.csv")


@pytest.fixture
def d():
    rng, n = np.random.default_rng(3), 60
    x, z, w = rng.normal(size=n), rng.uniform(1, 3, n), rng.integers(1, 4, n)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "w": w,
            "g": np.resize(["b", "B", "a"], n),
            "a b": rng.normal(size=n),
            "y": np.exp(1 + x / 4 + rng.normal(0, 0.3, n)),
            "b": (x + rng.logistic(size=n) > 0).astype(int),
            "k": rng.negative_binomial(2, 2 / (2 + 3 * z)),
        }
    )


def test_cv_glm_matches_boot(small):
    for fit, delta in [
        (smf.ols("y ~ x", small), [0.5855753576, 0.5781776435]),
        (smf.wls("y ~ x", small, weights=small.w), [0.6586778597, 0.649387299]),
        (smf.glm("b ~ x", small, family=families.Binomial()), [0.2713102672, 0.2675665741]),
    ]:
        assert_allclose(cb.cv_glm(small, fit.fit()).delta, delta, rtol=1e-9)


def glm(formula, family):
    return lambda d: smf.glm(formula, d, family=family).fit(tol=1e-12)


MODELS = {
    "respelled": lambda d: smf.ols("np.log(y) ~ C(w, Sum) + g * x + Q('a b') + I(z**2)", d).fit(),
    "crossed": lambda d: smf.ols("y ~ (x + z + g)**2 + I((x > 0) == True) - 1", d).fit(),
    "splines": lambda d: smf.ols("y ~ bs(w, df=2, degree=2) + scale(x)", d).fit(),
    "weights": lambda d: smf.glm("y ~ x", d, var_weights=d.z, freq_weights=d.w).fit(),
    "logit": lambda d: smf.logit("b ~ x", d).fit(disp=0),
    "probit": lambda d: smf.probit("b ~ x", d).fit(disp=0),
    "exposure": lambda d: smf.poisson("k ~ x", d, exposure=d.z).fit(disp=0),
    "nb": lambda d: smf.negativebinomial("k ~ z", d).fit(disp=0, gtol=1e-7, maxiter=200),
    "cloglog": glm("b ~ x", families.Binomial(links.CLogLog())),
    "gamma": glm("y ~ x", families.Gamma(links.Log())),
    "log": glm("y ~ x", families.Gaussian(links.Log())),
    "alpha": glm("k ~ z", families.NegativeBinomial(alpha=0.4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_held_out_predictions_match_statsmodels_refit(d, name):
    fold = np.arange(len(d)) // 20 + 1
    cvbridge_result = cb.cross_validate(MODELS[name](d), folds=fold).predictions[fold == 1]
    test = d[fold == 1]
    extra = {"exposure": test.z} if name == "exposure" else {}
    # R's iteration stops earlier than statsmodels'.
    assert_allclose(cvbridge_result, MODELS[name](d[fold > 1]).predict(test, **extra), rtol=1e-4)


def test_weight_and_exposure_columns_apply_to_new_data(d):
    statsmodels_result = smf.glm("k ~ x", d, family=families.Poisson(), var_weights=d.w, exposure=d.z).fit()
    cvbridge_result = cb.glm("k ~ x", d, "poisson", weights="w", offset="log(z)")
    assert_allclose(cb.cv_glm(d[:30], statsmodels_result).delta, cb.cv_glm(d[:30], cvbridge_result).delta)


def test_weights_align_with_dropped_rows(d):
    d.loc[2, "x"] = np.nan
    d.index = [7] * len(d)
    statsmodels_result = smf.wls("y ~ x", d, weights=1 / d.z.to_numpy()).fit()
    with pytest.warns(cb.CvbridgeWarning, match="1 row"):
        risk = cb.cv_glm(d, statsmodels_result).delta[0]
    whitened = sm.OLS(statsmodels_result.model.wendog, statsmodels_result.model.wexog).fit()
    assert_allclose(
        risk, np.mean((statsmodels_result.resid / (1 - whitened.get_influence().hat_matrix_diag)) ** 2)
    )


def log(values):
    return np.sin(values)


REJECTED = {
    "xor": (lambda d: smf.ols("y ~ I(k^2)", d).fit(), "other columns"),
    "masked": (lambda d: smf.ols("y ~ log(z)", d).fit(), "other columns"),
    "masked response": (lambda d: smf.ols("log(y) ~ z", d).fit(), "another response"),
    "flipped": (lambda d: glm("b ~ x", families.Binomial())(d.astype({"b": bool})), "first class"),
    "counts": (glm("k + w ~ x", families.Binomial()), "successes"),
    "forgotten": (lambda d: smf.ols("y ~ I(scale(x)**2)", d).fit(), "forgets"),
    "unknown": (lambda d: smf.ols("y ~ center(x)", d).fit(), "center"),
    "python": (lambda d: smf.ols("y ~ I(k // 2)", d).fit(), "does not mean the same"),
    "arrays": (lambda d: sm.OLS(d.y, d.x).fit(), "no formula"),
    "unfitted": (lambda d: smf.ols("y ~ x", d), r"\.fit\(\)"),
    "robust": (lambda d: smf.rlm("y ~ x", d).fit(), "RLM"),
    "gee": (lambda d: smf.gee("y ~ x", "g", d).fit(), "GEE"),
    "lasso": (lambda d: smf.ols("y ~ x", d).fit_regularized(alpha=1e-9), "penalised"),
    "constrained": (lambda d: smf.glm("y ~ x + z", d).fit_constrained("z = 0"), "constrained"),
    "link": (glm("b ~ x", families.Binomial(links.LogLog())), "LogLog"),
    "unconverged": (lambda d: smf.glm("k ~ z", d, family=families.Poisson()).fit(maxiter=1), "converged"),
}


@pytest.mark.parametrize("name", REJECTED)
def test_model_with_another_meaning_in_r_is_rejected(d, name):
    fit_model, pattern = REJECTED[name]
    fit, before = fit_model(d), cb.get_random_seed()
    with pytest.raises(cb.InputError, match=pattern):
        cb.cv_glm(d, fit, K=3)
    assert (cb.get_random_seed() == before).all()


def test_modified_data_is_detected(d):
    fit = smf.ols("y ~ x", d).fit()
    d["x"] = d.z
    with pytest.raises(cb.FormulaError, match="changed"):
        cb.cv_glm(d, fit)


EXPORTED = {
    "lm": lambda d: cb.lm("y ~ poly(x, 2) + g + I(2 * x)", d),
    "weights": lambda d: cb.lm("y ~ x", d, weights="w - 1"),
    "offset": lambda d: cb.lm("y ~ x", d, offset="z"),
    "logit": lambda d: cb.glm("b ~ x", d, "binomial", epsilon=1e-14),
    "counts": lambda d: cb.glm("cbind(k, w) ~ x", d, "binomial", "probit", epsilon=1e-14),
    "proportions": lambda d: cb.glm("k / (k + w) ~ x", d, "binomial", weights="k + w", epsilon=1e-14),
    "poisson": lambda d: cb.glm("k ~ x + offset(log(z))", d, "poisson", epsilon=1e-14),
    "quasi": lambda d: cb.glm("k ~ z", d, "quasi(power(1/3), mu)", weights="w", epsilon=1e-14),
    "gamma": lambda d: cb.glm("y ~ x", d, "Gamma", epsilon=1e-14),
    "nb": lambda d: cb.glm_nb("k ~ z", d, epsilon=1e-12),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPORTED)
def test_to_statsmodels_has_the_same_estimates(d, name):
    fit = EXPORTED[name](d)
    statsmodels_result, table = fit.to_statsmodels(), fit.summary().to_frame().dropna()
    assert list(statsmodels_result.params.index) == list(fit.coef.dropna().index)
    assert_allclose(
        np.column_stack([statsmodels_result.params, statsmodels_result.bse]), table.iloc[:, :2], rtol=1e-6
    )
    assert statsmodels_result.df_resid == fit.df_residual
    if name in ("lm", "weights", "logit", "counts", "proportions", "poisson", "nb"):
        assert_allclose(statsmodels_result.llf, fit.log_likelihood)


def test_several_responses_are_exported_one_at_a_time(d):
    with pytest.raises(cb.InputError, match="several responses"):
        cb.lm("cbind(y, z) ~ x", d).to_statsmodels()

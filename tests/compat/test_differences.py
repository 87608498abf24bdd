"""The deliberate differences in docs/differences.md that test_pitfalls.py does not cover."""

import numpy as np
import pytest
from models.answers import load_model_data
from r_answers import assert_agree

import cvbridge as cb
from cvbridge.core.tolerances import GLM, LEAST_SQUARES


@pytest.fixture
def d():
    return load_model_data().copy()


def compute_delta(data, fit):
    return cb.cv_glm(data, fit, K=4, rng=cb.RRandom(1)).delta


def test_predict_gives_the_response_scale(d):
    fit = cb.glm("count ~ x", d, "poisson")
    assert_agree(fit.predict(d), np.exp(fit.predict(d, type="link")), GLM)


def test_dot_is_expanded_once_at_fit_time(d):
    assert_agree(
        compute_delta(d, cb.glm("y ~ .", d[["y", "x"]])), compute_delta(d, cb.glm("y ~ x", d)), LEAST_SQUARES
    )


def test_a_removed_column_has_no_new_levels(d):
    named = d[["y", "x"]].assign(name=[f"case {row}" for row in d.index])
    expected = compute_delta(d, cb.glm("y ~ ns(x, 2)", d))
    assert_agree(compute_delta(named, cb.glm("y ~ . - name - x + ns(x, 2)", named)), expected, LEAST_SQUARES)


def test_zero_weights_leave_a_gaussian_aic_finite(d):
    weighted, without = cb.glm("y ~ x", d, weights="w0"), cb.glm("y ~ x", d[d.w0 > 0], weights="w0")
    assert_agree([weighted.aic, weighted.bic], [without.aic, without.bic], LEAST_SQUARES)


def test_a_text_response(d):
    fit = cb.glm("answer ~ x", d.assign(answer=np.where(d.b, "yes", "no")), "binomial")
    assert_agree(fit.coef, cb.glm("b ~ x", d, "binomial").coef, GLM)


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
def test_the_response_keeps_its_levels_in_a_fold_that_lacks_the_first(d):
    d.loc[d.index > 0, "g"] = d.g.replace("a", "b")
    d.loc[0, "g"] = "a"
    assert cb.cross_validate(cb.glm("g ~ ns(x, 2)", d, "binomial"), "loo").predictions[0] > 0.999


def test_an_empty_fold_is_skipped(d):
    d = d[:9]
    fit = cb.glm("y ~ 1", d)
    results = (cb.cv_glm(d, fit, K=4, rng=cb.RRandom(seed)) for seed in range(1000))
    result = next(result for result in results if 2 not in result.folds)
    expected = [d.y[result.folds != fold].mean() for fold in result.folds]
    assert_agree(result.delta[0], np.mean((d.y - expected) ** 2), LEAST_SQUARES)


def test_a_saturated_model_fits_exactly(d):
    fit = cb.glm("y ~ x + z", d[:3])
    assert (fit.deviance, fit.aic) == (0, -np.inf)


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
@pytest.mark.parametrize("link", ["logit", "cauchit"])
def test_separation_does_not_affect_null_deviance(d, link):
    separated = cb.glm("x > 0 ~ x + offset(z)", d, "binomial", link)
    assert_agree(separated.null_deviance, cb.glm("x > 0 ~ offset(z)", d, "binomial", link).deviance, GLM)

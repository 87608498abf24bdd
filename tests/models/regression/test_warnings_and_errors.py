"""Warnings and errors of lm, glm, glm_nb and anova."""

import pickle

import numpy as np
import pytest
from models.answers import fit_case, load_model_data
from r_answers import load_recording

import cvbridge as cb

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def d():
    return load_model_data().copy()


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("maxit", "did not converge. Raise maxit"),
        ("separation", "probabilities of 0 or 1.*separated"),
        ("boundary", "edge of the valid means"),
        ("three_levels", "all but 'a' count as success"),
    ],
)
def test_each_fit_warning_is_issued_once(name, pattern):
    with pytest.warns(cb.CvbridgeWarning, match=pattern) as caught:
        fit = fit_case(load_recording("models")["models"][name]["case"])
    assert [warning.filename.endswith("answers.py") for warning in caught] == [True]
    # Nothing that is computed later leaks one of NumPy's warnings.
    assert fit.summary().dispersion > 0
    assert np.isfinite(fit.residuals_of("working")).all()


def test_step_halving_converges_without_warning():
    assert fit_case(load_recording("models")["models"]["halving"]["case"]).converged


@pytest.mark.parametrize("term", ["x", "ns(x, df = 2)"])
def test_one_warning_covers_every_fold(d, term):
    with pytest.warns(cb.CvbridgeWarning):
        fit = cb.glm(f"x > 0 ~ {term}", d, "binomial", maxit=12)
    with pytest.warns(cb.CvbridgeWarning) as caught:
        cb.cv_glm(d, fit, K=6, rng=cb.RRandom(1))
    (message,) = (str(warning.message) for warning in caught)
    assert "In 6 of 6 folds (fold 1, fold 2, fold 3, ...) the fit did not converge." in message
    assert "the fit has fitted probabilities of 0 or 1." in message


def test_a_fold_that_loses_rank_is_named(d):
    fit = cb.lm("y ~ x + spike", d.assign(spike=1.0 * (d.index == 3)))
    with pytest.warns(cb.CvbridgeWarning, match="In 1 of 48 folds.*lost rank"):
        cb.cross_validate(fit, "loo")


def test_theta_is_estimated_again_in_each_fold(d):
    fit = cb.glm_nb("spread ~ x", d, epsilon=1e-13)
    result = cb.cv_glm(d, fit, K=3, rng=cb.RRandom(1))
    train, test = d[result.folds != 1], d[result.folds == 1]
    held_out = result.predictions[test.index].to_numpy()
    assert held_out == pytest.approx(cb.glm_nb("spread ~ x", train, epsilon=1e-13).predict(test), rel=1e-7)
    fixed = cb.glm("spread ~ x", train, "negative.binomial", theta=fit.theta)
    assert held_out != pytest.approx(fixed.predict(test), rel=1e-5)


def test_underdispersed_counts_warn_about_theta(d):
    with pytest.warns(cb.CvbridgeWarning, match="did not converge in theta"):
        assert cb.glm_nb("trials + 20 ~ x", d).theta > 1e4


@pytest.mark.parametrize(("formula", "family"), [("share ~ x", "binomial"), ("positive ~ x", "poisson")])
def test_non_integer_counts_warn(d, formula, family):
    with pytest.warns(cb.CvbridgeWarning, match="whole counts"):
        cb.glm(formula, d, family)
    assert np.isnan(cb.glm(formula, d, f"quasi{family}").aic)


@pytest.mark.parametrize(
    ("formula", "options", "pattern"),
    [
        ("y ~ x", {"family": "binomial"}, "from 0 to 1"),
        ("x ~ z", {"family": "poisson"}, "of zero or more"),
        ("sparse ~ x", {"family": "Gamma"}, "above zero"),
        ("sparse ~ x", {"link": "log"}, "log link cannot take"),
        ("sparse ~ x", {"family": "poisson(identity)"}, "No coefficients"),
        ("g ~ x", {}, 'family="binomial"'),
        ("cbind(won, -trials) ~ x", {"family": "binomial"}, "neither may be negative"),
        ("cbind(y, z) ~ x", {}, "several columns"),
        ("y ~ x", {"family": "gausian"}, "gaussian"),
        ("y ~ x", {"link": "lgo"}, "link"),
        ("b ~ x", {"family": "binomial(probit)", "link": "logit"}, "once each"),
        ("count ~ x", {"family": "poisson", "theta": 2}, "takes no theta"),
        ("count ~ x", {"family": "negative.binomial"}, "use glm_nb"),
        ("positive ~ x", {"family": "quasi", "link": "power(-1)"}, "not negative"),
        ("y ~ x", {"weights": "x"}, "zero or more"),
        ("y ~ x", {"subset": "x > 99"}, "no rows"),
        ("y ~ x", {"maxit": 0}, "maxit"),
        ("y ~ x", {"epsilon": 0}, "epsilon"),
    ],
)
def test_invalid_input(d, formula, options, pattern):
    with pytest.raises(cb.InputError, match=pattern):
        cb.glm(formula, d, **options)


def test_anova_refuses_models_that_are_not_nested(d):
    with pytest.raises(cb.InputError, match="same rows"):
        cb.anova(cb.lm("y ~ x", d), cb.lm("y ~ x + gappy", d))
    with pytest.raises(cb.InputError, match="different families"):
        cb.anova(cb.glm("count ~ x", d), cb.glm("count ~ x + g", d, "poisson"))
    with pytest.raises(cb.InputError, match="one or more"):
        cb.anova()


@pytest.mark.parametrize("name", ["lm_aliased", "nb", "quasi(link = power(1/3), variance = 'mu^2')"])
def test_results_print_and_pickle(name):
    fit = fit_case(load_recording("models")["models"][name]["case"])
    for result in (fit, fit.summary(), cb.anova(fit)):
        copy = pickle.loads(pickle.dumps(result))
        assert (copy.to_dict(), repr(copy)) == (result.to_dict(), repr(result))
        assert fit.formula in repr(copy)


def test_multiple_responses_equal_separate_fits(d):
    fit = cb.lm("cbind(y, z) ~ x + g", d, weights="w")
    for name in ("y", "z"):
        single_fit = cb.lm(f"{name} ~ x + g", d, weights="w")
        assert fit.coef[name].to_numpy() == pytest.approx(single_fit.coef, rel=1e-12)
        assert fit.responses[name].aic == pytest.approx(single_fit.aic, rel=1e-12)

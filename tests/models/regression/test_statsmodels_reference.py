"""Fits run to convergence against statsmodels, an implementation independent of R and cvbridge."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from models.answers import load_model_data
from r_answers import assert_agree

import cvbridge as cb

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")

CONVERGENCE_TOLERANCE = 1e-6
"""Both stop on the deviance, which converges to twice as many digits as the coefficients."""
links, families = sm.families.links, sm.families
LINKS = {
    "identity": links.Identity,
    "log": links.Log,
    "logit": links.Logit,
    "probit": links.Probit,
    "cauchit": links.Cauchy,
    "cloglog": links.CLogLog,
    "inverse": links.InversePower,
    "sqrt": links.Sqrt,
    "1/mu^2": links.InverseSquared,
}
FAMILIES = {
    "gaussian": ("positive", families.Gaussian, ["identity", "log", "inverse"]),
    "binomial": ("b", families.Binomial, ["logit", "probit", "cauchit", "cloglog"]),
    "poisson": ("count", families.Poisson, ["log", "identity", "sqrt"]),
    "quasipoisson": ("spread", families.Poisson, ["log"]),
    "Gamma": ("positive", families.Gamma, ["inverse", "identity", "log"]),
    "inverse.gaussian": ("positive", families.InverseGaussian, ["1/mu^2", "inverse", "identity", "log"]),
    "negative.binomial(2)": (
        "spread",
        lambda link: families.NegativeBinomial(link, alpha=1 / 2),
        ["log", "sqrt"],
    ),
}


def build_design_matrix(data):
    return np.column_stack([np.ones(len(data)), data.x, data.g == "b", data.g == "c"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("family", "link"), [(f, link) for f, spec in FAMILIES.items() for link in spec[2]])
def test_fits_and_held_out_predictions(family, link, weighted):
    data, (response, family_class, _) = load_model_data(), FAMILIES[family]
    data = data.assign(o=data.z / 50 if weighted else 0.0, w=data.w if weighted else 1.0)
    fit = cb.glm(f"{response} ~ x + g", data, family, link, "w", offset="o", epsilon=1e-15, maxit=200)

    def fit_statsmodels(rows):
        model = sm.GLM(
            rows[response], build_design_matrix(rows), family_class(LINKS[link]()), rows.o, var_weights=rows.w
        )
        return model.fit(tol=1e-13, scale=None if fit.has_known_dispersion else "X2")

    full = fit_statsmodels(data)
    assert_agree(fit.coef, full.params, CONVERGENCE_TOLERANCE)
    assert_agree(fit.summary().coefficients["Std. Error"], full.bse, CONVERGENCE_TOLERANCE)
    assert_agree(fit.deviance, full.deviance, 1e-12)

    result = cb.cv_glm(data, fit, K=4, rng=cb.RRandom(1))
    test = data[result.folds == 1]
    expected = fit_statsmodels(data[result.folds != 1]).predict(build_design_matrix(test), offset=test.o)
    assert_agree(result.predictions[test.index], expected, CONVERGENCE_TOLERANCE)


def test_theta_maximises_the_likelihood():
    data = load_model_data()
    fit = cb.glm_nb("spread ~ x + g", data)
    reference = sm.NegativeBinomial(data.spread, build_design_matrix(data)).fit(disp=False)
    reference = reference.model.fit(reference.params, method="newton", disp=False)
    assert_agree([*fit.coef, 1 / fit.theta], reference.params, CONVERGENCE_TOLERANCE)
    assert_agree(fit.aic, reference.aic, 1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_least_squares(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(30, 2 + 4 * seed))).add_prefix("v")
    weights = random.uniform(0.2, 3, 30)
    summary = cb.lm("v0 ~ .", data, weights=weights).summary()
    reference = sm.WLS(data.v0, sm.add_constant(data.iloc[:, 1:]), weights).fit()
    assert_agree(
        summary.coefficients.T, [reference.params, reference.bse, reference.tvalues, reference.pvalues], 1e-10
    )
    assert_agree(summary.f_p_value, reference.f_pvalue, 1e-10)
    assert_agree(summary.adj_r_squared, reference.rsquared_adj, 1e-10)
    # statsmodels does not count the variance as a parameter.
    assert_agree(summary.aic, reference.aic + 2, 1e-10)

"""`verify` of a statsmodels fit checks that fit's own numbers, and names the cause of a mismatch."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from r_answers import load_dataset

import cvbridge as cb

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]
families, links = sm.families, sm.families.links


@pytest.fixture(scope="module")
def cars():
    cars = load_dataset("datasets", "mtcars")
    return cars.assign(
        label=np.resize(["b", "C", "a"], len(cars)),
        partial=cars.qsec.where(cars.gear < 5),
        manual=cars.am == 1,
    )


AGREEING = {
    "ols": lambda d: smf.ols("np.log(mpg) ~ wt * C(cyl) + I(hp**2) + manual", d).fit(),
    "contrasts": lambda d: smf.ols("mpg ~ C(cyl, Sum) + C(label, Treatment(reference='b'))", d).fit(),
    "perfect fit": lambda d: smf.ols("I(2 * wt) ~ wt + hp", d).fit(),
    "missing rows": lambda d: smf.wls("mpg ~ partial", d, weights=1 / d.wt).fit(),
    "polars": lambda d: smf.ols("mpg ~ wt + C(cyl)", pl.from_pandas(d)).fit(),
    "logit": lambda d: smf.logit("am ~ wt", d).fit(disp=0),
    "binomial": lambda d: smf.glm("vs ~ mpg", d, family=families.Binomial()).fit(),
    "counts": lambda d: smf.glm("carb + gear ~ wt", d, family=families.Binomial()).fit(),
    "exposure": lambda d: smf.poisson("carb ~ wt", d, exposure=d.qsec).fit(disp=0),
    "quasipoisson": lambda d: smf.glm("carb ~ wt", d, family=families.Poisson()).fit(scale="X2"),
    "gamma": lambda d: smf.glm(
        "mpg ~ wt + hp", d, family=families.Gamma(links.Log()), var_weights=d.gear
    ).fit(),
    "cloglog": lambda d: smf.glm("vs ~ mpg", d, family=families.Binomial(links.CLogLog())).fit(),
    "fixed alpha": lambda d: smf.glm("hp ~ wt", d, family=families.NegativeBinomial(alpha=0.2)).fit(),
}
PARTLY_CHECKED = {
    "probit": (lambda d: smf.probit("am ~ wt", d).fit(disp=0), "observed information"),
    "alpha": (lambda d: smf.negativebinomial("hp ~ wt", d).fit(disp=0), "observed information"),
    "robust": (lambda d: smf.ols("mpg ~ wt", d).fit(cov_type="HC3"), "HC3"),
    "frequencies": (lambda d: smf.glm("mpg ~ wt", d, freq_weights=d.gear).fit(), "freq_weights"),
    "arrays": (lambda d: sm.OLS(d.mpg, sm.add_constant(d[["wt", "hp"]])).fit(), "no formula"),
    "array counts": (lambda d: sm.GLM(d[["carb", "gear"]], d.wt, families.Binomial()).fit(), "no formula"),
}
DIFFERING = {
    "unconverged": (lambda d: smf.logit("am ~ wt", d).fit(disp=0, maxiter=4), "did not converge"),
    "unconverged glm": (
        lambda d: smf.glm("am ~ wt", d, family=families.Binomial()).fit(maxiter=3),
        "did not converge",
    ),
    "flipped": (lambda d: smf.glm("manual ~ wt", d, family=families.Binomial()).fit(), "flipped"),
    "baseline": (lambda d: smf.ols("mpg ~ label", d).fit(), "another baseline level"),
    "xor": (lambda d: smf.ols("mpg ~ I(hp^2)", d).fit(), "XOR"),
    "aliased": (lambda d: smf.ols("mpg ~ wt + I(2 * wt)", d).fit(), "rank deficient"),
}


@pytest.mark.parametrize("name", AGREEING)
def test_fit_agrees(cars, name):
    result = cb.verify(AGREEING[name](cars))
    assert result.ok, repr(result)
    assert {"coefficients", "standard errors", "fitted values"} <= set(result.to_frame().index)
    assert result.unchecked == ()


@pytest.mark.parametrize("name", PARTLY_CHECKED)
def test_incomparable_part_is_listed_as_unchecked(cars, name):
    fit_model, reason = PARTLY_CHECKED[name]
    result = cb.verify(fit_model(cars))
    assert result.mismatch is None, repr(result)
    assert reason in " ".join(result.unchecked)


@pytest.mark.parametrize("name", DIFFERING)
def test_mismatch_names_its_cause(cars, name):
    fit_model, cause = DIFFERING[name]
    result = cb.verify(fit_model(cars))
    assert not result.ok
    assert cause in " ".join(result.notes)


@pytest.mark.parametrize(("name", "change"), [("ols", 1e-7), ("logit", 1e-6), ("gamma", 1e-3)])
@pytest.mark.parametrize(("attribute", "quantity"), [("params", "coefficient"), ("bse", "standard error")])
def test_perturbed_value_fails(cars, name, change, attribute, quantity):
    fit = AGREEING[name](cars)
    getattr(fit._results, attribute)[-1] *= 1 + change
    assert cb.verify(fit).mismatch.quantity == f"{quantity} of {fit.model.exog_names[-1]}"


def test_term_that_r_lacks_is_an_error(cars):
    with pytest.raises(cb.FormulaError, match=r"(?s)center.*eval_r"):
        cb.verify(smf.ols("mpg ~ center(wt)", cars).fit())

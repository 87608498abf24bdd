"""True risk against formulas worked by hand, and against R."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES
from cvbridge.inference.true_risk import compute_true_risks

COEF = {"(Intercept)": 1.0, "a": 2.0, "b": -1.0, "c d": 0.0}
MEAN = np.array([3.0, -2.0, 0.5])
COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
TRUTH = cb.LinearTruth(COEF, MEAN, COV, 1.5)
DATA = TRUTH.draw(40, cb.RRandom(3))


def compute_risk_from_moments(fit, truth):
    """sigma^2 + d' E[(1, W)(1, W)'] d."""
    error = pd.Series(truth.coef).sub(fit.coef.rename(lambda name: name.strip("`")), fill_value=0)
    error, mean = error[list(truth.coef)].to_numpy(), np.r_[1, truth.mean]
    return truth.sigma**2 + error @ (np.outer(mean, mean) + np.pad(truth.cov, (1, 0))) @ error


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ b + a", "y ~ `c d`", "y ~ 1", "y ~ a - 1", "y ~ . - a"])
def test_submodel_risk_is_exact_and_preserves_stream(formula):
    fit, before = cb.lm(formula, DATA), cb.get_random_seed()
    risk = cb.true_risk(fit, TRUTH)
    assert risk == pytest.approx(compute_risk_from_moments(fit, TRUTH), rel=1e-13)
    assert (risk.kind, risk.se, risk.against) == ("true", None, TRUTH)
    np.testing.assert_array_equal(cb.get_random_seed(), before)


@pytest.mark.parametrize("seed", range(12))
def test_random_truths_with_collinear_and_rescaled_predictors(seed):
    generator = np.random.default_rng(seed)
    p = generator.integers(2, 7)
    names, units = [f"x{j}" for j in range(p)], 10.0 ** generator.integers(-5, 6, p)
    root = generator.normal(size=(p - seed % 2, p)) * units
    coef = {"(Intercept)": 2} | dict(zip(names, generator.normal(size=p) / units, strict=True))
    truth = cb.LinearTruth(coef, generator.normal(size=p) * units, root.T @ root, generator.random())
    fit = cb.glm("y ~ " + " + ".join(generator.permutation(names)[1:]), truth.draw(30, cb.RRandom(seed)))
    # From the root, because second moments cancel badly where the fit is nearly collinear.
    error = pd.Series(coef).sub(fit.coef, fill_value=0)[list(coef)].to_numpy()
    expected = truth.sigma**2 + (error[0] + error[1:] @ truth.mean) ** 2 + np.square(root @ error[1:]).sum()
    assert cb.true_risk(fit, truth) == pytest.approx(expected, rel=1e-9)


def test_an_aliased_column_counts_as_zero():
    data = DATA.assign(b=2 * DATA["a"])
    assert cb.true_risk(cb.lm("y ~ a + b", data), TRUTH) == pytest.approx(
        compute_risk_from_moments(cb.lm("y ~ a", data), TRUTH)
    )


def test_labelled_moments_are_matched_by_name():
    names = list(COEF)[1:]
    mean, cov = pd.Series(MEAN, names)[::-1], pd.DataFrame(COV, names, names).iloc[::-1, [1, 2, 0]]
    assert repr(cb.LinearTruth(pd.Series(COEF), mean.to_dict(), cov, 1.5)) == repr(TRUTH)


def test_draws_and_risk_match_r(r):
    expected = r.call(
        """function(beta, mean, cov) {
          set.seed(3)
          w <- sweep(matrix(rnorm(40 * 3), 40) %*% chol(cov), 2, mean, "+")
          y <- drop(cbind(1, w) %*% beta) + rnorm(40, 0, 1.5)
          miss <- beta - c(coef(lm(y ~ w[, 1])), 0, 0)
          list(c(w, y), 1.5^2 + sum(miss * c(1, mean))^2 + drop(miss[-1] %*% cov %*% miss[-1]))
        }""",
        np.array(list(COEF.values())),
        MEAN,
        COV,
    )
    assert_agree(DATA.to_numpy().T, expected[0], LEAST_SQUARES)
    assert_agree(cb.true_risk(cb.lm("y ~ a", DATA), TRUTH), expected[1], LEAST_SQUARES)


def test_absolute_error_is_the_mean_of_a_folded_normal():
    fit = cb.lm("y ~ a", DATA)
    bias = 1 + 2 * MEAN[0] - MEAN[1] - fit.coef @ [1, MEAN[0]]
    square = compute_risk_from_moments(fit, TRUTH)
    sd = math.sqrt(square - bias**2)
    mean = sd * math.sqrt(2 / math.pi) * math.exp(-((bias / sd) ** 2) / 2) + bias * math.erf(
        bias / sd / 2**0.5
    )
    risk = cb.true_risk(fit, TRUTH, "mae", rng=cb.RRandom(1))
    assert abs(risk - mean) < 3 * risk.se
    assert risk.se == pytest.approx(math.sqrt((square - mean**2) / 100_000), rel=0.02)


@pytest.mark.parametrize(
    ("formula", "loss", "scale"),
    [
        ("y ~ scale(a)", "mse", lambda square: square),
        ("y ~ a + offset(0 * b)", "mse", lambda square: square),
        ("y ~ a", "rmse", math.sqrt),
        ("y ~ a", lambda y, yhat: np.mean((y - yhat) ** 2), lambda square: square),
    ],
)
def test_the_standard_error_is_the_spread_of_repeated_simulations(formula, loss, scale):
    fit, rng, exact = (
        cb.lm(formula, DATA),
        cb.RRandom(1),
        scale(compute_risk_from_moments(cb.lm("y ~ a", DATA), TRUTH)),
    )
    risks = [cb.true_risk(fit, TRUTH, loss, draws=2000, rng=rng) for _ in range(100)]
    scores = np.array([(risk - exact) / risk.se for risk in risks])
    assert abs(scores.mean()) < 0.35
    assert 0.8 < scores.std() < 1.25


def test_truth_as_sampling_function():
    def truth(n, rng):
        x = rng.rnorm(n)
        return {"x": x, "b": np.where(x + rng.rnorm(n) > 0, "yes", "no")}

    fit = cb.glm("b ~ x - 1", truth(200, cb.RRandom(1)), "binomial", "probit")
    risk = cb.true_risk(fit, truth, "misclassification", draws=20_000, rng=cb.RRandom(2))
    # x and x + noise have a correlation of cos(pi / 4), so their signs differ a quarter of the time.
    assert abs(risk - 0.25) < 3 * risk.se
    restored = pickle.loads(pickle.dumps(risk))
    assert restored.to_dict() == risk.to_dict()


def test_nonlinear_model_is_simulated():
    truth = cb.LinearTruth({"x": 1}, sigma=0.5)
    fit = cb.glm("y ~ x", {"x": [-1, 0, 1], "y": np.exp([-0.5, 0, 0.5])}, link="log")
    # E(x - exp(x / 2))^2 = 1 - 2 E x exp(x / 2) + E exp(x).
    expected = 0.25 + 1 - math.exp(1 / 8) + math.exp(1 / 2)
    risk = cb.true_risk(fit, truth, rng=cb.RRandom(1))
    assert abs(risk - expected) < 3 * risk.se


def test_candidates_share_their_simulated_rows():
    one, other = compute_true_risks([cb.lm("y ~ a", DATA), cb.lm("y ~ poly(a, 1)", DATA)], TRUTH, draws=500)
    assert one == pytest.approx(other)
    assert one.se > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"coef": [1, 2]}, "coef must be a dict"),
        ({"coef": {"a": np.nan}}, "coefficient of 'a'"),
        ({"coef": {"a": 1, "I(a^2)": 1}}, "made from other predictors"),
        ({"mean": [0, 0, 0]}, "mean must be 2 numbers"),
        ({"mean": {"a": 0, "z": 0}}, "mean must be 2 numbers"),
        ({"cov": [1, 1]}, "2 by 2"),
        ({"cov": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"cov": [[1, 2], [2, 1]]}, "not a covariance"),
        ({"cov": [[1e9, 0], [0, -1e-12]]}, "not a covariance"),
        ({"sigma": -1}, "standard deviation"),
    ],
)
def test_invalid_truth_is_rejected(arguments, message):
    with pytest.raises(cb.InputError, match=message):
        cb.LinearTruth(**{"coef": {"a": 1, "b": 2}} | arguments)


@pytest.mark.parametrize(
    ("formula", "truth", "options", "message"),
    [
        ("y ~ a + b", cb.LinearTruth({"a": 1}), {}, "uses 'b', which the truth does not"),
        ("y ~ g", cb.LinearTruth({"g": 1}), {}, "'g' has levels"),
        ("y ~ sqrt(a + 1)", TRUTH, {}, "no response or no prediction"),
        ("y ~ a", DATA, {}, "use holdout_risk"),
        ("y ~ a", lambda n, rng: TRUTH.draw(5, rng), {}, "returned 5 rows"),
        ("y ~ a", lambda n: TRUTH.draw(n), {}, "two arguments"),
        ("y ~ a", TRUTH, {"loss": "mae", "draws": 1e13}, "Lower draws"),
    ],
)
def test_invalid_arguments_raise_and_preserve_stream(formula, truth, options, message):
    fit, before = cb.lm(formula, DATA.assign(g=["u", "v"] * 20)), cb.get_random_seed()
    with pytest.raises(cb.InputError, match=message):
        cb.true_risk(fit, truth, **options)
    np.testing.assert_array_equal(cb.get_random_seed(), before)


def test_linear_truth_rejects_binomial_model():
    with pytest.raises(cb.InputError, match="cannot give classes"):
        cb.true_risk(cb.glm("y > 9 ~ b", DATA, "binomial"), TRUTH)


def test_a_truth_whose_annotations_only_a_type_checker_can_resolve():
    def truth(n: int, rng: Stream):  # noqa: F821
        return TRUTH.draw(n, rng)

    fit = cb.lm("y ~ a", TRUTH.draw(30, cb.RRandom(1)))
    simulated = cb.true_risk(fit, truth, rng=cb.RRandom(2))
    assert simulated == pytest.approx(cb.true_risk(fit, TRUTH), abs=4 * simulated.se)


@pytest.mark.live
def test_nonlinear_r_model_is_simulated():
    """R fits a^2 exactly and the truth is a + noise, so the risk is 1 + E (a - a^2)^2 = 5."""
    a = np.linspace(-2, 2, 9)
    fit = cb.r_model("stats::lm", "y ~ I(a^2)", {"a": a, "y": a**2})
    risk = cb.true_risk(fit, cb.LinearTruth({"a": 1}), draws=20_000, rng=cb.RRandom(1))
    assert risk.se < 0.2
    assert risk == pytest.approx(5, abs=4 * risk.se)

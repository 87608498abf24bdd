"""Inputs on which R or Python tools mislead people. The expected values were computed in R, to ten digits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import cvbridge as cb
from cvbridge.core.tolerances import compute_tolerance

LINE = [0.5855753576, 0.5781776435]
RECYCLED = np.arange(12) % 3 + 1


@pytest.fixture
def d():
    return pd.read_csv(Path(__file__).parents[1] / "datasets" / "small.csv")


def match_ten_digits(expected):
    return pytest.approx(expected, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "options", "cost", "delta"),
    [
        ("y ~ x", {}, None, LINE),
        ("b ~ x", {"family": "binomial"}, None, [0.2713102672, 0.2675665741]),
        ("b ~ x", {"family": "binomial"}, "misclassification", [0.3333333333, 0.3888888889]),
        (
            "b ~ x",
            {"family": "binomial"},
            lambda r, pi: np.mean(abs(r - pi) > 0.5),
            [0.3333333333, 0.3888888889],
        ),
        ("y ~ x", {"weights": "w"}, None, [0.6586778597, 0.649387299]),
        ("y ~ bs(x, df = 4)", {}, None, [0.815739739, 0.7890461166]),
    ],
)
def test_leave_one_out(d, formula, options, cost, delta):
    assert cb.cv_glm(d, cb.glm(formula, d, **options), cost).delta == match_ten_digits(delta)


def test_folds_equal_those_of_r(d):
    cb.set_seed(1)
    assert cb.cv_glm(d, cb.glm("y ~ x", d), K=3).delta == match_ten_digits([0.5039217614, 0.4877264227])


def test_leave_one_out_advances_the_stream(d):
    cb.set_seed(1)
    fit = cb.glm("y ~ x", d)
    cb.cv_glm(d, fit)
    assert cb.cv_glm(d, fit, K=3).delta == match_ten_digits([0.6466622431, 0.6005612666])


def test_k_changes_with_a_warning(d):
    with pytest.warns(cb.CvbridgeWarning, match="K has been set to 6"):
        assert cb.cv_glm(d, cb.glm("y ~ x", d), K=5).K == 6


def test_the_cost_is_named(d):
    assert "Brier score" in repr(cb.cv_glm(d, cb.glm("b ~ x", d, "binomial")))


@pytest.mark.parametrize(
    ("formula", "options", "coef"),
    [
        ("y ~ I(x^2)", {}, [3.329991504, 0.07683092608]),
        ("y ~ x + I(2*x)", {}, [0.7575757576, 1.036013986, np.nan]),
        ("b == 1 ~ x", {"family": "binomial"}, [-2.144398219, 0.3299074184]),
        ("y ~ x", {"family": "Gamma", "link": "log"}, [0.865960919, 0.156302655]),
    ],
)
def test_coefficients(d, formula, options, coef):
    assert cb.glm(formula, d, **options).coef.to_numpy() == match_ten_digits(coef)


def test_aic_counts_the_dispersion(d):
    assert cb.lm("y ~ x", d).aic == match_ten_digits(29.74810446)
    assert cb.glm("y ~ x", d, "Gamma", "log").aic == match_ten_digits(34.33746977)


def test_lm_and_glm_use_different_rank_tolerances(d):
    formula = "y ~ poly(x + 1990, 3, raw = TRUE)"
    for fit, rss in ((cb.lm(formula, d), 4.249527972), (cb.glm(formula, d), 4.152929318)):
        tolerance = max(1e-9, compute_tolerance(least_squares=True, condition=fit.condition))
        assert fit.deviance == pytest.approx(rss, rel=tolerance)


def test_cv_lm_reseeds_the_stream(d):
    cb.set_seed(99)
    assert cb.cv_lm(d, "y ~ x", m=3).ms == match_ten_digits(0.8417797257)
    assert cb.runif(1) == match_ten_digits([0.3621200784])


def test_dot_excludes_columns_added_by_cv_lm(d):
    assert cb.cv_lm(d[["x", "z", "y"]], "y ~ .").ms == match_ten_digits(0.1905516465)


def test_cv_lm_prints_and_plots_a_polynomial(d):
    result = cb.cv_lm(d, "y ~ poly(x, 2)")
    assert result.ms == match_ten_digits(0.6250756621)
    assert "0.6250757" in repr(result)
    assert result.plot(ax=Figure().subplots()).get_ylabel() == "y"


def test_dollar_error_suggests_plain_formula(d):
    with pytest.raises(cb.FormulaError, match="y ~ x"):
        cb.glm("d$y ~ d$x", d)


def test_data_in_another_order(d):
    assert cb.cv_glm(d[::-1], cb.glm("y ~ x", d)).delta == match_ten_digits(LINE)


def test_missing_values_are_dropped_with_one_warning(d):
    d.loc[2, "x"] = np.nan
    with pytest.warns(cb.CvbridgeWarning, match="1 row with missing") as caught:
        assert cb.cv_glm(d, cb.glm("y ~ x", d)).delta == match_ten_digits([0.627770269, 0.6177393706])
    assert len(caught) == 1
    with pytest.warns(cb.CvbridgeWarning, match="1 row with missing") as caught:
        assert cb.cv_lm(d, "y ~ x").ms == match_ten_digits(0.5980540338)
    assert len(caught) == 1


def test_an_lm_fit_in_cv_glm(d):
    assert cb.cv_glm(d, cb.lm("y ~ x", d)).delta == match_ten_digits(LINE)


def test_fits_keep_their_env_values(d):
    env, fits = {}, []
    for env["i"] in (1, 2, 3):
        fits.append(cb.glm("y ~ poly(x, i)", d, env=env))
    assert [cb.cv_glm(d, fit).delta[0] for fit in fits] == match_ten_digits(
        [0.5855753576, 0.5349088253, 0.6194553688]
    )


def test_cv_lm_keeps_weights(d):
    result = cb.cv_lm(d, cb.lm("y ~ x", d, weights="w"))
    for fold in (1, 2, 3):
        train, test = d[result.folds != fold], d[result.folds == fold]
        expected = np.polyval(np.polyfit(train.x, train.y, 1, w=np.sqrt(train.w)), test.x)
        assert result.data.cvpred[test.index].to_numpy() == match_ten_digits(expected)


def test_a_logistic_fit_in_cv_lm(d):
    with pytest.raises(cb.InputError, match="cv_glm"):
        cb.cv_lm(d, cb.glm("b ~ x", d, "binomial"))


def test_cv_binary_keeps_the_link(d):
    assert cb.cv_binary(cb.glm("b ~ x", d, "binomial", "probit"), RECYCLED).cvhat[0] == pytest.approx(
        0.125856055
    )


def test_cv_binary_scores_the_response_as_written(d):
    assert cb.cv_binary(cb.glm("I(y > 7) ~ z", d, "binomial"), RECYCLED).acc_cv == match_ten_digits(
        0.6666666667
    )


@pytest.mark.parametrize(
    ("term", "subject", "level"), [("g", "Column 'g'", "c"), ("factor(w > 4)", "factor", "TRUE")]
)
@pytest.mark.parametrize("family", ["gaussian", "Gamma"])
def test_a_level_in_one_fold(d, term, subject, level, family):
    cb.set_seed(1)
    before = cb.get_random_seed()
    with pytest.raises(
        cb.DataError, match=rf"{subject}.* has level '{level}' only in fold \d+,.* Merge .* 1 row"
    ):
        cb.cv_glm(d, cb.glm(f"y ~ x + {term}", d, family))
    assert (cb.get_random_seed() == before).all()


def test_positional_term_is_refused(d):
    with pytest.raises(cb.DataError, match="order or the number of rows"):
        cb.cv_glm(d, cb.glm("y ~ cumsum(x)", d))

"""Every family, link and option against R: the fit, summary, anova and cv.glm."""

import numpy as np
import pytest
from models.answers import fit_case, load_model_answers, load_model_data
from r_answers import SOURCES, assert_agree, load_recording

import cvbridge as cb
from cvbridge.core import tolerances

pytestmark = pytest.mark.filterwarnings("error", "ignore::cvbridge.CvbridgeWarning")


@pytest.fixture(params=SOURCES)
def answers(request):
    return load_model_answers(request)


def compute_fit_tolerance(fit):
    return tolerances.compute_tolerance(least_squares=fit.family.is_least_squares, condition=fit.condition)


def assert_same_table(actual, expected, tolerance):
    """Column by column, so that a large statistic cannot hide a small p-value's error."""
    assert len(actual.columns) == len(expected["columns"])
    for name, values in zip(
        actual, np.array(expected["values"], float).reshape(-1, len(actual)), strict=True
    ):
        assert_agree(actual[name], values, tolerance)


def test_recording_has_every_case(answers):
    assert len(answers["models"]) == 69
    assert_agree(answers["data"]["spread"], load_model_data()["spread"], 0)
    assert answers["models"]["boundary"]["boundary"]
    assert not answers["models"]["maxit"]["converged"]


@pytest.mark.parametrize("name", load_recording("models")["models"])
def test_model(answers, name):
    expected = answers["models"][name]
    fit = fit_case(expected["case"])
    tolerance, summary = compute_fit_tolerance(fit), fit.summary()

    assert list(fit.coef.index) == expected["names"]
    assert (fit.nobs, fit.df_residual) == (expected["nobs"], expected["df_residual"])
    assert fit.converged == expected.get("converged", True)
    assert any("edge" in warning for warning in fit.get_fit_warnings()) == expected.get("boundary", False)
    for quantity in ("deviance", "aic", "bic"):
        assert_agree(getattr(summary, quantity), expected[quantity], tolerance)
    for quantity, value in expected["summary"].items():
        assert_agree(getattr(summary, quantity), value, tolerance)

    table = summary.coefficients.dropna(how="all")
    assert [list(table.index), list(table)] == [expected["table"]["rows"], expected["table"]["columns"]]
    assert_same_table(table, expected["table"], tolerance)

    table = cb.anova(fit).table
    assert [list(table.index), list(table)] == [expected["anova"]["rows"], expected["anova"]["columns"]]
    assert_same_table(table, expected["anova"], tolerance)

    row_indices = [1, 3, 29]
    for kind, values in expected["residuals"].items():
        assert_agree(fit.residuals_of(kind).iloc[row_indices], values, tolerance)
    new = load_model_data().iloc[row_indices].assign(x=lambda d: d.x / 2, g="b")
    assert_agree(fit.predict(new), expected["predicted"], tolerance)

    if "no valid set of coefficients" in str(expected.get("delta")):
        with pytest.raises(cb.FitError, match=r"(?s)without fold \d.*No coefficients"):
            cb.cv_glm(load_model_data(), fit, K=4, rng=cb.RRandom(1))
    elif "delta" in expected:
        assert_agree(
            cb.cv_glm(load_model_data(), fit, K=4, rng=cb.RRandom(1)).delta, expected["delta"], tolerance
        )


@pytest.mark.parametrize("name", load_recording("models")["comparisons"])
def test_anova_of_several_models(answers, name):
    expected = answers["comparisons"][name]
    fits = [fit_case(case) for case in expected["cases"]]
    table = cb.anova(*fits, test=expected["test"]).table
    assert list(table) == [column.strip() for column in expected["table"]["columns"]]
    assert_same_table(table, expected["table"], compute_fit_tolerance(fits[-1]))

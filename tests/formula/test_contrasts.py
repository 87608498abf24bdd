"""The argument contrasts=, and the levels that prediction accepts."""

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error

pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")

LINEAR = pd.DataFrame({"linear": [-1, 0, 1]})


@pytest.mark.parametrize(
    ("contrast", "ends", "rows"),
    [
        ("contr.sum", ["1", "2"], [[1, 0], [0, 1], [-1, -1]]),
        ("helmert", ["1", "2"], [[-1, -1], [1, -1], [0, 2]]),
        ("contr.SAS", ["placebo", "low"], [[1, 0], [0, 1], [0, 0]]),
        ("contr.poly", [".L", ".Q"], np.array([[-1, 1], [0, -2], [1, 1]]) / np.sqrt([2, 6])),
        (LINEAR, ["linear"], [[-1], [0], [1]]),
    ],
)
def test_each_level_gets_its_row_of_the_contrasts(data, contrast, ends, rows):
    x = cb.lm("y ~ trt", data, contrasts={"trt": contrast}).model_matrix({"trt": ["placebo", "low", "high"]})
    assert list(x.columns[1:]) == ["trt" + end for end in ends]
    assert compute_max_relative_error(x.iloc[:, 1:], rows).difference <= LEAST_SQUARES


def test_contrasts_match_r(r, data):
    contrasts = {"trt": LINEAR.to_numpy(), "edu": "contr.treatment", "grp": "contr.sum", "flag": "contr.SAS"}
    formula = "y ~ trt * grp + edu + flag"
    expected = r.call("function(f, d, how) coef(lm(f, d, contrasts = how))", formula, data, contrasts)
    actual = cb.lm(formula, data, contrasts=contrasts).coef
    assert list(actual.index) == list(expected.index)
    assert compute_max_relative_error(actual, expected).difference <= LEAST_SQUARES


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ({"grp": "contr.sum"}, "the variables are 'trt', 'x1'"),
        ({"x1": "contr.sum"}, "takes no contrasts"),
        ({"trt": "contr.summ"}, "Did you mean 'contr.sum'"),
        ({"trt": np.eye(2)}, "each of the 3 levels"),
        ({"trt": 3}, "or a matrix"),
        ("contr.sum", "must be a dict"),
    ],
)
def test_bad_contrasts_are_explained(data, contrasts, message):
    with pytest.raises(cb.InputError, match=message):
        cb.lm("y ~ trt + x1", data, contrasts=contrasts)


@pytest.mark.parametrize(
    "term", ["grp", "relevel(factor(grp), 'b')", "C(grp, sum)", "factor(sex, labels = 1:2)"]
)
def test_single_row_prediction_equals_fitted_value(data, term):
    fit = cb.lm(f"y ~ {term}", data)
    assert compute_max_relative_error(fit.predict(data[:1]), fit.fitted[:1]).difference <= LEAST_SQUARES


@pytest.mark.parametrize(("fitted", "new"), [(int, float), (float, int)])
def test_integers_and_doubles_give_the_same_levels(fitted, new):
    fit = cb.lm("y ~ factor(k)", {"y": [1, 3, 8, 10], "k": np.array([5, 5, 100000, 100000], fitted)})
    assert (
        compute_max_relative_error(fit.predict({"k": np.array([100000, 5], new)}), [9, 2]).difference
        <= LEAST_SQUARES
    )


def test_new_level_error_names_the_level(data):
    with pytest.raises(cb.DataError, match="Column 'grp' has level 'new'"):
        cb.lm("y ~ grp", data).predict({"grp": ["a", None, "new"]})


@pytest.mark.parametrize("label", ["NORTH", "North "])
def test_new_level_error_names_a_near_duplicate(label):
    fit = cb.lm("y ~ g", {"y": [1, 2, 3], "g": ["North", "South", "North"]})
    with pytest.raises(
        cb.DataError, match="differs from the level 'North' only in letter case or whitespace"
    ):
        fit.predict({"g": [label]})


def test_fold_error_names_a_near_duplicate():
    data = {"y": range(7), "g": ["North", "South"] * 3 + ["NORTH"]}
    with pytest.raises(cb.DataError, match=r"'NORTH' only in fold.*differs from the level 'North'"):
        cb.cv_glm(data, cb.lm("y ~ g", data))

"""Values and functions that are not columns."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error


def assert_same_model(fit, equivalent, new):
    assert compute_max_relative_error(fit.coef, equivalent.coef).difference <= LEAST_SQUARES
    assert compute_max_relative_error(fit.predict(new), equivalent.predict(new)).difference <= LEAST_SQUARES


@pytest.mark.parametrize(
    ("term", "env", "equivalent"),
    [
        ("poly(x1, i)", {"i": np.int8(3)}, "poly(x1, 3)"),
        ("poly(x1, 2, raw = plain)", {"plain": True}, "x1 + I(x1^2)"),
        ("bs(age, knots = k)", {"k": (30, 50.5)}, "bs(age, knots = c(30, 50.5))"),
        ("bs(age, knots = k)", {"k": pd.Series([30, 50], ["a", "b"])}, "bs(age, knots = c(30, 50))"),
        ("cut(age, k)", {"k": range(0, 101, 50)}, "cut(age, c(0, 50, 100))"),
        ("ns(age, 3, knots = k)", {"k": None}, "ns(age, 3)"),
        ("I(grp %in% kept)", {"kept": ["a", "b"]}, "I(grp == 'a' | grp == 'b')"),
        ("relevel(trt, base)", {"base": "high"}, "relevel(trt, 'high')"),
        ("C(trt, how)", {"how": "contr.sum"}, "C(trt, sum)"),
        ("I(x1 * pi)", {"pi": 3}, "I(x1 * 3)"),
        ("x1", {"x1": 0, "ignored": object()}, "x1"),
        ("hinge(age, 40)", {"hinge": lambda x, k: np.maximum(x - k, 0)}, "pmax(age - 40, 0)"),
        ("hinge(k = 40, x = age)", {"hinge": lambda x, k: np.maximum(x - k, 0)}, "pmax(age - 40, 0)"),
        ("powers(x1, 2)", {"powers": lambda x, p: np.vander(x, p + 1, True)[:, 1:]}, "x1 + I(x1^2)"),
        ("both(x1)", {"both": lambda x: pd.DataFrame({"a": x, "b": x**2})}, "x1 + I(x1^2)"),
        ("initial(city)", {"initial": lambda s: [label[0] for label in s]}, "substr(city, 1, 1)"),
        ("codes(trt)", {"codes": lambda f: f.codes + 1}, "as.numeric(trt)"),
        ("car::logit(x3 / 100)", {"logit": lambda p: np.log(p / (1 - p))}, "qlogis(x3 / 100)"),
        ("log(x3) + base::log(age)", {"log": np.sqrt}, "sqrt(x3) + log(age)"),
    ],
)
def test_formula_with_env_equals_its_literal_equivalent(data, term, env, equivalent):
    fit = pickle.loads(pickle.dumps(cb.lm(f"y ~ {term}", data[:400], env=env)))
    assert_same_model(fit, cb.lm(f"y ~ {equivalent}", data[:400]), data[400:])


def test_fit_copies_env_values(data):
    env = {"k": np.array([30.0]), "f": np.sqrt}
    fit = cb.lm("y ~ I(age > k) + f(x3)", data, env=env)
    env["k"][0], env["f"] = 60, np.log
    assert_same_model(fit, cb.lm("y ~ I(age > 30) + sqrt(x3)", data), data.assign(k=70))


def test_a_function_cannot_change_the_data(data):
    def double_argument(x):
        x *= 2
        return x

    copied = data.copy()
    assert_same_model(
        cb.lm("y ~ f(x1) + I(x1^2)", copied, env={"f": double_argument}),
        cb.lm("y ~ I(2 * x1) + I(x1^2)", data),
        data,
    )
    assert copied.equals(data)


def test_a_series_is_matched_by_label_and_a_matrix_by_position(data):
    env = {"v": data.x1[::-1], "X": data[["x2", "x3"]].to_numpy()}
    fit = cb.lm("y ~ v + X", data, env=env)
    assert list(fit.coef.index) == ["(Intercept)", "v", "X1", "X2"]
    assert (
        compute_max_relative_error(fit.coef, cb.lm("y ~ x1 + x2 + x3", data).coef).difference <= LEAST_SQUARES
    )


def test_outside_vector_is_refused_for_other_data(data):
    fit = cb.lm("y ~ v", data, env={"v": data.x1.to_numpy()})
    with pytest.raises(cb.DataError, match="Make it a column"):
        cb.cv_glm(data[::-1], fit)
    with pytest.raises(cb.DataError, match="no column 'v'"):
        fit.predict(data)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"f": lambda x: 1 / 0}, "Your function raised ZeroDivisionError"),
        ({"f": lambda x: x[:5]}, "length 5"),
        ({"f": lambda x: {"a": x}}, "'f' is a dict"),
        ({"f": 3}, "not a known function"),
        ([("f", np.log)], "env must be a dict"),
    ],
)
def test_a_bad_env_is_explained(data, env, message):
    with pytest.raises(cb.InputError, match=message):
        cb.lm("y ~ f(x1)", data, env=env)

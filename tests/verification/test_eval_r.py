"""`eval_r` evaluates code with data, in isolation from `verify`."""

import numpy as np
import pandas as pd
import psutil
import pytest
import statsmodels.formula.api as smf
from r_answers import load_dataset

import cvbridge as cb

pytestmark = pytest.mark.live


def test_statsmodels_port_agrees_with_r():
    cars = load_dataset("datasets", "mtcars")
    fit = smf.ols("mpg ~ wt + C(cyl) + I(hp**2)", cars).fit()
    expected = cb.eval_r(
        "fit <- lm(mpg ~ wt + factor(cyl) + I(hp^2), d)\r\nlist(coef = coef(fit), fitted = fitted(fit))",
        d=cars,
    )
    assert cb.compare({"fitted": fit.fittedvalues, "coef": fit.params}, expected)
    assert not cb.compare(fit.params * (1 + 1e-7), expected["coef"])


def test_names_and_labels_reach_r_as_data():
    text = '"); stop("evaluated"); ("`'
    result = cb.eval_r("list(ls(), mget(ls()))", **{text: pd.DataFrame({text: [text]}), "code": 1})
    assert sorted(result[0]) == [text, "code"]
    assert result[1][text].to_dict("list") == {text: [text]}


def test_variables_are_local_and_options_do_not_reach_verify(r):
    cb.eval_r("leaked <- 1; options(leaked = 1); NULL")
    assert cb.eval_r("exists('leaked')") is False
    assert r.call("function() getOption('leaked')") is None


def test_output_warnings_and_working_directory(capsys, monkeypatch, tmp_path):
    (tmp_path / "x.csv").write_text("x\n1\n2\n")
    cb.eval_r("NULL")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(cb.CvbridgeWarning, match="R warned: careful"):
        value = cb.eval_r("cat('printed'); warning('careful'); read.csv('x.csv')$x")
    np.testing.assert_array_equal(value, [1, 2])
    assert capsys.readouterr().out == "printed"


def test_error_and_timeout_raise_and_leave_no_process():
    with pytest.raises(cb.RError, match="no such value"):
        cb.eval_r("stop('no such value')")
    pid = cb.eval_r("Sys.getpid()")
    with pytest.raises(cb.RError, match=r"after 0\.1 seconds"):
        cb.eval_r("repeat NULL", timeout=0.1)
    assert not psutil.pid_exists(pid)
    assert cb.eval_r("1 + 1") == 2


@pytest.mark.r_package("Matrix")
def test_sparse_matrix_is_converted_up_to_cell_limit():
    code = "Matrix::sparseMatrix(2, 1, x = 3, dims = c(2, 1), dimnames = list(c('a', 'b'), 's0'))"
    assert cb.compare(pd.Series({"b": 3, "a": 0}), cb.eval_r(code))
    assert cb.compare({"beta": [0, 3], "empty": None}, cb.eval_r(f"list(beta = {code}, empty = NULL)"))
    large = cb.eval_r("Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e6, 1e6))")
    assert cb.eval_r("sum(x)", x=large) == 1

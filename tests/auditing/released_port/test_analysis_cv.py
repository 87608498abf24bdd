"""R's values for each call in analysis_cv.py. R is not needed."""

import runpy
from pathlib import Path

import numpy as np
import pytest

script = runpy.run_path(str(Path(__file__).with_name("analysis_cv.py")))
DATA = script["DATA"]


def test_call_1():
    "line 4: cv.glm(mtcars, glm(mpg ~ poly(hp, i) + factor(cyl), data = mtcars), K = 4)"
    result = script["call_1"]()
    assert result.delta[0] == pytest.approx(10.617281799656087, rel=1e-10, abs=4.91e-13)
    assert result.delta[1] == pytest.approx(10.285118077591573, rel=1e-10, abs=4.83e-13)


def test_call_2():
    "line 4: cv.glm(mtcars, glm(mpg ~ poly(hp, i) + factor(cyl), data = mtcars), K = 4)"
    result = script["call_2"]()
    assert result.delta[0] == pytest.approx(10.416166034023448, rel=1e-10, abs=4.86e-13)
    assert result.delta[1] == pytest.approx(9.97501024866429, rel=1e-10, abs=4.75e-13)


def test_call_3():
    "line 6: cv.glm(mtcars, logistic, function(r, pi) mean(abs(r - pi) > 0.5), K = 4)"
    result = script["call_3"]()
    assert result.delta[0] == pytest.approx(0.1875, rel=1e-08, abs=0)
    assert result.delta[1] == pytest.approx(0.1875, rel=1e-08, abs=0)


def test_call_4():
    "line 7: cv.glm(mtcars, logistic, function(y, p) sum(diag(table(y, p > 0.5)))/length(y), K = 2)"
    result = script["call_4"]()
    expected = np.load(DATA / "predictions_1.npy")
    assert result.predictions.to_numpy() == pytest.approx(expected, rel=0, abs=1e-08)
    # The cost must be ported by hand. Then add:
    # assert result.delta[0] == pytest.approx(0.6875, rel=1e-08, abs=0)
    # assert result.delta[1] == pytest.approx(0.734375, rel=1e-08, abs=0)


def test_call_5():
    "line 8: DAAG::cv.lm(cars, dist ~ speed, plotit = FALSE, printit = FALSE)"
    result = script["call_5"]()
    assert result.ms == pytest.approx(232.00150706623353, rel=1e-10, abs=8.12e-12)


def test_call_6():
    "line 9: DAAG::CVbinary(logistic, nfolds = 3, print.details = FALSE)"
    result = script["call_6"]()
    assert result.acc_cv == pytest.approx(0.78125, rel=1e-08, abs=0)
    assert result.acc_internal == pytest.approx(0.8125, rel=1e-08, abs=0)

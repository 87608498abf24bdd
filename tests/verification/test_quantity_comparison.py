"""`verify` judges each coefficient on its own scale, and requires equal shapes."""

from dataclasses import replace

import numpy as np
import pytest

import cvbridge as cb
from cvbridge.verification.comparison import compare_numbers


@pytest.mark.live
def test_error_in_small_coefficient_beside_large_one_is_detected():
    x = np.arange(12.0)
    fit = cb.lm("y ~ x", {"x": 1e5 * x, "y": 1e6 + x + cb.RRandom(1).rnorm(len(x)) / 10})
    assert fit.coef.tolist() == pytest.approx([1e6, 1e-5], rel=0.05)
    assert cb.verify(fit).ok
    solution = replace(fit.solution, coefficients=fit.solution.coefficients * [1, 5])
    row = cb.verify(replace(fit, solution=solution)).to_frame().loc["coefficients"]
    assert row["difference"] > row["tolerance"]


def test_equal_values_in_another_shape_are_a_mismatch():
    comparison = compare_numbers("fit", "coefficients", np.ones((2, 3)), np.ones((3, 2)), 1e-10)
    assert not comparison.ok
    assert str(comparison) == "shape of coefficients is (2, 3) in Python and (3, 2) in R"

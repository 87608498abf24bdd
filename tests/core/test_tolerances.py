"""The parity contract. The other tests read these tolerances, so they cannot detect a change to them."""

import sys

import numpy as np
import pytest

from cvbridge.core import tolerances

ROUNDING_ERROR = 10 * sys.float_info.epsilon


def test_tolerances_equal_the_documented_contract():
    assert tolerances.IDENTICAL == 0
    assert tolerances.RNORM == 1e-14
    assert tolerances.LEAST_SQUARES == 1e-10
    assert tolerances.GLM == 1e-8


@pytest.mark.parametrize(
    ("least_squares", "condition", "expected"),
    [
        (True, 1e4, 1e-10),
        (True, 1e5, 1e5 * ROUNDING_ERROR),
        (False, 1e6, 1e-8),
        (False, 1e7, 1e7 * ROUNDING_ERROR),
    ],
)
def test_tolerance_widens_only_with_the_condition_number(least_squares, condition, expected):
    actual = tolerances.compute_tolerance(least_squares=least_squares, condition=condition)
    assert actual == pytest.approx(expected, rel=1e-12, abs=0)


def test_absolute_tolerances_equal_the_rounding_error_of_the_response():
    y, error = [1, -1e6], 1e6 * ROUNDING_ERROR
    assert 1e-10 * tolerances.compute_rounding_scale(y) == pytest.approx(error, rel=1e-12, abs=0)
    assert 1e-10 * tolerances.compute_mse_scale(9, y) == pytest.approx(error * (6 + error), rel=1e-12, abs=0)


def test_elementwise_scale_exposes_error_in_small_value():
    error = tolerances.compute_max_relative_error([1e6, 5e-5], [1e6, 1e-5], scale=[0, 0])
    assert (error.difference, error.position) == (pytest.approx(4), 1)


def test_different_shapes_differ_infinitely():
    assert tolerances.compute_max_relative_error(np.ones((2, 3)), np.ones((3, 2))).difference == np.inf

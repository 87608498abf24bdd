"""The array kernels against the definition of partial least squares, worked at 50 digits."""

import mpmath
import numpy as np
import pytest
from r_answers import assert_agree

from cvbridge.core.tolerances import LEAST_SQUARES
from cvbridge.models.components.solver import NO_ROWS, Solver
from cvbridge.models.components.spectrum import compute_spectrum
from cvbridge.models.pls import spectrum
from cvbridge.models.pls.kernel import PLSKernel


def fit_by_definition(x, y, ncomp, scale):
    """The fitted values for each count: regress on X X'y, remove that score from X and y, and repeat."""
    with mpmath.workdps(50):
        x, y = (np.vectorize(mpmath.mpf, otypes=[object])(array) for array in (x, y))
        x, residuals = x - x.sum(axis=0) / len(x), y - y.sum() / len(y)
        if scale:
            x = x / np.array([mpmath.sqrt(square) for square in (x * x).sum(axis=0)])
        fitted = []
        for _ in range(ncomp):
            score = x @ (x.T @ residuals)
            x = x - np.outer(score, score @ x / (score @ score))
            residuals = residuals - score * (score @ residuals / (score @ score))
            fitted.append((y - residuals).astype(float))
    return np.array(fitted).T


def predict_each_count(x, y, ncomp, scale, new=None):
    solver = Solver(PLSKernel(), x, y.reshape(len(y), -1), scale)
    (solution,) = solver.solve([NO_ROWS], ncomp)
    return solution.predict_each((x if new is None else new) - solver.x_centre)[:, 1:] + solver.y_centre


def simulate_design(n, p, condition, seed=0):
    random, rank = np.random.default_rng(seed), min(n, p)
    left, right = (np.linalg.qr(random.normal(size=(size, rank)))[0] for size in (n, p))
    return left * np.geomspace(1, 1 / condition, rank) @ right.T + 1, random.normal(size=n)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("n", "p", "condition"), [(25, 8, 3), (25, 8, 1e2), (25, 8, 1e5), (10, 20, 1e5)])
def test_every_count_equals_the_definition(n, p, condition, scale):
    x, y = simulate_design(n, p, condition)
    assert_agree(
        predict_each_count(x, y, 8, scale)[:, :, 0], fit_by_definition(x, y, 8, scale), LEAST_SQUARES
    )


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("responses", [1, 3])
@pytest.mark.parametrize(("n", "p", "condition"), [(60, 6, 2), (60, 6, 1e4), (15, 30, 10)])
def test_batched_fits_equal_separate_fits(n, p, condition, responses, scale):
    x, _ = simulate_design(n, p, condition)
    x[:, 0] = np.arange(n) == 4
    y = np.random.default_rng(1).normal(size=(n, responses))
    left_out = [np.arange(j, n, 4) for j in range(4)] + [np.array([2])]
    solver = Solver(PLSKernel(), x, y, scale)
    for rows, solution in zip(left_out, solver.solve(left_out, 6), strict=True):
        expected = predict_each_count(np.delete(x, rows, 0), np.delete(y, rows, 0), 6, scale, x)
        assert_agree(solution.predict_each(solver.x)[:, 1:] + solver.y_centre, expected, LEAST_SQUARES)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize(("n", "p"), [(25, 8), (10, 20)])
def test_predictions_are_invariant_to_units(n, p, unit):
    x, y = simulate_design(n, p, 3)
    assert_agree(
        predict_each_count(x * unit, y * unit, 3, False) / unit,
        predict_each_count(x, y, 3, False),
        LEAST_SQUARES,
    )


def test_components_beyond_the_rank_leave_predictions_unchanged():
    x = np.array([[a, b, a + b] for a in (-1.0, 1.0) for b in (-1.0, 1.0)] * 3)
    y = x[:, 2] + np.repeat([-1.0, 0.0, 1.0], 4)
    assert_agree(predict_each_count(x, y, 3, False)[:, :, 0], np.tile(x[:, 2:], 3), LEAST_SQUARES)
    assert (predict_each_count(x, np.full(12, 2.0), 3, True) == 2).all()


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("responses", [1, 2])
@pytest.mark.parametrize(("n", "p"), [(20, 6), (10, 15)])
def test_degrees_of_freedom_equal_finite_differences(n, p, responses, scale):
    x, _ = simulate_design(n, p, 20)
    y = np.random.default_rng(2).normal(size=(n, responses))
    trace = np.zeros((6, responses))
    for i, j in np.ndindex(y.shape):
        step = np.zeros_like(y)
        step[i, j] = 1e-5
        trace[:, j] += (
            predict_each_count(x, y + step, 6, scale) - predict_each_count(x, y - step, 6, scale)
        )[i, :, j] / 2e-5
    left, values, _ = compute_spectrum(x - x.mean(axis=0), np.linalg.norm(x, axis=0), scale)
    assert_agree(
        [spectrum.compute_degrees_of_freedom(values, y.T @ left, k) for k in range(1, 7)], trace, 1e-6
    )


def test_degrees_of_freedom_with_response_orthogonal_to_a_singular_vector():
    # With y on one singular vector, a component shrinks every other by the ratio of the squared values.
    values = np.array([3.0, 2.0, 1.0])
    degrees_of_freedom = spectrum.compute_degrees_of_freedom(values, np.array([[5.0, 0.0, 0.0]]), 1)
    assert_agree(degrees_of_freedom, [1 + 1 + 4 / 9 + 1 / 9], LEAST_SQUARES)

"""On ill-conditioned data, the error against 100-digit arithmetic is at most FACTOR times R's."""

from functools import cache

import mpmath
import numpy as np
import pandas as pd
import pytest
from models.answers import load_model_answers
from r_answers import SOURCES, load_recording

import cvbridge as cb
from cvbridge.core.arrays import EPSILON

FACTOR = 10


@pytest.fixture(params=SOURCES)
def answers(request):
    return load_model_answers(request)["ill_conditioned"]


@cache
def compute_actual_and_exact(name):
    case = load_recording("models")["ill_conditioned"][name]
    data = pd.DataFrame(case["data"])
    fit = cb.glm(case["formula"], data)
    with mpmath.workdps(100):
        x, y = mpmath.matrix(fit.design.x.tolist()), mpmath.matrix(fit.y.tolist())
        inverse = (x.T * x) ** -1
        solver = inverse * x.T
        coefficients = solver * y
        fitted = x * coefficients
        variance = mpmath.norm(y - fitted) ** 2 / (x.rows - x.cols)
        held_out = [(y[i] - fitted[i]) / (1 - (x[i, :] * solver[:, i])[0]) for i in range(x.rows)]
        exact = {
            "coefficients": list(coefficients),
            "fitted": list(fitted),
            "errors": [mpmath.sqrt(inverse[j, j] * variance) for j in range(x.cols)],
            "delta": [mpmath.fsum(held_out, squared=True) / x.rows],
        }
    actual = {
        "coefficients": fit.coef,
        "fitted": fit.fitted,
        "errors": fit.summary().coefficients["Std. Error"],
        "delta": cb.cv_glm(data, fit, rng=cb.RRandom(1)).delta[0],
    }
    return actual, {quantity: np.array(values, float) for quantity, values in exact.items()}


@pytest.mark.parametrize("quantity", ["coefficients", "fitted", "errors", "delta"])
@pytest.mark.parametrize("name", load_recording("models")["ill_conditioned"])
def test_error_is_within_a_factor_of_r_error(answers, name, quantity):
    actual, exact = compute_actual_and_exact(name)

    def compute_relative_error(values):
        """Coefficients and standard errors are compared elementwise, since their magnitudes differ."""
        scale = np.abs(exact[quantity]).max() if quantity == "fitted" else np.abs(exact[quantity])
        return np.max(np.abs(np.asarray(values, float) - exact[quantity]) / scale)

    assert compute_relative_error(actual[quantity]) <= FACTOR * max(
        compute_relative_error(answers[name][quantity]), EPSILON
    )

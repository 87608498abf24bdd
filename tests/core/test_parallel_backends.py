"""Every joblib backend gives the sequential result."""

import joblib
import numpy as np
import pytest

import cvbridge as cb


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_backend_matches_sequential_result(backend):
    rng = cb.RRandom(1)
    data = {"x": rng.rnorm(20), "y": rng.rnorm(20)}
    fit = cb.lm("y ~ I(shift(x)^2)", data, env={"shift": lambda x: x - 3})

    def compute_risk():
        return cb.cv_glm(data, fit, lambda y, yhat: np.abs(y - yhat).mean(), K=4, rng=cb.RRandom(1)).to_dict()

    expected = compute_risk()
    with joblib.parallel_config(backend, n_jobs=2):
        assert compute_risk() == expected

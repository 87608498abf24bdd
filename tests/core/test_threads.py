"""Designs with many rows use a thread pool, which must not change the results."""

from importlib import import_module

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cvbridge as cb
from cvbridge.core.threads import use_thread_pool


@pytest.mark.parametrize(
    ("family", "folds"), [("gaussian", 5), ("gaussian", "loo"), ("binomial", 5), ("binomial(probit)", 5)]
)
def test_thread_pool_gives_identical_results_and_restores_blas_threads(family, folds):
    random = np.random.default_rng(1)
    data = {f"x{j}": random.normal(size=110_000) for j in range(9)}
    data["y"] = data["x0"] + random.logistic(size=110_000) > 0
    results = []
    for count in (1, 3):
        with threadpool_limits(count, "blas"):
            fit = cb.glm("y ~ .", data, family)
            results.append(cb.cross_validate(fit, folds, rng=cb.RRandom(1)).predictions)
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {
                count
            }
    assert results[0].equals(results[1])


@pytest.mark.parametrize(("row_count", "expected_count"), [(4095, 3), (4096, 1), (1 << 20, 1)])
def test_blas_is_limited_to_one_thread_except_on_small_designs(row_count, expected_count):
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    import_module("scipy.linalg")
    with threadpool_limits(3, "blas"):
        with use_thread_pool(row_count, 1):
            assert get_thread_counts() == {expected_count}
        assert get_thread_counts() == {3}

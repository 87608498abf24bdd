"""The exact null distribution against closed forms and against the n x n quadratic forms."""

import numpy as np
import pytest
from scipy import special

from cvbridge.inference.ftest import leverages
from cvbridge.inference.ftest.exact import build_exact_null
from cvbridge.inference.ftest.quadratic_form import compute_positive_probability
from cvbridge.inference.ftest.simulated_null import SimulatedNull


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 2), (3, 7), (1, 1e6), (20, 1e6), (1e4, 1e5), (1e6, 1)])
@pytest.mark.parametrize("tail", [0.999, 0.5, 0.05, 1e-6, 1e-40])
def test_two_terms_give_the_f_distribution_far_into_its_tail(a, b, tail):
    share = special.betaincinv(b / 2, a / 2, tail)
    probability = compute_positive_probability(np.array([share, share - 1]), np.array([a, b], dtype=float))
    assert probability == pytest.approx(special.betainc(b / 2, a / 2, share), rel=1e-8, abs=0)


def test_pairs_of_equal_weights_give_a_sum_of_exponentials():
    values = np.array([3.0, 1.0, -0.5, -2.0, -40.0])
    expected = sum(np.prod([v / (v - other) for other in values if other != v]) for v in values[:2])
    assert compute_positive_probability(values, np.full(5, 2.0)) == pytest.approx(expected, rel=1e-12)


def test_weights_of_one_sign_give_probability_zero_or_one():
    assert compute_positive_probability(np.array([1.0, 2.0]), np.ones(2)) == 1
    assert compute_positive_probability(np.array([-1.0, 0.0]), np.ones(2)) == 0


def compute_dense_tail(q, tests, x):
    """From each fold's residual operator, with no use of leverages."""
    n, f = len(q), len(tests)
    form = np.zeros((n, n))
    for test in tests:
        train = np.setdiff1d(np.arange(n), test)
        errors = np.eye(n)
        errors[:, train] -= q @ np.linalg.pinv(q[train])
        form += (f - 1) * errors[test].T @ errors[test] - x * errors[train].T @ errors[train]
    return compute_positive_probability(np.linalg.eigvalsh(form), np.ones(n))


@pytest.mark.parametrize(("n", "rank", "f"), [(50, 2, 10), (41, 12, 10), (30, 4, 30), (31, 3, 2), (9, 5, 9)])
def test_leverages_give_the_distribution_of_the_full_quadratic_forms(n, rank, f):
    q = np.linalg.qr(np.random.default_rng(n).standard_t(3, size=(n, rank)))[0]
    tests = [np.arange(j, n, f) for j in range(f)]
    null = build_exact_null(q, tests)
    for tail in (0.9, 0.05, 1e-4):
        assert compute_dense_tail(q, tests, null.compute_critical_value(tail)) == pytest.approx(
            tail, rel=1e-6
        )


@pytest.mark.parametrize("kind", ["normal", "outliers", "factor"])
def test_gauss_rules_approximate_many_leverages(kind):
    n, random = 700, np.random.default_rng(0)
    x = {
        "normal": random.normal(size=(n, 3)),
        "outliers": random.standard_cauchy(size=(n, 3)),
        "factor": np.eye(3)[random.choice(3, n, p=[0.1, 0.3, 0.6])],
    }[kind]
    basis = np.linalg.qr(x, mode="complete")[0]
    q, rest = basis[:, :3], basis[:, 3:]
    null = build_exact_null(q, list(np.arange(n)[:, None]))
    assert len(null.leverages.odds) < n / 2
    inflation, statistic = 1 / (1 - (q * q).sum(axis=1)), null.compute_critical_value(1e-4)
    diagonal = (n - 1) * inflation**2 - statistic * (n - inflation)
    values = np.linalg.eigvalsh(rest.T * diagonal @ rest)
    assert compute_positive_probability(values, np.ones(n - 3)) == pytest.approx(1e-4, rel=1e-7)


def test_a_simulated_critical_value_agrees_with_its_p_value():
    null = SimulatedNull(np.arange(1.0, 100))
    assert (null.compute_p_value(1000), null.compute_p_value(0)) == (0.01, 1)
    assert null.compute_critical_value(0.05) == 95
    assert null.compute_p_value(95.001) <= 0.05 < null.compute_p_value(95)
    assert null.compute_critical_value(0.001) == np.inf


def test_wide_design_compresses_extreme_leverages(monkeypatch):
    q = np.linalg.qr(np.random.default_rng(0).normal(size=(1100, 100)))[0]
    tests = [np.arange(j, 1100, 50) for j in range(50)]
    null = build_exact_null(q, tests)
    assert len(null.leverages.odds) < 600
    monkeypatch.setattr(leverages, "_choose_quadrature", lambda odds, rank: None)
    assert build_exact_null(q, tests).compute_p_value(null.compute_critical_value(0.05)) == pytest.approx(
        0.05, abs=1e-8
    )


def test_p_value_is_monotonic_in_extreme_tail():
    q = np.linalg.qr(np.random.default_rng(0).standard_t(3, size=(2000, 3)))[0]
    null = build_exact_null(q, np.arange(2000)[:, None])
    tails = [null.compute_p_value(1 + step) for step in (0, *np.geomspace(1e-5, 1e3, 16))]
    assert (tails[0], tails[-1]) == (1, 0)
    assert (np.diff(tails) <= 0).all()

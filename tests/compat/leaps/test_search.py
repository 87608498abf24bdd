"""The search kernel against enumeration, which needs no R."""

from itertools import combinations

import mpmath
import numpy as np
import pytest

from cvbridge.compat.leaps.search import METHODS, check_exhaustive_cost, search_subsets
from cvbridge.core.errors import LimitError


def build_stack(x, y):
    return np.column_stack([np.ones(len(y)), x, y]).T[None]


def compute_rss(x, y, columns):
    design = np.column_stack([np.ones(len(y)), x[:, list(columns)]])
    return ((y - design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]) ** 2).sum()


def enumerate_min_rss(x, y, largest):
    all_columns = range(x.shape[1])
    return [
        min(compute_rss(x, y, subset) for subset in combinations(all_columns, k)) for k in range(largest + 1)
    ]


def make_problem(seed, n=30, p=8):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) * (seed % 3))
    return x, x @ rng.normal(size=p) * (seed % 2) + rng.normal(size=n)


@pytest.mark.parametrize("seed", range(6))
def test_exhaustive_search_finds_what_enumeration_does(seed):
    x, y = make_problem(seed)
    assert search_subsets(build_stack(x, y), 1, "exhaustive", 8).rss[0] == pytest.approx(
        enumerate_min_rss(x, y, 8), rel=1e-10
    )


@pytest.mark.parametrize("seed", range(6))
def test_aliased_columns_stay_candidates(seed):
    x, y = make_problem(seed)
    x[:, 2], x[:, 4], x[:, 6] = x[:, 0] - x[:, 1], 3 * x[:, 3], 7
    y = y + 5 * x[:, 2] + 5 * x[:, 3]
    fits = search_subsets(build_stack(x, y), 1, "exhaustive", 8)
    assert fits.rss[0] == pytest.approx(enumerate_min_rss(x, y, 8), rel=1e-10)
    assert fits.included[0, :, 1:].sum(axis=1).tolist() == [0, 1, 2, 3, 4, 5, 5, 5, 5]
    assert not fits.included[0, :, 1 + 4].any(), "Of two equivalent columns, the earlier is taken."


@pytest.mark.parametrize("seed", range(4))
def test_more_columns_than_rows(seed):
    x, y = make_problem(seed, n=7, p=10)
    assert search_subsets(build_stack(x, y), 1, "exhaustive", 4).rss[0] == pytest.approx(
        enumerate_min_rss(x, y, 4), rel=1e-8
    )


@pytest.mark.parametrize("method", METHODS)
def test_stacked_problems_are_independent(method):
    stacks = [build_stack(*make_problem(seed)) for seed in range(5)]
    stacks[2][0, 3] = 0
    together = search_subsets(np.vstack(stacks), 1, method, 8)
    for i, stack in enumerate(stacks):
        assert (search_subsets(stack, 1, method, 8).included[0] == together.included[i]).all()
        residuals = stack[0, -1] - together.coef[i] @ stack[0, :-1]
        assert (residuals**2).sum(axis=1) == pytest.approx(together.rss[i], rel=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_ties_go_to_the_earlier_columns(method):
    x = np.array([[(-1.0) ** (row >> bit) for bit in range(5)] for row in range(32)])
    included = search_subsets(build_stack(x, x.sum(axis=1) + x.prod(axis=1)), 1, method, 5).included[0]
    assert (included == np.tri(6, dtype=bool)).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_fit_ends_the_search(method):
    x, _ = make_problem(0, n=60, p=30)
    fits = search_subsets(build_stack(x, x[:, 3] - x[:, 20]), 1, method, 30)
    assert np.flatnonzero(fits.included[0, 2]).tolist() == [0, 4, 21]
    assert fits.rss[0, 2:].max() < 1e-25


def test_ill_conditioned_raw_polynomial():
    t = np.linspace(10, 20, 40)
    x = t[:, None] ** np.arange(1, 8)
    y = np.sin(t) + np.random.default_rng(0).normal(size=40) / 10
    vectors = build_stack(x, y)[0]
    assert np.linalg.cond((vectors[:-1] / np.linalg.norm(vectors[:-1], axis=1)[:, None]).T) > 1e7
    with mpmath.workdps(60):
        exact = np.vectorize(mpmath.mpf)(vectors)
        gram = exact @ exact.T

        def compute_determinant(*which):
            return mpmath.det(mpmath.matrix(gram[np.ix_(which, which)].tolist()))

        min_rss = [
            float(
                min(
                    compute_determinant(0, *s, 8) / compute_determinant(0, *s)
                    for s in combinations(range(1, 8), k)
                )
            )
            for k in range(8)
        ]
    assert search_subsets(vectors[None], 1, "exhaustive", 7).rss[0] == pytest.approx(min_rss, rel=1e-7)
    for method in ("forward", "backward"):
        assert search_subsets(vectors[None], 1, method, 7).rss[0, 7] == pytest.approx(min_rss[7], rel=1e-7)


def test_exhaustive_cost_is_estimated_from_data():
    x, noise = make_problem(0, n=200, p=48)
    check_exhaustive_cost(build_stack(x, x @ 1.3 ** np.arange(48) + noise)[0], 1, 48, 11)
    equal_effects = build_stack(x, x.sum(axis=1) + noise)[0]
    check_exhaustive_cost(equal_effects, 1, 3, 11)
    with pytest.raises(LimitError, match=r"too large to finish.*method='forward'"):
        check_exhaustive_cost(equal_effects, 1, 48, 11)


@pytest.mark.parametrize("gap", [1, 1e-4])
@pytest.mark.parametrize("problem_count", [1, 40])
def test_exhaustive_search_finds_pair_that_only_helps_jointly(gap, problem_count):
    """Pairs are tested directly only in large batches of nodes, which 40 stacked problems give."""
    problems = [make_problem(seed, p=7) for seed in range(problem_count)]
    for x, y in problems:
        y += x[:, 5] / 2
        x[:, 5] = x[:, 6] + gap * x[:, 5]
    fits = search_subsets(np.vstack([build_stack(x, y) for x, y in problems]), 1, "exhaustive", 7)
    assert fits.rss == pytest.approx(np.array([enumerate_min_rss(x, y, 7) for x, y in problems]), rel=1e-7)

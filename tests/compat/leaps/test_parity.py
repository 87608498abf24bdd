"""`best_subsets` against leaps, recorded and live."""

import numpy as np
import pytest
from r_answers import SOURCES, assert_agree, load_dataset, load_recording
from selection_cases import call_reference, load_frame, load_selection_answers, make_random_data

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES

RECORD = load_recording("compat/leaps")


@pytest.fixture(scope="module", params=SOURCES)
def answers(request):
    return load_selection_answers(request, "compat/leaps")


def test_recorded_case_count():
    assert len(RECORD["subsets"]) == 7


def check_subsets(expected, data, formula, method="exhaustive", force_in=(), weighted=False, k=5):
    rng = cb.RRandom(1)
    weights = "w" if weighted else None
    actual = cb.best_subsets(formula, data, k, method=method, force_in=force_in, weights=weights, rng=rng)
    assert actual.table.index.tolist() == list(expected["sizes"])
    included = [" ".join(sorted(row.index[row])) for _, row in actual.which.iterrows()]
    assert included == list(expected["subsets"])
    for column in ("rss", "r2", "adj_r2", "cp", "bic", "cv"):
        assert_agree(actual.table[column], expected[column], LEAST_SQUARES)
    assert_agree(actual.fold_losses.mean(), expected["fold_mean"], LEAST_SQUARES)
    assert rng.runif(1)[0] == expected["next_uniform"]


@pytest.mark.parametrize("name", RECORD["subsets"])
def test_best_subsets_equals_leaps(answers, name):
    case = RECORD["subsets"][name]
    check_subsets(answers["subsets"][name], load_frame(case["data"]), **case["arguments"])


def test_the_published_hitters_values():
    with pytest.warns(cb.CvbridgeWarning, match="59 rows with missing values dropped"):
        result = cb.best_subsets("Salary ~ .", load_dataset("ISLR", "Hitters"), folds=10, rng=cb.RRandom(1))
    means = result.fold_losses.mean().round(1)
    assert means[:5].tolist() == [143439.8, 126817.0, 134214.2, 131782.9, 130765.6]
    assert (means.idxmin(), means.min(), result.chosen) == (10, 109366.0, 10)
    assert result.choices == {"cv": 10, "aic": 10, "bic": 6, "cp": 10, "adj_r2": 11}


@pytest.mark.parametrize("seed", range(12))
def test_random_searches_equal_live_leaps(r, seed):
    data, method = (
        make_random_data(np.random.default_rng(seed)),
        ("exhaustive", "forward", "backward")[seed % 3],
    )
    formula, forced, weighted = "y ~ . - b - c - s - w", ["x4"] if seed % 4 == 3 else None, seed % 2 == 1
    expected = call_reference(r, "run_regsubsets", data, formula, method, forced and forced[0], weighted)
    check_subsets(expected, data, formula, method, forced or (), weighted)

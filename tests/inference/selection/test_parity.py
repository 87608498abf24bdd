"""`select` and outer cross-validation against loops in R, recorded and live."""

import pytest
from r_answers import SOURCES, assert_agree, load_recording
from selection_cases import fit_model, load_frame, load_selection_answers

import cvbridge as cb
from cvbridge.core.tolerances import GLM, LEAST_SQUARES

RECORD = load_recording("inference/selection")


@pytest.fixture(scope="module", params=SOURCES)
def answers(request):
    return load_selection_answers(request, "inference/selection")


def test_recorded_case_count():
    assert len(RECORD["select"]) == 2


@pytest.mark.parametrize("name", RECORD["select"])
def test_select_and_outer_folds_equal_loops_in_r(answers, name):
    case, expected = RECORD["select"][name], answers["select"][name]
    data, family = load_frame(case["data"]), case["arguments"].get("family", "lm")
    fits = [fit_model(data, formula, family) for formula in case["arguments"]["formulas"]]
    tolerance = LEAST_SQUARES if family == "lm" else GLM
    actual = cb.select(fits, 4, outer=3, rng=cb.RRandom(1))
    assert actual.best is fits[expected["best"] - 1]
    for column in ("cv", "se", "p_value", "aic", "bic"):
        assert_agree(actual.table[column].dropna(), expected[column], tolerance)
    assert_agree(actual.outer.risk, expected["outer"], tolerance)
    assert_agree(cb.select(fits, actual.folds, outer=True).outer.risk, expected["outer_same"], tolerance)
    assert_agree(cb.step(fits[-1], outer=actual.folds).outer.risk, expected["outer_step"], tolerance)

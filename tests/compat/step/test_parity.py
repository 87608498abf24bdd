"""`step` against R's, recorded and live."""

import numpy as np
import pandas as pd
import pytest
from r_answers import SOURCES, assert_agree, load_recording
from selection_cases import call_reference, fit_model, load_frame, load_selection_answers, make_random_data

import cvbridge as cb
from cvbridge.core.tolerances import compute_tolerance

RECORD = load_recording("compat/step")


@pytest.fixture(scope="module", params=SOURCES)
def answers(request):
    return load_selection_answers(request, "compat/step")


def test_recorded_case_count():
    assert len(RECORD["step"]) == 11


def check_step(expected, data, formula, family="lm", weighted=False, options=None):
    actual = cb.step(fit_model(data, formula, family, weighted), **(options or {}))
    tolerance = compute_tolerance(least_squares=actual.family.is_least_squares, condition=actual.condition)
    table, steps = actual.table, np.ravel(expected["steps"]).tolist()
    if len(table) > len(steps):
        # R returns the model after a step that raised the AIC, but leaves that step out of its table.
        assert table.iloc[-1, -1] > table.iloc[-2, -1]
        table = table.iloc[:-1]
    assert table.index.tolist() == steps
    assert actual.coef.index.tolist() == np.ravel(expected["names"]).tolist()
    coef = pd.to_numeric(pd.Series(np.ravel(expected["coef"])), errors="coerce")
    assert_agree(actual.coef, coef, tolerance)
    assert_agree(table["Resid. Dev"], expected["deviance"], tolerance)
    assert_agree(table.iloc[:, -1], expected["aic"], tolerance)


@pytest.mark.parametrize("name", RECORD["step"])
def test_step_equals_r(answers, name):
    case = RECORD["step"][name]
    check_step(answers["step"][name], load_frame(case["data"]), **case["arguments"])


@pytest.mark.parametrize("seed", range(12))
def test_random_steps_equal_live_r(r, seed):
    rng = np.random.default_rng(seed)
    data = make_random_data(rng, n=90)
    response, family = [
        ("y", "lm"),
        ("b", "binomial"),
        ("c", "poisson"),
        ("y", "gaussian"),
        ("s", "Gamma(link = log)"),
        ("y", "lm"),
    ][seed % 6]
    terms = ["x0", "x1 * x2", "g * x3", "h * g", "poly(x4, 2)", "x5:x6", "h / x6", "x5"]
    formula = f"{response} ~ {' + '.join(rng.choice(terms, 3, replace=False))}" + " - 1" * (seed % 5 == 4)
    upper = f"~ {' + '.join(rng.permutation([*terms, '.']))}"
    options = [{}, {"direction": "both"}, {"scope": upper}, {"scope": upper, "direction": "forward"}]
    chosen = options[rng.integers(4)] | {"k": float(rng.choice([1, 2, 4]))}
    arguments = formula, family, bool(rng.integers(2)), chosen
    check_step(call_reference(r, "run_step", data, *arguments), data, *arguments)

"""`pls` and `pls_components` against R's pls package, recorded and live."""

import numpy as np
import pandas as pd
import pytest
from r_answers import SOURCES, assert_agree, call_script, load_answers, load_dataset, load_recording

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES

RECORDED = load_recording("models/pls")
CASES = [name for name, case in RECORDED.items() if "formula" in case]


def simulate_curves():
    rng = cb.RRandom(1)
    amounts = rng.rnorm(100).reshape(4, 25).T
    peaks = np.exp(-(np.subtract.outer([10, 25, 32, 50], np.arange(1, 61)) ** 2) / 200)
    x = amounts @ peaks + rng.rnorm(25 * 60, 0, 0.01).reshape(60, 25).T
    frame = pd.DataFrame(x, columns=range(1, 61)).add_prefix("X")
    return frame.assign(y=amounts @ [1, -2, 0.5, 0] + rng.rnorm(25, 0, 0.1))


FRAMES = {
    "mtcars": load_dataset("datasets", "mtcars"),
    "longley": load_dataset("datasets", "longley").iloc[[*range(16), *range(4)]],
    "curves": simulate_curves(),
}


@pytest.fixture(scope="module", params=SOURCES)
def answers(request):
    return load_answers(request.param, request, "models/pls", "record_pls", script="record_pls.R")


def assert_matches_r(data, formula, ncomp, scale, segments, expected):
    fit = cb.pls(formula, data, ncomp, scale)
    assert list(fit.coef.index) == list(expected["terms"])
    # R reports the slopes of the scaled columns.
    units = np.append(1, fit.x.std(axis=0, ddof=1)) if scale else 1
    cb.set_seed(17)
    folds, results = "loo" if segments == "loo" else cb.Folds.pls(segments), []
    for response in fit.responses.values():
        results.append(cb.pls_components(response, results[0].splits if results else folds))
    assert list(results[0].folds) == list(expected["folds"])
    assert cb.runif(1)[0] == expected["next_uniform"]
    actual = {
        "coef": fit.coef.to_numpy().T * units,
        "coef_1": fit.with_ncomp(1).coef.to_numpy().T * units,
        "fitted": fit.fitted.T,
        "predicted_2": fit.predict(data.iloc[[2, 0, 19]], ncomp=2).T,
        "explained": fit.explained,
        "held_out": [result.predictions[ncomp] for result in results],
        "train": [result.table["train"] for result in results],
    }
    for name, value in actual.items():
        assert_agree(value, expected[name], LEAST_SQUARES)
    for name in ("cv", "cv_adjusted"):
        # Whatever the folds, R reports leave-one-out for the mean alone.
        first = 0 if segments == "loo" and name == "cv" else 1
        table = np.reshape(expected[name], (len(results), -1))[:, first:]
        assert_agree([result.table[name][first:] for result in results], table, LEAST_SQUARES)


def test_answers_include_every_case(answers):
    assert len(CASES) == 10
    assert set(answers) - {"versions"} == {*CASES, "relearned"}


@pytest.mark.parametrize("name", CASES)
def test_fit_and_cross_validation(answers, name):
    case = answers[name]
    assert_matches_r(
        FRAMES[case["data"]], case["formula"], int(case["ncomp"]), case["scale"], case["segments"], case
    )


def test_basis_is_learned_in_each_fold(answers):
    result = cb.pls_components(
        cb.pls("mpg ~ poly(hp, 2) + wt + drat", FRAMES["mtcars"], 3), np.arange(32) % 5
    )
    assert_agree(result.predictions.T[1:], answers["relearned"]["held_out"], LEAST_SQUARES)


@pytest.mark.parametrize("seed", range(4))
def test_random_data(r, seed):
    random = np.random.default_rng(seed)
    n, p, k = random.integers([30, 8, 3], [600, 60, 12]).tolist()
    data = pd.DataFrame(random.normal(5, size=(n, p)).cumsum(axis=1)).add_prefix("x")
    arguments = data, ["x0 ~ .", "cbind(x0, x4) ~ . - x4"][seed // 2], 5, bool(seed % 2), k
    assert_matches_r(*arguments, call_script(r, "record_pls.R", "run_plsr", *arguments))

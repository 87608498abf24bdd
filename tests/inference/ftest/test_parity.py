"""`f_test` against the published values and r_reference/f_test.R, recorded and live."""

import warnings

import numpy as np
import pandas as pd
import pytest
from r_answers import SCRIPTS, SOURCES, assert_agree, load_answers, load_dataset, load_recording

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES

RECORDED = load_recording("inference/ftest")
LM_CASES = [name for name, case in RECORDED.items() if "weights" in case]
PLS_CASES = [name for name, case in RECORDED.items() if "ncomp" in case]
STATISTICS = [
    "s_test",
    "s_train",
    "statistic_uncorrected",
    "statistic",
    "p_value",
    "critical_value",
    "reject",
]
CARS = load_dataset("datasets", "mtcars")


@pytest.fixture(scope="module", params=SOURCES)
def answers(request):
    return load_answers(
        request.param, request, "inference/ftest", "record_f_test", SCRIPTS, script="record_f_test.R"
    )


def recycle_labels(k, n=32):
    return np.arange(n) % k + 1


def assert_same_test(actual, expected):
    for name in STATISTICS:
        assert_agree(*np.broadcast_arrays(getattr(actual, name), expected[name]), LEAST_SQUARES)
    assert_agree(
        actual.df.iloc[0] if isinstance(actual.df, pd.Series) else actual.df, expected["df"], LEAST_SQUARES
    )
    if "p_value_calibrated" in expected:
        assert actual.calibration == "exact"
        assert actual.p_value_calibrated == pytest.approx(expected["p_value_calibrated"], abs=LEAST_SQUARES)


def run_lecture_f_test():
    rng = cb.RRandom(1)
    w = rng.rnorm(50, 4, 1)
    return cb.f_test(cb.lm("y ~ w", {"w": w, "y": 3 - 5 * w + rng.rnorm(50, 0, 2)}), recycle_labels(10, 50))


def test_the_published_values():
    r = run_lecture_f_test()
    actual = r.s_test, r.s_train, r.statistic_uncorrected, r.statistic, *r.df, r.p_value, r.critical_value
    published = 202.07699, 1644.828483, 1.105703682, 1.056561296, 50, 47.77777778, 0.4250097271, 1.61076635
    assert actual == pytest.approx(published, rel=5e-10)
    assert r.reject is False


def test_lecture_example_matches_r_script(answers):
    assert_same_test(run_lecture_f_test(), answers["lecture"])


def test_recorded_case_count(answers):
    assert (len(LM_CASES), len(PLS_CASES)) == (10, 3)
    assert set(answers) - {"versions"} == {"lecture", *LM_CASES, *PLS_CASES}


@pytest.mark.parametrize("name", LM_CASES)
def test_least_squares(answers, name):
    case = answers[name]
    fit = cb.lm(case["formula"], CARS, weights=None if case["weights"] == "1" else case["weights"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = cb.f_test(fit, recycle_labels(int(case["k"])), case["alpha"])
    assert ["lost rank" in str(warning.message) for warning in caught] == (
        [True] if name == "lost_rank" else []
    )
    assert_same_test(result, case)
    assert (result.calibration == "conditional") == (name in ("spline", "lost_rank"))


@pytest.mark.parametrize("name", PLS_CASES)
def test_pls_and_its_degrees_of_freedom_by_finite_differences_in_r(answers, name):
    case = answers[name]
    fit, folds = cb.pls(case["formula"], CARS, case["ncomp"], case["scale"]), recycle_labels(int(case["k"]))
    result = cb.f_test(fit, folds, draws=9)
    assert_agree(result.s_test, case["s_test"], LEAST_SQUARES)
    assert_agree(result.s_train, case["s_train"], LEAST_SQUARES)
    assert_agree(result.parameters, case["parameters"], 1e-7)
    naive = cb.f_test(fit, folds, dof="naive", draws=9)
    assert np.all(naive.parameters == case["ncomp"] + 1)
    assert np.all(naive.p_value_calibrated == result.p_value_calibrated)


@pytest.mark.parametrize("seed", range(4))
def test_random_designs_and_drawn_folds(r, seed):
    random = np.random.default_rng(seed)
    n, p, k = random.integers([40, 1, 2], [90, 10, 20]).tolist()
    data = pd.DataFrame(random.standard_t(4, size=(n, p + 1))).add_prefix("x")
    cb.set_seed(seed)
    actual = cb.f_test(cb.glm("x0 ~ .", data), k)
    expected = r.call(
        """function(script, data, seed, k) {
          source(script, local = TRUE)
          set.seed(seed, sample.kind = "Rejection")
          folds <- sample(rep_len(1:k, nrow(data)))
          calibrated <- compute_calibrated_p_value(x0 ~ ., data, folds)
          c(f_test(x0 ~ ., data, folds), p_value_calibrated = calibrated, after = runif(1))
        }""",
        *(SCRIPTS / "f_test.R", data, seed, k),
    )
    assert_same_test(actual, expected)
    assert cb.runif(1)[0] == expected["after"]

"""Every figure of the lecture's R scripts, from their record and run live through rpy2."""

import numpy as np
import pandas as pd
import pytest
from r_answers import DAAG_SOURCES, SAMPLERS, SCRIPTS, SOURCES, assert_agree, call_script, load_answers

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES


def load_lecture_answers(source, request):
    return load_answers(source, request, "lecture", "record_lecture", SCRIPTS)


@pytest.fixture(params=SOURCES)
def answers(request):
    return load_lecture_answers(request.param, request)


@pytest.fixture(scope="module")
def example():
    return cb.lecture.worked_example()


def assert_same_table(actual, expected):
    assert len(expected) > 2
    for name, column in expected.items():
        if isinstance(column[0], str):
            assert actual[name].tolist() == list(column), name
        else:
            np.testing.assert_allclose(actual[name], column, LEAST_SQUARES, err_msg=name)


def test_worked_example(answers, example):
    expected = answers["handout"]
    assert set(expected) - {"cv_lm"} == {"coef", "risks", "cv_glm", "nested"}
    assert_agree(example.fit.coef, expected["coef"], LEAST_SQUARES)
    assert_agree(list(example.risks.values()), list(expected["risks"].values()), LEAST_SQUARES)
    assert_agree(example.cv_glm.delta, expected["cv_glm"], LEAST_SQUARES)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("source", DAAG_SOURCES)
@pytest.mark.filterwarnings("ignore:cv_lm reseeds")
def test_cv_lm(request, source, sampler, example):
    runs = load_lecture_answers(source, request)["handout"]["cv_lm"][sampler]
    assert [run["m"] for run in runs] == [2, 3, 5, 10]
    stream = cb.RRandom(1, sampler)
    for run in runs:
        for actual in (
            example.cv_lm[run["m"], sampler],
            cb.cv_lm(example.data, "y ~ w", run["m"], rng=stream),
        ):
            np.testing.assert_array_equal(actual.folds, run["fold"])
            assert_agree(actual.ms, run["ms"], LEAST_SQUARES)
            assert_agree(actual.predictions, run["cvpred"], LEAST_SQUARES)
        assert stream.runif(1)[0] == run["next_uniform"]


def test_f_test(r, example):
    expected = call_script(r, "f_test.R", "run_lecture_f_test")
    assert len(expected) == 9
    for name, value in expected.items():
        assert_agree(getattr(example.f_test, name), value, LEAST_SQUARES)


def test_nested_models(answers):
    assert_same_table(cb.lecture.nested_study().table.reset_index(), answers["handout"]["nested"])


def test_training_and_test_error(answers):
    study, expected = cb.lecture.training_test_study(), answers["training_test"]
    assert_same_table(study.models.reset_index(), expected["models"])
    assert_same_table(study.table.reset_index(), expected["best"])


def get_short_run_options(answers):
    return {name: answers["studies"][name] for name in ("sizes", "replicates")}


def test_oracle_study(answers):
    study, expected = cb.lecture.oracle_study(**get_short_run_options(answers)), answers["studies"]["oracle"]
    assert_same_table(study.runs, expected)
    for n, runs in pd.DataFrame(expected).groupby("n"):
        a, b = runs["cv"] - 1, runs["oracle"] - 1
        gradient = np.array([1, -a.mean() / b.mean()]) / b.mean()
        se = np.sqrt(gradient @ np.cov(a, b) @ gradient / len(runs))
        assert_agree(study.table.loc[n], [a.mean() + 1, b.mean() + 1, a.mean() / b.mean(), se], LEAST_SQUARES)


def test_consistency_study(answers):
    study, expected = (
        cb.lecture.consistency_study(**get_short_run_options(answers)),
        answers["studies"]["consistency"],
    )
    assert_same_table(study.runs, expected)
    assert study.table.loc[30, ("underfit", "bic")] == list(expected["bic"][:6]).count("underfit") / 6

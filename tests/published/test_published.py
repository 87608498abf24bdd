"""Published examples on their real data: the printed digits, R's answers, and the stream after each call.

The sources are the help pages of boot's cv.glm and DAAG's cv.lm, and lab 5 of An Introduction to Statistical
Learning (James, Witten, Hastie and Tibshirani). R before 3.6 had the sampler "Rounding".
"""

import warnings

import numpy as np
import pytest
from r_answers import DAAG_SOURCES, SAMPLERS, SOURCES, assert_agree, assert_state, load_answers, load_dataset

import cvbridge as cb
from cvbridge.core.tolerances import GLM, LEAST_SQUARES

POLYNOMIAL = "mpg ~ poly(horsepower, i)"
AUTO_10_FOLD = {
    "Rejection": "24.27207 19.26909 19.34805 19.29496 19.03198 18.89781 19.12061 19.14666 18.87013 20.95520",
    "Rounding": "24.20520 19.18924 19.30662 19.33799 18.87911 19.02103 18.89609 19.71201 18.95140 19.50196",
}
BOOT = {
    "Rejection": "0.4918650 0.4916571 0.4911574 0.4887828 0.1886792 0.1886792 0.2075472 0.2057672",
    "Rounding": "0.4918650 0.4916571 0.4851491 0.4834641 0.1886792 0.1886792 0.2264151 0.2217871",
}
DAAG = {
    "houseprices": ("DAAG", "sale.price ~ area", 3, {"Rejection": "3279.194", "Rounding": "3933.856"}),
    "cars": ("datasets", "dist ~ speed", 5, {"Rejection": "254.2661", "Rounding": "251.2783"}),
}


def load_published_answers(source, request):
    return load_answers(source, request, "published", "record_published", load_dataset("ISLR", "Auto"), 1)


@pytest.fixture(params=SOURCES)
def answers(request):
    return load_published_answers(request.param, request)


@pytest.fixture(autouse=True)
def _restore_default_sampler():
    yield
    cb.set_seed(1, "Rejection")


@pytest.fixture
def auto():
    return load_dataset("ISLR", "Auto")


def assert_printed(values, printed):
    decimals = len(printed.split()[0].partition(".")[2])
    assert " ".join(f"{value:.{decimals}f}" for value in np.ravel(values)) == printed


def run_and_check_cv_glm(expected, data, fit, tolerance=LEAST_SQUARES, **options):
    result = cb.cv_glm(data, fit, **options)
    assert_agree(result.delta, expected["delta"], tolerance)
    assert expected["K"] == result.K
    assert_state(cb.get_random_seed(), expected["state"])
    return result.delta


def compute_auto_deltas(auto, runs, **options):
    fits = [cb.glm(POLYNOMIAL, auto, env={"i": i}) for i in range(1, len(runs) + 1)]
    return np.array(
        [run_and_check_cv_glm(run, auto, fit, **options) for run, fit in zip(runs, fits, strict=True)]
    )


def test_lab_5_leave_one_out(answers, auto):
    cb.set_seed(1, "Rejection")
    deltas = compute_auto_deltas(auto, answers["auto_loo"])
    assert_printed(deltas[0], "24.23151 24.23114")


def test_lab_5_leave_one_out_by_degree(auto):
    risks = [cb.cv_glm(auto, cb.glm(POLYNOMIAL, auto, env={"i": i})).delta[0] for i in range(1, 6)]
    assert_printed(risks, "24.23151 19.24821 19.33498 19.42443 19.03321")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_lab_5_ten_folds_after_one_seed(answers, auto, sampler):
    cb.set_seed(17, sampler)
    assert_printed(
        compute_auto_deltas(auto, answers["auto_10_fold"][sampler], K=10)[:, 0], AUTO_10_FOLD[sampler]
    )


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_lab_5_validation_set(answers, auto, sampler):
    cb.set_seed(1, sampler)
    train = cb.sample(392, 196)
    test_data, folds = auto.drop(index=auto.index[train - 1]), cb.Folds.validation(196).seeded(1, sampler)
    by_subset = [cb.holdout_risk(cb.lm(POLYNOMIAL, auto, train, env={"i": i}), test_data) for i in (1, 2, 3)]
    by_folds = [cb.cross_validate(cb.lm(POLYNOMIAL, auto, env={"i": i}), folds).risk for i in (1, 2, 3)]
    for risks in (by_subset, by_folds):
        assert_agree(risks, answers["auto_validation"][sampler], LEAST_SQUARES)
        if sampler == "Rejection":
            assert_printed(risks, "23.26601 18.71646 18.79401")


@pytest.mark.parametrize("cost", ["misclassification", lambda r, pi: np.mean(np.abs(r - pi) > 0.5)])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_boot_help_page(answers, sampler, cost):
    mammals, nodal, expected = (
        load_dataset("MASS", "mammals"),
        load_dataset("boot", "nodal"),
        answers["boot"][sampler],
    )
    mammals_fit, nodal_fit = (
        cb.glm("log(brain) ~ log(body)", mammals),
        cb.glm("r ~ stage+xray+acid", nodal, "binomial"),
    )
    cb.set_seed(1, sampler)
    with warnings.catch_warnings(action="error"):
        deltas = [
            run_and_check_cv_glm(expected[0], mammals, mammals_fit),
            run_and_check_cv_glm(expected[1], mammals, mammals_fit, K=6),
            run_and_check_cv_glm(expected[2], nodal, nodal_fit, GLM, cost=cost),
            run_and_check_cv_glm(expected[3], nodal, nodal_fit, GLM, cost=cost, K=11),
        ]
    assert_printed(deltas, BOOT[sampler])


@pytest.mark.parametrize("name", DAAG)
@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("source", DAAG_SOURCES)
def test_daag_examples(request, source, sampler, name):
    expected, (package, formula, m, printed) = (
        load_published_answers(source, request)["daag"][sampler][name],
        DAAG[name],
    )
    cb.set_seed(1, sampler)
    result = cb.cv_lm(load_dataset(package, name), formula, m)
    assert_printed(result.ms, printed[sampler])
    assert_state(cb.get_random_seed(), expected["state"])
    assert result.df == expected["df"]
    np.testing.assert_array_equal(result.data["fold"], expected["fold"])
    assert_agree(result.ms, expected["ms"], LEAST_SQUARES)
    assert_agree(result.data["Predicted"], expected["predicted"], LEAST_SQUARES)
    assert_agree(result.data["cvpred"], expected["cvpred"], LEAST_SQUARES)

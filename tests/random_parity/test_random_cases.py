"""The first random cases against live R. `python -m random_parity`, from tests/, runs any count."""

from collections import Counter
from dataclasses import replace

import pytest
from r_answers import assert_agree
from random_parity.cases import HAZARDS, LINKS, generate_case
from random_parity.comparison import AGREES, FAILS, compare_with_r

import cvbridge as cb
from cvbridge.core.tolerances import GLM
from cvbridge.models.regression import irls, least_squares_path
from cvbridge.resampling.engine import predict_out_of_fold

COUNT, BATCH = 200, 50


def assert_none_fails(r, cases):
    verdicts = [compare_with_r(r, case) for case in cases]
    assert not [(c, v.detail) for c, v in zip(cases, verdicts, strict=True) if v.outcome == FAILS]
    # A comparison that accepted every difference would pass the line above.
    assert Counter(verdict.outcome for verdict in verdicts)[AGREES] > 0.6 * len(cases)
    return verdicts


@pytest.mark.parametrize("start", range(0, COUNT, BATCH))
def test_cv_glm(r, start):
    cases = [case for case in map(generate_case, range(start, start + BATCH)) if case.method == "cv_glm"]
    verdicts = assert_none_fails(r, cases)
    assert start or any(verdict.used_series for verdict in verdicts)


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(288, id="an iteration that climbs"),
        pytest.param(350, id="cauchit under separation"),
        pytest.param(1496, id="a fold that R stops a step sooner"),
        pytest.param(2917, id="folds that R stops on a plateau"),
        pytest.param(100398, id="a column whose weights vanish under separation"),
        pytest.param(802289, id="an empty fold under the logit link"),
        pytest.param(900230, id="a fold of a weak model"),
        pytest.param(903181, id="more columns than rows with weight"),
    ],
)
def test_delicate_cases(r, number):
    assert compare_with_r(r, generate_case(number)).outcome.startswith((AGREES, "listed"))


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
def test_a_fold_that_keeps_only_the_rounding_error_of_a_column():
    case = generate_case(800461)
    fit = cb.glm(case.formula, case.data, case.family, weights=case.weights, epsilon=case.epsilon)
    result = cb.cv_glm(case.data, fit, K=case.K, rng=cb.RRandom(case.seed, case.sampler))
    assert_agree(
        result.out_of_fold.predictions, predict_out_of_fold(fit, result.splits, fast=False).predictions, GLM
    )


@pytest.mark.daag
def test_daag(r):
    assert_none_fails(r, [case for case in map(generate_case, range(COUNT)) if case.method != "cv_glm"])


def test_cases_cover_every_family_and_hazard():
    cases = [generate_case(number) for number in range(COUNT)]
    assert {hazard for case in cases for hazard in case.hazards} == set(HAZARDS)
    assert {case.family.split("(")[0] if "(" in case.family else case.fitter for case in cases} == set(LINKS)


def find_case_without_hazards(family):
    case = next(c for c in map(generate_case, range(COUNT)) if c.family == family and not c.hazards)
    return replace(case, method="cv_glm", fitter="glm", formula="y ~ x + z", K=2, epsilon=1e-8, maxit=25)


@pytest.fixture
def _few_reorderings(monkeypatch):
    monkeypatch.setattr("random_parity.comparison._REORDERING_COUNT", 24)


@pytest.mark.usefixtures("_few_reorderings")
def test_small_error_is_not_attributed_to_rounding(r, monkeypatch):
    case, fill = find_case_without_hazards("gaussian(link = identity)"), least_squares_path.fill_predictions
    assert compare_with_r(r, case).outcome == AGREES

    def fill_and_perturb(fit, out_of_fold):
        fill(fit, out_of_fold)
        out_of_fold.predictions *= 1 + 1e-9

    monkeypatch.setattr(least_squares_path, "fill_predictions", fill_and_perturb)
    assert compare_with_r(r, case).outcome == FAILS


@pytest.mark.usefixtures("_few_reorderings")
def test_different_stopping_rule_is_detected(r, monkeypatch):
    case, change = find_case_without_hazards("Gamma(link = log)"), irls.compute_relative_change
    assert compare_with_r(r, case).outcome == AGREES
    monkeypatch.setattr(irls, "compute_relative_change", lambda *deviances: change(*deviances) * 1e4)
    assert compare_with_r(r, case).outcome == FAILS

"""The lecture's printed values, and what its studies are meant to show."""

import json
import math
import pickle

import joblib
import numpy as np
import pytest
from matplotlib.figure import Figure
from r_answers import load_dataset

import cvbridge as cb
from cvbridge import lecture

SHORT = {"sizes": [30, 60], "replicates": 2}
STUDIES = {
    "example": lecture.worked_example,
    "training-test": lecture.training_test_study,
    "nested": lecture.nested_study,
    "oracle": lambda: lecture.oracle_study(**SHORT),
    "consistency": lambda: lecture.consistency_study(**SHORT),
}


def test_worked_example_matches_slides_and_r():
    example = lecture.worked_example()
    slides = "3.608191 -5.091097 3.673798 4.067739 4.000341 3.73 3.94 3.83 3.95"
    assert (
        " ".join(example.table["rounded"].dropna()) == " ".join(example.table["printed"].dropna()) == slides
    )
    assert example.ok
    test = example.f_test
    figures = [*list(example.figures.values())[:-1], test.s_test, test.s_train, *test.df, test.critical_value]
    assert " ".join(f"{value:.10g}" for value in figures) == (
        "3.608191471 -5.091097006 3.673798359 4.067738785 4.000341055 "
        "3.730391999 3.944374813 3.83176584 3.953152182 3.881654673 3.909202122 4.350483353 4.078664475 "
        "4.479525483 4.387242552 1.105703682 1.056561296 0.4250097271 "
        "202.07699 1644.828483 50 47.77777778 1.61076635"
    )


@pytest.mark.parametrize("name", STUDIES)
def test_study_serialises_plots_and_preserves_global_stream(name):
    before = cb.get_random_seed()
    study = STUDIES[name]()
    np.testing.assert_array_equal(cb.get_random_seed(), before)
    assert repr(pickle.loads(pickle.dumps(study))) == repr(study)
    assert json.loads(json.dumps(study.to_dict(), allow_nan=False))
    assert study.to_frame().equals(study.table)
    assert ("simulated" in repr(study)) == (name != "example")
    ax = Figure().add_subplot()
    assert study.plot(ax) is ax
    assert ax.has_data()


def test_training_error_falls_with_size_and_test_error_does_not():
    study = lecture.training_test_study()
    assert study.table["training"].is_monotonic_decreasing
    assert study.table["test"].idxmin() == 3
    assert [float(risk) for risk in study.results.values()] == study.table.to_numpy().ravel().tolist()


def test_submodels_of_user_data_use_same_rows():
    air = load_dataset("datasets", "airquality")
    with pytest.warns(cb.CvbridgeWarning, match="missing values dropped"):
        study = lecture.training_test_study("log(Ozone) ~ Solar.R + poly(Wind, 2)", air[:100], air[100:])
    fit = cb.lm("log(Ozone) ~ Wind + I(Wind^2)", air[:100].dropna())
    expected = [3, cb.resubstitution_risk(fit), cb.holdout_risk(fit, air[100:].dropna())]
    assert study.models.loc["log(Ozone) ~ poly(Wind, 2)"].tolist() == pytest.approx(expected)


def test_the_selector_approaches_the_oracle():
    truth = cb.LinearTruth({"a": 1, "b": 0.4, "c": 0.2})
    small, large = lecture.oracle_study(truth, [20, 2000], 40).table.itertuples()
    assert small.ratio - 3 * small.se > 1
    assert large.ratio == pytest.approx(1, abs=0.01)


def test_aic_overfits_at_its_limiting_rate_and_bic_does_not():
    shares = lecture.consistency_study(cb.LinearTruth({"a": 1, "b": 0}), [1000], 200).table.loc[1000]
    # AIC keeps a useless predictor when a chi-squared on one degree of freedom exceeds 2.
    limit = math.erfc(1)
    for criterion in ("aic", "cp", "loo"):
        assert shares["overfit", criterion] == pytest.approx(
            limit, abs=3 * (limit * (1 - limit) / 200) ** 0.5
        )
    assert shares["correct", "bic"] > 0.96
    assert not shares["underfit"].any()


def test_result_is_independent_of_n_jobs():
    serial = lecture.oracle_study(**SHORT).runs
    with joblib.parallel_config("threading"):
        assert lecture.oracle_study(**SHORT, n_jobs=2).runs.equals(serial)


@pytest.mark.parametrize(
    ("study", "arguments", "message"),
    [
        (lecture.training_test_study, {"training": {"y": [1]}}, "both training and test"),
        (lecture.training_test_study, {"formula": "y ~ 1"}, "no term"),
        (lecture.training_test_study, {"formula": "y ~ .^3"}, "fits every submodel"),
        (lecture.nested_study, {"formulas": "y ~ x1"}, "must be a list"),
        (lecture.nested_study, {"formulas": ["x2 ~ x1"]}, "describes y"),
        (lecture.oracle_study, {"sizes": [17]}, "at least 18"),
        (lecture.oracle_study, {"sizes": []}, "empty"),
        (lecture.oracle_study, {"replicates": 1e12}, "fewer replicates"),
        (lecture.oracle_study, {"truth": {"a": 1}}, "must be a LinearTruth"),
        (lecture.consistency_study, {"truth": cb.LinearTruth({"a": 0})}, "slope that is not 0"),
        (lecture.consistency_study, {"sizes": [1e13]}, "smaller sizes"),
    ],
)
def test_a_degenerate_study_is_refused(study, arguments, message):
    with pytest.raises(cb.InputError, match=message):
        study(**arguments)

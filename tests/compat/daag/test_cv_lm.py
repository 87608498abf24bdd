"""cv_lm's reseeding, and fits with a subset."""

import warnings

import numpy as np
import pytest
from r_answers import load_dataset

import cvbridge as cb


def simulate_and_validate(rng, **options):
    return cb.cv_lm({"x": rng.rnorm(12), "y": rng.rnorm(12)}, "y ~ x", rng=rng, **options).ms


def test_simulation_loop_warns_when_its_data_repeats():
    rng = cb.RRandom(1)
    with pytest.warns(cb.CvbridgeWarning, match="pass seed=None"):
        estimates = [simulate_and_validate(rng) for _ in range(5)]
    assert len(set(estimates)) == 2


def test_harmless_loops_do_not_warn():
    rng, cars = cb.RRandom(1), load_dataset("datasets", "cars")
    with warnings.catch_warnings(action="error"):
        assert len({simulate_and_validate(rng, seed=None) for _ in range(4)}) == 4
        assert len({cb.cv_lm(cars, "dist ~ speed", rng=rng).ms for _ in range(4)}) == 1
        for _ in range(4):
            rng.set_seed(5)
            simulate_and_validate(rng)


def test_subset_equals_validation_of_its_rows():
    cars = load_dataset("datasets", "cars")
    actual = cb.cv_lm(cars, cb.lm("dist ~ speed", cars, subset="speed > 10"))
    expected = cb.cv_lm(cars[cars.speed > 10], "dist ~ speed")
    assert np.array_equal(actual.data.index, expected.data.index)
    assert actual.ms == pytest.approx(expected.ms, rel=1e-12)


@pytest.mark.daag
@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
@pytest.mark.parametrize(
    ("formula", "subset", "note"),
    [
        ("dist ~ speed", "speed > 10", "the fit's subset"),
        ("dist ~ I(speed - mean(speed))", None, "recomputes"),
    ],
)
def test_verify_confirms_and_explains_difference(formula, subset, note):
    cars = load_dataset("datasets", "cars")
    verification = cb.verify(cb.cv_lm(cars, cb.lm(formula, cars, subset=subset)))
    assert verification.ok, verification
    assert note in verification.notes[0]

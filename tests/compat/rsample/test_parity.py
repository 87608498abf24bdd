"""rsample's and modelr's splits against R's: recorded on real data, and live on random data."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from compat.rsample.random_splits import (
    ACCEPTED,
    FUNCTIONS,
    IDENTICAL,
    Case,
    compare_with_r,
    draw_splits,
    generate_case,
)
from r_answers import compute_checksum, load_dataset

import cvbridge as cb

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())["cases"]


@pytest.mark.parametrize("expected", CASES, ids=lambda case: f"{case['name']}-{case['dataset']}")
def test_recorded_splits(expected):
    data = load_dataset("MASS" if expected["dataset"] == "birthwt" else "datasets", expected["dataset"])
    case = Case(expected["name"], data, dict(expected["arguments"]), 1, expected["sampler"])
    splits, next_uniform = draw_splits(case)
    assert [compute_checksum(split.train_indices + 1) for split in splits] == expected["trains"]
    assert [compute_checksum(split.test_indices + 1) for split in splits] == expected["tests"]
    assert next_uniform == expected["next_uniform"]
    if expected["name"] != "initial_split":
        assert [split.name for split in splits] == expected["names"]


@pytest.mark.r_package("rsample", "modelr")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_random_splits_match_live_r(r, name):
    outcomes = [compare_with_r(r, generate_case(name, number)) for number in range(1, 5)]
    assert set(outcomes) <= set(ACCEPTED)
    assert IDENTICAL in outcomes


@pytest.mark.parametrize(("strata", "expected"), [(None, 4.730166925), ("medv", 4.750510989)])
def test_boston_mean_fold_rmse_matches_r(strata, expected):
    boston = load_dataset("MASS", "Boston")
    splits = cb.rsample.vfold_cv(boston, 10, strata=strata, rng=cb.RRandom(1))
    errors = boston["medv"].to_numpy() - np.asarray(
        cb.cross_validate(cb.lm("medv ~ .", boston), splits).predictions
    )
    fold_rmses = [np.sqrt(np.mean(errors[split.test_indices] ** 2)) for split in splits]
    assert np.mean(fold_rmses) == pytest.approx(expected, abs=1e-9)


@pytest.mark.r_package("rsample")
def test_verify_redraws_splits_and_rejects_other_training_rows():
    data = load_dataset("datasets", "airquality")
    splits = cb.rsample.bootstraps(data, 3, strata="Ozone", rng=cb.RRandom(1))
    assert cb.verify(splits).ok
    assert cb.verify(cb.cross_validate(cb.lm("Temp ~ Wind", data), splits)).ok
    assert not cb.verify(replace(splits, trains=[*splits.trains[:2], splits.trains[2][::-1]])).ok

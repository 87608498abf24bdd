"""`boot` and `boot_ci` against R: recorded on real data, and live on random data."""

import json
from pathlib import Path

import pytest
from compat.boot.random_bootstraps import (
    ACCEPTED,
    MODELS,
    STATISTICS,
    Case,
    compare_with_r,
    find_differences,
    generate_case,
)
from r_answers import load_dataset


def convert_missing_values(mapping):
    """jsonlite writes a missing number as "NA"."""
    return json.loads(json.dumps(mapping).replace('"NA"', "NaN"))


CASES = convert_missing_values(json.loads(Path(__file__).with_name("recorded.json").read_text())["cases"])


@pytest.mark.parametrize("expected", CASES, ids=lambda case: case["statistic"])
def test_recorded_replicates_and_intervals(expected):
    data = load_dataset(*expected["dataset"])
    if "columns" in expected:
        data = data.assign(x=data[expected["columns"][0]], y=data[expected["columns"][1]])
    settings = (expected[name] for name in ("sampler", "conf", "index"))
    case = Case(data, expected["statistic"], expected["arguments"], 1, *settings, expected.get("family"))
    assert find_differences(case, expected) == {}


@pytest.mark.parametrize("statistic", [*STATISTICS, *MODELS])
def test_random_bootstraps_match_live_r(r, statistic):
    for number in range(1 if statistic in MODELS else 2):
        assert compare_with_r(r, generate_case(statistic, number)) in ACCEPTED

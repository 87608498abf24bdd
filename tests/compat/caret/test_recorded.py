"""caret's answers as r_reference/record_caret.R recorded them."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb
from cvbridge.core import tolerances

RECORD = json.loads(Path(__file__).with_name("recorded.json").read_text())


def load_data(name):
    package = "MASS" if name in ("Boston", "Pima.tr") else "datasets"
    data = load_dataset(package, name)
    return data.assign(gears=pd.Categorical(data["gear"], [6, 5, 3, 4])) if name == "mtcars" else data


def to_snake_case(name):
    return re.sub("[A-Z]", lambda match: "_" + match[0].lower(), name)


def to_keywords(r_arguments):
    keywords = {to_snake_case(name): value for name, value in dict(r_arguments).items()}
    if "tune_grid" in keywords:
        keywords["tune_grid"] = pd.DataFrame(keywords["tune_grid"])
    return keywords


def assert_frames_agree(actual, expected_columns, keys, tolerance):
    """Match rows by `keys`, since caret's order in `resample` and `pred` is a side effect of R's merge."""
    if not expected_columns:
        assert actual is None
        return
    expected = pd.DataFrame(expected_columns)
    assert sorted(actual.columns) == sorted(expected.columns)
    if "rowIndex" in expected:
        expected["rowIndex"] -= 1
    if keys := [key for key in keys if key in expected]:
        actual, expected = actual.sort_values(keys), expected.sort_values(keys)
    for name in expected:
        if actual[name].dtype.kind == "f":
            values = pd.to_numeric(expected[name], errors="coerce").to_numpy(float)
            scale = np.abs(np.nan_to_num(values)).max()
            np.testing.assert_allclose(actual[name], values, 0, tolerance * scale, err_msg=name)
        else:
            assert actual[name].tolist() == expected[name].tolist()


@pytest.mark.parametrize("name", RECORD["splitters"])
def test_splitter_matches_recorded_rows_and_stream(name):
    case, rng = RECORD["splitters"][name], cb.RRandom(1)
    keywords = to_keywords(case["arguments"])
    if case["splitter"] != "createTimeSlices":
        keywords["rng"] = rng
    splitter = getattr(cb.caret, to_snake_case(case["splitter"]))
    splits = splitter(load_data(case["data"])[case["column"]], **keywords)
    side = "test_indices" if case["splitter"] == "createFolds" else "train_indices"
    actual = [(split.name, (getattr(split, side) + 1).tolist()) for split in splits]
    assert actual == list(case["indices"].items())
    assert rng.runif(1)[0] == case["next_uniform"]


@pytest.mark.parametrize("name", RECORD["models"])
def test_train_matches_recorded_frames_and_stream(name):
    case, rng = RECORD["models"][name], cb.RRandom(1)
    data, control = load_data(case["data"]), cb.caret.train_control(**to_keywords(case["control"]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*lost rank")
        result = cb.caret.train(
            case["formula"],
            data,
            case["method"],
            tr_control=control,
            rng=rng,
            **to_keywords(case["arguments"]),
        )
    tolerance = tolerances.GLM if case["method"].startswith("glm") else tolerances.LEAST_SQUARES
    keys = [*case["best_tune"], "Resample", "rowIndex"]
    assert list(result.results) == list(case["results"])
    assert_frames_agree(result.results, case["results"], [], tolerance)
    assert_frames_agree(result.best_tune, case["best_tune"], [], tolerance)
    assert_frames_agree(result.resample, case["resample"], keys, tolerance)
    assert_frames_agree(result.pred, case["pred"], keys, tolerance)
    predictions = result.predict(data.iloc[[2, 0, 19]]).to_frame("value")
    assert_frames_agree(predictions, {"value": case["predictions"]}, [], tolerance)
    assert rng.runif(1)[0] == case["next_uniform"]

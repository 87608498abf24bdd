import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cvbridge import DataError, lm, pls, read_table
from cvbridge.data.frame import as_frame

DATA = Path(__file__).parent / "data"


def test_column_types_and_missing_values():
    expected = pd.DataFrame(
        {
            "real": [0.1, np.nan, -np.inf],
            "whole": [1, 2, 3],
            "holey": [7, np.nan, 9],
            "flag": pd.array([True, None, False]),
            "text": ["NA", None, "café"],
            "g": pd.Categorical(["z", None, "a"], ["z", "unused", "a"]),
            "size": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
            "day": pd.array([datetime.date(1970, 1, day) for day in (11, 12, 13)], "date32[pyarrow]"),
        },
        index=[1, 2, 3],
    )
    frame = read_table(DATA / "kinds.rds")
    pd.testing.assert_frame_equal(frame, expected)
    with np.errstate(all="raise"):
        assert np.isnan(frame["real"].to_numpy() + 1)[1]


def test_unusual_columns():
    frame = read_table(DATA / "odd.rds")
    assert frame.index.tolist() == ["p", "q"]
    assert frame["x"].to_numpy().tolist() == [[1, 3], [2, 4]]
    assert frame.drop(columns=["x", "bag", "big", "m"]).to_dict("list") == {
        "scaled": [-1, 1],
        "nested.a": [5, 6],
        "sorted": ["a", "b"],
        "with_na": ["a", "NA"],
    }
    np.testing.assert_array_equal(frame["big"], [1, np.nan])
    with pytest.raises(DataError, match=r"bag.* lists"):
        as_frame(frame)["bag"]


def test_single_frame_is_selected_from_workspace():
    assert read_table(DATA / "one.RData")["x"].to_dict() == {1: 1.5, 2: 2.5, 3: 4}


@pytest.mark.parametrize("name", ["two.rda", "list.rds"])
def test_multiple_frames_require_table(name):
    with pytest.raises(DataError, match=r"'train', 'test'.*table='train' \(--table 'train'\)"):
        read_table(DATA / name)
    with pytest.raises(DataError, match="Did you mean 'test'"):
        read_table(DATA / name, table="tests")
    assert read_table(DATA / name, table="test")["x"].to_dict() == {3: 4, 1: 1.5}


def test_no_frame():
    with pytest.raises(DataError, match="contains no data frame"):
        read_table(DATA / "vector.rds")


def test_deferred_strings_keep_na_and_r_labels():
    frame = read_table(DATA / "deferred.rds").fillna("<NA>")
    assert frame.to_dict("list") == {
        "integer": ["100000", "<NA>", "-3", "1"],
        "double": ["1e+05", "<NA>", "Inf", "NaN"],
        "fixed": ["100000", "0.00001", "1e+20", "0.333333333333333"],
    }


def test_unparsable_workspace_error_names_saverds():
    with pytest.raises(DataError, match="saveRDS"):
        read_table(DATA / "raw.RData")


def test_stored_contrasts():
    fit = lm("y ~ g", read_table(DATA / "stored-contrasts.rds"))
    assert fit.coef.tolist() == pytest.approx([5.083333333, 0.06666666667, 0.08333333333], rel=1e-9)


@pytest.mark.live
def test_spectra_keep_column_names(r, tmp_path):
    path = tmp_path / "gasoline.rds"
    expected = r.call(
        "function(path) { saveRDS(pls::gasoline, path); "
        "drop(coef(pls::plsr(octane ~ NIR, 3, data = pls::gasoline))) }",
        path,
    )
    actual = pls("octane ~ NIR", read_table(path), 3).coef.iloc[1:]
    assert actual.index.tolist() == [f"NIR{name}" for name in expected.index]
    np.testing.assert_allclose(actual, expected, rtol=1e-8)

"""Conversion of values between Python and R, checked with R's identical()."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

from cvbridge import CvbridgeWarning, DataError
from cvbridge.bridge import RObject, find_r
from cvbridge.bridge.encode import encode
from cvbridge.data.values import Factor, Matrix

SPECIAL_STRINGS = [
    'say "hi"',
    "it's",
    "a`b",
    "back\\slash",
    "é ü 中文 🙂",
    "NA",
    "x); stop('ran'); (",
    "two\nlines",
]


@pytest.mark.parametrize(
    ("value", "r_code"),
    [
        (None, "NULL"),
        (pd.NA, "NA"),
        (True, "TRUE"),
        (3, "3L"),
        (np.float64(0.1), "0.1"),
        (b"\0\xff", "as.raw(c(0, 255))"),
        ([1.5, np.nan, np.inf, None], "c(1.5, NA, Inf, NA)"),
        (range(3), "0:2"),
        (np.arange(6.0)[::2], "c(0, 2, 4)"),
        (np.array([1, 2], dtype=">i4"), "1:2"),
        (pd.array([1, None], dtype="Int64"), "c(1L, NA)"),
        (pd.array([True, None], dtype="boolean"), "c(TRUE, NA)"),
        (pd.Series([True, np.nan, False]), "c(TRUE, NA, FALSE)"),
        (("NA", None, "", "é"), r'c("NA", NA, "", "\u00e9")'),
        (np.array([2**31 - 1, 1 - 2**31]), "c(2147483647L, -2147483647L)"),
        (np.array([-(2**31), 2**40]), "c(-2^31, 2^40)"),
        (np.array([-(2**31), 7], dtype=np.int32), "c(NA, 7L)"),
        (pd.DataFrame({"x": np.array([-(2**31)], dtype=np.int32)}), "data.frame(x = NA_integer_)"),
        (pd.Categorical([10, None, 2], [10, 2, 5]), "factor(c(10, NA, 2), c(10, 2, 5))"),
        (pd.Categorical(["lo"], ["lo", "hi"], ordered=True), "ordered('lo', c('lo', 'hi'))"),
        (
            Factor(np.array([0, 1]), ("a", "b"), contrast="contr.sum"),
            "structure(factor(c('a', 'b')), contrasts = 'contr.sum')",
        ),
        (pd.Series({"b": 1.0, "a": 2.0}), "c(b = 1, a = 2)"),
        (np.array([[1.0, 2, 3], [4, 5, np.nan]]), "rbind(c(1, 2, 3), c(4, 5, NA))"),
        (Matrix(np.array([[1.0, 2]]), ("a", "b")), "cbind(a = 1, b = 2)"),
        (np.empty(0), "numeric()"),
        ([], "list()"),
        ([1, "a", None], "list(1L, 'a', NULL)"),
        ([[1, 2], [3, 4]], "list(1:2, 3:4)"),
        ([np.ones(2), np.ones(2)], "list(c(1, 1), c(1, 1))"),
        ({"a": {"b": None}, "c": [1, 2]}, "list(a = list(b = NULL), c = 1:2)"),
        (pd.DataFrame({"x": [1.0, 2]}, index=["p", "q"]), "data.frame(x = c(1, 2), row.names = c('p', 'q'))"),
        (pd.DataFrame({"x": [1.0, 2]}, index=["p", "p"]), "data.frame(x = c(1, 2))"),
        (pd.DataFrame({"x": np.empty(0)}), "data.frame(x = numeric())"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_encode(r, value, r_code):
    assert r.call(f"function(x) if (identical(x, {r_code})) TRUE else deparse(x)", value) is True


@pytest.mark.parametrize(
    ("r_code", "value"),
    [
        ("NULL", None),
        ("NA", None),
        ("NA_integer_", None),
        ("NA_character_", None),
        ("TRUE", True),
        ("2L", 2),
        ("1 / 3", 1 / 3),
        ("I('a')", ["a"]),
        ("character()", []),
        ("c('NA', NA, '')", ["NA", None, ""]),
        (r"iconv('\u00e9', 'UTF-8', 'latin1')", "é"),
        ("strrep('ab', 20000)", "ab" * 20000),
        ("as.raw(1:2)", b"\1\2"),
        ("as.Date('1970-01-11')", 10.0),
        ("list(a = list(1, 'b'), 2L, a = NULL)", {"a": [1.0, "b"], 1: 2, 2: None}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_decode(r, r_code, value):
    received = r.call(f"function() {r_code}")
    assert received == value
    assert type(received) is type(value)


def test_decode_vectors_and_matrices(r):
    actual = r.call(
        """function() list(
            c(1, NA), c(1L, NA), c(TRUE, NA), c(b = 1), matrix(c(1:5, NA), 2), rbind(p = c(a = 1, b = 2)),
            table(c("x", "y", "x")), addNA(factor(c("a", NA))), array(1:8, c(2, 2, 2)))"""
    )
    assert_array_equal(actual[0], [1, np.nan])
    assert actual[1].tolist() == [1, pd.NA]
    assert actual[2].tolist() == [True, pd.NA]
    assert_series_equal(actual[3], pd.Series({"b": 1.0}))
    assert_array_equal(actual[4], [[1, 3, 5], [2, 4, np.nan]])
    assert_frame_equal(actual[5], pd.DataFrame({"a": [1.0], "b": [2.0]}, index=["p"]))
    assert actual[6].to_dict() == {"x": 2, "y": 1}
    assert actual[7].tolist() == ["a", "NA"]
    assert actual[8][0, 1, 1] == 7


def test_frame_round_trip(r):
    frame = pd.DataFrame(
        {
            "double": [0.1, np.nan, -np.inf],
            "integer": pd.array([1, None, 3], dtype="Int64"),
            "logical": pd.array([True, None, False], dtype="boolean"),
            "text": np.array(["b", None, "é"], dtype=object),
            "factor": pd.Categorical(["z", None, "a"], ["z", "unused", "a"]),
            "ordered": pd.Categorical(["hi", "lo", None], ["lo", "hi"], ordered=True),
            **{name: [name, "", name] for name in SPECIAL_STRINGS},
        }
    )
    before = frame.copy()
    assert_frame_equal(r.call("identity", frame), before)
    assert_frame_equal(frame, before)
    assert_array_equal(r.call("function(d) nchar(names(d))", frame), [len(name) for name in frame])


def test_decode_nested_columns_and_row_names(r):
    frame = r.call(
        "function() { d <- data.frame(a = 1:3, a = 4:6, check.names = FALSE); d$m <- diag(3); "
        "d$l <- list(1, 'x', NULL); d[3:2, ] }"
    )
    assert frame.index.tolist() == [3, 2]
    assert frame.iloc[:, 1].tolist() == [6, 5]
    assert_array_equal(frame["m"].tolist(), [[0, 0, 1], [0, 1, 0]])
    assert frame["l"].iloc[1] == "x"


def test_duplicate_column_names_are_preserved(r):
    frame = pd.DataFrame([[1.0, 2.0]], columns=["a", "a"])
    assert_frame_equal(r.call("identity", frame), frame)


def test_polars_and_arrow_frames(r):
    import polars
    import pyarrow

    columns = {"x": [1.5, None], "g": ["b", "a"]}
    for frame in (polars.DataFrame(columns), pyarrow.table(columns)):
        assert r.call("function(d) identical(d, data.frame(x = c(1.5, NA), g = c('b', 'a')))", frame) is True


def test_functions_and_fits_round_trip(r):
    add = r.call("function(k) function(x) x + k", 2.0)
    assert isinstance(add, RObject)
    assert r.call("function(f) f(1)", add) == 3
    fit = r.run("function() glm(mpg ~ wt, data = mtcars)").raw
    assert r.call("function(fit) identical(AIC(fit), AIC(glm(mpg ~ wt, data = mtcars)))", fit) is True


def test_a_call_passed_as_an_argument_is_not_evaluated(r):
    assert r.call("class", r.call("function() quote(stop('ran'))")) == "call"


def test_random_seed_preserves_integer_na(r):
    r.call("set.seed", 1)
    seed = r.random_seed
    seed[5] = -(2**31)
    r.random_seed = seed
    assert r.call("function() which(is.na(.Random.seed))") == 6
    assert_array_equal(r.random_seed, seed, strict=True)


def test_inexact_integers_warn():
    with pytest.warns(CvbridgeWarning, match="'id' holds integers of 2"):
        encode(pd.DataFrame({"id": [2**53 + 1]}))


@pytest.mark.parametrize(("value", "message"), [("a\0b", "NUL character"), (object(), "is a object")])
def test_unrepresentable_values_are_rejected(value, message):
    with pytest.raises(DataError, match=message):
        encode(value)


@pytest.mark.live
def test_conversion_in_a_process_that_embeds_r():
    program = """
from rpy2 import robjects
import pandas as pd
from cvbridge.bridge.embedded import from_r, to_r

frame = pd.DataFrame({"n`": pd.array([1, None], dtype="Int64"), "g": pd.Categorical(["é", "a"], ["é", "a"])})
robjects.globalenv["d"] = to_r(frame)
pd.testing.assert_frame_equal(from_r(robjects.r("d")), frame)
print(from_r(robjects.r("is.na(d[[1]])")).tolist(), from_r(robjects.r("quote(stop('ran'))")).type)
"""
    installation = find_r()
    completed = subprocess.run(
        [installation.get_program_path("R"), "CMD", sys.executable, "-c", program],
        env={**installation.build_environment(), "RPY2_CFFI_MODE": "ABI"},
        capture_output=True,
        text=True,
    )
    assert completed.stdout == "[False, True] serialized\n", completed.stderr


def test_dates_reach_r_with_their_class(r):
    dates = pd.DataFrame({"day": [datetime.date(2020, 2, 29), None]})
    assert r.call("function(d) identical(d$day, as.Date(c('2020-02-29', NA)))", dates)

"""Each way of storing a column gives the model that its plain form gives."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error

Y = [1.0, 3.0, 5.0, 7.0, 100.0]
NUMBERS, LOGICALS, WORDS = [0, 1, 2, 3, None], [False, False, True, True, None], ["a", "a", "B", "B", None]
DAYS = pd.date_range("2020-01-01", periods=5)


def assert_coef(data, expected, formula="y ~ v"):
    coef = cb.lm(formula, data).coef
    assert list(coef.index) == ["(Intercept)", *list(expected)[1:]]
    assert compute_max_relative_error(coef, list(expected.values())).difference <= LEAST_SQUARES


def make_frame(values, dtype=None):
    return pd.DataFrame({"y": Y, "v": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    "dtype",
    ["float32", "object", "Int8", "Int64", "UInt64", "Float64", "int32[pyarrow]", "double[pyarrow]"],
)
def test_numbers(dtype):
    assert_coef(make_frame(NUMBERS, dtype), {"": 1, "v": 2})
    assert_coef(make_frame(NUMBERS, dtype)[:4], {"": 1, "v": 2})


@pytest.mark.parametrize(
    "column",
    [
        pd.arrays.SparseArray([0, 1, 2, 3]),
        np.arange(4, dtype=np.uint8),
        np.arange(4, dtype=">f8"),
        [Decimal(number) for number in range(4)],
        pd.array([Decimal(number) for number in range(4)], pd.ArrowDtype(pa.decimal128(4, 1))),
        range(4),
    ],
)
def test_uncommon_numeric_types(column):
    assert_coef({"y": Y[:4], "v": column}, {"": 1, "v": 2})


def test_a_masked_value_is_missing():
    assert_coef({"y": Y, "v": np.ma.masked_equal([0, 1, 2, 3, -9], -9)}, {"": 1, "v": 2})


def test_small_integers_do_not_overflow():
    v = np.array([100, 110, 120], np.int8)
    assert cb.lm("y ~ I(v * v)", {"y": Y[:3], "v": v}).model_matrix().iloc[:, 1].tolist() == [
        1e4,
        12100,
        14400,
    ]


@pytest.mark.parametrize("dtype", ["object", "boolean", "bool[pyarrow]"])
def test_logicals_are_a_factor(dtype):
    assert_coef(make_frame(LOGICALS, dtype), {"": 2, "vTRUE": 4})


@pytest.mark.parametrize("dtype", ["object", "string", "string[pyarrow]", pd.ArrowDtype(pa.large_string())])
def test_text_is_a_factor(dtype):
    assert_coef(make_frame(WORDS, dtype), {"": 2, "vB": 4})


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize(
    ("values", "expected"),
    [(NUMBERS, {"": 1, "v": 2}), (LOGICALS, {"": 2, "vTRUE": 4}), (WORDS, {"": 2, "vB": 4})],
)
def test_other_frames(kind, values, expected):
    assert_coef(kind({"y": Y, "v": values}), expected, "y ~ .")


def test_categories_keep_a_declared_order():
    declared = pd.Categorical(WORDS, ["B", "a"])
    for data in (
        make_frame(declared),
        pa.table(make_frame(declared)),
        pl.DataFrame({"y": Y, "v": pl.Series(WORDS, dtype=pl.Enum(["B", "a"]))}),
    ):
        assert_coef(data, {"": 6, "va": -4})
    assert_coef(make_frame(declared.as_ordered()), {"": 4, "v.L": -np.sqrt(8)})


def test_a_polars_categorical_is_sorted_as_text():
    assert_coef(
        pl.DataFrame({"y": Y[::-1], "v": pl.Series(WORDS[::-1], dtype=pl.Categorical)}), {"": 2, "vB": 4}
    )


def test_periods_are_refused_only_where_they_are_used():
    data = make_frame(NUMBERS).assign(when=DAYS.to_period("D"))
    with pytest.raises(cb.DataError, match=r"Column 'when' holds the Period.*Convert"):
        cb.lm("y ~ .", data)
    assert_coef(data, {"": 1, "v": 2})
    assert_coef(data, {"": 1, "v": 2}, "y ~ . - when")


@pytest.mark.parametrize(
    ("cell", "message"),
    [(1j, "complex"), (b"a", "bytes"), ([1], "lists"), (10**400, "past 1.8e308")],
    ids=lambda x: type(x).__name__,
)
def test_other_cells_are_refused(cell, message):
    with pytest.raises(cb.DataError, match=f"Column 'v' .*{message}"):
        cb.lm("y ~ v", make_frame([cell] * 5, "object"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((3, 2)), "Wrap it in pandas.DataFrame"),
        ("auto.csv", "read_table"),
        (None, "not a NoneType"),
        ({"y": [1, 2], "v": [1]}, "different lengths"),
        ({"y": [], "v": []}, "no rows"),
    ],
)
def test_invalid_data_argument_is_refused(data, message):
    with pytest.raises(cb.DataError, match=message):
        cb.lm("y ~ v", data)


def test_r_integer_na_bit_pattern_is_missing():
    assert_coef(make_frame([0, 1, 2, 3, -(2**31)], "int32"), {"": 1, "v": 2})


def test_polars_enum_in_an_arrow_table_is_unordered():
    table = pl.DataFrame({"y": Y, "v": pl.Series(WORDS, dtype=pl.Enum(["B", "a"]))}).to_arrow()
    assert_coef(table, {"": 6, "va": -4})

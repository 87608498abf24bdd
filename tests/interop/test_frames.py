"""polars and Arrow frames give what the same pandas frame gives."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import cvbridge as cb

N = 24
_rng = np.random.default_rng(5)
COLUMNS = {
    "y": _rng.normal(size=N).tolist(),
    "größe": [None, float("nan"), *_rng.normal(size=N - 2).tolist()],
    "big": [2**40 + 10**9 * int(k) for k in _rng.integers(0, 900, N)],
    "k": [1, 2, None, *_rng.integers(0, 9, N - 3).tolist()],
    "flag": [True, False, True, None, *(_rng.random(N - 4) < 0.5).tolist()],
    "a`b": ["é", "B", "a", "é", None, *np.resize(["é", "B", "a"], N - 5).tolist()],
}
FORMULA = "y ~ ."


def _make_chunked_table(columns):
    table = pa.table(columns)
    return pa.concat_tables([table[:5], table[5:]])


KINDS = {
    "polars": pl.DataFrame,
    "table": _make_chunked_table,
    "batch": pa.record_batch,
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture(params=KINDS)
def make(request):
    return KINDS[request.param]


@pytest.mark.filterwarnings("ignore:5 rows with missing")
def test_every_type_and_null_is_read_as_in_pandas(make):
    data, plain = make(COLUMNS), pd.DataFrame(COLUMNS)
    fit, expected = cb.glm(FORMULA, data), cb.glm(FORMULA, plain)
    assert fit.nobs == N - 5
    pd.testing.assert_series_equal(fit.coef, expected.coef)
    assert_allclose(fit.predict(data), expected.predict(plain))
    assert_allclose(cb.cv_glm(data, expected).delta, cb.cv_glm(plain, expected).delta)
    assert_allclose(cb.cv_lm(data, FORMULA).data["cvpred"], cb.cv_lm(plain, FORMULA).data["cvpred"])


def test_an_unused_column_may_hold_anything(make):
    data = make(
        {"y": [1.0, 2.0, 6.0] * 2, "day": [datetime.date(2020, 1, 1)] * 6, "parts": [[1, 2], [3]] * 3}
    )
    assert cb.lm("y ~ 1", data).coef.iloc[0] == pytest.approx(3)
    with pytest.raises(cb.DataError, match="'parts'"):
        cb.lm("y ~ parts", data)


LABELS = ["low", "high", "mid"] * 2


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pl.Series(LABELS, dtype=pl.Enum(["low", "mid", "high"])), ["gmid", "ghigh"]),
        (pl.Series(LABELS, dtype=pl.Categorical), ["glow", "gmid"]),
        (pa.DictionaryArray.from_arrays([0, 2, 1] * 2, ["low", "mid", "high"]), ["gmid", "ghigh"]),
        (pa.DictionaryArray.from_arrays([0, 2, 1] * 2, ["low", "mid", "high"], ordered=True), ["g.L", "g.Q"]),
    ],
    ids=["Enum", "Categorical", "dictionary", "ordered dictionary"],
)
def test_declared_levels_keep_their_order(column, names):
    make = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    assert list(cb.lm("y ~ g", make({"y": [1.0, 2, 3, 5, 8, 13], "g": column})).coef.index[1:]) == names


def test_a_lazy_frame_is_refused():
    with pytest.raises(cb.DataError, match="LazyFrame"):
        cb.lm("y ~ 1", pl.LazyFrame({"y": [1.0, 2.0]}))

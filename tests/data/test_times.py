"""Dates count days, and date-times and durations count seconds, as in R."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvbridge as cb

DAY = 86_400
# 2020-01-01 is 50 years and 12 leap days after 1970-01-01.
FIRST_DAY = 50 * 365 + 12
DATES = [datetime.date(2020, 1, 1), None, datetime.date(2020, 1, 3), datetime.date(2020, 1, 8)]
INSTANTS = [date and datetime.datetime.combine(date, datetime.time()) for date in DATES]
DURATIONS = [date and date - DATES[0] for date in DATES]
OFFSETS = np.array([0, 2, 7])
Y = [1.0, 2.0, 4.0, 3.0]


def get_design_column(data, term="t"):
    return cb.lm(f"y ~ {term}", data).model_matrix().iloc[:, 1].tolist()


@pytest.mark.parametrize("make_frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (DATES, FIRST_DAY + OFFSETS),
        (INSTANTS, (FIRST_DAY + OFFSETS) * DAY),
        (
            [instant and instant.replace(tzinfo=datetime.UTC) for instant in INSTANTS],
            (FIRST_DAY + OFFSETS) * DAY,
        ),
        (DURATIONS, OFFSETS * DAY),
        ([datetime.time(0), None, datetime.time(0, 2), datetime.time(0, 7)], OFFSETS * 60),
    ],
    ids=["date", "date-time", "date-time with zone", "duration", "time of day"],
)
def test_units_match_r(make_frame, column, expected):
    assert get_design_column(make_frame({"y": Y, "t": column})) == expected.tolist()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (np.array(DATES, "datetime64[D]"), FIRST_DAY + OFFSETS),
        (pd.array(DATES, "date32[pyarrow]"), FIRST_DAY + OFFSETS),
        (pd.array(DATES, "date64[pyarrow]"), FIRST_DAY + OFFSETS),
        (pd.array(INSTANTS, "timestamp[ms][pyarrow]"), (FIRST_DAY + OFFSETS) * DAY),
        (pd.to_datetime(INSTANTS).tz_localize("Etc/GMT+5"), (FIRST_DAY + OFFSETS) * DAY + 5 * 3600),
        (pd.array(DURATIONS, "duration[s][pyarrow]"), OFFSETS * DAY),
    ],
)
def test_typed_columns(column, expected):
    assert get_design_column({"y": Y, "t": column}) == expected.tolist()


@pytest.mark.parametrize("column", [DATES, INSTANTS])
def test_dates_in_expressions(column):
    data = pd.DataFrame({"y": Y, "t": column})
    assert get_design_column(data, "I(t > '2020-01-03')") == [0, 0, 1]
    assert get_design_column(data, "I(as.Date(t) - as.Date('2020-01-01'))") == OFFSETS.tolist()
    assert list(cb.lm("y ~ factor(t)", data).coef.index[1:]) == ["factor(t)2020-01-03", "factor(t)2020-01-08"]
    fit = cb.lm("y ~ t", data, subset="t >= start", env={"start": column[2]})
    assert fit.nobs == 2


@pytest.mark.parametrize(("fitted", "new"), [(DATES, INSTANTS), (INSTANTS, DATES)])
def test_prediction_converts_to_the_fitted_unit(fitted, new):
    fit = cb.lm("y ~ t", {"y": Y, "t": fitted})
    assert fit.predict({"t": new}).dropna().tolist() == pytest.approx(fit.fitted.tolist())


@pytest.mark.parametrize(("fitted", "new"), [(DATES, DURATIONS), ([1, 2, 3, 5], DATES)])
def test_prediction_refuses_another_kind_of_time(fitted, new):
    with pytest.raises(cb.DataError, match="in the fitted data"):
        cb.lm("y ~ t", {"y": Y, "t": fitted}).predict({"t": new})


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(instant > date)", "units differ"),
        ("I(date + duration)", "units differ"),
        ("I(instant - min(instant))", "R chooses the unit"),
        ("cut(date, 2)", "does not take dates"),
        ("as.Date(text)", "'01/03/2024' is not a date of the form 2020-12-31"),
        ("as.Date(text, '%d/%m')", "has no year"),
    ],
)
def test_ambiguous_units_are_refused(term, message):
    data = {"y": Y, "date": DATES, "instant": INSTANTS, "duration": DURATIONS, "text": ["01/03/2024"] * 4}
    with pytest.raises(cb.FormulaError, match=message):
        cb.lm(f"y ~ {term}", data)


def test_fit_matches_live_r(r):
    data = pd.DataFrame(
        {"y": np.sin(np.arange(30)), "instant": pd.date_range("2020-01-01", periods=30, freq="17h")}
    )
    formula = "y ~ instant + I(as.Date(instant) > '2020-01-09')"
    expected = r.call("function(formula, data) coef(lm(formula, data))", formula, data)
    assert cb.lm(formula, data).coef.to_dict() == pytest.approx(expected.to_dict(), rel=1e-9)

"""`as.Date`, and the rules for dates, date-times and durations as arguments of other functions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cvbridge.core.errors import FormulaError
from cvbridge.data.times import (
    SECONDS_PER_DAY,
    Dates,
    DateTimes,
    DurationDays,
    TimeVector,
    convert_numpy_times,
)
from cvbridge.data.values import Factor, Text
from cvbridge.formula.functions.coerce import Argument, as_string, as_vector
from cvbridge.formula.functions.registry import register_function

_DEFAULT_FORMATS = ("%Y-%m-%d", "%Y/%m/%d")
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
_CLASS_PRESERVING = frozenset(
    {"+", "-", "c", "pmin", "pmax", "min", "max", "range", "mean", "median", "quantile"}
)


def _parse_dates(text: Text | Factor, date_format: str | None) -> Dates:
    """As in R, characters after the date are ignored, and text that does not match `date_format` is NA."""
    if date_format is not None and "%y" not in date_format.lower():
        raise FormulaError(f"as.Date(): format={date_format!r} has no year. Add %Y or %y.")
    labels = pd.Index([label.strip() for label in text.levels], dtype=object)
    days = np.full(len(labels), np.nan)
    for candidate in _DEFAULT_FORMATS if date_format is None else (date_format,):
        try:
            parsed = pd.to_datetime(labels, format=candidate, exact=False, errors="coerce")
        except ValueError as error:
            raise FormulaError(f"as.Date(): format={candidate!r} is invalid: {error}") from None
        parsed_days = convert_numpy_times(parsed.tz_localize(None).to_numpy().astype("datetime64[D]"))
        days = np.where(np.isnan(days), parsed_days, days)
    is_invalid = np.append(np.isnan(days) & (labels != ""), False)[text.codes]
    if date_format is None and is_invalid.any():
        raise FormulaError(
            f"{text.levels[text.codes[np.argmax(is_invalid)]]!r} is not a date of the form 2020-12-31. "
            'Give its format, as in as.Date(x, format = "%d/%m/%Y").'
        )
    return np.append(days, np.nan)[text.codes].view(Dates)


@register_function("as.Date", "x")
def _as_date(x: Argument, format: Argument = None, origin: Argument = None) -> Dates:
    if isinstance(x, Text | Factor):
        return _parse_dates(x, None if format is None else as_string(format, "format"))
    if isinstance(x, Dates):
        return x
    if isinstance(x, DateTimes):
        return np.floor(as_vector(x) / SECONDS_PER_DAY).view(Dates)
    # For numbers, R's second parameter is the origin.
    origin = format if origin is None else origin
    if origin is None:
        return as_vector(x).view(Dates)
    origin_days = as_vector(_as_date(origin))
    if len(origin_days) != 1:
        raise FormulaError(f"as.Date(): origin must be one date, not {len(origin_days):,}.")
    days: np.ndarray = as_vector(x) + origin_days[0]
    return days.view(Dates)


def _parse_date_times(text: Text | Factor) -> TimeVector:
    try:
        parsed = pd.to_datetime(pd.Index([*text.levels, None], dtype=object), format="ISO8601", utc=True)
    except ValueError:
        raise FormulaError("Text that is compared with a date-time must be like 2020-12-31 23:59.") from None
    return convert_numpy_times(parsed.tz_localize(None).to_numpy()[text.codes])


def coerce_time_arguments(name: str, values: Sequence[Argument]) -> Sequence[Argument]:
    """Parse text that is compared with a date, and refuse combinations whose unit would be wrong."""
    times = [value for value in values if isinstance(value, TimeVector)]
    if name == "cut":
        raise FormulaError("cut() does not take dates or times. Convert them with as.numeric().")
    for other in times:
        if other.unit_seconds != times[0].unit_seconds:
            raise FormulaError(
                f"This combines {times[0].description} with {other.description}, whose units differ. Convert "
                "a date-time with as.Date(), or a duration with as.numeric()."
            )
    if name == "-" and len(times) == 2 and all(isinstance(value, DateTimes) for value in times):
        raise FormulaError(
            "R chooses the unit of a difference of date-times from the rows that it is given. Write "
            "as.numeric(a) - as.numeric(b) for seconds, or as.Date(a) - as.Date(b) for days."
        )
    if name not in _COMPARISONS or times[0].is_duration:
        return values
    parse_text = _as_date if isinstance(times[0], Dates) else _parse_date_times
    return [parse_text(value) if isinstance(value, Text | Factor) else value for value in values]


def attach_time_class(name: str, values: Sequence[Argument], result: Argument) -> Argument:
    """Give `result` the class that R's function `name` gives it, for arguments that include a time."""
    if name not in _CLASS_PRESERVING or not isinstance(result, np.ndarray):
        return result
    times = [value for value in values if isinstance(value, TimeVector)]
    instants = [value for value in times if not value.is_duration]
    if name == "-" and len(instants) == 2:
        return result.view(DurationDays)
    return result.view(type((instants or times)[0]))

"""R's date and time classes.

Each is an array of doubles, in the unit that R's models count, whose Python class records that unit.
"""

import datetime
from typing import Any, ClassVar

import numpy as np
import pandas as pd

SECONDS_PER_DAY = 86_400


class TimeVector(np.ndarray[Any, np.dtype[np.float64]]):
    unit_seconds: ClassVar[int]
    is_duration: ClassVar[bool] = False
    description: ClassVar[str]
    r_attributes: ClassVar[dict[str, list[str]]]


class Dates(TimeVector):
    """Days since 1970-01-01."""

    unit_seconds = SECONDS_PER_DAY
    description = "a date"
    r_attributes: ClassVar = {"class": ["Date"]}


class DateTimes(TimeVector):
    """Seconds since 1970-01-01 00:00 UTC."""

    unit_seconds = 1
    description = "a date-time"
    r_attributes: ClassVar = {"class": ["POSIXct", "POSIXt"], "tzone": ["UTC"]}


class DurationDays(TimeVector):
    unit_seconds = SECONDS_PER_DAY
    is_duration = True
    description = "a duration in days"
    r_attributes: ClassVar = {"class": ["difftime"], "units": ["days"]}


class DurationSeconds(TimeVector):
    unit_seconds = 1
    is_duration = True
    description = "a duration in seconds"
    r_attributes: ClassVar = {"class": ["difftime"], "units": ["secs"]}


def convert_numpy_times(array: Any) -> TimeVector:
    """Convert datetime64 or timedelta64. A resolution of a day or coarser counts days, any other seconds."""
    counts_days = np.datetime_data(array.dtype)[0] in ("D", "W", "M", "Y")
    time_class: type[TimeVector]
    if array.dtype.kind == "M":
        array = array - np.datetime64("1970-01-01")
        time_class = Dates if counts_days else DateTimes
    else:
        time_class = DurationDays if counts_days else DurationSeconds
    counts: np.ndarray = array / np.timedelta64(1, "D" if counts_days else "s")
    return counts.view(time_class)


def convert_time_objects(array: Any, inferred_type: str) -> TimeVector:
    """Convert an object array for which `pandas.api.types.infer_dtype` gave `inferred_type`.

    A date-time without a time zone is read as UTC, and a time of day is its duration since midnight.
    """
    is_missing = pd.isna(array)
    if inferred_type == "time":
        durations = [
            None
            if missing
            else datetime.datetime.combine(datetime.date.min, item, None) - datetime.datetime.min
            for item, missing in zip(array, is_missing, strict=True)
        ]
        return convert_numpy_times(pd.to_timedelta(np.array(durations, dtype=object)).to_numpy())
    if inferred_type in ("timedelta", "timedelta64"):
        return convert_numpy_times(pd.to_timedelta(array).to_numpy())
    instants = pd.to_datetime(array, utc=True).tz_localize(None).to_numpy()
    if inferred_type == "date" and not any(
        isinstance(item, datetime.datetime) for item in array[~is_missing]
    ):
        instants = instants.astype("datetime64[D]")
    return convert_numpy_times(instants)


def change_time_unit(times: TimeVector, time_class: type[TimeVector]) -> TimeVector:
    """The same instants or durations, counted in the unit of `time_class`."""
    return (np.asarray(times) * times.unit_seconds / time_class.unit_seconds).view(time_class)


def format_instants(instants: Dates | DateTimes) -> list[str]:
    """R's `as.character`, which omits the time at midnight. `instants` has no missing value."""
    seconds = np.floor(np.asarray(instants) * instants.unit_seconds).astype("datetime64[s]")
    if isinstance(instants, Dates):
        return [str(label) for label in np.datetime_as_string(seconds, "D")]
    return [
        str(label).removesuffix("T00:00:00").replace("T", " ") for label in np.datetime_as_string(seconds)
    ]

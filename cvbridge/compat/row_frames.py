"""Counting and grouping the rows of a `data` argument, which may be a frame, a vector or a matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError
from cvbridge.data.frame import Frame, as_frame


def as_row_frame(data: Any) -> Frame:
    """Wrap `data` to count its rows and look up columns. A vector or a matrix has no named columns."""
    if callable(data):
        raise DataError("data is a function. Pass the data as the first argument.")
    if isinstance(data, pd.Series):
        return Frame((), data.index)
    if isinstance(data, list | tuple | range):
        return Frame((), pd.RangeIndex(len(data)))
    is_frame = isinstance(data, Frame | Mapping) or hasattr(data, "columns")
    if not is_frame and len(getattr(data, "shape", ())) > 0:
        return Frame((), pd.RangeIndex(data.shape[0]))
    return as_frame(data)


def split_indices_by_code(codes: Ints) -> list[Ints]:
    """Return the sorted indices of each code that occurs, in increasing order of code."""
    order = codes.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)

"""The base class of results, which renders them as text, HTML, a data frame or a dict."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Display(NamedTuple):
    title: str
    table: pd.DataFrame
    notes: tuple[str, ...] = ()


class Result(ABC):
    """Subclasses are frozen dataclasses, declared with `repr=False` and `eq=False`."""

    @abstractmethod
    def _build_display(self) -> Display: ...

    @abstractmethod
    def _get_fields(self) -> Mapping[str, Any]: ...

    def to_frame(self) -> pd.DataFrame:
        """Return the printed table as a pandas DataFrame."""
        return self._build_display().table.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-serialisable values. NaN and infinities become None."""
        return {name: to_plain_value(value) for name, value in self._get_fields().items()}

    def __repr__(self) -> str:
        title, table, notes = self._build_display()
        body = table.to_string(float_format=_format_float, na_rep="", max_rows=60, index_names=False)
        return "\n".join([title, *(line.rstrip() for line in body.splitlines()), *notes])

    def _repr_html_(self) -> str:
        title, table, notes = self._build_display()
        body = table.to_html(float_format=_format_float, na_rep="", max_rows=60, escape=True)
        paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
        return f"<div><p><strong>{html.escape(title)}</strong></p>{body}{paragraphs}</div>"


def _format_float(value: float) -> str:
    return f"{value:.7g}"


def to_plain_value(value: Any) -> Any:
    """Convert arrays, frames and results to lists, dicts and scalars."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, pd.DataFrame):
        return to_plain_value((value.reset_index() if value.index.name else value).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): to_plain_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "iub" or (
            value.dtype.kind == "f" and np.isfinite(np.asarray(value)).all()
        )
        return value.tolist() if finite else to_plain_value(value.tolist())
    if isinstance(value, list | tuple):
        return [to_plain_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

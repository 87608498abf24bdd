"""R vectors and data frames as model variables, without an intermediate pandas frame."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from cvbridge.bridge.decode import decode, unpack_value
from cvbridge.bridge.wire import RObject
from cvbridge.data.frame import Frame
from cvbridge.data.r_conversion import convert_variable
from cvbridge.data.values import Factor, Value
from cvbridge.formula.contrasts import validate_contrast_name


def get_list_items(value: RObject) -> dict[str, RObject]:
    """Return the unconverted items of a named list."""
    return dict(zip(_get_names(value), value.payload, strict=True))


def _get_names(value: RObject) -> list[str]:
    return unpack_value(value.attributes["names"]).to_labels() if "names" in value.attributes else []


def decode_vector(value: RObject, name: str) -> Value:
    """Convert a vector, factor or matrix. Unlike `decode`, keep the type of a single NA and ignore names."""
    variable = convert_variable(unpack_value(value), name)
    if isinstance(variable, Factor) and isinstance(variable.contrast, str):
        return replace(variable, contrast=validate_contrast_name(variable.contrast))
    return variable


@dataclass(frozen=True)
class _LazyColumns:
    """Converts a column on access, so that an unused column cannot raise an error."""

    frame: RObject
    columns: dict[str, RObject]

    def __getitem__(self, name: str) -> Value:
        return decode_vector(self.columns[name], name)

    def to_pandas(self) -> Any:
        return decode(self.frame)


class _CapturedFrame(Frame):
    def reload_from_source(self) -> Frame:
        """Return this frame, since its source is an immutable copy."""
        return self


def decode_frame(value: RObject) -> Frame:
    """Wrap a data frame. Its index contains R's row names."""
    rows = unpack_value(value.attributes["row.names"])
    index = pd.Index(rows.to_labels() if rows.type == "character" else rows.storage)
    return _CapturedFrame(_get_names(value), index, _LazyColumns(value, get_list_items(value)))

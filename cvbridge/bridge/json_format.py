"""R values as readable JSON, without loss of precision or attributes."""

import base64
import math
from typing import Any

import numpy as np

from cvbridge.bridge.wire import (
    NA_INTEGER,
    NA_REAL,
    RObject,
    pack_codes,
    pack_labels,
    unpack_codes,
    unpack_labels,
)

_NA_LOW_WORD = int(NA_REAL) & 0xFFFFFFFF
_BINARY_TYPES = ("raw", "serialized")


def to_json_value(value: RObject) -> dict[str, Any]:
    """Convert `value` to its "type", "values" and "attributes". NA is null, and NaN and Inf are strings."""
    fields: dict[str, Any] = {"type": value.type, "values": _format_payload(value)}
    if value.attributes:
        fields["attributes"] = {name: to_json_value(item) for name, item in value.attributes.items()}
    return fields


def _format_payload(value: RObject) -> Any:
    if value.type == "list":
        return list(map(to_json_value, value.payload))
    if value.type in _BINARY_TYPES:
        return base64.b64encode(value.payload).decode()
    if value.type == "character":
        labels = unpack_labels(value.payload[0])
        return [None if code < 0 else labels[code] for code in unpack_codes(value.payload[1]).tolist()]
    if value.type == "double":
        numbers, bits = (np.frombuffer(value.payload, dtype).tolist() for dtype in (float, np.uint64))
        return list(map(_format_double, numbers, bits, strict=True))
    convert = bool if value.type == "logical" else int
    return [None if item == NA_INTEGER else convert(item) for item in np.frombuffer(value.payload, np.int32)]


def _format_double(number: float, bits: int) -> float | str | None:
    if math.isnan(number):
        return None if bits & 0xFFFFFFFF == _NA_LOW_WORD else "NaN"
    return number if math.isfinite(number) else {math.inf: "Inf", -math.inf: "-Inf"}[number]


def from_json_value(fields: dict[str, Any]) -> RObject:
    """Invert `to_json_value`."""
    attributes = {name: from_json_value(item) for name, item in fields.get("attributes", {}).items()}
    return RObject(fields["type"], _parse_payload(fields["type"], fields["values"]), attributes)


def _parse_payload(r_type: str, values: Any) -> Any:
    if r_type == "list":
        return list(map(from_json_value, values))
    if r_type in _BINARY_TYPES:
        return base64.b64decode(values)
    is_missing = np.array([item is None for item in values], dtype=bool)
    if r_type == "character":
        codes = np.where(is_missing, -1, np.arange(len(values)))
        return [pack_labels(item or "" for item in values), pack_codes(codes)]
    if r_type == "double":
        numbers = np.array([float(item) if item is not None else 0.0 for item in values])
        return np.where(is_missing, NA_REAL, numbers.view(np.uint64)).tobytes()
    return np.array([NA_INTEGER if item is None else item for item in values], dtype=np.int32).tobytes()

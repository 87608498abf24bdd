"""Conversion of R values from the wire format to Python."""

from typing import Any

import numpy as np

from cvbridge.bridge.wire import RObject, unpack_codes, unpack_labels
from cvbridge.data.r_conversion import RValue, convert_object
from cvbridge.data.values import Text

_STORAGE_TYPES = {"logical": np.int32, "integer": np.int32, "double": np.float64}


def decode(value: RObject) -> Any:
    """Convert a value.

    NULL                          None
    a vector of length 1          a scalar, with None for NA (NaN if double); `I(x)` keeps it a vector
    a numeric or logical vector   an array; a nullable pandas array if integer or logical with an NA
    a character vector            a list of str and None
    a factor                      a Categorical
    a named vector                a Series
    a matrix or array             an array; a DataFrame if a matrix has dimnames
    a data frame                  a DataFrame
    a list                        a list; a dict if named, keyed by position where a name is empty or repeats
    a function, formula or other  an RObject, which can be passed back

    Date and POSIXct columns of a data frame keep their class. Other dates and times are the numbers that R
    stores.
    """
    return convert_object(unpack_value(value))


def unpack_value(value: RObject) -> RValue:
    """Unpack the payloads of a value and its attributes. Numeric vectors are not copied."""
    storage: Any = value
    if value.type in _STORAGE_TYPES:
        storage = np.frombuffer(value.payload, _STORAGE_TYPES[value.type])
    elif value.type == "character":
        labels, codes = value.payload
        storage = Text(unpack_codes(codes), tuple(unpack_labels(labels)))
    elif value.type == "list":
        storage = [unpack_value(item) for item in value.payload]
    elif value.type == "raw":
        storage = value.payload
    elif value.type == "NULL":
        storage = None
    return RValue(value.type, storage, {name: unpack_value(item) for name, item in value.attributes.items()})

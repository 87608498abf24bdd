"""Data frames in R's .rds and .RData files.

The rdata package parses the file. Its converter is not used: it merges columns that share a name, and it
converts every object in a workspace, so an unsupported object would hide the data frames.
"""

import gzip
import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import DataError
from cvbridge.data.labels import format_r_number
from cvbridge.data.r_conversion import RValue, convert_frame
from cvbridge.data.values import Text
from cvbridge.files.options import ReadOptions, format_option, select_table

_NA_INTEGER = -(2**31)
_NA_REAL_LOW_WORD = 1954
# The serialised forms of R_UnboundValue and the base namespace.
_UNSUPPORTED_MARKERS = (b"\0\0\0\xfc", b"\0\0\0\xf7")


def read_r_data(data: bytes, options: ReadOptions, suffix: str) -> pd.DataFrame:
    parsed = _parse_file(data)
    unpacker = _Unpacker(options.encoding or parsed.extra.encoding or "utf-8")
    frames = {
        name: node
        for name, node in unpacker.find_objects(parsed.object).items()
        if "data.frame" in unpacker.get_labels(node, "class")
    }
    frame = convert_frame(unpacker.unpack(frames[select_table(frames, options.table, "data frame")]))
    # In every format, integers with missing values are floats.
    for j in np.flatnonzero(frame.dtypes == "Int64").tolist():
        frame.isetitem(j, frame.iloc[:, j].to_numpy(dtype=float))
    return frame


def _parse_file(data: bytes) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data
    from rdata.parser._xdr import ParserXDR

    class WorkspaceParser(ParserXDR):
        """Skips the markers that rdata 1.1 rejects, which occur in the environments of a saved glm."""

        def parse_R_object(self, *args: Any, info_int: int | None = None) -> Any:
            if self.file.read(4) in _UNSUPPORTED_MARKERS and info_int is None:
                return None
            self.file.seek(-4, io.SEEK_CUR)
            return super().parse_R_object(*args, info_int=info_int)  # type: ignore[misc]

    constructors = {**DEFAULT_ALTREP_MAP, b"deferred_string": _expand_deferred_string}
    try:
        return parse_data(data, altrep_constructor_dict=constructors)
    except (ValueError, NotImplementedError) as error:
        if "RObjectType" not in str(error):
            raise
        with suppress(ValueError, NotImplementedError, OSError):
            body = memoryview(gzip.decompress(data).partition(b"X\n")[2])
            return WorkspaceParser(body, expand_altrep=True, altrep_constructor_dict=constructors).parse_all()
        raise DataError(
            f"It contains an R object that cannot be parsed without R ({error}). In R, save the data frame "
            "alone with saveRDS."
        ) from error


def _expand_deferred_string(state: Any) -> tuple[Any, Any]:
    """Evaluate a lazy `as.character(numbers)`. rdata's version turns NA into "nan" and differs from R."""
    from rdata.parser import CharFlags, RObject, RObjectType

    numbers, scipen = state.value[0], int(state.value[1].value[0])
    values = np.ma.getdata(numbers.value)
    is_missing = np.ma.getmaskarray(numbers.value)
    if values.dtype.kind == "f":
        is_missing = np.isnan(values) & (values.view(np.uint64) & 0xFFFFFFFF == _NA_REAL_LOW_WORD)
    info = replace(numbers.info, type=RObjectType.CHAR, object=False, attributes=False, gp=CharFlags.ASCII)
    strings = []
    for value, is_na in zip(values.tolist(), is_missing.tolist(), strict=True):
        label = format_r_number(value)
        if (
            "e" in label
            and len(fixed := np.format_float_positional(float(label), trim="-")) <= len(label) + scipen
        ):
            label = fixed
        strings.append(RObject(info, None if is_na else label.encode(), None))
    return replace(info, type=RObjectType.STR, gp=0), strings


class _Unpacker:
    """Converts rdata's parse tree to `RValue`."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def find_objects(self, root: Any) -> dict[str, Any]:
        """Return the objects of a workspace, the items of a plain named list, or the root itself."""
        if root.info.type.name == "LIST":
            return self.read_pairlist(root)
        names = self.get_labels(root, "names")
        if root.info.type.name == "VEC" and names and not self.get_labels(root, "class"):
            return dict(zip(names, root.value, strict=True))
        return {"data": root}

    def read_pairlist(self, node: Any) -> dict[str, Any]:
        items = {}
        while node is not None and node.info.type.name == "LIST":
            symbol = node.tag.referenced_object or node.tag
            items[self.decode_string(symbol.value)], node = node.value
        return items

    def get_labels(self, node: Any, attribute: str) -> list[str]:
        labels = self.read_pairlist(node.attributes).get(attribute)
        return [] if labels is None else self.unpack(labels).to_labels()

    def decode_string(self, node: Any) -> Any:
        """Return a string, or None for NA."""
        from rdata.conversion import convert_char

        text = convert_char(node, default_encoding=self.encoding)
        if isinstance(text, bytes):
            raise DataError(
                f"Its text {text[:40]!r} is not {self.encoding}. "
                f"Pass the encoding, as in {format_option('encoding', 'cp1252')}."
            )
        return text

    def unpack(self, node: Any) -> RValue:
        attributes = {name: self.unpack(item) for name, item in self.read_pairlist(node.attributes).items()}
        match node.info.type.name:
            case "STR":
                codes, labels = pd.factorize(
                    np.array(list(map(self.decode_string, node.value)), dtype=object)
                )
                return RValue("character", Text(codes, tuple(labels)), attributes)
            case "VEC":
                return RValue("list", [self.unpack(item) for item in node.value], attributes)
            case "REAL":
                return RValue("double", node.value, attributes)
            case "INT" | "LGL" as name:
                integers = np.ma.filled(node.value.astype(np.int32), _NA_INTEGER)
                return RValue("integer" if name == "INT" else "logical", integers, attributes)
            case "NILVALUE":
                return RValue("NULL", None)
        return RValue("opaque", node.value)

"""The serialisation format of R's values: nested lists of bytes, which wire.R also reads and writes.

A value is `[type, payload, [[attribute's name, value], ...]]`. The payload depends on the type:

    logical, integer, double, raw   the vector's memory
    character                       [distinct strings in UTF-8, each ending in NUL; an integer code per entry]
    list                            its values
    NULL                            empty
    serialized                      what R's `serialize` gives, for a function, formula or anything else
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvbridge.core.arrays import Ints

NA_INTEGER = -(2**31)
NA_REAL = np.uint64(0x7FF80000000007A2)
"""The bits of R's NA, which is the NaN whose low word is 1954."""


@dataclass(frozen=True, eq=False)
class RObject:
    """An R value with all its attributes. It can be passed to any call, in any session."""

    type: str
    payload: Any = field(repr=False)
    attributes: Mapping[str, RObject] = field(default_factory=dict, repr=False)

    @classmethod
    def from_tree(cls, tree: Any) -> RObject:
        kind, payload, pairs = tree
        return cls(
            kind.decode(),
            [cls.from_tree(item) for item in payload] if kind == b"list" else payload,
            {name.decode(): cls.from_tree(value) for name, value in pairs},
        )

    def to_tree(self) -> list[Any]:
        payload = [item.to_tree() for item in self.payload] if self.type == "list" else self.payload
        pairs = [[name.encode(), value.to_tree()] for name, value in self.attributes.items()]
        return [self.type.encode(), payload, pairs]

    def with_attributes(self, attributes: Mapping[str, RObject]) -> RObject:
        return RObject(self.type, self.payload, {**self.attributes, **attributes})


def pack_codes(codes: Ints) -> bytes:
    """Convert zero-based codes, with -1 for NA, to R's one-based integers."""
    return np.where(codes < 0, NA_INTEGER, codes + 1).astype(np.int32).tobytes()


def unpack_codes(payload: bytes) -> Ints:
    return np.maximum(np.frombuffer(payload, np.int32), 0).astype(np.int64) - 1


def pack_labels(labels: Iterable[str]) -> bytes:
    return "\0".join([*labels, ""]).encode(errors="surrogateescape")


def unpack_labels(payload: bytes) -> list[str]:
    return payload.decode(errors="surrogateescape").split("\0")[:-1]

"""The state of a stream, and its conversion to and from R's `.Random.seed`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvbridge.core.arrays import Ints
from cvbridge.core.errors import InputError
from cvbridge.rng.twister import STATE_SIZE, untemper_words

SAMPLE_KIND_CODES = {"Rejection": 10403, "Rounding": 403}
"""The header of `.Random.seed` for Mersenne-Twister and Inversion, with each sampler."""
_BINOMIAL_KIND_FACTOR = 100_000
_KINDS_BY_HEADER = {
    code + _BINOMIAL_KIND_FACTOR * binomial_kind: (sample_kind, binomial_kind)
    for binomial_kind in (0, 1)
    for sample_kind, code in SAMPLE_KIND_CODES.items()
}


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class StreamState:
    """An immutable snapshot of a stream."""

    sample_kind: str
    words: Ints
    """The tempered state of the Mersenne Twister."""
    position: int
    binomial_kind: int = 0
    """0 for the `rbinom` of R 4.6 and earlier, 1 for the corrected BTPE sampler of later versions."""

    @property
    def random_seed(self) -> NDArray[np.int32]:
        header = SAMPLE_KIND_CODES[self.sample_kind] + _BINOMIAL_KIND_FACTOR * self.binomial_kind
        values = np.concatenate(([header, self.position], untemper_words(self.words)))
        return values.astype(np.uint32).view(np.int32)


class GeneratorState(NamedTuple):
    """The contents of `.Random.seed`, in the form that the generator loads."""

    sample_kind: str
    binomial_kind: int
    key: Ints
    """The untempered state of the Mersenne Twister."""
    position: int


def parse_random_seed(ints: ArrayLike) -> GeneratorState:
    """Validate R's `.Random.seed` and convert it. NaN and None represent R's NA."""
    try:
        values = np.asarray(ints, dtype=float).ravel()
    except TypeError, ValueError:
        raise InputError(f".Random.seed must be 626 integers, not a {type(ints).__name__}.") from None
    values = np.where(np.isnan(values), -(2.0**31), values)
    if len(values) != STATE_SIZE + 2 or values[0] not in _KINDS_BY_HEADER:
        first = f", starting with {values[0]:.10g}" if len(values) else ""
        raise InputError(
            ".Random.seed must be the 626 integers of R's default generator, starting with one of "
            f"{', '.join(map(str, _KINDS_BY_HEADER))}, but has {len(values):,} values{first}. "
            'In R, call RNGkind("Mersenne-Twister", "Inversion") and seed again.'
        )
    is_int32 = np.abs(values).max() < 2**32 and not (values % 1).any()
    if not (is_int32 and 0 <= values[1] <= STATE_SIZE and values[2:].any()):
        raise InputError(".Random.seed is not a valid generator state. Copy it from R as 32-bit integers.")
    sample_kind, binomial_kind = _KINDS_BY_HEADER[int(values[0])]
    return GeneratorState(
        sample_kind, binomial_kind, values[2:].astype(np.int64) & 0xFFFFFFFF, int(values[1])
    )

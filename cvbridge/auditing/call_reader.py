"""Reading a recorded call, and translating it to Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from cvbridge.auditing.call_tracing import read_record
from cvbridge.bridge.decode import decode
from cvbridge.bridge.session import get_shared_session
from cvbridge.bridge.wire import RObject
from cvbridge.compat.captured_call import CapturedCall, RClosure
from cvbridge.compat.python_call import PriorResult, PythonCall, RandomSeed
from cvbridge.compat.r_function import RFunction
from cvbridge.compat.registry import load_r_functions
from cvbridge.core.errors import InputError
from cvbridge.interop.captured_arguments import ArgumentDecoder
from cvbridge.rng import RRandom

_MAX_CACHED_RESULTS = 8
# R keeps the last closure, so that a bootstrap sends its statistic and data once.
_CALL_CACHED_CLOSURE = """function(key, arguments, fun = NULL) {
  if (!is.null(fun)) options(cvbridge.closure = list(key = key, fun = fun))
  cached <- getOption("cvbridge.closure")
  if (identical(cached$key, key)) list(do.call(cached$fun, arguments))
}"""


def _call_closure(function: RObject, arguments: RObject) -> RObject:
    session, key = get_shared_session(), str(hash(function.payload))
    reply = session.run(_CALL_CACHED_CLOSURE, key, arguments).raw
    if reply.type == "NULL":
        reply = session.run(_CALL_CACHED_CLOSURE, key, arguments, function).raw
    value: RObject = reply.payload[0]
    return value


def interpret_closures(call: PythonCall) -> PythonCall:
    """Replace each R closure by its interpreted equivalent, if it has one."""
    return call.replace_values(lambda v: v.interpreted if isinstance(v, RClosure) and v.interpreted else v)


@dataclass(frozen=True, eq=False)
class CallRecord:
    """The fields that call_tracing.R saved for one call."""

    fields: Mapping[str, RObject]

    def get_field(self, name: str) -> Any:
        return decode(self.fields[name]) if name in self.fields else None

    def get_seed(self, name: str) -> RandomSeed:
        """Return a `.Random.seed` with R's default normal generator, since resampling draws no normals."""
        seed = np.frombuffer(self.fields[name].payload, np.int32).copy()
        seed[0] += 400 - seed[0] % 10_000 // 100 * 100
        return seed

    def get_initial_seed(self, call: PythonCall) -> RandomSeed | None:
        """Return the stream that `call` draws from, or None if it draws nothing."""
        if not call.uses_stream:
            return None
        stream = RRandom.from_random_seed(self.get_seed("seed_before"))
        if call.seed is not None:
            stream.set_seed(call.seed)
        return stream.random_seed

    @property
    def function(self) -> RFunction:
        return load_r_functions()[f"{self.get_field('package')}::{self.get_field('name')}"]


class CallReader:
    """Reads the records of one script, whose calls may refer to the results of earlier ones."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.interpreted_records: set[str] = set()
        """The records whose closures have been shown to need no R."""
        self._decoder = ArgumentDecoder(_call_closure, lru_cache(_MAX_CACHED_RESULTS)(self._load_result))

    def decode_call(self, record: CallRecord) -> CapturedCall:
        """Raises InputError if the adapter could not describe the call."""
        if refusal := record.get_field("refusal"):
            raise InputError(refusal)
        return CapturedCall(
            record.get_field("name"),
            self._decoder.decode_arguments(record.fields["arguments"]),
            record.get_field("answer"),
            record.get_field("observations") or {},
            stopped="error" in record.fields,
        )

    def _load_result(self, identifier: str) -> PriorResult:
        record = CallRecord(read_record(self._directory / identifier))
        call = record.function.translate_call(self.decode_call(record))
        if identifier in self.interpreted_records:
            call = interpret_closures(call)
        return PriorResult(call, record.get_initial_seed(call))

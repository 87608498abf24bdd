"""Source code with slots, so that the iterations of a call site share one function."""

import keyword
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvbridge.auditing.code_generation import (
    CallWriter,
    format_literal,
    format_string,
    recover_seed,
    to_identifier,
)
from cvbridge.auditing.data_store import DataStore
from cvbridge.compat.captured_call import RClosure
from cvbridge.compat.python_call import RandomSeed
from cvbridge.data.convert import to_python
from cvbridge.data.frame import Frame
from cvbridge.data.values import Factor, Logical, Matrix, Text
from cvbridge.rng import RRandom

SLOT = "\0"
"""Encloses a slot's index. Generated code cannot contain it otherwise, because it is not printable."""
_RESERVED_NAMES = (
    r"cb|np|pd|float|script|result|arguments|ARRAYS|(load|create|assert)_\w+|"
    r"(data|fit|rng|prior|prior_rng)(_\d+)?"
)


class Slot(NamedTuple):
    name: str
    value: Any
    """A value that JSON can hold."""


class TemplateWriter(CallWriter):
    """Writes a call with a slot for each value, and stores the values that have no literal."""

    def __init__(self, store: DataStore, stubs: dict[tuple[str, str], str]) -> None:
        """`stubs` maps the name and source of each R closure to the Python function that stands for it."""
        super().__init__()
        self.slots: list[Slot] = []
        self._store = store
        self._stubs = stubs

    def write_literal(self, name: str, value: Any) -> str:
        self.slots.append(Slot(name, value))
        return f"{SLOT}{len(self.slots) - 1}{SLOT}"

    def write_reference(self, name: str, value: Any) -> str:
        if isinstance(value, RClosure):
            stub = f"r_{to_identifier(value.name)[:40]}_{len(self._stubs) + 1}"
            return self._stubs.setdefault((value.name, value.source), stub)
        if isinstance(value, pd.DataFrame):
            return self._write_table(value)
        array = value.values if isinstance(value, Matrix) else value
        if isinstance(array, np.ndarray) and array.dtype.kind in "fiub":
            return f"ARRAYS[{self.write_literal(name, self._store.add_array('values', array))}]"
        column = to_python(value) if isinstance(value, Factor | Logical | Text) else value
        return self._write_table(pd.DataFrame({"value": column})) + '["value"]'

    def write_frame(self, frame: Frame) -> str:
        values = {name: frame[name] for name in frame.names}
        vectors = {name: to_python(value) for name, value in values.items() if not isinstance(value, Matrix)}
        table = self._write_table(pd.DataFrame(vectors, pd.RangeIndex(frame.n)))
        matrices = [
            f"{format_string(name)}: {self.write_reference(name, value)}"
            for name, value in values.items()
            if name not in vectors
        ]
        return self.assign_variable(
            "data", frame, f"{{**{table}, {', '.join(matrices)}}}" if matrices else table
        )

    def write_stream(self, random_seed: RandomSeed) -> str:
        seed: int | str | None = recover_seed(random_seed)
        if seed is None or RRandom.from_random_seed(random_seed).sample_kind != "Rejection":
            seed = self._store.add_array("random_seed", random_seed)
        return f"create_rng({self.write_literal('seed', seed)})"

    def _write_table(self, table: pd.DataFrame) -> str:
        selection = self._store.add_frame(table)._asdict()
        return f"load_frame({', '.join(self.write_literal(*item) for item in selection.items())})"


def fill_template(
    lines: Iterable[str], iterations: Sequence[Sequence[Slot]]
) -> tuple[list[str], list[dict[str, Any]]]:
    """Fill each slot with its literal if that is constant, and otherwise with the name of a parameter.

    Returns the lines, and the parameters' values in each iteration.
    """
    replacements = []
    parameters: dict[str, list[Any]] = {}
    for slots in zip(*iterations, strict=True):
        literals = {format_literal(slot.value) for slot in slots}
        if len(literals) == 1:
            replacements.append(literals.pop())
            continue
        name = to_identifier(slots[0].name)
        if keyword.iskeyword(name) or re.fullmatch(_RESERVED_NAMES, name):
            name = f"value_{name}"
        while name in parameters:
            name = f"{name}_{len(parameters) + 1}"
        parameters[name] = [slot.value for slot in slots]
        replacements.append(name)
    filled = [
        re.sub(rf"{SLOT}(\d+){SLOT}", lambda match: replacements[int(match[1])], line) for line in lines
    ]
    rows = [{name: values[index] for name, values in parameters.items()} for index in range(len(iterations))]
    return filled, rows

"""A PythonCall as source code. The script's own text enters it only as string literals and comments."""

import json
import keyword
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.compat.captured_call import RClosure
from cvbridge.compat.python_call import PriorResult, PythonCall, RandomSeed
from cvbridge.data.frame import Frame
from cvbridge.data.values import Logical, Text
from cvbridge.rng import RRandom

_MAX_LITERAL_LENGTH = 20
_MULTIPLIER, _MODULUS = 69069, 2**32
_STEPS_TO_FIRST_WORD = 52


def format_comment(text: str) -> list[str]:
    return ["# " + "".join(c if c.isprintable() else " " for c in line) for line in text.splitlines()]


def format_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def format_literal(value: Any) -> str:
    """Write a scalar, or a list or dict of them."""
    if isinstance(value, str):
        return format_string(value)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_string(k)}: {format_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_literal, value)) + "]"
    return repr(value)


def to_identifier(text: str) -> str:
    """Replace each run of other characters than ASCII letters and digits by an underscore."""
    identifier = re.sub(r"[^0-9A-Za-z]+", "_", text).strip("_")
    return identifier if identifier[:1].isalpha() else f"value_{identifier}".rstrip("_")


def is_literal(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) <= _MAX_LITERAL_LENGTH and all(map(is_literal, value))
    return value is None or isinstance(value, str | int | float)


def simplify_value(value: Any) -> Any:
    """Convert a short vector to a list, or to a scalar if it has one element. Leave other values."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiub":
        if len(value) > _MAX_LITERAL_LENGTH:
            return value
        items = [
            int(x) if type(x) is float and x.is_integer() and abs(x) < 2**53 else x for x in value.tolist()
        ]
    elif isinstance(value, Logical) and not np.isnan(value.values).any():
        items = [bool(x) for x in value.values]
    elif isinstance(value, Text) and (value.codes >= 0).all():
        items = [value.levels[code] for code in value.codes]
    else:
        return value
    if len(items) > _MAX_LITERAL_LENGTH:
        return value
    return items[0] if len(items) == 1 else items


def recover_seed(random_seed: RandomSeed) -> int | None:
    """Find the seed whose `set.seed` leaves this state, by running its congruential steps backwards."""
    word = int(random_seed[2]) % _MODULUS
    for _ in range(_STEPS_TO_FIRST_WORD):
        word = (word - 1) * pow(_MULTIPLIER, -1, _MODULUS) % _MODULUS
    seed = word - _MODULUS if word > _MODULUS // 2 else word
    is_fresh = abs(seed) < _MODULUS // 2 and np.array_equal(RRandom(seed).random_seed[1:], random_seed[1:])
    return seed if is_fresh else None


class CallWriter:
    """Writes a call for reading, with a placeholder name for each large value. Subclasses load the values."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        """The assignments that precede the call."""
        self.variables: dict[int, str] = {}
        """The name of each assigned object, by its id."""

    def write_literal(self, name: str, value: Any) -> str:
        return format_literal(value)

    def write_reference(self, name: str, value: Any) -> str:
        """Write an expression for a value that has no literal."""
        identifier = to_identifier(value.name if isinstance(value, RClosure) else name)
        return f"{identifier}_" if keyword.iskeyword(identifier) else identifier

    def write_frame(self, frame: Frame) -> str:
        return self._name_variable("data", frame)

    def write_stream(self, random_seed: RandomSeed) -> str:
        seed, kind = recover_seed(random_seed), RRandom.from_random_seed(random_seed).sample_kind
        if seed is None:
            return "cb.RRandom.from_random_seed(prior_random_seed)"
        return f"cb.RRandom({format_seed_arguments(seed, kind)})"

    def write_call(self, call: PythonCall, rng: str | None) -> str:
        """Write the call's expression. `rng` names the stream, or is None for the global one."""
        receiver = "cb" if call.receiver is None else self._write_value("fit", call.receiver, rng)
        names = ("formula" if isinstance(value, str) else "values" for value in call.arguments)
        arguments = [
            self._write_value(name, value, rng) for name, value in zip(names, call.arguments, strict=True)
        ]
        arguments += [
            f"{name}={self._write_value(name, value, rng)}" for name, value in call.keywords.items()
        ]
        if call.draws and rng:
            arguments.append(f"rng={rng}")
        return f"{receiver}.{call.function}({', '.join(arguments)})"

    def assign_variable(self, stem: str, key: object, expression: str) -> str:
        name = self._name_variable(stem, key)
        self.statements.append(f"{name} = {expression}")
        return name

    def _name_variable(self, stem: str, key: object) -> str:
        if id(key) not in self.variables:
            count = sum(re.fullmatch(rf"{stem}(_\d+)?", name) is not None for name in self.variables.values())
            self.variables[id(key)] = f"{stem}_{count + 1}" if count else stem
        return self.variables[id(key)]

    def _write_value(self, name: str, value: Any, rng: str | None) -> str:
        if id(value) in self.variables:
            return self.variables[id(value)]
        if isinstance(value, Frame):
            return self.write_frame(value)
        if isinstance(value, PriorResult):
            seed = value.random_seed
            rng = None if seed is None else self.assign_variable("prior_rng", seed, self.write_stream(seed))
            stem = "fit" if seed is None else "prior"
            return self.assign_variable(stem, value, self.write_call(value.call, rng))
        if isinstance(value, PythonCall):
            expression = self.write_call(value, rng)
            is_fit = (
                any(isinstance(argument, Frame) for argument in value.arguments) and not value.uses_stream
            )
            return self.assign_variable("fit", value, expression) if is_fit else expression
        if isinstance(value, Mapping):
            items = (f"{format_string(k)}: {self._write_value(k, v, rng)}" for k, v in value.items())
            return "{" + ", ".join(items) + "}"
        value = simplify_value(list(value) if isinstance(value, tuple) else value)
        if is_literal(value):
            return self.write_literal(name, value)
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            return "[" + ", ".join(self._write_value(name, item, rng) for item in value) + "]"
        return self.write_reference(name, value)


def format_seed_arguments(seed: int, sample_kind: str) -> str:
    return str(seed) if sample_kind == "Rejection" else f'{seed}, "{sample_kind}"'


def format_equivalent(
    call: PythonCall, random_seed: RandomSeed | None, current_seed: RandomSeed | None
) -> str:
    """Write the call for the report. It sets the stream unless `current_seed` is already `random_seed`."""
    writer = CallWriter()
    expression = writer.write_call(call, None)
    lines = [*writer.statements, expression]
    if random_seed is not None and (current_seed is None or not np.array_equal(random_seed, current_seed)):
        seed, kind = recover_seed(random_seed), RRandom.from_random_seed(random_seed).sample_kind
        if seed is None:
            lines.insert(0, "cb.set_random_seed(random_seed)")
        elif kind != "Rejection" or call.keywords.get("seed") != seed:
            lines.insert(0, f"cb.set_seed({format_seed_arguments(seed, kind)})")
    return "\n".join(lines)

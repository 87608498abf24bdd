"""A call of cvbridge's public API as data, which can be evaluated or written as source code."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cvbridge
from cvbridge.rng import RRandom

type RandomSeed = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class PythonCall:
    """`cvbridge.<function>(*arguments, **keywords)`, or `<receiver>.<function>(...)`.

    An argument is a value, a PythonCall, a PriorResult, or a list or dict of these.
    """

    function: str
    """A dotted public name, such as "Folds.daag", or the name of a method of `receiver`."""
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    draws: bool = False
    """Whether the function is given `rng=`. The stream after the call is then compared with R's."""
    seed: int | None = None
    """The value that the R function passes to `set.seed` before it draws, if it does."""
    receiver: "PythonCall | PriorResult | None" = None

    @property
    def uses_stream(self) -> bool:
        """Whether this call or a nested one draws from the caller's stream."""
        return self.draws or any(
            isinstance(v, PythonCall) and v.uses_stream for v in self._iterate_operands()
        )

    def bind(self, rng: RRandom) -> Callable[[], Any]:
        """Evaluate the receiver and the arguments, and return the function applied partially to them."""

        def evaluate_operand(value: Any) -> Any:
            if isinstance(value, PriorResult):
                return value.result
            return value.evaluate(rng) if isinstance(value, PythonCall) else value

        receiver, arguments, keywords = _map_items(
            evaluate_operand, [self.receiver or cvbridge, self.arguments, self.keywords]
        )
        if self.draws:
            keywords["rng"] = rng
        return partial(attrgetter(self.function)(receiver), *arguments, **keywords)

    def evaluate(self, rng: RRandom) -> Any:
        return self.bind(rng)()

    def replace_values(self, convert: Callable[[Any], Any]) -> PythonCall:
        """Return a copy with `convert` applied to each value, in nested calls but not in prior results."""

        def convert_operand(value: Any) -> Any:
            return value.replace_values(convert) if isinstance(value, PythonCall) else convert(value)

        receiver, arguments, keywords = _map_items(
            convert_operand, [self.receiver, self.arguments, self.keywords]
        )
        return replace(self, receiver=receiver, arguments=arguments, keywords=keywords)

    def iterate_values(self) -> Iterator[Any]:
        """Yield each value, in nested calls and prior results too."""
        for operand in self._iterate_operands():
            nested = operand.call if isinstance(operand, PriorResult) else operand
            if isinstance(nested, PythonCall):
                yield from nested.iterate_values()
            else:
                yield operand

    def _iterate_operands(self) -> Iterator[Any]:
        operands: list[Any] = []
        _map_items(operands.append, [self.receiver, self.arguments, self.keywords])
        return iter(operands)


@dataclass(frozen=True, eq=False)
class PriorResult:
    """The result of an earlier call in the same script, such as the first argument of `boot.ci`."""

    call: PythonCall
    random_seed: RandomSeed | None
    """The stream before that call, or None if it draws nothing."""

    @cached_property
    def result(self) -> Any:
        return self.call.evaluate(create_stream(self.random_seed))


def create_stream(random_seed: RandomSeed | None) -> RRandom:
    return RRandom(0) if random_seed is None else RRandom.from_random_seed(random_seed)


def _map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to the leaves of nested mappings, lists and tuples."""
    if isinstance(value, Mapping):
        return {key: _map_items(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_items(function, item) for item in value)
    return function(value)

"""A value as Python and R each computed it, with the tolerance within which they must agree."""

from typing import Any, Literal, NamedTuple

from cvbridge.core.arrays import Floats

type Stage = Literal["folds", "design", "fit", "cost"]
STAGES: tuple[Stage, ...] = ("folds", "design", "fit", "cost")
"""The stages of a computation, in order. A mismatch in one stage propagates to later stages."""


class Quantity(NamedTuple):
    """Plain data, so that models and R functions can declare what `verify` and `audit` compare."""

    stage: Stage
    name: str
    actual: Any
    """Python's value."""
    expected: Any
    """R's value, in the same shape."""
    tolerance: float | None = None
    """The largest relative error. None is for sequences of labels or indices that must be identical."""
    scale: float | Floats = 0.0
    """A number is a floor under R's largest magnitude, against which all elements are judged. An array has
    a floor for each element, which is then judged against its own magnitude."""

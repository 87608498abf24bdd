"""The state that a formula learns from its training rows and applies to the rows being predicted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import warn
from cvbridge.data.values import Value
from cvbridge.formula.syntax import Span


class QuantileInput(NamedTuple):
    """The learned state is a function of these quantiles of `values`, whose NaN entries are ignored."""

    values: Floats
    probabilities: Floats


def make_range_input(values: Floats) -> QuantileInput:
    """For state that is a function of the minimum and the maximum."""
    return QuantileInput(values, np.array([0.0, 1.0]))


class LevelInput(NamedTuple):
    """The learned state is a function of the set of `codes` that occur."""

    codes: Ints


type StateInput = QuantileInput | LevelInput | None
"""What one piece of learned state is computed from. None means that any training row may affect it."""


class PositionalVariable(NamedTuple):
    """A variable such as cumsum(x), which is defined only for the rows that it was computed from."""

    columns: dict[str, Value]
    value: Value | None


@dataclass(eq=False)
class LearnedState:
    """Each entry is keyed by the span of its expression, which is stable under pickling."""

    summaries: dict[Span, Value | None] = field(default_factory=dict)
    """Values such as mean(x), which prediction uses as constants."""
    transforms: dict[Span, Callable[..., Value]] = field(default_factory=dict)
    """Calls such as poly(x, 2), each as a function of its row arguments."""
    levels: dict[Span, tuple[tuple[str, ...], bool]] = field(default_factory=dict)
    """The levels and the `ordered` flag of each factor whose codes are used, as in as.numeric(f)."""
    positional: dict[Span, PositionalVariable] = field(default_factory=dict)
    recomputed_by_r: list[str] = field(default_factory=list)
    """The labels of the predictors and offsets whose state R's `predict` learns again from the new rows."""
    warns_in_prediction: bool = False

    def merge(self, other: LearnedState) -> LearnedState:
        """A copy in which the entries of `other` take precedence."""
        return LearnedState(
            self.summaries | other.summaries,
            self.transforms | other.transforms,
            self.levels | other.levels,
            self.positional | other.positional,
            self.recomputed_by_r,
        )

    def warn_if_r_differs(self) -> None:
        if self.recomputed_by_r:
            warn(
                f"{', '.join(self.recomputed_by_r)}: values that depend on other rows are learned from the "
                "training rows and reused in prediction. R computes them again from the rows being "
                "predicted, "
                "so its result differs."
            )

"""The inputs of one call of `train`, which `verify` repeats in R."""

from dataclasses import dataclass
from typing import Any

from cvbridge.compat.caret.control import TrainControl
from cvbridge.compat.caret.methods.base import Method
from cvbridge.compat.caret.training_data import TrainingData
from cvbridge.formula.design import Design
from cvbridge.rng import StreamState


@dataclass(frozen=True, eq=False)
class TrainCall:
    design: Design
    """Of the user's formula."""
    data: TrainingData
    method: Method[Any]
    has_default_grid: bool
    tune_length: int
    control: TrainControl
    state: StreamState
    """The random stream before the call."""
    final_seed: int
    """The seed that the call left the stream with."""

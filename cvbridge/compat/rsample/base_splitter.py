"""The base of the splitters that mirror a function of rsample or modelr."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, InputError
from cvbridge.resampling.learner import Rows
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False)
class PackageSplitter(ABC):
    """The fields after `row_count` are the R function's arguments, with columns as values."""

    package: ClassVar[str]
    function: ClassVar[str]
    row_count: int

    def get_params(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def draw_splits(self, rows: Rows | None = None, rng: RRandom | None = None) -> Splits:
        if rows is not None and len(rows.y) != self.row_count:
            raise InputError(f"The splitter is for {self.row_count:,} rows, not {len(rows.y):,}.")
        if self.row_count < 2:
            raise DataError(f"data must have at least 2 rows to be split, and it has {self.row_count}.")
        limits.check_memory(
            float(self.row_count) * self.pass_count,
            f"{self.function} with {self.pass_count:,} resamples of {self.row_count:,} rows",
            "Request fewer resamples.",
        )
        stream = resolve_stream(rng)
        with stream.lock, stream.restore_on_error():
            state, splits = stream.state, self._draw(stream)
        description = f"{splits.description}, as {self.package}::{self.function} draws them"
        return replace(splits, description=description, state=state, splitter=self)

    @property
    def pass_count(self) -> int:
        """How many times the splits store an index for every row."""
        return 1

    @abstractmethod
    def _draw(self, rng: RRandom) -> Splits:
        """Return named splits, with a description of their count and type."""


def build_fold_splits(labels: Sequence[Ints], description: str) -> Splits:
    """Build splits in the order of their labels, which `Splits.from_labels` drops for folds of one row."""
    row_count = len(labels[0])
    if len(labels) > 1 or labels[0].max() < row_count:
        return Splits.from_labels(labels, description)
    starts = np.arange(row_count + 1)
    return Splits(row_count, labels[0].argsort(), starts, starts[1:], starts[[0, -1]], description)

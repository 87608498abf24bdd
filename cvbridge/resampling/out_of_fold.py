"""The engine's result: each split's predictions for its test rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cvbridge.core.arrays import Bools, Floats, Ints
from cvbridge.core.errors import warn
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.splits import Splits

_MAX_NAMED_SPLITS = 3


class Score(NamedTuple):
    """A loss, with the response that it is evaluated against."""

    loss: Loss
    y: Floats

    def evaluate(self, predictions: Floats) -> Any:
        """Evaluate the loss of predictions for all rows, which are the last axis."""
        return self.loss.evaluate(self.y, predictions)


@dataclass(eq=False)
class OutOfFold:
    splits: Splits
    score: Score | None
    predictions: Floats
    """Aligned with `splits.rows`."""
    all_rows_scores: Floats
    """The score of each split's model on all the rows. NaN without a score."""
    pending: Bools
    """The splits that have no predictions yet."""
    fit_warnings: dict[str, list[int]] = field(default_factory=dict)
    """The splits whose fits gave each warning."""

    def record_warning(self, message: str, splits: Ints | list[int]) -> None:
        if len(splits):
            self.fit_warnings.setdefault(message, []).extend(np.asarray(splits).tolist())

    def record_split(
        self, split: int, predictions: Floats, all_rows_score: float, fit_warnings: tuple[str, ...]
    ) -> None:
        self.predictions[self.splits.get_test_slice(split)] = predictions
        self.all_rows_scores[split] = all_rows_score
        for message in fit_warnings:
            self.record_warning(message, [split])

    def warn(self) -> None:
        """Emit one warning that summarises the warnings of all splits."""
        sentences = []
        for message, splits in self.fit_warnings.items():
            names = list(map(self.splits.describe_split, sorted(splits)[:_MAX_NAMED_SPLITS]))
            if len(splits) > _MAX_NAMED_SPLITS:
                names.append("...")
            sentences.append(
                f"In {len(splits):,} of {len(self.splits):,} folds ({', '.join(names)}) the fit {message}."
            )
        if sentences:
            warn(" ".join(sentences))

"""From a call of one of caret's splitters to its `Splits`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvbridge import limits
from cvbridge.compat.caret import split_rules
from cvbridge.compat.caret.split_rules import Outcome
from cvbridge.compat.split_names import format_names, format_numbered_names
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, InputError
from cvbridge.data.values import Factor, get_length
from cvbridge.resampling.learner import Rows
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False)
class CaretSplitter:
    """A call of the caret function `function` on `y`, with validated `arguments` under their R names."""

    function: str
    y: Outcome
    arguments: Mapping[str, Any]
    collation: str = "unicode"

    @property
    def row_count(self) -> int:
        return get_length(self.y)

    def get_params(self) -> Mapping[str, Any]:
        return {"function": self.function, **self.arguments}

    def draw_splits(self, rows: Rows | None = None, rng: RRandom | None = None) -> Splits:
        """Draw the splits of `y`. `rows` is not needed, since `y` determines the rows."""
        times = self.arguments.get("times", 1)
        limits.check_memory(
            float(self.row_count) * times, f"{times:,} resamples of {self.row_count:,} rows", "Use fewer."
        )
        stream = resolve_stream(rng)
        with stream.lock, stream.restore_on_error():
            state = stream.state
            splits = _DRAW_FUNCTIONS[self.function](self, stream)
        settings = ", ".join(f"{name} = {value}" for name, value in self.arguments.items())
        return replace(splits, description=f"caret::{self.function}, {settings}", state=state, splitter=self)


def find_complement(indices: Ints, row_count: int) -> Ints:
    return np.flatnonzero(np.bincount(indices, minlength=row_count) == 0)


def _draw_fold_repeats(splitter: CaretSplitter, times: int, stream: RRandom) -> Splits:
    k = splitter.arguments["k"]
    strata = split_rules.find_fold_strata(splitter.y, k, splitter.collation)
    labels = [split_rules.draw_fold_labels(strata, k, stream) for _ in range(times)]
    return _build_folds(labels, k)


def _build_folds(labels: list[Ints], k: int) -> Splits:
    if any(label.min() == label.max() for label in labels):
        raise DataError(
            f"With k={k}, caret's rule drew the same fold for every row, which leaves no training rows. "
            "Use another seed or a larger k."
        )
    return Splits.from_labels(labels)


def _draw_folds(splitter: CaretSplitter, stream: RRandom) -> Splits:
    splits = _draw_fold_repeats(splitter, 1, stream)
    return replace(splits, names=format_names("Fold", len(splits)))


def _draw_multi_folds(splitter: CaretSplitter, stream: RRandom) -> Splits:
    splits = _draw_fold_repeats(splitter, splitter.arguments["times"], stream)
    repeats = zip(format_names("Rep", splits.repeat_count), np.diff(splits.repeats).tolist(), strict=True)
    names = [f"{fold}.{repeat}" for repeat, count in repeats for fold in format_names("Fold", count)]
    return replace(splits, names=names)


def _draw_group_folds(splitter: CaretSplitter, stream: RRandom) -> Splits:
    y, k = splitter.y, splitter.arguments["k"]
    group_codes = pd.factorize(y.codes if isinstance(y, Factor) else y)[0].astype(np.int64)
    splits = _build_folds([split_rules.draw_group_labels(group_codes, k, stream)], k)
    if len(splits) == splits.n:
        # Leave-one-out splits come in row order, and caret's in label order.
        order = splits.numbers.argsort()
        splits = replace(splits, rows=splits.rows[order], numbers=splits.numbers[order])
    return replace(splits, groups=group_codes, names=format_names("Fold", len(splits)))


def _draw_partitions(splitter: CaretSplitter, stream: RRandom) -> Splits:
    arguments, row_count = splitter.arguments, splitter.row_count
    strata = split_rules.find_partition_strata(splitter.y, arguments["groups"], splitter.collation)
    tests = [
        find_complement(split_rules.draw_partition(strata, arguments["p"], stream), row_count)
        for _ in range(arguments["times"])
    ]
    return replace(Splits.from_test_indices(row_count, tests), names=format_names("Resample", len(tests)))


def _draw_bootstrap_samples(splitter: CaretSplitter, stream: RRandom) -> Splits:
    row_count, times = splitter.row_count, splitter.arguments["times"]
    trains = [split_rules.draw_bootstrap_sample(row_count, stream) for _ in range(times)]
    splits = Splits.from_test_indices(row_count, [find_complement(train, row_count) for train in trains])
    return replace(splits, trains=trains, names=format_names("Resample", times))


def _build_time_slices(splitter: CaretSplitter, stream: RRandom) -> Splits:
    arguments, row_count = splitter.arguments, splitter.row_count
    initial_window, horizon = arguments["initialWindow"], arguments["horizon"]
    window_ends = range(initial_window, row_count - horizon + 1, arguments["skip"] + 1)
    if not window_ends:
        raise InputError(
            f"initial_window={initial_window:,} plus horizon={horizon:,} exceeds the {row_count:,} rows. "
            "Lower one of them."
        )
    limits.check_memory(
        float(len(window_ends)) * horizon, f"{len(window_ends):,} time slices", "Raise skip or lower horizon."
    )
    trains, tests = zip(
        *split_rules.iter_time_slices(window_ends, horizon, arguments["fixedWindow"]), strict=True
    )
    splits = Splits.from_indices(row_count, trains, tests)
    return replace(splits, names=format_numbered_names("Training", window_ends))


_DRAW_FUNCTIONS: dict[str, Callable[[CaretSplitter, RRandom], Splits]] = {
    "createFolds": _draw_folds,
    "createMultiFolds": _draw_multi_folds,
    "groupKFold": _draw_group_folds,
    "createDataPartition": _draw_partitions,
    "createResample": _draw_bootstrap_samples,
    "createTimeSlices": _build_time_slices,
}
SPLITTER_NAMES = tuple(_DRAW_FUNCTIONS)

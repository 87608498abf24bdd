"""The splitter behind each function of `cvbridge.modelr`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cvbridge.compat.rsample.base_splitter import PackageSplitter, build_fold_splits
from cvbridge.compat.split_names import format_names
from cvbridge.core.errors import InputError, format_count
from cvbridge.resampling.fold_rules import draw_balanced_labels
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom


@dataclass(frozen=True, eq=False)
class KFoldSplitter(PackageSplitter):
    package = "modelr"
    function = "crossv_kfold"
    k: int

    def _draw(self, rng: RRandom) -> Splits:
        if self.k > self.row_count:
            raise InputError(f"k must be at most the number of rows, {self.row_count:,}, not {self.k:,}.")
        splits = build_fold_splits([draw_balanced_labels(rng, self.row_count, self.k)], f"{self.k:,} folds")
        return replace(splits, names=format_names("", self.k))


@dataclass(frozen=True, eq=False)
class CrossvMcSplitter(PackageSplitter):
    package = "modelr"
    function = "crossv_mc"
    n: int
    test: float

    @property
    def pass_count(self) -> int:
        return self.n

    def _draw(self, rng: RRandom) -> Splits:
        # Each row draws a rank from 1, and trains if that is strictly below (1 - test) * row_count.
        train_size = math.ceil((1 - self.test) * self.row_count) - 1
        if train_size < 1:
            raise InputError(
                f"test={self.test:g} of {self.row_count:,} rows leaves no training rows. Lower test."
            )
        ranks = (rng.draw_indices(self.row_count, self.row_count) + 1 for _ in range(self.n))
        tests = [np.flatnonzero(rank > train_size) for rank in ranks]
        splits = Splits.from_test_indices(self.row_count, tests, format_count(self.n, "random split"))
        return replace(splits, names=format_names("", self.n))

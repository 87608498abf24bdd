"""The splitter behind each function of `cvbridge.rsample`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvbridge.compat.row_frames import split_indices_by_code
from cvbridge.compat.rsample import rules
from cvbridge.compat.rsample.base_splitter import PackageSplitter, build_fold_splits
from cvbridge.compat.rsample.strata import draw_strata
from cvbridge.compat.split_names import format_names
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, InputError, format_count, warn
from cvbridge.data.values import Value, get_storage
from cvbridge.formula.functions.coerce import as_text
from cvbridge.resampling.fold_rules import draw_balanced_labels
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

_MIN_DEFAULT_FOLD_COUNT = 5


@dataclass(frozen=True, eq=False)
class _RsampleSplitter(PackageSplitter):
    package = "rsample"


@dataclass(frozen=True, eq=False)
class _StratifiedSplitter(_RsampleSplitter):
    strata: Value | None
    breaks: int
    pool: float

    def _draw_strata(self, rng: RRandom) -> Ints | None:
        return None if self.strata is None else draw_strata(rng, self.strata, self.breaks, self.pool)

    def _draw_samples(self, rng: RRandom, prop: float, times: int, *, replace: bool) -> Ints:
        strata = self._draw_strata(rng)
        if strata is None:
            return rules.draw_samples(rng, self.row_count, prop, times, replace=replace)
        return rules.draw_stratified_samples(rng, strata, prop, times, replace=replace)

    def _build_sample_splits(self, samples: Ints, noun: str, prefix: str) -> Splits:
        """Train on each matrix row of `samples`, and test on the rows that it lacks."""
        tests = [np.flatnonzero(np.bincount(sample, minlength=self.row_count) == 0) for sample in samples]
        description = _describe(format_count(len(samples), noun), 1, self.strata)
        splits = Splits.from_test_indices(self.row_count, tests, description)
        return replace(splits, trains=list(samples), names=format_names(prefix, len(samples)))


@dataclass(frozen=True, eq=False)
class VFoldSplitter(_StratifiedSplitter):
    function = "vfold_cv"
    v: int
    repeats: int

    @property
    def pass_count(self) -> int:
        return self.repeats

    def _draw(self, rng: RRandom) -> Splits:
        if self.v >= self.row_count:
            raise InputError(
                f"v must be less than the number of rows, {self.row_count:,}, not {self.v:,}. "
                "For leave-one-out, use loo_cv."
            )
        labels = [self._draw_labels(rng) for _ in range(self.repeats)]
        fold_counts = [int(repeat_labels.max()) for repeat_labels in labels]
        if min(fold_counts) < 2:
            raise InputError(
                "Every stratum has one row, so there is only one fold. Raise pool, or omit strata."
            )
        if min(fold_counts) < self.v:
            warn(
                f"There are {min(fold_counts):,} folds, not v={self.v:,}, as in rsample: no stratum has more "
                "rows than that."
            )
        splits = build_fold_splits(
            labels, _describe(f"{max(fold_counts):,} folds", self.repeats, self.strata)
        )
        return replace(splits, names=_format_repeated_names("Fold", fold_counts))

    def _draw_labels(self, rng: RRandom) -> Ints:
        strata = self._draw_strata(rng)
        if strata is None:
            return draw_balanced_labels(rng, self.row_count, self.v)
        return rules.draw_stratified_labels(rng, strata, self.v)


@dataclass(frozen=True, eq=False)
class LeaveOneOutSplitter(_RsampleSplitter):
    function = "loo_cv"

    def _draw(self, rng: RRandom) -> Splits:
        labels = draw_balanced_labels(rng, self.row_count, self.row_count)
        names = [f"Resample{number}" for number in range(1, self.row_count + 1)]
        return replace(build_fold_splits([labels], "leave-one-out splits"), names=names)


@dataclass(frozen=True, eq=False)
class GroupVFoldSplitter(_RsampleSplitter):
    function = "group_vfold_cv"
    group: Value
    v: int | None
    repeats: int
    strata: Value | None
    pool: float

    @property
    def pass_count(self) -> int:
        return self.repeats

    def _draw(self, rng: RRandom) -> Splits:
        groups = _encode_by_appearance(self.group)
        self._validate_groups(groups)
        repeats = [self._draw_test_indices(rng, groups) for _ in range(self.repeats)]
        v = len(repeats[0])
        tests = [test_indices for repeat in repeats for test_indices in repeat]
        if sum(map(len, tests)) > self.row_count * self.repeats:
            warn(
                "Some groups are in several test sets, as in rsample, because each row of a rare stratum "
                f"draws its own stratum. To test each group once, lower pool={self.pool:g}."
            )
        if max(map(len, tests)) == self.row_count:
            raise InputError(f"One fold holds every group. Lower pool={self.pool:g}, or omit strata.")
        description = _describe(f"{v:,} folds of whole groups", self.repeats, self.strata)
        names = _format_repeated_names("Resample", [v] * self.repeats)
        return replace(
            Splits.from_indices(self.row_count, None, tests, description), groups=groups, names=names
        )

    def _validate_groups(self, groups: Ints) -> None:
        group_count = int(groups.max()) + 1
        if group_count < 2:
            raise DataError("group must have at least 2 distinct values, and it has 1.")
        if self.v is not None and self.v > group_count:
            raise InputError(f"v must be at most the number of groups, {group_count:,}, not {self.v:,}.")
        if self.repeats > 1 and self.v in (None, group_count):
            raise InputError(
                f"repeats={self.repeats:,} needs a v below the number of groups, {group_count:,}. Otherwise "
                "every repeat has the same splits."
            )
        if self.strata is not None:
            strata = _encode_by_appearance(self.strata)
            if (strata[np.unique(groups, return_index=True)[1]][groups] != strata).any():
                raise DataError(
                    "strata must be constant within each group, and some group has several values."
                )

    def _draw_test_indices(self, rng: RRandom, groups: Ints) -> list[Ints]:
        if self.strata is None:
            group_count = int(groups.max()) + 1
            return split_indices_by_code(
                draw_balanced_labels(rng, group_count, self.v or group_count)[groups]
            )
        # rsample takes numbers as classes here, and assigns a fold to each pair of group and pooled stratum.
        strata = draw_strata(rng, as_text(self.strata), 0, self.pool)
        first_rows = np.sort(np.unique(groups * (strata.max() + 1) + strata, return_index=True)[1])
        v = self.v or int(np.bincount(strata[first_rows]).min())
        if self.v is None and v < _MIN_DEFAULT_FOLD_COUNT:
            raise InputError(f"The smallest stratum has {format_count(v, 'group')}. Give v explicitly.")
        labels = rules.draw_stratified_group_labels(rng, strata[first_rows], v)
        return [
            np.flatnonzero(np.isin(groups, groups[first_rows[labels == fold]])) for fold in range(1, v + 1)
        ]


@dataclass(frozen=True, eq=False)
class InitialSplitter(_StratifiedSplitter):
    function = "initial_split"
    prop: float

    def _draw(self, rng: RRandom) -> Splits:
        samples = self._draw_samples(rng, self.prop, self.pass_count, replace=False)
        if not samples.size:
            raise InputError(
                f"prop={self.prop:g} of {self.row_count:,} rows rounds down to no training rows. Raise prop."
            )
        return self._build_sample_splits(samples, "random split", "Resample")


@dataclass(frozen=True, eq=False)
class MonteCarloSplitter(InitialSplitter):
    function = "mc_cv"
    times: int

    @property
    def pass_count(self) -> int:
        return self.times


@dataclass(frozen=True, eq=False)
class BootstrapSplitter(_StratifiedSplitter):
    function = "bootstraps"
    times: int
    apparent: bool

    @property
    def pass_count(self) -> int:
        return self.times

    def _draw(self, rng: RRandom) -> Splits:
        samples = self._draw_samples(rng, 1, self.times, replace=True)
        splits = self._build_sample_splits(samples, "bootstrap sample", "Bootstrap")
        if empty_count := np.count_nonzero(splits.sizes == 0):
            warn(f"{empty_count:,} of the bootstrap samples hold every row, so their test sets are empty.")
        if not self.apparent:
            return splits
        all_rows = np.arange(self.row_count)
        tests = [*map(splits.get_test_indices, range(self.times)), all_rows]
        splits = Splits.from_test_indices(
            self.row_count, tests, f"{splits.description} and the apparent split"
        )
        names = [*format_names("Bootstrap", self.times), "Apparent"]
        return replace(splits, trains=[*samples, all_rows], names=names)


def _encode_by_appearance(value: Value) -> Ints:
    """Number the distinct values from 0. As in rsample, missing values form one more class."""
    return np.asarray(pd.factorize(get_storage(value), use_na_sentinel=False)[0], dtype=np.int64)


def _describe(subject: str, repeats: int, strata: Value | None) -> str:
    if repeats > 1:
        subject += f", repeated {repeats:,} times"
    return subject if strata is None else f"{subject}, stratified"


def _format_repeated_names(prefix: str, fold_counts: Sequence[int]) -> list[str]:
    """Join rsample's columns `id` and `id2` with a dot."""
    if len(fold_counts) == 1:
        return format_names(prefix, fold_counts[0])
    repeats = zip(format_names("Repeat", len(fold_counts)), fold_counts, strict=True)
    return [f"{repeat}.{fold}" for repeat, count in repeats for fold in format_names(prefix, count)]

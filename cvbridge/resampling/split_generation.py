"""Drawing the splits that the parameters of a `Folds` describe."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, InputError, warn
from cvbridge.data.values import Matrix, Value, drop_unused, find_missing, get_storage
from cvbridge.formula.functions.coerce import as_factor
from cvbridge.resampling import fold_rules
from cvbridge.resampling.learner import Rows
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream

type _LabelSampler = Callable[[RRandom], Ints]

_RULES: dict[str, tuple[Callable[[RRandom, int, int], Ints], str]] = {
    "v_fold": (fold_rules.draw_balanced_labels, "balanced"),
    "boot": (fold_rules.draw_boot_labels, "as boot::cv.glm draws them"),
    "daag": (fold_rules.draw_daag_labels, "as DAAG::cv.lm draws them"),
    "daag_binary": (fold_rules.draw_daag_binary_labels, "as DAAG::CVbinary draws them"),
    "cv": (fold_rules.draw_cv_labels, "as cv::cv draws them"),
    "pls": (fold_rules.draw_pls_labels, "as the pls package draws them"),
}
_MAX_NUMERIC_STRATA = 10


@dataclass(frozen=True, eq=False)
class FoldSplitter:
    """The `Splitter` behind `Folds`."""

    scheme: str
    k: int = 0
    repeats: int = 1
    train: float = 0.0
    strata: Any = None
    groups: Any = None
    labels: Any = None
    seed: tuple[int, str] | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. `deep` is part of scikit-learn's protocol and has no effect."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def draw_splits(self, rows: Rows, rng: RRandom | None = None) -> Splits:
        """Draw splits for `rows` from the private stream if `seeded`, else from `rng` or the global one."""
        stream = resolve_stream(rng) if self.seed is None else RRandom(*self.seed)
        row_count = len(rows.y)
        if row_count < 2:
            raise DataError("Cross-validation needs at least 2 complete rows. Give more data.")
        if self.scheme == "labels":
            return Splits.from_labels([_number_labels(rows.get_row_values(self.labels, "folds"))])
        groups = (
            None if self.groups is None else _encode(rows.get_row_values(self.groups, "groups"), "groups")
        )
        if self.scheme != "leave_one_out":
            return self._draw_random_splits(rows, groups, stream)
        if groups is None:
            return Splits.from_labels([np.arange(1, row_count + 1)], "leave-one-out")
        return Splits.from_labels([groups + 1], "leave-one-group-out", None, groups)

    def _draw_random_splits(self, rows: Rows, groups: Ints | None, stream: RRandom) -> Splits:
        limits.check_memory(float(len(rows.y)) * self.repeats, f"{self.repeats:,} repeats", "Use fewer.")
        unit_count, unit_name = (len(rows.y), "rows") if groups is None else (int(groups.max()) + 1, "groups")
        strata = self._encode_strata(rows, groups)
        make_sampler = self._make_holdout_sampler if self.scheme == "monte_carlo" else self._make_fold_sampler
        draw_labels, description = make_sampler(unit_count, unit_name, strata)
        labels: list[Ints] = []
        # No other thread may draw between reading the state and the last label.
        with stream.lock:
            state = stream.state
            for _ in range(self.repeats):
                if labels and self.scheme == "cv":
                    fold_rules.reseed_as_cv(stream)
                labels.append(draw_labels(stream) if groups is None else draw_labels(stream)[groups])
        if self.repeats > 1:
            description += f", repeated {self.repeats:,} times"
        if strata is not None:
            description += ", stratified"
        if groups is not None:
            description += ", by group"
        has_row_values = self.strata is not None or self.groups is not None
        splitter = replace(self, strata=strata, groups=None) if has_row_values else self
        return Splits.from_labels(labels, description, state, groups, splitter)

    def _encode_strata(self, rows: Rows, groups: Ints | None) -> Ints | None:
        """Compute a stratum code for each row, or for each group."""
        if self.strata is None or self.strata is False:
            return None
        value = rows.y if self.strata is True else rows.get_row_values(self.strata, "strata")
        codes = _encode(value, "strata")
        are_classes = self.strata is True and getattr(rows, "classes", None) is not None
        if isinstance(value, np.ndarray) and codes.max() >= _MAX_NUMERIC_STRATA and not are_classes:
            codes = np.quantile(value, [0.25, 0.5, 0.75]).searchsorted(value)
        if groups is None:
            return codes
        group_codes = np.zeros(groups.max() + 1, np.int64)
        group_codes[groups] = codes
        if (group_codes[groups] != codes).any():
            raise DataError(
                "Some group has rows in several strata. Give strata that are constant within groups."
            )
        return group_codes

    def _make_fold_sampler(self, n: int, unit_name: str, strata: Ints | None) -> tuple[_LabelSampler, str]:
        k, (rule, rule_description) = self.k, _RULES[self.scheme]
        if k > n and self.scheme != "daag_binary":
            raise InputError(f"{k:,} folds are too many for {n:,} {unit_name}. Use from 2 to {n:,}.")
        if self.scheme == "boot" and (k := fold_rules.compute_boot_fold_count(n, k)) != self.k:
            warn(f"K has been set to {k}, as boot sets it for {n:,} rows.")

        def draw_labels(rng: RRandom) -> Ints:
            if strata is None:
                return rule(rng, n, k)
            order = fold_rules.shuffle_within_strata(rng, strata)
            return fold_rules.assign_fold_labels(order, np.arange(n) % k + 1)

        return draw_labels, f"{k:,} folds, {rule_description}"

    def _make_holdout_sampler(self, n: int, unit_name: str, strata: Ints | None) -> tuple[_LabelSampler, str]:
        size = int(self.train if self.train >= 1 else self.train * n)
        if not 0 < size < n:
            raise InputError(
                f"train must leave some of the {n:,} {unit_name} on each side, and it takes {size:,}."
            )

        def draw_labels(rng: RRandom) -> Ints:
            labels = np.ones(n, np.int64)
            if strata is None:
                labels[rng.draw_indices(n, size)] = 0
            else:
                evenly_spaced = (2 * np.arange(size) + 1) * n // (2 * size)
                labels[fold_rules.shuffle_within_strata(rng, strata)[evenly_spaced]] = 0
            return labels

        return draw_labels, f"training on {size:,} of {n:,} {unit_name}"


def _encode(value: Value, name: str) -> Ints:
    """Code the values from 0, in the order of R's `factor`."""
    if isinstance(value, Matrix) or find_missing(value).any():
        raise DataError(
            f"{name} must have one value in every row, with none missing. Fill or drop those rows."
        )
    if isinstance(value, np.ndarray):
        return np.unique(value, return_inverse=True)[1]
    return drop_unused(as_factor(value, "unicode")).codes


def _number_labels(value: Value) -> Ints:
    """Keep fold labels that are small positive integers, and number any others from 1."""
    codes, labels = _encode(value, "folds"), get_storage(value)
    is_small = isinstance(value, np.ndarray) and 1 <= labels.min() <= labels.max() <= 10 * len(labels)
    if is_small and not (labels % 1).any():
        return labels.astype(np.int64)
    return codes + 1

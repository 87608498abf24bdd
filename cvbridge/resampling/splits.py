"""Drawn splits: the training and test indices of each fit."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cvbridge.core.arrays import Bools, Floats, Ints, make_read_only
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.plots import Axes
from cvbridge.resampling.learner import Rows, take_rows
from cvbridge.rng import RRandom, StreamState

_MAX_PADDING_RATIO = 1.25
_ALWAYS_PADDED_SIZE = 64
"""Test sets up to this size cost less to pad than to put in separate batches."""


@runtime_checkable
class Splitter(Protocol):
    """A rule for drawing splits."""

    def draw_splits(self, rows: Rows, rng: RRandom | None = None) -> Splits: ...

    def get_params(self) -> Mapping[str, Any]: ...


class Batch(NamedTuple):
    """Splits of similar test size. The arrays have a row for each split, padded to the longest."""

    splits: Ints
    positions: Ints
    """Into `Splits.rows`. Padding repeats the last position."""
    rows: Ints
    is_real: Bools
    """False for padding."""


@dataclass(frozen=True, eq=False, repr=False)
class Split(Result):
    """One division of the rows into a training set and a test set.

    Attributes
    ----------
    train_indices, test_indices : ndarray of int
        Zero-based row positions, in R's order. A bootstrap sample repeats some.
    n : int
        The number of rows in the data.
    name : str
        R's name for the split, or a description such as "fold 3".

    Examples
    --------
    >>> split = Split(np.array([2, 0]), np.array([1]), 3, "split 1")
    >>> split.training(["a", "b", "c"])
    ['c', 'a']
    """

    train_indices: Ints
    test_indices: Ints
    n: int
    name: str

    def __iter__(self) -> Iterator[Ints]:
        return iter((self.train_indices, self.test_indices))

    def training(self, data: Sized) -> Any:
        """Select the training rows of `data`, as `rsample::training` does.

        Parameters
        ----------
        data : data frame, dict of columns or array_like
            The rows that were split.
        """
        return take_rows(_validate_row_count(data, self.n), self.train_indices)

    def testing(self, data: Sized) -> Any:
        """Select the test rows of `data`, as `rsample::testing` does.

        Parameters
        ----------
        data : data frame, dict of columns or array_like
            The rows that were split.
        """
        return take_rows(_validate_row_count(data, self.n), self.test_indices)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot which rows the split trains and tests on.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.splits import plot_splits

        return plot_splits(
            self.n, [(self.name, self.train_indices, self.test_indices)], f"Split of {self.n:,} rows", ax
        )

    def _build_display(self) -> Display:
        sizes = {"train": len(self.train_indices), "test": len(self.test_indices)}
        return Display(f"Split of {self.n:,} rows", pd.DataFrame(sizes, [self.name]))

    def _get_fields(self) -> Mapping[str, Any]:
        return {name: getattr(self, name) for name in ("name", "n", "train_indices", "test_indices")}


@dataclass(frozen=True, eq=False, repr=False)
class Splits(Result):
    """A sequence of `Split`. It serves as `folds=` and as scikit-learn's `cv=`.

    Attributes
    ----------
    n : int
        The number of rows in the data.
    description : str
        How the splits were drawn.
    labels : ndarray of int
        Each row's fold, from 1, or 0 where the row is in no test set. Repeats are columns.

    Examples
    --------
    >>> splits = Splits.from_indices(3, [[0, 0, 1], [2, 1, 2]], [[2], [0]])
    >>> len(splits), splits[0].train_indices.tolist()
    (2, [0, 0, 1])
    """

    n: int
    rows: Ints
    starts: Ints
    """Split j has the test indices `rows[starts[j]:starts[j + 1]]`."""
    numbers: Ints
    """Each split's fold label within its repeat, from 1."""
    repeats: Ints
    """Repeat r has the splits from repeats[r] to repeats[r + 1]. Their test sets are disjoint."""
    description: str = "given labels"
    state: StreamState | None = None
    """The random stream just before the draw, if there was one."""
    groups: Ints | None = None
    """A code for each row, where rows are held out in whole groups."""
    trains: Sequence[Ints] | None = None
    """Each split's training indices, which may repeat. None means the complement of its test indices."""
    splitter: Splitter | None = None
    """What drew the splits from `state`, so that `verify` can have R draw them again."""
    names: Sequence[str] | None = None
    """R's name for each split."""

    @classmethod
    def from_labels(
        cls,
        labels: Sequence[Ints],
        description: str = "given labels",
        state: StreamState | None = None,
        groups: Ints | None = None,
        splitter: Splitter | None = None,
    ) -> Splits:
        """Build splits from a fold label for each row, in each repeat. A row labelled 0 is never held out.

        Parameters
        ----------
        labels : sequence of ndarray of int
            For each repeat, each row's fold, from 1.
        description : str, default "given labels"
            The name of the rule, for printing.
        state : StreamState, optional
            The stream's state before the labels were drawn.
        groups : ndarray of int, optional
            Each row's group.
        splitter : Splitter, optional
            The rule that drew the labels.
        """
        parts = list(map(_group_rows_by_label, labels))
        rows, sizes, numbers = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        starts = np.zeros(len(sizes) + 1, np.int64)
        np.add.accumulate(sizes, out=starts[1:])
        repeats = np.array([0, *accumulate(len(part[1]) for part in parts)])
        return cls(
            len(labels[0]), rows, starts, numbers, repeats, description, state, groups, splitter=splitter
        )

    @classmethod
    def from_test_indices(cls, n: int, tests: Sequence[Ints], description: str = "given splits") -> Splits:
        """Build splits that train on the complement of each test set. Each is a repeat of its own."""
        starts, count = np.array([0, *map(len, tests)]).cumsum(), len(tests)
        rows = np.concatenate(tests).astype(np.int64, copy=False)
        return cls(n, rows, starts, np.ones(count, np.int64), np.arange(count + 1), description)

    @classmethod
    def from_indices(
        cls, n: int, trains: Sequence[Ints] | None, tests: Sequence[Ints], description: str = "given splits"
    ) -> Splits:
        """Build splits from zero-based indices. Overlapping test sets go in separate repeats."""
        is_seen, first_splits = np.zeros(n, bool), [0]
        for split, test_indices in enumerate(tests):
            if is_seen[test_indices].any():
                is_seen[:] = False
                first_splits.append(split)
            is_seen[test_indices] = True
        repeats = np.array([*first_splits, len(tests)])
        numbers = np.arange(len(tests)) - repeats[:-1].repeat(np.diff(repeats)) + 1
        splits = cls.from_test_indices(n, tests, description)
        return replace(splits, numbers=numbers, repeats=repeats, trains=trains)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Split:
        split = range(len(self))[index]
        indices = self.get_train_indices(split).copy(), self.get_test_indices(split).copy()
        return Split(*indices, self.n, self.describe_split(split))

    def __iter__(self) -> Iterator[Split]:
        return map(self.__getitem__, range(len(self)))

    def split(
        self, X: Sized | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the training and test indices of each split, as scikit-learn's splitters do.

        Parameters
        ----------
        X : data frame or array_like, optional
            The rows that were split.
        y, groups : array_like, optional
            Not used.
        """
        if X is not None:
            _validate_row_count(X, self.n)
        return ((split.train_indices, split.test_indices) for split in self)

    def get_n_splits(
        self, X: Sized | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """Count the splits, as scikit-learn's splitters do.

        Parameters
        ----------
        X, y, groups : array_like, optional
            Not used.
        """
        return len(self)

    @cached_property
    def sizes(self) -> Ints:
        """The size of each test set."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def repeat_count(self) -> int:
        return len(self.repeats) - 1

    @property
    def repeat_numbers(self) -> Ints:
        """Each split's repeat, from 1."""
        return np.arange(1, len(self.repeats)).repeat(np.diff(self.repeats))

    @property
    def sample_kind(self) -> str | None:
        return self.state.sample_kind if self.state else None

    @property
    def summary(self) -> str:
        sampler = " (Rounding sampler)" if self.sample_kind == "Rounding" else ""
        return f"{self.n:,} rows; {self.description}{sampler}"

    @property
    def is_leave_one_out(self) -> bool:
        """Whether split j holds out only row j, and trains on all other rows."""
        if self.trains is not None or not len(self) == len(self.rows) == self.n:
            return False
        return bool((self.rows[1:] > self.rows[:-1]).all())

    def get_test_slice(self, split: int) -> slice:
        """The split's part of `rows`, and of every array that is aligned with `rows`."""
        return slice(self.starts[split], self.starts[split + 1])

    def get_repeat_slices(self) -> list[slice]:
        ends = self.starts[self.repeats].tolist()
        return list(map(slice, ends[:-1], ends[1:], strict=True))

    def get_test_indices(self, split: int) -> Ints:
        return self.rows[self.get_test_slice(split)]

    def get_train_indices(self, split: int) -> Ints:
        if self.trains is not None:
            return np.asarray(self.trains[split])
        is_training = np.ones(self.n, bool)
        is_training[self.get_test_indices(split)] = False
        return is_training.nonzero()[0]

    def count_training_rows(self, batch: Batch) -> Floats | Bools:
        """Count how often each row occurs in each training set of `batch`. The shape is splits x rows."""
        if self.trains is not None:
            counts = [np.bincount(self.trains[split], minlength=self.n) for split in batch.splits.tolist()]
            return np.array(counts, dtype=float)
        is_training = np.ones((len(batch.splits), self.n), bool)
        is_training[np.arange(len(batch.splits))[:, None], batch.rows] = False
        return is_training

    def describe_split(self, split: int) -> str:
        if self.names is not None:
            return self.names[split]
        repeat = self.repeats.searchsorted(split, "right")
        if self.repeat_count == 1:
            return f"fold {self.numbers[split]}"
        if self.repeat_count == len(self):
            return f"split {repeat}"
        return f"fold {self.numbers[split]} of repeat {repeat}"

    def scatter_to_rows[Array: NDArray[Any]](self, values: Array, fill_value: float) -> Array:
        """Reorder values that are aligned with `rows` to data order, with a last axis for several repeats."""
        table: Any = np.full((self.repeat_count, self.n, *values.shape[1:]), fill_value, values.dtype)
        for repeat_values, positions in zip(table, self.get_repeat_slices(), strict=True):
            repeat_values[self.rows[positions]] = values[positions]
        return cast(Array, table[0] if len(table) == 1 else np.moveaxis(table, 0, -1))

    @cached_property
    def labels(self) -> Ints:
        return make_read_only(self.scatter_to_rows(self.numbers.repeat(self.sizes), 0))

    @property
    def clusters(self) -> Ints | None:
        """Codes, aligned with `rows`, for test cases that share a group or a row. None if none do."""
        if self.groups is None and self.repeat_count == 1:
            return None
        units = self.rows if self.groups is None else self.groups[self.rows]
        codes: Ints = (np.bincount(units) > 0).cumsum() - 1
        return codes[units]

    def select(self, is_selected: Bools) -> Splits:
        """Keep the splits where `is_selected` is true."""
        selected = is_selected.nonzero()[0].tolist()
        return replace(
            self,
            rows=self.rows[is_selected.repeat(self.sizes)],
            starts=np.append(0, self.sizes[is_selected].cumsum()),
            numbers=self.numbers[is_selected],
            repeats=np.unique(np.append(0, is_selected.cumsum())[self.repeats]),
            trains=None if self.trains is None else [self.trains[split] for split in selected],
            names=None if self.names is None else [self.names[split] for split in selected],
        )

    def iter_batches(self, max_splits: int, max_rows: int, only: Bools | None = None) -> Iterator[Batch]:
        """Yield all splits, or `only` some, in batches within both bounds unless one split exceeds them."""
        order = self.sizes.argsort(kind="stable")[::-1]
        if only is not None:
            order = order[only[order]]
        while len(order):
            longest = int(self.sizes[order[0]])
            chosen = order[: max(1, min(max_splits, max_rows // longest))]
            if longest > _ALWAYS_PADDED_SIZE:
                chosen = chosen[self.sizes[chosen] * _MAX_PADDING_RATIO >= longest]
            steps, last = np.arange(longest), self.sizes[chosen][:, None] - 1
            positions = self.starts[chosen][:, None] + np.minimum(steps, last)
            yield Batch(chosen, positions, self.rows[positions], steps <= last)
            order = order[len(chosen) :]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot which rows the first splits train and test on.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.splits import plot_splits

        return plot_splits(
            self.n,
            ((split.name, split.train_indices, split.test_indices) for split in self),
            self.summary,
            ax,
        )

    def _build_display(self) -> Display:
        train_sizes = self.n - self.sizes if self.trains is None else list(map(len, self.trains))
        names = list(map(self.describe_split, range(len(self))))
        return Display(self.summary, pd.DataFrame({"train": train_sizes, "test": self.sizes}, names))

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "n": self.n,
            "fold_rule": self.description,
            "sample_kind": self.sample_kind,
            "splits": list(self),
        }


def _group_rows_by_label(labels: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the test rows of one repeat in fold order, and each fold's size and label."""
    n, counts = len(labels), np.bincount(labels)
    present = counts[1:].nonzero()[0]
    if len(present) == n > 1:
        return np.arange(n), counts[labels], labels.copy()
    present += 1
    sizes = counts[present]
    if not len(present) or sizes[0] == n:
        raise InputError("The folds leave no rows to train on, or none to test. Use two or more folds.")
    # NumPy sorts small integers by radix.
    order = labels.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    return order[counts[0] :], sizes, present


def _validate_row_count(data: Any, expected: int) -> Any:
    column = next(iter(data.values()), ()) if isinstance(data, dict) else data
    row_count = column.shape[0] if hasattr(column, "shape") else len(column)
    if row_count != expected:
        raise InputError(
            f"The data has {row_count:,} rows, and the splits were drawn for {expected:,}. Pass the same "
            "data."
        )
    return data

"""`Splits` from a scikit-learn splitter, or from the user's own indices."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Ints
from cvbridge.core.errors import InputError
from cvbridge.resampling.learner import Rows
from cvbridge.resampling.splits import Split, Splits


def draw_from_sklearn_splitter(splitter: Any, rows: Rows) -> Splits:
    row_count = len(rows.y)
    try:
        pairs = list(splitter.split(pd.DataFrame(index=range(row_count), columns=[0]), rows.y))
    except ValueError as error:
        raise InputError(
            f"folds.split() failed: {error} For groups, use Folds.v_fold(groups=...)."
        ) from error
    return read_index_lists(pairs, row_count, type(splitter).__name__)


def read_index_lists(items: Sequence[Any], row_count: int, description: str = "given splits") -> Splits:
    """Convert a sequence of (train indices, test indices) pairs, or of test indices alone."""
    if not items:
        raise InputError("folds gave no splits. Give at least one.")
    if not all(map(_is_pair, items)):
        tests = _validate_indices(items, "test", row_count)
        if any(len(np.unique(test)) != len(test) or len(test) == row_count for test in tests):
            raise InputError("folds has a test set that repeats an index or holds every row. Correct it.")
        return Splits.from_indices(row_count, None, tests, description)
    trains, tests_given = zip(*items, strict=True)
    tests = _validate_indices(tests_given, "test", row_count)
    return Splits.from_indices(row_count, _validate_indices(trains, "train", row_count), tests, description)


def normalize_splits(splits: Splits) -> Splits:
    """Drop splits with an empty test set, and training indices that are only the test sets' complements."""
    if not splits.sizes.any():
        raise InputError("folds has no test rows in any split. Draw the splits from more rows.")
    if not splits.sizes.all():
        splits = splits.select(splits.sizes > 0)
    if splits.trains is None:
        return splits
    for split, train_indices in enumerate(splits.trains):
        if not len(train_indices):
            raise InputError(f"folds has no training rows in {splits.describe_split(split)}.")
    for split, train_indices in enumerate(splits.trains):
        indices = np.concatenate((train_indices, splits.get_test_indices(split)))
        if len(indices) != splits.n or not np.bincount(indices, minlength=splits.n).all():
            return splits
    return replace(splits, trains=None)


def _is_pair(item: Any) -> bool:
    if isinstance(item, Split):
        return True
    return isinstance(item, tuple | list) and len(item) == 2 and not any(map(np.isscalar, item))


def _validate_indices(index_lists: Iterable[Any], role: str, row_count: int) -> list[Ints]:
    validated = []
    for split, given in enumerate(index_lists, 1):
        indices = np.asarray(given)
        if not indices.size:
            raise InputError(f"folds gave empty {role} indices for split {split}.")
        is_integer_vector = indices.dtype.kind in "iu" and indices.ndim == 1
        if not is_integer_vector or indices.min() < 0 or indices.max() >= row_count:
            raise InputError(
                f"The {role} indices of split {split} must be zero-based positions from 0 to "
                f"{row_count - 1:,}, among the model's {row_count:,} complete rows."
            )
        validated.append(indices.astype(np.int64))
    return validated

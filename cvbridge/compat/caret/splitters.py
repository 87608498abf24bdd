"""caret's splitters. Each draws at once, as in R, and returns both sides of every split."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.compat.caret.split_generation import CaretSplitter
from cvbridge.compat.caret.split_rules import Outcome
from cvbridge.core.arguments import validate_choice, validate_flag, validate_fraction, validate_integer
from cvbridge.core.errors import DataError, InputError
from cvbridge.data.collation import COLLATIONS
from cvbridge.data.convert import to_value
from cvbridge.data.values import Factor, Matrix, find_missing, get_length
from cvbridge.formula.functions.coerce import as_factor
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

DEFAULT_PARTITION_BREAKS = 5


def create_folds(
    y: ArrayLike,
    k: int = 10,
    list: bool = True,
    return_train: bool = False,
    *,
    collation: str = "unicode",
    rng: RRandom | None = None,
) -> Splits:
    """Draw folds that are stratified by the outcome, as ``caret::createFolds`` does.

    Parameters
    ----------
    y : array_like
        The outcome: class labels, or numbers, which are stratified by up to four quantile intervals.
    k : int, default 10
        The number of folds. With `k` at least ``len(y)`` each row is a fold, and nothing is drawn. Fewer
        folds result if every class is smaller than `k` and some fold draws no row.
    list, return_train : bool
        Accepted as in R, where they choose the form of the result. `Splits` holds every form: each split's
        `test_indices` and `train_indices`, and each row's fold in `labels`.
    collation : {"unicode", "C"}, default "unicode"
        R's locale for sorting labels, which decides the order in which classes draw.
    rng : RRandom, optional
        The random stream. The default is the global one.

    Returns
    -------
    Splits
        Zero-based, with caret's `names`. It serves as ``folds=`` and as scikit-learn's ``cv=``.

    Raises
    ------
    DataError
        If `y` has fewer than 2 values, or a missing or infinite one.

    Examples
    --------
    >>> splits = create_folds(["a", "a", "a", "a", "b", "b"], k=2, rng=RRandom(1))
    >>> splits.names, splits[0].test_indices.tolist()
    (['Fold1', 'Fold2'], [0, 1, 4])
    """
    validate_flag(list, "list")
    validate_flag(return_train, "return_train")
    arguments = {"k": validate_integer(k, "k", 2)}
    return CaretSplitter("createFolds", _read_outcome(y, collation), arguments, collation).draw_splits(
        rng=rng
    )


def create_multi_folds(
    y: ArrayLike, k: int = 10, times: int = 5, *, collation: str = "unicode", rng: RRandom | None = None
) -> Splits:
    """Draw repeated stratified folds, as ``caret::createMultiFolds`` does.

    Parameters
    ----------
    y : array_like
        As for `create_folds`.
    k : int, default 10
        As for `create_folds`.
    collation : {"unicode", "C"}, default "unicode"
        As for `create_folds`.
    rng : RRandom, optional
        As for `create_folds`.
    times : int, default 5
        The number of repeats.

    Returns
    -------
    Splits
        R returns each split's `train_indices`.

    Raises
    ------
    DataError
        As for `create_folds`.

    Examples
    --------
    >>> create_multi_folds(range(8), k=2, times=2, rng=RRandom(1)).names
    ['Fold1.Rep1', 'Fold2.Rep1', 'Fold1.Rep2', 'Fold2.Rep2']
    """
    arguments = {"k": validate_integer(k, "k", 2), "times": validate_integer(times, "times", 1)}
    outcome = _read_outcome(y, collation)
    return CaretSplitter("createMultiFolds", outcome, arguments, collation).draw_splits(rng=rng)


def create_data_partition(
    y: ArrayLike,
    times: int = 1,
    p: float = 0.5,
    list: bool = True,
    groups: int | None = None,
    *,
    collation: str = "unicode",
    rng: RRandom | None = None,
) -> Splits:
    """Draw stratified training sets, as ``caret::createDataPartition`` does.

    Parameters
    ----------
    y : array_like
        As for `create_folds`.
    list : bool, default True
        As for `create_folds`.
    collation : {"unicode", "C"}, default "unicode"
        As for `create_folds`.
    rng : RRandom, optional
        As for `create_folds`.
    times : int, default 1
        The number of partitions.
    p : float, default 0.5
        The share of each stratum to train on, rounded up.
    groups : int, optional
        The number of quantiles at which a numeric `y` is cut, ends included. The default is 5, or
        ``len(y)`` if that is smaller.

    Returns
    -------
    Splits
        R returns each split's `train_indices`.

    Raises
    ------
    DataError
        As for `create_folds`.

    Examples
    --------
    >>> (split,) = create_data_partition(["a"] * 4 + ["b"] * 4, p=0.75, rng=RRandom(1))
    >>> split.test_indices.tolist()
    [1, 7]
    """
    validate_flag(list, "list")
    outcome = _read_outcome(y, collation)
    default_groups = min(DEFAULT_PARTITION_BREAKS, get_length(outcome))
    arguments = {
        "times": validate_integer(times, "times", 1),
        "p": validate_fraction(p, "p"),
        "groups": default_groups if groups is None else validate_integer(groups, "groups", 1, 10_000),
    }
    return CaretSplitter("createDataPartition", outcome, arguments, collation).draw_splits(rng=rng)


def create_resample(y: Sized, times: int = 10, list: bool = True, *, rng: RRandom | None = None) -> Splits:
    """Draw bootstrap samples, as ``caret::createResample`` does.

    Parameters
    ----------
    y : array_like
        Only its length is used.
    times : int, default 10
        The number of samples.
    list : bool, default True
        As for `create_folds`.
    rng : RRandom, optional
        As for `create_folds`.

    Returns
    -------
    Splits
        R returns each split's `train_indices`, which repeat rows. The `test_indices` are the out-of-bag rows.

    Raises
    ------
    LimitError
        If the samples do not fit in memory.

    Examples
    --------
    >>> create_resample(range(4), times=1, rng=RRandom(1))[0].train_indices.tolist()
    [0, 0, 2, 3]
    """
    validate_flag(list, "list")
    arguments = {"times": validate_integer(times, "times", 1)}
    return CaretSplitter("createResample", _make_placeholder(y), arguments).draw_splits(rng=rng)


def create_time_slices(
    y: Sized, initial_window: int, horizon: int = 1, fixed_window: bool = True, skip: int = 0
) -> Splits:
    """Build splits with a rolling forecast origin, as ``caret::createTimeSlices`` does. Nothing is drawn.

    Parameters
    ----------
    y : array_like
        The series, in chronological order. Only its length is used.
    initial_window : int
        The number of rows in the first training set.
    horizon : int, default 1
        The number of rows in each test set.
    fixed_window : bool, default True
        If False, every training set starts at the first row.
    skip : int, default 0
        The number of origins to skip between splits.

    Returns
    -------
    Splits
        Named as R's ``$train`` is.

    Raises
    ------
    InputError
        If ``initial_window + horizon`` exceeds ``len(y)``.

    Examples
    --------
    >>> [(train.tolist(), test.tolist()) for train, test in create_time_slices(range(4), 2)]
    [([0, 1], [2]), ([1, 2], [3])]
    """
    arguments = validate_time_slice_arguments(initial_window, horizon, fixed_window, skip)
    return CaretSplitter("createTimeSlices", _make_placeholder(y), arguments).draw_splits()


def group_k_fold(group: ArrayLike, k: int | None = None, *, rng: RRandom | None = None) -> Splits:
    """Draw folds that keep each group's rows together, as ``caret::groupKFold`` does.

    Parameters
    ----------
    group : array_like
        Each row's group.
    k : int, optional
        The number of fold labels. The default is the number of groups. Each group draws its label with
        replacement, so there are often fewer than `k` folds. `Folds.v_fold` gives balanced ones.
    rng : RRandom, optional
        As for `create_folds`.

    Returns
    -------
    Splits
        R returns each split's `train_indices`.

    Raises
    ------
    InputError
        If `k` exceeds the number of groups, or every group draws the same fold.

    Examples
    --------
    >>> group_k_fold(["a", "a", "b", "c"], rng=RRandom(1)).labels.tolist()
    [1, 1, 3, 1]
    """
    groups = _read_outcome(group, "C", "group")
    group_count = len(np.unique(groups.codes if isinstance(groups, Factor) else groups))
    if group_count < 2:
        raise DataError("group has 1 distinct value, and folds need at least 2 groups.")
    arguments = {"k": group_count if k is None else validate_integer(k, "k", 2, group_count)}
    return CaretSplitter("groupKFold", groups, arguments).draw_splits(rng=rng)


def validate_time_slice_arguments(
    initial_window: int | None, horizon: int, fixed_window: bool, skip: int
) -> dict[str, int]:
    """Return the arguments of `createTimeSlices` under their R names."""
    if initial_window is None:
        raise InputError("Time slices need initial_window, the number of rows in the first training set.")
    return {
        "initialWindow": validate_integer(initial_window, "initial_window", 1),
        "horizon": validate_integer(horizon, "horizon", 1),
        "fixedWindow": validate_flag(fixed_window, "fixed_window"),
        "skip": validate_integer(skip, "skip"),
    }


def _validate_row_count(row_count: int, name: str) -> None:
    if row_count < 2:
        raise DataError(f"{name} has length {row_count}. Give a value for each row, and at least 2.")


def _make_placeholder(y: Sized) -> Outcome:
    """Return an outcome of the same length, for the splitters that ignore its values."""
    row_count = len(y) if isinstance(y, Sized) and not isinstance(y, str) else 1
    _validate_row_count(row_count, "y")
    return np.zeros(row_count)


def _read_outcome(y: ArrayLike, collation: str, name: str = "y") -> Outcome:
    validate_choice(collation, "collation", COLLATIONS)
    if hasattr(y, "columns"):
        raise DataError(f'{name} is a data frame. Give one column, such as data["outcome"].')
    value = to_value(y, name)
    if isinstance(value, Matrix):
        raise DataError(f"{name} has shape {value.values.shape}. Give a vector.")
    _validate_row_count(get_length(value), name)
    is_invalid = ~np.isfinite(value) if isinstance(value, np.ndarray) else find_missing(value)
    if is_invalid.any():
        raise DataError(
            f"{name} has a missing or infinite value at index {is_invalid.argmax():,}. Drop those rows first."
        )
    return np.array(value, dtype=float) if isinstance(value, np.ndarray) else as_factor(value, collation)

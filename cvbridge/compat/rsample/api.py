"""The functions of `cvbridge.rsample`."""

import copy
from collections.abc import Sized
from dataclasses import dataclass
from typing import Any, Literal

from cvbridge.compat.row_frames import as_row_frame
from cvbridge.compat.rsample import splitters
from cvbridge.core.arguments import validate_flag, validate_fraction, validate_integer, validate_number
from cvbridge.core.errors import DataError, InputError
from cvbridge.data.frame import Frame
from cvbridge.data.values import Matrix, Value
from cvbridge.resampling.folds import RowValues
from cvbridge.resampling.splits import Split, Splits
from cvbridge.rng import RRandom


@dataclass(frozen=True, eq=False, repr=False)
class InitialSplit(Split):
    """The result of `initial_split`: a `Split` that records its data and how it was drawn.

    Attributes
    ----------
    train_indices, test_indices : ndarray of int
        Zero-based row positions, in R's order.
    splits : Splits
        The same split as a sequence of length 1, for scikit-learn's ``cv=``.
    data : data frame, dict of columns or array_like
        The data that was split.

    Examples
    --------
    >>> initial_split(range(8), rng=RRandom(1)).splits.get_n_splits()
    1
    """

    splits: Splits
    data: Sized


def vfold_cv(
    data: Sized,
    v: int = 10,
    repeats: int = 1,
    strata: RowValues | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    rng: RRandom | None = None,
) -> Splits:
    """Draw v folds, as ``rsample::vfold_cv`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    v : int, default 10
        The number of folds.
    repeats : int, default 1
        The number of independent draws.
    strata : str or array_like, optional
        A column name, or a value for each row. Each stratum is split separately. Numbers with more than 5
        distinct values are cut at their quantiles. A row with a missing value draws a stratum at random.
    breaks : int, default 4
        The number of quantile bins. It is lowered until each bin has 20 rows.
    pool : float, default 0.1
        Each row of a class with less than this share of the rows draws another class at random.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    InputError
        If `v` is less than 2, or not less than the number of rows.
    LimitError
        If the splits do not fit in memory.

    Examples
    --------
    >>> vfold_cv(range(9), 3, rng=RRandom(1))[0].test_indices
    array([1, 2, 3])
    """
    v, repeats = validate_integer(v, "v", 2), validate_integer(repeats, "repeats", 1)
    return splitters.VFoldSplitter(*_read_strata(data, strata, breaks, pool), v, repeats).draw_splits(rng=rng)


def group_vfold_cv(
    data: Sized,
    group: RowValues,
    v: int | None = None,
    repeats: int = 1,
    balance: Literal["groups"] = "groups",
    *,
    strata: RowValues | None = None,
    pool: float = 0.1,
    rng: RRandom | None = None,
) -> Splits:
    """Draw folds that keep groups whole, as ``rsample::group_vfold_cv`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    group : str or array_like
        A column name, or a value for each row. Rows that share a value stay together.
    v : int, optional
        The number of folds. The default is the number of groups, or of groups in the smallest stratum.
    repeats : int, default 1
        The number of independent draws.
    balance : {"groups"}, default "groups"
        Folds get equal numbers of groups. rsample's "observations" is not implemented.
    strata : str or array_like, optional
        Classes that are constant within each group, to spread evenly over the folds.
    pool : float, default 0.1
        As for `vfold_cv`.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    InputError
        If `v` exceeds the number of groups, or `strata` varies within a group.

    Examples
    --------
    >>> group_vfold_cv({"site": list("bbacadedb")}, "site", rng=RRandom(1))[0].test_indices
    array([0, 1, 8])
    """
    if balance != "groups":
        raise InputError(f'balance={balance!r} is not implemented. Use balance="groups".')
    frame = as_row_frame(data)
    if group is None:
        raise InputError("group must be a column name or a value for each row, not None.")
    splitter = splitters.GroupVFoldSplitter(
        frame.n,
        _read_column(frame, group, "group"),
        None if v is None else validate_integer(v, "v", 2),
        validate_integer(repeats, "repeats", 1),
        None if strata is None else _read_column(frame, strata, "strata"),
        _validate_pool(pool),
    )
    return splitter.draw_splits(rng=rng)


def loo_cv(data: Sized, *, rng: RRandom | None = None) -> Splits:
    """Hold out each row in turn, in the random order of ``rsample::loo_cv``.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    DataError
        If `data` has fewer than 2 rows.

    Examples
    --------
    >>> loo_cv(range(9), rng=RRandom(1))[0].test_indices
    array([3])
    """
    return splitters.LeaveOneOutSplitter(as_row_frame(data).n).draw_splits(rng=rng)


def mc_cv(
    data: Sized,
    prop: float = 0.75,
    times: int = 25,
    strata: RowValues | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    rng: RRandom | None = None,
) -> Splits:
    """Draw independent random splits, as ``rsample::mc_cv`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    prop : float, default 0.75
        The share of training rows. Their count is rounded down, in each stratum.
    times : int, default 25
        The number of splits.
    strata : str or array_like, optional
    breaks : int, default 4
    pool : float, default 0.1
        As for `vfold_cv`.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    InputError
        If `prop` leaves no training rows.
    LimitError
        If the splits do not fit in memory.

    Examples
    --------
    >>> mc_cv(range(9), times=2, rng=RRandom(1))[0].train_indices
    array([8, 3, 6, 0, 1, 5])
    """
    prop, times = validate_fraction(prop, "prop"), validate_integer(times, "times", 1)
    splitter = splitters.MonteCarloSplitter(*_read_strata(data, strata, breaks, pool), prop, times)
    return splitter.draw_splits(rng=rng)


def bootstraps(
    data: Sized,
    times: int = 25,
    strata: RowValues | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    apparent: bool = False,
    *,
    rng: RRandom | None = None,
) -> Splits:
    """Draw bootstrap samples, each tested on the rows that it lacks, as ``rsample::bootstraps`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    times : int, default 25
        The number of samples.
    strata : str or array_like, optional
    breaks : int, default 4
    pool : float, default 0.1
        As for `vfold_cv`.
    apparent : bool, default False
        Add a last split that trains and tests on all the rows.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    LimitError
        If the samples do not fit in memory.

    Examples
    --------
    >>> bootstraps(range(9), times=2, rng=RRandom(1))[0].train_indices
    array([8, 3, 6, 0, 1, 6, 1, 2, 0])
    """
    times, apparent = validate_integer(times, "times", 1), validate_flag(apparent, "apparent")
    splitter = splitters.BootstrapSplitter(*_read_strata(data, strata, breaks, pool), times, apparent)
    return splitter.draw_splits(rng=rng)


def initial_split(
    data: Sized,
    prop: float = 0.75,
    strata: RowValues | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    rng: RRandom | None = None,
) -> InitialSplit:
    """Draw one split into a training set and a test set, as ``rsample::initial_split`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        The rows to split.
    prop : float, default 0.75
        The share of training rows. Their count is rounded down, in each stratum.
    strata : str or array_like, optional
    breaks : int, default 4
    pool : float, default 0.1
        As for `vfold_cv`.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    InitialSplit
        With `train_indices`, `test_indices`, ``training(data)`` and ``testing(data)``.

    Raises
    ------
    InputError
        If `prop` leaves no training rows.

    Examples
    --------
    >>> initial_split(range(9), rng=RRandom(1)).test_indices
    array([2, 4, 7])
    """
    splitter = splitters.InitialSplitter(
        *_read_strata(data, strata, breaks, pool), validate_fraction(prop, "prop")
    )
    splits = splitter.draw_splits(rng=rng)
    train_indices, test_indices = splits[0]
    return InitialSplit(train_indices, test_indices, splits.n, "initial split", splits, copy.copy(data))


def training(split: Split, data: Sized | None = None) -> Any:
    """Select the training rows, as ``rsample::training`` does.

    Parameters
    ----------
    split : Split
        The result of `initial_split`, or an element of `Splits`.
    data : data frame, dict of columns or array_like, optional
        The default is the data that `initial_split` was given.

    Returns
    -------
    data frame, dict of columns or array_like
        The rows, in R's order and in the type of `data`.

    Raises
    ------
    InputError
        If `data` does not have the number of rows that was split.

    Examples
    --------
    >>> training(initial_split(list("abcdefghi"), rng=RRandom(1)))
    ['i', 'd', 'g', 'a', 'b', 'f']
    """
    data = _resolve_data(split, data)
    return split.training(data)


def testing(split: Split, data: Sized | None = None) -> Any:  # noqa: PT028
    """Select the test rows, as ``rsample::testing`` does.

    Parameters
    ----------
    split : Split
        The result of `initial_split`, or an element of `Splits`.
    data : data frame, dict of columns or array_like, optional
        The default is the data that `initial_split` was given.

    Returns
    -------
    data frame, dict of columns or array_like
        The rows, in R's order and in the type of `data`.

    Raises
    ------
    InputError
        If `data` does not have the number of rows that was split.

    Examples
    --------
    >>> testing(initial_split(list("abcdefghi"), rng=RRandom(1)))
    ['c', 'e', 'h']
    """
    data = _resolve_data(split, data)
    return split.testing(data)


def _resolve_data(split: Split, data: Sized | None) -> Sized:
    if not isinstance(split, Split):
        raise InputError(f"split must be one Split, such as splits[0], not a {type(split).__name__}.")
    if data is not None:
        return data
    if not isinstance(split, InitialSplit):
        raise InputError("data is required, because only the result of initial_split records its data.")
    return split.data


def _read_strata(
    data: Sized, strata: RowValues | None, breaks: int, pool: float
) -> tuple[int, Value | None, int, float]:
    """Return the row count and the validated arguments of stratification."""
    frame = as_row_frame(data)
    column = None if strata is None else _read_column(frame, strata, "strata")
    return frame.n, column, validate_integer(breaks, "breaks", 1), _validate_pool(pool)


def _read_column(frame: Frame, given: RowValues, name: str) -> Value:
    value = frame.get_column(given, name) if isinstance(given, str) else frame.as_row_vector(given, name)
    if isinstance(value, Matrix):
        raise DataError(f"{name} must have one value in each row, and it is a matrix.")
    # verify draws the splits again, after the caller may have changed the column.
    return copy.deepcopy(value)


def _validate_pool(pool: float) -> float:
    if not 0 <= validate_number(pool, "pool") <= 1:
        raise InputError(f"pool must be from 0 to 1, not {pool}.")
    return float(pool)

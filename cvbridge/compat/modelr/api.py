"""The functions of `cvbridge.modelr`."""

from collections.abc import Sized

from cvbridge.compat.modelr.splitters import CrossvMcSplitter, KFoldSplitter
from cvbridge.compat.row_frames import as_row_frame
from cvbridge.core.arguments import validate_fraction, validate_integer
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom


def crossv_kfold(data: Sized, k: int = 5, *, rng: RRandom | None = None) -> Splits:
    """Draw k folds, as ``modelr::crossv_kfold`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        Only its number of rows is used.
    k : int, default 5
        The number of folds.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    InputError
        If `k` is not from 2 to the number of rows.

    Examples
    --------
    >>> crossv_kfold(range(9), 3, rng=RRandom(1))[0].test_indices
    array([1, 2, 3])
    """
    return KFoldSplitter(as_row_frame(data).n, validate_integer(k, "k", 2)).draw_splits(rng=rng)


def crossv_mc(data: Sized, n: int, test: float = 0.2, *, rng: RRandom | None = None) -> Splits:
    """Draw independent random splits, as ``modelr::crossv_mc`` does.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        Only its number of rows is used.
    n : int
        The number of splits.
    test : float, default 0.2
        The share of test rows. As in modelr, their count is the next integer above that share, so 0.2 of
        100 rows gives 21.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    Splits
        A sequence of splits, for ``folds=`` or scikit-learn's ``cv=``.

    Raises
    ------
    InputError
        If `test` leaves no training rows.
    LimitError
        If the splits do not fit in memory.

    Examples
    --------
    >>> crossv_mc(range(9), 3, rng=RRandom(1))[0].test_indices
    array([0, 7])
    """
    splitter = CrossvMcSplitter(
        as_row_frame(data).n, validate_integer(n, "n", 1), validate_fraction(test, "test")
    )
    return splitter.draw_splits(rng=rng)

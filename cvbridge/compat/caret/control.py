"""`train_control`: the resampling method, metrics and selection rule of `train`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from cvbridge import limits
from cvbridge.compat.caret.selection_rules import SELECTION_RULES
from cvbridge.compat.caret.split_generation import CaretSplitter, find_complement
from cvbridge.compat.caret.split_rules import Outcome
from cvbridge.compat.caret.splitters import DEFAULT_PARTITION_BREAKS, validate_time_slice_arguments
from cvbridge.compat.caret.summaries import R_SUMMARY_FUNCTIONS, SummaryFunction, default_summary
from cvbridge.compat.split_names import format_names
from cvbridge.core.arguments import validate_choice, validate_flag, validate_fraction, validate_integer
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import InputError, warn
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.data.values import get_length
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

type ResampleIndices = Mapping[str, ArrayLike] | Iterable[ArrayLike]

_RESAMPLING_METHODS = ("boot", "cv", "repeatedcv", "LOOCV", "LGOCV", "timeslice")
_SAVE_OPTIONS = ("all", "final", "none")


@dataclass(frozen=True, eq=False)
class TrainControl(HoldsFunctions):
    """The validated arguments of `train_control`, which makes one.

    Attributes
    ----------
    method, return_resamp, save_predictions, selection_function : str
        As given to `train_control`.
    number, repeats : int
        As given, with the method's defaults filled in.
    p : float
        As given.
    class_probs : bool
        As given.
    summary_function : callable
        As given.
    time_slices : dict
        The arguments of the "timeslice" method, under their R names.
    index, index_out : dict or None
        The given training and test indices, by resample name.
    final_seed : int or None
        The last of the given `seeds`.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.caret.train_control("cv", number=5).number
    5
    """

    method: str
    number: int
    repeats: int
    p: float
    time_slices: Mapping[str, int]
    return_resamp: str
    save_predictions: str
    class_probs: bool
    summary_function: SummaryFunction
    selection_function: str
    index: Mapping[str, Ints] | None = field(repr=False)
    index_out: Mapping[str, Ints] | None = field(repr=False)
    index_row_count: int | None = field(repr=False)
    """The number of rows that `index` was drawn for, if it was given as `Splits`."""
    final_seed: int | None

    @property
    def pools_predictions(self) -> bool:
        """Whether metrics are computed once from all resamples' predictions, and not averaged."""
        return self.method == "LOOCV"

    def draw_splits(self, y: Outcome, collation: str, rng: RRandom) -> Splits:
        """Draw the resamples of the outcome `y`, or build them from `index`."""
        row_count = get_length(y)
        if self.index_row_count not in (None, row_count):
            raise InputError(
                f"index has splits for {self.index_row_count:,} rows, and the data has {row_count:,} "
                "complete rows. Draw the splits from those rows."
            )
        if self.index is not None:
            return _build_given_splits(self.index, self.index_out, row_count)
        groups = min(DEFAULT_PARTITION_BREAKS, row_count)
        calls: dict[str, tuple[str, Mapping[str, float]]] = {
            "boot": ("createResample", {"times": self.number}),
            "cv": ("createFolds", {"k": self.number}),
            "repeatedcv": ("createMultiFolds", {"k": self.number, "times": self.repeats}),
            "LOOCV": ("createFolds", {"k": row_count}),
            "LGOCV": ("createDataPartition", {"times": self.number, "p": self.p, "groups": groups}),
            "timeslice": ("createTimeSlices", self.time_slices),
        }
        function, arguments = calls[self.method]
        return CaretSplitter(function, y, arguments, collation).draw_splits(rng=rng)


def train_control(
    method: str = "boot",
    number: int | None = None,
    repeats: int | None = None,
    p: float = 0.75,
    search: str = "grid",
    initial_window: int | None = None,
    horizon: int = 1,
    fixed_window: bool = True,
    skip: int = 0,
    *,
    return_resamp: str = "final",
    save_predictions: bool | str = False,
    class_probs: bool = False,
    summary_function: SummaryFunction | str = default_summary,
    selection_function: str = "best",
    index: Splits | ResampleIndices | None = None,
    index_out: ResampleIndices | None = None,
    seeds: Sequence[int | Sequence[int]] | None = None,
) -> TrainControl:
    """Choose how `train` resamples, scores and selects, as ``caret::trainControl`` does.

    Parameters
    ----------
    method : {"boot", "cv", "repeatedcv", "LOOCV", "LGOCV", "timeslice"}, default "boot"
        The resampling method. "LOOCV" pools the predictions; the others average over resamples.
    number : int, optional
        The number of folds (default 10), or of bootstrap samples or partitions (default 25).
    repeats : int, optional
        The number of repeats of "repeatedcv". The default is 1.
    p : float, default 0.75
        The training share of "LGOCV".
    search : {"grid"}, default "grid"
        caret's random search is not available.
    initial_window : int, optional
        For "timeslice", as for `create_time_slices`.
    horizon : int, default 1
        For "timeslice", as for `create_time_slices`.
    fixed_window : bool, default True
        For "timeslice", as for `create_time_slices`.
    skip : int, default 0
        For "timeslice", as for `create_time_slices`.
    return_resamp : {"final", "all", "none"}, default "final"
        The candidates whose metrics the result's `resample` holds.
    save_predictions : bool or {"all", "final", "none"}, default False
        The candidates whose out-of-fold predictions the result's `pred` holds. True means "all".
    class_probs : bool, default False
        Whether the summary function and `pred` get class probabilities.
    summary_function : callable or str, default default_summary
        `two_class_summary`, `mn_log_loss`, one of their R names, or a function ``f(data, lev, model)`` that
        returns a dict of metrics. `data` has the columns of `pred` for one resample.
    selection_function : {"best", "oneSE", "tolerance"}, default "best"
        Choose the best candidate, or the simplest within one standard error or 1.5% of the best.
    index : Splits, dict or list of array_like, optional
        Each resample's zero-based training indices, which replace the drawn ones. `Splits` give both their
        training and their test indices.
    index_out : dict or list of array_like, optional
        Each resample's test indices, in the order of `index`. The default is the rows not in `index`.
    seeds : list, optional
        caret's seeds for its fits. Only the last is used: `train` leaves the stream seeded with it.

    Returns
    -------
    TrainControl

    Raises
    ------
    InputError
        If an argument is out of range, or "oneSE" is combined with "LOOCV", which has no standard error.

    Examples
    --------
    >>> train_control("repeatedcv", repeats=3).number
    10
    """
    validate_choice(method, "method", _RESAMPLING_METHODS)
    validate_choice(search, "search", ("grid",))
    validate_choice(selection_function, "selection_function", SELECTION_RULES)
    if selection_function == "oneSE" and method == "LOOCV":
        raise InputError(
            'selection_function="oneSE" needs a standard error, and "LOOCV" gives none. Use "cv".'
        )
    if repeats is not None and method != "repeatedcv":
        warn(f'repeats={repeats} has no effect with method="{method}", as in caret. Use "repeatedcv".')
    has_folds = method in ("cv", "repeatedcv")
    if number is None:
        number = 10 if has_folds else 25
    if isinstance(save_predictions, bool | np.bool_):
        save_predictions = "all" if save_predictions else "none"
    if not callable(summary_function):
        name = validate_choice(summary_function, "summary_function", R_SUMMARY_FUNCTIONS)
        summary_function = R_SUMMARY_FUNCTIONS[name]
    time_slices = {}
    if method == "timeslice" and index is None:
        time_slices = validate_time_slice_arguments(initial_window, horizon, fixed_window, skip)
    return TrainControl(
        method,
        validate_integer(number, "number", 2 if has_folds and index is None else 1),
        1 if repeats is None else validate_integer(repeats, "repeats", 1),
        validate_fraction(p, "p"),
        time_slices,
        validate_choice(return_resamp, "return_resamp", _SAVE_OPTIONS),
        validate_choice(save_predictions, "save_predictions", _SAVE_OPTIONS),
        validate_flag(class_probs, "class_probs"),
        summary_function,
        selection_function,
        *_read_index_arguments(index, index_out),
        index.n if isinstance(index, Splits) else None,
        _read_final_seed(seeds),
    )


def _read_final_seed(seeds: Sequence[int | Sequence[int]] | None) -> int | None:
    if seeds is None:
        return None
    if not isinstance(seeds, Sequence | np.ndarray) or not len(seeds) or not np.size(seeds[-1]):
        raise InputError(f"seeds must be a list whose last element is the final seed, not {seeds!r:.60}.")
    return validate_integer(np.ravel(seeds[-1])[0], "The last of seeds", -(2**31) + 1, 2**31 - 1)


def _read_index_arguments(
    index: Splits | ResampleIndices | None, index_out: ResampleIndices | None
) -> tuple[dict[str, Ints] | None, dict[str, Ints] | None]:
    if index is None:
        if index_out is not None:
            raise InputError("index_out needs index, the training indices of the same resamples.")
        return None, None
    if isinstance(index, Splits):
        limits.check_memory(float(index.n) * len(index), f"An index of {len(index):,} splits", "Use fewer.")
        names = index.names or format_names("Resample", len(index))
        if index_out is None:
            index_out = [split.test_indices for split in index]
        index = {name: split.train_indices for name, split in zip(names, index, strict=True)}
    trains = _read_indices(index, "index")
    tests = None if index_out is None else _read_indices(index_out, "index_out")
    if tests is not None and len(tests) != len(trains):
        raise InputError(
            f"index has {len(trains):,} resamples and index_out has {len(tests):,}. Give both alike."
        )
    if empty := [name for name, train in trains.items() if not len(train)]:
        raise InputError(f"index has no training rows for {empty[0]!r}.")
    return trains, tests


def _read_indices(given: ResampleIndices, argument: str) -> dict[str, Ints]:
    if not isinstance(given, Mapping):
        items = list(given) if isinstance(given, Iterable) else [given]
        given = dict(zip(format_names("Resample", len(items)), items, strict=True)) if items else {}
    if not given:
        raise InputError(f"{argument} is empty. Give the indices of at least one resample.")
    indices = {}
    for name, item in given.items():
        try:
            array = np.array(item)
        except ValueError:
            array = np.array(None)
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise InputError(
                f"{argument} must hold a vector of zero-based integer indices for each resample, and that of "
                f"{name!r} is {item!r:.60}."
            )
        indices[str(name)] = array.astype(np.int64)
    return indices


def _build_given_splits(
    index: Mapping[str, Ints], index_out: Mapping[str, Ints] | None, row_count: int
) -> Splits:
    for argument, given in (("index", index), ("index_out", index_out or {})):
        for name, indices in given.items():
            if len(outside := indices[(indices < 0) | (indices >= row_count)]):
                raise InputError(
                    f"{argument} has {outside[0]:,} in {name!r}. Indices are zero-based, from 0 to "
                    f"{row_count - 1:,}, so subtract 1 from R's."
                )
    trains = list(index.values())
    tests = (
        [find_complement(train, row_count) for train in trains] if index_out is None else index_out.values()
    )
    return replace(Splits.from_indices(row_count, trains, list(tests), "given indices"), names=list(index))

"""`Folds`, and everything else that `folds=` accepts."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from numbers import Real
from types import MethodType
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_fraction, validate_integer
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import InputError
from cvbridge.resampling import external_splits, fold_rules
from cvbridge.resampling.learner import MatrixRows, Rows
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.pair_splits import pair_single_class_folds
from cvbridge.resampling.split_generation import FoldSplitter
from cvbridge.resampling.splits import Split, Splits, Splitter
from cvbridge.rng import RRandom, resolve_stream

_SCHEMES_WITH_GROUPS = ("v_fold", "monte_carlo", "leave_one_out")


class SklearnSplitter(Protocol):
    def split(self, X: Any, y: Any = None) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


type RowValues = str | ArrayLike
"""A column name, or one value for each row."""
type FoldsLike = (
    int | RowValues | Splitter | Split | Splits | SklearnSplitter | Iterable[tuple[ArrayLike, ArrayLike]]
)


class Folds(FoldSplitter):
    """A rule for splitting rows, which is drawn when it is applied to data.

    Make one with a class method. It serves as `folds=` and as scikit-learn's `cv=`.

    `strata`, `groups` and `labels` each take a column name or a value for each row. `strata=True` means the
    response. Numeric strata with more than ten distinct values are cut at their quartiles. Groups are never
    split.

    Examples
    --------
    >>> [test.tolist() for train, test in Folds.v_fold(2).seeded(1).split(range(4))]
    [[0, 1], [2, 3]]
    """

    @classmethod
    def leave_one_out(cls, *, groups: RowValues | None = None) -> Folds:
        """Hold out each row, or each group, in turn. No random number is drawn.

        Parameters
        ----------
        groups : str or array_like, optional
            Rows that share a value are held out together.
        """
        return cls("leave_one_out", groups=groups)

    @classmethod
    def v_fold(
        cls,
        v: int = 10,
        *,
        repeats: int = 1,
        strata: RowValues | bool | None = None,
        groups: RowValues | None = None,
    ) -> Folds:
        """Draw balanced folds by R's ``sample(rep_len(1:v, n))``, which is what ``folds=v`` means.

        Parameters
        ----------
        v : int, default 10
            The number of folds.
        repeats : int, default 1
            The number of independent draws.
        strata : str, array_like or True, optional
            Values to spread evenly over the folds.
        groups : str or array_like, optional
            Rows that share a value stay in one fold.
        """
        repeats = validate_integer(repeats, "repeats", 1)
        return cls("v_fold", _validate_fold_count(v), repeats, strata=strata, groups=groups)

    @classmethod
    def validation(
        cls, train: float = 0.5, *, strata: RowValues | bool | None = None, groups: RowValues | None = None
    ) -> Folds:
        """Draw one split that trains on R's ``sample(n, train)``.

        Parameters
        ----------
        train : float, default 0.5
            The number of training rows or, below 1, their share, which is rounded down.
        strata, groups : str or array_like, optional
            As for `v_fold`.
        """
        return cls.monte_carlo(1, train, strata=strata, groups=groups)

    @classmethod
    def monte_carlo(
        cls,
        repeats: int = 100,
        train: float = 0.9,
        *,
        strata: RowValues | bool | None = None,
        groups: RowValues | None = None,
    ) -> Folds:
        """Draw independent validation splits.

        Parameters
        ----------
        repeats : int, default 100
            The number of splits.
        train : float, default 0.9
            As for `validation`.
        strata, groups : str or array_like, optional
            As for `v_fold`.
        """
        is_count = isinstance(train, Real) and train >= 1
        size = validate_integer(train, "train", 1) if is_count else validate_fraction(train, "train")
        return cls("monte_carlo", 0, validate_integer(repeats, "repeats", 1), size, strata, groups)

    @classmethod
    def from_labels(cls, labels: RowValues) -> Folds:
        """Put rows with the same label in one fold.

        Parameters
        ----------
        labels : str or array_like
            Labels other than 1, 2, ... are numbered in sorted order.
        """
        return cls("labels", labels=labels)

    @classmethod
    def boot(cls, k: int = 10) -> Folds:
        """Draw `k` folds by the rule of ``boot::cv.glm``, which may change `k`.

        Parameters
        ----------
        k : int, default 10
            The number of folds.
        """
        return cls("boot", _validate_fold_count(k))

    @classmethod
    def daag(cls, k: int = 3) -> Folds:
        """Draw `k` folds by the rule of ``DAAG::cv.lm``. Add ``.seeded(29)`` for its default seed.

        Parameters
        ----------
        k : int, default 3
            The number of folds.
        """
        return cls("daag", _validate_fold_count(k))

    @classmethod
    def daag_binary(cls, k: int = 10) -> Folds:
        """Draw `k` folds by the rule of ``DAAG::CVbinary``, which can leave a fold empty.

        Parameters
        ----------
        k : int, default 10
            The number of folds.
        """
        return cls("daag_binary", _validate_fold_count(k))

    @classmethod
    def cv(cls, k: int = 10, *, repeats: int = 1) -> Folds:
        """Draw `k` folds by the rule of ``cv::cv``, which reseeds the stream between its `repeats`.

        Parameters
        ----------
        k : int, default 10
            The number of folds.
        repeats : int, default 1
            The number of times to draw them.
        """
        return cls("cv", _validate_fold_count(k), validate_integer(repeats, "repeats", 1))

    @classmethod
    def pls(cls, k: int = 10) -> Folds:
        """Draw `k` folds by the rule of ``pls::cvsegments``.

        Parameters
        ----------
        k : int, default 10
            The number of folds.
        """
        return cls("pls", _validate_fold_count(k))

    def seeded(self, seed: int, sample_kind: str = "Rejection") -> Folds:
        """Return folds that are the same at every use, drawn from a private stream.

        Parameters
        ----------
        seed : int
            As for R's ``set.seed``.
        sample_kind : {"Rejection", "Rounding"}, default "Rejection"
            "Rounding" is the sampler of R before 3.6.
        """
        RRandom(validate_integer(seed, "seed", -(2**31) + 1), sample_kind)
        return replace(self, seed=(seed, sample_kind))

    def split(
        self, X: Sized, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the training and test indices of each split, as scikit-learn's splitters do.

        Parameters
        ----------
        X : data frame or array_like
            The rows to split.
        y : array_like, optional
            The response, for ``strata=True``.
        groups : array_like, optional
            A label for each row. Rows that share one are held out together.
        """
        if y is None and self.strata is True:
            raise InputError("These folds are stratified by the response. Pass y.")
        return self._bind_arguments(groups, y).draw_splits(MatrixRows(X)).split()

    def get_n_splits(
        self, X: Sized | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """Count the splits, as scikit-learn's splitters do.

        Parameters
        ----------
        X : data frame or array_like, optional
            The rows to split.
        y : array_like, optional
            The response, for ``strata=True``.
        groups : array_like, optional
            A label for each row. Rows that share one are held out together.
        """
        if self.scheme in ("v_fold", "monte_carlo", "daag", "cv", "pls"):
            return max(self.k, 1) * self.repeats
        if X is None:
            raise InputError("The number of these folds depends on the data. Pass X.")
        if self.scheme == "boot":
            return fold_rules.compute_boot_fold_count(len(MatrixRows(X).y), self.k)
        # Counting must not change the draw that follows.
        stream_copy = RRandom.from_random_seed(resolve_stream(None).random_seed)
        return len(self._bind_arguments(groups, y).draw_splits(MatrixRows(X), stream_copy))

    def get_metadata_routing(self) -> Any:
        """Request `groups` where scikit-learn's metadata routing is enabled."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        if self.scheme in _SCHEMES_WITH_GROUPS:
            request.split.add_request(param="groups", alias=True)
        return request

    def _bind_arguments(self, groups: Any, y: Any) -> Folds:
        if groups is not None and self.scheme not in _SCHEMES_WITH_GROUPS:
            raise InputError("These folds cannot keep groups together. Use Folds.v_fold.")
        strata = y if self.strata is True else self.strata
        return replace(self, strata=strata, groups=groups if self.groups is None else self.groups)


def _validate_fold_count(k: object) -> int:
    return validate_integer(k, "The number of folds", 2)


def as_splits(folds: FoldsLike, rows: Rows, rng: RRandom | None = None, loss: Loss | None = None) -> Splits:
    """Draw or convert a `folds=` argument, in the form that the engine takes.

    If `loss` ranks predictions within each split, folds of one class are joined in pairs.
    """
    splits = _draw_or_convert(folds, rows, rng)
    if splits.n != len(rows.y):
        raise InputError(
            f"folds has splits for {splits.n:,} rows, and the model has {len(rows.y):,} complete rows. Drop "
            "incomplete rows before you draw the splits."
        )
    splits = external_splits.normalize_splits(splits)
    return pair_single_class_folds(splits, rows.y) if loss and loss.is_pairwise else splits


def _draw_or_convert(folds: Any, rows: Rows, rng: RRandom | None) -> Splits:
    if isinstance(folds, Splits):
        return folds
    if isinstance(folds, Split):
        return Splits.from_indices(folds.n, [folds.train_indices], [folds.test_indices], "one given split")
    if isinstance(folds, type | MethodType):
        raise InputError(f"folds is {folds.__qualname__} itself. Call it to make the folds.")
    if isinstance(folds, str):
        folds = Folds.leave_one_out() if folds == "loo" else Folds.from_labels(folds)
    elif np.isscalar(folds) or folds is None:
        folds = Folds.v_fold(_validate_fold_count(folds))
    if isinstance(folds, Splitter):
        return folds.draw_splits(rows, rng)
    if hasattr(folds, "split"):
        return external_splits.draw_from_sklearn_splitter(folds, rows)
    if isinstance(folds, Iterator):
        folds = list(folds)
    if isinstance(folds, Sequence) and all(isinstance(x, Iterable) and not np.isscalar(x) for x in folds):
        return external_splits.read_index_lists(folds, len(rows.y))
    return Folds.from_labels(folds).draw_splits(rows)

"""What `boot` evaluates on each replicate: the protocol, and its implementation for a user's function."""

import contextlib
import reprlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.compat.boot.bootstrap_indices import BootstrapScheme
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.core.parallel import map_parallel

type StatisticFunction = Callable[..., ArrayLike]

_MAX_BLOCK_CELLS = 1 << 18
_MIN_BLOCK_COUNT = 50
"""Enough blocks for a progress bar, and to balance parallel workers."""
_WEIGHT_STEP = 1e-3


class SampleValues(NamedTuple):
    values: Floats
    """One matrix row for each sample."""
    warning_counts: Counter[str]
    """How many of the samples' fits gave each warning."""


class Statistic(ABC):
    """A vector-valued function of a sample of the data's rows."""

    scheme: BootstrapScheme
    stype: str
    """Whether a sample is given as indices, frequencies or weights: "i", "f" or "w"."""
    may_return_variance: ClassVar[bool] = False
    """Whether the second value can be the variance of the first."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def get_block_size(self) -> int:
        """Return how many replicates `evaluate_samples` should take at once."""

    @abstractmethod
    def evaluate_original(self) -> "pd.Series[float]":
        """Return the named values on all the rows."""

    @abstractmethod
    def evaluate_samples(self, indices: Ints, value_count: int) -> SampleValues:
        """Compute `value_count` values for each matrix row of `indices`."""

    @abstractmethod
    def evaluate_leave_one_out(self, value_count: int, n_jobs: int | None) -> Floats:
        """Return a row of `value_count` values for each omitted row of the data."""


@dataclass(frozen=True, eq=False)
class FunctionStatistic(Statistic):
    """`function(data, sample)`, where `stype` makes `sample` indices, frequencies or weights."""

    scheme: BootstrapScheme
    data: object
    function: StatisticFunction
    stype: str
    may_return_variance = True

    @property
    def description(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return "a statistic" if name == "<lambda>" else name

    def get_block_size(self) -> int:
        if self.scheme.simple:
            # Draws then alternate with calls, which matters if the function uses the stream too.
            return 1
        return max(
            1, min(_MAX_BLOCK_CELLS // self.scheme.row_count, self.scheme.replicate_count // _MIN_BLOCK_COUNT)
        )

    def evaluate_original(self) -> "pd.Series[float]":
        try:
            returned = self.function(self.data, self._encode_sample(np.arange(self.scheme.row_count)))
        except (TypeError, KeyError) as error:
            error.add_note(
                "boot calls statistic(data, indices), with zero-based row positions. For a pandas object, "
                "write for example: lambda data, indices: data.iloc[indices].mean()"
            )
            raise
        values = _convert_to_vector(returned)
        if isinstance(returned, pd.Series):
            return pd.Series(values, [str(label) for label in returned.index])
        return pd.Series(values, [f"t{number}" for number in range(1, len(values) + 1)])

    def evaluate_samples(self, indices: Ints, value_count: int) -> SampleValues:
        values = [self.evaluate(self._encode_sample(sample), value_count) for sample in indices]
        return SampleValues(np.array(values), Counter())

    def evaluate_leave_one_out(self, value_count: int, n_jobs: int | None) -> Floats:
        return self._map_over_rows(partial(self._evaluate_without_row, value_count=value_count), n_jobs)

    def differentiate_by_weight(self, t0: Floats, n_jobs: int | None) -> Floats:
        """Return the infinitesimal jackknife: the forward difference towards each row, as `boot::empinf`."""
        step = _WEIGHT_STEP / self.scheme.row_count
        evaluate = partial(self._evaluate_towards_row, step=step, value_count=len(t0))
        return (self._map_over_rows(evaluate, n_jobs) - t0) / step

    def _map_over_rows(self, evaluate: Callable[[int], Floats], n_jobs: int | None) -> Floats:
        return np.array(list(map_parallel(evaluate, range(self.scheme.row_count), "jackknife", n_jobs)))

    def _evaluate_without_row(self, row: int, value_count: int) -> Floats:
        return self.evaluate(
            self._encode_sample(np.delete(np.arange(self.scheme.row_count), row)), value_count
        )

    def _evaluate_towards_row(self, row: int, step: float, value_count: int) -> Floats:
        weights = 1 / self.scheme.stratum_sizes
        weights[self.scheme.strata == self.scheme.strata[row]] *= 1 - step
        weights[row] += step
        return self.evaluate(weights, value_count)

    def _encode_sample(self, indices: Ints) -> Ints | Floats:
        if self.stype == "i":
            return indices
        frequencies = np.bincount(indices, minlength=self.scheme.row_count)
        return frequencies if self.stype == "f" else frequencies / self.scheme.stratum_sizes

    def evaluate(self, sample: Ints | Floats, value_count: int) -> Floats:
        values = _convert_to_vector(self.function(self.data, sample))
        if len(values) != value_count:
            raise InputError(
                f"statistic returned {len(values)} values for a resample and {value_count} for the original "
                "data. Return the same number every time, with NaN for a value that is undefined."
            )
        return values


def _convert_to_vector(returned: object) -> Floats:
    """Flatten a matrix by columns, as R does."""
    values = np.asarray(returned)
    if values.dtype.kind == "O" and returned is not None:
        with contextlib.suppress(TypeError, ValueError):
            values = np.where(pd.isna(values), np.nan, values).astype(float)
    if values.dtype.kind not in "fiub" or not values.size:
        raise InputError(f"statistic must return one or more real numbers, not {reprlib.repr(returned)}.")
    return values.astype(float).ravel("F")

"""The row indices of `boot::boot`'s replicates, in R's draw order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cvbridge import limits
from cvbridge.compat.row_frames import split_indices_by_code
from cvbridge.core.arrays import Ints, iter_blocks
from cvbridge.rng import RRandom


@dataclass(frozen=True, eq=False)
class BootstrapScheme:
    """How the replicates are drawn. Position i of a replicate holds a row of row i's stratum."""

    row_count: int
    replicate_count: int
    strata: Ints
    """Each row's stratum, numbered from 0 in draw order with no gaps."""
    simple: bool

    @cached_property
    def stratum_rows(self) -> list[Ints]:
        return split_indices_by_code(self.strata)

    @cached_property
    def stratum_sizes(self) -> Ints:
        """The size of each row's stratum."""
        return np.bincount(self.strata)[self.strata]

    @property
    def is_stratified(self) -> bool:
        return bool(self.strata.any())

    @property
    def has_unequal_strata(self) -> bool:
        return bool(np.ptp(self.stratum_sizes))

    def draw_blocks(self, rng: RRandom, block_size: int) -> Iterator[Ints]:
        """Return the replicates in blocks of `block_size`, one replicate in each matrix row.

        With `simple`, a block is drawn when the iterator reaches it. Otherwise all draws are made by this
        call, because R gives consecutive draws to consecutive replicates.
        """
        starts = range(0, self.replicate_count, block_size)
        if self.simple:
            return (self._draw_by_replicate(rng, min(block_size, starts.stop - start)) for start in starts)
        indices = self._draw_by_position(rng)
        return (indices[:, start : start + block_size].T.astype(np.int64, order="C") for start in starts)

    def _draw_within_stratum(self, rng: RRandom, rows: Ints, size: int) -> Ints:
        if len(rows) == self.row_count:
            return rng.draw_indices(len(rows), size, replace=True)
        # R draws nothing for a stratum of one row.
        return rows.repeat(size) if len(rows) == 1 else rows[rng.draw_indices(len(rows), size, replace=True)]

    def _draw_by_position(self, rng: RRandom) -> NDArray[np.unsignedinteger]:
        """Return a `row_count` by `replicate_count` matrix in the narrowest integer type."""
        dtype = np.min_scalar_type(self.row_count - 1)
        limits.check_memory(
            self.row_count * self.replicate_count * dtype.itemsize / 8,
            f"The index matrix of R={self.replicate_count:,} replicates of {self.row_count:,} rows",
            "Lower R, or pass simple=True, which draws one replicate at a time.",
        )
        indices = np.empty((self.row_count, self.replicate_count), dtype)
        for rows in self.stratum_rows:
            for block in iter_blocks(len(rows), self.replicate_count):
                drawn = self._draw_within_stratum(rng, rows, len(rows[block]) * self.replicate_count)
                indices[rows[block]] = drawn.reshape(-1, self.replicate_count)
        return indices

    def _draw_by_replicate(self, rng: RRandom, count: int) -> Ints:
        if not self.is_stratified:
            return rng.draw_indices(self.row_count, count * self.row_count, replace=True).reshape(count, -1)
        indices = np.empty((count, self.row_count), dtype=np.int64)
        for replicate in indices:
            for rows in self.stratum_rows:
                replicate[rows] = self._draw_within_stratum(rng, rows, len(rows))
        return indices


def count_frequencies(indices: Ints, row_count: int) -> Ints:
    """Return how often each row occurs in each replicate (matrix row) of `indices`."""
    offsets = np.arange(len(indices))[:, None] * row_count
    return np.bincount((indices + offsets).ravel(), minlength=len(indices) * row_count).reshape(-1, row_count)

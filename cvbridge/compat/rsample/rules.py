"""rsample's random draws, as pure functions of a stream. Row indices are zero-based."""

import math

import numpy as np
import pandas as pd

from cvbridge.compat.row_frames import split_indices_by_code
from cvbridge.core.arrays import Ints
from cvbridge.resampling.fold_rules import draw_balanced_labels
from cvbridge.rng import RRandom


def draw_stratified_labels(rng: RRandom, strata: Ints, v: int) -> Ints:
    """Return each row's fold from 1. Labels restart in each stratum, so the last folds can be empty."""
    labels = np.empty(len(strata), dtype=np.int64)
    for rows in split_indices_by_code(strata):
        labels[rows] = draw_balanced_labels(rng, len(rows), v)
    return labels


def draw_stratified_group_labels(rng: RRandom, group_strata: Ints, v: int) -> Ints:
    """Return each group's fold from 1.

    The labels 1..v are recycled over the strata in a random order, then shuffled within each stratum.
    """
    by_appearance = pd.unique(group_strata)
    shuffled = by_appearance[rng.draw_indices(len(by_appearance), len(by_appearance))]
    sizes = np.bincount(group_strata)
    offsets = np.zeros(len(sizes), dtype=np.int64)
    offsets[shuffled] = np.cumsum(sizes[shuffled]) - sizes[shuffled]
    labels = np.empty(len(group_strata), dtype=np.int64)
    for groups in split_indices_by_code(group_strata):
        offset = offsets[group_strata[groups[0]]]
        labels[groups] = (offset + rng.draw_indices(len(groups), len(groups))) % v + 1
    return labels


def draw_samples(rng: RRandom, row_count: int, prop: float, times: int, *, replace: bool) -> Ints:
    """Return `times` samples of floor(row_count * prop) rows, one in each matrix row, in drawn order."""
    size = math.floor(row_count * prop)
    if replace:
        return rng.draw_indices(row_count, size * times, replace=True).reshape(times, size)
    samples = np.empty((times, size), dtype=np.int64)
    for sample in samples:
        sample[:] = rng.draw_indices(row_count, size)
    return samples


def draw_stratified_samples(rng: RRandom, strata: Ints, prop: float, times: int, *, replace: bool) -> Ints:
    """As `draw_samples` within each stratum. All samples of one stratum are drawn before the next."""
    blocks = [
        rows[np.sort(draw_samples(rng, len(rows), prop, times, replace=replace))]
        for rows in split_indices_by_code(strata)
    ]
    return np.hstack(blocks)

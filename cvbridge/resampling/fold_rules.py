"""How each R package assigns n rows to k folds. Every rule returns a label from 1 for each row."""

import numpy as np

from cvbridge.core.arrays import Ints
from cvbridge.rng import RRandom


def _recycle_labels(positions: Ints, k: int) -> Ints:
    """Index 1..k repeated, in place. NumPy divides much faster than it takes remainders."""
    positions -= positions // k * k - 1
    return positions


def draw_balanced_labels(rng: RRandom, n: int, k: int) -> Ints:
    """R's `sample(rep_len(1:k, n))`."""
    return _recycle_labels(rng.draw_indices(n, n), k)


def compute_boot_fold_count(n: int, k: int) -> int:
    """The K that boot uses for k: the nearest round(n / j) for j from 1 to n / 2, and the larger in a tie."""
    near = [round(n / min(j, n // 2)) for j in (n // k, n // k + 1)]
    return min(near, key=lambda count: abs(count - k))


def draw_boot_labels(rng: RRandom, n: int, k: int) -> Ints:
    """n draws without replacement from 1..k repeated ceiling(n / k) times."""
    positions = rng.draw_indices(k * -(-n // k), n)
    return positions + 1 if k == n else _recycle_labels(positions, k)


def draw_daag_labels(rng: RRandom, n: int, k: int) -> Ints:
    """R's `sample(n) %% k + 1`."""
    return _recycle_labels(rng.draw_indices(n, n) + 1, k)


def draw_daag_binary_labels(rng: RRandom, n: int, k: int) -> Ints:
    """R's `sample(k, n, replace = TRUE)`, so a fold can be empty."""
    return rng.draw_indices(k, n, replace=True) + 1


def assign_fold_labels(order: Ints, labels: Ints) -> Ints:
    """Row order[i] gets labels[i]."""
    result = np.empty(len(order), np.int64)
    result[order] = labels
    return result


def draw_cv_labels(rng: RRandom, n: int, k: int) -> Ints:
    """A permutation cut into consecutive blocks, the first n mod k of them one longer."""
    order = np.arange(n) if k == n else rng.draw_indices(n, n)
    return assign_fold_labels(order, np.sort(np.arange(n) % k) + 1)


def reseed_as_cv(rng: RRandom) -> None:
    """R's `set.seed(sample(1e6, 1))`."""
    rng.set_seed(int(rng.draw_indices(1_000_000, 1)[0]) + 1)


def draw_pls_labels(rng: RRandom, n: int, k: int) -> Ints:
    """A permutation whose rows get the labels 1..k in rotation."""
    return assign_fold_labels(rng.draw_indices(n, n), np.arange(n) % k + 1)


def shuffle_within_strata(rng: RRandom, strata: Ints) -> Ints:
    """The rows by stratum, and at random within each."""
    order = rng.draw_indices(len(strata), len(strata))
    return order[strata[order].argsort(kind="stable")]

"""Nested cross-validation (Bates, Hastie and Tibshirani, arXiv 2104.00673).

Each of K folds in turn stands for new data, and the other K - 1 are cross-validated among themselves. With
`inner` that estimate, and `outer` the fold's mean loss under the model trained on all K - 1,

    mse = mean((inner - outer)^2 - var(outer))

estimates the squared error of cross-validation as a guide to the risk of the model at hand. The inner fit
without folds i and j serves both folds, so a repeat takes K (K + 1) / 2 fits.
"""

import math
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from cvbridge.core import parallel
from cvbridge.core.arguments import validate_integer
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError, warn
from cvbridge.inference.standard_error import compute_standard_error
from cvbridge.resampling import fold_rules
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.learner import Learner
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream

_FOLDS = 10
_MAX_FOLDS = 100
_MAX_REPEATS = 100_000
_SEED = 1
_MAX_ROWS = 1 << 20
"""Held-out rows in one call of the engine, which bounds the memory."""


class NestedEstimate(NamedTuple):
    inner: float
    """The mean loss of the fits without two folds."""
    outer: float
    """The mean loss of the fits without one."""
    se: float
    k: int


def run_nested_cv(
    learner: Learner,
    score: Score,
    groups: Ints | None,
    *,
    folds: int | None = None,
    repeats: int = 50,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> NestedEstimate:
    """Run nested cross-validation for a casewise loss. `groups` are zero-based codes.

    The inner estimates use (K - 1) / K of the rows, so mse is scaled by that. Its root is then kept between
    sd(inner losses) / sqrt(n) and sqrt(K) times that, as in the authors' nestedcv. Folds are not stratified,
    since each must vary as new data would.
    """
    n, repeats = len(score.y), validate_integer(repeats, "repeats", 1, _MAX_REPEATS)
    units = np.arange(n) if groups is None else groups
    k = _validate_fold_count(folds, int(units.max()) + 1, "rows" if groups is None else "groups")
    stream, warning_counts = RRandom(_SEED) if rng is None else resolve_stream(rng), dict[str, int]()
    parallel.validate_n_jobs(n_jobs)
    with stream.restore_on_error():
        tests, max_count = _iter_test_indices(stream, units, k, repeats), max(1, _MAX_ROWS * k // (2 * n))
        fits = _iter_test_losses(learner, score, tests, max_count, warning_counts, n_jobs)
        repeat_indices = parallel.show_progress(range(repeats), repeats, "Nested cross-validation")
        summaries = np.array([_summarize_repeat(fits, k, groups) for _ in repeat_indices])
    inner, outer, mse, squares, cross = summaries.mean(axis=0)
    # The standard error of the mean inner loss, clustered by unit, as if it rested on n rows.
    unit_sizes = np.bincount(units)
    cluster_count = repeats * (k - 1) * len(unit_sizes)
    centred_squares = max(squares - 2 * inner * cross + inner**2 * unit_sizes.dot(unit_sizes), 0)
    variance = centred_squares * cluster_count / (cluster_count - 1) / n**2
    if warning_counts:
        total = repeats * k * (k + 1) // 2
        warn(
            " ".join(
                f"In {c:,} of {total:,} nested folds the fit {message}."
                for message, c in warning_counts.items()
            )
        )
    se = math.sqrt(np.clip(mse * (k - 1) / k, variance, k * variance))
    return NestedEstimate(float(inner), float(outer), se, k)


def _validate_fold_count(folds: int | None, units: int, noun: str) -> int:
    """Return a fold count of at least 3 that leaves two units per fold, as its variance requires."""
    if units < 6:
        raise InputError(
            f'The nested interval needs at least 6 {noun}, and there are {units}. Use method="casewise".'
        )
    max_count = min(units // 2, _MAX_FOLDS)
    return (
        min(_FOLDS, max_count)
        if folds is None
        else validate_integer(folds, f"For {units:,} {noun}, folds", 3, max_count)
    )


def _iter_test_indices(rng: RRandom, units: Ints, k: int, repeats: int) -> Iterator[Ints]:
    """For each repeat, the rows of each fold and then those of each pair of folds."""
    for _ in range(repeats):
        splits = Splits.from_labels([fold_rules.draw_balanced_labels(rng, int(units.max()) + 1, k)[units]])
        folds = list(map(splits.get_test_indices, range(k)))
        yield from folds
        yield from map(np.concatenate, combinations(folds, 2))


def _iter_test_losses(
    learner: Learner,
    score: Score,
    tests: Iterator[Ints],
    max_count: int,
    warning_counts: dict[str, int],
    n_jobs: int | None,
) -> Iterator[tuple[Ints, Floats]]:
    """Yield the rows and held-out losses of each test, `max_count` at a time, and count fit warnings."""
    while chunk := list(islice(tests, max_count)):
        splits = Splits.from_test_indices(len(score.y), chunk)
        try:
            out_of_fold = predict_out_of_fold(learner, splits, n_jobs=n_jobs, quiet=True)
        except InputError as error:
            advice = 'The nested interval leaves out two random folds at a time. method="casewise" does not.'
            raise type(error)(f"{error}\n{advice}") from None
        for message, found in out_of_fold.fit_warnings.items():
            warning_counts[message] = warning_counts.get(message, 0) + len(found)
        losses = score.loss.compute_casewise(score.y[splits.rows], out_of_fold.predictions)
        assert losses is not None
        if not np.isfinite(losses).all():
            raise InputError(
                f"The loss {score.loss.name!r} is not finite for some nested fold. Choose a bounded loss, "
                'or use method="casewise".'
            )
        yield from ((rows, losses[splits.get_test_slice(split)]) for split, rows in enumerate(chunk))


def _summarize_repeat(fits: Iterator[tuple[Ints, Floats]], k: int, groups: Ints | None) -> tuple[float, ...]:
    """Compute the mean inner and outer loss, the mse, sum(S^2) / (k - 1) and sum(S m) / (k - 1).

    S is the sum of one inner fit's losses over a unit of m rows.
    """
    rows, losses = zip(*islice(fits, k), strict=True)
    sizes, inner_sums = np.array(list(map(len, rows))), np.zeros(k)
    n, outer_sums = sizes.sum(), np.array([fold_losses.sum() for fold_losses in losses])
    squares = cross = 0.0
    for i, j in combinations(range(k), 2):
        pair_rows, unit_sums = next(fits)
        first, second = np.add.reduceat(unit_sums, (0, int(sizes[i])))
        inner_sums[j] += first
        inner_sums[i] += second
        if groups is None:
            cross += first + second
        else:
            unit_sums = np.bincount(groups[pair_rows], unit_sums)
            cross += unit_sums.dot(np.bincount(groups[pair_rows]))
        squares += unit_sums.dot(unit_sums)
    variances = [_compute_mean_variance(*fold, groups) for fold in zip(rows, losses, strict=True)]
    mse = float(np.mean((inner_sums / (n - sizes) - outer_sums / sizes) ** 2 - variances))
    return inner_sums.sum() / ((k - 1) * n), outer_sums.sum() / n, mse, squares / (k - 1), cross / (k - 1)


def _compute_mean_variance(rows: Ints, losses: Floats, groups: Ints | None) -> float:
    codes = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    return float(compute_standard_error(losses[:, None], codes)[0]) ** 2

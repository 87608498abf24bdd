"""The global stream, which corresponds to R's `.Random.seed`, and the functions that draw from it.

These are functions rather than bound methods, because pickling a bound method would copy the stream's state
into every task of a process pool.
"""

import multiprocessing
import os
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError, warn
from cvbridge.rng.state import GeneratorState, StreamState
from cvbridge.rng.stream import RRandom
from cvbridge.rng.twister import Twister


def _get_process_identity() -> tuple[int, bool]:
    """Return a value that changes after a fork, and after a spawned worker has imported the main module."""
    return os.getpid(), multiprocessing.parent_process() is None


class _GlobalStream(RRandom):
    """A stream that is reseeded from system entropy in each worker process, as under R's `mclapply`.

    Workers would otherwise repeat each other's draws. Deriving their seeds from the parent's would not make
    results reproducible, because a pool assigns tasks to workers in no fixed order.
    """

    def __init__(self) -> None:
        super().__init__()
        self.seeded_process: tuple[int, bool] | None = None
        """The process in which the user last seeded this stream."""

    def reset(self, seed: int | None, sample_kind: str) -> None:
        """Seed the stream so that no earlier setting affects its draws."""
        with self.lock:
            self.set_seed(seed, sample_kind)
            self._binomial_kind = 0
            self.seeded_process = None if seed is None else self._owner_process

    def _load_state(self, state: GeneratorState) -> None:
        with self.lock:
            super()._load_state(state)
            self._owner_process = _get_process_identity()

    def _reseed_if_inherited(self) -> None:
        with self.lock:
            if self._owner_process != _get_process_identity():
                self.set_seed(None)

    @property
    def state(self) -> StreamState:
        self._reseed_if_inherited()
        return super().state

    def _begin_draw(self) -> Twister:
        self._reseed_if_inherited()
        if self.seeded_process not in (None, self._owner_process):
            self.seeded_process = None
            warn(
                "This worker process draws unseeded random numbers, as under R's mclapply: the parent's seed "
                "would give every worker the same draws. For reproducible results, call set_seed in each "
                "task or pass rng=RRandom(task_seed)."
            )
        return super()._begin_draw()


_GLOBAL_STREAM = _GlobalStream()


def _replace_lock() -> None:
    """Replace the lock in a forked child, where the thread that holds it may not exist."""
    _GLOBAL_STREAM.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_lock)


def resolve_stream(rng: RRandom | None) -> RRandom:
    """Return `rng`, or the global stream if it is None."""
    if rng is not None and not isinstance(rng, RRandom):
        raise InputError(
            f"rng must be a cvbridge.RRandom, not {type(rng).__name__}. Write rng=RRandom(seed)."
        )
    return _GLOBAL_STREAM if rng is None else rng


def set_seed(seed: int | None, sample_kind: str | None = None) -> None:
    """Seed the global stream, as R's `set.seed` does.

    The seed applies to this process. A worker process starts unseeded, as under R's `mclapply`.

    Parameters
    ----------
    seed : int or None
        An integer of magnitude below 2**31. None seeds from system entropy.
    sample_kind : one of {"Rejection", "Rounding"}, optional
        "Rounding" is the sampler of R before 3.6. The default is "Rejection", whichever was used before.

    Raises
    ------
    InputError
        If `seed` is out of range or `sample_kind` is unknown.

    Warns
    -----
    CvbridgeWarning
        If `sample_kind` is omitted while "Rounding" is in use, which R would keep.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(10, 3)
    array([9, 4, 7])
    """
    previous_kind = _GLOBAL_STREAM.sample_kind
    _GLOBAL_STREAM.reset(seed, sample_kind or "Rejection")
    if sample_kind is None and previous_kind == "Rounding":
        warn('The sampler is "Rejection" again, where R would keep "Rounding". Pass sample_kind to choose.')


def get_random_seed() -> NDArray[np.int32]:
    """Return the state of the global stream as R's `.Random.seed`.

    Returns
    -------
    numpy.ndarray of int32
        626 integers, in which -2147483648 is the value that R prints as NA.

    Examples
    --------
    >>> set_seed(1)
    >>> get_random_seed()[:3].tolist()
    [10403, 624, -169270483]
    """
    return _GLOBAL_STREAM.random_seed


def set_random_seed(ints: ArrayLike) -> None:
    """Continue the global stream from R's `.Random.seed`.

    Parameters
    ----------
    ints : array_like
        The 626 integers of R's default generator. NaN and None represent NA.

    Raises
    ------
    InputError
        If `ints` is not a state of R's default generator.

    Examples
    --------
    >>> set_random_seed(RRandom(1).random_seed)
    >>> sample(10, 3)
    array([9, 4, 7])
    """
    _GLOBAL_STREAM.random_seed = ints
    _GLOBAL_STREAM.seeded_process = _get_process_identity()


def runif(n: int, min: ArrayLike = 0.0, max: ArrayLike = 1.0) -> Floats:
    """Draw uniform variates from the global stream, as R's `runif` does.

    Parameters
    ----------
    n : int
        The number of variates.
    min : float or array_like, default 0.0
        The lower bounds, recycled to length `n`.
    max : float or array_like, default 1.0
        The upper bounds, recycled to length `n`.

    Returns
    -------
    numpy.ndarray of float

    Raises
    ------
    InputError
        If a bound is not finite, or `max` is below `min`.

    Examples
    --------
    >>> set_seed(1)
    >>> runif(2)
    array([0.26550866, 0.3721239 ])
    """
    return _GLOBAL_STREAM.runif(n, min, max)


def rnorm(n: int, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Floats:
    """Draw normal variates from the global stream, as R's `rnorm` does.

    Parameters
    ----------
    n : int
        The number of variates.
    mean : float or array_like, default 0.0
        The means, recycled to length `n`.
    sd : float or array_like, default 1.0
        The standard deviations, recycled to length `n`.

    Returns
    -------
    numpy.ndarray of float

    Raises
    ------
    InputError
        If `mean` or `sd` is not finite, or `sd` is negative.

    Examples
    --------
    >>> set_seed(1)
    >>> rnorm(2)
    array([-0.62645381,  0.18364332])
    """
    return _GLOBAL_STREAM.rnorm(n, mean, sd)


def rbinom(n: int, size: ArrayLike, prob: ArrayLike) -> Ints:
    """Draw binomial variates from the global stream, as R's `rbinom` does.

    Parameters
    ----------
    n : int
        The number of variates.
    size : int or array_like
        The numbers of trials, recycled to length `n`.
    prob : float or array_like
        The success probabilities, recycled to length `n`.

    Returns
    -------
    numpy.ndarray of int

    Raises
    ------
    InputError
        If `size` or `prob` is out of range. Also if the stream's `.Random.seed` selects the corrected BTPE
        sampler of R after 4.6 and a variate needs it, that is if `size * min(prob, 1 - prob) >= 30`.

    Examples
    --------
    >>> set_seed(1)
    >>> rbinom(4, 10, 0.5)
    array([4, 4, 5, 7])
    """
    return _GLOBAL_STREAM.rbinom(n, size, prob)


def sample(
    x: ArrayLike, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> NDArray[Any]:
    """Draw a sample from the global stream, as R's `sample` does.

    Parameters
    ----------
    x : int or array_like
        A number n represents 1..n. A sequence is sampled as given, even if it has one item.
    size : int, optional
        The sample size, truncated to an integer. The default is the population size.
    replace : bool, default False
        Whether to sample with replacement.
    prob : array_like, optional
        A non-negative weight for each item. The default is equal weights.

    Returns
    -------
    numpy.ndarray
        The sampled items.

    Raises
    ------
    InputError
        If `size` exceeds the population without replacement, or `prob` is invalid.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(range(10), 3)  # zero-based row indices
    array([8, 3, 6])
    """
    return _GLOBAL_STREAM.sample(x, size, replace, prob)

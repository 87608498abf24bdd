"""`RRandom`: a stream of R's random numbers."""

import reprlib
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvbridge import limits
from cvbridge.core.arguments import validate_choice, validate_integer, validate_number
from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.core.errors import InputError
from cvbridge.rng import binomial, sampling, weighted
from cvbridge.rng.state import SAMPLE_KIND_CODES, GeneratorState, StreamState, parse_random_seed
from cvbridge.rng.twister import STATE_SIZE, Twister, compute_seeded_state

_MAX_SEED = 2**31 - 1
_MAX_POPULATION_SIZE = 4 * 10**15


class RRandom:
    """A private stream of R's random numbers. Pass it as `rng=` to leave the global stream unchanged.

    The methods `runif`, `rnorm`, `rbinom` and `sample` take the arguments of the functions of the same names.
    A copied or pickled stream continues from the same state, so give each parallel task a different seed.

    Parameters
    ----------
    seed : int, optional
        The argument of R's `set.seed`. The default seeds from system entropy.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        "Rounding" is the sampler of R before 3.6.

    Attributes
    ----------
    sample_kind : str
        The sampler in use.
    random_seed : numpy.ndarray of int32
        R's `.Random.seed`. It can be assigned.
    lock : threading.RLock
        Each draw is atomic. Hold this re-entrant lock to make several draws atomic.

    Raises
    ------
    InputError
        If `seed` is out of range or `sample_kind` is unknown.

    Examples
    --------
    >>> RRandom(1).sample(10, 3)
    array([9, 4, 7])
    """

    def __init__(self, seed: int | None = None, sample_kind: str = "Rejection") -> None:
        self.lock = threading.RLock()
        self._twister = Twister()
        self._binomial_kind = 0
        self.reseed_count = 0
        """How often the state has been replaced, by `set_seed` or by assigning `random_seed`."""
        self._version = 0
        """The number of modifications so far."""
        self._last_thread: int | None = None
        self._last_thread_start_version = 0
        """Every modification after this version was made by `_last_thread`."""
        self.sample_kind = validate_choice(sample_kind, "sample_kind", SAMPLE_KIND_CODES)
        self.set_seed(seed)

    def set_seed(self, seed: int | None, sample_kind: str | None = None) -> None:
        """Seed the stream, as R's `set.seed` does.

        Parameters
        ----------
        seed : int or None
            An integer of magnitude below 2**31. None seeds from system entropy.
        sample_kind : one of {"Rejection", "Rounding"}, optional
            As in R, the default keeps the current sampler.
        """
        if seed is None:
            seed = secrets.randbits(31)
        seed = validate_integer(int(validate_number(seed, "seed")), "seed", -_MAX_SEED, _MAX_SEED)
        if sample_kind is not None:
            validate_choice(sample_kind, "sample_kind", SAMPLE_KIND_CODES)
        key = compute_seeded_state(seed)
        with self.lock:
            self._load_state(
                GeneratorState(sample_kind or self.sample_kind, self._binomial_kind, key, STATE_SIZE)
            )

    @property
    def state(self) -> StreamState:
        """An immutable snapshot of the stream."""
        with self.lock:
            return StreamState(self.sample_kind, *self._twister.get_current_block(), self._binomial_kind)

    def _load_state(self, state: GeneratorState) -> None:
        with self.lock:
            self._record_modification()
            self.reseed_count += 1
            self.sample_kind, self._binomial_kind = state.sample_kind, state.binomial_kind
            self._twister.load_state(state.key, state.position)

    @property
    def random_seed(self) -> NDArray[np.int32]:
        """R's `.Random.seed`: 626 integers, in which -2147483648 is the value that R prints as NA."""
        return self.state.random_seed

    @random_seed.setter
    def random_seed(self, ints: ArrayLike) -> None:
        self._load_state(parse_random_seed(ints))

    @classmethod
    def from_random_seed(cls, ints: ArrayLike) -> RRandom:
        """Create a stream that continues from R's `.Random.seed`.

        Parameters
        ----------
        ints : array_like
            The 626 integers of R's default generator. NaN and None represent NA.

        Returns
        -------
        RRandom
        """
        stream = cls(0)
        stream.random_seed = ints
        return stream

    def __reduce__(self) -> tuple[Callable[..., RRandom], tuple[Any, ...]]:
        return RRandom.from_random_seed, (self.random_seed,)

    def __repr__(self) -> str:
        return f"<RRandom, sample_kind={self.sample_kind!r}>"

    def _record_modification(self) -> None:
        if self._last_thread != threading.get_ident():
            self._last_thread, self._last_thread_start_version = threading.get_ident(), self._version
        self._version += 1

    def _begin_draw(self) -> Twister:
        """Return the generator for one draw. The caller must hold `lock`."""
        self._record_modification()
        return self._twister

    @contextmanager
    def restore_on_error(self) -> Iterator[None]:
        """Restore the stream's state if the block raises an exception.

        If another thread has used the stream since the block began, the state is not restored, because that
        thread's draws would be repeated.
        """
        with self.lock:
            initial_state, initial_version = self.state, self._version
        try:
            yield
        except BaseException:
            with self.lock:
                is_last_thread = self._last_thread == threading.get_ident()
                if is_last_thread and self._last_thread_start_version <= initial_version:
                    self.random_seed = initial_state.random_seed
            raise

    def _draw_location_scale(
        self, n: int, location: Floats, scale: Floats, draw_standard: Callable[[Twister, int], Floats]
    ) -> Floats:
        """Draw `location + scale * standard variate`. As in R, a scale of zero consumes no random number."""
        variates = np.empty(_validate_count(n, "n"))
        with self.lock:
            twister = self._begin_draw()
            for block in iter_blocks(len(variates), 4):
                locations, scales = _recycle(location, block), _recycle(scale, block)
                if scales.all():
                    variates[block] = locations + scales * draw_standard(twister, block.stop - block.start)
                else:
                    variates[block] = locations
                    nonzero = np.flatnonzero(scales)
                    variates[block][nonzero] += scales[nonzero] * draw_standard(twister, len(nonzero))
        return variates

    def runif(self, n: int, min: ArrayLike = 0.0, max: ArrayLike = 1.0) -> Floats:
        """Draw uniform variates from this stream. See `cvbridge.runif`.

        Parameters
        ----------
        n : int
            The number of variates.
        min : float or array_like, default 0.0
            The lower bounds.
        max : float or array_like, default 1.0
            The upper bounds.
        """
        lower, upper = _validate_numbers(min, "min"), _validate_numbers(max, "max")
        if len(lower) != len(upper) and len(lower) > 1 and len(upper) > 1:
            lower, upper = (np.resize(bound, _validate_count(n, "n")) for bound in (lower, upper))
        if (upper < lower).any():
            lower, upper = np.broadcast_arrays(lower, upper)
            index = np.argmax(upper < lower)
            raise InputError(f"max must not be below min (min={lower[index]:g}, max={upper[index]:g}).")
        return self._draw_location_scale(n, lower, upper - lower, Twister.draw_uniforms)

    def rnorm(self, n: int, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Floats:
        """Draw normal variates from this stream. See `cvbridge.rnorm`.

        Parameters
        ----------
        n : int
            The number of variates.
        mean : float or array_like, default 0.0
            The means.
        sd : float or array_like, default 1.0
            The standard deviations.
        """
        scale = _validate_numbers(sd, "sd")
        if scale.min() < 0:
            raise InputError(f"sd must not be negative (sd={scale.min():g}).")
        return self._draw_location_scale(n, _validate_numbers(mean, "mean"), scale, _draw_standard_normals)

    def rbinom(self, n: int, size: ArrayLike, prob: ArrayLike) -> Ints:
        """Draw binomial variates from this stream. See `cvbridge.rbinom`.

        Parameters
        ----------
        n : int
            The number of variates.
        size, prob : array_like
            The numbers of trials and the success probabilities.
        """
        sizes, probabilities = _validate_numbers(size, "size"), _validate_numbers(prob, "prob")
        if len(invalid := sizes[(sizes % 1 != 0) | (sizes < 0) | (sizes > 2**53)]):
            raise InputError(f"size must be whole numbers from 0 to 2^53, not {invalid[0]:g}.")
        if len(invalid := probabilities[(probabilities < 0) | (probabilities > 1)]):
            raise InputError(f"prob must lie between 0 and 1, not {invalid[0]:g}.")
        block = slice(0, _validate_count(n, "n"))
        trial_counts = np.broadcast_to(_recycle(sizes, block), block.stop).astype(np.int64)
        probabilities = np.broadcast_to(_recycle(probabilities, block), block.stop)
        with self.lock:
            if self._binomial_kind and binomial.requires_btpe(trial_counts, probabilities):
                raise InputError(
                    f".Random.seed[1] is {self.random_seed[0]}, which selects the corrected BTPE sampler of "
                    "R after 4.6. rbinom does not implement it, and needs it where size * min(prob, 1 - "
                    "prob) "
                    ">= 30. Draw these variates in R, or select the earlier binomial kind with R's RNGkind."
                )
            return binomial.draw_binomials(self._begin_draw(), trial_counts, probabilities)

    def draw_indices(self, n: int, size: int, replace: bool = False) -> Ints:
        """Draw R's `sample.int(n, size, replace) - 1`. The arguments are not validated."""
        draw = sampling.sample_with_replacement if replace else sampling.sample_without_replacement
        with self.lock:
            return draw(self._begin_draw(), n, size, self.sample_kind == "Rounding")

    def sample(
        self, x: ArrayLike, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Draw a sample from this stream. See `cvbridge.sample`.

        Parameters
        ----------
        x : int or array_like
            The population. A number n represents 1..n.
        size : int, optional
            The sample size. The default is the population size.
        replace : bool, default False
            Whether to sample with replacement.
        prob : array_like, optional
            A weight for each item. The default is equal weights.
        """
        if isinstance(x, Real):
            n = validate_integer(x, "x", 1, _MAX_POPULATION_SIZE)
            return self._sample_indices(n, size, replace, prob) + 1
        if isinstance(x, range):
            return x.start + x.step * self._sample_indices(len(x), size, replace, prob)
        items = np.asarray(x)
        if items.ndim != 1:
            raise InputError(
                f"x must be a number or a one-dimensional sequence, but has shape {items.shape}. "
                "To sample rows, use range(len(x))."
            )
        return items[self._sample_indices(len(items), size, replace, prob)]

    def _sample_indices(self, n: int, size: float | None, replace: bool, prob: ArrayLike | None) -> Ints:
        # R truncates a size such as 0.7 * n.
        count = _validate_count(n if size is None else int(validate_number(size, "size")), "size")
        if count > n and not (replace and n):
            raise InputError(f"Cannot take {count:,} items from {n:,}. Lower size, or pass replace=True.")
        if prob is None:
            return self.draw_indices(n, count, replace)
        weights = _validate_numbers(prob, "prob")
        if len(weights) != n or weights.min() < 0:
            raise InputError(
                f"prob must have one weight, zero or more, for each of the {n:,} items, but has "
                f"{len(weights):,} with minimum {weights.min():g}."
            )
        positive_count = np.count_nonzero(weights)
        if positive_count < (1 if replace else max(count, 1)):
            raise InputError(f"prob has {positive_count:,} positive weights, too few for size={count}.")
        # A sequential sum reproduces R's rounding errors.
        probabilities = weights / np.cumsum(weights)[-1]
        with self.lock:
            twister = self._begin_draw()
            if replace:
                rounding = self.sample_kind == "Rounding"
                return weighted.sample_with_replacement(twister, probabilities, count, rounding)
            return weighted.sample_without_replacement(twister, probabilities, count)


def _draw_standard_normals(twister: Twister, count: int) -> Floats:
    """Apply the normal quantile function to uniforms built from two words each, as R does."""
    from scipy.special import ndtri

    pairs = twister.draw_uniforms(2 * count)
    return ndtri((np.floor(pairs[::2] * 2**27) + pairs[1::2]) / 2**27)


def _validate_count(value: object, name: str) -> int:
    count = validate_integer(value, name)
    limits.check_memory(count, f"{count:,} draws", "Draw fewer at a time.")
    return count


def _validate_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values, dtype=float).ravel()
    except TypeError, ValueError:
        array = np.empty(0)
    if not (len(array) and np.isfinite(array).all()):
        raise InputError(f"{name} must be one or more finite numbers, not {reprlib.repr(values)}.")
    return array


def _recycle(values: Floats, block: slice) -> Floats:
    """Return the elements in `block` of `values` repeated indefinitely. A scalar is left to broadcast."""
    return values if len(values) == 1 else values[np.arange(block.start, block.stop) % len(values)]

"""Reseeding as DAAG does, and detecting when that makes a loop repeat its random numbers."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from cvbridge.core.errors import warn
from cvbridge.models.fit import Fit
from cvbridge.resampling.folds import Folds
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom


class _Reseeding(NamedTuple):
    state_before: bytes
    state_after: bytes
    reseed_count: int


_LAST_RESEEDINGS = WeakKeyDictionary[RRandom, _Reseeding]()


def draw_after_reseeding(folds: Folds, fit: Fit, stream: RRandom, seed: int) -> Splits:
    """Warn if the caller drew the same numbers before this call as before the last, without reseeding."""
    with stream.lock:
        last, state_before = _LAST_RESEEDINGS.get(stream), stream.random_seed.tobytes()
        is_repeating = (
            last is not None
            and last.reseed_count == stream.reseed_count
            and last.state_before == state_before != last.state_after
        )
        stream.set_seed(seed)
        splits = folds.draw_splits(fit, stream)
        _LAST_RESEEDINGS[stream] = _Reseeding(state_before, stream.random_seed.tobytes(), stream.reseed_count)
    if is_repeating:
        warn(
            f"cv_lm reseeds the random stream with seed={seed}, as DAAG does, so the numbers drawn between "
            "its calls repeat. In a simulation loop, pass seed=None."
        )
    return splits

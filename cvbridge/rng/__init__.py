"""R's default random number generator, draw for draw."""

from cvbridge.rng.global_stream import (
    get_random_seed,
    rbinom,
    resolve_stream,
    rnorm,
    runif,
    sample,
    set_random_seed,
    set_seed,
)
from cvbridge.rng.state import StreamState
from cvbridge.rng.stream import RRandom

__all__ = [
    "RRandom",
    "StreamState",
    "get_random_seed",
    "rbinom",
    "resolve_stream",
    "rnorm",
    "runif",
    "sample",
    "set_random_seed",
    "set_seed",
]

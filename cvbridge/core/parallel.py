"""Running tasks sequentially or through joblib, with a progress bar on a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from cvbridge.core.arguments import validate_integer
from cvbridge.core.errors import InputError
from cvbridge.core.pickling import HoldsFunctions

_QUIET_SECONDS = 1.5


def show_progress[Item](items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    """Wrap `items` in a progress bar that appears after a delay, if standard error is a terminal."""
    if total < 2 or not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, delay=_QUIET_SECONDS)


def validate_n_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and validate_integer(n_jobs, "n_jobs", -1024) == 0:
        raise InputError("n_jobs must not be 0. Give a number of processes, or -1 for one per core.")
    return n_jobs


class _Task(HoldsFunctions):
    """A call that the standard pickle module can serialise, even if its function is a closure."""

    def __init__(self, function: Callable[[Any], Any], item: object) -> None:
        self.function, self.item = function, item

    def __call__(self) -> Any:
        return self.function(self.item)


def _map_with_joblib[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Output]:
    import joblib

    try:
        parallel = joblib.Parallel(n_jobs, return_as="generator")
    except ValueError:
        # Backends such as "multiprocessing" return only lists, and do not use cloudpickle.
        yield from joblib.Parallel(n_jobs)(joblib.delayed(_Task(function, item))() for item in items)
    else:
        yield from parallel(joblib.delayed(function)(item) for item in items)


def map_parallel[Item, Output](
    function: Callable[[Item], Output],
    items: Iterable[Item],
    description: str,
    n_jobs: int | None = None,
    *,
    item_count: int | None = None,
) -> Iterator[Output]:
    """Yield `function(item)` for each item, in order. `function` must not draw from a shared stream.

    `n_jobs` has joblib's meaning, so None defers to an enclosing `joblib.parallel_config`. `items` is
    consumed lazily, and `item_count` is required if it has no length.
    """
    if item_count is None:
        assert isinstance(items, Sized)
        item_count = len(items)
    outputs: Iterable[Output] = map(function, items)
    if item_count > 1 and (validate_n_jobs(n_jobs) is not None or "joblib" in sys.modules):
        import joblib

        if joblib.effective_n_jobs(n_jobs) != 1:
            outputs = _map_with_joblib(function, items, n_jobs)
    return iter(show_progress(outputs, item_count, description))

"""Multithreaded passes over large designs, which BLAS alone parallelises poorly.

The thread count is BLAS's, so OMP_NUM_THREADS and joblib's workers limit both. The partition of the work,
and so these passes' rounding, does not depend on the thread count. Users' functions never run in the pool.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from cvbridge.core.arrays import BLOCK_CELLS, iter_blocks

_MIN_CELL_COUNT = 1 << 20
_MIN_LIMITED_CELL_COUNT = 1 << 12
_WIDE_COLUMN_COUNT = 40
_MAX_PARTITIONS = 8
_POOL_LOCK = threading.Lock()
_POOL: ContextVar[Executor | None] = ContextVar("pool", default=None)


def use_thread_pool(rows: int, columns: int) -> AbstractContextManager[None]:
    """Limit BLAS to one thread, unless a design of this shape is small, and start a pool if it is large.

    The context must span the whole computation, because BLAS's threads busy-wait after each call. NumPy and
    SciPy each bundle a BLAS, and the two would otherwise contend for the cores.
    """
    cell_count = rows * columns * max(1, columns // _WIDE_COLUMN_COUNT)
    if cell_count < _MIN_LIMITED_CELL_COUNT:
        return nullcontext()
    return _limit_blas(starts_pool=cell_count >= _MIN_CELL_COUNT)


@cache
def _get_blas_controller() -> Any:
    # The controller finds only the libraries that are already loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _limit_blas(starts_pool: bool) -> Iterator[None]:
    thread_count = max((library.num_threads for library in _get_blas_controller().lib_controllers), default=1)
    if thread_count == 1 or not _POOL_LOCK.acquire(blocking=False):
        yield
        return
    try:
        with (
            _get_blas_controller().limit(limits=1),
            ThreadPoolExecutor(min(thread_count, _MAX_PARTITIONS)) if starts_pool else nullcontext() as pool,
        ):
            token = _POOL.set(pool)
            try:
                yield
            finally:
                _POOL.reset(token)
    finally:
        _POOL_LOCK.release()


def _sum_sequentially[Item](function: Callable[[Item], Any], items: Iterable[Item]) -> Any:
    total = None
    for value in map(function, items):
        total = value if total is None else total + value
    return total


def sum_in_threads[Item](function: Callable[[Item], Any], items: Sequence[Item]) -> Any:
    """Sum `function` over `items`. If `function` returns None, so does this. Calls must not nest."""
    if len(items) < 3:
        return _sum_sequentially(function, items)
    count = min(_MAX_PARTITIONS, len(items))
    parts = [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]
    if (pool := _POOL.get()) is None:
        return _sum_sequentially(lambda part: _sum_sequentially(function, part), parts)
    # The context carries NumPy's handling of floating-point errors.
    futures: list[Future[Any]] = [
        pool.submit(copy_context().run, _sum_sequentially, function, part) for part in parts
    ]
    return _sum_sequentially(Future.result, futures)


def sum_over_blocks(function: Callable[[slice], Any], count: int, width: int, min_size: int = 1) -> Any:
    """Sum `function` over cache-sized blocks of `count` items of `width` cells each."""
    if count > 0 and count * max(width, 1) <= BLOCK_CELLS:
        return function(slice(0, count))
    return sum_in_threads(function, list(iter_blocks(count, width, min_size)))

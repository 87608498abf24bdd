"""Compiling functions with Numba. Importing this module loads Numba."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compile_with_cache[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile `function` at its first call, with a disk cache if any cache directory is writable.

    The compiled function releases the GIL. `options` are passed to `numba.njit`.
    """
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(nogil=True, **options)(function))

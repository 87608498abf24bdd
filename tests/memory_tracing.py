"""Measurement of the memory that a block of code allocates."""

import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def trace_memory():
    """Yield an object whose `peak_bytes` is set when the block exits."""
    memory = SimpleNamespace()
    tracemalloc.start()
    try:
        yield memory
    finally:
        memory.peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

"""The sizes above which input is rejected, before any memory is allocated for it."""

from cvbridge.core.errors import LimitError
from cvbridge.core.memory import get_memory_limit

FORMULA_CHARACTERS = 200_000
NESTING = 100
TERMS = 20_000
EXPANSION_STEPS = 2_000_000
DEGREE = 100
KNOTS = 1_000
SEQUENCE_LENGTH = 10_000_000
DESIGN_COLUMNS = 20_000
EXHAUSTIVE_COLUMNS = 50
WORKING_COPIES = 3
"""The number of arrays of the design's size that a computation may allocate."""

_MIN_CHECKED_BYTES = 1 << 26


def check_limit(size: float, limit: int, subject: str, fix: str) -> None:
    """Raise LimitError if `size` exceeds `limit`. The message starts with `subject` and ends with `fix`."""
    if size > limit:
        formatted_size = f"{size:,.0f}" if size < 1e15 else "over 1e15"
        raise LimitError(f"{subject} is {formatted_size}, and the limit is {limit:,}. {fix}")


def check_memory(cell_count: float, subject: str, fix: str) -> None:
    """Raise LimitError if `WORKING_COPIES` arrays of `cell_count` doubles exceed the memory limit."""
    required_bytes = 8 * cell_count * WORKING_COPIES
    if required_bytes >= _MIN_CHECKED_BYTES and required_bytes > (limit := get_memory_limit()):
        raise LimitError(
            f"{subject} needs about {required_bytes / 1e9:,.1f} GB, and this machine has "
            f"{limit / 1e9:.1f} GB "
            f"for this process. {fix}"
        )

"""The numbered names that caret, rsample and modelr give their splits."""

from collections.abc import Sequence


def format_numbered_names(prefix: str, numbers: Sequence[int]) -> list[str]:
    """Return names such as "Fold01", zero-padded to the width of the last of the increasing `numbers`."""
    width = len(str(numbers[-1]))
    return [f"{prefix}{number:0{width}}" for number in numbers]


def format_names(prefix: str, count: int) -> list[str]:
    """Return the names numbered from 1 to `count`, such as "Fold01" to "Fold10"."""
    return format_numbered_names(prefix, range(1, count + 1))

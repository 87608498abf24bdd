"""The order in which R sorts text, which decides a factor's baseline."""

from collections.abc import Callable, Iterable
from functools import cache
from string import ascii_lowercase, digits
from typing import Any

COLLATIONS = ("unicode", "C")

# The Unicode collation algorithm's order for printable ASCII. It avoids loading the full table,
# which takes 0.1 s.
_ASCII_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + digits + ascii_lowercase
_ASCII_RANKS = str.maketrans(_ASCII_ORDER, "".join(map(chr, range(len(_ASCII_ORDER)))))


def _make_ascii_sort_key(label: str) -> tuple[str, str]:
    return label.lower().translate(_ASCII_RANKS), label.swapcase()


@cache
def _load_unicode_sort_key() -> Callable[[str], Any]:
    import pyuca

    return pyuca.Collator().sort_key  # type: ignore[no-any-return]


def sort_labels(labels: Iterable[str], collation: str) -> tuple[str, ...]:
    """Sort as R does in a UTF-8 locale ("unicode") or in the C locale ("C")."""
    labels = list(labels)
    if collation == "C":
        return tuple(sorted(labels))
    joined = "".join(labels)
    return tuple(
        sorted(
            labels,
            key=_make_ascii_sort_key
            if joined.isascii() and joined.isprintable()
            else _load_unicode_sort_key(),
        )
    )

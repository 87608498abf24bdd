"""The options of `read_table`, and their spelling in error messages."""

from collections.abc import Collection
from dataclasses import dataclass

from cvbridge.core.errors import DataError, format_list, suggest_name


@dataclass(frozen=True, slots=True)
class ReadOptions:
    sep: str | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    skip: int | None
    header: bool | None
    na_strings: tuple[str, ...]
    table: str | None


def format_option(name: str, value: object) -> str:
    """Format an option in both its Python and its command-line spelling."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}={value!r} (--{flag} {value!r})"


def select_table(names: Collection[str], table: str | None, noun: str) -> str:
    """Return `table` if it is in `names`, or the only name if `table` is None."""
    if not names:
        raise DataError(f"It contains no {noun}. Save the data as one.")
    first = next(iter(names))
    if table is None and len(names) > 1:
        raise DataError(
            f"It contains more than one {noun}: {format_list(names)}. Select one, as in "
            f"{format_option('table', first)}."
        )
    if table is not None and table not in names:
        raise DataError(
            f"It contains no {noun} named {table!r}, only {format_list(names)}.{suggest_name(table, names)}"
        )
    return first if table is None else table

"""The registry of R functions. Importing it imports none of them, and no NumPy."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cvbridge.compat.r_function import RFunction, Verifier


class Directory(NamedTuple):
    """A directory of `cvbridge.compat`, whose module `r_functions` defines the tuple `ENTRIES`."""

    name: str
    commands: tuple[str, ...] = ()
    """Modules of `cvbridge.cli`, each of which defines a click command of the module's name."""


DIRECTORIES = (
    Directory("boot", commands=("cv_glm",)),
    Directory("rsample"),
    Directory("modelr"),
    Directory("caret"),
    Directory("daag", commands=("cv_lm",)),
    Directory("glmnet", commands=("cv_glmnet",)),
    Directory("stats"),
    Directory("cv"),
    Directory("leaps"),
    Directory("step"),
    Directory("pls"),
)


def get_command_modules() -> list[str]:
    return [module for directory in DIRECTORIES for module in directory.commands]


def load_entries(directory: Directory) -> "tuple[Verifier, ...]":
    return tuple(import_module(f"cvbridge.compat.{directory.name}.r_functions").ENTRIES)


def _iterate_r_functions() -> "Iterator[tuple[str, RFunction]]":
    from cvbridge.compat.r_function import RFunction

    for directory in DIRECTORIES:
        for entry in load_entries(directory):
            if isinstance(entry, RFunction):
                yield from ((f"{entry.package}::{name}", entry) for name in entry.names)


@cache
def load_r_functions() -> "dict[str, RFunction]":
    """Import every directory, and map each `package::name` to its entry."""
    return dict(_iterate_r_functions())


@cache
def load_r_function(qualified_name: str) -> "RFunction":
    """Return the entry for `package::name`, importing no directory after its own."""
    return next(entry for name, entry in _iterate_r_functions() if name == qualified_name)


def find_verifier(result: object) -> "Verifier | None":
    """Return the first entry that accepts `result`, importing no directory after its own."""
    entries = (entry for directory in DIRECTORIES for entry in load_entries(directory))
    return next((entry for entry in entries if entry.accepts(result)), None)

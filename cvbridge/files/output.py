"""Atomic file output."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cvbridge.core.errors import InputError


def check_writable(path: str | os.PathLike[str], *, overwrite: bool = True) -> None:
    prefix, expanded = f"Cannot write {os.fspath(path)!r}.", os.path.expanduser(path)
    target = os.path.realpath(expanded)
    if not os.path.isdir(os.path.dirname(target)):
        raise InputError(f"{prefix} Its directory does not exist. Create it first.")
    if not os.path.exists(expanded):
        return
    if not os.path.isfile(expanded):
        raise InputError(f"{prefix} It is a directory or a device. Give the name of a file.")
    if not overwrite:
        raise InputError(f"{prefix} It already exists. Remove it or choose another name.")
    if not os.access(target, os.W_OK):
        raise InputError(f"{prefix} It is read-only. Make it writable or choose another name.")


@contextmanager
def write_atomically(path: str | os.PathLike[str], *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a temporary path, with the same extension, that replaces `path` if the block succeeds.

    A new file gets the default permissions, a replaced file keeps its own, and a link is followed.
    """
    expanded = Path(os.path.expanduser(path))
    target = Path(os.path.realpath(expanded))
    try:
        check_writable(path, overwrite=overwrite)
        temporary = target.with_name(f".cvbridge-{secrets.token_hex(8)}{expanded.suffix}")
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            # The target may have changed while the block ran.
            check_writable(path, overwrite=overwrite)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {os.fspath(path)!r}. {error.strerror or error}. Choose another path."
        ) from error

"""The reporting of warnings, errors and signals that all commands share, and their exit statuses."""

import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

import click
from click.exceptions import Exit

from cvbridge.core.errors import CvbridgeError, CvbridgeWarning

MISMATCH = 1
UNUSABLE = 2
INTERNAL_ERROR = 70
"""EX_SOFTWARE of sysexits.h. Python's and click's default of 1 would mean a mismatch."""
_SIGNAL_STATUS_OFFSET = 128
"""A shell reports a process that a signal has ended as this plus the signal's number."""
_BROKEN_PIPE = 141
_TERMINATION_SIGNALS = ("SIGTERM", "SIGHUP")


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or a smaller model."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _exit_with_internal_error() -> NoReturn:
    traceback.print_exc()
    click.echo("Internal error in cvbridge. Please report it with the traceback above.", err=True)
    raise Exit(INTERNAL_ERROR)


@contextmanager
def _interrupt_on_termination(received_signals: list[int]) -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise KeyboardInterrupt, so that they run the same cleanup as Ctrl-C."""

    def raise_interrupt(number: int, _frame: FrameType | None) -> None:
        received_signals.append(number)
        # `timeout` signals both the process and its group. The repetition must not abort the cleanup.
        if len(received_signals) == 1:
            raise KeyboardInterrupt

    numbers = []
    if threading.current_thread() is threading.main_thread():
        available = [getattr(signal, name) for name in _TERMINATION_SIGNALS if hasattr(signal, name)]
        # A signal that is ignored, as under nohup, stays ignored.
        numbers = [number for number in available if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, raise_interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _convert_exceptions_to_exit_status() -> Iterator[None]:
    received_signals: list[int] = []
    try:
        with _interrupt_on_termination(received_signals):
            yield
    except Exit:
        raise
    except click.ClickException as error:
        error.show()
        raise Exit(UNUSABLE) from None
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Exit(_BROKEN_PIPE) from None
    except (CvbridgeError, OSError, MemoryError) as error:
        click.echo(f"Error: {_format_error(error)}", err=True)
        raise Exit(UNUSABLE) from None
    except KeyboardInterrupt, click.Abort:
        click.echo("Interrupted.", err=True)
        number = received_signals[0] if received_signals else signal.SIGINT
        raise Exit(_SIGNAL_STATUS_OFFSET + number) from None
    except SystemExit as error:
        # `sys.exit("message")` would exit with 1.
        if isinstance(error.code, int | None):
            raise
        _exit_with_internal_error()
    except BaseException:
        _exit_with_internal_error()


@contextmanager
def _print_warnings() -> Iterator[None]:
    """Print cvbridge's warnings on standard error, without Python's source locations."""
    show_default = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if issubclass(category, CvbridgeWarning):
            click.echo(f"Warning: {message}", err=True)
        else:
            show_default(message, category, *args, **kwargs)

    with warnings.catch_warnings(action="default", category=CvbridgeWarning):
        warnings.showwarning = show_warning
        yield


class Commands(click.Group):
    """A group whose commands exit with 1 only for a mismatch."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows, click would expand `*`, `~` and `%` in formulas.
        return super().main(*args, **{**kwargs, "windows_expand_args": False})

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _convert_exceptions_to_exit_status():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _convert_exceptions_to_exit_status(), _print_warnings():
            return super().invoke(ctx)

"""The exceptions that a call to R can raise."""

from typing import NamedTuple

from cvbridge.core.errors import RError


class Console(NamedTuple):
    """R's output and warnings during one call."""

    stdout: str = ""
    stderr: str = ""
    warnings: tuple[str, ...] = ()


class RMissing(RError):
    """R or rpy2 is not installed."""


class RFailure(RError):
    """R signalled an error, or stopped. `console` holds its output up to that point."""

    def __init__(self, message: str, console: Console | None = None) -> None:
        super().__init__(message)
        self.console = console or Console()


class RStopped(RFailure):
    """R's process ended. `status` is its exit status, a negated signal number, or None on a timeout."""

    def __init__(self, message: str, console: Console | None = None, status: int | None = None) -> None:
        super().__init__(message, console)
        self.status = status


def get_last_line(output: str) -> str:
    """Return the last line of a failed program's `output`, which usually states the cause."""
    return (output.strip().splitlines() or ["no message"])[-1]

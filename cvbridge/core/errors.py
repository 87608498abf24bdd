"""The exception and warning classes, and functions that format their messages."""

import difflib
import os
import sys
import warnings
from collections.abc import Iterable

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class CvbridgeError(Exception):
    """The base class of every exception that cvbridge raises.

    Examples
    --------
    >>> import cvbridge as cb
    >>> try:
    ...     cb.runif(-1)
    ... except cb.CvbridgeError as error:
    ...     print(error)
    n must be a whole number of at least 0, not -1.
    """


class InputError(CvbridgeError, ValueError):
    """An argument is invalid. This is also a `ValueError`."""


class FormulaError(InputError):
    """A formula has a syntax error, or refers to an undefined variable or function."""


class DataError(InputError):
    """A file, data frame or column is invalid."""


class LimitError(InputError):
    """The input exceeds a limit in `cvbridge.limits`, or the available memory."""


class FitError(InputError):
    """The model cannot be fitted to the data, or to the training rows of a split."""


class RError(CvbridgeError):
    """R or rpy2 is not installed, R signalled an error, or the R process ended or timed out."""


class CvbridgeWarning(UserWarning):
    """The category of every warning that cvbridge issues, for use with `warnings.filterwarnings`."""


def warn(message: str) -> None:
    """Issue a CvbridgeWarning, attributed to the innermost stack frame outside cvbridge."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CvbridgeWarning, stacklevel=level)


def suggest_name(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice most similar to `name`, or "" if none is similar."""
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(name.lower(), choices_by_lowercase, n=1)
    return f" Did you mean {choices_by_lowercase[matches[0]]!r}?" if matches else ""


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join the reprs of the first `max_items` items, and count the rest."""
    reprs = [repr(item) for item in items]
    suffix = f" and {len(reprs) - max_items} more" if len(reprs) > max_items else ""
    return ", ".join(reprs[:max_items]) + suffix


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

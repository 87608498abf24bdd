"""`eval_r`: the value of any R code."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from cvbridge.bridge.failures import Console, RFailure
from cvbridge.bridge.session import Reply, RSession
from cvbridge.core.arguments import validate_timeout
from cvbridge.core.errors import InputError, warn

_SESSION = RSession()
"""Separate from the session of `verify`, whose results the user's options and packages must not affect."""
_EVALUATE = """function(code, variables, directory) {
  setwd(directory)
  expressions <- parse(text = code, keep.source = FALSE, encoding = "UTF-8")
  value <- eval(expressions, list2env(variables, parent = globalenv()))
  make_dense <- function(x) if (isS4(x) && inherits(x, "Matrix") && length(x) <= 1e7) as.matrix(x) else x
  rapply(list(value), make_dense, how = "replace")[[1L]]
}"""
_LIST_VERSIONS = """function() {
  is_base <- function(name) identical(utils::packageDescription(name)$Priority, "base")
  packages <- sort(Filter(Negate(is_base), loadedNamespaces()))
  versions <- lapply(packages, function(name) getNamespaceVersion(name)[[1L]])
  c(list(R = format(getRversion())), stats::setNames(versions, packages))
}"""


def eval_r(code: str, /, *, timeout: float | None = None, **variables: object) -> Any:
    """Evaluate R code in live R, and return its last value as a Python value.

    The code runs with your rights, in Python's working directory. Its variables are local to the call.
    Attached packages, options and R's random stream persist between calls, and are independent of `verify`
    and of `cvbridge.set_seed`. R's output is printed, and its warnings become CvbridgeWarnings.

    Parameters
    ----------
    code : str
        One or more R expressions.
    timeout : float, optional
        The number of seconds after which R is terminated. The default is no limit.
    **variables : object
        R variables: scalars, arrays, Series, data frames, lists and dicts. They reach R as data, never as
        code. Pass a name with a dot as `**{"new.data": frame}`.

    Returns
    -------
    object
        A scalar for a vector of length 1, an array for a numeric vector or matrix, a list for a character
        vector, a Series for a named vector, a DataFrame for a data frame or a matrix with dimnames, a dict
        for a named list, a list for an unnamed list, and None for NULL. A matrix of the Matrix package, such
        as glmnet's coefficients, is converted as a dense one if it has at most 1e7 cells.

    Raises
    ------
    RError
        If R is missing, signals an error, crashes or exceeds `timeout`. The next call restarts R if needed.

    Examples
    --------
    >>> eval_r("coef(lm(y ~ x))", x=[1, 2, 3], y=[3, 5, 7])
    (Intercept)    1.0
    x              2.0
    dtype: float64
    """
    return evaluate_code(code, variables, timeout).value


def evaluate_code(code: str, variables: Mapping[str, object], timeout: float | None) -> Reply:
    """Run `eval_r`, and return the reply with R's unconverted value."""
    if not isinstance(code, str):
        raise InputError(f"code must be a string of R code, not a {type(code).__name__}.")
    with _SESSION.lock:
        _SESSION.timeout = validate_timeout(timeout)
        try:
            # R's parser rejects carriage returns.
            reply = _SESSION.run(_EVALUATE, code.replace("\r\n", "\n"), variables, os.getcwd())
        except RFailure as error:
            _forward_console(error.console)
            raise
        finally:
            _SESSION.timeout = None
    _forward_console(reply.console)
    return reply


def _forward_console(console: Console) -> None:
    print(console.stdout, end="")
    print(console.stderr, end="", file=sys.stderr)
    for message in dict.fromkeys(console.warnings):
        warn(f"R warned: {message}")


def get_loaded_versions() -> dict[str, str]:
    """Return the versions of R and of the packages that `eval_r` has loaded, other than R's base packages."""
    versions: dict[str, str] = _SESSION.call(_LIST_VERSIONS)
    return versions

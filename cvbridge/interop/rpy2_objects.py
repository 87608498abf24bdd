"""R's frames, fits and random stream, in a process that has itself started R through rpy2."""

import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from cvbridge.bridge.wire import RObject
from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError, RError, warn
from cvbridge.interop import r_values
from cvbridge.interop.r_models import DESCRIBE_FILES, read_model
from cvbridge.models.regression.fit import Regression
from cvbridge.rng import RRandom, resolve_stream

_GET_KIND = "function(x) c(intersect(class(x), c('data.frame', 'lm', 'formula', 'function')), class(x))[[1L]]"
_LOAD = "function(files) { scope <- new.env(); for (file in files) sys.source(file, scope); scope$describe }"
# A closure stays in R, with its environment, and is called by its index.
_REPLACE_CLOSURES = "function(x) { x$functions[] <- as.list(seq_along(x$functions)); x }"
_GET_FITTED = "function(fit) I(as.vector(fit$fitted.values))"
_GET_SEED = "function() { if (is.null(globalenv()$.Random.seed)) set.seed(NULL); globalenv()$.Random.seed }"


def _get_embedded_r() -> ModuleType:
    if "rpy2.rinterface" not in sys.modules:
        raise RError("This process has not started R. Import rpy2.robjects first.")
    from cvbridge.bridge import embedded

    return embedded


@cache
def _load_describe() -> Any:
    return _get_embedded_r().call(_LOAD, DESCRIBE_FILES)


def convert_object(value: Any) -> Any:
    """Convert an R data frame to a Frame, an R fit to a native fit, or an R function to a cost."""
    r = _get_embedded_r()
    if not r.is_r_object(value):
        raise InputError(
            f"This {type(value).__name__} has lost its R class to one of rpy2's converters. Fetch it under "
            "rpy2.robjects.default_converter.context()."
        )
    kind = r.from_r(r.call(_GET_KIND, value))
    if kind == "data.frame":
        return r_values.decode_frame(r.capture(value))
    if kind == "lm":
        return _refit_natively(value)
    if kind == "function":
        return _wrap_cost(value)
    if kind == "formula":
        raise InputError("Give the formula as Python text, or give its fit, not as an R object.")
    raise InputError(f"Cannot use an R {kind}. Give a data frame, or a fit of lm, glm or glm.nb.")


def _wrap_cost(function: Any) -> Callable[[Floats, Floats], Any]:
    def cost(y: Floats, yhat: Floats) -> Any:
        return _get_embedded_r().from_r(
            _get_embedded_r().call("function(f, y, yhat) as.numeric(f(y, yhat))", function, y, yhat)
        )

    return cost


class _ClosureCaller:
    """Calls the functions of a description. They stay in this process's R, so pickling omits them."""

    def __init__(self, description: Any = None) -> None:
        self._description = description

    def __reduce__(self) -> tuple[Any, ...]:
        return _ClosureCaller, ()

    def __call__(self, index: RObject, arguments: RObject) -> RObject:
        if self._description is None:
            raise RError("An R function cannot leave its process. Omit n_jobs, or make the term a column.")
        r, code = _get_embedded_r(), "function(x, i, arguments) do.call(x$functions[[i]], arguments)"
        value: RObject = r.capture(r.call(code, self._description, index, arguments))
        return value


def _refit_natively(fit: Any) -> Regression:
    r = _get_embedded_r()
    description = r.call("function(describe, fit) describe(fit)", _load_describe(), fit)
    plain = r.capture(r.call(_REPLACE_CLOSURES, description))
    native: Regression = read_model(plain, _ClosureCaller(description)).as_fitted().fit()
    # lm and glm.nb keep only the name of their data, which R looks up again.
    difference = tolerances.compute_max_relative_error(
        native.mu, r.from_r(r.call(_GET_FITTED, fit))
    ).difference
    if difference > tolerances.compute_tolerance(least_squares=False, condition=native.condition):
        warn(
            f"Fitting {native.description} again gives other fitted values than R's fit holds. If its data "
            "or a function in it has changed since, fit it again in R."
        )
    return native


def stream_from_r(rng: RRandom | None = None) -> None:
    """Continue a stream from the ``.Random.seed`` of the R that rpy2 runs in this process.

    Parameters
    ----------
    rng : RRandom, optional
        The stream to set. The default is the global one.

    Raises
    ------
    RError
        If this process has not started R.

    Examples
    --------
    >>> import cvbridge as cb
    >>> from rpy2 import robjects  # doctest: +SKIP
    >>> _ = robjects.r("set.seed(1)")  # doctest: +SKIP
    >>> cb.stream_from_r()  # doctest: +SKIP
    >>> cb.runif(1)  # doctest: +SKIP
    array([0.26550866])
    """
    r = _get_embedded_r()
    resolve_stream(rng).random_seed = np.frombuffer(r.capture(r.call(_GET_SEED)).payload, np.int32)


def stream_to_r(rng: RRandom | None = None) -> None:
    """Set the ``.Random.seed`` of the R that rpy2 runs in this process from a stream.

    Parameters
    ----------
    rng : RRandom, optional
        The stream to read. The default is the global one.

    Raises
    ------
    RError
        If this process has not started R.

    Examples
    --------
    >>> import cvbridge as cb
    >>> from rpy2 import robjects  # doctest: +SKIP
    >>> cb.set_seed(1)
    >>> cb.stream_to_r()  # doctest: +SKIP
    >>> round(robjects.r("runif(1)")[0], 8)  # doctest: +SKIP
    0.26550866
    """
    _get_embedded_r().call(
        "function(x) assign('.Random.seed', x, globalenv())", resolve_stream(rng).random_seed
    )

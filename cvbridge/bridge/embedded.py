"""Conversion for a process that has itself started R through rpy2. Importing this module imports rpy2."""

from functools import cache
from typing import Any

from rpy2 import rinterface
from rpy2.rinterface_lib import embedded, openrlib

from cvbridge.bridge import sexp
from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode
from cvbridge.bridge.failures import RFailure
from cvbridge.bridge.wire import RObject
from cvbridge.core.errors import RError


@cache
def _load_wire_functions() -> Any:
    if not embedded.isready():
        raise RError("This process has not started R. Import rpy2.robjects first, or use an RSession.")
    return sexp.load_r_files("wire.R")


def to_r(value: Any) -> Any:
    """Convert a Python value to an rpy2 object, by the rules of `encode`."""
    with openrlib.rlock:
        return _load_wire_functions()["unpack"](sexp.to_sexp(encode(value).to_tree()))


def capture(value: Any) -> RObject:
    """Copy an rpy2 object with all its attributes to a form that is independent of this process's R."""
    with openrlib.rlock:
        pack = _load_wire_functions()["pack"]
        # rpy2 would evaluate a formula or a call that was passed as a bare argument.
        (tree,) = rinterface.baseenv["lapply"](rinterface.ListSexpVector([value]), pack)
        return RObject.from_tree(sexp.to_tree(tree))


def from_r(value: Any) -> Any:
    """Convert an rpy2 object to a Python value, by the rules of `decode`."""
    return decode(capture(value))


@cache
def _compile_function(code: str) -> Any:
    base = rinterface.baseenv
    return base["eval"](base["parse"](text=to_r(code)), base)


def is_r_object(value: Any) -> bool:
    return isinstance(value, rinterface.Sexp)


def call(code: str, *arguments: Any) -> Any:
    """Apply the R function that `code` defines, in R's base environment, to rpy2 objects or Python values."""
    with openrlib.rlock:
        values = [item if is_r_object(item) else to_r(item) for item in arguments]
        try:
            return rinterface.baseenv["do.call"](
                _compile_function(code), rinterface.ListSexpVector(values), quote=to_r(True)
            )
        except embedded.RRuntimeError as error:
            raise RFailure(f"R failed: {str(error).strip()}") from None

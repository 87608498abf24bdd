"""Conversion between the trees of wire.py and objects of the R that this process embeds."""

from pathlib import Path
from typing import Any

from rpy2 import rinterface
from rpy2.rinterface_lib import openrlib


def load_r_files(*files: str) -> Any:
    """Source R `files` into a new environment, in which no global variable can mask base R."""
    base = rinterface.baseenv
    scope = base["new.env"](parent=base)
    for name in files:
        base["sys.source"](rinterface.StrSexpVector([str(Path(__file__).with_name(name))]), scope)
    return scope


def to_sexp(tree: Any) -> Any:
    if isinstance(tree, bytes):
        return rinterface.ByteSexpVector.from_memoryview(memoryview(tree))
    return rinterface.ListSexpVector([to_sexp(branch) for branch in tree])


def to_tree(sexp: Any) -> Any:
    if sexp.typeof == rinterface.RTYPES.RAWSXP:
        # rpy2 gives raw vectors no memory view, and iterating over one takes a call for each byte.
        address = openrlib.rlib.RAW(openrlib.ffi.cast("SEXP", sexp.rid))
        return openrlib.ffi.buffer(address, len(sexp))[:]
    return [to_tree(branch) for branch in sexp]

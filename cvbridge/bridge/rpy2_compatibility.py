"""rpy2's version, and the diagnosis of a failure to load R."""

import re
from importlib import metadata

from cvbridge.bridge.failures import RMissing, get_last_line
from cvbridge.bridge.locate import PREFIX_VARIABLE, Installation

INSTALL_EXTRA = "In cvbridge's source directory, run `RPY2_CFFI_MODE=ABI pip install '.[r]'`."
_USE_PRIVATE = f"set {PREFIX_VARIABLE} to a new directory and run `cvbridge install-r`"


def get_rpy2_version() -> str:
    try:
        return metadata.version("rpy2")
    except metadata.PackageNotFoundError:
        raise RMissing(f"rpy2 is not installed. {INSTALL_EXTRA}") from None


def _parse_major_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def explain_failed_start(r: Installation, rpy2_version: str, stderr: str) -> str:
    """Return a message with the cause and the fix, based on the last line of the worker's `stderr`."""
    cause = get_last_line(stderr).rstrip(".")
    if not any((r.home / "lib").glob("libR.*")):
        fix = f"That R has no shared library. Build it with --enable-R-shlib, or {_USE_PRIVATE}."
    elif (
        "symbol" in cause
        and _parse_major_minor(r.version) < (4, 5)
        and _parse_major_minor(rpy2_version) >= (3, 6)
    ):
        # rpy2 3.6 calls functions, such as R_getVar, that came with R 4.5.
        fix = (
            "That rpy2 needs R 4.5 or later. Run `RPY2_CFFI_MODE=ABI pip install rpy2==3.5.17`, "
            f"or {_USE_PRIVATE}."
        )
    elif cause.startswith(("TypeError", "AttributeError", "ImportError")):
        # The worker passes private arguments to `initr`. rpy2 does not bound the package that defines it.
        fix = (
            "Run `RPY2_CFFI_MODE=ABI pip install 'rpy2<3.7' 'rpy2-rinterface<3.7'`, which cvbridge supports."
        )
    else:
        fix = f"Check that `{r.get_program_path('Rscript')} -e 1` runs, or {_USE_PRIVATE}."
    return f"rpy2 {rpy2_version} could not start R {r.version} ({cause}). {fix}"

"""Installing cvbridge's R package into the user's R library."""

import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from cvbridge.bridge.failures import get_last_line
from cvbridge.bridge.install import install_from_cran
from cvbridge.bridge.locate import Installation, find_r
from cvbridge.core.errors import InputError, RError, warn
from cvbridge.core.subprocesses import run_in_process_group

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_PYTHON_RECORD = Path("inst", "python-path")
"""The file that r_package/R/find-python.R reads."""
_LIST_LIBRARIES = 'cat("\\n", .libPaths()[1], "\\n", path.expand(Sys.getenv("R_LIBS_USER")), "\\n", sep = "")'
_CALL_PYTHON = (
    ".libPaths(c(commandArgs(TRUE), .libPaths())); "
    "invisible(cvbridge::cv.glm(datasets::cars, stats::glm(dist ~ speed, data = datasets::cars)))"
)
_FAILURE_LINE_COUNT = 8


def _find_package_source() -> Path:
    """Return the copy in the wheel, or that of the source checkout in an editable installation."""
    packaged = _PACKAGE_DIRECTORY / "r_package"
    return packaged if packaged.is_dir() else _PACKAGE_DIRECTORY.parent / "r_package"


def has_shared_libpython() -> bool:
    """Return whether this Python has the shared library that reticulate loads."""
    if sysconfig.get_config_var("PYTHONFRAMEWORK"):
        return True
    directories = [*filter(None, sysconfig.get_config_vars("LIBDIR", "LIBPL")), Path(sys.base_prefix, "lib")]
    stem = f"libpython{sysconfig.get_config_var('LDVERSION')}"
    return any(
        path.exists()
        for directory in directories
        for suffix in (".so*", ".dylib")
        for path in Path(directory).glob(stem + suffix)
    )


def _require_shared_libpython() -> None:
    if has_shared_libpython():
        return
    version = sysconfig.get_python_version()
    raise RError(
        f"R calls Python through its shared library, libpython{version}, and the Python in {sys.base_prefix} "
        f"has none. With conda, run `conda install -c conda-forge libpython={version}`. On Debian or Ubuntu, "
        f"run `apt install libpython{version}-dev`. From source, configure Python with --enable-shared. "
        "Or install cvbridge in another Python that has the library."
    )


def _run_r(r: Installation, description: str, program: str, *arguments: str | Path) -> str:
    """Run one of R's programs without RETICULATE_PYTHON, and return its standard output."""
    variables = r.build_environment()
    variables.pop("RETICULATE_PYTHON", None)
    process = run_in_process_group([r.get_program_path(program), *arguments], variables)
    if process.returncode:
        output = "\n".join(process.stderr.strip().splitlines()[-_FAILURE_LINE_COUNT:])
        raise RError(f"Could not {description}. R's output:\n{output or get_last_line(process.stdout)}")
    return process.stdout


def _find_default_library(r: Installation) -> Path:
    """Return the library that `install.packages` would use, or R_LIBS_USER if that is read-only."""
    first, personal = _run_r(r, "find R's library", "Rscript", "-e", _LIST_LIBRARIES).splitlines()[-2:]
    if os.access(first, os.W_OK):
        return Path(first)
    if personal in ("", "NULL"):
        raise InputError(f"R's library {first} is read-only, and R_LIBS_USER is not set. Pass --library.")
    return Path(personal.split(os.pathsep)[0])


def install_r_package(library: str | os.PathLike[str] | None = None) -> Path:
    """Install the R package, record this Python for it, and check that R can call Python.

    reticulate is installed from CRAN if it is missing. Return the directory of the installed package.
    """
    _require_shared_libpython()
    r = find_r()
    library_path = _find_default_library(r) if library is None else Path(library).expanduser().absolute()
    library_path.mkdir(parents=True, exist_ok=True)
    if not os.access(library_path, os.W_OK):
        raise InputError(f"The library {library_path} is read-only. Pass another --library.")
    if cause := install_from_cran(r, "reticulate", library_path):
        raise RError(
            f"The R package needs reticulate, which could not be installed from CRAN ({cause}). Install it "
            "in R, then run `cvbridge install-r-package` again."
        )
    with tempfile.TemporaryDirectory(prefix="cvbridge-") as directory:
        source = Path(
            shutil.copytree(
                _find_package_source(), Path(directory, "cvbridge"), copy_function=shutil.copyfile
            )
        )
        for path in (source, *filter(Path.is_dir, source.rglob("*"))):
            # `copytree` copies the permissions of a read-only installation's directories.
            path.chmod(0o755)
        (source / _PYTHON_RECORD).parent.mkdir(exist_ok=True)
        # Resolving symbolic links would leave the virtual environment.
        (source / _PYTHON_RECORD).write_bytes(os.fsencode(sys.executable) + b"\n")
        _run_r(r, "install the R package", "R", "CMD", "INSTALL", f"--library={library_path}", source)
    _run_r(r, "call Python from the installed R package", "Rscript", "-e", _CALL_PYTHON, library_path)
    if (override := os.environ.get("RETICULATE_PYTHON")) and Path(override).parent != Path(
        sys.executable
    ).parent:
        warn(f"RETICULATE_PYTHON is {override}, and overrides the recorded {sys.executable}. Unset it for R.")
    return library_path / "cvbridge"

"""Finding the R installation to use."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cvbridge.bridge.failures import RMissing
from cvbridge.core.errors import RError
from cvbridge.core.subprocesses import run_in_process_group

PREFIX_VARIABLE = "CVBRIDGE_R_PREFIX"
"""The environment variable that names the private R's directory and gives that R precedence."""
INCOMPLETE_MARKER = "cvbridge-unfinished"
"""A file that exists in the private R's directory while its installation is incomplete."""


@dataclass(frozen=True)
class Installation:
    """An R installation.

    Attributes
    ----------
    home : pathlib.Path
        R_HOME.
    prefix : pathlib.Path or None
        The directory of the private R, or None for the user's own R.
    """

    home: Path
    prefix: Path | None = None

    @classmethod
    def from_prefix(cls, prefix: Path) -> Installation:
        return cls(prefix / "lib" / "R", prefix)

    @property
    def library(self) -> Path:
        """R's `.Library`."""
        return self.home / "library"

    def has_package(self, name: str) -> bool:
        """Return whether `library` contains the package `name`."""
        return (self.library / name / "DESCRIPTION").is_file()

    def get_program_path(self, name: str) -> Path:
        return self.home / "bin" / name

    @property
    def version(self) -> str:
        description = self.library / "base" / "DESCRIPTION"
        text = description.read_text(errors="replace") if description.is_file() else ""
        return match[1] if (match := re.search(r"^Version: *(\S+)", text, re.MULTILINE)) else "unknown"

    def build_environment(self) -> dict[str, str]:
        """Return the user's environment variables, including R_LIBS, with R_HOME set to this R."""
        variables = {**os.environ, "R_HOME": str(self.home)}
        if self.prefix:
            variables["PATH"] = os.pathsep.join([*os.get_exec_path(), str(self.prefix / "bin")])
        return variables

    def run_script(self, script: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run a script without rpy2, and capture its output."""
        return run_in_process_group(
            [self.get_program_path("Rscript"), script, *arguments], self.build_environment()
        )


def get_private_prefix() -> Path:
    configured_prefix = os.environ.get(PREFIX_VARIABLE)
    # The platform's data directory is unsuitable: on macOS its path has a space, which R does not support.
    data_directory = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(configured_prefix or data_directory / "cvbridge" / "r").expanduser().absolute()


def require_posix() -> None:
    if os.name != "posix":
        raise RMissing("cvbridge can run R on Linux and macOS only. On Windows, use WSL.")


def find_user_r() -> Installation | None:
    """Return the R in R_HOME, or otherwise on PATH. Return None if CVBRIDGE_R_PREFIX is set."""
    if os.environ.get(PREFIX_VARIABLE):
        return None
    if home := os.environ.get("R_HOME"):
        installation = Installation(Path(home).absolute())
        if not installation.get_program_path("R").is_file():
            raise RError(f"R_HOME is {home}, which holds no R. Set it to what `R RHOME` prints, or unset it.")
        return installation
    if not (program := shutil.which("R")):
        return None
    process = subprocess.run([program, "RHOME"], stdin=subprocess.DEVNULL, capture_output=True)
    lines = os.fsdecode(process.stdout).strip().splitlines()
    if process.returncode or not lines or not Installation(Path(lines[-1])).get_program_path("R").is_file():
        raise RError(
            f"`{program} RHOME` does not name R's home directory. Repair that R, or set R_HOME to another."
        )
    return Installation(Path(lines[-1]))


def find_r() -> Installation:
    """Return the user's own R if there is one, and otherwise the private R."""
    require_posix()
    if user_r := find_user_r():
        return user_r
    prefix = get_private_prefix()
    private = Installation.from_prefix(prefix)
    if (prefix / INCOMPLETE_MARKER).exists():
        raise RMissing(f"The installation of R in {prefix} did not finish. Run `cvbridge install-r`.")
    if private.get_program_path("R").is_file():
        return private
    if os.environ.get(PREFIX_VARIABLE):
        raise RMissing(
            f"{PREFIX_VARIABLE} is {prefix}, which holds no R. Run `cvbridge install-r`, or unset it."
        )
    raise RMissing("R was not found. Run `cvbridge install-r`, or put your own R on PATH or in R_HOME.")

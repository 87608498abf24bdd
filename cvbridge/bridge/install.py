"""Installing a private R and its packages."""

import contextlib
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from cvbridge.bridge import conda
from cvbridge.bridge.diagnosis import Diagnosis, doctor, validate_package_names
from cvbridge.bridge.failures import get_last_line
from cvbridge.bridge.locate import (
    INCOMPLETE_MARKER,
    PREFIX_VARIABLE,
    Installation,
    find_user_r,
    get_private_prefix,
    require_posix,
)
from cvbridge.core.errors import InputError, RError, warn

_DAAG_DEPENDENCIES = ("lattice", "latticeExtra", "Rdpack")
_DEFAULT_PACKAGES = ("boot", "glmnet", "jsonlite", "knitr", "leaps", "MASS", "pls", "reticulate")
_MANIFEST = "cvbridge-packages"
"""The file in the prefix that lists the installed conda specs, one per line."""


def _get_conda_spec(package: str) -> str:
    return f"r-{package.lower()}"


SPECS = ("r-base=4.5", *map(_get_conda_spec, (*_DEFAULT_PACKAGES, *_DAAG_DEPENDENCIES)))


def install_r(*, packages: str | Iterable[str] = (), daag: bool = True, progress: bool = False) -> Diagnosis:
    """Install a private R 4.5 from conda-forge, without root or conda, and check it as `doctor` does.

    It includes boot, glmnet, knitr, leaps, MASS, pls and reticulate. A repeated call adds only what is
    missing, and keeps the packages of earlier calls. If an R is in R_HOME or on PATH, nothing is installed
    and that R is checked, unless the environment variable CVBRIDGE_R_PREFIX names a directory for the
    private R.

    Parameters
    ----------
    packages : str or iterable of str, optional
        Further R packages, named as in R's `library()`. Each comes from conda-forge, or otherwise from CRAN.
    daag : bool, default True
        Whether to install DAAG from CRAN.
    progress : bool, default False
        Whether to show progress bars.

    Returns
    -------
    Diagnosis
        `ok` is true if R, rpy2, boot and all of `packages` work.

    Raises
    ------
    InputError
        If a package name is invalid, or the directory contains other files or has a space in its path.
    RError
        If R or one of `packages` cannot be installed. The other packages are still installed.

    Warns
    -----
    CvbridgeWarning
        If DAAG cannot be installed.

    Examples
    --------
    >>> install_r(packages=["lme4", "mgcv"]).ok  # doctest: +SKIP
    True
    """
    require_posix()
    requested = validate_package_names(packages)
    if user_r := find_user_r():
        note = (
            "Nothing was installed, because cvbridge does not modify this R. For a private R instead, "
            f"set {PREFIX_VARIABLE} to a new directory, now and whenever you use cvbridge."
        )
        return replace(doctor(user_r, packages=requested), notes=(note,))
    prefix = get_private_prefix()
    if any(character.isspace() for character in str(prefix)):
        raise InputError(
            f"R cannot run from {prefix}, because the path has a space. Set {PREFIX_VARIABLE} to one without."
        )
    r = Installation.from_prefix(prefix)
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        _install_from_conda(r, prefix, requested, progress)
        if daag and "DAAG" not in requested and (cause := install_from_cran(r, "DAAG", r.library)):
            warn(
                f"R is installed, but DAAG could not be installed from CRAN ({cause}). Only comparisons with "
                "cv.lm, CVlm and CVbinary need it. Run `cvbridge install-r` again when CRAN is reachable."
            )
        failures = [
            f"{name} ({cause})"
            for name in requested
            if not r.has_package(name) and (cause := install_from_cran(r, name, r.library))
        ]
    if failures:
        raise RError(
            f"R is installed, but neither conda-forge nor CRAN provided {'; '.join(failures)}. Check the "
            "network and the spelling, which is case-sensitive."
        )
    return doctor(r, packages=requested)


def _install_from_conda(r: Installation, prefix: Path, packages: Iterable[str], progress: bool) -> None:
    """Install `SPECS`, the specs of earlier calls, and those of `packages` that conda-forge has."""
    manifest, marker = prefix / _MANIFEST, prefix / INCOMPLETE_MARKER
    if not (manifest.exists() or marker.exists()) and any(prefix.iterdir()):
        raise InputError(
            f"{prefix} contains files that cvbridge did not install. Set {PREFIX_VARIABLE} to a new "
            "directory."
        )
    is_intact = manifest.exists() and not marker.exists() and r.get_program_path("R").is_file()
    installed_specs = manifest.read_text().splitlines() if manifest.exists() else []
    added_specs = [spec for spec in installed_specs if not spec.startswith("r-base=")]
    required_specs = list(dict.fromkeys([*SPECS, *added_specs]))
    optional_specs = [_get_conda_spec(name) for name in packages if not (is_intact and r.has_package(name))]
    if is_intact and not optional_specs and set(required_specs) == set(installed_specs):
        return
    # Solving precedes any modification, so that an existing R stays usable if the network fails.
    specs, records = _solve_available_specs(required_specs, optional_specs)
    if is_intact and set(specs) == set(installed_specs):
        return
    marker.touch()
    if not is_intact:
        # Without its metadata, py-rattler reinstalls every package.
        shutil.rmtree(prefix / "conda-meta", ignore_errors=True)
    conda.install_records(records, prefix, progress=progress)
    manifest.write_text("\n".join(dict.fromkeys(specs)))
    marker.unlink()


def _solve_available_specs(required_specs: list[str], optional_specs: list[str]) -> tuple[list[str], Any]:
    """Return `required_specs` plus the satisfiable `optional_specs`, and their package records."""
    try:
        return required_specs + optional_specs, conda.solve_specs(required_specs + optional_specs)
    except RError:
        if not optional_specs:
            raise
    specs, records = required_specs, conda.solve_specs(required_specs)
    for spec in optional_specs:
        with contextlib.suppress(RError):
            records = conda.solve_specs([*specs, spec])
            specs = [*specs, spec]
    return specs, records


def install_from_cran(r: Installation, package: str, library: Path) -> str | None:
    """Install `package` into `library` unless R can already load it. Return the cause of a failure."""
    process = r.run_script(Path(__file__).with_name("install_from_cran.R"), package, str(library))
    if process.returncode == 0:
        return None
    return get_last_line(process.stdout.strip() or process.stderr)

"""Checking that R, rpy2 and R's packages work, and naming the fix for each that does not."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, Literal, NamedTuple

import pandas as pd

from cvbridge.bridge.locate import Installation, find_r
from cvbridge.bridge.rpy2_compatibility import get_rpy2_version
from cvbridge.bridge.session import RSession
from cvbridge.core.errors import InputError, RError
from cvbridge.core.results import Display, Result

_DEFAULT_PACKAGES = {
    "boot": "cv.glm",
    "DAAG": "cv.lm, CVlm and CVbinary",
    "glmnet": "glmnet and cv.glmnet",
    "knitr": "R Markdown files",
}
"""The packages that are always checked, and what each is needed to run."""
_REQUIRED_COMPONENTS = ("R", "rpy2", "boot")
_PACKAGE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9.]*[A-Za-z0-9]")
_LOAD_TIMEOUT_SECONDS = 120


class Check(NamedTuple):
    """The status of one component: R, rpy2 or an R package."""

    name: str
    status: Literal["ok", "missing", "broken", "unchecked"]
    version: str | None = None
    fix: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Result):
    """The result of `doctor` and `install_r`.

    Attributes
    ----------
    ok : bool
        Whether R, rpy2, boot and every requested package work. The other packages are optional.
    installation : Installation or None
        The R that was checked, with its `home`, `version` and, if it is the private R, `prefix`.
    checks : tuple of Check
        For each component, its `name`, `status` ("ok", "missing", "broken" or "unchecked"), `version` and
        `fix`.
    requested_packages : tuple of str
        The `packages` argument.
    notes : tuple of str
        Further remarks, printed below the table.

    Examples
    --------
    >>> import cvbridge as cb
    >>> cb.doctor(packages=["splines"]).ok  # doctest: +SKIP
    True
    """

    installation: Installation | None
    checks: tuple[Check, ...]
    requested_packages: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        required = {*_REQUIRED_COMPONENTS, *self.requested_packages}
        return all(check.status == "ok" for check in self.checks if check.name in required)

    def _build_display(self) -> Display:
        title = "No R"
        if r := self.installation:
            title = f"The private R in {r.prefix}" if r.prefix else f"Your own R in {r.home}"
        table = pd.DataFrame(
            [(check.version or "", check.status) for check in self.checks],
            index=pd.Index([check.name for check in self.checks], name="part"),
            columns=["version", "status"],
        )
        return Display(title, table, (*(check.fix for check in self.checks if check.fix), *self.notes))

    def _get_fields(self) -> Mapping[str, Any]:
        r = self.installation
        return {
            "ok": self.ok,
            "r_home": str(r.home) if r else None,
            "private": bool(r and r.prefix),
            "checks": {c.name: {"status": c.status, "version": c.version, "fix": c.fix} for c in self.checks},
            "notes": self.notes,
        }


def validate_package_names(packages: str | Iterable[str]) -> tuple[str, ...]:
    names = [packages] if isinstance(packages, str) or not isinstance(packages, Iterable) else list(packages)
    for name in names:
        if not (isinstance(name, str) and _PACKAGE_NAME.fullmatch(name)):
            raise InputError(
                f"packages contains {name!r}, which is not the name of an R package. Give each name "
                'separately, as R\'s library() takes it, such as "lme4" or "data.table".'
            )
    return tuple(dict.fromkeys(names))


def _check_rpy2(session: RSession | None) -> Check:
    try:
        version = get_rpy2_version()
    except RError as error:
        return Check("rpy2", "missing", fix=str(error))
    if session is None:
        return Check("rpy2", "unchecked", version)
    try:
        session.call("function() NULL")
    except RError as error:
        return Check("rpy2", "broken", version, str(error))
    return Check("rpy2", "ok", version)


def _build_missing_package_check(r: Installation, name: str) -> Check:
    if not r.prefix:
        fix = f'In R, run install.packages("{name}").'
    elif name in _DEFAULT_PACKAGES:
        fix = "Run `cvbridge install-r`."
    else:
        fix = f"Run `cvbridge install-r --package {name}`."
    purpose = f" to run {_DEFAULT_PACKAGES[name]}" if name in _DEFAULT_PACKAGES else ""
    return Check(name, "missing", fix=f"R needs {name}{purpose}. {fix}")


def _check_package_in_worker(r: Installation, session: RSession, name: str, version: str | None) -> Check:
    """Load a package in the rpy2 worker, whose search paths can differ from those of Rscript.

    `version` is the version that Rscript finds, if any.
    """
    try:
        loaded_version = session.call(
            "function(name) if (nzchar(system.file(package = name))) getNamespaceVersion(name)[[1L]]", name
        )
    except RError as error:
        cause = " ".join(str(error).split())
    else:
        if loaded_version:
            return Check(name, "ok", loaded_version)
        if version is None:
            return _build_missing_package_check(r, name)
        cause = "Rscript finds it, but it is not in the worker's .libPaths()"
    fix = (
        f"{name} is installed, but cannot be loaded through rpy2 ({cause}). Reinstall it with this R, and "
        "check R_LIBS, LD_LIBRARY_PATH and .Rprofile."
    )
    return Check(name, "broken", version, fix)


def _check_components(r: Installation, package_names: tuple[str, ...]) -> list[Check]:
    try:
        # Rscript works even where rpy2 cannot load this R.
        process = r.run_script(Path(__file__).with_name("versions.R"), *package_names)
        process.check_returncode()
    except (OSError, CalledProcessError) as error:
        cause = " ".join(str(getattr(error, "stderr", None) or error).split())
        fix = f"Rscript fails ({cause}). Repair or reinstall that R, or correct its .Rprofile."
        return _build_checks_without_r(Check("R", "broken", r.version, fix), package_names)
    versions = dict(re.findall(r"^package (\S+) (\S+)", process.stdout, re.MULTILINE))
    session = RSession(r, timeout=_LOAD_TIMEOUT_SECONDS)
    try:
        rpy2_check = _check_rpy2(session)
        checks = [Check("R", "ok", r.version), rpy2_check]
        for name in package_names:
            if rpy2_check.status == "ok":
                checks.append(_check_package_in_worker(r, session, name, versions.get(name)))
            elif name in versions:
                checks.append(Check(name, "unchecked", versions[name]))
            else:
                checks.append(_build_missing_package_check(r, name))
        return checks
    finally:
        session.close()


def _build_checks_without_r(r_check: Check, package_names: tuple[str, ...]) -> list[Check]:
    return [r_check, _check_rpy2(None), *(Check(name, "unchecked") for name in package_names)]


def doctor(installation: Installation | None = None, *, packages: str | Iterable[str] = ()) -> Diagnosis:
    """Check R, rpy2 and R's packages, and name the fix for each that does not work.

    The packages boot, DAAG, glmnet and knitr are loaded in an rpy2 worker process, as `verify` loads them.

    Parameters
    ----------
    installation : Installation, optional
        The R to check. The default is the R that cvbridge would use.
    packages : str or iterable of str, optional
        Further R packages that must load.

    Returns
    -------
    Diagnosis
        `ok` is true if R, rpy2, boot and all of `packages` work. `checks` has the status of each component.

    Raises
    ------
    InputError
        If `packages` contains an invalid name. A missing R is reported in the result instead.

    Examples
    --------
    >>> doctor(packages=["splines"]).ok
    True
    """
    requested = validate_package_names(packages)
    package_names = tuple(dict.fromkeys([*_DEFAULT_PACKAGES, *requested]))
    try:
        r = installation or find_r()
    except RError as error:
        checks = _build_checks_without_r(Check("R", "missing", fix=str(error)), package_names)
        return Diagnosis(None, tuple(checks), requested)
    return Diagnosis(r, tuple(_check_components(r, package_names)), requested)

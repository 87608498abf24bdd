"""Finding, installing and diagnosing R. Stand-ins replace conda-forge; tox installs the real one."""

import asyncio
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cvbridge import CvbridgeWarning, InputError, RError, doctor, install_r
from cvbridge.bridge import (
    Installation,
    RMissing,
    RSession,
    conda,
    diagnosis,
    find_r,
    install,
    rpy2_compatibility,
)


def create_fake_r(home, *, version="4.5.0", r="exit 1", rscript="echo package boot 1.3"):
    files = {
        "bin/R": f'#!/bin/sh\nif [ "$1" = RHOME ]; then echo {home}; exit; fi\n{r}',
        "bin/Rscript": f"#!/bin/sh\n{rscript}",
        "lib/libR.so": "",
        "library/base/DESCRIPTION": f"Package: base\nVersion: {version}\n",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    return Installation(home)


@pytest.fixture
def prefix(monkeypatch, tmp_path):
    """Where the private R would go, on a machine with no R."""
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.delenv("CVBRIDGE_R_PREFIX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "own" / "bin"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return tmp_path / "cvbridge" / "r"


@pytest.fixture
def installed_specs(monkeypatch):
    """The specs of each installation from a mock conda-forge, which lacks the packages named cran*."""
    installations = []

    def solve_specs(specs):
        if any(spec.startswith("r-cran") for spec in specs):
            raise RError("No candidates were found.")
        return list(specs)

    def install_records(records, prefix, progress):
        installations.append(records)
        r = create_fake_r(prefix / "lib" / "R")
        for spec in records[1:]:
            (r.library / spec.removeprefix("r-")).mkdir(exist_ok=True)
            (r.library / spec.removeprefix("r-") / "DESCRIPTION").touch()

    monkeypatch.setattr(conda, "solve_specs", solve_specs)
    monkeypatch.setattr(conda, "install_records", install_records)
    return installations


def test_r_search_order(prefix, monkeypatch, tmp_path):
    with pytest.raises(RMissing, match="cvbridge install-r"):
        find_r()
    create_fake_r(prefix / "lib" / "R")
    assert find_r().prefix == prefix
    on_path = create_fake_r(tmp_path / "own")
    assert find_r() == on_path
    named = create_fake_r(tmp_path / "named")
    monkeypatch.setenv("R_HOME", str(named.home))
    assert find_r() == named
    monkeypatch.setenv("CVBRIDGE_R_PREFIX", str(prefix))
    assert find_r().prefix == prefix


@pytest.mark.parametrize("variable", ["R_HOME", "CVBRIDGE_R_PREFIX"])
def test_invalid_environment_variable_raises(prefix, monkeypatch, tmp_path, variable):
    create_fake_r(tmp_path / "own")
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(RError, match=f"{variable} is .* holds no R"):
        find_r()


def test_installation_is_idempotent(prefix, installed_specs):
    install_r(daag=False)
    assert install_r(daag=False).installation == find_r()
    (specs,) = installed_specs
    assert {"r-boot", "r-glmnet", "r-knitr"} <= set(specs)


def test_requested_packages_are_installed_once_and_kept(prefix, installed_specs):
    for packages in (["mgcv"], "mgcv", [], ["lme4", "pROC"]):
        report = install_r(packages=packages, daag=False)
    added_specs = [set(specs) - set(install.SPECS) for specs in installed_specs]
    assert added_specs == [{"r-mgcv"}, {"r-mgcv", "r-lme4", "r-proc"}]
    assert {"lme4", "pROC"} <= report.to_dict()["checks"].keys()


def test_package_absent_from_conda_forge_is_requested_from_cran(prefix, installed_specs, monkeypatch):
    requests = []

    def install_from_cran(r, package, library):
        requests.append(package)
        return "not available" if package == "cranTypo" else None

    monkeypatch.setattr(install, "install_from_cran", install_from_cran)
    with pytest.raises(RError, match=r"nor CRAN provided cranTypo \(not available\)\."):
        install_r(packages=["cranTypo", "mgcv", "cranOnly"], daag=False)
    assert requests == ["cranTypo", "cranOnly"]
    assert installed_specs == [[*install.SPECS, "r-mgcv"]]
    assert find_r().prefix == prefix


@pytest.mark.parametrize("name", ["", "r-lme4", "lme4,mgcv", "lme4 >=1", "../lme4", 'x");q("', 4])
def test_invalid_package_name_is_rejected_before_installation(prefix, installed_specs, name):
    with pytest.raises(InputError, match="not the name of an R package"):
        install_r(packages=[name])
    assert not prefix.exists()


def test_new_default_package_updates_existing_installation(prefix, installed_specs, monkeypatch):
    install_r(daag=False)
    monkeypatch.setattr(install, "SPECS", (*install.SPECS, "r-more"))
    install_r(daag=False)
    assert ["r-more" in specs for specs in installed_specs] == [False, True]


def test_interrupted_installation_is_rejected_and_repaired(prefix, installed_specs, monkeypatch):
    def interrupt_installation(packages, prefix, progress):
        create_fake_r(prefix / "lib" / "R")
        (prefix / "conda-meta").mkdir()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(conda, "install_records", interrupt_installation)
        with pytest.raises(KeyboardInterrupt):
            install_r(daag=False)
    with pytest.raises(RMissing, match="did not finish"):
        find_r()
    install_r(daag=False)
    assert find_r().prefix == prefix
    assert not (prefix / "conda-meta").exists()


def test_user_r_is_not_modified(prefix, installed_specs, tmp_path):
    create_fake_r(tmp_path / "own")
    assert "Nothing was installed" in repr(install_r())
    assert not prefix.exists()


@pytest.mark.parametrize(("name", "message"), [("full", "did not install"), ("a b", "has a space")])
def test_invalid_prefix_is_rejected(prefix, installed_specs, monkeypatch, tmp_path, name, message):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.tex").touch()
    monkeypatch.setenv("CVBRIDGE_R_PREFIX", str(tmp_path / name))
    with pytest.raises(InputError, match=message):
        install_r(daag=False)
    assert os.listdir(tmp_path / name) == ["thesis.tex"]


def test_daag_failure_keeps_r_installed(prefix, installed_specs):
    install_r(daag=False)
    create_fake_r(prefix / "lib" / "R", rscript="echo no index; exit 1")
    with pytest.warns(CvbridgeWarning, match=r"DAAG could not be installed from CRAN \(no index\)"):
        install_r()
    assert find_r().prefix == prefix


def test_rattler_error_is_reported_inside_event_loop(prefix, monkeypatch):
    async def solve(*_, **__):
        raise Exception("no route")

    async def run_notebook_cell():
        install_r(daag=False)

    rattler = SimpleNamespace(solve=solve, VirtualPackage=SimpleNamespace(detect=list))
    monkeypatch.setitem(sys.modules, "rattler", rattler)
    with pytest.raises(RError, match=r"find R on conda-forge \(no route\)"):
        asyncio.run(run_notebook_cell())
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(RMissing, match=r"py-rattler.*pip install"):
        install_r(daag=False)


def test_doctor_without_r(prefix):
    report = doctor().to_dict()
    assert report["ok"] is False
    assert "install-r" in report["checks"]["R"]["fix"]
    assert report["checks"]["boot"]["status"] == "unchecked"


def test_doctor_reports_incompatible_r_and_rpy2(monkeypatch, tmp_path):
    monkeypatch.setattr(rpy2_compatibility.metadata, "version", lambda name: "3.6.9")
    old = create_fake_r(tmp_path, version="4.2.2", r="echo 'undefined symbol: R_getVar' >&2; exit 1")
    checks = doctor(old).to_dict()["checks"]
    assert [check["status"] for check in checks.values()][:4] == ["ok", "broken", "unchecked", "missing"]
    assert "pip install rpy2==3.5.17" in checks["rpy2"]["fix"]
    assert 'install.packages("DAAG")' in checks["DAAG"]["fix"]
    (tmp_path / "lib" / "libR.so").unlink()
    with pytest.raises(RError, match="--enable-R-shlib"):
        RSession(old).call("identity", 1)


def test_doctor_reports_broken_rscript(tmp_path):
    assert "no libblas" in repr(doctor(create_fake_r(tmp_path, rscript="echo no libblas >&2; exit 127")))


@pytest.mark.live
def test_doctor_loads_packages_in_rpy2_worker(monkeypatch, tmp_path):
    source = tmp_path / "source"
    (source / "R").mkdir(parents=True)
    (source / "DESCRIPTION").write_text("Package: rscriptOnly\nVersion: 1.0\n")
    (source / "NAMESPACE").touch()
    (source / "R" / "load.R").write_text(
        '.onLoad <- function(...) if (nzchar(Sys.getenv("RPY2_CFFI_MODE"))) stop("undefined symbol")'
    )
    monkeypatch.delenv("RPY2_CFFI_MODE", raising=False)
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    monkeypatch.setattr(diagnosis, "_DEFAULT_PACKAGES", {})
    r = find_r()
    command = [r.get_program_path("R"), "CMD", "INSTALL", "-l", tmp_path, source]
    subprocess.run(command, env=r.build_environment(), check=True, capture_output=True)
    report = doctor(packages=["rscriptOnly", "notInstalled", "splines"])
    assert not report.ok
    assert [check.status for check in report.checks] == ["ok", "ok", "broken", "missing", "ok"]
    assert "undefined symbol" in report.checks[2].fix


def test_doctor_agrees_with_live_r(r):
    report = doctor().to_dict()
    assert report["ok"] is True
    assert report["checks"]["R"]["version"] == r.call("function() format(getRversion())")
    assert report["checks"]["boot"]["version"] == r.call("function() packageDescription('boot')$Version")

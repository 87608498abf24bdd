"""`install-r-package` leaves a package that finds Python by itself."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cvbridge.bridge import find_r, r_package_installation
from cvbridge.cli.install_r_package import install_r_package
from cvbridge.core.errors import RError


@pytest.mark.r_package("reticulate")
def test_installed_package_uses_recorded_python(r, monkeypatch, tmp_path):
    if not r_package_installation.has_shared_libpython():
        pytest.skip("This Python has no shared library, which reticulate needs.")
    if r.call("function() packageVersion('reticulate') < '1.43'"):
        pytest.skip("R's reticulate is older than the R package needs.")
    library = tmp_path / "my library"
    library.mkdir()
    monkeypatch.setenv("R_LIBS", str(library))
    monkeypatch.delenv("RETICULATE_PYTHON", raising=False)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    # The command ends by calling cvbridge::cv.glm in a new R process.
    result = CliRunner().invoke(install_r_package, ["--json"], catch_exceptions=False)
    assert Path(json.loads(result.stdout)["package_directory"]).samefile(library / "cvbridge")
    record = library / "cvbridge" / "python-path"
    assert record.read_text() == f"{sys.executable}\n"

    record.write_text(f"{tmp_path}/deleted/python\n")
    command = [
        find_r().get_program_path("Rscript"),
        "-e",
        "cvbridge::cv.glm(cars, glm(dist ~ speed, data = cars))",
    ]
    process = subprocess.run(command, env=find_r().build_environment(), capture_output=True, text=True)
    assert "no longer exists. Run `cvbridge install-r-package`" in " ".join(process.stderr.split())


def test_python_without_shared_library_is_rejected(monkeypatch, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libpython3.99.a").touch()
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    monkeypatch.setattr("sysconfig.get_config_vars", lambda *names: [None] * len(names))
    monkeypatch.setattr("sysconfig.get_config_var", {"LDVERSION": "3.99"}.get)
    with pytest.raises(RError, match=r"conda install .*libpython.*--enable-shared"):
        r_package_installation.install_r_package(tmp_path / "library")
    assert not (tmp_path / "library").exists()
    (tmp_path / "lib" / "libpython3.99.so.1.0").touch()
    assert r_package_installation.has_shared_libpython()

"""R CMD check, which runs the package's own tests against boot."""

import re
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest

from cvbridge.bridge import find_r
from cvbridge.core import tolerances

PACKAGE = Path(__file__).parents[2] / "r_package"


def test_both_packages_have_one_version():
    assert f"\nVersion: {version('cvbridge')}\n" in (PACKAGE / "DESCRIPTION").read_text()


@pytest.mark.r_package("reticulate")
def test_r_cmd_check(tmp_path):
    if not any(Path(sysconfig.get_config_var("LIBDIR")).glob("libpython3*")):
        pytest.skip("This Python has no shared library, which reticulate needs.")
    # The check looks for dependency cycles in each repository. An empty one keeps it off the network.
    (tmp_path / "src/contrib").mkdir(parents=True)
    (tmp_path / "src/contrib/PACKAGES").touch()
    (tmp_path / "profile.R").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    installation = find_r()
    variables = {
        **installation.build_environment(),
        "R_PROFILE_USER": str(tmp_path / "profile.R"),
        "RETICULATE_PYTHON": sys.executable,
        "CVBRIDGE_TOLERANCE": str(tolerances.GLM),
        "_R_CHECK_FORCE_SUGGESTS_": "false",
        "_R_CHECK_TESTS_NLINES_": "30",
    }

    def run_r_cmd(*arguments):
        command = [installation.get_program_path("R"), "CMD", *arguments]
        process = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    run_r_cmd("build", PACKAGE)
    log = run_r_cmd("check", "--no-manual", next(tmp_path.glob("cvbridge_*.tar.gz")))
    assert (
        "All comparisons agree"
        in (tmp_path / "cvbridge.Rcheck/tests/against-boot.Rout").read_text().splitlines()
    )
    # The one note allowed is that DAAG, which only CRAN has, is absent.
    allowed = 1 if re.search(r"NOTE\nPackage suggested but not available for checking: .DAAG.\n", log) else 0
    assert re.search(r"Status: (.*)", log)[1] == ("1 NOTE" if allowed else "OK"), log

"""R's objects in a process that uses rpy2. That is a process of its own, as R cannot be unloaded."""

import subprocess
import sys
from pathlib import Path

import pytest

import cvbridge as cb
from cvbridge.bridge import find_r


@pytest.mark.live
def test_in_a_process_that_embeds_r():
    installation, tests = find_r(), Path(__file__).with_name("in_r_process.py")
    # rpy2 comes before NumPy, which would load an older C++ library than R may need.
    program = "import sys, rpy2.robjects, pytest; sys.exit(pytest.main())"
    options = ["-q", "-p", "no:cacheprovider", "--noconftest"]
    variables = {"RPY2_CFFI_MODE": "ABI", "LC_ALL": "C.UTF-8", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    completed = subprocess.run(
        [installation.get_program_path("R"), "CMD", sys.executable, "-c", program, *options, tests],
        env=installation.build_environment() | variables,
        capture_output=True,
        text=True,
    )
    assert completed.returncode == 0, completed.stdout + completed.stderr
    assert " passed" in completed.stdout


def test_the_stream_needs_a_running_r():
    with pytest.raises(cb.RError, match="has not started R"):
        cb.stream_to_r()

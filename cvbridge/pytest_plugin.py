"""The pytest fixture `r_reference`, and the option `--r-record`.

pytest imports this module at every start, so NumPy and the rest of cvbridge load only inside the fixture.
"""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_DIRECTORY_NAME = "r_recordings"
_MAX_NAME_LENGTH = 80


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cvbridge").addoption(
        "--r-record",
        action="store_true",
        help=f"evaluate r_reference calls in live R, and store their values in {_DIRECTORY_NAME}/",
    )


def _get_recording_path(test: pytest.Item) -> Path:
    """Return a path that is unique to `test`, even on a case-insensitive file system."""
    nodes = [node for node in test.listchain() if isinstance(node, pytest.Class | pytest.Item)]
    test_name = ".".join(node.name for node in nodes)
    file_name = re.sub(r"[^A-Za-z0-9_.-]+", "-", test_name)[:_MAX_NAME_LENGTH].rstrip("-")
    if file_name != test_name.lower():
        file_name += "-" + hashlib.sha256(test_name.encode()).hexdigest()[:8]
    return test.path.parent / _DIRECTORY_NAME / test.path.stem / f"{file_name}.json"


@pytest.fixture
def r_reference(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """A function with the arguments of `cvbridge.eval_r`, whose values are recorded.

    With `--r-record`, it evaluates the code in live R and stores the value in `r_recordings/`, beside the
    test file. Otherwise it returns the stored value without R, and fails the test if there is none or if the
    code or the inputs have changed.
    """
    from cvbridge.verification.recording import Recorder, RecordingError, Replayer

    path = _get_recording_path(request.node)
    evaluator = Recorder(path) if request.config.getoption("r_record") else Replayer(path)

    def evaluate(code: str, /, *, timeout: float | None = None, **variables: object) -> Any:
        __tracebackhide__ = True
        try:
            return evaluator.evaluate(code, variables, timeout)
        except RecordingError as error:
            message = str(error)
        # Unlike an exception, this cannot satisfy a `pytest.raises` in the test.
        pytest.fail(message, pytrace=False)

    return evaluate

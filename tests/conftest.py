"""Live R for the tests.

A test that uses the fixture `r` is marked `live`. Without R it is skipped, or fails if CVBRIDGE_REQUIRE_R=1.
A test marked `daag` or `r_package("name")` is live too. Where R lacks that package, the test is skipped. With
CVBRIDGE_REQUIRE_R_PACKAGES=1 it fails instead, unless the package is in `CRAN_ONLY_PACKAGES`.
"""

import os

import pytest

from cvbridge.bridge import get_shared_session
from cvbridge.core.errors import RError

CRAN_ONLY_PACKAGES = {"DAAG", "cv"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "r" in item.fixturenames and not _is_parameter(item, "r"):
            item.add_marker("live")
        if item.get_closest_marker("daag") or item.get_closest_marker("r_package"):
            item.add_marker("live")


def _is_parameter(item, name):
    return hasattr(item, "callspec") and name in item.callspec.params


@pytest.fixture(scope="session")
def r():
    """The shared R session. Its global variables and random stream carry over from test to test."""
    session = get_shared_session()
    session.timeout = 300
    try:
        session.call("function() NULL")
    except RError as error:
        if os.environ.get("CVBRIDGE_REQUIRE_R") == "1":
            pytest.fail(f"CVBRIDGE_REQUIRE_R is set. {error}", pytrace=False)
        pytest.skip(str(error))
    yield session
    session.close()


@pytest.fixture(scope="session")
def require_r_package(r):
    """A function that skips or fails the current test if R lacks the given package."""

    def require_package(package):
        if r.call("function(name) nzchar(system.file(package = name))", package):
            return
        if package in CRAN_ONLY_PACKAGES:
            pytest.skip(
                f"R lacks {package}, which `cvbridge install-r --package {package}` fetches from CRAN."
            )
        if os.environ.get("CVBRIDGE_REQUIRE_R_PACKAGES") == "1":
            pytest.fail(f"CVBRIDGE_REQUIRE_R_PACKAGES is set, but R lacks {package}.", pytrace=False)
        pytest.skip(f"R lacks the package {package}.")

    return require_package


@pytest.fixture(autouse=True)
def _require_marked_packages(request):
    if not request.node.get_closest_marker("live"):
        return
    require_package = request.getfixturevalue("require_r_package")
    if request.node.get_closest_marker("daag"):
        require_package("DAAG")
    for marker in request.node.iter_markers("r_package"):
        for package in marker.args:
            require_package(package)

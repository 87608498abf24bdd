"""Installing packages from conda-forge with py-rattler, which needs neither conda nor root."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cvbridge.bridge.failures import RMissing
from cvbridge.bridge.rpy2_compatibility import INSTALL_EXTRA
from cvbridge.core.errors import RError


def _run_rattler(operation: Callable[[Any], Awaitable[Any]], description: str) -> Any:
    try:
        import rattler
    except ImportError:
        raise RMissing(f"py-rattler, which installs R, is not installed. {INSTALL_EXTRA}") from None

    async def run_operation() -> Any:
        try:
            return await operation(rattler)
        except Exception as error:  # py-rattler's exceptions have no other common base class.
            cause = " ".join(str(error).split())
            raise RError(
                f"Could not {description} ({cause}). Check the network and the free disk space, then run "
                "`cvbridge install-r` again."
            ) from error

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook already runs an event loop in this thread.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, run_operation()).result()
    return asyncio.run(run_operation())


def solve_specs(specs: Sequence[str]) -> Any:
    """Return the package records that satisfy `specs` on this machine."""
    return _run_rattler(
        lambda rattler: rattler.solve(
            ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
        ),
        "find R on conda-forge",
    )


def install_records(records: Any, prefix: Path, *, progress: bool) -> None:
    """Make `records` the set of conda packages in `prefix`, removing any others."""
    _run_rattler(
        lambda rattler: rattler.install(records, prefix, show_progress=progress),
        f"install R from conda-forge in {prefix}",
    )

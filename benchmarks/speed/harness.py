"""Timing one workload on every side, and checking that the answers agree."""

import gc
import importlib.util
import math
import os
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cvbridge as cb
from cvbridge.bridge import get_shared_session
from cvbridge.core import tolerances

_MIN_SECONDS = 1.0
"""Each side runs until it has used this long, and its best time counts."""
_R_TIMER = """function(code, d, seconds) {
  scope <- list2env(list(d = d), parent = globalenv())
  job <- parse(text = code)
  times <- c()
  while (sum(times) < seconds || (length(times) < 3 && sum(times) < 5 * seconds)) {
    if (!length(times) || min(times) > 0.05) gc()
    start <- Sys.time()
    answer <- suppressWarnings(suppressMessages(eval(job, scope)))
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(min(times), as.numeric(answer))
}"""


def measure_best_time(job: Callable[[], Any]) -> tuple[float, Any]:
    """Return the minimum wall time of `job` in seconds, and its result."""
    times = []
    while sum(times) < _MIN_SECONDS or (len(times) < 3 and sum(times) < 5 * _MIN_SECONDS):
        if not times or min(times) > 0.05:
            gc.collect()
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer


def measure_peak_bytes(job: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@cache
def attach_r_package(package: str) -> bool:
    """Attach `package` in the shared session. Return False if it or R is missing."""
    code = "function(p) suppressMessages(require(p, character.only = TRUE, quietly = TRUE))"
    try:
        return get_shared_session().call(code, package)
    except cb.RError:
        return False


@dataclass
class Peer:
    name: str
    package: str
    job: str | Callable[[Any], Any]
    """R code or a Python function, of the data frame `d`."""
    reference_job: Callable[[Any], Any] | None = None
    """Computes cvbridge's result on this peer's folds, if they differ from the workload's."""
    tolerance: float = tolerances.GLM

    @property
    def is_installed(self) -> bool:
        if isinstance(self.job, str):
            return attach_r_package(self.package)
        return bool(importlib.util.find_spec(self.package))

    def measure_time(self, d: Any) -> tuple[float, Any]:
        if isinstance(self.job, str):
            code = self.job.replace("CORES", f"{os.cpu_count()}L")
            return get_shared_session().call(_R_TIMER, code, d, _MIN_SECONDS)
        return measure_best_time(lambda: self.job(d))


@dataclass
class Workload:
    name: str
    load_data: Callable[[], Any]
    job: Callable[[Any], Any]
    """From the frame and a formula to the result. cvbridge caches nothing that depends on the data."""
    peers: Sequence[Peer] = ()
    column_count: int = 0
    """Of the design matrix, if peak memory is to be reported as a multiple of its size."""


def format_duration(seconds: float) -> str:
    digits = 2 - math.floor(math.log10(seconds))
    return f"{round(seconds, digits):g} s" if seconds >= 1 else f"{round(seconds * 1e3, digits - 3):g} ms"


def run_workload(workload: Workload) -> bool:
    """Print the workload's row of a Markdown table, and return whether every peer's result agreed."""
    d = workload.load_data()
    workload.job(d)
    seconds, result = measure_best_time(lambda: workload.job(d))
    peak_bytes = measure_peak_bytes(lambda: workload.job(d))
    memory = f"{peak_bytes / 1e6:,.1f} MB"
    if workload.column_count:
        memory += f" ({peak_bytes / (8 * len(d) * workload.column_count):.1f}x)"
    cells, all_agree = [], True
    for peer in workload.peers:
        if not peer.is_installed:
            cells.append(f"{peer.name} is absent")
            continue
        peer_seconds, expected = peer.measure_time(d)
        ratio = peer_seconds / seconds
        cells.append(
            f"{peer.name} {format_duration(peer_seconds)} (**{ratio:,.{0 if ratio >= 10 else 1}f}x**)"
        )
        actual = peer.reference_job(d) if peer.reference_job else result
        difference = tolerances.compute_max_relative_error(actual, expected).difference
        if not difference <= peer.tolerance:
            cells[-1] += f" DIFFERS by {difference:.1e}"
            all_agree = False
    print(f"| {workload.name} | {format_duration(seconds)} | {memory} | {'; '.join(cells)} |", flush=True)
    return all_agree

"""The command line, as whole processes, and the R package."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import cvbridge as cb
from benchmarks.speed.data import simulate_data
from benchmarks.speed.harness import attach_r_package, format_duration, measure_best_time
from cvbridge.bridge.locate import find_r
from cvbridge.core import tolerances

_DIRECTORY = Path(__file__).parent
_CVBRIDGE = (sys.executable, "-m", "cvbridge")
_R_TEMPLATE = "d <- read.csv(commandArgs(TRUE)); set.seed(1); cat(format({}, digits = 17))"
_R_SCRIPT = """d <- read.csv("data.csv")
set.seed(1)
delta <- boot::cv.glm(d, glm(y ~ ., data = d), K = 10)$delta
"""
_PYTHON_PORT = """import cvbridge as cb
d = cb.read_table("data.csv")
cb.set_seed(1)
delta = cb.cv_glm(d, cb.glm("y ~ .", d), K=10).delta
"""


class _PairedCommand(NamedTuple):
    """A command, and the R expression that computes the same result."""

    name: str
    options: tuple[str, ...]
    get_result: Callable[[dict], Any]
    """Of the output of --json."""
    package: str
    r_code: str
    tolerance: float


_PAIRED_COMMANDS = [
    _PairedCommand(
        "cv-glm",
        ("-K", "10"),
        itemgetter("delta"),
        "boot",
        "boot::cv.glm(d, glm(y ~ ., data = d), K = 10)$delta",
        tolerances.LEAST_SQUARES,
    ),
    _PairedCommand(
        "cv-glmnet",
        (),
        itemgetter("lambda_min", "lambda_1se"),
        "glmnet",
        "unlist(glmnet::cv.glmnet(as.matrix(d[names(d) != 'y']), d$y)[c('lambda.min', 'lambda.1se')])",
        tolerances.GLM,
    ),
]


def _time_process(*command, directory=None):
    """Return the best wall time of `command`, and its standard output."""
    run = partial(subprocess.run, command, check=True, capture_output=True, text=True, cwd=directory)
    return measure_best_time(lambda: run().stdout)


def _print_row(name, seconds, peers=""):
    print(f"| {name} | {format_duration(seconds)} | | {peers} |", flush=True)


def _time_paired_command(paired, path, row_count):
    command = *_CVBRIDGE, paired.name, path, "y ~ .", *paired.options, "--seed", "1"
    name, seconds = f"`cvbridge {paired.name}`, {row_count:,} rows", _time_process(*command)[0]
    if not attach_r_package(paired.package):
        _print_row(name, seconds, f"{paired.package} is absent")
        return True
    r_seconds, expected = _time_process(
        find_r().get_program_path("Rscript"), "-e", _R_TEMPLATE.format(paired.r_code), path
    )
    actual = paired.get_result(json.loads(subprocess.check_output([*command, "--json"])))
    difference = tolerances.compute_max_relative_error(actual, expected.split()).difference
    agrees = difference <= paired.tolerance
    peer = f"Rscript with {paired.package} {format_duration(r_seconds)} (**{r_seconds / seconds:.1f}x**)"
    _print_row(name, seconds, peer if agrees else f"{peer} DIFFERS by {difference:.1e}")
    return agrees


def _time_script_commands(directory, row_count):
    """Time the commands that run an R script. A mismatch makes their exit status nonzero, which raises."""
    if not attach_r_package("boot"):
        return
    (directory / "script.R").write_text(_R_SCRIPT)
    (directory / "port.py").write_text(_PYTHON_PORT)
    r_seconds = _time_process(find_r().get_program_path("Rscript"), "script.R", directory=directory)[0]
    for arguments in (("audit", "script.R"), ("compare", "script.R", "port.py")):
        seconds = _time_process(*_CVBRIDGE, *arguments, directory=directory)[0]
        peer = f"The script alone {format_duration(r_seconds)}"
        _print_row(f"`cvbridge {arguments[0]}`, {row_count:,} rows", seconds, peer)


def _time_command_line(directory):
    _print_row("`cvbridge --help`", _time_process(*_CVBRIDGE, "--help")[0])
    import_seconds = _time_process(sys.executable, "-c", "import click, pandas, scipy.linalg")[0]
    _print_row("Python importing pandas, SciPy and click", import_seconds)
    _print_row("`cvbridge lecture`", _time_process(*_CVBRIDGE, "lecture")[0])
    path, agreements = directory / "data.csv", []
    for row_count in (100, 100_000):
        simulate_data(row_count, 3).to_csv(path, index=False)
        agreements += [_time_paired_command(paired, path, row_count) for paired in _PAIRED_COMMANDS]
        for name in ("cv-lm", "f-test", "select"):
            seconds = _time_process(*_CVBRIDGE, name, path, "y ~ .", "--seed", "1")[0]
            _print_row(f"`cvbridge {name}`, {row_count:,} rows", seconds)
        _time_script_commands(directory, row_count)
    return all(agreements)


def _time_r_package(directory):
    try:
        r = find_r()
    except cb.RError:
        print("| R package | | | R is absent |")
        return True
    variables = r.build_environment() | {"RETICULATE_PYTHON": sys.executable}
    variables["R_LIBS"] = os.pathsep.join(filter(None, [str(directory), variables.get("R_LIBS")]))
    install = [
        r.get_program_path("R"),
        "CMD",
        "INSTALL",
        "-l",
        directory,
        _DIRECTORY.parents[1] / "r_package",
    ]
    subprocess.run(install, env=variables, check=True, capture_output=True)
    return not subprocess.run(
        [r.get_program_path("Rscript"), _DIRECTORY / "r_package.R"], env=variables
    ).returncode


def run_benchmarks():
    """Print the rows, and return whether every result agreed with R's."""
    with tempfile.TemporaryDirectory() as directory:
        return _time_command_line(Path(directory)) & _time_r_package(Path(directory))

"""Behaviour that all commands share."""

import json
import ntpath
import os
import subprocess
import sys
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from cvbridge.cli import main
from cvbridge.cli.group import Commands
from cvbridge.core.errors import InputError, warn


def run_command(body):
    return CliRunner().invoke(Commands(commands=[click.Command("go", callback=body)]), ["go"])


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("K is too large."), 2, "Error: K is too large.\n"),
        (PermissionError(13, "Permission denied", "a.csv"), 2, "Error: a.csv: Permission denied.\n"),
        (MemoryError(), 2, "Error: Out of memory. Use fewer rows or a smaller model.\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (click.Abort(), 130, "Interrupted.\n"),
        (click.ClickException("No such file."), 2, "Error: No such file.\n"),
    ],
)
def test_expected_error_prints_one_line(error, status, message):
    def raise_error():
        raise error

    result = run_command(raise_error)
    assert (result.exit_code, result.stdout, result.stderr) == (status, "", message)


@pytest.mark.parametrize(
    "error", [ValueError("bug"), EOFError("bug"), SystemExit("bug"), GeneratorExit("bug")]
)
@pytest.mark.parametrize("during_parsing", [False, True])
def test_internal_error_does_not_exit_with_mismatch_status(error, during_parsing):
    def raise_error(*_):
        raise error

    if during_parsing:
        result = CliRunner().invoke(Commands(params=[click.Option(["-x"], callback=raise_error)]), ["-x1"])
    else:
        result = run_command(raise_error)
    assert (result.exit_code, result.stdout) == (70, "")
    assert f"{type(error).__name__}: bug\nInternal error" in result.stderr


def test_arguments_are_not_expanded_on_windows(monkeypatch, capsys):
    formula = "y ~ I(x %% 2)"
    group = Commands(
        commands=[click.Command("go", callback=print_formula, params=[click.Argument(["formula"])])]
    )
    monkeypatch.setattr(sys, "argv", ["cvbridge", "go", formula])
    monkeypatch.setattr(click.core, "os", SimpleNamespace(name="nt", environ=os.environ))
    monkeypatch.setattr(os.path, "expandvars", ntpath.expandvars)
    group.main(prog_name="cvbridge", standalone_mode=False)
    assert capsys.readouterr().out == formula + "\n"


def print_formula(formula):
    print(formula)


def test_warnings_go_to_standard_error():
    result = run_command(lambda: warn("K has been set to 5."))
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Warning: K has been set to 5.\n")


def test_help_does_not_import_numerical_libraries():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cvbridge", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "install-r" in result.stdout
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "scipy"}


def test_broken_pipe_is_silent(monkeypatch, tmp_path):
    monkeypatch.setenv("CVBRIDGE_R_PREFIX", str(tmp_path))
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [sys.executable, "-m", "cvbridge", "doctor"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_doctor_without_r_prints_json_and_exits_2(tmp_path):
    result = CliRunner().invoke(main, ["doctor", "--json"], env={"CVBRIDGE_R_PREFIX": str(tmp_path)})
    assert result.exit_code == 2
    assert json.loads(result.stdout)["checks"]["R"]["status"] == "missing"

import json
import shlex

import pytest
from click.testing import CliRunner
from r_answers import load_dataset

from cvbridge.cli import main

DATA = {"Auto": "ISLR", "Hitters": "ISLR", "houseprices": "DAAG", "nodal": "boot", "quine": "MASS"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty directory, with any of the data sets that it names."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, **options):
        for name, package in DATA.items():
            if f"{name}.csv" in line:
                load_dataset(package, name).to_csv(f"{name}.csv", index=False)
        completed = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)
        assert completed.exit_code == status, completed.output
        return completed

    return run


@pytest.fixture
def answer(run):
    return lambda line, **options: json.loads(run(f"{line} --json", **options).stdout)

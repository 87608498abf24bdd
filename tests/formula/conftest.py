"""The data of r_reference/record_formulas.R, and its answers: from its record, or live and uncut."""

import json
from pathlib import Path

import pandas as pd
import pytest
from r_answers import SCRIPTS, SOURCES

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="session", params=SOURCES)
def source(request):
    return request.param


@pytest.fixture(scope="session")
def answers(source, request):
    """Maps the name of a section to its cases."""
    if source == "recorded":
        return json.loads((TESTS / "formula" / "recorded.json").read_text("utf-8")).get
    code = "function(script, ...) load_definitions(script)$answers(...)"
    session = request.getfixturevalue("r")
    return lambda section: session.call(code, SCRIPTS / "record_formulas.R", section, TESTS, True)


@pytest.fixture(scope="session")
def old_r(source, request):
    return source == "live" and request.getfixturevalue("r").call("function() getRversion() < '4.5'")


@pytest.fixture(scope="session")
def outside():
    return {"degree": 2, "degrees": [1, 3], "k1": 30, "k2": 55, "cuts": [35, 50]}


@pytest.fixture(scope="session")
def schema():
    return json.loads((TESTS / "datasets" / "formulas-schema.json").read_text())


@pytest.fixture(scope="session")
def data(schema):
    frame = pd.read_csv(TESTS / "datasets" / "formulas-data.csv")
    for kind in ("factor", "ordered"):
        for name, levels in schema[kind].items():
            frame[name] = pd.Categorical(frame[name], levels, ordered=kind == "ordered")
    return frame


@pytest.fixture(scope="session")
def vectors():
    frame = pd.read_csv(TESTS / "formula" / "vectors.csv", dtype={"m": "Int64"})
    frame["f"] = pd.Categorical(frame.f, ["low", "none", "mid", "high"])
    frame["o"] = pd.Categorical(frame.o, ["small", "medium", "large"], ordered=True)
    return frame


@pytest.fixture(scope="session")
def cases():
    """Maps the path of a file of cases to its lines."""
    return lambda path: [
        line for line in (TESTS / path).read_text("utf-8").splitlines() if not line.startswith("#")
    ]


@pytest.fixture(scope="session")
def fold_cases(cases):
    """The dependence tag and the formula of each line of folds.txt."""
    return [tuple(case.split(" ", 1)) for case in cases("formula/folds.txt")]

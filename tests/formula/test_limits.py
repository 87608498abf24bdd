"""Input past a limit is refused before its memory is taken, and input at the limit works."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from memory_tracing import trace_memory

import cvbridge as cb
from cvbridge import limits
from cvbridge.formula.design import bind_formula
from cvbridge.formula.functions import FUNCTIONS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def wide_frame():
    names = ["y", "x", *(f"v{number}" for number in range(29))]
    return pd.DataFrame(np.random.default_rng(1).normal(size=(200, len(names))), columns=names)


def measure_peak_bytes_until_error(formula, data, message):
    with trace_memory() as memory, pytest.raises(cb.LimitError, match=message):
        bind_formula(formula, data)
    return memory.peak_bytes


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("x + " * 50_000 + "x", "formula's length"),
        ("(" * 500 + "x" + ")" * 500, "nests"),
        ("abs(" * 500 + "x" + ")" * 500, "nests"),
        ("-" * 500 + "x", "nests"),
        ("x" + "^2" * 500, "nests"),
        ("x" + "[1]" * 500, "nests"),
        (".^30", "number of terms"),
        ("*".join(f"v{number}" for number in range(29)), "number of terms"),
        ("(.^3):(.^3)", "multiplying out"),
        ("poly(x, 1e9, raw = TRUE)", "degree"),
        ("bs(x, degree = 101)", "degree"),
        ("poly(x, v1, v2, v3, degree = 50)", "number of columns"),
        ("ns(x, 1e9)", "knots"),
        ("bs(x, knots = 1:1001)", "knots"),
        ("cut(x, 1e9)", "intervals"),
        ("I(1:1e11)", "sequence's length"),
        ("seq(0, 1, 1e-12)", "sequence's length"),
        ("seq_len(1e300)", "sequence's length"),
        ("rep(x, 1e10)", "sequence's length"),
        ("rep(x, each = 1e10)", "sequence's length"),
        ("matrix(0, 1e6, 1e6)", "matrix's size"),
        ("C(x, contr.sum(1e9))", "levels"),
        ("interaction(x, v1, v2)", "combinations"),
        ("factor(x):factor(v1)", "columns in the design"),
    ],
    ids=lambda text: text[:24],
)
def test_a_request_past_a_limit_takes_little_memory(wide_frame, terms, message):
    assert measure_peak_bytes_until_error(f"y ~ {terms}", wide_frame, message) < 20e6


def test_term_limit_applies_before_full_expansion():
    data = pd.DataFrame(np.ones((2, 1300))).rename(columns={0: "y"})
    assert measure_peak_bytes_until_error("y ~ .^2", data, "number of terms") < 20e6


def test_expansion_steps_accumulate(wide_frame, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_STEPS", 10_000)
    assert len(bind_formula("y ~ .^2", wide_frame).layout.names) == 1 + 30 + 30 * 29 // 2
    for piece in (".^2", "."):
        with pytest.raises(cb.LimitError, match="multiplying out"):
            bind_formula("y ~ " + "+".join([piece] * 50), wide_frame)


@pytest.mark.parametrize(
    "terms",
    ["g", "C(g, sum)", "poly(x, 100, raw = TRUE)", "bs(x, df = 900)", "cbind(" + "x," * 99 + "x)"],
    ids=lambda text: text[:12],
)
def test_design_larger_than_memory_is_refused(terms, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**8))
    x = np.linspace(0, 1, 60_000)
    data = {"y": x, "x": x, "g": pd.Categorical(np.arange(len(x)) % 3000)}
    assert (
        measure_peak_bytes_until_error(
            f"y ~ {terms}", data, r"needs about .* GB, and this machine has 0.1 GB"
        )
        < 20e6
    )


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("abs(" * (limits.NESTING - 3) + "x" + ")" * (limits.NESTING - 3), 1),
        ("I(" + " + ".join(["x"] * 2000) + ")", 1),
        ("poly(x, 100, raw = TRUE)", 100),
        (".^3", 30 + 435 + 4060),
        ("(x + v1)^1e9", 3),
    ],
    ids=lambda text: str(text)[:12],
)
def test_large_requests_within_the_limits_work(wide_frame, terms, columns):
    assert bind_formula(f"y ~ 0 + {terms}", wide_frame).x.shape == (200, columns)


def test_the_manual_states_the_current_limits():
    page = (DOCS / "limits.md").read_text("utf-8")
    stated = {
        name: int(limit.replace(",", "")) for limit, name in re.findall(r"([\d,]+) \| `(\w+)` \|", page)
    }
    assert len(stated) >= 9
    assert stated == {name: getattr(limits, name) for name in stated}


def test_the_manual_lists_each_function():
    page = (DOCS / "formulas.md").read_text("utf-8")
    assert [name for name in FUNCTIONS if name[0].isalpha() and f"`{name}`" not in page] == []

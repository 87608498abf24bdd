"""Random formulas against R's terms and model.matrix."""

import random

import numpy as np
import pandas as pd
import pytest

from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error
from cvbridge.formula.design import bind_formula

LEAVES = [
    *("a", "b", "g", "h", "o", "t") * 3,
    *("log(b)", "poly(a, 2)", "I(a > 0)", "offset(b)", "`odd name`", "C(h, sum)", "0", "1", "."),
]
OPERATORS = ["+"] * 6 + [":", "*", "-"] * 2 + ["/", "%in%"]
R_DESIGNS = """function(formulas, data) lapply(formulas, function(text) {
  terms <- terms(as.formula(text), data = data)
  frame <- model.frame(terms, data)
  x <- model.matrix(terms, frame)
  list(
    labels = I(labels(terms)), names = I(as.character(colnames(x))),
    assign = I(as.integer(attr(x, "assign"))),
    x = I(as.double(x)), offset = I(as.double(model.offset(frame)))
  )
})"""


def generate_terms(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(LEAVES)
    shape = rng.random()
    if shape < 0.1:
        return f"({generate_terms(rng, depth - 1)})^{rng.choice((2, 2, 3))}"
    if shape < 0.14:
        return f"-{generate_terms(rng, depth - 1)}"
    text = f"{generate_terms(rng, depth - 1)} {rng.choice(OPERATORS)} {generate_terms(rng, depth - 1)}"
    return f"({text})" if shape < 0.5 else text


@pytest.fixture(scope="module")
def small_frame():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "y": rng.normal(size=8),
            "a": rng.normal(size=8),
            "b": rng.uniform(1, 2, 8),
            "g": list("uvvuuvuv"),
            "h": pd.Categorical(list("qprqprqp"), list("rpq")),
            "o": pd.Categorical(list("lmhhlmml"), list("lmh"), ordered=True),
            "t": [True, True, False, True, False, False, True, False],
            "odd name": list("xxyyxyyx"),
        }
    )


def describe_design(design):
    terms, layout = design.spec.terms, design.layout
    return {
        "labels": [terms.format_term(term) for term in terms.terms],
        "names": layout.names,
        "assign": np.repeat(range(len(layout.starts)), np.diff([0, *layout.starts])).tolist(),
    }


def test_random_formulas_match_r_terms_and_columns(r, small_frame):
    rng = random.Random(3)
    formulas = [f"y ~ {generate_terms(rng, rng.randint(1, 4))}" for _ in range(250)]
    mismatches = []
    for formula, expected in zip(formulas, r.call(R_DESIGNS, formulas, small_frame), strict=True):
        design = bind_formula(formula, small_frame)
        offset = [] if design.offset is None else design.offset
        distance = max(
            compute_max_relative_error(design.x.ravel("F"), expected["x"]).difference,
            compute_max_relative_error(offset, expected["offset"]).difference,
        )
        if distance > LEAST_SQUARES or any(
            v != list(expected[k]) for k, v in describe_design(design).items()
        ):
            mismatches.append(formula)
    assert mismatches == []


def test_format_formula_round_trips(small_frame):
    rng = random.Random(4)
    for _ in range(80):
        terms = bind_formula(f"y ~ {generate_terms(rng, 3)}", small_frame).spec.terms
        reparsed = bind_formula(terms.format_formula(), small_frame).spec.terms
        assert [{*reparsed.format_term(t).split(":")} for t in reparsed.terms] == [
            {*terms.format_term(t).split(":")} for t in terms.terms
        ]
        assert (reparsed.intercept, len(reparsed.offsets)) == (terms.intercept, len(terms.offsets))

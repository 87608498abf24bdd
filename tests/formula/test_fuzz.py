"""Whatever is typed as a formula, the outcome is a result or one of our own errors."""

import contextlib
import random
import re

import pytest

import cvbridge as cb
from cvbridge.formula.functions import FUNCTIONS
from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import deparse

# A warning of NumPy's that escapes is a failure too.
pytestmark = pytest.mark.filterwarnings("error", "ignore::cvbridge.CvbridgeWarning")

COLUMNS = ["x", "z", "z", "p", "k", "k", "m", "b", "s", "f", "o", "digits"]
CONSTANTS = [
    *"0 1 2 3 -1 0.5 2L 1e300 1e-300 1e12 Inf -Inf NA NaN NULL TRUE F pi . 1:3 sum".split(),  # noqa: SIM905
    *('"low"', '""', "c()", "c(1, NA)", "c(0, 2, 9)", "z[z > 99]", "cbind(z, k)", "cbind(z)", "(z * NA)", ""),
]
BINARY = "+ - * / ^ : %% %/% %in% == != < >= & |".split()  # noqa: SIM905
FUNCTION_NAMES = sorted(name for name in FUNCTIONS if name[0].isalpha())
MUTATION_TOKENS = [
    *"()[]{}`'\"\\,=~$#%.;@?\n\0é\u2212\ud800",
    *["<-", "::", "|>", "&&", "1e", "0x", "1L", "if", "\\u00", "**", "..."],
    *BINARY,
]


def generate_expression(rng, depth):
    shape = rng.random()
    if not depth or shape < 0.2:
        return rng.choice(COLUMNS if rng.random() < 0.6 else CONSTANTS)
    if shape < 0.35:
        return (
            f"({generate_expression(rng, depth - 1)} {rng.choice(BINARY)} "
            f"{generate_expression(rng, depth - 1)})"
        )
    if shape < 0.4:
        indices = ", ".join(generate_expression(rng, 0) for _ in range(rng.randint(1, 2)))
        return f"{generate_expression(rng, depth - 1)}[{indices}]"
    name = rng.choice(FUNCTION_NAMES)
    parameters = FUNCTIONS[name].parameters
    arguments = [generate_expression(rng, depth - 1)]
    for parameter in parameters[parameters[0] != "..." :]:
        if rng.random() < (0.35 if parameter in FUNCTIONS[name].defaults else 0.9):
            value = generate_expression(rng, 1) if rng.random() < 0.3 else rng.choice(CONSTANTS)
            arguments.append(value if parameter == "..." else f"{parameter} = {value}")
    return f"{name}({', '.join(arguments)})"


def mutate_formula(rng, formula):
    tokens = re.findall(r"\w+|.", formula)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(tokens))
        tokens[index : index + rng.randint(0, 1)] = [
            rng.choice([rng.choice(MUTATION_TOKENS), rng.choice(tokens), ""])
        ]
    return "".join(tokens)


def try_fit_and_validate(formula, data):
    """Whether the formula gave a fit."""
    fit = None
    with contextlib.suppress(cb.CvbridgeError):
        fit = cb.lm(formula, data)
        assert len(fit.coef) == fit.design.x.shape[1]
        assert len(fit.predict(data[2:4])) == 2
        cb.cv_glm(data, fit, K=3, rng=cb.RRandom(1))
    return fit is not None


def test_mutated_formulas_parse_or_are_refused(cases):
    rng, parsed = random.Random(1), 0
    formulas = cases("datasets/formulas.txt") + cases("formula/pasted.txt")
    for _ in range(2000):
        try:
            written = deparse(parse_formula(mutate_formula(rng, rng.choice(formulas))).predictors)
        except cb.FormulaError:
            continue
        parsed += 1
        assert deparse(parse_formula(f"y ~ {written}").predictors) == written
    assert 200 < parsed < 1800


def test_mutated_formulas_fit_or_are_refused(cases, data):
    rng, formulas, rows = random.Random(2), cases("datasets/formulas.txt"), data[:30]
    assert (
        10
        < sum(try_fit_and_validate(mutate_formula(rng, rng.choice(formulas)), rows) for _ in range(200))
        < 190
    )


def test_random_calls_fit_or_are_refused(vectors):
    rng = random.Random(3)
    shapes = ["z ~ {}", "z ~ {}", "z ~ I({}) * k", "{} ~ k"]
    formulas = (rng.choice(shapes).format(generate_expression(rng, rng.randint(1, 3))) for _ in range(1000))
    assert 100 < sum(try_fit_and_validate(formula, vectors) for formula in formulas) < 900

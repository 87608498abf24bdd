"""Random frames, formulas, families, links, K and seeds. A case depends only on its number."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

_BINOMIAL = ["logit", "logit", "logit", "probit", "cloglog", "cauchit", "log"]
_COUNT = ["log", "log", "log", "sqrt", "identity"]
LINKS = {
    "gaussian": ["identity"] * 8 + ["log", "inverse"],
    "binomial": _BINOMIAL,
    "quasibinomial": _BINOMIAL,
    "poisson": _COUNT,
    "quasipoisson": _COUNT,
    "Gamma": ["inverse", "log", "identity"],
    "inverse.gaussian": ["1/mu^2", "inverse", "log", "identity"],
    "quasi": ["identity", "log", "sqrt", "inverse", "power(1/3)", "logit"],
    "negative.binomial": _COUNT,
    "glm_nb": _COUNT,
}
_FAMILIES = [*LINKS, *["gaussian"] * 4, *["binomial"] * 3, "poisson"]
_TERMS = [
    *["x", "z", "u", "g", "flag", "grade"] * 2,
    *["log(u)", "I(x^2)", "sqrt(u)", "x:z", "x * g", "z:flag", "(x + z + u)^2", "g / z", "factor(k)"],
    *["poly(x, 2)", "poly(z, 3)", "poly(u, 3, raw = TRUE)", "poly(x, z, degree = 2)", "scale(u)"],
    *["bs(x, df = 4)", "ns(z, df = 3)", "bs(u, knots = 2)", "I(z - mean(z))", "pmax(x, 0)", "I(z > 0)"],
    *["cut(z, c(-Inf, -0.3, 0.4, Inf))", "C(grade, sum)", "offset(exposure)"],
]
HAZARDS = {
    "rare level": 0.08,
    "aliased": 0.12,
    "badly scaled": 0.15,
    "leverage 1": 0.08,
    "zero weights": 0.12,
    "near separation": 0.25,
    "p close to n": 0.07,
    "missing values": 0.05,
    "large": 0.04,
}
"""With the chance of each, where it applies."""


@dataclass
class Case:
    number: int
    method: str
    fitter: str = "glm"
    family: str = ""
    """R's call, or for glm_nb its link."""
    formula: str = ""
    weights: str | None = None
    offset: str | None = None
    epsilon: float = 1e-8
    maxit: int = 25
    K: int = 0
    cost: str = "mse"
    seed: int = 0
    sampler: str = "Rejection"
    hazards: list = field(default_factory=list)
    data: pd.DataFrame = field(default=None, repr=False)


def _choose(random, options):
    return options[random.integers(len(options))]


def _draw_predictors(random, n):
    def draw_factor(labels):
        return random.permutation(np.resize(labels, n))

    x, z = random.normal(size=(2, n))
    return {
        "x": x,
        "z": (z + x * _choose(random, [0, 0.5, 3])) / 2,
        "u": random.uniform(0.5, 4, n),
        "k": draw_factor([1, 2, 3]),
        "g": draw_factor(["b", "A", "c"]).astype(object),
        "flag": draw_factor([True, False]),
        "grade": pd.Categorical(draw_factor(["low", "mid", "top"]), ["top", "mid", "low"], ordered=True),
        "exposure": random.uniform(0, 0.1, n),
    }


def _draw_binomial_response(random, columns, probability, plain):
    """The left side of the formula, for each way of writing a binomial response."""
    n = len(probability)
    columns["y"] = y = random.binomial(1, probability)
    y[[probability.argmin(), probability.argmax()]] = 0, 1
    form = "y" if plain else _choose(random, ["y", "y", "y == 1", "factor", "counts", "proportion"])
    if form == "factor":
        columns["y"] = pd.Categorical.from_codes(y, ["yes", "no"])
    elif form in ("counts", "proportion"):
        columns["trials"] = trials = random.integers(1, 9, n)
        columns["y"] = random.binomial(trials, probability)
    return {"factor": "y", "counts": "cbind(y, trials - y)", "proportion": "y / trials"}.get(form, form)


def _draw_response(random, columns, family, link, variance, case):
    signal = (columns["x"] - columns["z"] / 2 + (columns["g"] == "c") / 2) * _choose(random, [0, 0.3, 0.6, 1])
    n, separated = len(signal), "near separation" in case.hazards
    if "binomial" in family and family != "negative.binomial":
        eta = (
            columns["x"] * _choose(random, [4, 8, 30]) if separated else signal - (1 if link == "log" else 0)
        )
        return _draw_binomial_response(random, columns, 1 / (1 + np.exp(-eta)), case.method == "cv_binary")
    mean = np.exp(signal / 3) * _choose(random, [2, 6, 40])
    if variance == "mu(1-mu)":
        columns["y"] = random.beta(mean, 4)
    elif "poisson" in family or variance == "mu":
        columns["y"] = random.poisson(mean * np.where(separated & (columns["g"] == "c"), 0.002, 1))
    elif family in ("negative.binomial", "glm_nb"):
        columns["y"] = random.poisson(mean * random.gamma(1.5, 1 / 1.5, n))
    elif (family, link) == ("gaussian", "identity"):
        columns["y"] = signal + random.normal(_choose(random, [0, 0, 100]), _choose(random, [1, 1, 0.01]), n)
    else:
        columns["y"] = mean * random.gamma(12, 1 / 12, n)
    return "y"


def _add_hazardous_terms(random, columns, hazards):
    n, terms = len(columns["x"]), []
    if "rare level" in hazards:
        columns["g"][random.choice(n, random.integers(1, 4), replace=False)] = "rare"
        terms.append("g")
    if "aliased" in hazards:
        columns |= {"total": columns["x"] + columns["z"], "constant": np.full(n, 3.0), "zero": np.zeros(n)}
        terms.append(
            _choose(random, ["x + z + total", "x + I(2 * x)", "constant", "zero", "g + I(g == 'c')"])
        )
    if "badly scaled" in hazards:
        columns["scaled"] = random.normal(size=n) * 10.0 ** random.integers(-12, 13)
        columns["year"] = random.normal(size=n) + 10.0 ** random.integers(1, 7)
        columns["twin"] = columns["x"] + random.normal(size=n) / 10.0 ** random.integers(2, 9)
        terms.append(_choose(random, ["scaled", "scaled * x", "year", "year + I(year^2)", "x + twin"]))
    if "leverage 1" in hazards:
        columns["spike"] = (np.arange(n) == random.integers(n)) + random.normal(size=n) * _choose(
            random, [0, 0, 1e-6, 1e-3]
        )
        terms.append("spike")
    if "near separation" in hazards:
        terms.append("x + g")
    if "p close to n" in hazards:
        extra = {f"v{j}": random.normal(size=n) for j in range(n - random.integers(3, 9))}
        columns |= extra
        terms.extend(extra)
    if "missing values" in hazards:
        columns["gappy"] = random.normal(size=n)
        columns["gappy"][random.choice(n, 2, replace=False)] = np.nan
        terms.append("gappy")
    return terms


def generate_case(number):
    random = np.random.default_rng(number)
    case = Case(number, _choose(random, ["cv_glm"] * 15 + ["cv_lm", "cv_lm", "cv_binary", "press"]))
    hazards = {name for name, probability in HAZARDS.items() if random.random() < probability}
    family = {"cv_glm": _choose(random, _FAMILIES), "cv_binary": "binomial"}.get(case.method, "gaussian")
    link = {"cv_glm": _choose(random, LINKS[family]), "cv_binary": "logit"}.get(case.method, "identity")
    if case.method != "cv_glm":
        # DAAG drops weights and stops at missing values, which tests/compat covers.
        hazards -= {"zero weights", "missing values", "large"}
    if "large" in hazards:
        family, link = _choose(
            random, [("binomial", "logit"), ("poisson", "log"), ("quasibinomial", "logit")]
        )
        hazards -= {"p close to n", "rare level"}
    if family == "glm_nb":
        # Dropping rows refits from the first theta, so R's call on the complete rows would stop elsewhere.
        hazards -= {"missing values"}
    if family not in ("binomial", "quasibinomial", "poisson", "quasipoisson"):
        hazards -= {"near separation"}
    case.hazards = sorted(hazards)

    if "large" in hazards:
        n, case.K = _choose(
            random, [(5200, 10), (5200, 10), (2600, 20), (11000, 5), (1100, 50)] * 2 + [(230, 230)]
        )
    else:
        n = int(random.integers(12, 25) if "p close to n" in hazards else random.integers(20, 160))
        case.K = n if n < 28 else int(_choose(random, [2, 3, 3, 4, 5, 5, 7, 10]))
        case.K = 5 if "p close to n" in hazards and random.random() < 0.4 else case.K
    case.K = min(case.K, n - 2 * ("missing values" in hazards))
    case.seed = int(random.integers(-(2**31) + 1, 2**31))
    case.sampler = _choose(random, ["Rejection"] * 3 + ["Rounding"])

    variance = None
    if family == "quasi":
        variance = "mu(1-mu)" if link == "logit" else _choose(random, ["constant", "mu", "mu^2", "mu^3"])
    options = {"quasi": f', variance = "{variance}"', "negative.binomial": ", theta = 1.5"}.get(family, "")
    case.family = f"{family}(link = {link}{options})"
    if family == "glm_nb":
        case.fitter, case.family = family, link
    elif case.method in ("cv_lm", "press"):
        case.fitter = "lm"

    columns = _draw_predictors(random, n)
    response = _draw_response(random, columns, family, link, variance, case)
    terms = _add_hazardous_terms(random, columns, hazards)
    if "p close to n" not in hazards:
        terms += [_choose(random, _TERMS) for _ in range(random.integers(1, 4))]
    intercept = " - 1" if random.random() < 0.08 else ""
    case.formula = f"{response} ~ {' + '.join(random.permutation(terms))}{intercept}"

    if case.method == "cv_glm":
        if "zero weights" in hazards or random.random() < 0.15:
            columns["w"] = random.integers(1, 5, n) * (random.random(n) > 0.1 * ("zero weights" in hazards))
            columns["w"] = columns["w"] * (1 if "binomial" in family else _choose(random, [1, 0.37]))
            case.weights = "w"
        if response == "y / trials":
            case.weights = "w * trials" if case.weights else "trials"
        case.offset = "exposure / 2" if random.random() < 0.08 else None
        case.epsilon = _choose(random, [1e-8] * 12 + [1e-4, 1e-11])
        case.maxit = _choose(random, [25] * 12 + [3, 60])
        case.cost = _choose(random, ["mse"] * 4 + ["mae", "worst"])
    case.data = pd.DataFrame(columns)
    return case

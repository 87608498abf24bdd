"""Seeded random calls of rsample's and modelr's splitters, compared with live R.

To run any number for each function: `cd tests && python -m compat.rsample.random_splits 200`.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import cvbridge as cb
from cvbridge.bridge import get_shared_session

FUNCTIONS = {
    **dict.fromkeys(
        ("vfold_cv", "group_vfold_cv", "loo_cv", "mc_cv", "bootstraps", "initial_split"), "rsample"
    ),
    **dict.fromkeys(("crossv_kfold", "crossv_mc"), "modelr"),
}
IDENTICAL, BOTH_REFUSE, R_FAILS = ACCEPTED = (
    "identical",
    "refused, where R stops or has no training rows",
    "drawn, where R stops on a stratum of one group",
)
_SCRIPT = Path(__file__).parents[3] / "r_reference" / "record_splitters.R"
_R_CALL = """function(script, ...) {
  source(script, local = TRUE)
  tryCatch(draw_package_splits(...), error = function(error) list(error = conditionMessage(error)))
}"""


class Case(NamedTuple):
    name: str
    data: pd.DataFrame
    arguments: dict
    seed: int
    sampler: str


def generate_strata(random, size):
    labels = ["b", "A", "a", "B", "_x", "10", "9"]
    shares = random.dirichlet(np.full(len(labels), 0.8))
    generators = [
        lambda: random.normal(size=size),
        lambda: random.poisson(random.uniform(0.5, 4), size),
        lambda: random.normal(size=size).round(),
        lambda: random.choice([10, 2, -1, 0.5, 1e5], size),
        lambda: random.random(size) < random.uniform(0.03, 0.5),
        lambda: random.choice(labels, size, p=shares),
        lambda: pd.Categorical(
            random.choice(labels, size, p=shares), [*random.permutation(labels), "unused"]
        ),
    ]
    column = pd.Series(generators[random.integers(len(generators))]())
    if column.dtype != bool and random.random() < 0.25:
        return column.mask(random.random(size) < 0.1)
    return column


def generate_case(name, number):
    random = np.random.default_rng([number, list(FUNCTIONS).index(name)])
    row_count = int(
        random.choice([random.integers(2, 15), random.integers(38, 43), random.integers(15, 260)])
    )
    data, arguments = pd.DataFrame({"s": generate_strata(random, row_count)}), {}
    unit_count = row_count
    if name == "group_vfold_cv":
        groups = random.integers(max(2, row_count // int(random.integers(1, 5))), size=row_count)
        data["s"] = data["s"].iloc[groups].array
        data["g"] = [f"{'gG'[group % 2]}{group}" for group in groups] if number % 2 else groups
        arguments["group"], unit_count = "g", len(set(groups))
    is_near_unit_count = random.random() < 0.25 and unit_count < 60
    fold_count = max(
        2, int(unit_count - random.integers(3) if is_near_unit_count else random.integers(2, 12))
    )
    share = float(random.choice([0.1, 0.2, 0.3, 0.5, 0.7, 0.75, 0.8, 0.9, random.uniform(0.02, 0.98)]))
    times, repeats = int(random.integers(1, 12)), int(random.choice([1, 1, 2, 3]))
    arguments |= {
        "vfold_cv": {"v": fold_count, "repeats": repeats},
        "group_vfold_cv": {"v": fold_count, "repeats": repeats} if number % 5 else {},
        "loo_cv": {},
        "mc_cv": {"prop": share, "times": times},
        "bootstraps": {"times": times, "apparent": number % 4 == 0},
        "initial_split": {"prop": share},
        "crossv_kfold": {"k": fold_count},
        "crossv_mc": {"n": times, "test": share},
    }[name]
    if FUNCTIONS[name] == "rsample" and name != "loo_cv" and random.random() < 0.7:
        arguments |= {"strata": "s", "pool": float(random.choice([0.1, 0.1, 0, 0.05, 0.3]))}
        if name != "group_vfold_cv":
            arguments["breaks"] = int(random.choice([4, 4, 2, 3, 7, 10]))
    return Case(name, data, arguments, number, "Rounding" if number % 3 == 0 else "Rejection")


def draw_splits(case):
    """Return cvbridge's splits as a list, and the uniform that follows them."""
    rng = cb.RRandom(case.seed, case.sampler)
    function = getattr(getattr(cb, FUNCTIONS[case.name]), case.name)
    with warnings.catch_warnings(action="ignore", category=cb.CvbridgeWarning):
        drawn = function(case.data, **case.arguments, rng=rng)
    return [drawn] if case.name == "initial_split" else list(drawn), rng.runif(1)[0]


def compare_with_r(r, case):
    expected = r.call(_R_CALL, _SCRIPT, FUNCTIONS[case.name], *case)
    try:
        splits, next_uniform = draw_splits(case)
    except cb.InputError as error:
        is_unusable = "error" in expected or not expected["trains"]
        return BOTH_REFUSE if is_unusable else f"only cvbridge refuses: {error}"
    if "error" in expected:
        if case.name == "group_vfold_cv" and "Existing data has 1 row" in expected["error"]:
            return R_FAILS
        return f"only R refuses: {expected['error']}"
    checks = {
        "trains": [(split.train_indices + 1).tolist() for split in splits]
        == [list(x) for x in expected["trains"]],
        "tests": [(split.test_indices + 1).tolist() for split in splits]
        == [list(x) for x in expected["tests"]],
        "names": expected["names"] in (None, [split.name for split in splits]),
        "stream": next_uniform == expected["next_uniform"],
    }
    return IDENTICAL if all(checks.values()) else f"differs: {[name for name in checks if not checks[name]]}"


if __name__ == "__main__":
    outcomes = Counter()
    for name in FUNCTIONS:
        for number in range(int(sys.argv[1])):
            case = generate_case(name, number)
            outcome = compare_with_r(get_shared_session(), case)
            if outcome not in ACCEPTED:
                print(name, number, len(case.data), case.arguments, outcome)
            outcomes[name, outcome.partition(":")[0]] += 1
    for (name, outcome), count in sorted(outcomes.items()):
        print(f"{name}: {count} {outcome}")
    sys.exit(any(outcome not in ACCEPTED for _, outcome in outcomes))

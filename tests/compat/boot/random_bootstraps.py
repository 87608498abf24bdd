"""Seeded random calls of `boot` and `boot_ci`, compared with live R.

To run any number for each statistic: `cd tests && python -m compat.boot.random_bootstraps 100`.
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
from cvbridge.core.tolerances import GLM, LEAST_SQUARES, compute_max_relative_error

AGREES, AGREES_EXCEPT_BCA = ACCEPTED = "agree", "agree, apart from a BCa interval that R gets wrong"
_SCRIPT = Path(__file__).parents[3] / "r_reference" / "record_bootstrap.R"
_R_CALL = "function(script, ...) { source(script, local = TRUE); run_bootstrap(...) }"


def compute_sometimes_missing(d, i):
    deviation = np.nan if (i[1] + 1) % 7 == 0 else d["x"][i].std(ddof=1)
    return deviation, np.nan if (i[0] + 1) % 5 == 0 else d["y"][i].mean()


STATISTICS = {
    "mean": lambda d, i: d["x"][i].mean(),
    "mean_and_variance": lambda d, i: (d["x"][i].mean(), d["x"][i].var(ddof=1) / len(i)),
    "median": lambda d, i: np.median(d["x"][i]),
    "ratio": lambda d, i: d["x"][i].sum() / d["y"][i].sum(),
    "sometimes_missing": compute_sometimes_missing,
    "frequency_ratio": lambda d, f: d["x"] @ f / (d["y"] @ f),
    "weighted_ratio": lambda d, w: d["x"] @ w / (d["y"] @ w),
}
MODELS = {"x ~ y + z": None, "x ~ poly(y, 2) + offset(z)": None, "b ~ y + z": "binomial", "k ~ z": "poisson"}


class Case(NamedTuple):
    data: pd.DataFrame
    statistic: str
    arguments: dict
    seed: int
    sampler: str
    conf: float
    index: list
    """From 1, as in R."""
    family: str | None


def generate_case(statistic, number):
    random = np.random.default_rng([number, [*STATISTICS, *MODELS].index(statistic)])
    row_count = int(random.integers(40 if statistic in MODELS else 8, 70))
    x, y, z = random.lognormal(size=row_count), random.uniform(1, 3, row_count), random.normal(size=row_count)
    labels = [10, 2, 3, 1] if number % 2 else ["b", "A", "a", "B"]
    data = pd.DataFrame({"x": x.round(1) if number % 4 == 0 else x, "y": y, "z": z})
    data["s"] = random.choice(labels, row_count, p=[0.5, 0.3, 0.17, 0.03])
    data["b"], data["k"] = random.binomial(1, 0.5, row_count), random.poisson(np.exp(1 + z / 3))
    if statistic in MODELS and number % 5 == 0:
        data.loc[random.integers(row_count, size=2), "z"] = np.nan
    arguments = {"R": int(random.choice([row_count - 1, row_count, random.integers(20, 200), 199]))}
    if statistic in ("frequency_ratio", "weighted_ratio"):
        arguments["stype"] = statistic[0]
    elif random.random() < 0.3:
        arguments["simple"] = True
    # R's weights are wrong in strata of unequal sizes.
    if statistic != "weighted_ratio" and random.random() < 0.5:
        arguments["strata"] = "s"
    index = [1, 2] if statistic in ("mean_and_variance", "sometimes_missing") else [1 + (statistic in MODELS)]
    sampler, conf = (
        "Rounding" if number % 3 == 0 else "Rejection",
        float(random.choice([0.5, 0.8, 0.9, 0.95])),
    )
    return Case(data, statistic, arguments, number, sampler, conf, index, MODELS.get(statistic))


def run_bootstrap(case):
    """Return the counterpart of `run_bootstrap` in record_bootstrap.R."""
    rng = cb.RRandom(case.seed, case.sampler)
    if case.statistic in STATISTICS:
        data, statistic = {name: case.data[name].to_numpy() for name in case.data}, STATISTICS[case.statistic]
    elif case.family:
        data, statistic = case.data, cb.glm(case.statistic, case.data, case.family)
    else:
        data, statistic = case.data, cb.lm(case.statistic, case.data)
    result, intervals = cb.boot(data, statistic, **case.arguments, rng=rng), {}
    for name in ("normal", "basic", "student", "percent", "bca"):
        try:
            interval = cb.boot_ci(result, case.conf, name, [number - 1 for number in case.index])
            intervals[name] = getattr(interval, name)
        except cb.InputError:
            intervals[name] = (np.nan, np.nan)
    fields = {name: getattr(result, name) for name in ("t0", "t", "se", "bias")}
    return {**fields, "next_uniform": rng.runif(1)[0], "intervals": intervals}


def is_r_bca_wrong(case, expected):
    """test_intervals.py checks these cases against the definition instead."""
    column, replicate_count = case.index[0] - 1, case.arguments["R"]
    t0, t = expected["t0"][column], np.array(expected["t"])[:, column]
    uses_regression = replicate_count >= len(case.data) or expected.get("always_uses_regression", False)
    regresses_on_other_samples = uses_regression and case.arguments.get("simple", False)
    regression_fails = uses_regression and replicate_count - np.isnan(t).sum() < len(case.data)
    counts_ties = ((t < t0) & (t >= t0 - 1e-15 * abs(t0))).any()
    return regresses_on_other_samples or regression_fails or counts_ties


def find_differences(case, expected):
    with warnings.catch_warnings(action="ignore", category=cb.CvbridgeWarning):
        actual = run_bootstrap(case)
    pairs = {name: (actual["intervals"][name], limits) for name, limits in expected["intervals"].items()}
    if is_r_bca_wrong(case, expected):
        del pairs["bca"]
    for column, t0 in enumerate(expected["t0"]):
        pairs[f"t0[{column}]"] = actual["t0"][column], t0
        pairs[f"t[{column}]"] = actual["t"][: len(expected["t"]), column], np.array(expected["t"])[:, column]
        pairs[f"se[{column}]"] = actual["se"][column], expected["se"][column]
        pairs[f"mean[{column}]"] = actual["bias"][column] + t0, expected["bias"][column] + t0
    tolerance = GLM if case.family else LEAST_SQUARES
    errors = {name: compute_max_relative_error(*pair).difference for name, pair in pairs.items()}
    differences = {name: error for name, error in errors.items() if error > tolerance}
    return differences if actual["next_uniform"] == expected["next_uniform"] else {"stream": np.inf}


def compare_with_r(r, case):
    expected = r.call(_R_CALL, _SCRIPT, *case[:-2], np.array(case.index), case.family)
    # boot 1.3-28, in Debian's R 4.2, estimates the influence values by regression even when R < n.
    expected["always_uses_regression"] = r.call("function() packageVersion('boot') < '1.3.29'")
    if differences := find_differences(case, expected):
        return f"differs: {differences}"
    return AGREES_EXCEPT_BCA if is_r_bca_wrong(case, expected) else AGREES


if __name__ == "__main__":
    outcomes = Counter()
    for statistic in sys.argv[2:] or [*STATISTICS, *MODELS]:
        for number in range(int(sys.argv[1])):
            case = generate_case(statistic, number)
            outcome = compare_with_r(get_shared_session(), case)
            if outcome not in ACCEPTED:
                print(statistic, number, len(case.data), case.arguments, outcome)
            outcomes[statistic, outcome.partition(":")[0]] += 1
    for (statistic, outcome), count in sorted(outcomes.items()):
        print(f"{statistic}: {count} {outcome}")
    sys.exit(any(outcome not in ACCEPTED for _, outcome in outcomes))

"""Seeded random calls of caret's functions, each checked against live R by `verify`.

For a long run, with counts: python tests/compat/caret/random_caret_cases.py FIRST_SEED ROUND_COUNT [NAME ...]
"""

import itertools
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import cvbridge as cb

SPLITTERS = (
    "create_folds",
    "create_multi_folds",
    "create_data_partition",
    "create_resample",
    "create_time_slices",
    "group_k_fold",
)
METHODS = (
    "lm",
    "glm",
    "glmnet",
    "pls",
    "pcr",
    "leapForward",
    "leapBackward",
    "lmStepAIC",
    "glmStepAIC",
    "knn",
    "estimator",
)
RESAMPLING_METHODS = ("cv", "repeatedcv", "LOOCV", "boot", "LGOCV", "timeslice", "index")
LABELS = ("a", "B", "b", "A", "_z", "10", "2", "Zed")


def create_stream(random):
    return cb.RRandom(int(random.integers(10**6)), "Rounding" if random.random() < 0.15 else "Rejection")


def simulate_outcome(random, row_count):
    """Continuous, tied or nearly constant numbers, or classes with rare, unused and mixed-case levels."""
    kind = random.integers(6)
    if kind == 0:
        return random.normal(size=row_count) * 10.0 ** random.integers(-4, 8)
    if kind == 1:
        return random.permutation(
            np.append(random.integers(0, random.integers(2, 12), row_count - 2), [0, 1])
        )
    if kind == 2:
        return 1000 + random.normal(size=row_count) / 100
    if kind == 3:
        return random.permutation(np.append(random.random(row_count - 2) < 0.3, [True, False]))
    levels = random.choice(LABELS, random.integers(2, 7), replace=False).tolist()
    shares = random.exponential(size=len(levels)) ** 2
    labels = random.permutation([*random.choice(levels, row_count - 2, p=shares / shares.sum()), *levels[:2]])
    return pd.Categorical(labels, levels) if kind == 4 else labels.tolist()


def run_splitter(name, seed):
    random = np.random.default_rng([seed, SPLITTERS.index(name)])
    row_count = int(random.choice([*range(5, 31), 100, 250]))
    y, rng = simulate_outcome(random, row_count), create_stream(random)
    k = int(random.choice([*range(2, 11), row_count - 1, row_count, row_count + 1]))
    times, collation = int(random.choice([1, 2, 10])), str(random.choice(["unicode", "C"], p=[0.8, 0.2]))
    if name == "create_folds":
        return cb.caret.create_folds(y, k, collation=collation, rng=rng)
    if name == "create_multi_folds":
        return cb.caret.create_multi_folds(y, k, times, collation=collation, rng=rng)
    if name == "create_data_partition":
        p, groups = random.choice([0.1, 0.5, 0.7, 0.75, 0.8]), random.choice([None, 1, 3, 8])
        return cb.caret.create_data_partition(y, times, p, groups=groups, collation=collation, rng=rng)
    if name == "create_resample":
        return cb.caret.create_resample(y, times, rng=rng)
    if name == "group_k_fold":
        return cb.caret.group_k_fold(y, max(2, min(k, len(set(y)))), rng=rng)
    window = int(random.integers(1, row_count))
    horizon = int(random.integers(1, row_count - window + 1))
    return cb.caret.create_time_slices(y, window, horizon, bool(random.integers(2)), int(random.integers(4)))


def simulate_data(random, row_count, has_classes):
    """Predictors with ties and mixed-case levels, and an outcome with ties or a rare class."""
    data = pd.DataFrame({
        "a": random.normal(size=row_count),
        "b": random.normal(50, 10, row_count).round(),
        "c": random.integers(0, 5, row_count),
        "g": random.permutation(np.resize(["b", "A", "a"], row_count)),
    })  # fmt: skip
    signal = 0.7 * data["a"] - 0.03 * data["b"] + 0.5 * (data["g"] == "a") + random.normal(size=row_count)
    if random.random() < 0.2:
        data.loc[random.choice(row_count, 2), "g"] = "Rare"
    if has_classes:
        is_event = signal > np.quantile(signal, random.choice([0.5, 0.7, 0.88]))
        data["y"] = pd.Categorical(np.where(is_event, "Yes", "no"), random.permutation(["Yes", "no"]))
    else:
        data["y"] = signal.round(int(random.choice([1, 8])))
    return data


def draw_resampling_options(random, resampling, row_count, is_slow):
    if resampling == "cv":
        return {
            "method": "cv",
            "number": int(random.choice([3, 5] if is_slow else [3, 5, 10, row_count - 1])),
        }
    if resampling == "repeatedcv":
        return {"method": resampling, "number": 3, "repeats": 2}
    if resampling == "timeslice":
        window = {"initial_window": row_count - 12, "horizon": 6, "fixed_window": bool(random.integers(2))}
        return {"method": resampling, "skip": int(random.integers(1, 3)), **window}
    if resampling == "index":
        orders = [random.permutation(row_count) for _ in range(3)]
        index_out = [order[-8:] for order in orders] if random.integers(2) else None
        return {"index": {f"s{3 - i}": order[:-10] for i, order in enumerate(orders)}, "index_out": index_out}
    return {"method": resampling, "number": 4, "p": float(random.choice([0.75, 0.8]))}


def run_train(method, resampling, seed):
    random = np.random.default_rng([seed, METHODS.index(method), RESAMPLING_METHODS.index(resampling)])
    has_classes = method in ("glm", "glmnet", "pls", "glmStepAIC", "estimator") and random.random() < 0.5
    is_slow = method in ("glmnet", "lmStepAIC", "glmStepAIC", "estimator")
    row_count = int(random.integers(20, 26) if resampling == "LOOCV" else random.integers(36, 60)) + (
        30 if has_classes else 0
    )
    data = simulate_data(random, row_count, has_classes)
    options = draw_resampling_options(random, resampling, row_count, is_slow)
    rules = ["best", "tolerance"] if resampling == "LOOCV" else ["best", "oneSE", "tolerance"]
    options["selection_function"] = str(random.choice(rules))
    options["save_predictions"] = str(random.choice(["all", "final", "none"]))
    options["return_resamp"] = str(random.choice(["all", "final"]))
    if has_classes and random.random() < 0.6:
        is_roc_defined = options.get("number", 0) <= 10
        summary = "twoClassSummary" if is_roc_defined and random.random() < 0.7 else "mnLogLoss"
        options |= {"class_probs": True, "summary_function": summary}
    keywords = {"pre_process": [None, ["center", "scale"], ["scale"], ["center"]][random.integers(4)]}
    keywords["tune_length"] = int(random.integers(2, 4))
    if method not in ("pls", "pcr", "knn") and random.random() < 0.25:
        keywords["weights"] = random.integers(1, 4, row_count)
    if method == "estimator":
        from sklearn.linear_model import Ridge
        from sklearn.tree import DecisionTreeClassifier

        method = DecisionTreeClassifier(random_state=0) if has_classes else Ridge()
        keywords["tune_grid"] = {"max_depth": [1, 3]} if has_classes else {"alpha": [30.0, 1.0]}
    formula = str(random.choice(["y ~ .", "y ~ a * c + log(b) + g", "y ~ poly(a, 2) + b + c"]))
    control = cb.caret.train_control(**options)
    return cb.caret.train(formula, data, method, tr_control=control, rng=create_stream(random), **keywords)


def check_case(run, *arguments):
    """Return the outcome of one case, and the report or error behind it."""
    with warnings.catch_warnings(action="ignore", category=cb.CvbridgeWarning):
        try:
            result = run(*arguments)
        except cb.InputError as error:
            return "refused", error
        try:
            verification = cb.verify(result)
        except cb.RError as error:
            return "R stopped", error
    if not verification.ok:
        return "differ", verification
    return "R is wrong" if verification.notes else "agree", verification


if __name__ == "__main__":
    first_seed, round_count = map(int, sys.argv[1:3])
    cases = [(run_splitter, name) for name in SPLITTERS]
    cases += [(run_train, *pair) for pair in itertools.product(METHODS, RESAMPLING_METHODS)]
    counts = Counter()
    for seed, (run, *names) in itertools.product(range(first_seed, first_seed + round_count), cases):
        if sys.argv[3:] and names[0] not in sys.argv[3:]:
            continue
        outcome, detail = check_case(run, *names, seed)
        counts[names[0], outcome] += 1
        if outcome != "agree":
            print(*names, seed, outcome, getattr(detail, "mismatch", None) or str(detail)[:300], flush=True)
    for key, count in sorted(counts.items()):
        print(*key, count)

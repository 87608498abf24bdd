"""Seeded random calls of cv_glmnet against live glmnet.

For the counts over more cases: python tests/compat/glmnet/test_random_parity.py FIRST_SEED STOP_SEED
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import cvbridge as cb
from cvbridge.compat.glmnet.known_r_bugs import list_r_bugs
from cvbridge.compat.glmnet.measures import MEASURE_NAMES

pytestmark = [pytest.mark.r_package("glmnet"), pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]


def generate_response(random, family, link):
    row_count, class_count = link.shape
    if family == "gaussian":
        return link[:, 0] + random.normal(3, size=row_count)
    if family == "poisson":
        return random.poisson(np.exp(link[:, 0] / 2 + 0.5))
    if family == "binomial":
        link, class_count = np.hstack([np.zeros_like(link), link]), 2
    if random.random() < 0.1:
        probabilities = np.exp(link) / np.exp(link).sum(axis=1, keepdims=True)
        return random.multinomial(random.integers(1, 6, row_count), probabilities)
    labels = (link + random.gumbel(size=link.shape)).argmax(axis=1)
    if random.random() < 0.1:
        # A rare last class.
        labels[labels == class_count - 1] = 0
        labels[:6] = class_count - 1
    return labels


def generate_case(seed):
    """Return x, y and the keyword arguments. Every argument and every kind of x occurs in each family."""
    random, family = np.random.default_rng(seed), list(MEASURE_NAMES)[seed % 4]

    def draw_bernoulli(probability):
        return random.random() < probability

    row_count, column_count = int(random.integers(50, 150)), int(random.integers(3, 15))
    if draw_bernoulli(0.12):
        row_count, column_count = int(random.integers(40, 60)), int(random.choice([70, 499, 500, 700]))
    class_count = int(random.integers(3, 5)) if family == "multinomial" else 1
    x = random.normal(size=(row_count, column_count)) + random.normal(size=(row_count, 1)) * random.choice(
        [0, 0.7]
    )
    y = generate_response(random, family, x[:, :3] @ random.normal(0, 0.6, (3, class_count)))
    x = x * np.exp(random.normal(size=column_count)) + random.normal(size=column_count)
    is_sparse = draw_bernoulli(0.15)
    if is_sparse:
        x[random.random(x.shape) < 0.6] = 0
    if draw_bernoulli(0.1):
        x[:, -1] = 3.3
    elif draw_bernoulli(0.05):
        x[:, -1] = x[:, 0]
    optional = {
        "weights": (0.2, random.uniform(0.2, 3, row_count)),
        "offset": (0.15, random.normal(0, 0.4, (row_count, class_count))),
        "alpha": (0.5, random.choice([0, *random.uniform(0.05, 0.95, 3)])),
        "lambda_": (0.12, np.exp(random.uniform(-4, 0, 12))),
        "nlambda": (0.5, int(random.integers(5, 40))),
        "lambda_min_ratio": (0.1, 0.03),
        "standardize": (0.15, False),
        "intercept": (0.15, False),
        "penalty_factor": (0.15, np.append(random.choice([0, 2]), random.uniform(0.3, 3, column_count - 1))),
        "exclude": (0.12, [1]),
        "lower_limits": (0.12, random.choice([0, -0.2, -0.2])),
        "upper_limits": (0.1, 0.3),
        "thresh": (0.1, 1e-10),
        "dfmax": (0.05, 5),
        "type_gaussian": (0.3 if family == "gaussian" else 0, str(random.choice(["naive", "covariance"]))),
        "grouped": (0.15, False),
        "keep": (0.2, True),
    }
    arguments = {
        name: value for name, (probability, value) in optional.items() if draw_bernoulli(probability)
    }
    # Folds of about 2 rows make glmnet drop `grouped`.
    has_tiny_folds = family != "multinomial" and column_count < 20 and draw_bernoulli(0.08)
    arguments |= {
        "family": family,
        "type_measure": str(random.choice(list(MEASURE_NAMES[family]))),
        "nfolds": row_count // 2 if has_tiny_folds else int(random.integers(3, 7)),
    }
    return sparse.csc_array(x) if is_sparse else x, y, arguments


@pytest.mark.parametrize("seed", range(28))
def test_random_case_agrees_with_glmnet(seed):
    x, y, arguments = generate_case(seed)
    verification = cb.verify(cb.cv_glmnet(x, y, rng=cb.RRandom(seed), **arguments))
    assert verification.ok, verification


def classify_outcome(seed):
    x, y, arguments = generate_case(seed)
    try:
        result = cb.cv_glmnet(x, y, rng=cb.RRandom(seed), **arguments)
    except cb.InputError as error:
        return "refused", str(error)
    try:
        verification = cb.verify(result)
    except cb.RError as error:
        return "R stops", str(error)
    if verification.ok and not verification.notes and not verification.unchecked:
        return "agrees", ""
    causes = " / ".join(bug[:40] for bug in list_r_bugs(result))
    return "explained" if verification.ok else "DIFFERS", f"{causes}: {verification.mismatch or ''}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", cb.CvbridgeWarning)
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        outcome, detail = classify_outcome(seed)
        counts[outcome] += 1
        if detail:
            print(seed, outcome, detail, flush=True)
    print(dict(counts))

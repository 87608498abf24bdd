"""`verify` and `audit` of the bootstrap, above all where R's own result is wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]

CARS = load_dataset("datasets", "mtcars")
MPG = CARS["mpg"].to_numpy()
RARE_LEVELS = pd.DataFrame({"g": list("a" + "b" * 12 + "c"), "x": np.arange(14.0), "y": MPG[:14]})
CASES = {
    "simple": (MPG, lambda d, i: d[i].std(), {"simple": True, "strata": CARS["carb"].to_numpy()}),
    "ties": (np.arange(1, 8) / 10, lambda d, i: d[i].mean(), {}),
    "variance": (MPG, lambda d, i: (d[i].mean(), d[i].var() / len(i)), {}),
    "missing replicates": (MPG, lambda d, i: np.nan if i[0] > 20 else d[i].std(), {}),
    "frequencies": (MPG, lambda d, f: np.log(d @ f), {"stype": "f"}),
    "stratified weights": (MPG, lambda d, w: np.log(d @ w), {"stype": "w", "strata": CARS["cyl"].to_numpy()}),
    "subset": (CARS, cb.lm("mpg ~ wt", CARS, subset="cyl > 4", weights="gear"), {}),
    "glm": (CARS, cb.glm("carb ~ hp", CARS, "poisson"), {"strata": "am"}),
    "glm_nb": (CARS, cb.glm_nb("hp ~ wt", CARS), {}),
    "rare levels": (RARE_LEVELS, cb.lm("y ~ x + g", RARE_LEVELS), {}),
}
SCRIPT = """
library(boot)
set.seed(1)
means <- boot(mtcars$wt, function(x, i) sd(x[i]), 40, simple = TRUE)
boot.ci(means, 0.5, "bca")
boot(1:6, function(x, i) sum(x[i]), 5, strata = rep(c("a", "b"), 3))
slopes <- boot(mtcars, function(d, i) lm(wt ~ hp, d[i, ])$coefficients, 40)
boot.ci(slopes, 0.5)
boot(mtcars$wt, function(x, i) mean(x[i]), 5, sim = "balanced")
boot(mtcars$wt, function(x, i) mean(x[i]) + runif(1), 5)
boot.ci(means, 0.5, "perc", h = log)
"""


@pytest.mark.parametrize("name", CASES)
def test_verify_confirms_replicates_and_intervals(name):
    data, statistic, options = CASES[name]
    result = cb.boot(data, statistic, 40, rng=cb.RRandom(1), **options)
    assert cb.verify(result).ok
    index = 0 if callable(statistic) else 1
    intervals = cb.boot_ci(result, 0.5, index=(0, 1) if name == "variance" else index)
    assert cb.verify(intervals).ok
    assert not cb.verify(replace(intervals, bca=(intervals.bca[0], intervals.bca[1] * 1.00001))).ok


def test_verify_rejects_nan_where_r_has_full_rank():
    result = cb.boot(CARS, cb.lm("mpg ~ wt", CARS), 5, rng=cb.RRandom(1))
    t = result.t.copy()
    t[2, 1] = np.nan
    assert not cb.verify(replace(result, t=t)).ok


def test_audit_explains_r_bugs_and_lists_unsupported_calls(tmp_path):
    script = tmp_path / "analysis.R"
    script.write_text(SCRIPT)
    statuses = [finding.status for finding in cb.audit(script).calls]
    assert statuses == [
        "agree",
        "r_wrong",
        "r_wrong",
        "agree",
        "r_wrong",
        "unchecked",
        "unchecked",
        "unchecked",
    ]

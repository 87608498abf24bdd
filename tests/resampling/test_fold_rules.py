"""Each fold rule draws R's folds and leaves the stream where R leaves it."""

import json
from pathlib import Path

import numpy as np
import pytest
from r_answers import SCRIPTS

import cvbridge as cb
from cvbridge.resampling import fold_rules
from cvbridge.resampling.learner import MatrixRows

pytestmark = pytest.mark.filterwarnings("ignore:K has been set")

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())["folds"]
LIVE = ["v_fold", "validation", "boot", "pls", "daag_binary", pytest.param("daag", marks=pytest.mark.daag)]


def assert_same_draws(rule, cases):
    assert len(cases) == 6
    for case in cases:
        n, k = int(case["n"]), int(case["k"])
        rng = cb.RRandom(n + k, case["sampler"])
        assert getattr(cb.Folds, rule)(k).draw_splits(MatrixRows(range(n)), rng).labels.tolist() == list(
            case["labels"]
        )
        assert rng.runif(1)[0] == case["next_uniform"]


@pytest.mark.parametrize("rule", RECORDED)
def test_recorded(rule):
    assert_same_draws(rule, RECORDED[rule])


@pytest.mark.parametrize("rule", LIVE)
def test_live(r, rule):
    code = "function(script, rule) { source(script, local = TRUE); record_folds(rule)[[rule]] }"
    assert_same_draws(rule, r.call(code, SCRIPTS / "record_cv.R", rule))


def test_boot_fold_count_is_nearest_candidate():
    for n in range(2, 120):
        candidates = np.round(n / np.arange(1, n // 2 + 1))
        for k in range(2, n + 1):
            assert fold_rules.compute_boot_fold_count(n, k) == candidates[np.abs(candidates - k).argmin()], (
                n,
                k,
            )


def test_boot_rule_warns_when_it_changes_k():
    with pytest.warns(cb.CvbridgeWarning, match="K has been set to 8"):
        cb.Folds.boot(7).draw_splits(MatrixRows(range(30)), cb.RRandom(1))

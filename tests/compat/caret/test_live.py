"""Live caret: seeded random cases, the cases where caret is wrong, and an audited script."""

import numpy as np
import pytest
from compat.caret.random_caret_cases import (
    METHODS,
    RESAMPLING_METHODS,
    SPLITTERS,
    check_case,
    run_splitter,
    run_train,
)
from r_answers import load_dataset

import cvbridge as cb

pytestmark = pytest.mark.r_package("caret", "glmnet", "leaps", "pls")

THREE_FOLDS = cb.caret.train_control("cv", 3)


@pytest.mark.parametrize("name", SPLITTERS)
def test_random_splits_agree(name):
    for seed in range(3, 8):
        outcome, detail = check_case(run_splitter, name, seed)
        assert outcome == "agree", detail


# random_caret_cases.py runs every pair. Here each model takes one resampling method, and all of those occur.
@pytest.mark.parametrize(
    ("method", "resampling"),
    list(zip(METHODS, RESAMPLING_METHODS[2:] + RESAMPLING_METHODS[3:] + ("cv",) * 2, strict=True)),
)
def test_random_train_agrees(method, resampling):
    outcome, detail = check_case(run_train, method, resampling, 0)
    assert outcome == "agree", detail


@pytest.mark.parametrize(
    ("formula", "method", "keywords", "cause"),
    [
        ("carb ~ wt + offset(log(hp)) - 1", "glm", {"family": "poisson", "pre_process": "center"}, "offset"),
        ("mpg ~ factor(carb) + wt + hp", "leapForward", {"tune_length": 2}, "dependent columns"),
        ("mpg ~ wt + I(2 * wt) + hp", "pls", {"tune_grid": {"ncomp": 3}}, "exceeds the rank"),
        (
            "carb ~ wt + hp",
            "glmnet",
            {"family": "poisson", "tune_grid": {"alpha": 1, "lambda": [0.1, 0.2]}},
            "log scale",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*ignores -1")
def test_verify_confirms_result_where_caret_is_wrong(formula, method, keywords, cause):
    with pytest.warns(cb.CvbridgeWarning, match=cause):
        result = cb.caret.train(
            formula,
            load_dataset("datasets", "mtcars"),
            method,
            tr_control=THREE_FOLDS,
            rng=cb.RRandom(1),
            **keywords,
        )
    verification = cb.verify(result)
    assert verification.ok, verification
    assert "caret::train is wrong here" in verification.notes[0]


def test_verify_takes_custom_summary_function_and_outside_variable():
    def compute_row_bias(data, lev, model):
        return {"Bias": np.mean((data["pred"] - data["obs"]) * data["rowIndex"])}

    control = cb.caret.train_control("cv", 3, summary_function=compute_row_bias)
    assert cb.verify(
        cb.caret.train(
            "mpg ~ poly(wt, d)",
            load_dataset("datasets", "mtcars"),
            "lm",
            env={"d": 2},
            tr_control=control,
            rng=cb.RRandom(1),
        )
    ).ok


def test_audit_classifies_each_train_call(tmp_path):
    script = tmp_path / "script.R"
    script.write_text(
        """
        suppressMessages(library(caret))
        set.seed(1)
        folds <- trainControl("cv", 3)
        a <- train(mpg ~ wt, mtcars, method = "lm", weights = carb,
                   trControl = trainControl(index = createFolds(mtcars$mpg, 2)))
        b <- train(mpg ~ wt + offset(qsec), mtcars, method = "lm", trControl = folds)
        c <- train(mpg ~ wt + hp + qsec + drat, mtcars, method = "leapSeq", trControl = folds)
        """
    )
    findings = cb.audit(script).calls
    assert [finding.status for finding in findings] == ["agree", "r_wrong", "unchecked"]
    assert "'leapForward'" in findings[2].explanation

"""`audit` of calls of regsubsets, step and plsr that R gets wrong or that cvbridge cannot replay."""

import pytest

import cvbridge as cb

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]

CALLS = {
    "leaps::regsubsets(mpg ~ wt + hp + drat + offset(qsec), mtcars)": ("r_wrong", "ignores the offset"),
    "leaps::regsubsets(mtcars[2:4], mtcars$mpg, mtcars$carb, intercept = FALSE)": (
        "r_wrong",
        "null deviance",
    ),
    "leaps::regsubsets(mpg ~ ., mtcars, nbest = 2)": ("unchecked", "nbest=2"),
    "leaps::regsubsets(mpg ~ ., mtcars, force.out = 'wt')": ("unchecked", "force.out"),
    "step(weighted, trace = 0)": ("r_wrong", "zero weight"),
    "pls::plsr(mpg ~ poly(hp, 2) + wt, data = mtcars, validation = 'LOO')": ("r_wrong", "from all rows"),
}


def test_known_bugs_and_unsupported_arguments_are_reported(tmp_path):
    script = tmp_path / "selection.R"
    lines = [
        "weighted <- lm(mpg ~ wt + drat, mtcars, weights = carb - 1)",
        *(f"x <- {call}" for call in CALLS),
    ]
    script.write_text("\n".join(lines))
    findings = cb.audit(script).calls[1:]
    for finding, (status, cause) in zip(findings, CALLS.values(), strict=True):
        assert finding.status == status, finding
        assert cause in finding.explanation

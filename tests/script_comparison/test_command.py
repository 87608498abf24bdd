"""`cvbridge compare` on an R script and its port."""

import json
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

from cvbridge.cli import main
from cvbridge.script_comparison.r_script import RVariable
from cvbridge.script_comparison.report import ScriptComparison
from cvbridge.script_comparison.variables import ComparisonRequest, compare_namespace

R_SCRIPT = """
d <- data.frame(x = 1:8, y = c(2, 4, 5, 4, 8, 9, 7, 12))
cv.error <- numeric(2)
for (i in 1:2) {
  fit <- glm(y ~ poly(x, i), data = d)
  set.seed(1)
  result <- boot::cv.glm(d, fit, K = 4)
  cv.error[i] <- result$delta[1]
}
lambda <- 0.5
removed <- 1
rm(removed)
square <- function(x) x^2
only.r <- "a"
"""
PORT = """
import pandas as pd
import cvbridge as cb
d = pd.DataFrame({"x": range(1, 9), "y": [2, 4, 5, 4, 8, 9, 7, 12]})
cv_error = []
for i in range(2):
    fit = cb.glm(f"y ~ poly(x, i)", d, env={"i": i + 1})
    cb.set_seed(1)
    result = cb.cv_glm(d, fit, K=4)
    cv_error.append(result.delta[0])
if __name__ == "__main__":
    lambda_ = 0.5
removed = 2
square = lambda x: x**2
"""


@pytest.fixture
def run_compare(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(r_code, python_code, *options, script="script.R"):
        Path(script).write_text(r_code)
        Path("port.py").write_text(python_code)
        return CliRunner().invoke(main, ["compare", script, "port.py", *options])

    return run


def get_statuses(report):
    return {variable["r_name"]: variable["status"] for variable in report["variables"]}


@pytest.mark.live
def test_correct_port_agrees(run_compare):
    result = run_compare(R_SCRIPT, PORT, "--json")
    report = json.loads(result.stdout)
    agreeing = dict.fromkeys(["d", "cv.error", "fit", "result", "lambda"], "agree")
    assert get_statuses(report) == {**agreeing, "i": "ignored"}
    assert (result.exit_code, report["r_only"], report["python_only"]) == (0, ["only.r"], ["removed"])


@pytest.mark.live
def test_perturbed_value_exits_1_with_junit_failure(run_compare):
    result = run_compare(
        "x <- c(1e6, 1e-5); y <- 1; z <- 1; quit()",
        "x, y, z = [1e6, 1.0000001e-5], 1, 2",
        *("--junit", "report.xml", "--ignore", "z"),
    )
    assert result.exit_code == 1
    assert "x[1] is 1.0000001e-05, expected 1e-05" in result.stdout
    cases = ElementTree.parse("report.xml").iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "x": "failure",
        "y": "system-out",
        "z": "skipped",
    }


@pytest.mark.live
@pytest.mark.parametrize(
    ("r_code", "python_code", "statuses", "messages"),
    [
        ("x <- 1\nstop('no')", "x = 1\n1 / 0", {"x": "agree"}, ["status 1", "raised ZeroDivisionError"]),
        ("x <- 1\ntools::pskill(Sys.getpid(), 9)", "x = 1", {"x": "agree"}, ["R crashed"]),
    ],
    ids=["errors", "crash"],
)
def test_incomplete_comparison_exits_2(run_compare, r_code, python_code, statuses, messages):
    result = run_compare(r_code, python_code, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"], get_statuses(report)) == (2, False, statuses)
    assert [message for message in messages if message not in report["failure"]] == []


@pytest.mark.parametrize(
    ("namespace", "message"),
    [
        ({"z": 1}, "Nothing was compared"),
        ({"empty": None}, "Nothing was compared"),
        ({"ignored": 1}, "Nothing was compared"),
        ({"x": 1, "y": object()}, "1 in agreement, 1 not checked"),
    ],
)
def test_empty_or_unchecked_comparison_is_not_a_pass(namespace, message):
    r_variables = [RVariable(name, "data", 1.0) for name in ("x", "y", "ignored")]
    r_variables.append(RVariable("empty", "data", None))
    comparison = compare_namespace(
        namespace, ComparisonRequest(r_variables, {"ignored": "Ignored."}, 1e-8, 0)
    )
    report = ScriptComparison("script.R", "port.py", *comparison, failures=(), interrupted=False)
    assert report.exit_status == 2
    assert message in repr(report)
    assert ElementTree.fromstring(report.to_junit()).find("testsuite").get("errors") == "1"


@pytest.mark.live
def test_timeout_terminates_both_scripts(run_compare):
    children = set(psutil.Process().children(recursive=True))
    result = run_compare("Sys.sleep(600)", "import time; time.sleep(600)", "--timeout", "0.2")
    assert result.exit_code == 2
    assert result.stdout.count("stopped after 0.2 seconds") == 2
    assert set(psutil.Process().children(recursive=True)) <= children


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--rtol", "-1"], "rtol must not be negative"), (["--junit", "port.py"], "--junit names the script")],
)
def test_invalid_option_is_rejected_before_scripts_run(run_compare, options, message):
    result = run_compare("x <- 1", "x = 1", *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert Path("port.py").read_text() == "x = 1"


@pytest.mark.live
@pytest.mark.r_package("knitr")
def test_document_keeps_variables_of_finished_chunks(run_compare, tmp_path):
    chunks = [
        ("", "for (i in 1:2) x <- i; plot(x)"),
        (", eval=FALSE", "x <- 5"),
        ("", "tools::pskill(Sys.getpid(), 9)"),
    ]
    document = "".join(f"Text\n\n```{{r{options}}}\n{code}\n```\n" for options, code in chunks)
    result = run_compare(document, "x, i = 2, 1", "--json", script="report.Rmd")
    assert (result.exit_code, get_statuses(json.loads(result.stdout))) == (2, {"x": "agree", "i": "ignored"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["port.py", "report.Rmd"]


@pytest.mark.live
@pytest.mark.r_package("caret")
def test_caret_results_are_compared_and_control_is_ignored(run_compare):
    script = """control <- caret::trainControl("LOOCV")
    same <- other <- caret::train(dist ~ speed, cars[1:4, ], method = "lm", trControl = control)"""
    port = """import cvbridge as cb
control = cb.caret.train_control("LOOCV")
same, other = (
    cb.caret.train("y ~ x", {"x": [4, 4, 7, 7], "y": [2, 10, 4, last]}, "lm", tr_control=control)
    for last in (22, 22.001)
)"""
    statuses = get_statuses(json.loads(run_compare(script, port, "--json").stdout))
    assert statuses == {"control": "ignored", "same": "agree", "other": "differ"}


@pytest.mark.live
@pytest.mark.r_package("glmnet", "pls")
def test_coefficients_and_interval_limits_are_compared(run_compare):
    script = """d <- data.frame(u = 1:6, v = c(3, 1, 4, 1, 5, 9), y = c(2, 7, 1, 8, 2, 8))
    same.pls <- other.pls <- pls::plsr(y ~ u + v, 1, data = d, scale = TRUE)
    same.path <- other.path <- glmnet::glmnet(as.matrix(d[1:2]), d$y, alpha = 0, lambda = c(2, 1))
    classes <- glmnet::glmnet(as.matrix(d[1:2]), rep(1:3, 2), "multinomial", lambda = c(0.2, 0.1))
    set.seed(1)
    ci <- boot::boot.ci(boot::boot(d$y, function(y, i) mean(y[i]), 99), type = c("norm", "perc"))"""
    port = """import pandas as pd, cvbridge as cb
d = pd.DataFrame({"u": range(1, 7), "v": [3, 1, 4, 1, 5, 9], "y": [2, 7, 1, 8, 2, 8]})
frames = d, d.assign(v=d.v * 1.001)
same_pls, other_pls = (cb.pls("y ~ u + v", frame, ncomp=1, scale=True) for frame in frames)
same_path, other_path = (cb.glmnet("y ~ .", frame, alpha=0, lambda_=[2, 1]) for frame in frames)
classes = cb.glmnet(d[["u", "v"]], [1, 2, 3] * 2, "multinomial", lambda_=[0.2, 0.1])
cb.set_seed(1)
ci = cb.boot_ci(cb.boot(d.y.to_numpy(), lambda y, i: y[i].mean(), 99), type=["norm", "perc"])"""
    statuses = get_statuses(json.loads(run_compare(script, port, "--json").stdout))
    agreeing = dict.fromkeys(["d", "same.pls", "same.path", "classes", "ci"], "agree")
    assert statuses == {**agreeing, "other.pls": "differ", "other.path": "differ"}

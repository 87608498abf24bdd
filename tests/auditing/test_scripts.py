"""Whole scripts: every call is captured, located and classified, and the emitted Python runs without R."""

import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import cvbridge as cb
from cvbridge.bridge import find_r, session

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")]
ANNOTATED = ["pitfalls", "differences", pytest.param("daag", marks=pytest.mark.daag)]


def find_comments(script, pattern):
    lines = enumerate(script.read_text().splitlines(), 1)
    return [(number, match[1]) for number, line in lines if (match := re.search(f". # {pattern}", line))]


def select_resampling_calls(result):
    return [call for call in result.calls if call.location.function not in ("lm", "glm")]


def test_common_call_styles_agree_and_are_located(audit_example):
    result, script, *_ = audit_example("everyday")
    assert (result.exit_status, result.ok) == (0, True), result
    expected = [(line,) for line, count in find_comments(script, r"calls: (\d)") for _ in range(int(count))]
    assert [call.location.lines for call in select_resampling_calls(result)] == expected
    assert all(call.r_seconds > 0 and call.python_seconds > 0 for call in result.calls)


def test_equivalent_code_seeds_once_for_loop(audit_example):
    first, second, *_ = select_resampling_calls(audit_example("everyday").result)
    code = 'fit = cb.glm("mpg ~ poly(hp, i)", data, env={{"i": {}}})\ncb.cv_glm(data, fit, K=8)'
    assert (first.code, second.code) == ("cb.set_seed(17)\n" + code.format(1), code.format(2))


def test_report_groups_calls_by_line_and_states_scope(audit_example):
    report = repr(audit_example("everyday").result)
    assert report.count("line 10: cv.glm(cars, fit, K = 8)\n  Python and R agree: 3 of 3 calls") == 1
    assert "R computed cost, which must be ported by hand." in report
    assert "\nScope: " in report


@pytest.mark.parametrize("name", ["everyday", pytest.param("daag", marks=pytest.mark.daag)])
def test_output_and_stream_equal_those_of_rscript(audit_example, name, tmp_path, monkeypatch):
    _, script, directory, stdout = audit_example(name)
    monkeypatch.chdir(tmp_path)
    plain = find_r().run_script(script, str(script.parents[2] / "datasets" / "small.csv"))
    assert (plain.returncode, plain.stdout) == (0, stdout)
    assert (directory / "Rplots.pdf").exists()


@pytest.mark.parametrize("name", ANNOTATED)
def test_known_r_bugs_are_explained_with_correct_figure(audit_example, name):
    result, script, *_ = audit_example(name)
    calls, expected = (
        select_resampling_calls(result),
        find_comments(script, "((agree|differ|r_wrong|unchecked).*)"),
    )
    assert [call.location.lines for call in calls] == [(line,) for line, _ in expected]
    for call, (_, comment) in zip(calls, expected, strict=True):
        status, phrase, figure = [*map(str.strip, comment.split(";")), "", ""][:3]
        assert call.status == status, call
        assert phrase in call.explanation
        if figure:
            assert next(iter(call.python.values())) == pytest.approx(float(figure), abs=1e-9)
    assert (result.failure, result.exit_status) == (None, {"pitfalls": 2, "differences": 2, "daag": 1}[name])


def test_json_and_junit_have_every_call(audit_example):
    result = audit_example("pitfalls").result
    calls = json.loads(json.dumps(result.to_dict(), allow_nan=False))["calls"]
    assert (calls[0]["line"], calls[0]["call"]) == (4, "cv.glm(d, glm(d$y ~ d$x))")
    assert calls[0]["r"]["delta"] == pytest.approx(26.00455322)
    statuses = [call["status"] for call in calls]
    assert result.to_frame()["status"].tolist() == statuses
    (suite,) = ElementTree.fromstring(result.to_junit().encode())
    tags = {"agree": "system-out", "r_wrong": "failure", "unchecked": "error"}
    assert [case[0].tag for case in suite] == [tags[status] for status in statuses]
    counts = [int(suite.get(name)) for name in ("tests", "failures", "errors")]
    assert counts == [len(calls), statuses.count("r_wrong"), statuses.count("unchecked")]


def test_emitted_script_and_tests_run_without_r(audit_example, tmp_path):
    result = audit_example("everyday").result
    code = (
        "import runpy, sys, pytest; runpy.run_path(sys.argv[1], run_name='__main__'); "
        "sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', sys.argv[2]]) or 'rpy2' in sys.modules)"
    )
    without_r = os.environ | {"CVBRIDGE_R_PREFIX": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-c", code, *result.emitted[:2]]
    process = subprocess.run(command, env=without_r, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert f"{len(result.calls) - 2} passed, 2 skipped" in process.stdout
    assert f"{result.calls[1].r['delta']:.7g}" in process.stdout
    assert "penalty, K = 2)\nNOT RUN: The R function cost must be ported" in process.stdout
    assert 'cb.r_cost("mean((p > cut) != y)", ["y", "p"], env={"cut": cut})' in result.emitted[0].read_text()


@pytest.mark.parametrize("name", ANNOTATED)
def test_emitted_tests_fail_only_for_unchecked_or_different_calls(
    audit_example, run_emitted_tests, name, monkeypatch
):
    result = audit_example(name).result
    monkeypatch.setattr(session, "_SHARED_SESSION", None)
    failed = {name for name, outcome in run_emitted_tests(result).items() if outcome != "passed"}
    assert failed == {
        f"test_{c.location.function.replace('.', '_')}_line_{c.location}"
        for c in result.calls
        if c.status in ("unchecked", "differ")
    }


def test_emitted_tests_detect_other_folds(audit_example, run_emitted_tests, monkeypatch):
    result = audit_example("everyday").result
    monkeypatch.setattr(cb.RRandom, "from_random_seed", lambda _: cb.RRandom(1))
    outcomes = run_emitted_tests(result)
    assert (outcomes["test_glm_line_9"], outcomes["test_cv_glm_line_10"]) == ("passed", "failed")

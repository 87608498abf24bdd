"""The examples in the README, the manual and the docstrings all run, and print what they claim."""

import doctest
import importlib
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import cvbridge

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = ROOT / "examples"
MIGRATION_PAGE = ROOT / "docs" / "migration.md"
BLOCK = re.compile(
    r"(<!-- needs R -->\n)?^```(python|r)\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", re.M | re.S
)
PACKAGE = Path(cvbridge.__file__).parent


def find_code_blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(bool(needs_r), code, expected) for needs_r, kind, code, expected in found if kind == language]


def iter_page_params():
    for page in PAGES:
        needs = {needs_r for needs_r, _, _ in find_code_blocks(page, "python")}
        if False in needs:
            yield pytest.param(page, False, id=page.name)
        if True in needs:
            yield pytest.param(page, True, id=f"{page.name} with R", marks=pytest.mark.live)


def split_lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
@pytest.mark.parametrize(("page", "with_r"), list(iter_page_params()))
def test_python_examples(page, with_r, tmp_path, monkeypatch, capsys):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for needs_r, code, expected in find_code_blocks(page, "python"):
        if with_r or not needs_r:
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
            assert not expected or split_lines(printed) == split_lines(expected)


def test_readme_r_example(r):
    _, code, expected = find_code_blocks(PAGES[0], "r")[0]
    printed = r.call(
        "function(code) I(capture.output(source(exprs = parse(text = code), print.eval = TRUE)))", code
    )
    assert list(printed) == split_lines(expected)


@pytest.mark.parametrize("name", ["hitters.Rmd", "hitters.py"])
def test_migration_page_quotes_the_example_files(name):
    assert (EXAMPLES / name).read_text(encoding="utf-8") in MIGRATION_PAGE.read_text(encoding="utf-8")


@pytest.mark.r_package("glmnet", "ISLR", "knitr")
def test_migration_page_shows_the_audit_and_its_tests_pass(tmp_path):
    report = cvbridge.audit(shutil.copy(EXAMPLES / "hitters.Rmd", tmp_path), emit=tmp_path / "port")
    printed_lines = split_lines(re.sub(r"  \(\S+ s\)", "", str(report)))
    excerpt = re.search(r"```text\n(line .*?)```", MIGRATION_PAGE.read_text(encoding="utf-8"), re.S)[1]
    assert [line for line in split_lines(excerpt) if line not in printed_lines] == []
    command = [sys.executable, "-m", "pytest", "-q", "port"]
    assert "9 passed in" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def iter_modules_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        if re.search(r"^ *>>> ", path.read_text(encoding="utf-8"), re.M):
            name = get_module_name(path)
            needs_r = ".bridge." in name or re.search(r">>> .*eval_r\(", path.read_text(encoding="utf-8"))
            yield pytest.param(name, marks=[pytest.mark.live] if needs_r else [])


@pytest.mark.parametrize("name", list(iter_modules_with_examples()))
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted > failed == 0


def test_signatures_can_be_inspected():
    """`inspect.signature` evaluates annotations, so those that only type checkers understand need quotes."""
    # The bridge's modules start R, and the command line's are not for import.
    paths = [
        path
        for path in PACKAGE.rglob("[!_]*.py")
        if not {"bridge", "cli"} & {*path.relative_to(PACKAGE).parts}
    ]
    modules = [importlib.import_module(get_module_name(path)) for path in paths]
    items = [
        item for m in modules for item in vars(m).values() if getattr(item, "__module__", "") == m.__name__
    ]
    items += [member for owner in filter(inspect.isclass, items) for member in vars(owner).values()]
    functions = filter(inspect.isfunction, (getattr(item, "fget", item) for item in items))
    signatures = {function.__qualname__: inspect.signature(function) for function in functions}
    assert {"cv_glm", "LinearTruth.__init__", "Fit.index", "Selection.plot"} <= signatures.keys()

"""Every public name has a complete NumPy-style docstring and an entry in the API reference."""

import doctest
import inspect
import math
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

import griffe
import pytest

import cvbridge as cb
from cvbridge.core.results import Result

ROOT = Path(__file__).parents[1]
SITE = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))["project"]
METHOD_PATTERNS = SITE["plugins"]["mkdocstrings"]["handlers"]["python"]["options"]["filters"]

NAMESPACES = [cb, *filter(inspect.ismodule, (getattr(cb, name) for name in cb.__all__))]
EXPORTS = {
    f"{namespace.__name__}.{name}": getattr(namespace, name)
    for namespace in NAMESPACES
    for name in namespace.__all__
    if callable(getattr(namespace, name))
}
FUNCTIONS = {name: item for name, item in EXPORTS.items() if not inspect.isclass(item)}
CLASSES = {
    name: item for name, item in EXPORTS.items() if inspect.isclass(item) and not issubclass(item, Exception)
}
# The other classes are only returned, so their constructors are not public.
CONSTRUCTORS = {"cvbridge.LinearTruth": cb.LinearTruth, "cvbridge.RRandom": cb.RRandom}
METHODS = {
    method.__qualname__: method
    for owner in CLASSES.values()
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if any(re.search(pattern, name) for pattern in METHOD_PATTERNS)
}
CALLABLES = FUNCTIONS | CONSTRUCTORS | METHODS
NEVER_RAISES = {"cvbridge.get_random_seed", "cvbridge.lecture.worked_example"}


def parse_sections(item):
    docstring = griffe.Docstring(inspect.getdoc(item) or "")
    return {section.kind.value: section.value for section in docstring.parse("numpy", warnings=False)}


def get_parameters(item):
    return [parameter for name, parameter in inspect.signature(item).parameters.items() if name != "self"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_has_every_section(name):
    required = {"text", "examples"}
    if inspect.signature(FUNCTIONS[name]).return_annotation is not None:
        required.add("returns")
    if name not in NEVER_RAISES:
        required.add("raises")
    assert required - parse_sections(FUNCTIONS[name]).keys() == set()


@pytest.mark.parametrize("name", CLASSES)
def test_class_has_attributes_and_an_example(name):
    sections = parse_sections(CLASSES[name])
    assert "examples" in sections
    # A subclass may refer to its base class's attributes. Folds has only methods.
    bases = [base for base in CLASSES[name].__mro__ if base in CLASSES.values()]
    assert name == "cvbridge.Folds" or any("attributes" in parse_sections(base) for base in bases)


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_are_documented_with_types(name):
    sections = parse_sections(CALLABLES[name])
    documented = sections.get("parameters", [])
    assert "text" in sections
    assert sorted(entry.name.lstrip("*") for entry in documented) == sorted(
        parameter.name for parameter in get_parameters(CALLABLES[name])
    )
    assert [entry.name for entry in documented if not entry.annotation and "**" not in entry.name] == []


@pytest.mark.parametrize("name", CALLABLES)
def test_documented_defaults_equal_the_signature(name):
    """griffe takes the first of ``{"a", "b"}`` as the default. For None, write ``one of {...}, optional``."""
    defaults = {parameter.name: parameter.default for parameter in get_parameters(CALLABLES[name])}
    namespace = {"inf": math.inf, "default_summary": cb.caret.default_summary}
    for entry in parse_sections(CALLABLES[name]).get("parameters", []):
        if entry.default is not None:
            assert (entry.name, eval(entry.default, namespace)) == (entry.name, defaults[entry.name])


def test_docstrings_parse_without_warnings(caplog):
    """The site's strict build prints these warnings, but does not fail on them."""
    for item in (EXPORTS | METHODS).values():
        griffe.Docstring(inspect.getdoc(item)).parse("numpy", warn_missing_types=False)
    assert caplog.messages == []


def test_no_named_parameter_is_typed_any():
    untyped = [
        f"{name}({parameter.name})"
        for name, item in CALLABLES.items()
        for parameter in get_parameters(item)
        if parameter.kind != parameter.VAR_KEYWORD
        and parameter.annotation in (Any, Any | None, parameter.empty)
    ]
    assert untyped == []


def test_returned_result_classes_are_exported():
    annotations = [inspect.signature(item).return_annotation for item in CALLABLES.values()]
    types = [member for annotation in annotations for member in (annotation, *get_args(annotation))]
    results = {member for member in filter(inspect.isclass, types) if issubclass(member, Result)}
    assert cb.CvGlm in results
    assert results - set(CLASSES.values()) == set()


def test_reference_lists_each_export_once():
    text = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    listed = [EXPORTS[name] for name in re.findall(r"^::: (\S+)", text, re.M)]
    assert {name for name, item in EXPORTS.items() if listed.count(item) != 1} == set()


def test_navigation_lists_each_page_once():
    listed = re.findall(r"[\w/-]+\.md", str(SITE["nav"]))
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert sorted(listed) == sorted(pages)


def test_relative_links_stay_inside_the_site():
    """The strict build checks links to pages and images, but not those to other files."""
    outside = [
        f"{page.name}: {target}"
        for page in (ROOT / "docs").rglob("*.md")
        for target in re.findall(r"\]\((\.\./[^)]+)\)", page.read_text(encoding="utf-8"))
        if not (page.parent / target).resolve().is_relative_to((ROOT / "docs").resolve())
    ]
    assert outside == []


# install_r downloads R. Diagnosis has doctor's example. tests/interop/in_r_process.py runs the other two.
NOT_RUN = {"cvbridge.install_r", "cvbridge.Diagnosis", "cvbridge.stream_from_r", "cvbridge.stream_to_r"}
SKIP_DIRECTIVE = "# doctest: +SKIP"


@pytest.mark.live
@pytest.mark.parametrize(
    "name", [name for name, item in EXPORTS.items() if SKIP_DIRECTIVE in item.__doc__ and name not in NOT_RUN]
)
def test_example_that_needs_r(name, tmp_path, monkeypatch):
    """These examples are marked as skipped, so that the rest of their module runs without R."""
    monkeypatch.chdir(tmp_path)
    item = EXPORTS[name]
    text = item.__doc__.replace(SKIP_DIRECTIVE, "")
    example = doctest.DocTestParser().get_doctest(text, vars(inspect.getmodule(item)), name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0

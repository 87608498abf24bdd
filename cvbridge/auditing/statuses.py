"""The status of a check, and how a set of them becomes an exit status, a summary and JUnit XML."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple
from xml.etree import ElementTree

type Status = Literal["agree", "differ", "r_wrong", "unchecked", "ignored"]

_LABELS: dict[Status, str] = {
    "agree": "in agreement",
    "differ": "different",
    "r_wrong": "wrong in R",
    "unchecked": "not checked",
    "ignored": "ignored",
}
_JUNIT_TAGS = {"differ": "failure", "r_wrong": "failure", "unchecked": "error", "ignored": "skipped"}


class JUnitCase(NamedTuple):
    name: str
    status: Status
    message: str
    details: str
    seconds: float | None = None


def compute_exit_status(statuses: Iterable[Status], has_errors: bool) -> int:
    """Return 2 after an error or if anything or everything is unchecked, else 1 for a mismatch, else 0."""
    distinct = set(statuses) - {"ignored"}
    if has_errors or not distinct or "unchecked" in distinct:
        return 2
    return 0 if distinct == {"agree"} else 1


def escape_controls(text: str) -> str:
    """XML cannot hold control characters, and a terminal would execute them."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def format_status_counts(statuses: Iterable[Status]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]:,} {label}" for status, label in _LABELS.items() if counts[status])


def format_junit(suite_name: str, cases: Iterable[JUnitCase]) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=escape_controls(suite_name))
    for case in cases:
        names = {"classname": suite.attrib["name"], "name": escape_controls(case.name)}
        element = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds or 0:.3f}")
        tag = _JUNIT_TAGS.get(case.status)
        attributes = {"message": escape_controls(case.message)} if tag else {}
        ElementTree.SubElement(element, tag or "system-out", attributes).text = escape_controls(case.details)
    totals = {f"{tag}s": str(len(suite.findall(f"*/{tag}"))) for tag in ("failure", "error")}
    suite.attrib.update(totals, tests=str(len(suite)))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"

"""The outcome of auditing one call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cvbridge.auditing.call_tracing import SourceLocation
from cvbridge.auditing.statuses import Status
from cvbridge.verification.comparison import Comparison, format_value

VERDICTS: dict[Status, str] = {
    "agree": "Python and R agree",
    "differ": "Python and R DIFFER",
    "r_wrong": "R is WRONG",
    "unchecked": "NOT CHECKED",
    "ignored": "Not checked, and accepted by --ignore",
}


@dataclass(frozen=True)
class Finding:
    """One call of an audited script.

    Attributes
    ----------
    location : SourceLocation
        The call's `function`, source `lines` and `text`.
    status : {"agree", "differ", "r_wrong", "unchecked", "ignored"}
    explanation : str
        Why the status is not "agree", and anything that was not compared.
    r, python : mapping of str to float
        The main figures of each side. A vector is represented by its first element.
    r_seconds, python_seconds : float or None
    code : str
        The equivalent Python.
    comparisons : tuple of Comparison
    warnings : tuple of str
        The warnings of the Python call.

    Examples
    --------
    >>> import cvbridge as cb
    >>> from pathlib import Path
    >>> _ = Path("analysis.R").write_text("fit <- lm(dist ~ speed, cars)")  # doctest: +SKIP
    >>> cb.audit("analysis.R").calls[-1].status  # doctest: +SKIP
    'agree'
    """

    location: SourceLocation
    status: Status
    explanation: str = ""
    r: Mapping[str, float] = field(default_factory=dict)
    python: Mapping[str, float] = field(default_factory=dict)
    r_seconds: float | None = None
    python_seconds: float | None = None
    code: str = ""
    comparisons: tuple[Comparison, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"line {self.location}: {self.location.text}"

    def format_details(self) -> list[str]:
        sides = ("R", self.r, self.r_seconds), ("Python", self.python, self.python_seconds)
        lines = [
            f"{side:<7} {format_figures(values)}  ({seconds:.2g} s)"
            for side, values, seconds in sides
            if values
        ]
        lines += [*self.explanation.splitlines(), *(f"Warning: {warning}" for warning in self.warnings)]
        return lines + [f">>> {line}" for line in self.code.splitlines()]

    def to_dict(self) -> dict[str, Any]:
        location = self.location
        return {
            "function": location.function,
            "line": next(iter(location.lines), None),
            "lines": location.lines,
            "call": location.text,
            **{name: value for name, value in vars(self).items() if name != "location"},
            "comparisons": [comparison.to_dict() for comparison in self.comparisons],
        }


def format_figures(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {format_value(value)}" for name, value in values.items())

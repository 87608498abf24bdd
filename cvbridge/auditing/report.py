"""The result of `audit`, as text, a table, JSON and JUnit XML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cvbridge.auditing.findings import VERDICTS, Finding
from cvbridge.auditing.statuses import (
    JUnitCase,
    compute_exit_status,
    escape_controls,
    format_junit,
    format_status_counts,
)
from cvbridge.compat.registry import load_r_functions
from cvbridge.core.errors import format_count
from cvbridge.core.results import Display, Result

_NO_CALL = "No call that cvbridge can replay ran, so nothing was checked."
_MAX_PRINTED_MISMATCHES = 3


def _format_call_site(calls: Sequence[Finding]) -> str:
    """Format the calls of one source line: for each status, the count and the first calls."""
    lines = [calls[0].title]
    for status, verdict in VERDICTS.items():
        numbered = [(number, call) for number, call in enumerate(calls, 1) if call.status == status]
        if not numbered:
            continue
        lines.append(
            f"  {verdict}" if len(calls) == 1 else f"  {verdict}: {len(numbered):,} of {len(calls):,} calls"
        )
        for number, call in numbered[: _MAX_PRINTED_MISMATCHES if status in ("differ", "r_wrong") else 1]:
            if len(calls) > 1:
                lines.append(f"    Call {number:,}:")
            lines += [f"    {line}" for line in call.format_details()]
    return "\n".join(lines)


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """The result of `audit`. It is true if the script ran, some call was checked, and all calls agree.

    Attributes
    ----------
    script : str
    calls : tuple of Finding
        Each captured call, in the order in which they ran.
    failure : str or None
        Why the script did not end successfully.
    interrupted : bool
    emitted : tuple of Path
        The script, the tests and the data directory that `emit` wrote.
    emit_failure : str or None
        Why they could not be written.

    Examples
    --------
    >>> import cvbridge as cb
    >>> from pathlib import Path
    >>> _ = Path("analysis.R").write_text("fit <- lm(dist ~ speed, cars)")  # doctest: +SKIP
    >>> cb.audit("analysis.R").ok  # doctest: +SKIP
    True
    """

    script: str
    calls: tuple[Finding, ...]
    failure: str | None
    interrupted: bool
    emitted: tuple[Path, ...] = ()
    emit_failure: str | None = None

    @property
    def exit_status(self) -> int:
        """2 if the audit is incomplete, else 1 if any call differs, else 0."""
        return compute_exit_status((call.status for call in self.calls), bool(self._errors))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def scope(self) -> str:
        """What an audit covers."""
        packages = ", ".join(dict.fromkeys(function.package for function in load_r_functions().values()))
        return (
            f"Scope: each call of a supported function of {packages} is replayed on the data that R passed "
            "to it. Other known resampling functions are listed as not checked. Nothing else is checked, "
            "including data preparation, other models and arithmetic on results."
        )

    @property
    def _errors(self) -> list[str]:
        is_empty = not self.failure and all(call.status == "ignored" for call in self.calls)
        return [error for error in (_NO_CALL if is_empty else self.failure, self.emit_failure) if error]

    def _format_summary(self) -> list[str]:
        parts = format_status_counts(call.status for call in self.calls)
        totals = [f"{format_count(len(self.calls), 'call')}: {parts}."] if self.calls else []
        return [self.scope, *totals, *self._errors, *(f"Wrote {path}" for path in self.emitted)]

    def __repr__(self) -> str:
        sites: dict[str, list[Finding]] = {}
        for call in self.calls:
            sites.setdefault(call.title, []).append(call)
        blocks = [
            f"Audit of {self.script}",
            *map(_format_call_site, sites.values()),
            "\n".join(self._format_summary()),
        ]
        return escape_controls("\n\n".join(blocks))

    def _build_display(self) -> Display:
        rows = [
            (
                str(call.location),
                call.location.text,
                call.status,
                *(next(iter(side.values()), None) for side in (call.r, call.python)),
                call.r_seconds,
                call.python_seconds,
                call.explanation,
            )
            for call in self.calls
        ]
        columns = ["line", "call", "status", "r", "python", "r_seconds", "python_seconds", "explanation"]
        table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), columns)
        return Display(f"Audit of {self.script}", table, tuple(self._format_summary()))

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("script", "ok", "exit_status", "interrupted", "scope")},
            "failure": " ".join(self._errors) or None,
            "calls": [call.to_dict() for call in self.calls],
            "emitted": list(map(str, self.emitted)),
        }

    def to_junit(self) -> str:
        """Format a test case for each call, and one with an error if the script failed or made no call."""
        cases = [
            JUnitCase(
                f"call {number}, {call.title}",
                call.status,
                f"{VERDICTS[call.status]}. {call.explanation}",
                "\n".join(call.format_details()),
                call.r_seconds,
            )
            for number, call in enumerate(self.calls, 1)
        ]
        cases += [JUnitCase("the script", "unchecked", error, error) for error in self._errors]
        return format_junit(self.script, cases)

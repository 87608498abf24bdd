"""The result of `cvbridge compare`, as text, a table, JSON and JUnit XML."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvbridge.auditing.statuses import (
    JUnitCase,
    compute_exit_status,
    escape_controls,
    format_junit,
    format_status_counts,
)
from cvbridge.core.errors import format_count
from cvbridge.core.results import Display, Result
from cvbridge.script_comparison.variables import VariableComparison

_NOTHING_COMPARED = (
    "Nothing was compared. Give the results the same names in both scripts, and assign them outside "
    "functions."
)


@dataclass(frozen=True, eq=False, repr=False)
class ScriptComparison(Result):
    script: str
    port: str
    variables: tuple[VariableComparison, ...]
    r_only: tuple[str, ...]
    python_only: tuple[str, ...]
    failures: tuple[str, ...]
    """Why a script did not end successfully."""
    interrupted: bool

    @property
    def exit_status(self) -> int:
        return compute_exit_status((variable.status for variable in self.variables), bool(self.failures))

    @property
    def _errors(self) -> tuple[str, ...]:
        is_empty = all(variable.status == "ignored" for variable in self.variables)
        return self.failures or ((_NOTHING_COMPARED,) if is_empty else ())

    def _format_summary(self) -> list[str]:
        sides = ("R", self.r_only), ("Python", self.python_only)
        lines = [f"Only in {side}, so not compared: {', '.join(names)}" for side, names in sides if names]
        if self.variables:
            counts = format_status_counts(variable.status for variable in self.variables)
            lines.append(f"{format_count(len(self.variables), 'variable')}: {counts}.")
        return [*lines, *self._errors]

    def _build_display(self) -> Display:
        rows = [(variable.r_name, variable.status, variable.explanation) for variable in self.variables]
        table = pd.DataFrame(rows, columns=["variable", "status", "explanation"]).set_index("variable")
        return Display(f"Comparison of {self.port} with {self.script}", table, tuple(self._format_summary()))

    def __repr__(self) -> str:
        title, _, summary = self._build_display()
        width = max((len(variable.r_name) for variable in self.variables), default=0)
        rows = [f"{variable.r_name:<{width}}  {variable.explanation}" for variable in self.variables]
        return escape_controls("\n\n".join(filter(None, [title, "\n".join(rows), "\n".join(summary)])))

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "script": self.script,
            "port": self.port,
            "ok": self.exit_status == 0,
            "exit_status": self.exit_status,
            "interrupted": self.interrupted,
            "failure": " ".join(self._errors) or None,
            "variables": [variable.to_dict() for variable in self.variables],
            "r_only": self.r_only,
            "python_only": self.python_only,
        }

    def to_junit(self) -> str:
        """Format a test case for each variable, and one with an error for each failure."""
        cases = [
            JUnitCase(
                variable.r_name,
                variable.status,
                variable.explanation,
                variable.explanation if variable.comparison is None else repr(variable.comparison),
            )
            for variable in self.variables
        ]
        for side, names in ("R", self.r_only), ("Python", self.python_only):
            cases += [JUnitCase(name, "ignored", f"Only in {side}.", "") for name in names]
        cases += [JUnitCase("the scripts", "unchecked", error, error) for error in self._errors]
        return format_junit(self.port, cases)

"""The result of `verify`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvbridge.bridge.session import get_shared_session
from cvbridge.core.errors import format_count
from cvbridge.core.results import Display, Result
from cvbridge.verification.comparison import (
    Comparison,
    find_first_mismatch,
    format_first_mismatch,
    format_value,
    select_worst_by_quantity,
    sort_by_stage,
)


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """The result of `verify`. It is true if Python and R agree on everything that was compared.

    Attributes
    ----------
    ok : bool
        Whether every comparison is within its tolerance.
    comparisons : tuple of Comparison
        Each quantity's value in Python and in R, their relative difference, and the tolerance.
    mismatch : Comparison or None
        The first quantity that differs.
    stage : str or None
        Its stage: "folds", "design", "fit" or "cost".
    reference : str
        What R ran.
    r_version : str
        The version of that R.
    notes : tuple of str
        Known bugs of R's function that this input meets, and what R was asked instead.
    unchecked : tuple of str
        What R could not check. The printed verdict mentions it.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> result = cb.verify(fit)  # doctest: +SKIP
    >>> result.ok, result.mismatch  # doctest: +SKIP
    (True, None)
    """

    subject: str
    comparisons: tuple[Comparison, ...]
    reference: str
    """What R ran."""
    r_version: str
    notes: tuple[str, ...] = ()
    """Where R's own function goes wrong on this input, and what R was asked instead."""
    unchecked: tuple[str, ...] = ()
    """What R could not check."""

    @classmethod
    def from_comparisons(
        cls,
        subject: str,
        reference: str,
        comparisons: Iterable[Comparison],
        notes: Iterable[str] = (),
        unchecked: Iterable[str] = (),
    ) -> Verification:
        version = get_shared_session().call("function() format(getRversion())")
        return cls(subject, sort_by_stage(comparisons), reference, version, tuple(notes), tuple(unchecked))

    @classmethod
    def combine(
        cls, subject: str, parts: Mapping[str, Verification], unchecked: Iterable[str] = ()
    ) -> Verification:
        """Several checks as one, which shows the worst case of each quantity."""
        reference = " and ".join(dict.fromkeys(part.reference for part in parts.values()))
        comparisons = select_worst_by_quantity({name: part.comparisons for name, part in parts.items()})
        own = dict.fromkeys(text for part in parts.values() for text in part.unchecked)
        return cls.from_comparisons(subject, reference, comparisons, unchecked=[*own, *unchecked])

    @property
    def ok(self) -> bool:
        return self.mismatch is None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def mismatch(self) -> Comparison | None:
        """The first quantity on which the two differ."""
        return find_first_mismatch(self.comparisons)

    @property
    def stage(self) -> str | None:

        return self.mismatch.stage if self.mismatch else None

    def to_frame(self) -> pd.DataFrame:
        """The comparisons, with their values unrounded."""
        return pd.DataFrame([each.to_dict() for each in self.comparisons]).set_index("quantity")

    def _build_display(self) -> Display:
        rows = {
            c.quantity: (
                c.stage,
                format_value(c.python),
                format_value(c.r),
                f"{c.difference:.2g}",
                f"{c.tolerance:.2g}",
                "yes" if c.ok else "NO",
            )
            for c in self.comparisons
        }
        columns = ["stage", "Python", "R", "difference", "tolerance", "agree"]
        if self.mismatch:
            verdict = format_first_mismatch(self.mismatch)
        elif self.unchecked:
            count = format_count(len(self.unchecked), "part")
            verdict = f"Python and R agree on what was compared, with {count} NOT CHECKED."
        else:
            verdict = "Python and R agree."
        return Display(
            f"{self.subject}, against {self.reference} in R {self.r_version}",
            pd.DataFrame.from_dict(rows, "index", columns=columns),
            (*self.notes, *(f"Not checked: {part}" for part in self.unchecked), verdict),
        )

    def _get_fields(self) -> Mapping[str, Any]:
        names = ("ok", "stage", "subject", "reference", "r_version", "notes", "unchecked")
        comparisons = [each.to_dict() for each in self.comparisons]
        return {name: getattr(self, name) for name in names} | {"comparisons": comparisons}

"""The outcome of comparing one quantity between Python and R."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import STAGES, Quantity, Stage


class Comparison(NamedTuple):
    stage: Stage
    quantity: str
    python: Any
    r: Any
    """For a vector, the pair with the largest difference, or the count of identical labels."""
    difference: float
    tolerance: float
    position: int | None = None
    """The one-based index of that pair."""
    scale: float = 0.0
    """The difference is relative to the magnitude of R's values, or to this if it is larger."""

    @property
    def ok(self) -> bool:
        return self.difference <= self.tolerance

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "ok": self.ok}

    def __str__(self) -> str:
        location = "" if self.position is None else f" at position {self.position}"
        python, r = format_value(self.python), format_value(self.r)
        return f"{self.quantity}{location} is {python} in Python and {r} in R"


def format_value(value: Any) -> str:
    if isinstance(value, float):
        return "NA" if np.isnan(value) else f"{value:.10g}"
    return "absent" if value is None else str(value)


def compare_quantity(quantity: Quantity) -> Comparison:
    stage, name, actual, expected, tolerance, scale = quantity
    if tolerance is None:
        return compare_labels(stage, name, _to_list(actual), _to_list(expected))
    return compare_numbers(stage, name, actual, expected, tolerance, scale)


def _to_list(values: Any) -> list[Any]:
    return values.ravel().tolist() if isinstance(values, np.ndarray) else list(values)


def compare_numbers(
    stage: Stage,
    quantity: str,
    python: ArrayLike,
    r: ArrayLike,
    tolerance: float,
    scale: float | Floats = 0.0,
) -> Comparison:
    """Compare arrays of one shape. `scale` is as for `tolerances.compute_max_relative_error`."""
    actual, expected = (np.squeeze(np.asarray(side, dtype=float)) for side in (python, r))
    if actual.size != expected.size or not actual.size:
        return compare_labels(stage, f"length of {quantity}", [actual.size], [expected.size])
    if actual.shape != expected.shape:
        return compare_labels(stage, f"shape of {quantity}", [str(actual.shape)], [str(expected.shape)])
    error = tolerances.compute_max_relative_error(actual, expected, scale=scale)
    index = error.position
    pair = float(actual.flat[index]), float(expected.flat[index])
    floor = float(np.broadcast_to(np.squeeze(scale), actual.shape).flat[index])
    position = index + 1 if actual.size > 1 else None
    return Comparison(stage, quantity, *pair, error.difference, tolerance, position, floor)


def compare_labels(stage: Stage, quantity: str, python: Sequence[Any], r: Sequence[Any]) -> Comparison:
    """Compare labels, names or counts that must be identical. The difference counts unequal elements."""
    size = max(len(python), len(r), 1)
    actual, expected = ([*side, *[None] * (size - len(side))] for side in (python, r))
    unequal = [index for index in range(size) if actual[index] != expected[index]]
    if not unequal and size > 1:
        # Any one element would be misread, as "rows used: 60" is where the 7th of 60 was dropped.
        count = f"{size} values"
        return Comparison(stage, quantity, count, count, 0, tolerances.IDENTICAL)
    index = unequal[0] if unequal else 0
    position = index + 1 if size > 1 else None
    return Comparison(
        stage, quantity, actual[index], expected[index], len(unequal), tolerances.IDENTICAL, position
    )


def sort_by_stage(comparisons: Iterable[Comparison]) -> tuple[Comparison, ...]:
    return tuple(sorted(comparisons, key=lambda comparison: STAGES.index(comparison.stage)))


def find_first_mismatch(comparisons: Iterable[Comparison]) -> Comparison | None:
    return next((comparison for comparison in sort_by_stage(comparisons) if not comparison.ok), None)


def select_worst_by_quantity(groups: Mapping[str, Iterable[Comparison]]) -> list[Comparison]:
    """Select each quantity's case with the largest share of its tolerance, and name it if it fails."""
    by_quantity: dict[str, list[Comparison]] = {}
    for name, comparisons in groups.items():
        for comparison in comparisons:
            quantity = comparison.quantity if comparison.ok else f"{comparison.quantity} of {name}"
            by_quantity.setdefault(comparison.quantity, []).append(comparison._replace(quantity=quantity))
    return [
        max(cases, key=lambda case: (not case.ok, case.difference / (case.tolerance or 1)))
        for cases in by_quantity.values()
    ]


def format_first_mismatch(mismatch: Comparison) -> str:
    return f"Python and R first differ in the {mismatch.stage}: {mismatch}."

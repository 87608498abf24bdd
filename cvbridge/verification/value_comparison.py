"""`compare`: the user's own Python values against R's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cvbridge.core.arguments import validate_number
from cvbridge.core.arrays import EPSILON, Floats
from cvbridge.core.errors import InputError, LimitError, format_count, format_list
from cvbridge.core.results import Display, Result
from cvbridge.verification.label_alignment import Alignment, align_axis
from cvbridge.verification.value_structure import (
    Collection,
    LabelledArray,
    format_label,
    split_array,
    to_structure,
)

_MAX_NESTING = 100
_ROUNDING_ERROR = 1000 * EPSILON


class PartComparison(NamedTuple):
    """The comparison of one vector, matrix, column or list item."""

    part: str
    """The Python expression for the part, such as `value['coef']`."""
    status: Literal["agree", "differ", "unchecked"]
    value_count: int = 0
    mismatch_count: int = 0
    element: str = ""
    """The subscript of the worst element, by name or zero-based index."""
    actual: object = None
    expected: object = None
    difference: float = np.nan
    """The relative difference of the worst element."""
    explanation: str = ""

    def __str__(self) -> str:
        if not self.value_count:
            return f"{self.part}: {self.explanation}"
        values = (
            f"{self.part}{self.element} is {_format_scalar(self.actual)}, expected "
            f"{_format_scalar(self.expected)}"
        )
        return f"{values}. {self.explanation}".strip()


def _format_scalar(value: object) -> str:
    return "NA" if value is None or value != value else repr(value)


@dataclass(frozen=True, eq=False, repr=False)
class ValueComparison(Result):
    """The result of `compare`. It is true if `ok` is.

    Attributes
    ----------
    ok : bool
        Whether at least one value was compared, and every part agrees.
    parts : tuple of PartComparison
        For each vector, matrix or column: its `part` expression, `status` ("agree", "differ" or "unchecked"),
        `value_count` and `mismatch_count`, and the worst `element` with its `actual` and `expected` value
        and relative `difference`. `explanation` describes a mismatch of names, shapes or types.
    mismatch : PartComparison or None
        The worst part that does not agree.
    rtol, atol : float
        The tolerances.

    Examples
    --------
    >>> import cvbridge as cb
    >>> result = cb.compare([1.0, 2.0], [1.0, 2.5])
    >>> result.ok, result.mismatch.mismatch_count
    (False, 1)
    """

    parts: tuple[PartComparison, ...]
    rtol: float
    atol: float

    @property
    def value_count(self) -> int:
        """The number of values that were compared."""
        return sum(part.value_count for part in self.parts)

    @property
    def mismatch(self) -> PartComparison | None:
        failures = [part for part in self.parts if part.status != "agree"]
        return max(failures, key=_get_severity, default=None)

    @property
    def ok(self) -> bool:
        return self.mismatch is None and self.value_count > 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        """One line that states the outcome."""
        if self.mismatch:
            return f"{'DIFFERENT' if self.mismatch.status == 'differ' else 'NOT CHECKED'}: {self.mismatch}"
        if not self.value_count:
            return "NOT CHECKED: both sides are empty."
        return f"{format_count(self.value_count, 'value')} compared, and all agree."

    def to_frame(self) -> pd.DataFrame:
        """Return `parts` as a DataFrame, with the values unrounded."""
        return pd.DataFrame(list(self.parts), columns=list(PartComparison._fields)).set_index("part")

    def _build_display(self) -> Display:
        rows = [
            (
                part.value_count,
                part.element,
                *(
                    _format_scalar(value) if part.value_count else ""
                    for value in (part.actual, part.expected)
                ),
                "" if np.isnan(part.difference) else f"{part.difference:.2g}",
                {"agree": "yes", "differ": "NO", "unchecked": "NOT CHECKED"}[part.status],
            )
            for part in self.parts
        ]
        columns = ["values", "worst", "actual", "expected", "difference", "agree"]
        table = pd.DataFrame(rows, [part.part for part in self.parts], columns)
        mismatch = self.mismatch
        notes = [
            str(part)
            for part in self.parts
            if not part.value_count and part.explanation and part is not mismatch
        ]
        return Display(f"Comparison at rtol={self.rtol:g}, atol={self.atol:g}", table, (*notes, self.verdict))

    def _get_fields(self) -> Mapping[str, Any]:
        parts = [part._asdict() for part in self.parts]
        return {"ok": self.ok, "verdict": self.verdict, "rtol": self.rtol, "atol": self.atol, "parts": parts}


def _get_severity(part: PartComparison) -> tuple[bool, float]:
    return part.status == "differ", np.inf if np.isnan(part.difference) else part.difference


def compare(actual: object, expected: object, rtol: float = 1e-8, atol: float = 0.0) -> ValueComparison:
    """Compare a Python value with its counterpart from R, element by element.

    Numbers agree if `abs(actual - expected) <= atol + rtol * abs(expected)`, so a large element cannot hide
    an error in a small one. Text must be equal. Missing values (NA, NaN, None) agree with each other only.

    Where both sides have names, they are aligned by name, and a name on one side only is a mismatch.
    `cv_error` matches `cv.error`, and statsmodels' `Intercept` and `g[T.b]` match `(Intercept)` and `gb`.
    Otherwise they are aligned by position. Shapes must be equal, except that a vector matches a matrix with
    one row or column. R's closest equivalent is `all.equal`, which averages the differences.

    Parameters
    ----------
    actual, expected : object
        Numbers, text, arrays, Series, data frames (pandas, polars or Arrow), or nested lists and dicts of
        these. `expected` usually comes from `eval_r` or the fixture `r_reference`.
    rtol : float, default 1e-8
        The relative tolerance.
    atol : float, default 0.0
        The absolute tolerance. Set it for values that are zero up to rounding.

    Returns
    -------
    ValueComparison
        It is true if at least one value was compared and all agree. It prints the worst element of each part.
        An object that cannot be compared, such as a function, is reported as unchecked and is not a pass.

    Raises
    ------
    InputError
        If a tolerance is negative or not finite.

    Examples
    --------
    >>> result = compare({"wt": -5.34, "Intercept": 37.29}, {"(Intercept)": 37.29, "wt": -5.35})
    >>> result.ok
    False
    >>> print(result.verdict)
    DIFFERENT: value['wt'] is -5.34, expected -5.35.
    """
    return compare_named_values("value", actual, expected, rtol, atol)


def validate_tolerances(rtol: float, atol: float) -> None:
    for name, tolerance in ("rtol", rtol), ("atol", atol):
        if validate_number(tolerance, name) < 0:
            raise InputError(f"{name} must not be negative ({name}={tolerance}).")


def compare_named_values(
    name: str, actual: object, expected: object, rtol: float, atol: float
) -> ValueComparison:
    """Run `compare`, with `name` as the root of each part's expression."""
    validate_tolerances(rtol, atol)
    return ValueComparison(tuple(_Comparer(rtol, atol).compare_values(name, actual, expected)), rtol, atol)


def _compare_names(path: str, alignment: Alignment) -> Iterator[PartComparison]:
    sides = ("actual", alignment.actual_only), ("expected", alignment.expected_only)
    if sentences := [f"Only {side} has {format_list(labels)}." for side, labels in sides if labels]:
        if len(sentences) == 2 and all(label.isdecimal() for _, labels in sides for label in labels):
            sentences.append("If these are row labels, drop them with .to_numpy() to compare by position.")
        yield PartComparison(path, "differ", explanation=" ".join(sentences))


@dataclass(frozen=True)
class _Comparer:
    rtol: float
    atol: float

    def compare_values(
        self, path: str, actual: Any, expected: Any, depth: int = 0
    ) -> Iterator[PartComparison]:
        if depth > _MAX_NESTING:
            raise LimitError(f"The values are nested more than {_MAX_NESTING} deep, or contain themselves.")
        if actual is None and expected is None:
            # R gives NULL for a misspelt field, and Python gives None for a missing `return`.
            return
        left, right = to_structure(actual), to_structure(expected)
        if left is None or right is None:
            side, value = ("actual", actual) if left is None else ("expected", expected)
            description = (
                f"{type(value).__name__} of {value.dtype}"
                if hasattr(value, "dtype")
                else type(value).__name__
            )
            explanation = (
                f"{side} is of type {description}, which cannot be compared. Convert it to numbers or text."
            )
            yield PartComparison(path, "unchecked", explanation=explanation)
        elif isinstance(left, LabelledArray) and isinstance(right, LabelledArray):
            yield from self._compare_arrays(path, left, right)
        else:
            has_frame = any(isinstance(side, Collection) and side.is_frame for side in (left, right))
            collections = (
                split_array(side, by_column=has_frame) if isinstance(side, LabelledArray) else side
                for side in (left, right)
            )
            yield from self._compare_collections(path, next(collections), next(collections), depth)

    def _compare_collections(
        self, path: str, actual: Collection, expected: Collection, depth: int
    ) -> Iterator[PartComparison]:
        if alignment := align_axis(actual.labels, expected.labels):
            yield from _compare_names(path, alignment)
            pairs = list(zip(alignment.actual_indices, alignment.expected_indices, strict=True))
        elif len(actual.items) == len(expected.items):
            pairs = [(index, index) for index in range(len(actual.items))]
        else:
            explanation = f"actual has {len(actual.items):,} items, and expected has {len(expected.items):,}."
            yield PartComparison(path, "differ", explanation=explanation)
            return
        labels = expected.labels or actual.labels
        for actual_index, expected_index in pairs:
            item_path = f"{path}[{labels[expected_index] if labels else expected_index!r}]"
            yield from self.compare_values(
                item_path, actual.items[actual_index], expected.items[expected_index], depth + 1
            )

    def _compare_arrays(
        self, path: str, actual: LabelledArray, expected: LabelledArray
    ) -> Iterator[PartComparison]:
        left, right = actual.values, expected.values
        labels = expected.labels[0] or actual.labels[0]
        # R has no scalars, and its `predict` and `%*%` return vectors as matrices.
        if 1 in (left.ndim, right.ndim) and max(left.squeeze().ndim, right.squeeze().ndim) <= 1:
            left, right = left.ravel(), right.ravel()
        if alignment := align_axis(actual.labels[0], expected.labels[0]):
            yield from _compare_names(path, alignment)
            left, right = left[alignment.actual_indices], right[alignment.expected_indices]
            labels = labels and [labels[index] for index in alignment.expected_indices]
        if left.shape != right.shape:
            explanation = f"actual has shape {actual.values.shape}, and expected has {expected.values.shape}."
            yield PartComparison(path, "differ", explanation=explanation)
        elif left.size:
            if actual.is_categorical or expected.is_categorical:
                left, right = _to_common_labels(left, right)
            yield self._compare_elements(path, left, right, labels)

    def _compare_elements(
        self, path: str, actual: NDArray[Any], expected: NDArray[Any], labels: list[str] | None
    ) -> PartComparison:
        explanation = ""
        if actual.dtype == expected.dtype == float:
            is_mismatch, differences = self._compare_numbers(actual, expected)
            explanation = _suggest_cause(actual, expected, is_mismatch)
        else:
            is_mismatch = ~(pd.isna(actual) & pd.isna(expected)) & (
                actual.astype(object) != expected.astype(object)
            )
            differences = np.where(is_mismatch, np.inf, 0.0)
        mismatch_count = int(is_mismatch.sum())
        worst = int(np.argmax(np.where(is_mismatch, differences, -1) if mismatch_count else differences))
        if labels:
            element = f"[{labels[worst]!r}]"
        else:
            element = str(list(map(int, np.unravel_index(worst, actual.shape)))) if actual.size > 1 else ""
        return PartComparison(
            path,
            "differ" if mismatch_count else "agree",
            actual.size,
            mismatch_count,
            element,
            actual.item(worst),
            expected.item(worst),
            differences.item(worst),
            explanation,
        )

    def _compare_numbers(self, actual: Floats, expected: Floats) -> tuple[NDArray[np.bool_], Floats]:
        """Return which elements mismatch, and their relative differences."""
        is_equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        with np.errstate(all="ignore"):
            is_mismatch = ~np.isclose(actual, expected, self.rtol, self.atol, equal_nan=True)
            differences = np.where(is_equal, 0.0, np.abs(actual - expected) / np.abs(expected))
        return is_mismatch, np.where(np.isnan(differences), np.inf, differences)


def _to_common_labels(actual: NDArray[Any], expected: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Format numbers as text if the other side is text, because R's factor levels are always text."""
    if actual.dtype == expected.dtype:
        return actual, expected
    format_labels = np.frompyfunc(lambda item: None if pd.isna(item) else format_label(item), 1, 1)
    return np.asarray(format_labels(actual)), np.asarray(format_labels(expected))


def _suggest_cause(actual: Floats, expected: Floats, is_mismatch: NDArray[np.bool_]) -> str:
    if not is_mismatch.any():
        return ""
    if actual.size > 1 and np.array_equal(np.floor(actual) + 1, expected):
        return "If these are indices, R's start at 1."
    with np.errstate(all="ignore"):
        largest_error = np.abs(actual - expected)[is_mismatch].max()
    if largest_error <= _ROUNDING_ERROR * np.abs(expected[np.isfinite(expected)]).max(initial=1.0):
        return "If this value is zero up to rounding, set atol."
    return ""

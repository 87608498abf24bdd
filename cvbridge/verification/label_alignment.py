"""Matching the names of a Python value with those of an R value."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

_COEFFICIENT_SPELLINGS = (
    (r"^(Intercept|const)$", "(Intercept)"),
    (r"\bC\(([^,()]*)(,[^\[]*)?\)", r"factor(\1)"),
    (r"\bas\.factor\(", "factor("),
    (r"\[(?:T\.)?([^\]]*)\]", r"\1"),
    (r"True(?=:|$)", "TRUE"),
    (r"\b(np|numpy)\.", ""),
    (r"\*\*", "^"),
    (r"[\s`]", ""),
    (r"(?<!\d)\.|\.(?!\d)", "_"),
)
"""Substitutions that map statsmodels' and Python's spellings, and R's, to one form."""


class Alignment(NamedTuple):
    """The indices of the matching items of both sides, in the order of `expected`."""

    actual_indices: list[int]
    expected_indices: list[int]
    actual_only: list[str]
    expected_only: list[str]


def normalize_label(label: str) -> str:
    """Return the form in which a label equals its usual spelling in the other language.

    >>> [normalize_label(label) for label in ("cv.error", "C(cyl)[T.6]", "I(np.log(x) ** 2.5)")]
    ['cv_error', 'factor(cyl)6', 'I(log(x)^2.5)']
    """
    for pattern, replacement in _COEFFICIENT_SPELLINGS:
        label = re.sub(pattern, replacement, label)
    return label


def _group_indices(
    labels: Sequence[str], indices: Iterable[int], key: Callable[[str], str]
) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index in indices:
        groups.setdefault(key(labels[index]), []).append(index)
    return groups


def align_labels(
    actual: Sequence[str], expected: Sequence[str], normalize: Callable[[str], str] = normalize_label
) -> Alignment:
    """Match equal labels, and then the remaining labels whose normalised forms are equal and unique.

    Repeated equal labels are matched in order.
    """
    actual_groups = _group_indices(actual, range(len(actual)), str)
    matches: dict[int, int] = {}
    for label, expected_group in _group_indices(expected, range(len(expected)), str).items():
        matches.update(zip(expected_group, actual_groups.get(label, ()), strict=False))
    actual_groups = _group_indices(actual, set(range(len(actual))) - set(matches.values()), normalize)
    for label, expected_group in _group_indices(
        expected, set(range(len(expected))) - set(matches), normalize
    ).items():
        if len(expected_group) == len(actual_groups.get(label, ())) == 1:
            matches[expected_group[0]] = actual_groups[label][0]
    expected_indices, matched_actual = sorted(matches), set(matches.values())
    return Alignment(
        [matches[index] for index in expected_indices],
        expected_indices,
        [label for index, label in enumerate(actual) if index not in matched_actual],
        [label for index, label in enumerate(expected) if index not in matches],
    )


def align_axis(actual: Sequence[str] | None, expected: Sequence[str] | None) -> Alignment | None:
    """Align two axes by label. Return None if either has no names, so that positions apply."""
    if actual is None or expected is None or actual == expected:
        return None
    if set(actual) != set(expected):
        if _is_row_sequence(actual) or _is_row_sequence(expected):
            return None
        # The same subset of rows is labelled from 0 in pandas and from 1 in R.
        if all(label.isdecimal() for label in actual):
            one_based = [str(int(label) + 1) for label in actual]
            if set(one_based) == set(expected):
                return align_labels(one_based, expected)
    return align_labels(actual, expected)


def _is_row_sequence(labels: Sequence[str]) -> bool:
    """Return whether `labels` are automatic row labels: consecutive integers from 0 or 1."""
    return any(all(label == str(number) for number, label in enumerate(labels, start)) for start in (0, 1))

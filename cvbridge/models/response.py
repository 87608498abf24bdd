"""Conversion of a formula's response to numeric values, weights and trial counts."""

from typing import NamedTuple

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import DataError, format_list, warn
from cvbridge.data.values import Factor, Matrix, Text, Value, describe_kind, drop_unused, get_storage
from cvbridge.formula.design import Design
from cvbridge.formula.functions.coerce import as_factor, as_text
from cvbridge.models.families import Family


class Coding(NamedTuple):
    """The coding of the response in the full fit, which every refit reuses."""

    levels: tuple[str, ...] | None = None
    """The levels of a factor response. The first is failure and the rest are success."""
    column: int | None = None
    """The index of the selected column of a matrix response."""


class Response(NamedTuple):
    y: Floats
    weights: Floats | None
    """The prior weights, which for two columns of counts include their total."""
    trials: Floats | None = None
    """The row totals of a two-column count response."""

    def take(self, rows: Ints) -> Response:
        weights, trials = (None if values is None else values[rows] for values in (self.weights, self.trials))
        return Response(self.y[rows], weights, trials)


def infer_coding(design: Design, family: Family) -> Coding:
    if not isinstance(design.response, Text | Factor):
        return Coding()
    label = design.spec.terms.labels[0]
    if not family.is_binomial:
        raise DataError(
            f"The response {label} is {describe_kind(design.response)}. For classes use glm with "
            f'family="binomial".'
        )
    levels = drop_unused(as_factor(design.response, design.spec.collation)).levels
    if len(levels) > 2:
        warn(
            f"The response {label} has {len(levels)} levels. As in R, all but {levels[0]!r} count as success."
        )
    return Coding(levels)


def read_response(value: Value, weights: Floats | None, coding: Coding, family: Family) -> Response:
    if coding.levels is not None:
        text = as_text(value)
        outcomes = [
            float(label != coding.levels[0]) if label in coding.levels else -1 for label in text.levels
        ]
        y = np.array([*outcomes, np.nan])[text.codes]
        if (y < 0).any():
            label = text.levels[text.codes[np.argmax(y < 0)]]
            raise DataError(
                f"The response has {label!r}, but the model's classes are {format_list(coding.levels)}."
            )
        return Response(y, weights)
    if isinstance(value, Text | Factor):
        raise DataError(
            f"The response is {describe_kind(value)} here, but the model was fitted to numbers. Convert it."
        )
    y = np.asarray(get_storage(value), dtype=float)
    if isinstance(value, Matrix) and (coding.column is not None or y.shape[1] == 1):
        return Response(np.ascontiguousarray(y[:, coding.column or 0]), weights)
    if y.ndim == 1 or not family.is_binomial:
        return Response(y, weights)
    if y.shape[1] != 2 or (y < 0).any():
        raise DataError("Counts must be cbind(successes, failures), and neither may be negative.")
    trials = y.sum(axis=1)
    return Response(
        y[:, 0] / np.where(trials == 0, 1, trials), trials if weights is None else weights * trials, trials
    )


def check_range(response: Response, family: Family, design: Design) -> None:
    y, label = response.y, design.spec.terms.labels[0]
    if y.ndim > 1:
        raise DataError(f"The response {label} has several columns. Fit each alone, or use lm.")
    if family.variance == "constant":
        return
    if family.variance == "mu(1-mu)":
        is_invalid, rule = (y < 0) | (y > 1), "from 0 to 1, two classes, or cbind(successes, failures)"
    elif family.name == "Gamma" or family.variance == "mu^3":
        is_invalid, rule = y <= 0, "above zero"
    else:
        is_invalid, rule = y < 0, "of zero or more"
    if is_invalid.any():
        row = int(np.argmax(is_invalid))
        where = design.describe_row(row)
        raise DataError(
            f"The response {label} is {y[row]:g} in {where}, and the {family.name} family needs values "
            f"{rule}. Recode it, or choose another family."
        )

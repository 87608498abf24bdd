"""The numeric predictors and outcome that `train` resamples.

As in caret, the formula is evaluated once on all rows, and every resample takes rows of that one matrix.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cvbridge.compat.caret.preprocessing import Standardization
from cvbridge.compat.caret.split_rules import Outcome
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import DataError, format_count, format_list
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value, drop_unused, get_storage, recode, take
from cvbridge.formula.design import Design, bind_formula
from cvbridge.formula.functions.coerce import as_factor
from cvbridge.formula.layout import build_layout
from cvbridge.formula.prediction import (
    build_prediction_matrix,
    evaluate_for_prediction,
    make_prediction_scope,
)

OUTCOME_NAME = ".outcome"
_OFFSET_NAME = ".offset"
_SPAN_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Predictors:
    """Rows of the model matrix, without its intercept column."""

    x: Floats
    names: tuple[str, ...]
    offset: Floats | None

    def take(self, indices: Ints) -> Predictors:
        return Predictors(self.x[indices], self.names, None if self.offset is None else self.offset[indices])

    def standardize(self, standardization: Standardization) -> Predictors:
        return replace(self, x=standardization.apply(self.x))

    def to_frame(self, extra_columns: Mapping[str, Value] | None = None) -> Frame:
        columns: dict[str, Value] = dict(zip(self.names, self.x.T, strict=True))
        if self.offset is not None:
            columns[_OFFSET_NAME] = self.offset
        columns |= extra_columns or {}
        return Frame(columns, pd.RangeIndex(len(self.x)), columns=columns)


@dataclass(frozen=True, eq=False)
class TrainingData:
    predictors: Predictors
    y: Floats
    """Numbers, or class codes from 0."""
    levels: tuple[str, ...] | None
    weights: Floats | None
    has_intercept: bool
    """False if the formula removes the intercept and its columns do not span a constant."""
    pre_process: tuple[str, ...]
    """The steps that are still to be learned and applied."""
    model_matrix: Floats | None = None
    """The formula's model matrix, while `predictors` is a view of it."""

    @classmethod
    def from_design(cls, design: Design, pre_process: tuple[str, ...]) -> Self:
        predictors = _drop_intercept(design, design.x, design.offset)
        if not predictors.names:
            raise DataError(f"The formula {design.spec.terms.text!r} has no predictor, and train needs one.")
        y, levels = _read_outcome(design)
        has_intercept = bool(design.spec.terms.intercept) or _is_constant_in_span(predictors.x)
        return cls(predictors, y, levels, design.weights, has_intercept, pre_process, design.x)

    @property
    def outcome(self) -> Outcome:
        return self.y if self.levels is None else Factor(self.y.astype(np.int64), self.levels)

    def get_row_values(self, given: Any, name: str) -> Value:
        return Frame((), pd.RangeIndex(len(self.y))).as_row_vector(given, name)

    def take(self, indices: Ints) -> Self:
        weights = None if self.weights is None else self.weights[indices]
        return replace(
            self,
            predictors=self.predictors.take(indices),
            y=self.y[indices],
            weights=weights,
            model_matrix=None,
        )

    def apply_pre_process(self) -> tuple[Self, Standardization]:
        """Learn the pre-processing from these rows, and return them transformed."""
        if not self.pre_process:
            return self, Standardization()
        standardization = Standardization.learn(self.predictors.x, self.pre_process)
        return replace(
            self, predictors=self.predictors.standardize(standardization), pre_process=(), model_matrix=None
        ), standardization

    @cached_property
    def design(self) -> Design:
        """A design with an intercept, in which each predictor column is a term and classes are codes."""
        return self._bind_design(f"{OUTCOME_NAME} ~ .")

    @cached_property
    def design_without_intercept(self) -> Design:
        return self._bind_design(f"{OUTCOME_NAME} ~ 0 + .")

    def _bind_design(self, formula: str) -> Design:
        if self.predictors.offset is not None:
            formula += f" - {_OFFSET_NAME} + offset({_OFFSET_NAME})"
        frame = self.predictors.to_frame({OUTCOME_NAME: self.y})
        design = bind_formula(formula, frame, weights=self.weights)
        # The formula's own model matrix usually has the same values, and sharing it frees this copy.
        if self.model_matrix is None or self.model_matrix.shape != design.x.shape:
            return design
        columns = {
            name: frame[name] if name in frame.columns else design.data[name] for name in design.data.names
        }
        return replace(design, x=self.model_matrix, data=design.data.with_columns(columns))


def restore_unused_levels(design: Design) -> Design:
    """Give each factor a column for every declared level, as caret's model matrix has and `lm`'s has not."""
    spec, layout = design.spec, design.layout
    if not layout.levels:
        return design
    scope = make_prediction_scope(spec, design.data)
    with np.errstate(all="ignore"):
        values = {
            number: evaluate_for_prediction(scope, layout, number, spec.terms.variables[number])
            for number in spec.predictors
        }
    factors = {number: _as_declared_factor(values[number], design, number) for number in layout.levels}
    if all(factor.levels == layout.levels[number] for number, factor in factors.items()):
        return design
    values |= factors
    if design.rows is not None:
        values = {number: take(value, design.rows) for number, value in values.items()}
    layout = build_layout(spec.terms, values, layout.replays)
    return replace(design, layout=layout, x=layout.build_matrix(values, len(design.x)))


def _as_declared_factor(value: Value, design: Design, number: int) -> Factor:
    """Text and logical columns declare no levels, so they keep those of `design`."""
    if not isinstance(value, Factor):
        text, levels = as_factor(value, "C"), design.layout.levels[number]
        value = Factor(recode(text.codes, text.levels, levels), levels)
    contrast = design.spec.contrasts.get(design.spec.terms.labels[number])
    return value if contrast is None else replace(value, contrast=contrast)


def build_new_predictors(design: Design, new: Frame) -> Predictors:
    """Evaluate the formula's predictors in new rows. A row with a missing value is NaN."""
    return _drop_intercept(design, *build_prediction_matrix(design.spec, design.layout, new))


def combine_x_and_y(x: Any, y: Any) -> Frame:
    """Return a frame of the columns of `x`, with `y` under `OUTCOME_NAME`."""
    frame = as_predictor_frame(x)
    columns = {name: frame[name] for name in frame.names}
    return frame.with_columns(columns | {OUTCOME_NAME: frame.as_row_vector(y, "y")})


def as_predictor_frame(x: Any) -> Frame:
    """Wrap a data frame, or a matrix whose columns are then named V1, V2 and so on."""
    if isinstance(x, np.ndarray) and x.ndim == 2:
        return as_frame({f"V{number}": column for number, column in enumerate(x.T, 1)})
    return as_frame(x)


def require_complete_rows(design: Design) -> None:
    if design.incomplete:
        raise DataError(
            f"The data has {format_count(design.incomplete, 'row')} with missing values, and train stops on "
            'these, as caret does. Pass na_action="omit" to drop them.'
        )


def _drop_intercept(design: Design, x: Floats, offset: Floats | None) -> Predictors:
    first = int(design.spec.terms.intercept)
    names, used = [], {OUTCOME_NAME, _OFFSET_NAME}
    for name in design.layout.names[first:]:
        # Column "a" with level "b" and column "ab" give the same name.
        while name in used:
            name += "."
        used.add(name)
        names.append(name)
    return Predictors(x[:, first:], tuple(names), offset)


def _is_constant_in_span(x: Floats) -> bool:
    fitted = x @ np.linalg.lstsq(x, np.ones(len(x)))[0]
    return bool(np.abs(fitted - 1).max() < _SPAN_TOLERANCE)


def _read_outcome(design: Design) -> tuple[Floats, tuple[str, ...] | None]:
    response, label = design.response, design.spec.terms.labels[0]
    if isinstance(response, Logical):
        raise DataError(
            f"The outcome {label} is logical, which caret rejects. Write factor({label}) for classification."
        )
    if isinstance(response, Matrix) and response.values.shape[1] != 1:
        raise DataError(f"The outcome {label} has {response.values.shape[1]} columns, and train takes one.")
    if not isinstance(response, Text | Factor):
        return np.asarray(get_storage(response), dtype=float).ravel(), None
    classes = as_factor(response, design.spec.collation)
    used_levels = drop_unused(classes).levels
    if unused := [level for level in classes.levels if level not in used_levels]:
        raise DataError(
            f"The outcome {label} has no rows of class {format_list(unused)}, which caret rejects. "
            f"Write droplevels({label})."
        )
    if len(used_levels) < 2:
        raise DataError(
            f"The outcome {label} has only the class {format_list(used_levels)}. It needs 2 or more."
        )
    return classes.codes.astype(float), classes.levels

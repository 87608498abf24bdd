"""Convert the `x`, `y`, `weights` and `offset` of `glmnet` to a `Dataset`, from a matrix or a formula."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from cvbridge.core.arrays import Floats, make_read_only
from cvbridge.core.errors import DataError, InputError, format_list
from cvbridge.data.convert import to_value
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import (
    Factor,
    Matrix,
    Text,
    Value,
    describe_kind,
    drop_unused,
    find_missing,
    get_length,
    get_storage,
    with_storage,
)
from cvbridge.formula.design import Design, bind_formula
from cvbridge.formula.functions.coerce import as_factor
from cvbridge.formula.prediction import build_prediction_matrix
from cvbridge.models.fit import DataLike
from cvbridge.models.glmnet.dataset import Dataset, Predictors

type MatrixLike = ArrayLike | DataLike | sparse.sparray | sparse.spmatrix

ROW_COLUMN = ".row_index"
_MISSING_ADVICE = "Drop or impute the incomplete rows."


@dataclass(frozen=True, eq=False)
class GivenMatrix:
    """All the rows of the matrix interface, as they were given."""

    dataset: Dataset
    weights: Floats | None
    column_names: tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class Inputs:
    """A design and the numbers that it stands for.

    A matrix may be sparse, or wider than any formula, so it stays out of the design. The design's one
    predictor is then each row's index into `matrix`, which lets refits select rows as they do for any model.
    """

    design: Design
    dataset: Dataset
    matrix: GivenMatrix | None = None

    @classmethod
    def from_matrix(cls, x: Any, y: Any, family: str, weights: Any, offset: Any, collation: str) -> Self:
        """Validate and copy the arguments of the matrix interface."""
        predictors, names, rows = _read_matrix(x, "x")
        _validate_finite_predictors(predictors, names, rows)
        if y is None:
            raise InputError("y is required: the response, with one value for each row of x.")
        response = _read_row_values(y, "y", rows)
        row_weights = None if weights is None else _read_weights(weights, rows)
        offsets = None if offset is None else _read_numbers(offset, "offset", rows)
        dataset = _create_dataset(predictors, response, family, row_weights, offsets, collation)
        frame = rows.with_columns({"y": response, ROW_COLUMN: np.arange(rows.n, dtype=float)})
        design = bind_formula(f"y ~ {ROW_COLUMN}", frame, collation=collation)
        return cls(design, dataset, GivenMatrix(dataset, row_weights, names))

    @classmethod
    def from_design(cls, design: Design, family: str) -> Self:
        """Use a formula's model matrix without its intercept column."""
        x = design.x[:, int(design.spec.terms.intercept) :]
        if not x.shape[1]:
            raise InputError(
                f"The formula {design.spec.terms.text!r} has no predictor for glmnet to penalize."
            )
        collation = design.spec.collation
        return cls(
            design, _create_dataset(x, design.response, family, design.weights, design.offset, collation)
        )

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The names from the formula or the frame, or else R's V1, V2, ..."""
        if self.matrix is None:
            return tuple(self.design.layout.names[int(self.design.spec.terms.intercept) :])
        numbers = range(1, self.dataset.x.shape[1] + 1)
        return self.matrix.column_names or tuple(f"V{number}" for number in numbers)

    @property
    def y(self) -> Floats:
        """The response as losses take it."""
        return encode_response(self.design.response, self.dataset.class_names)

    def rebuild(self, design: Design) -> Self:
        """Return the inputs for another design of the same formula."""
        if self.matrix is None:
            inputs = self.from_design(design, self.dataset.family)
            if inputs.dataset.class_names != self.dataset.class_names:
                raise DataError(
                    f"These rows do not have the classes of y: {format_list(self.dataset.class_names)}."
                )
            return inputs
        return replace(self, design=design, dataset=self._take_indexed_rows(design.x))

    def convert_design_matrix(self, x: Floats, offset: Floats | None) -> tuple[Predictors, Floats | None]:
        """Return the predictors and the offset that rows of a design matrix stand for."""
        if self.matrix is None:
            return x[:, int(self.design.spec.terms.intercept) :], None if offset is None else offset[:, None]
        rows = self._take_indexed_rows(x)
        return rows.x, rows.offset

    def _take_indexed_rows(self, design_matrix: Floats) -> Dataset:
        assert self.matrix is not None
        return self.matrix.dataset.take_rows(design_matrix[:, 1].astype(np.int64))

    def reject_frame_for_matrix(self, data: object) -> None:
        """Raise InputError if other rows are given for a model that has no formula to read them with."""
        if self.matrix is not None and data is not None:
            raise InputError(
                "This glmnet model was fitted to a matrix, so it cannot be applied to a data frame here. "
                "Fit it from a formula, or use its predict method."
            )

    def get_matrix_parameters(self) -> dict[str, Any]:
        """Describe the matrix for adapter.R. A formula needs no description."""
        if self.matrix is None:
            return {}
        dataset = self.matrix.dataset
        x: Any = dataset.x
        if not isinstance(x, np.ndarray):
            cells = x.tocoo()
            x = {"i": cells.row, "j": cells.col, "values": cells.data, "shape": np.array(x.shape)}
        described = {"x": x, "weights": self.matrix.weights, "offset": dataset.offset}
        return {"matrix": {**described, "names": list(self.column_names)}}

    def read_new_rows(self, new: Any, new_offset: Any) -> tuple[Predictors, Floats | None, "pd.Index[Any]"]:
        """Return the predictors, the offset and the row labels for a prediction."""
        if new is None:
            x, offset, rows = self.dataset.x, self.dataset.offset, self.design.frame
        elif self.matrix is None:
            rows = as_frame(new)
            x, offset = self.convert_design_matrix(
                *build_prediction_matrix(self.design.spec, self.design.layout, rows)
            )
        else:
            (x, rows), offset = self._read_new_matrix(new, self.matrix.column_names), None
        if new_offset is not None:
            if self.dataset.offset is None or offset is not None:
                raise InputError("newoffset is given, but the fit has no offset, or these rows provide it.")
            offset = _read_numbers(new_offset, "newoffset", rows)
        elif offset is None and self.dataset.offset is not None and rows.n:
            raise InputError("The fit has an offset, so predictions for new rows need newoffset.")
        return x, _shape_offset(offset, self.dataset.response.shape[1], "newoffset"), rows.index

    def _read_new_matrix(self, new: Any, names: tuple[str, ...] | None) -> tuple[Predictors, Frame]:
        column_count = self.dataset.x.shape[1]
        if isinstance(new, pd.Series):
            new = new.to_frame().T.infer_objects()
        elif not hasattr(new, "columns") and np.ndim(new) == 1:
            new = np.reshape(new, (-1, 1) if column_count == 1 else (1, -1))
        x, _, rows = _read_matrix(new, "new", names)
        if x.shape[1] != column_count:
            raise DataError(f"new has {x.shape[1]:,} columns, but the model was fitted to {column_count:,}.")
        return x, rows


def _read_matrix(
    x: Any, name: str, expected_names: tuple[str, ...] | None = None
) -> tuple[Predictors, tuple[str, ...] | None, Frame]:
    """Copy an array, a sparse matrix or a frame. A frame's columns are matched to `expected_names`."""
    is_sparse = sparse.issparse(x)
    if is_sparse and x.ndim == 2 and x.dtype.kind in "fiub":
        compressed = sparse.csr_array(x, dtype=float, copy=True)
        compressed.sum_duplicates()
        return compressed, None, Frame((), pd.RangeIndex(x.shape[0]))
    if isinstance(x, dict) or hasattr(x, "columns"):
        return _read_frame(as_frame(x), name, expected_names)
    try:
        array = np.asanyarray(x)
    except ValueError:
        raise DataError(f"The rows of {name} have different lengths.") from None
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise DataError(
            f"{name} must be a two-dimensional numeric matrix, but it has shape {array.shape} and dtype "
            f"{array.dtype}. For text or factors, use a formula and a data frame."
        )
    values = np.array(array, dtype=float)
    values[np.ma.getmask(array)] = np.nan
    return make_read_only(values), None, Frame((), pd.RangeIndex(len(values)))


def _read_frame(
    frame: Frame, name: str, expected_names: tuple[str, ...] | None
) -> tuple[Floats, tuple[str, ...], Frame]:
    names = expected_names or frame.names
    values = np.empty((frame.n, len(names)), order="F")
    for column_index, column_name in enumerate(names):
        column = frame.get_column(column_name, "The model")
        if isinstance(column, Text | Factor | Matrix):
            raise DataError(
                f"Column {column_name!r} of {name} is {describe_kind(column)}, and glmnet needs numbers. "
                "To code factors as R does, use a formula such as 'y ~ .' with the data frame."
            )
        values[:, column_index] = get_storage(column)
    return make_read_only(values), names, Frame((), frame.index)


def _validate_finite_predictors(x: Predictors, names: tuple[str, ...] | None, rows: Frame) -> None:
    if 0 in x.shape:
        raise DataError(f"x must have at least one row and one column, but its shape is {x.shape}.")
    if np.isfinite(x if isinstance(x, np.ndarray) else x.data).all():
        return
    cells = sparse.coo_array(x if not isinstance(x, np.ndarray) else np.where(np.isfinite(x), 0, x))
    position = int(np.isfinite(cells.data).argmin())
    row_index, column_index = (int(indices[position]) for indices in cells.coords)
    kind = "a missing" if np.isnan(cells.data[position]) else "an infinite"
    column = f"column {names[column_index]!r}" if names else f"column index {column_index}"
    raise DataError(f"x has {kind} value in {rows.describe_row(row_index)}, {column}. {_MISSING_ADVICE}")


def _read_row_values(given: Any, name: str, rows: Frame) -> Value:
    """Copy a vector or a matrix that has one finite entry, or row, for each of `rows`."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if hasattr(given, "columns"):
        values, names, _ = _read_frame(as_frame(given), name, None)
        value: Value = Matrix(values, names)
    else:
        is_nested = isinstance(given, list | tuple) and np.ndim(given[:1]) == 2
        value = to_value(np.asarray(given) if is_nested else rows.align_series(given), name)
    if get_length(value) != rows.n:
        raise DataError(f"{name} has {get_length(value):,} values, but there are {rows.n:,} rows.")
    if isinstance(value, Matrix) and value.values.shape[1] == 1:
        value = value.values[:, 0]
    is_missing, storage = find_missing(value), get_storage(value)
    if is_missing.any():
        location = rows.describe_row(int(is_missing.argmax()))
        raise DataError(f"{name} has a missing value in {location}. {_MISSING_ADVICE}")
    if np.isinf(storage).any():
        raise DataError(
            f"{name} has an infinite value in {rows.describe_row(int(np.isinf(storage).nonzero()[0][0]))}."
        )
    return with_storage(value, make_read_only(storage.copy()))


def _read_numbers(given: Any, name: str, rows: Frame) -> Floats:
    """Return a finite number, or a row of numbers, for each of `rows`."""
    value = _read_row_values(given, name, rows)
    if isinstance(value, Text | Factor):
        raise DataError(f"{name} must be numeric, but it is {describe_kind(value)}.")
    return np.asarray(get_storage(value), dtype=float)


def _read_weights(given: Any, rows: Frame) -> Floats:
    weights = _read_numbers(given, "weights", rows)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise DataError("weights must be a vector of non-negative numbers, not all of them zero.")
    return weights


def _shape_offset(offset: Floats | None, class_count: int, name: str) -> Floats | None:
    if offset is None:
        return None
    offset = offset[:, None] if offset.ndim == 1 else offset
    if offset.shape[1] != class_count:
        rule = "be a vector" if class_count == 1 else f"have one column for each of the {class_count} classes"
        raise DataError(f"{name} must {rule}, but it has {offset.shape[1]} column(s).")
    return offset


def _create_dataset(
    x: Predictors, response: Value, family: str, weights: Floats | None, offset: Floats | None, collation: str
) -> Dataset:
    weights = np.ones(x.shape[0]) if weights is None else weights
    if family in ("gaussian", "poisson"):
        values = _read_numeric_response(response, family)
        return Dataset(family, x, values, weights, _shape_offset(offset, 1, "offset"))
    given_weights = None
    if isinstance(response, Matrix):
        counts, given_weights = response.values, weights
        if counts.min() < 0:
            raise DataError(f"y as a matrix holds counts or proportions, but it contains {counts.min():g}.")
        totals = counts.sum(axis=1)
        proportions, weights = counts / np.where(totals > 0, totals, 1)[:, None], weights * totals
        given_names = response.names or ("",) * counts.shape[1]
        class_names = tuple(name or str(number) for number, name in enumerate(given_names, 1))
        _validate_class_count(class_names, family, len(weights))
    else:
        labels = drop_unused(as_factor(response, collation))
        class_names = labels.levels
        _validate_class_count(class_names, family, len(weights))
        proportions = np.equal.outer(labels.codes, np.arange(len(class_names))).astype(float)
    if family == "binomial":
        proportions = proportions[:, 1:].copy()
    offset = _shape_offset(offset, proportions.shape[1], "offset")
    return Dataset(family, x, proportions, weights, offset, class_names, given_weights)


def encode_response(response: Value, class_names: tuple[str, ...]) -> Floats:
    """Return the response as losses take it: numbers, class codes, or the second class's proportion."""
    if isinstance(response, Matrix) and class_names:
        totals = response.values.sum(axis=1, keepdims=True)
        proportions: Floats = response.values / np.where(totals == 0, 1, totals)
        return proportions[:, 1] if len(class_names) == 2 else proportions
    if not class_names:
        return _read_numeric_response(response, "gaussian")[:, 0]
    labels = drop_unused(as_factor(response, "C"))
    if unknown := [level for level in labels.levels if level not in class_names]:
        raise DataError(f"y has {unknown[0]!r}, but the model's classes are {format_list(class_names)}.")
    return np.array([*map(class_names.index, labels.levels), np.nan])[labels.codes]


def _read_numeric_response(response: Value, family: str) -> Floats:
    if isinstance(response, Text | Factor):
        raise DataError(
            f"y is {describe_kind(response)}, and family={family!r} needs numbers. "
            "For classes, use family='binomial' or family='multinomial'."
        )
    values = np.asarray(get_storage(response), dtype=float).reshape(get_length(response), -1)
    if values.shape[1] != 1:
        raise DataError(
            f"y has {values.shape[1]} columns, but family='mgaussian' is not supported. Fit each alone."
        )
    if family == "poisson" and values.min() < 0:
        raise DataError(f"family='poisson' needs non-negative counts, but y contains {values.min():g}.")
    return values


def _validate_class_count(class_names: tuple[str, ...], family: str, row_count: int) -> None:
    if len(class_names) < 2:
        raise DataError(
            f"y is constant: its only class is {class_names[0]!r}, and family={family!r} needs two."
        )
    if family == "binomial" and len(class_names) > 2:
        raise DataError(
            f"family='binomial' needs two classes, but y has {len(class_names):,}: "
            f"{format_list(class_names)}. "
            "Use family='multinomial', or give proportions as a two-column matrix."
        )
    if 2 * len(class_names) > row_count:
        raise DataError(
            f"y has {len(class_names):,} classes in {row_count:,} rows, and glmnet needs at least 2 rows in "
            "each class. For a numeric response, use family='gaussian'."
        )

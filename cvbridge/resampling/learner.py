"""What the engine requires of anything that it cross-validates."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import DataError
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import Value


class FoldPredictions(NamedTuple):
    """The predictions of a model that was fitted to one split's training rows."""

    test: Floats
    all_rows: Floats | None
    fit_warnings: tuple[str, ...] = ()


class Rows(Protocol):
    """The rows that splits are drawn for."""

    @property
    def y(self) -> Floats: ...

    def get_row_values(self, given: Any, name: str) -> Value:
        """Resolve the argument `name`, a column name or a vector, to one value for each row."""


class Learner(Rows, Protocol):
    """A procedure that trains on some rows and predicts others.

    A class may also define a fast path, `fill_out_of_fold(self, out_of_fold)`. It fills in the splits that it
    can compute without a refit and clears them from `out_of_fold.pending`. The engine looks for it on the
    exact class only, because a subclass may fit another model.
    """

    @property
    def outputs(self) -> int | None:
        """The number of prediction columns, such as one for each model size. None for a plain vector."""

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool, /
    ) -> FoldPredictions:
        """Refit on `train_indices`, which may repeat. Every fast path must equal this."""


class MatrixRows:
    """The rows of scikit-learn's X."""

    def __init__(self, X: Any) -> None:
        self.X = X
        if hasattr(X, "shape") and X.shape:
            row_count = X.shape[0]
        elif isinstance(X, Sequence):
            row_count = len(X)
        else:
            raise DataError(
                f"X must be a frame, an array or a list, with a row for each case, not a {type(X).__name__}."
            )
        self.index = X.index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(row_count)
        self.y: Floats = np.zeros(row_count)

    def get_row_values(self, given: Any, name: str) -> Value:
        if isinstance(given, str):
            return as_frame(self.X).get_column(given, name)
        return Frame((), self.index).as_row_vector(given, name)


def take_rows(data: Any, indices: Ints) -> Any:
    """Select rows by zero-based position from a frame, array, sparse matrix, list or dict of columns."""
    if isinstance(data, dict):
        return {name: take_rows(column, indices) for name, column in data.items()}
    if isinstance(data, Sequence):
        return [data[index] for index in indices.tolist()]
    if hasattr(data, "take") and not isinstance(data, np.ndarray):
        return data.take(indices)
    return data[indices]

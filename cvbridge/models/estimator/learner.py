"""An estimator and its data, as a learner."""

import copy
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import DataError, InputError
from cvbridge.core.foreign_objects import convert_foreign_object
from cvbridge.models.fit import DataLike, Fit, as_fit, require_single_response
from cvbridge.models.variances import VARIANCES
from cvbridge.resampling.learner import FoldPredictions, MatrixRows, take_rows


class EstimatorLike(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


class Estimator(MatrixRows):
    """Classes are coded from 0 in sorted order.

    With two classes the prediction is the second one's probability, if the estimator gives probabilities.
    """

    outputs = None

    def __init__(self, estimator: EstimatorLike, X: Any, y: Any) -> None:
        if X is None or y is None:
            raise InputError("An estimator needs its data. Pass X= and y=.")
        if isinstance(estimator, type):
            raise InputError(f"The estimator is the class {estimator.__name__}. Call it to make one.")
        # Only some sparse formats can be indexed by row.
        X = X.tocsr() if hasattr(X, "tocsr") else X
        super().__init__(X if hasattr(X, "shape") else np.asarray(X))
        self.X, self.estimator, self.target = copy.deepcopy(self.X), clone_estimator(estimator), np.array(y)
        if self.target.shape != self.y.shape or pd.isna(self.target).any():
            raise DataError(f"y must have one value, not missing, for each of the {len(self.y):,} rows of X.")
        tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
        self._is_pairwise = bool(tags and tags.input_tags.pairwise)
        if self._is_pairwise and self.X.shape != (len(self.y), len(self.y)):
            raise DataError(
                f"X has shape {self.X.shape}, and a precomputed kernel or distance must be square."
            )
        self.classes = None
        if self.target.dtype.kind not in "fiub" or is_classifier(estimator):
            self.classes, codes = np.unique(self.target, return_inverse=True)
        self.y = make_read_only(np.array(self.target if self.classes is None else codes, dtype=float))
        self.description = type(estimator).__name__

    @property
    def class_count(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def unit_deviance(self) -> Callable[[Floats, Floats], Any]:
        return VARIANCES["constant" if self.classes is None else "mu(1-mu)"].deviance

    def _predict(self, model: Any, X: Any) -> Floats:
        if self.classes is None:
            return np.asarray(model.predict(X), dtype=float).ravel()
        if len(self.classes) == 2 and hasattr(model, "predict_proba"):
            is_second = np.asarray(getattr(model, "classes_", self.classes)) == self.classes[1]
            return np.asarray(np.asarray(model.predict_proba(X), dtype=float)[:, is_second].sum(axis=1))
        codes = pd.Index(self.classes).get_indexer(pd.Index(np.ravel(model.predict(X))))
        if (codes < 0).any():
            raise DataError("The estimator predicts values that are not classes of y. Give y as numbers.")
        return np.asarray(codes, float)

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        # A precomputed kernel has a column for each training row.
        X = take_rows(self.X.T, train_indices).T if self._is_pairwise else self.X
        model = clone_estimator(self.estimator)
        model.fit(take_rows(X, train_indices), self.target[train_indices])
        predictions = self._predict(model, take_rows(X, test_indices))
        if len(predictions) != len(test_indices):
            raise InputError(
                f"estimator.predict() returned {len(predictions):,} values for {len(test_indices):,} rows. "
                "It must return one value for each row."
            )
        return FoldPredictions(predictions, self._predict(model, X) if predict_all_rows else None)

    @cached_property
    def mu(self) -> Floats:
        all_rows = np.arange(len(self.y))
        return self.predict_fold(all_rows, all_rows, False).test


def clone_estimator(estimator: Any) -> Any:
    if hasattr(estimator, "get_params") and "sklearn.base" in sys.modules:
        return sys.modules["sklearn.base"].clone(estimator)
    return copy.deepcopy(estimator)


def is_classifier(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__"):
        return bool(estimator.__sklearn_tags__().estimator_type == "classifier")
    return hasattr(estimator, "predict_proba") or getattr(estimator, "_estimator_type", "") == "classifier"


def as_learner(model: Any, data: DataLike | None = None, X: Any = None, y: Any = None) -> Fit | Estimator:
    """Prepare a fit on the complete rows of `data` or its own, or else an estimator on `X` and `y`."""
    model = model if isinstance(model, Fit) else convert_foreign_object(model)
    if hasattr(model, "fit") and hasattr(model, "predict") and not isinstance(model, Fit):
        if data is not None:
            raise InputError("An estimator takes X= and y=, not data=.")
        return Estimator(model, X, y)
    if X is not None or y is not None:
        raise InputError("X= and y= are for estimators. A fit takes other rows as data=.")
    return require_single_response(as_fit(model)).prepare_for_validation(data)

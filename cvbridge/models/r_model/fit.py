"""The result of `r_model`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from cvbridge.bridge.session import Reply
from cvbridge.bridge.wire import RObject
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import DataError, FitError, InputError, format_count, warn
from cvbridge.core.results import Display
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import find_missing, take
from cvbridge.formula.design import Design
from cvbridge.models.families import GAUSSIAN, Family, as_family
from cvbridge.models.fit import DataLike, Fit
from cvbridge.models.r_model.r_call import RCall, encode_frame
from cvbridge.models.response import Coding, check_range, infer_coding, read_response
from cvbridge.resampling.learner import FoldPredictions

_NEGATIVE_BINOMIAL = re.compile(r"Negative Binomial\((.+)\)")
_FIXED_FAMILIES = frozenset(
    {"gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson", "Gamma", "inverse.gaussian"}
)


@dataclass(frozen=True, eq=False, repr=False)
class RModel(Fit):
    """The result of `r_model`. It pickles, and needs R again only to predict or refit.

    Attributes
    ----------
    coef : pandas.Series
        R's `coef`, or `fixef` for a mixed model. Empty if the model has no named coefficients.
    fitted : pandas.Series
        The predictions for the fitted rows, on the response scale.
    complexity : float
        The degrees of freedom of `logLik`, the leaves of a tree, the equivalent parameters of `loess`, or
        else the number of coefficients.
    r_object : RObject
        R's fit, to pass to `eval_r`.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]}
    >>> cb.r_model("stats::lm", "y ~ x", data).coef.round(6).tolist()  # doctest: +SKIP
    [0.5, 0.8]
    """

    # `design` holds the rows, the response and the weights. Only R knows the terms.
    call: RCall
    r_object: RObject
    _levels: RObject
    _family_name: str | None
    _fitted: Floats
    _coefficients: "pd.Series[float]"
    _parameter_count: float
    _warnings: tuple[str, ...]

    type_name = "r_model"

    @classmethod
    def fit_in_r(cls, call: RCall, design: Design, coding: Coding | None = None) -> Self:
        reply = call.run("fit_all_rows", call.encode_columns(design.frame), design.weights)
        answer = reply.value
        family = _convert_family(answer["family"], call.has_classes)
        if coding is None:
            coding = infer_coding(design, family)
        response = read_response(design.response, design.weights, coding, family)
        check_range(response, family, design)
        fitted = np.array(answer["fitted"], dtype=float)
        if np.isnan(fitted).any():
            raise FitError(
                f"{call.description} predicts NA for {design.describe_row(int(np.isnan(fitted).argmax()))}. "
                "Drop the rows in which a term is undefined."
            )
        return cls(
            design,
            family,
            coding,
            response,
            call,
            RObject("serialized", answer["fit"]),
            RObject("serialized", answer["levels"]),
            answer["family"],
            make_read_only(fitted),
            pd.Series(answer["coefficients"], answer["coefficient_names"], dtype=float),
            float(answer["parameter_count"]),
            _list_warnings(reply),
        )

    def refit(self, design: Design) -> Self:
        return self.fit_in_r(self.call, design, self.coding)

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        data, weights = self.call.encode_columns(self.design.frame), self.design.weights
        reply = self.call.run(
            "predict_fold", data, weights, train_indices + 1, test_indices + 1, predict_all_rows
        )
        test, all_rows = reply.value["test"], reply.value["all_rows"]
        if np.isnan(test).any():
            row = self.design.describe_row(int(test_indices[np.isnan(test).argmax()]))
            raise FitError(
                f"R predicts NA for {row}, which has a new level or is outside the training range. "
                'For loess, pass surface="direct".'
            )
        return FoldPredictions(test, all_rows, _list_warnings(reply))

    def predict(self, new: DataLike | None = None) -> "pd.Series[float]":
        """Predict on the response scale.

        A row with a missing predictor gets NaN. For two classes the value is the second one's probability.

        Parameters
        ----------
        new : data frame, optional
            The rows to use. The default is the fitted rows.
        """
        if new is None:
            return pd.Series(self.mu, self.index, copy=True)
        frame = as_frame(new)
        return pd.Series(self._predict_frame(frame), frame.index, copy=True)

    def _predict_frame(self, frame: Frame) -> Floats:
        columns, is_complete = {}, np.ones(frame.n, bool)
        for name in self.call.predictors:
            column = frame.resolve(self.call.columns[name], ignore_case=False) or frame.resolve(name)
            if column is None:
                raise DataError(f"The new data has no column {self.call.columns[name]!r}. Add it.")
            columns[name] = frame[column]
            is_complete &= ~find_missing(columns[name])
        predictions, rows = np.full(frame.n, np.nan), np.flatnonzero(is_complete)
        if len(rows):
            data = encode_frame({name: take(value, rows) for name, value in columns.items()}, len(rows))
            reply = self.call.run("predict_new_rows", data, self.r_object, self._levels)
            predictions[rows] = reply.value
            for message in _list_warnings(reply):
                warn(f"The prediction {message}.")
            if missing_count := int(np.isnan(reply.value).sum()):
                warn(f"R predicts NA for {format_count(missing_count, 'complete row')}.")
        return predictions

    def build_model_matrix(self, frame: Frame) -> tuple[Floats, Floats | None]:
        """Return a matrix with no columns, and R's predictions as its offset."""
        return np.empty((frame.n, 0)), self._predict_frame(frame)

    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        assert offset is not None
        return offset

    def model_matrix(self, new: DataLike | None = None) -> NoReturn:
        """Raise `InputError`, because only R has the model matrix.

        Parameters
        ----------
        new : data frame, optional
            Not used.
        """
        raise InputError(
            'Only R has the model matrix of an r_model. Use eval_r("model.matrix(fit)", fit=model.r_object).'
        )

    def summary(self) -> str:
        """Return the text that R prints for ``summary(fit)``."""
        return str(self.call.run("format_summary", self.r_object).value)

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        return self._warnings

    def get_parameters(self) -> dict[str, Any]:
        return {"function": self.call.fitter, **self.call.arguments}

    @property
    def spec(self) -> NoReturn:
        raise InputError(
            f"{self.description} is an r_model. R itself computes its results, so there is no second "
            "implementation to verify them against."
        )

    @property
    def unit_deviance(self) -> Callable[[Floats, Floats], Any]:
        if self._family_name and _match_family(self._family_name) is None:
            raise InputError(
                f"The deviance of R's family {self._family_name!r} is not built in. Pass a loss function."
            )
        return self.family.variance_function.deviance

    @property
    def formula(self) -> str:
        return self.call.formula

    @property
    def column_count(self) -> None:
        return None

    @property
    def complexity(self) -> float:
        return self._parameter_count

    @property
    def mu(self) -> Floats:
        return self._fitted

    @property
    def coef(self) -> "pd.Series[float]":
        return self._coefficients.copy()

    @property
    def _call(self) -> str:
        return self.call.description

    def _build_display(self) -> Display:
        if self.coef.empty:
            table = pd.DataFrame({"Value": [self.complexity]}, ["complexity"])
            return Display(f"{self.description} on {len(self.y):,} rows", table)
        return super()._build_display()

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "function": self.call.fitter,
            "formula": self.formula,
            "n": len(self.y),
            "complexity": self.complexity,
            "coef": self.coef,
        }


def _match_family(name: str) -> Family | None:
    if match := _NEGATIVE_BINOMIAL.fullmatch(name):
        return as_family("negative.binomial", theta=float(match[1]))
    return as_family(name) if name in _FIXED_FAMILIES else None


def _convert_family(name: str | None, has_classes: bool) -> Family:
    """Return the family that codes the response and gives its deviance. R applies the link."""
    if name is None:
        return as_family("binomial") if has_classes else GAUSSIAN
    return _match_family(name) or GAUSSIAN


def _list_warnings(reply: Reply) -> tuple[str, ...]:
    messages = (" ".join(message.split()).rstrip(".") for message in reply.console.warnings)
    return tuple(f"made R warn: {message}" for message in dict.fromkeys(messages))

"""The protocol of a model that is fitted from a formula, with the behaviour that all such models share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError, format_count, warn
from cvbridge.core.foreign_objects import convert_foreign_object
from cvbridge.core.quantities import Quantity
from cvbridge.core.results import Display, Result
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import Matrix, Value, take
from cvbridge.formula.design import Design, build_design, build_design_on_other_data
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.prediction import (
    build_prediction_matrix,
    check_levels,
    evaluate_for_prediction,
    make_prediction_scope,
)
from cvbridge.formula.syntax import Symbol, deparse
from cvbridge.formula.variables import OneLevelError
from cvbridge.models.families import Family
from cvbridge.models.model_type import ModelSpec
from cvbridge.models.response import Coding, Response, read_response
from cvbridge.resampling.learner import FoldPredictions, Learner
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.splits import Splits


class FrameLike(Protocol):
    """A pandas, polars or Arrow frame, or an R data frame from rpy2."""

    def __len__(self) -> int: ...


class ForeignFit(Protocol):
    """A statsmodels result, or an R fit from rpy2."""

    def __getattr__(self, name: str) -> Any: ...


type DataLike = pd.DataFrame | Mapping[str, Any] | Frame | FrameLike
type ModelLike = Fit | ForeignFit


class InformationCriteria(NamedTuple):
    """What `select` needs to compare fits without cross-validation."""

    aic: float
    bic: float
    is_continuous: bool
    """Whether the likelihood is a density, which is not comparable with a probability."""
    nobs: int
    rss: float | None
    """The residual sum of squares, if the fit minimises it."""


class PathLearner(Learner, Protocol):
    """A model along its parameter grid, with a prediction column for each value."""

    @property
    def parameter(self) -> str:
        """The grid's parameter, such as "ncomp"."""

    @property
    def values(self) -> Sequence[float]: ...

    def compute_training_scores(self, score: Score) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """A model that was fitted from a formula. Every model type's result derives from it.

    Attributes
    ----------
    coef : pandas.Series
        The coefficients, with R's names. A DataFrame where there are several responses.
    fitted : pandas.Series
        The fitted values, on the data's index.
    formula : str
        The formula as it was given.
    spec : ModelSpec
        The type, formula and parameters that fit this model.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> fit.formula, fit.fitted.round(6).tolist()
    ('y ~ x', [1.3, 2.1, 2.9, 3.7])
    """

    design: Design
    family: Family
    coding: Coding
    response: Response

    @abstractmethod
    def refit(self, design: Design) -> Self:
        """Fit the same model to another design, without emitting warnings."""

    @abstractmethod
    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        """Predict on the response scale from a design matrix."""

    @abstractmethod
    def get_parameters(self) -> dict[str, Any]:
        """Return the keyword arguments of the model's function, other than those of its design."""

    @property
    @abstractmethod
    def type_name(self) -> str:
        """The model type's name in the registry."""

    @property
    @abstractmethod
    def complexity(self) -> float:
        """The size by which `select` orders models, such as the number of estimated coefficients."""

    @property
    @abstractmethod
    def mu(self) -> Floats:
        """The fitted values, as an array."""

    @property
    @abstractmethod
    def coef(self) -> Any: ...

    @property
    @abstractmethod
    def _call(self) -> str: ...

    def get_path_learner(self, splits: Splits) -> PathLearner | None:
        """Return a learner for the model's whole parameter grid on `splits`, if it has one."""
        return None

    def get_information_criteria(self) -> InformationCriteria | None:
        """Return None unless the model is fitted by maximum likelihood."""
        return None

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        """List the fit's problems, each worded to follow "the fit". `full` is the fit to all the rows."""
        return ()

    @property
    def tolerance(self) -> float:
        """The relative error within which the model's results must agree with R's."""
        return tolerances.compute_tolerance(least_squares=self.family.is_least_squares)

    def get_quantities(self, answer: Mapping[str, Any]) -> list[Quantity]:
        """Pair the fit's values with R's `answer`, which includes those of the adapter's `get_quantities`."""
        fitted = self.mu.ravel("F")
        return [
            self.get_coefficient_quantity(answer["coef"]),
            Quantity("fit", "fitted values", fitted, answer["fitted"], self.tolerance, np.abs(self.y).mean()),
        ]

    def get_coefficient_quantity(self, expected: Floats) -> Quantity:
        """Pair the coefficients with R's, so that each is judged on its own scale."""
        actual, scales = self.coef.to_numpy().ravel("F"), self._compute_coefficient_scales().ravel("F")
        return Quantity("fit", "coefficients", actual, expected, self.tolerance, scales)

    def _compute_coefficient_scales(self) -> Floats:
        """Compute the change in each coefficient that moves the fit by one standard deviation of y."""
        x = self.design.x[:, int(self.design.spec.terms.intercept) :]
        column_sd = np.where(x.std(axis=0) > 0, x.std(axis=0), np.inf)
        intercept_scale = 1 + np.abs(x.mean(axis=0) / column_sd).sum()
        scales = np.append(intercept_scale, 1 / column_sd)[-len(self.coef) :]
        return np.asarray(np.multiply.outer(scales, self.y.std(axis=0)))

    @property
    def spec(self) -> ModelSpec:
        design_spec, terms = self.design.spec, self.design.spec.terms
        parameters = self.get_parameters()
        for name in ("weights", "offset", "subset"):
            if node := getattr(design_spec, name):
                parameters[name] = deparse(node)
        if design_spec.subset is None and self.design.subset is not None:
            parameters["subset"] = self.design.subset + 1
        if design_spec.contrasts:
            # R's model frame names a plain column without backticks.
            names = {
                label: node.name if isinstance(node, Symbol) else label
                for label, node in zip(terms.labels, terms.variables, strict=True)
            }
            parameters["contrasts"] = {names[label]: value for label, value in design_spec.contrasts.items()}
        if design_spec.collation != "unicode":
            parameters["collation"] = design_spec.collation
        return ModelSpec(self.type_name, self.formula, parameters)

    @property
    def description(self) -> str:
        """The model in one line, for titles."""
        return self._call if self.coding.column is None else f"{self._call} for {self.response_names[0]}"

    def _build_display(self) -> Display:
        table = self.coef.to_frame("Estimate") if self.y.ndim == 1 else self.coef
        return Display(f"{self.description} on {len(self.y):,} rows", table)

    @property
    def y(self) -> Floats:
        """The response as it was fitted: 0 and 1 for classes, and a proportion for two columns of counts."""
        return self.response.y

    @property
    def outputs(self) -> None:
        return None

    @property
    def column_count(self) -> int | None:
        """The number of columns of the model matrix, or None if that does not bound the model's size."""
        return int(self.design.x.shape[1])

    @property
    def class_count(self) -> int | None:
        return 2 if self.family.is_binomial else None

    @property
    def unit_deviance(self) -> Callable[[Floats, Floats], Any]:
        return self.family.variance_function.deviance

    def get_row_values(self, given: Any, name: str) -> Value:
        """Resolve a column name, or a vector over the given or the fitted rows, to the fitted rows."""
        design = self.design
        if isinstance(given, str):
            frame = design.data if design.data.resolve(given) else design.load_full_data()
            value = frame.get_column(given, name)
        elif design.rows is not None and np.shape(given)[:1] != (design.data.n,):
            return design.frame.as_row_vector(given, name)
        else:
            value = design.data.as_row_vector(given, name)
        return value if design.rows is None else take(value, design.rows)

    @property
    def formula(self) -> str:
        return self.design.spec.terms.text

    @property
    def index(self) -> "pd.Index[Any]":
        """The labels of the rows that were fitted."""
        data, rows = self.design.data, self.design.rows
        return data.index if rows is None else data.index[rows]

    @property
    def response_names(self) -> list[str]:
        response, label = self.design.response, self.design.spec.terms.labels[0]
        if not isinstance(response, Matrix) or (self.y.ndim == 1 and self.coding.column is None):
            return [label]
        given = response.names or [""] * response.values.shape[1]
        names = [name or f"Y{number}" for number, name in enumerate(given, 1)]
        return names if self.coding.column is None else [names[self.coding.column]]

    def label_values(self, values: Floats, index: Any) -> Any:
        """Wrap `values` in a Series, or in a frame where there are several responses."""
        if values.ndim == 1:
            return pd.Series(values, index, copy=True)
        return pd.DataFrame(values, index, self.response_names, copy=True)

    @property
    def fitted(self) -> Any:
        return self.label_values(self.mu, self.index)

    def model_matrix(self, new: DataLike | None = None) -> pd.DataFrame:
        """Return R's ``model.matrix``.

        Parameters
        ----------
        new : data frame, optional
            The rows to use. The default is the fitted rows.
        """
        if new is None:
            return pd.DataFrame(self.design.x, self.index, self.design.layout.names, copy=True)
        frame = as_frame(new)
        return pd.DataFrame(self.build_model_matrix(frame)[0], frame.index, self.design.layout.names)

    def build_model_matrix(self, frame: Frame) -> tuple[Floats, Floats | None]:
        """Build the design matrix and the offset for new rows."""
        return build_prediction_matrix(self.design.spec, self.design.layout, frame)

    def evaluate_response(self, frame: Frame) -> Floats:
        """Evaluate the response in new rows, coded as `y` is."""
        spec = self.design.spec
        with np.errstate(all="ignore"):
            scope = make_prediction_scope(spec, frame)
            value = evaluate_for_prediction(scope, self.design.layout, 0, spec.terms.variables[0])
            return read_response(value, None, self.coding, self.family).y

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        """Learn the design and the model from `train_indices` alone. Every fast path must equal this."""
        design, frame = self.design, self.design.frame
        try:
            fit = self.refit(build_design(design.spec, frame.take(train_indices)))
        except OneLevelError as error:
            check_levels(design.spec, design.layout, frame.take(test_indices), error.variable, error.levels)
            raise
        fit_warnings = fit.get_fit_warnings(self)
        predictions = fit.predict_from_design(*fit.build_model_matrix(frame.take(test_indices)))
        if not predict_all_rows:
            return FoldPredictions(predictions, None, fit_warnings)
        all_rows = np.full((frame.n, *predictions.shape[1:]), np.nan)
        if design.dependence is not Dependence.POOLED and fit.design.rows is None:
            all_rows[train_indices], all_rows[test_indices] = fit.mu, predictions
        if np.isnan(all_rows).any():
            all_rows = fit.predict_from_design(*fit.build_model_matrix(frame))
        return FoldPredictions(predictions, all_rows, fit_warnings)

    def prepare_for_validation(self, data: DataLike | None = None) -> Self:
        """Return this model on the complete rows of `data`, or its own, with nothing learned from others."""
        fit = self
        if data is not None:
            frame = as_frame(data)
            if not self.design.is_built_from(frame):
                fit = self.refit(build_design_on_other_data(self.design, frame.reload_from_source()))
                fit.design.origin = frame.reload_from_source()
        design = fit.design
        design.warn_if_r_differs()
        if design.incomplete:
            warn(
                f"{format_count(design.incomplete, 'row')} with missing values dropped, leaving "
                f"{len(fit.y):,}."
            )
        if design.rows is None or design.dependence is Dependence.ROW:
            return fit
        return fit.refit(design.rebuild_on_own_rows())


@dataclass(frozen=True, eq=False)
class FitAdapter[AnyFit: Fit]:
    """The base of a learner that has a fit's rows and response."""

    fit: AnyFit

    @property
    def y(self) -> Floats:
        return self.fit.y

    @property
    def outputs(self) -> int | None:
        return None

    def get_row_values(self, given: Any, name: str) -> Value:
        return self.fit.get_row_values(given, name)


def as_fit(fit: object, name: str = "fit") -> Fit:
    fit = fit if isinstance(fit, Fit) else convert_foreign_object(fit)
    if not isinstance(fit, Fit):
        hint = " Fit the formula first." if isinstance(fit, str) else " Check the order of the arguments."
        raise InputError(
            f"{name} must be a model from a function such as lm or glm, not a {type(fit).__name__}.{hint}"
        )
    return fit


def require_single_response[AnyFit: Fit](fit: AnyFit) -> AnyFit:
    if fit.y.ndim > 1:
        raise InputError("The model has several responses. Take them one at a time, from fit.responses.")
    return fit

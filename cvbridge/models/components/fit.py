"""A regression on linear components of the centred predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from cvbridge import limits
from cvbridge.core.arguments import validate_flag, validate_integer
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import FitError, InputError, format_count
from cvbridge.data.frame import as_frame
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.models.components.kernel import Kernel
from cvbridge.models.components.path_learner import LACKS_COMPONENTS, ComponentPathLearner
from cvbridge.models.components.solver import (
    ComponentSolution,
    Solver,
    compute_column_multipliers,
    solve_all_rows,
)
from cvbridge.models.components.spectrum import compute_bounded_rank
from cvbridge.models.families import GAUSSIAN
from cvbridge.models.fit import DataLike, Fit
from cvbridge.models.response import Coding, infer_coding, read_response
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.out_of_fold import OutOfFold
from cvbridge.resampling.splits import Splits


@dataclass(frozen=True, eq=False, repr=False)
class ComponentFit(Fit):
    """A regression on components. Each of several `responses` keeps the components that they all share.

    Attributes
    ----------
    ncomp : int
        The number of components.
    scale : bool
        Whether each predictor is divided by its standard deviation.
    coef : pandas.Series
        The intercept, and the slopes in the predictors' own units even if they were scaled.
    fitted, residuals : pandas.Series
        On the data's index.
    deviance : float
        The residual sum of squares.
    explained : pandas.Series
        R's ``explvar``: each component's percentage of the predictors' variance.
    responses : dict
        A fit for each response, by name.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [-1, 1, -1, 1], "b": [-2, -2, 2, 2], "y": [-3, -1, 1, 3]}
    >>> cb.pcr("y ~ a + b", data, ncomp=2).explained.round(6).tolist()
    [80.0, 20.0]
    """

    kernel: ClassVar[Kernel]
    ncomp: int
    scale: bool
    predicts_every_count: bool = False
    """Whether predictions have a column for each count from 0, as a path learner's refits need."""

    @classmethod
    def from_arguments(cls, design: Design, ncomp: int | None, scale: bool) -> Self:
        """Validate a user's arguments against the design. `ncomp` defaults to the predictors' rank."""
        validate_flag(scale, "scale")
        requested = None if ncomp is None else validate_integer(ncomp, "ncomp", 1)
        if design.offset is not None:
            raise InputError("This model takes no offset. Subtract it from the response, as in I(y - z) ~ x.")
        coding = infer_coding(design, GAUSSIAN)
        fit = cls(design, GAUSSIAN, coding, _read_response(design, coding), 0, bool(scale))
        n, p = fit.x.shape
        rank = compute_bounded_rank(fit.x, min(n - 1, p, requested or p))
        if not rank:
            raise FitError(
                "No predictor varies, so there is no component. Add rows or a predictor that does."
            )
        if requested and requested > rank:
            raise FitError(
                f"ncomp is {requested:,}, but the centred predictors have rank {rank:,} "
                f"({format_count(n, 'row')}, {format_count(p, 'column')}). Use at most {rank:,}."
            )
        limits.check_memory(
            float(rank) * (n + p), f"A model with {rank:,} components", "Give a smaller ncomp."
        )
        return replace(fit, ncomp=rank)

    def refit(self, design: Design) -> Self:
        return replace(self, design=design, response=_read_response(design, self.coding))

    def get_parameters(self) -> dict[str, Any]:
        return {"ncomp": self.ncomp, "scale": self.scale}

    @property
    def complexity(self) -> int:
        return self.ncomp + 1

    def with_ncomp(self, ncomp: int) -> Self:
        """Return the model with fewer components.

        Parameters
        ----------
        ncomp : int
            The number of leading components to keep. With 0, the model predicts the mean.
        """
        return replace(self, ncomp=validate_integer(ncomp, "ncomp", 0, self.ncomp))

    def with_every_count(self) -> Self:
        return replace(self, predicts_every_count=True)

    def drop_intercept(self, x: Floats) -> Floats:
        """As in R, the columns are centred whether the formula has an intercept or not."""
        return x[:, int(self.design.spec.terms.intercept) :]

    @property
    def x(self) -> Floats:
        return self.drop_intercept(self.design.x)

    @property
    def targets(self) -> Floats:
        """Rows x responses, including every response used to compute the components."""
        return read_response(self.design.response, None, Coding(), GAUSSIAN).y.reshape(len(self.y), -1)

    def select_response(self, values: Floats) -> Floats:
        """Reduce a last axis over `targets` to this fit's response or responses."""
        return values if self.y.ndim > 1 else values[..., self.coding.column or 0]

    def make_solver(self, order: Ints | None) -> Solver:
        return Solver(self.kernel, self.x, self.targets, self.scale, order)

    @cached_property
    def solution(self) -> ComponentSolution:
        """Computed at first use, since cross-validation needs the folds' fits and not this one."""
        return solve_all_rows(self.kernel, self.x, self.targets, self.scale, self.ncomp)

    def _predict_with(self, solution: ComponentSolution, x: Floats) -> Floats:
        predict = solution.predict_each if self.predicts_every_count else solution.predict
        return self.select_response(predict(self.drop_intercept(x)))

    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        return self._predict_with(self.solution, x)

    @cached_property
    def mu(self) -> Floats:
        return make_read_only(self.predict_from_design(self.design.x, None))

    def predict(self, new: DataLike | None = None, ncomp: int | None = None) -> Any:
        """Predict the response, as R's ``predict`` of an ``mvr`` fit does.

        Parameters
        ----------
        new : data frame, optional
            The rows to predict. By default, the fitted ones.
        ncomp : int, optional
            The number of components to use. By default, all.

        Returns
        -------
        pandas.Series
            On the index of `new`. A DataFrame where there are several responses.
        """
        count = self.ncomp if ncomp is None else validate_integer(ncomp, "ncomp", 0, self.ncomp)
        solution = self.solution.truncate(count)
        if new is None:
            return self.label_values(self._predict_with(solution, self.design.x), self.index)
        frame = as_frame(new)
        return self.label_values(self._predict_with(solution, self.build_model_matrix(frame)[0]), frame.index)

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        if self.design.dependence is not Dependence.ROW:
            return super().predict_fold(train_indices, test_indices, predict_all_rows)
        # As in R's pls, a level that only the test rows have is a constant column and not an error.
        x, targets = self.x[train_indices], self.targets[train_indices]
        solution = solve_all_rows(self.kernel, x, targets, self.scale, self.ncomp)
        predictions = self._predict_with(solution, self.design.x)
        return FoldPredictions(predictions[test_indices], predictions, _list_warnings(solution))

    def get_path_learner(self, splits: Splits) -> ComponentPathLearner:
        return ComponentPathLearner(self, splits)

    def fill_out_of_fold(self, out_of_fold: OutOfFold) -> None:
        """The fast path. A subclass has it only if it assigns it again."""
        self.get_path_learner(out_of_fold.splits).fill_out_of_fold(out_of_fold, self.ncomp)

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        return _list_warnings(self.solution)

    @property
    def responses(self) -> dict[str, Self]:
        if self.y.ndim == 1:
            return {self.response_names[0]: self}
        return {
            name: replace(self, coding=Coding(column=column)).refit(self.design)
            for column, name in enumerate(self.response_names)
        }

    @property
    def coef(self) -> Any:
        slopes, names = self.solution.slopes, self.design.layout.names
        values = np.vstack((self.solution.y_mean - self.solution.x_mean @ slopes, slopes))
        return self.label_values(
            self.select_response(values), ["(Intercept)", *names[len(names) - len(slopes) :]]
        )

    @property
    def residuals(self) -> Any:
        return self.label_values(self.y - self.mu, self.index)

    @property
    def deviance(self) -> Any:
        return self.label_by_response(((self.y - self.mu) ** 2).sum(axis=0))

    @property
    def nobs(self) -> int:
        return len(self.y)

    @property
    def explained(self) -> "pd.Series[float]":
        x = self.x - self.solution.x_mean
        raw_norms = np.linalg.norm(self.x, axis=0)
        multipliers = compute_column_multipliers(np.linalg.norm(x, axis=0), raw_norms, self.scale)
        loadings = (x @ self.solution.directions.T).T @ x * multipliers
        shares = (loadings**2).sum(axis=1) / ((x * x).sum(axis=0) @ multipliers**2)
        return pd.Series(100 * shares, pd.RangeIndex(1, self.ncomp + 1, name="ncomp"))

    def label_by_response(self, values: Any) -> Any:
        return float(values) if self.y.ndim == 1 else pd.Series(values, self.response_names)

    @property
    def _call(self) -> str:
        scaling = ", scaled" if self.scale else ""
        return f"{self.type_name}({self.formula}, {format_count(self.ncomp, 'component')}{scaling})"

    def _get_fields(self) -> Mapping[str, Any]:
        if self.y.ndim > 1:
            return {"formula": self.formula, "responses": self.responses}
        names = ("formula", "ncomp", "scale", "nobs", "coef", "deviance", "explained")
        return {"kind": self.type_name} | {name: getattr(self, name) for name in names}


def _read_response(design: Design, coding: Coding) -> Any:
    response = read_response(design.response, None, coding, GAUSSIAN)
    make_read_only(response.y)
    return response


def _list_warnings(solution: ComponentSolution) -> tuple[str, ...]:
    return (LACKS_COMPONENTS,) if solution.lacks_components else ()

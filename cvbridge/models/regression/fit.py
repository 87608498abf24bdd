"""Fitted linear and generalised linear models."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core import threads
from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Bools, Floats, make_read_only
from cvbridge.core.errors import DataError, FitError, format_count, format_list
from cvbridge.core.foreign_objects import load_exporter
from cvbridge.data.frame import as_frame
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.syntax import deparse
from cvbridge.models.families import GAUSSIAN, Family
from cvbridge.models.fit import DataLike, InformationCriteria
from cvbridge.models.regression import fast_path, uncertainty
from cvbridge.models.regression.irls import (
    Control,
    IrlsSolution,
    run_irls,
    solve_regression,
)
from cvbridge.models.regression.likelihood import HAS_DISPERSION
from cvbridge.models.regression.problem import Problem
from cvbridge.models.regression.statistics import RegressionStatistics
from cvbridge.models.regression.summary import Summary, summarise
from cvbridge.models.regression.theta import fit_negative_binomial
from cvbridge.models.response import Coding, check_range, read_response
from cvbridge.resampling.out_of_fold import OutOfFold

LOST_RANK = "lost rank (a column that it could not estimate counts as zero)"


@dataclass(frozen=True, eq=False, repr=False)
class Regression(RegressionStatistics):
    """The result of `lm`, `glm` or `glm_nb`.

    Attributes
    ----------
    coef : pandas.Series
        With R's names and order, and NaN where a column is aliased.
    fitted, residuals : pandas.Series
        On the data's index. The residuals of a GLM are deviance residuals, as in R.
    deviance, null_deviance, dispersion : float
        As in R's ``summary``.
    log_likelihood, aic, bic : float
        R's ``logLik``, ``AIC`` and ``BIC``. NaN for a quasi family.
    nobs, df_residual, rank : int
        The numbers of rows with a positive weight, of residual degrees of freedom and of estimated columns.
    converged : bool
        Whether the iteration met its stopping rule.
    theta : float or None
        The shape of a negative binomial.
    responses : dict
        A fit for each response, by name.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> fit.coef.round(6).to_dict()
    {'(Intercept)': 0.5, 'x': 0.8}
    """

    @classmethod
    def from_design(cls, kind: str, design: Design, family: Family, coding: Coding, control: Control) -> Self:
        if control.na_action == "fail" and design.incomplete:
            raise DataError(
                f"The data has {format_count(design.incomplete, 'row')} with missing values, and na_action "
                "is "
                '"fail". Fill or drop them, or use na_action="omit".'
            )
        response = read_response(design.response, design.weights, coding, family)
        make_read_only(response.y)
        if kind != "lm":
            check_range(response, family, design)
        with threads.use_thread_pool(len(design.x), design.x.shape[1]):
            if kind == "glm_nb":
                solution, family = fit_negative_binomial(design.x, response, design.offset, family, control)
            elif kind == "glm":
                start = _compute_given_start(design, family, control)
                solution = run_irls(design.x, response, design.offset, family, control, *start)
            else:
                solution = solve_regression(kind, design.x, response, design.offset, family, control)
        make_read_only(solution.mu)
        return cls(design, family, coding, response, kind, control, solution)

    def refit(self, design: Design) -> Self:
        return self.from_design(self.kind, design, self._refit_family, self.coding, self.control)

    @property
    def _refit_family(self) -> Family:
        if self.kind != "glm_nb":
            return self.family
        # MASS writes ten digits of theta into the call that boot repeats.
        return replace(self.family, theta=float(f"{self.family.theta:.10g}"))

    @property
    def type_name(self) -> str:
        return self.kind

    @property
    def complexity(self) -> int:
        return self.rank

    def get_parameters(self) -> dict[str, Any]:
        control, start_values = self.control, self.design.spec.start_values
        parameters: dict[str, Any] = {} if control.na_action == "omit" else {"na_action": control.na_action}
        if self.kind == "lm":
            return parameters
        family = self.family.get_parameters()
        parameters |= {"link": family["link"]} if self.kind == "glm_nb" else family
        if self.solution.first_theta is not None:
            parameters["init_theta"] = self.solution.first_theta
        if control.start is not None:
            parameters["start"] = list(control.start)
        if start_values is not None:
            parameters[control.row_start] = deparse(start_values)
        return parameters | {"epsilon": control.epsilon, "maxit": control.maxit}

    @property
    def _problem(self) -> Problem:
        start_eta, _ = _compute_given_start(self.design, self.family, self.control)
        return Problem(
            self._refit_family,
            self.response,
            self.design.offset,
            self.control,
            self.solution,
            start_eta,
            estimates_theta=self.kind == "glm_nb",
        )

    @property
    def has_one_span(self) -> bool:
        """Whether the design of each full-rank training set spans the same space as its rows of `design`."""

        # Starting coefficients mean another start on each training set's own basis.
        max_dependence = Dependence.SPAN if self.control.start is None else Dependence.ROW
        return self.y.ndim == 1 and self.design.dependence <= max_dependence and self._problem.has_clear_rank

    def fill_out_of_fold(self, out_of_fold: OutOfFold) -> None:
        """The fast path. A subclass has it only if it assigns it again."""
        if self.has_one_span:
            fast_path.fill_out_of_fold(self._problem, out_of_fold)
        elif self.design.dependence is Dependence.LEARNED and self.kind != "glm_nb" and self.y.ndim == 1:
            with threads.use_thread_pool(len(self.y), self.design.x.shape[1]):
                self._fill_by_learned_state(out_of_fold)

    def _fill_by_learned_state(self, out_of_fold: OutOfFold) -> None:
        """Build one design for each group of splits that learn the same state, such as the same knots."""
        from cvbridge.formula.split_groups import iter_design_groups

        splits = out_of_fold.splits
        if splits.trains is not None:
            return
        has_default_start = self.control.start is None and self.design.start_values is None
        for indices, design in iter_design_groups(
            self.design, splits.rows, splits.starts, exact=not has_default_start
        ):
            with contextlib.suppress(FitError):
                # Downdating costs a fit to all rows, which is faster only if several splits share it.
                if len(indices) < fast_path.MIN_DOWNDATED_GROUP_SIZE and has_default_start:
                    fast_path.fill_by_solving(self._problem, self.kind, design.x, out_of_fold, indices)
                elif (fit := self.refit(design)).has_one_span and fit.rank == self.rank:
                    fast_path.fill_group(fit._problem, out_of_fold, indices)

    def refit_coefficients(self, counts: Floats) -> tuple[Floats, Bools]:
        """Refit with each row repeated as often as each row of `counts` says, as for bootstrap samples.

        Returns the coefficients of each refit, with NaN for aliased columns, and whether it was solved and
        converged. The others need a plain refit, as all do if the design learns from its rows.
        """
        from cvbridge.models.regression.weighted_refits import refit_with_counts

        coefficients = np.full((len(counts), self.design.x.shape[1]), np.nan)
        if not (type(self) is Regression and self.has_one_span and self.design.dependence is Dependence.ROW):
            return coefficients, np.zeros(len(counts), bool)
        with np.errstate(all="ignore"):
            solution = refit_with_counts(self._problem, counts)
        design_coefficients = self.solution.factorisation.to_design_coefficients(solution.coefficients.T).T
        return np.where(self.aliased, np.nan, design_coefficients), solution.is_solved & solution.is_converged

    def solve(self, x: Floats) -> IrlsSolution:
        """Fit this response, family and weights to other columns. A negative binomial keeps its theta."""
        return solve_regression(
            self.kind, x, self.response, self.design.offset, self._solved_family, self.control
        )

    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        with np.errstate(all="ignore"):
            mu: Floats = self.family.link_function.inverse(self._compute_eta(x, offset))
        return mu

    def _compute_eta(self, x: Floats, offset: Floats | None) -> Floats:
        eta: Floats = x.dot(self.solution.coefficients)
        return eta if offset is None else (eta.T + offset).T

    def predict(
        self,
        new: DataLike | None = None,
        type: str = "response",
        *,
        se_fit: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Predict the response, as R's ``predict`` does.

        Parameters
        ----------
        new : data frame, optional
            The rows to predict. By default, the fitted ones.
        type : {"response", "link"}, default "response"
            The scale. R's default for a GLM is "link".
        se_fit : bool, default False
            Whether to add the standard error of each predicted mean.
        interval : one of {"confidence", "prediction"}, optional
            Whether to add an interval for each mean, or for a new observation. A GLM, for which R has
            neither, takes "confidence": the Wald interval of the linear predictor, on the scale of `type`.
        level : float, default 0.95
            The interval's confidence level.
        weights : array_like, optional
            For a prediction interval, the new rows' inverse relative variances. A weighted fit needs them.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            With `se_fit` or `interval`, a frame with the columns fit, lwr, upr and se_fit that apply.

        Examples
        --------
        >>> from cvbridge import lm
        >>> lm("y ~ 1", {"y": [1, 2, 3, 6]}).predict({"y": [0]}, se_fit=True).round(3)
           fit  se_fit
        0  3.0    1.08
        """
        on_link = validate_choice(type, "type", ("response", "link")) == "link"
        frame = None if new is None else as_frame(new)
        if frame is None:
            x, eta = self.design.x, self.solution.eta
        else:
            x, offset = self.build_model_matrix(frame)
            eta = self._compute_eta(x, offset)

        def label_rows(values: Floats) -> Any:
            return self.label_fitted_rows(values) if frame is None else self.label_values(values, frame.index)

        with np.errstate(all="ignore"):
            columns = {"fit": eta if on_link else self.family.link_function.inverse(eta)}
            if interval is not None:
                if weights is None and frame is None:
                    weights = self.response.weights
                bounds = uncertainty.compute_prediction_bounds(
                    self, x, eta, interval, level, weights, on_link
                )
                columns |= {"lwr": bounds[0], "upr": bounds[1]}
            if se_fit:
                columns["se_fit"] = uncertainty.compute_prediction_errors(self, x, eta, on_link)
        if len(columns) == 1:
            return label_rows(columns["fit"])
        series = {name: label_rows(values) for name, values in columns.items()}
        return pd.DataFrame({name: column.to_numpy() for name, column in series.items()}, series["fit"].index)

    def vcov(self) -> pd.DataFrame:
        """Return R's ``vcov``: the coefficients' covariance matrix, with NaN for aliased columns."""
        names = self.design.layout.names
        return pd.DataFrame(uncertainty.compute_covariance(self), names, names)

    def confint(
        self, parm: str | Sequence[str] | None = None, level: float = 0.95, *, method: str = "profile"
    ) -> pd.DataFrame:
        """Compute confidence intervals for the coefficients, as R's ``confint`` does.

        Parameters
        ----------
        parm : str or sequence of str, optional
            The coefficients' names. By default, all.
        level : float, default 0.95
            The confidence level.
        method : {"profile", "wald"}, default "profile"
            "profile" is the t interval for `lm`, and the profile likelihood interval for a GLM. "wald" is
            R's ``confint.default``, with normal quantiles.

        Returns
        -------
        pandas.DataFrame
            With R's column names, such as "2.5 %". A bound that the profile does not reach is NaN.

        Examples
        --------
        >>> from cvbridge import lm
        >>> lm("y ~ 1", {"y": [1, 2, 3, 6]}).confint().round(3)
                     2.5 %  97.5 %
        (Intercept) -0.437   6.437
        """
        return uncertainty.compute_coefficient_intervals(self, parm, level, method)

    def hatvalues(self) -> "pd.Series[float]":
        """Return R's ``hatvalues``: each row's leverage. Rows of zero weight are left out, as in R."""
        weights = self.solution.working_weights
        leverages = self.solution.factorisation.compute_squared_row_norms()
        labelled: pd.Series[float] = self.label_fitted_rows(
            leverages if weights is None else leverages * weights
        )
        if self.response.weights is not None:
            labelled = labelled[self.label_fitted_rows(self.response.weights).to_numpy() != 0]
        # R pads excluded rows with zero.
        return labelled.fillna(0.0).clip(upper=1.0)

    def get_information_criteria(self) -> InformationCriteria:
        rss = self.deviance if self.family.is_least_squares else None
        return InformationCriteria(self.aic, self.bic, self.family.name in HAS_DISPERSION, self.nobs, rss)

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        return self.solution.fit_warnings + ((LOST_RANK,) if full and self.rank < full.rank else ())

    @property
    def responses(self) -> dict[str, Self]:
        """A fit for each response, by name."""
        if self.y.ndim == 1:
            return {self.response_names[0]: self}
        return {
            name: self.from_design(self.kind, self.design, self.family, Coding(column=column), self.control)
            for column, name in enumerate(self.response_names)
        }

    @property
    def _call(self) -> str:
        if self.family == GAUSSIAN:
            return f"{self.kind}({self.formula})"
        return f"{self.kind}({self.formula}, {self.family.name}, {self.family.link} link)"

    def summary(self) -> Summary:
        """Return R's ``summary``: standard errors, tests and measures of fit."""
        return summarise(self)

    def to_statsmodels(self) -> Any:
        """Return the same model as a fitted statsmodels result."""
        return load_exporter("statsmodels").to_statsmodels(self)

    def _get_fields(self) -> Mapping[str, Any]:
        if self.y.ndim > 1:
            return {"formula": self.formula, "responses": self.responses}
        names = (
            "formula",
            "kind",
            "nobs",
            "coef",
            "deviance",
            "df_residual",
            "aic",
            "bic",
            "converged",
            "theta",
        )
        return {"family": self.family.name, "link": self.family.link} | {
            name: getattr(self, name) for name in names
        }


def _compute_given_start(
    design: Design, family: Family, control: Control
) -> tuple[Floats | None, Floats | None]:
    """Compute the first linear predictor, and its coefficients, from etastart, start or mustart."""
    if design.start_values is not None:
        if control.row_start == "etastart":
            return design.start_values, None
        with np.errstate(all="ignore"):
            return family.link_function.forward(design.start_values), None
    if control.start is None:
        return None, None
    if len(control.start) != design.x.shape[1]:
        raise FitError(
            f"start has {len(control.start):,} values, and the model has the {design.x.shape[1]:,} columns "
            f"{format_list(design.layout.names)}. Give one value for each."
        )
    coefficients = np.array(control.start)
    eta = design.x.dot(coefficients)
    return eta if design.offset is None else eta + design.offset, coefficients

"""The statistics of a fitted linear or generalised linear model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core import tolerances
from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FitError
from cvbridge.core.quantities import Quantity
from cvbridge.models.families import Family
from cvbridge.models.fit import Fit, require_single_response
from cvbridge.models.regression.irls import (
    NOT_CONVERGED,
    Control,
    IrlsSolution,
    compute_working_values,
    run_irls,
)
from cvbridge.models.regression.likelihood import HAS_DISPERSION, compute_log_likelihood

_MAX_NULL_DEVIANCE_RATIO = 1.01


@dataclass(frozen=True, eq=False, repr=False)
class RegressionStatistics(Fit):
    """Everything that follows from a solution without another fit. `Regression` documents it."""

    kind: str
    """"lm", "glm" or "glm_nb"."""
    control: Control
    solution: IrlsSolution

    def label_fitted_rows(self, values: Floats) -> Any:
        """Index `values` by the fitted rows. Under na_action="exclude", add NaN for incomplete rows."""
        design = self.design
        if self.control.na_action != "exclude" or design.rows is None:
            return self.label_values(values, self.index)
        given = np.arange(design.data.n) if design.subset is None else design.subset
        padded = np.full((len(given), *values.shape[1:]), np.nan)
        padded[np.isin(given, design.rows)] = values
        return self.label_values(padded, design.data.index[given])

    @property
    def fitted(self) -> Any:
        return self.label_fitted_rows(self.mu)

    def compute_standard_errors(self) -> Floats:
        root = self.solution.factorisation.compute_covariance_root()
        return np.where(self.aliased, np.nan, np.sqrt(np.vecdot(root, root) * self.dispersion))

    @property
    def _solved_family(self) -> Family:
        """The family with which the deviance was computed."""
        return self.solution.family or self.family

    @property
    def mu(self) -> Floats:
        return self.solution.mu

    @property
    def rank(self) -> int:
        return self.solution.factorisation.rank

    @property
    def aliased(self) -> Any:
        kept, columns = self.solution.factorisation.kept, np.arange(self.design.x.shape[1])
        return ~np.isin(columns, columns if kept is None else kept)

    @property
    def coef(self) -> Any:
        """With R's names and order, and NaN where a column is aliased."""
        values = np.where(self.aliased, np.nan, self.solution.coefficients.T).T
        return self.label_values(values, self.design.layout.names)

    @property
    def residuals(self) -> Any:
        """R's `residuals(fit)`: plain for lm, and deviance residuals for glm."""
        return self.residuals_of("response" if self.kind == "lm" else "deviance")

    @np.errstate(all="ignore")
    def residuals_of(self, type: str) -> Any:
        """Compute the residuals, as R's ``residuals(fit, type)`` does.

        Parameters
        ----------
        type : one of {"response", "deviance", "pearson", "working"}
            The kind of residual.
        """
        y, mu, family = self.y, self.mu, self._solved_family
        if validate_choice(type, "type", ("response", "deviance", "pearson", "working")) == "response":
            return self.label_fitted_rows(y - mu)
        if type == "working":
            return self.label_fitted_rows(compute_working_values(family, y, self.solution.eta, mu)[0])
        squares = (
            family.variance_function.deviance(y, mu)
            if type == "deviance"
            else (y - mu) ** 2 / family.variance_function.evaluate(mu)
        )
        squares = squares if self.response.weights is None else (squares.T * self.response.weights).T
        return self.label_fitted_rows(np.copysign(np.sqrt(np.maximum(squares, 0)), y - mu))

    @property
    def nobs(self) -> int:
        """The number of rows with a positive weight."""
        return len(self.y) if self.response.weights is None else int(np.count_nonzero(self.response.weights))

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def deviance(self) -> Any:
        deviance = self.solution.deviance
        return float(deviance) if self.y.ndim == 1 else pd.Series(deviance, self.response_names, copy=True)

    @cached_property
    def null_deviance(self) -> float:
        """Of the model with only the intercept, if there is one, and the offset."""
        require_single_response(self)
        y, weights, offset = self.y, self.response.weights, self.design.offset
        if not self.design.spec.terms.intercept:
            with np.errstate(all="ignore"):
                mu = self.family.link_function.inverse(np.zeros(len(y)) if offset is None else offset)
        elif offset is None:
            mu = np.full(len(y), np.average(y, weights=weights))
        else:
            return self._compute_null_deviance_with_offset()
        with np.errstate(all="ignore"):
            units = np.where(y == mu, 0, self._solved_family.variance_function.deviance(y, mu))
            return float(units.sum() if weights is None else units[weights > 0].dot(weights[weights > 0]))

    def _compute_null_deviance_with_offset(self) -> float:
        """R's glm starts this fit from the full model's means, and can then stop far from the minimum."""

        def fit_null_model(eta: Floats | None) -> float:
            x, offset = self.design.x[:, :1], self.design.offset
            try:
                return float(run_irls(x, self.response, offset, self.family, self.control, eta).deviance)
            except FitError:
                return math.nan

        from_default_start = fit_null_model(None)
        from_full_fit = (
            fit_null_model(self.family.link_function.forward(self.mu))
            if self.kind == "glm"
            else from_default_start
        )
        return (
            from_default_start
            if math.isnan(from_full_fit) or from_full_fit > _MAX_NULL_DEVIANCE_RATIO * from_default_start
            else from_full_fit
        )

    @property
    def converged(self) -> bool:
        return NOT_CONVERGED not in self.solution.fit_warnings

    @property
    def theta(self) -> float | None:
        return self.family.theta

    @cached_property
    @np.errstate(all="ignore")
    def dispersion(self) -> float:
        """1 where the family fixes it. Otherwise Pearson's estimate, with the last step's weights as in R."""
        require_single_response(self)
        if self.has_known_dispersion:
            return 1.0
        weights = self.solution.working_weights
        squares = compute_working_values(self.family, self.y, self.solution.eta, self.mu)[0] ** 2
        total = squares.sum() if weights is None else squares[weights > 0].dot(weights[weights > 0])
        return float(total) / self.df_residual if self.df_residual else math.nan

    @property
    def has_known_dispersion(self) -> bool:
        return self.kind == "glm_nb" or self.family.name in ("binomial", "poisson")

    @cached_property
    def log_likelihood(self) -> float:
        require_single_response(self)
        return compute_log_likelihood(self.family, self.response, self.mu, self.deviance)

    @property
    def parameters(self) -> int:
        """The count that AIC and BIC use, which includes an estimated variance or theta."""
        has_extra_parameter = self.kind == "glm_nb" or self.family.name in HAS_DISPERSION
        return self.rank + 1 if has_extra_parameter else self.rank

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        # R counts the rows of zero weight for glm, but not for lm.
        rows = self.nobs if self.family.name == "gaussian" else len(self.y)
        return math.log(rows) * self.parameters - 2 * self.log_likelihood

    @property
    def condition(self) -> float:
        """The condition number of the weighted design, with columns of unit length."""
        return self.solution.factorisation.compute_condition_number()

    @property
    def tolerance(self) -> float:
        return tolerances.compute_tolerance(
            least_squares=self.family.is_least_squares, condition=self.condition
        )

    def get_quantities(self, answer: Mapping[str, Any]) -> list[Quantity]:
        row_count, deviance, tolerance = len(self.y), float(np.max(self.deviance)), self.tolerance
        scale = row_count * tolerances.compute_mse_scale(deviance / row_count, self.y)
        quantities = super().get_quantities(answer)
        floor = max(scale, self._compute_deviance_rounding_scale())
        quantities.append(Quantity("fit", "deviance", self.deviance, answer["deviance"], tolerance, floor))
        # Where the fit is perfect, AIC is the logarithm of rounding error.
        if answer["aic"] is not None and deviance > scale:
            quantities.append(Quantity("fit", "AIC", self.aic, answer["aic"], tolerance, row_count))
        if answer["theta"] is not None:
            quantities.append(Quantity("fit", "theta", self.theta or np.nan, answer["theta"], tolerance))
        return quantities

    def _compute_deviance_rounding_scale(self) -> float:
        """Compute the magnitude at which `tolerance` equals the rounding error of a deviance near 0.

        A separated or saturated fit takes the logarithms of ratios near 1. Each errs by the machine
        precision, times the row's weight for a proportion, or times its weighted count.
        """
        family, weights = self.family, self.response.weights
        if family.variance == "mu(1-mu)":
            magnitudes = np.ones_like(self.y)
        elif family.variance == "mu" or family.theta is not None:
            magnitudes = self.y
        else:
            return 0.0
        total = np.sum(magnitudes if weights is None else magnitudes * weights)
        return tolerances.compute_rounding_scale(total) * tolerances.LEAST_SQUARES / self.tolerance

    def _compute_coefficient_scales(self) -> Floats:
        """Compute the standard errors, or the effect of rounding the linear predictor if that is larger."""
        solution, weights = self.solution, self.solution.working_weights
        root_weights = 1.0 if weights is None else np.sqrt(weights)
        eta_norms = np.atleast_1d(np.linalg.norm(solution.eta.T * root_weights, axis=-1))
        rounding = list(map(tolerances.compute_rounding_scale, eta_norms))
        sigma = np.sqrt(np.maximum(solution.deviance, 0) / max(self.df_residual, 1))
        sigma = np.fmax(1.0 if self.has_known_dispersion else sigma, rounding)
        return np.outer(np.linalg.norm(solution.factorisation.compute_covariance_root(), axis=1), sigma)

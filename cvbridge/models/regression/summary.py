"""R's `summary` of a linear or generalised linear model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.errors import format_count
from cvbridge.core.results import Display, Result
from cvbridge.models.regression.statistics import RegressionStatistics


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """The result of `Regression.summary`. Statistics that do not apply to the model are None.

    Attributes
    ----------
    coefficients : pandas.DataFrame
        R's table of estimates, standard errors and tests, with a row of NaN where a column is aliased.
    dispersion, deviance, null_deviance, aic, bic : float
        As in R.
    df_residual, df_null : int
        The degrees of freedom of the two deviances.
    sigma, r_squared, adj_r_squared, f_statistic, f_p_value : float
        For `lm`. `f_df` has the F statistic's degrees of freedom.
    iterations : int
        For a GLM.
    theta, theta_se : float
        For `glm_nb`.
    dropped : int
        The number of rows with missing values.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> round(fit.summary().r_squared, 6)
    0.64
    """

    model: str
    _table: pd.DataFrame
    dropped: int
    """The number of rows with missing values."""
    dispersion: float
    deviance: float
    df_residual: int
    null_deviance: float
    df_null: int
    aic: float
    bic: float
    sigma: float | None = None
    r_squared: float | None = None
    adj_r_squared: float | None = None
    f_statistic: float | None = None
    f_df: tuple[int, int] | None = None
    f_p_value: float | None = None
    iterations: int | None = None
    theta: float | None = None
    theta_se: float | None = None

    @property
    def coefficients(self) -> pd.DataFrame:
        """With R's column names, and a row of NaN where a column is aliased."""
        return self._table.copy()

    def _build_display(self) -> Display:
        if self.sigma is None:
            notes = [
                f"Null deviance {self.null_deviance:.7g} on {self.df_null} degrees of freedom",
                f"Residual deviance {self.deviance:.7g} on {self.df_residual} degrees of freedom",
                f"Dispersion {self.dispersion:.7g}, after {format_count(self.iterations or 0, 'iteration')}",
            ]
        else:
            notes = [
                f"Residual standard error {self.sigma:.7g} on {self.df_residual} degrees of freedom",
                f"R-squared {self.r_squared:.4g}, adjusted {self.adj_r_squared:.4g}",
            ]
        if self.f_df:
            notes.append(
                f"F {self.f_statistic:.7g} on {self.f_df} degrees of freedom, p {self.f_p_value:.4g}"
            )
        if self.theta_se is not None:
            notes.append(f"Theta {self.theta:.7g}, with standard error {self.theta_se:.4g}")
        if not math.isnan(self.aic):
            notes.append(f"AIC {self.aic:.7g}, BIC {self.bic:.7g}")
        if aliased := int(self._table["Estimate"].isna().sum()):
            notes.append(
                f"{format_count(aliased, 'coefficient')} not defined, being aliased with earlier ones"
            )
        if self.dropped:
            notes.append(f"{format_count(self.dropped, 'row')} with missing values dropped")
        return Display(self.model, self._table, tuple(notes))

    def _get_fields(self) -> Mapping[str, Any]:
        statistics = {
            field.name: getattr(self, field.name) for field in fields(self) if field.name != "_table"
        }
        return statistics | {"coefficients": self._table.rename_axis("term")}


def summarise(fit: RegressionStatistics) -> Summary:
    from scipy import special

    dispersion, df, estimates = fit.dispersion, fit.df_residual, fit.coef
    df_null, extra = fit.nobs - fit.design.spec.terms.intercept, dict[str, Any]()
    with np.errstate(all="ignore"):
        errors = fit.compute_standard_errors()
        ratio = estimates.to_numpy() / errors
        letter = "z" if fit.has_known_dispersion else "t"
        tail = special.ndtr(-np.abs(ratio)) if letter == "z" else special.stdtr(df, -np.abs(ratio))
        if fit.kind == "lm":
            explained = np.float64(max(fit.null_deviance - fit.deviance, 0) if df_null > df else 0)
            r_squared = explained / (explained + fit.deviance)
            extra = {"sigma": math.sqrt(dispersion), "r_squared": float(r_squared)}
            extra["adj_r_squared"] = float(1 - (1 - r_squared) * df_null / df) if df else math.nan
            if df_null > df:
                f = float(explained / (df_null - df) / dispersion)
                extra |= {
                    "f_statistic": f,
                    "f_df": (df_null - df, df),
                    "f_p_value": special.fdtrc(df_null - df, df, f),
                }
        else:
            # R runs a second least-squares iteration to detect convergence.
            extra = {"iterations": len(fit.solution.changes) or 2, "theta": fit.theta}
            extra["theta_se"] = fit.solution.theta_se
    columns = {
        "Estimate": estimates,
        "Std. Error": errors,
        f"{letter} value": ratio,
        f"Pr(>|{letter}|)": 2 * tail,
    }
    statistics = dispersion, fit.deviance, df, fit.null_deviance, df_null, fit.aic, fit.bic
    return Summary(fit.description, pd.DataFrame(columns), fit.design.incomplete, *statistics, **extra)

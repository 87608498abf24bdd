"""R's `anova`: sequential tests of the terms of one model, or of several nested models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.models.fit import ModelLike, as_fit, require_single_response
from cvbridge.models.regression.fit import Regression


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Result):
    """The result of `anova`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each term or model, with R's column names.
    models : tuple of str
        The description of each model.
    title : str
        The printed heading.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> cb.anova(fit).table["Sum Sq"].round(6).to_dict()
    {'x': 3.2, 'Residuals': 1.8}
    """

    title: str
    _table: pd.DataFrame
    models: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """The table, with R's column names."""
        return self._table.copy()

    def _build_display(self) -> Display:
        return Display(
            self.title, self._table, tuple(f"Model {k}: {m}" for k, m in enumerate(self.models, 1))
        )

    def _get_fields(self) -> Mapping[str, Any]:
        return {"models": self.models, "table": self._table}


def anova(*fits: ModelLike, test: str | None = None) -> Anova:
    """Test one model's terms in order, or each of several nested models against the one before.

    This is R's ``anova``.

    Parameters
    ----------
    *fits : Regression
        One or more models from `lm`, `glm` or `glm_nb`, with the same response and rows.
    test : one of {"F", "Chisq", "LRT"}, optional
        The default is "Chisq" where the family fixes the dispersion, and "F" elsewhere. "LRT" is
        "Chisq".

    Returns
    -------
    Anova
        Its `table` has R's columns.

    Raises
    ------
    InputError
        If a model is of another type, or the models differ in their response, rows or family.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]}
    >>> cb.anova(cb.lm("y ~ 1", data), cb.lm("y ~ x", data)).table["RSS"].round(6).tolist()
    [5.0, 1.8]
    """
    models = [require_single_response(as_fit(fit)) for fit in fits]
    regressions = [model for model in models if isinstance(model, Regression)]
    if not models or len(regressions) < len(models):
        raise InputError("anova takes one or more models from lm, glm or glm_nb.")
    first = regressions[0]
    test = validate_choice(
        test or ("Chisq" if first.has_known_dispersion else "F"), "test", ("F", "Chisq", "LRT")
    )
    with np.errstate(all="ignore"):
        table = _build_term_table(first, test) if len(models) == 1 else _build_model_table(regressions, test)
    title = f"Analysis of {'variance' if first.kind == 'lm' else 'deviance'}"
    return Anova(title, table, tuple(model.description for model in models))


def _compute_decrements(values: Sequence[float]) -> Floats:
    return np.append(np.nan, 0 - np.diff(values))


def _compute_test_columns(df: Floats, deviance: Floats, largest: Regression, test: str) -> dict[str, Any]:
    ratio = deviance / df / largest.dispersion
    ratio[(df == 0) | (ratio < 0)] = np.nan
    chi_squared = special.chdtrc(np.abs(df), ratio * np.abs(df))
    if test != "F":
        return {"Pr(>Chi)": chi_squared}
    has_known_dispersion = largest.has_known_dispersion
    return {
        "F": ratio,
        "Pr(>F)": chi_squared
        if has_known_dispersion
        else special.fdtrc(np.abs(df), largest.df_residual, ratio),
    }


def _build_term_table(fit: Regression, test: str) -> pd.DataFrame:
    terms, starts = fit.design.spec.terms, fit.design.layout.starts
    solutions = [fit.solve(fit.design.x[:, :end]) for end in starts[1:-1]]
    if terms.terms:
        solutions.append(fit.solution)
    residual_df = [
        fit.nobs - terms.intercept,
        *(fit.nobs - solution.factorisation.rank for solution in solutions),
    ]
    deviances = [fit.null_deviance, *(float(solution.deviance) for solution in solutions)]
    df, explained = _compute_decrements(residual_df), np.maximum(_compute_decrements(deviances), 0)
    labels = pd.Index(["NULL", *map(terms.format_term, terms.terms)], name="term")
    tests = _compute_test_columns(df, explained, fit, "F" if fit.kind == "lm" else test)
    if fit.kind != "lm":
        return pd.DataFrame(
            {"Df": df, "Deviance": explained, "Resid. Df": residual_df, "Resid. Dev": deviances, **tests},
            labels,
        )
    columns = {
        "Df": df,
        "Sum Sq": explained,
        "Mean Sq": explained / df,
        "F value": tests["F"],
        "Pr(>F)": tests["Pr(>F)"],
    }
    table = pd.DataFrame(columns, labels)[df > 0]
    residuals = pd.DataFrame(
        [[fit.df_residual, fit.deviance, fit.dispersion]], ["Residuals"], table.columns[:3]
    )
    return pd.concat([table, residuals.astype(float)]).rename_axis("term")


def _build_model_table(fits: list[Regression], test: str) -> pd.DataFrame:
    first = fits[0]
    for fit in fits[1:]:
        if fit.y.shape != first.y.shape or not np.array_equal(fit.y, first.y):
            raise InputError(
                "The models differ in their response or rows. Fit them to the same rows, dropping first "
                "any that are incomplete for one of them."
            )
        if fit.family.name != first.family.name or (fit.kind == "glm_nb") != (first.kind == "glm_nb"):
            raise InputError(
                "The models are of different families, so they are not nested. Compare their AIC."
            )
    numbers = pd.RangeIndex(1, len(fits) + 1, name="model")
    residual_df, deviances = [fit.df_residual for fit in fits], [fit.deviance for fit in fits]
    df, explained = _compute_decrements(residual_df), _compute_decrements(deviances)
    if first.kind == "glm_nb":
        # Each has its own theta, so their deviances are not comparable.
        twice_log_likelihoods = [2 * fit.log_likelihood for fit in fits]
        ratio = -_compute_decrements(twice_log_likelihoods)
        columns = {
            "theta": [fit.theta for fit in fits],
            "Resid. df": residual_df,
            "2 x log-lik.": twice_log_likelihoods,
            "df": df,
        }
        p_values = _compute_test_columns(df, ratio, first, "Chisq")["Pr(>Chi)"]
        return pd.DataFrame({**columns, "LR stat.": ratio, "Pr(Chi)": p_values}, numbers)
    names = (
        ("Res.Df", "RSS", "Df", "Sum of Sq")
        if first.kind == "lm"
        else ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    )
    tests = _compute_test_columns(df, explained, min(fits, key=lambda fit: fit.df_residual), test)
    return pd.DataFrame(
        dict(zip(names, (residual_df, deviances, df, explained), strict=True)) | tests, numbers
    )

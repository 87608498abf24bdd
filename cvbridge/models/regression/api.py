"""`lm`, `glm` and `glm_nb`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_choice, validate_fraction, validate_integer, validate_number
from cvbridge.core.errors import InputError, warn
from cvbridge.formula.design import Design, bind_formula
from cvbridge.models.families import GAUSSIAN, Family, as_family
from cvbridge.models.fit import DataLike
from cvbridge.models.regression.fit import Regression
from cvbridge.models.regression.irls import NOT_CONVERGED, SATURATED, Control
from cvbridge.models.response import infer_coding
from cvbridge.resampling.folds import RowValues

_ADVICE = {
    NOT_CONVERGED: " Raise maxit, or look for separation.",
    SATURATED["binomial"]: " The classes may be separated.",
}


def lm(
    formula: str,
    data: DataLike,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
    *,
    na_action: str = "omit",
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
) -> Regression:
    """Fit a linear model by least squares, as R's ``lm`` does.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"log(y) ~ poly(x, 2) + g"``. ``cbind`` gives several responses.
    data : data frame
        A pandas or polars frame, an Arrow table or a dict of columns. It is never changed.
    subset, weights, offset : str or array_like, optional
        A column name, an R expression or a vector. Numbers in `subset` count rows from 1, as in R.
    na_action : {"omit", "exclude", "fail"}, default "omit"
        "omit" drops rows with missing values. "exclude" does too, and pads fitted values and residuals with
        NaN for them. "fail" raises an error. R's names, such as "na.omit", also work.
    env : dict, optional
        The values and functions in the formula that are not columns.
    contrasts : dict, optional
        For a factor, a name such as "contr.sum", or a matrix with a row for each level.
    collation : {"unicode", "C"}, default "unicode"
        How text levels sort: as in R's UTF-8 English locale, or as in its C locale.

    Returns
    -------
    Regression

    Raises
    ------
    FormulaError
        If the formula does not parse, or names something that does not exist.
    DataError
        If a column cannot be used as given.

    Examples
    --------
    >>> lm("y ~ x", {"x": [1, 2, 3], "y": [3, 5, 7]}).coef.round(6).to_dict()
    {'(Intercept)': 1.0, 'x': 2.0}
    """
    control = Control(na_action=_validate_na_action(na_action))
    design = bind_formula(formula, data, subset, weights, offset, env, contrasts, collation)
    return _fit_and_warn("lm", design, GAUSSIAN, control)


def glm(
    formula: str,
    data: DataLike,
    family: str | Family = "gaussian",
    link: str | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    *,
    na_action: str = "omit",
    start: ArrayLike | None = None,
    etastart: RowValues | None = None,
    mustart: RowValues | None = None,
    variance: str | None = None,
    theta: float | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
) -> Regression:
    """Fit a generalised linear model, as R's ``glm`` does, with its starting values and stopping rule.

    Parameters
    ----------
    formula : str
        As for `lm`. A binomial response is 0 and 1, a logical, a factor or text whose first level is failure,
        ``cbind(successes, failures)``, or a proportion with its trials as `weights`.
    data : data frame
        As for `lm`.
    weights, subset, offset : str or array_like, optional
        As for `lm`.
    na_action : {"omit", "exclude", "fail"}, default "omit"
        As for `lm`.
    env, contrasts : dict, optional
        As for `lm`.
    collation : {"unicode", "C"}, default "unicode"
        As for `lm`.
    family : str, default "gaussian"
        "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson",
        "quasi" or "negative.binomial", or R's call, such as ``"binomial(link = probit)"``.
    link : str, optional
        "identity", "log", "logit", "probit", "cauchit", "cloglog", "inverse", "sqrt", "1/mu^2" or a power
        such as "power(1/3)". The default is the family's.
    start : array_like, optional
        Starting coefficients, one for each column of the design.
    etastart, mustart : str or array_like, optional
        Each row's starting linear predictor or mean, given as `weights` is. As in R, `etastart` overrides
        `start`, which overrides `mustart`.
    variance : str, optional
        For "quasi": "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".
    theta : float, optional
        For "negative.binomial": its fixed shape. `glm_nb` estimates it.
    epsilon : float, default 1e-8
        The iteration stops when the deviance's relative change is below this.
    maxit : int, default 25
        The largest number of iterations.

    Returns
    -------
    Regression

    Raises
    ------
    DataError
        If the response is outside the family's range.
    FitError
        If no coefficients give valid means under the link. `start` may help.

    Examples
    --------
    >>> glm("y ~ 1", {"y": [0, 1, 1, 1]}, family="binomial").fitted.round(6).tolist()
    [0.75, 0.75, 0.75, 0.75]
    """
    chosen_family, control = (
        as_family(family, link, variance, theta),
        _make_control(epsilon, maxit, na_action),
    )
    start_values = etastart
    if etastart is None and start is not None:
        coefficients = np.ravel(np.asarray(start, dtype=object)).tolist()
        control = control._replace(start=tuple(validate_number(value, "start") for value in coefficients))
    elif etastart is None:
        start_values, control = mustart, control._replace(row_start="mustart")
    design = bind_formula(formula, data, subset, weights, offset, env, contrasts, collation, start_values)
    return _fit_and_warn("glm", design, chosen_family, control)


def glm_nb(
    formula: str,
    data: DataLike,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    *,
    na_action: str = "omit",
    link: str = "log",
    init_theta: float | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
) -> Regression:
    """Fit a negative binomial regression and its shape theta, as R's ``MASS::glm.nb`` does.

    Cross-validation estimates theta again in each fold.

    Parameters
    ----------
    formula : str
        As for `glm`.
    data : data frame
        As for `glm`.
    weights, subset, offset : str or array_like, optional
        As for `glm`.
    na_action : {"omit", "exclude", "fail"}, default "omit"
        As for `glm`.
    epsilon : float, default 1e-8
        As for `glm`.
    maxit : int, default 25
        As for `glm`.
    env, contrasts : dict, optional
        As for `glm`.
    collation : {"unicode", "C"}, default "unicode"
        As for `glm`.
    link : str, default "log"
        "log", "sqrt" or "identity".
    init_theta : float, optional
        The first theta. By default it is estimated from a Poisson fit.

    Returns
    -------
    Regression

    Raises
    ------
    FitError
        If theta cannot be estimated from these counts.

    Examples
    --------
    >>> round(glm_nb("y ~ 1", {"y": [0, 1, 2, 13]}).fitted[0].item(), 6)
    4.0
    """
    first_family = as_family("poisson" if init_theta is None else "negative.binomial", link, theta=init_theta)
    control = _make_control(epsilon, maxit, na_action)
    design = bind_formula(formula, data, subset, weights, offset, env, contrasts, collation)
    return _fit_and_warn("glm_nb", design, first_family, control)


def _validate_na_action(na_action: str) -> str:
    if not isinstance(na_action, str):
        raise InputError(f'na_action must be "omit", "exclude" or "fail", not {na_action!r}.')
    return validate_choice(na_action.removeprefix("na."), "na_action", ("omit", "exclude", "fail"))


def _make_control(epsilon: float, maxit: int, na_action: str) -> Control:
    epsilon, maxit = validate_fraction(epsilon, "epsilon"), validate_integer(maxit, "maxit", 1)
    return Control(epsilon, maxit, na_action=_validate_na_action(na_action))


def _fit_and_warn(kind: str, design: Design, family: Family, control: Control) -> Regression:
    fit = Regression.from_design(kind, design, family, infer_coding(design, family), control)
    if fit.has_known_dispersion:
        weights = fit.response.weights
        counts = fit.y * weights if family.is_binomial and weights is not None else fit.y
        if np.abs(counts - np.rint(counts)).max() > 1e-3:
            warn(f"The response does not give whole counts, as the {fit.family.name} family expects.")
    if messages := fit.get_fit_warnings():
        warn(f"The fit {' and '.join(messages)}." + "".join(_ADVICE.get(message, "") for message in messages))
    return fit

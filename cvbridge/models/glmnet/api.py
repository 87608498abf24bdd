"""`glmnet`: the lasso, ridge and elastic net."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.core.errors import InputError
from cvbridge.formula.design import bind_formula
from cvbridge.models.fit import DataLike
from cvbridge.models.glmnet.fit import Glmnet
from cvbridge.models.glmnet.inputs import Inputs, MatrixLike
from cvbridge.models.glmnet.options import remove_default_arguments, validate_family

_FORMULA_ARGUMENTS = ("data", "subset", "env", "contrasts")


def glmnet(
    x: MatrixLike | str,
    y: ArrayLike | DataLike | None = None,
    family: str = "gaussian",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float = 1e-7,
    dfmax: int | None = None,
    pmax: int | None = None,
    exclude: Sequence[int] | Sequence[str] | None = None,
    penalty_factor: ArrayLike | None = None,
    lower_limits: ArrayLike = -np.inf,
    upper_limits: ArrayLike = np.inf,
    maxit: int = 100_000,
    type_gaussian: str | None = None,
    *,
    data: DataLike | None = None,
    subset: ArrayLike | None = None,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
    **unsupported: object,
) -> Glmnet:
    """Fit the lasso, ridge or elastic net along a path of lambdas, as R's ``glmnet::glmnet`` does.

    At each lambda it minimizes ``-loglik / n + lambda * ((1 - alpha) / 2 * ||b||_2^2 + alpha * ||b||_1)``
    by coordinate descent, with glmnet's order of updates and stopping rules.

    Parameters
    ----------
    x : array_like, sparse matrix, data frame or str
        The numeric predictors, or an R formula. A sparse matrix is never made dense. A formula stands for
        its model matrix without the intercept column, on the complete rows.
    y : array_like or data frame
        The response, or the data for a formula. Classes are labels, or a matrix of counts with a column for
        each class. The binomial family models the second class.
    family : {"gaussian", "binomial", "poisson", "multinomial"}, default "gaussian"
        The distribution of the response.
    weights, offset : array_like or str, optional
        A value for each row; with a formula, also a column name or an R expression. A multinomial offset has
        a column for each class.
    alpha : float, default 1
        From 0, which is ridge, to 1, which is the lasso.
    nlambda : int, default 100
        The largest number of lambdas, at least 3. The path ends early when the fit stops improving.
    lambda_min_ratio : float, optional
        The last lambda over the first. The default is 0.01 with fewer rows than columns, and else 1e-4.
    lambda_ : float or array_like, optional
        Lambdas to use instead.
    standardize : bool, default True
        Whether to penalize the coefficients of columns with unit variance. They are reported unscaled.
    intercept : bool, default True
        Whether to fit an intercept. ``- 1`` in a formula also removes it.
    thresh : float, default 1e-7
        The convergence threshold, relative to the null deviance.
    dfmax, pmax : int, optional
        End the path once more columns than this are nonzero (`dfmax`), or ever were (`pmax`).
    exclude : sequence of int or str, optional
        The names or zero-based indices of columns whose coefficients stay 0.
    penalty_factor : array_like, optional
        A multiplier of lambda for each column, rescaled to mean 1. 0 means no penalty.
    lower_limits : float or array_like, default -inf
        Bounds on each coefficient, which must include 0.
    upper_limits : float or array_like, default inf
        The upper bounds, in the same form.
    maxit : int, default 100000
        The largest number of passes over the whole path.
    type_gaussian : one of {"covariance", "naive"}, optional
        Which of glmnet's update orders to follow. The default is "covariance" below 500 columns.
    data : data frame, optional
        For a formula: another name for `y`.
    subset : str or array_like, optional
        For a formula, as in `lm`.
    env, contrasts : dict, optional
        For a formula, as in `lm`.
    collation : {"unicode", "C"}, default "unicode"
        For a formula, as in `lm`.
    **unsupported
        Other arguments of R's function, such as `relax`. Any value but R's default is an error.

    Returns
    -------
    Glmnet
        With `lambda_`, `a0`, `beta`, `df`, `dev_ratio`, `npasses`, `get_coef()`, `predict()` and `plot()`.

    Raises
    ------
    InputError
        If a matrix has missing values, y is constant, a class has fewer than 2 rows, a lambda is negative,
        or an argument is not supported.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via coordinate
    descent. Journal of Statistical Software 33(1).

    Examples
    --------
    >>> d = {"a": [-1, 1, -1, 1], "b": [1, 1, -1, -1], "y": [0, 4, -2, 2]}
    >>> glmnet("y ~ a + b", d).get_coef(s=1.5).round(6).to_dict()
    {'(Intercept)': 1.0, 'a': 0.5, 'b': 0.0}
    """
    given = {name: value for name, value in locals().items() if name not in ("x", "y", "unsupported")}
    fit = Glmnet.from_inputs(*read_arguments(x, y, given | unsupported))
    fit.solution.emit_warnings()
    return fit


def read_arguments(x: Any, y: Any, given: Mapping[str, Any]) -> tuple[Inputs, dict[str, Any]]:
    """Separate the keyword arguments of `glmnet` into its rows and the options that are not defaults."""
    arguments = dict(given)
    family = validate_family(arguments.get("family", "gaussian"))
    weights, offset = arguments.pop("weights", None), arguments.pop("offset", None)
    collation = arguments.pop("collation", "unicode")
    data, subset, env, contrasts = (arguments.pop(name, None) for name in _FORMULA_ARGUMENTS)
    if isinstance(x, str):
        if (y is None) == (data is None):
            raise InputError("A formula needs its data once: as the second argument, or as data=.")
        design = bind_formula(
            x, y if data is None else data, subset, weights, offset, env, contrasts, collation
        )
        inputs = Inputs.from_design(design, family)
        if not design.spec.terms.intercept:
            arguments["intercept"] = False
    elif data is None and subset is None and not env and contrasts is None:
        inputs = Inputs.from_matrix(x, y, family, weights, offset, collation)
    else:
        raise InputError("data, subset, env and contrasts apply only to a formula, but x is a matrix.")
    return inputs, remove_default_arguments(arguments)

"""`r_model`: a model that R fits."""

from collections.abc import Mapping, Sized
from typing import Any

from cvbridge.bridge.encode import encode
from cvbridge.bridge.wire import RObject
from cvbridge.core.arguments import validate_env, validate_integer
from cvbridge.core.errors import InputError, suggest_name, warn
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.labels import as_symbol
from cvbridge.data.values import Factor, Text
from cvbridge.formula.design import bind_formula
from cvbridge.models.fit import DataLike
from cvbridge.models.r_model.fit import RModel
from cvbridge.models.r_model.r_call import RCall, map_columns, parse_in_r
from cvbridge.resampling.folds import RowValues


def r_model(
    function: str,
    formula: str,
    data: DataLike,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    env: Mapping[str, Any] | None = None,
    predict: str | None = None,
    r_seed: int = 1,
    **arguments: object,
) -> RModel:
    """Fit ``function(formula, data = data, ...)`` in live R, as a model that cvbridge can cross-validate.

    The result works in `cv_glm`, `cross_validate`, `select` and `holdout_risk`. R refits it in each fold.
    `function`, `formula`, `predict` and a `family` with parentheses are R code, which runs with your rights.
    Column names, labels and all other arguments reach R as data.

    Parameters
    ----------
    function : str
        An R function with its package, such as "mgcv::gam", or the code of a function of (formula, data).
    formula : str
        Any formula that `function` accepts. The response must be numbers, two classes or binomial counts.
    data : data frame or dict
        Rows with a missing value in a variable of the formula are left out.
    weights, subset : str or array_like, optional
        As for `lm`. Each fold gets the weights of its own rows.
    env : mapping, optional
        Constants that the formula names.
    predict : str, optional
        The code of an R function of (fit, newdata) that returns a number for each row, on the response scale.
        By default, R's `predict` with the arguments that the fit's class needs for that.
    r_seed : int, default 1
        R calls ``set.seed(r_seed)`` before each fit, so that randomised fits are reproducible.
    **arguments : object
        Further arguments of `function`, converted as by `eval_r`. Pass a name with a dot as
        ``**{"na.action": value}``.

    Returns
    -------
    RModel
        With `predict`, `summary`, `coef`, `fitted` and `r_object`.

    Raises
    ------
    RError
        If R or the package is missing, or R crashes.
    FitError
        If R signals an error, or does not predict one number for each row.

    Examples
    --------
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 4, 6, 8, 10, 12]}
    >>> fit = r_model("stats::glm", "y ~ x", data)  # doctest: +SKIP
    >>> fit.predict({"x": [7]}).round(6).tolist()  # doctest: +SKIP
    [14.0]
    """
    for name, code in (("function", function), ("formula", formula), ("predict", predict or "")):
        if not isinstance(code, str):
            raise InputError(f"{name} must be a string of R code, not a {type(code).__name__}.")
    if "~" in function and "~" not in formula:
        raise InputError('The function comes before the formula: r_model("mgcv::gam", "y ~ s(x)", data).')
    if "offset" in arguments:
        raise InputError("R's predict methods may ignore offset=. Write offset(...) in the formula.")
    frame, constants = as_frame(data), validate_env(env)
    seed = validate_integer(r_seed, "r_seed", 0)
    encoded_arguments, encoded_env = _encode_constants(arguments, frame), _encode_constants(constants, frame)
    parsed = parse_in_r(formula, function, encoded_arguments)
    columns = map_columns(parsed.variables, frame)
    for column in columns.values():
        # Raises for a type that R cannot receive, which a removed term would otherwise tolerate.
        frame[column]
    # Removed terms make the design keep their columns and drop their incomplete rows, without coding them.
    row_formula = " - ".join([f"{parsed.response} ~ 1", *map(as_symbol, dict.fromkeys(columns.values()))])
    design = bind_formula(row_formula, frame, subset, weights, env=constants)
    response_only = set(parsed.variables) - set(parsed.predictors)
    unknown = [name for name in parsed.variables if name not in {*columns, *constants, "."}]
    used_constants = {name: value for name, value in constants.items() if name in parsed.variables}
    call = RCall(
        fitter=function,
        formula=formula,
        predictor=predict,
        arguments=encoded_arguments,
        env=encoded_env,
        seed=seed,
        columns=columns,
        predictors=tuple(name for name in columns if name not in response_only),
        factors=tuple(name for name in columns if name not in parsed.transformed),
        has_classes=isinstance(design.response, Text | Factor),
        description=_describe_call(function, formula, arguments | used_constants),
        error_hint=f".{suggest_name(unknown[0], frame.names)}" if unknown else "",
    )
    fit = RModel.fit_in_r(call, design)
    for message in fit.get_fit_warnings():
        warn(f"The fit {message}.")
    return fit


def _encode_constants(values: Mapping[str, object], frame: Frame) -> dict[str, RObject]:
    """Encode values that every fold shares."""
    for name, value in values.items():
        if callable(value):
            raise InputError(f"{name} is a Python function, which R cannot call. Make one with eval_r.")
        is_vector = isinstance(value, Sized) and not isinstance(value, str | Mapping | RObject)
        if is_vector and getattr(value, "ndim", 1) and len(value) == frame.n:  # type: ignore[arg-type]
            raise InputError(
                f"{name} has a value for each of the {frame.n:,} rows, and would not be split with them. "
                "Make it a column, and name that in the formula."
            )
    return {name: encode(value, name) for name, value in values.items()}


def _describe_call(function: str, formula: str, arguments: Mapping[str, object]) -> str:
    parts = [formula]
    for name, value in arguments.items():
        text = "..." if isinstance(value, RObject) else repr(value)
        parts.append(f"{name} = {text if len(text) <= 40 and text.isprintable() else '...'}")
    return f"{function if function.count('(') == 0 else 'r_model'}({', '.join(parts)})"

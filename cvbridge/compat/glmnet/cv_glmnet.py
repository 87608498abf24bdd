"""`cv_glmnet`: R's `glmnet::cv.glmnet`."""

from dataclasses import dataclass, replace
from typing import Any, cast

from numpy.typing import ArrayLike

from cvbridge.compat.glmnet.curve import MIN_FOLD_COUNT, CurveSettings
from cvbridge.compat.glmnet.measures import validate_measure
from cvbridge.compat.glmnet.result import CvGlmnet
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_flag, validate_integer
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError, format_count, warn
from cvbridge.data.values import Value
from cvbridge.formula.design import Design
from cvbridge.models.fit import DataLike, Fit
from cvbridge.models.glmnet.api import read_arguments
from cvbridge.models.glmnet.inputs import Inputs, MatrixLike
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.resampling.folds import Folds, FoldsLike, as_splits
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream


def cv_glmnet(
    x: MatrixLike | str,
    y: ArrayLike | DataLike | None = None,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    lambda_: ArrayLike | None = None,
    type_measure: str | None = None,
    nfolds: int = 10,
    foldid: FoldsLike | None = None,
    *,
    grouped: bool = True,
    keep: bool = False,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
    **glmnet_arguments: Any,
) -> CvGlmnet:
    """Choose the lambda of `glmnet` by cross-validation, as R's ``glmnet::cv.glmnet`` does.

    The folds are those that R draws from the same stream. Each fold solves its own path, which is
    interpolated at the lambdas of the full fit.

    Parameters
    ----------
    x : matrix or str
        The predictor matrix, or a formula, whose model matrix is built once from all the complete rows.
    y : array_like or data frame
        The response, or the formula's data.
    weights, offset : str or array_like, optional
        As for `glmnet`.
    lambda_ : array_like, optional
        As for `glmnet`.
    type_measure : one of {"mse", "mae", "deviance", "class", "auc"}, optional
        The loss. The default is "mse" for the gaussian family, and otherwise "deviance". "class" needs
        classes, and "auc" the binomial family.
    nfolds : int, default 10
        The number of folds, at least 3.
    foldid : array_like, str, Folds or Splits, optional
        Folds to use instead: a label for each row, the name of a column of labels, or anything else that
        `cross_validate` takes and that puts each row in one fold.
    grouped : bool, default True
        Whether `cvsd` is the standard error over the folds, as opposed to over the rows.
    keep : bool, default False
        Whether to keep the held-out linear predictors, as `fit_preval`.
    rng : RRandom, optional
        The stream for the folds. By default, the global one. After an error it is unchanged.
    n_jobs : int, optional
        The number of threads for the folds. The default is the number that BLAS uses.
    **glmnet_arguments
        Any other argument of `glmnet`, such as `family` or `alpha`.

    Returns
    -------
    CvGlmnet
        With `lambda_`, `cvm`, `cvsd`, `nzero`, `lambda_min`, `lambda_1se`, `foldid`, `glmnet_fit`,
        `get_coef()`, `predict()` and `plot()`.

    Raises
    ------
    InputError
        As for `glmnet`, on all the rows or on the training rows of a fold; or if a fold holds one class and
        `type_measure` is "auc".

    Examples
    --------
    >>> import cvbridge as cb
    >>> rng = cb.RRandom(1)
    >>> x = rng.rnorm(200).reshape(50, 4)
    >>> result = cv_glmnet(x, 3 * x[:, 0] + rng.rnorm(50), rng=rng)
    >>> result.predict(type="nonzero", s="lambda.1se").tolist()
    [0]
    """
    given = {"weights": weights, "offset": offset, "lambda_": lambda_, **glmnet_arguments}
    inputs, arguments = read_arguments(x, y, given)
    options = GlmnetOptions.from_arguments(inputs.column_names, arguments)
    if options.lambda_ is not None and len(options.lambda_) < 2:
        raise InputError(
            f"lambda_ must have at least 2 values, not {len(options.lambda_)}. For one value, use "
            "cross_validate."
        )
    settings = CurveSettings(
        validate_measure(type_measure, options.family),
        validate_flag(grouped, "grouped"),
        validate_flag(keep, "keep"),
    )
    parallel.validate_n_jobs(n_jobs)
    stream = resolve_stream(rng)
    with stream.restore_on_error():
        with stream.lock:
            splits = _draw_splits(inputs, nfolds, foldid, rng)
            final_state = splits.state and stream.state
        result = CvGlmnet.from_inputs(inputs, arguments, options, settings, splits, n_jobs)
        if inputs.design.incomplete:
            warn(
                f"{format_count(inputs.design.incomplete, 'row')} with missing values dropped, leaving "
                f"{len(inputs.dataset):,}."
            )
        if isinstance(foldid, str) and any(name.strip("`") == foldid for name in inputs.column_names):
            warn(f"foldid={foldid!r} is a predictor too. To leave it out of '.', subtract it in the formula.")
        for message in result.curve.warnings:
            warn(message)
    return replace(result, final_state=final_state)


def _draw_splits(inputs: Inputs, nfolds: int, foldid: FoldsLike | None, rng: RRandom | None) -> Splits:
    row_count = len(inputs.dataset)
    if foldid is None:
        # As in R, more folds than rows means leave-one-out.
        fold_count = min(validate_integer(nfolds, "nfolds", MIN_FOLD_COUNT), row_count)
        foldid = Folds.v_fold(fold_count)
    splits = as_splits(foldid, _DesignRows(inputs.design, inputs.y), rng)
    if splits.trains is not None or splits.repeat_count != 1 or len(splits.rows) != row_count:
        raise InputError("foldid must put each row in exactly one fold, and train on all the other rows.")
    return splits


@dataclass(frozen=True)
class _DesignRows:
    """The rows that the folds are drawn for, before there is a fit."""

    design: Design
    y: Floats

    def get_row_values(self, given: Any, name: str) -> Value:
        # That method reads nothing but `design`.
        return Fit.get_row_values(cast(Fit, self), given, name)

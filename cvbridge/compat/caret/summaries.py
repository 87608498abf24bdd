"""caret's summary functions, and the evaluation of a summary function on every resample."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.compat.caret.metrics import (
    Metrics,
    ResamplePredictions,
    compute_default_metrics,
    compute_log_loss,
    compute_two_class_metrics,
)
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, InputError, format_list
from cvbridge.data.convert import to_value
from cvbridge.data.values import Matrix, find_missing, recode, take
from cvbridge.formula.functions.coerce import as_factor, as_text

type SummaryFunction = Callable[[pd.DataFrame, Sequence[str] | None, str | None], Mapping[str, float]]


def post_resample(pred: ArrayLike, obs: ArrayLike) -> dict[str, float]:
    """Compute caret's default metrics for predictions, as ``caret::postResample`` does.

    Parameters
    ----------
    pred, obs : array_like
        Predicted and observed numbers, or class labels. Rows where `pred` is missing are dropped.

    Returns
    -------
    dict
        RMSE, Rsquared (the squared correlation) and MAE, or Accuracy and Kappa. An undefined value is NaN.

    Raises
    ------
    DataError
        If the lengths differ, `obs` has a missing value, or only one of the two is numeric.

    Examples
    --------
    >>> post_resample([1, 2, 3], [2, 3, 4])
    {'RMSE': 1.0, 'Rsquared': 1.0, 'MAE': 1.0}
    """
    return _to_scalars(compute_default_metrics(_read_predictions(pred, obs)))


def default_summary(
    data: pd.DataFrame, lev: Sequence[str] | None = None, model: str | None = None
) -> dict[str, float]:
    """Apply `post_resample` to a frame of predictions, as ``caret::defaultSummary`` does.

    Parameters
    ----------
    data : DataFrame
        Has the columns "obs" and "pred".
    lev : sequence of str, optional
        The class labels, which `train` passes to every summary function. Not used.
    model : str, optional
        The method's name. Not used.

    Returns
    -------
    dict
        As for `post_resample`.

    Raises
    ------
    DataError
        As for `post_resample`.

    Examples
    --------
    >>> default_summary(pd.DataFrame({"obs": list("aabb"), "pred": list("abbb")}))
    {'Accuracy': 0.75, 'Kappa': 0.5}
    """
    return post_resample(data["pred"], data["obs"])


def two_class_summary(
    data: pd.DataFrame, lev: Sequence[str] | None = None, model: str | None = None
) -> dict[str, float]:
    """Compute the ROC area, sensitivity and specificity, as ``caret::twoClassSummary`` does.

    Parameters
    ----------
    data : DataFrame
        Has the columns "obs" and "pred", and a column of probabilities named after each class.
    lev : sequence of str, optional
        The two class labels. The first is the event. The default is the levels of "obs".
    model : str, optional
        The method's name, which `train` passes to every summary function. Not used.

    Returns
    -------
    dict
        ROC, Sens and Spec. An undefined value is NaN.

    Raises
    ------
    DataError
        If there are not exactly two classes, or a column of probabilities is missing.

    Examples
    --------
    >>> d = pd.DataFrame({"obs": list("aabb"), "pred": list("abbb"), "a": [0.9, 0.3, 0.4, 0.1]})
    >>> two_class_summary(d.assign(b=1 - d["a"]))
    {'ROC': 0.75, 'Sens': 0.5, 'Spec': 1.0}
    """
    predictions = _read_probabilities(data, lev)
    validate_summary_function(two_class_summary, predictions.levels, class_probs=True)
    return _to_scalars(compute_two_class_metrics(predictions))


def mn_log_loss(
    data: pd.DataFrame, lev: Sequence[str] | None = None, model: str | None = None
) -> dict[str, float]:
    """Compute the mean negative log likelihood of the observed classes, as ``caret::mnLogLoss`` does.

    Parameters
    ----------
    data : DataFrame
        As for `two_class_summary`, with any number of classes.
    lev : sequence of str, optional
        As for `two_class_summary`.
    model : str, optional
        As for `two_class_summary`.

    Returns
    -------
    dict
        logLoss. Probabilities are clipped to 1e-15 from 0 and 1.

    Raises
    ------
    DataError
        If a column of probabilities is missing.

    Examples
    --------
    >>> mn_log_loss(pd.DataFrame({"obs": ["a", "b"], "pred": ["a", "a"], "a": 0.5, "b": 0.5}))
    {'logLoss': 0.6931471805599453}
    """
    return _to_scalars(compute_log_loss(_read_probabilities(data, lev)))


R_SUMMARY_FUNCTIONS: dict[str, SummaryFunction] = {
    "defaultSummary": default_summary,
    "twoClassSummary": two_class_summary,
    "mnLogLoss": mn_log_loss,
}
_VECTORIZED: dict[SummaryFunction, Callable[[ResamplePredictions], Metrics]] = {
    default_summary: compute_default_metrics,
    two_class_summary: compute_two_class_metrics,
    mn_log_loss: compute_log_loss,
}


def _to_scalars(metrics: Metrics) -> dict[str, float]:
    return {name: float(values[0]) for name, values in metrics.items()}


def _read_predictions(
    pred: ArrayLike, obs: ArrayLike, lev: Sequence[str] | None = None
) -> ResamplePredictions:
    predicted, observed = to_value(pred, "pred"), to_value(obs, "obs")
    is_present = ~find_missing(predicted)
    if isinstance(predicted, Matrix) or isinstance(observed, Matrix):
        raise DataError("pred and obs must be vectors, not matrices.")
    if len(is_present) != len(find_missing(observed)) or not is_present.any():
        raise DataError(
            f"pred has {is_present.sum():,} values and obs has {len(find_missing(observed)):,}. "
            "Give one prediction for each observation."
        )
    predicted, observed = take(predicted, is_present), take(observed, is_present)
    if find_missing(observed).any():
        raise DataError("obs has missing values. Drop those rows from pred and obs.")
    starts = np.array([0, is_present.sum()])
    if isinstance(observed, np.ndarray) != isinstance(predicted, np.ndarray):
        raise DataError("Only one of pred and obs is numeric. Give both as numbers or both as class labels.")
    if isinstance(observed, np.ndarray) and isinstance(predicted, np.ndarray):
        return ResamplePredictions(observed.astype(float), predicted.astype(float), starts)
    classes, labels = as_factor(observed, "unicode"), as_text(predicted)
    levels = classes.levels if lev is None else tuple(lev)
    observed_codes = recode(classes.codes, classes.levels, levels)
    if observed_codes.min() < 0:
        raise DataError(f"obs has classes that are not in lev ({format_list(levels)}).")
    predicted_codes = recode(labels.codes, labels.levels, levels)
    return ResamplePredictions(observed_codes.astype(float), predicted_codes.astype(float), starts, levels)


def _read_probabilities(data: pd.DataFrame, lev: Sequence[str] | None) -> ResamplePredictions:
    data = data[data["pred"].notna()]
    read = _read_predictions(data["pred"], data["obs"], lev)
    if read.levels is None or not set(read.levels) <= set(data.columns):
        raise DataError("data must have class labels in 'obs', and a column of probabilities for each class.")
    probabilities = data[list(read.levels)].to_numpy(float)
    return ResamplePredictions(read.observed, read.predicted, read.starts, read.levels, probabilities)


def validate_summary_function(
    function: SummaryFunction, levels: tuple[str, ...] | None, *, class_probs: bool
) -> None:
    """Raise an error if a built-in summary function does not apply to an outcome with these `levels`."""
    if function not in (two_class_summary, mn_log_loss):
        return
    name = function.__name__
    if levels is None:
        raise DataError(
            f"summary_function={name} needs class labels, and the outcome is numeric. Use factor()."
        )
    if function is two_class_summary and len(levels) != 2:
        raise DataError(f"{name} needs 2 classes, and the outcome has {len(levels)}: {format_list(levels)}.")
    if not class_probs:
        raise InputError(
            f"summary_function={name} needs probabilities. Pass class_probs=True to train_control."
        )


def build_prediction_frame(data: ResamplePredictions, row_indices: Ints) -> pd.DataFrame:
    """Return the columns pred, obs, a probability for each class if there are any, and rowIndex."""
    frame = pd.DataFrame({"pred": data.predicted, "obs": data.observed})
    if data.levels is not None:
        for name in ("pred", "obs"):
            frame[name] = pd.Categorical.from_codes(frame[name].to_numpy(np.int64), pd.Index(data.levels))
        if data.probabilities is not None:
            frame = pd.concat([frame, pd.DataFrame(data.probabilities, columns=list(data.levels))], axis=1)
    frame["rowIndex"] = row_indices
    return frame


def evaluate_summary(
    function: SummaryFunction, data: ResamplePredictions, row_indices: Ints, method_name: str
) -> Metrics:
    """Return the summary function's metrics in every resample."""
    if function in _VECTORIZED:
        return _VECTORIZED[function](data)
    frame = build_prediction_frame(data, row_indices)
    rows = [
        function(frame[start:stop].reset_index(drop=True), data.levels, method_name)
        for start, stop in pairwise(data.starts.tolist())
    ]
    try:
        return {str(name): np.array([float(row[name]) for row in rows]) for name in dict(rows[0])}
    except KeyError, TypeError, ValueError:
        raise InputError(
            "summary_function must return a dict with the same metric names for every resample, such as "
            f'{{"MAD": 1.5}}, not {rows[0]!r:.80}.'
        ) from None

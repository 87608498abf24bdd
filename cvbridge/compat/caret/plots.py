"""Figures of `train`'s metrics."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from cvbridge.compat.caret.metrics import ResamplePredictions, summarize_resamples
from cvbridge.core.arrays import Floats
from cvbridge.plots import Axes
from cvbridge.plots.canvas import get_axes

_LOG_SCALE_RATIO = 50
_MAX_LABELLED_LINES = 10
_MAX_POINTS_WITH_ERROR_BARS = 40


def _escape(text: object) -> str:
    return (f"{text:.4g}" if isinstance(text, float) else str(text)).replace("$", r"\$")


def _configure_x_axis(values: Sequence[Any], ax: Axes) -> Floats:
    """Return each value's coordinate, and set the axis's scale or labels to suit."""
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        labels = list(dict.fromkeys(map(_escape, values)))
        ax.set_xticks(range(len(labels)), labels)
        return np.array([labels.index(_escape(value)) for value in values], float)
    x = np.array(values, float)
    if x.min() > 0 and x.max() > _LOG_SCALE_RATIO * x.min():
        ax.set_xscale("log")
    elif (x % 1 == 0).all():
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return x


def plot_tuning_profile(
    parameters: Mapping[str, Sequence[Any]],
    values: Floats,
    best_index: int,
    metric: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw the mean of `values` (candidates by resamples) against the parameter with the most values.

    Each combination of the other parameters has its own line.
    """
    ax = get_axes(ax)
    means, deviations = summarize_resamples(values)
    errors = deviations / np.sqrt(values.shape[1])
    x_name = max(reversed(list(parameters)), key=lambda name: len(set(map(repr, parameters[name]))))
    x = _configure_x_axis(parameters[x_name], ax)
    lines: dict[str, list[int]] = {}
    for index in x.argsort(kind="stable").tolist():
        others = (
            f"{name} = {_escape(column[index])}" for name, column in parameters.items() if name != x_name
        )
        lines.setdefault(", ".join(others), []).append(index)
    has_error_bars = len(x) <= _MAX_POINTS_WITH_ERROR_BARS and not np.isnan(errors).all()
    for label, indices in lines.items():
        shown_label = label if len(lines) <= _MAX_LABELLED_LINES else None
        (line,) = ax.plot(x[indices], means[indices], marker="o", markersize=4, label=shown_label or None)
        if has_error_bars:
            ax.errorbar(
                x[indices], means[indices], errors[indices], fmt="none", color=line.get_color(), alpha=0.4
            )
    ax.plot(
        x[best_index], means[best_index], "o", color="black", fillstyle="none", markersize=11, label="chosen"
    )
    ax.set(
        xlabel=_escape(x_name), ylabel=_escape(metric) + (" (± one standard error)" if has_error_bars else "")
    )
    ax.set_title(_escape(title), fontsize="medium")
    ax.legend()
    return ax


def plot_resamples(values: Floats, metric: str, title: str, ax: Axes | None) -> Axes:
    """Draw one candidate's metric in each resample, with its mean and standard deviation."""
    ax = get_axes(ax)
    (mean,), (deviation,) = summarize_resamples(values[None])
    ax.plot(np.arange(1, len(values) + 1), values, "o", markersize=4, label="each resample")
    ax.axhline(mean, color="black", label=f"mean {mean:.4g}")
    if np.isfinite(deviation):
        ax.axhspan(
            mean - deviation, mean + deviation, color="grey", alpha=0.2, label="one standard deviation"
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Resample", ylabel=_escape(metric))
    ax.set_title(_escape(title), fontsize="medium")
    ax.legend()
    return ax


def plot_pooled_predictions(predictions: ResamplePredictions, title: str, ax: Axes | None) -> Axes:
    """Draw predicted against observed values or, for classes, the confusion matrix."""
    ax = get_axes(ax)
    if predictions.levels is None:
        ax.plot(predictions.observed, predictions.predicted, ".")
        ax.axline((predictions.observed.mean(),) * 2, slope=1, color="black", linewidth=1)
    else:
        codes, labels = range(len(predictions.levels)), list(map(_escape, predictions.levels))
        counts = np.zeros((len(codes), len(codes)), np.int64)
        np.add.at(counts, (predictions.predicted.astype(np.int64), predictions.observed.astype(np.int64)), 1)
        ax.imshow(counts, cmap="Blues", vmin=0, vmax=2.0 * counts.max(), aspect="auto")
        for (predicted, observed), count in np.ndenumerate(counts):
            ax.text(observed, predicted, str(count), ha="center", va="center")
        ax.set_xticks(codes, labels)
        ax.set_yticks(codes, labels)
    ax.set(xlabel="Observed", ylabel="Predicted out of fold")
    ax.set_title(_escape(title), fontsize="medium")
    return ax

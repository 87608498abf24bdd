"""The plots of the lecture's worked example and studies."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from cvbridge.plots.canvas import get_axes

_LOG_SCALE_RATIO = 5


def plot_risk_estimates(estimates: Mapping[str, float], true: float, ax: Axes | None) -> Axes:
    """Each estimate of a model's risk beside its true risk."""
    ax = get_axes(ax)
    ax.axvline(true, color="C1", label="True risk")
    ax.hlines(list(estimates), true, list(estimates.values()), color="0.8", zorder=0)
    ax.plot(list(estimates.values()), list(estimates), "o", label="Estimate")
    ax.invert_yaxis()
    ax.set(title="Estimates of one model's risk", xlabel="Mean squared error")
    ax.legend()
    return ax


def plot_errors_by_size(
    title: str, sizes: ArrayLike, errors: Mapping[str, ArrayLike], ax: Axes | None
) -> Axes:
    """Every model's errors against its size, with a line through the minimum at each size."""
    ax = get_axes(ax)
    for i, (name, values) in enumerate(errors.items()):
        minimum = pd.DataFrame({"size": sizes, "error": values}).groupby("size")["error"].min()
        ax.plot(sizes, values, "o^s"[i], color=f"C{i}", fillstyle="none", alpha=0.5)
        ax.plot(minimum.index, minimum, "o^s"[i] + "-", color=f"C{i}", label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title=title, xlabel="Coefficients, with the intercept", ylabel="Mean squared error")
    # Models that lack a strong predictor would flatten the line through the best ones.
    if 0 < _LOG_SCALE_RATIO * ax.dataLim.ymin < ax.dataLim.ymax:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_yticks([], minor=True)
    ax.legend()
    return ax


def _prepare_row_count_axes(sizes: Sequence[int], ylabel: str, ax: Axes | None) -> Axes:
    ax = get_axes(ax)
    ax.set(xscale="log", xlabel="Rows", ylabel=ylabel)
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)
    return ax


def plot_oracle_ratio(sizes: Sequence[int], ratio: ArrayLike, se: ArrayLike, ax: Axes | None) -> Axes:
    """The excess risk of the cross-validation selector over that of the oracle."""
    ax = _prepare_row_count_axes(sizes, "Excess risk, relative to the oracle's", ax)
    ax.errorbar(sizes, ratio, se, marker="o", capsize=3, label="Cross-validation, ± 1 standard error")
    ax.axhline(1, color="C1", label="Oracle")
    ax.legend()
    return ax


def plot_consistency(sizes: Sequence[int], proportions: Mapping[str, ArrayLike], ax: Axes | None) -> Axes:
    """How often each criterion selects the true model."""
    ax = _prepare_row_count_axes(sizes, "True model selected", ax)
    for (name, proportion), style in zip(proportions.items(), ("o-", "^--", "s:", "D-"), strict=True):
        ax.plot(sizes, proportion, style, fillstyle="none", label=name)
    ax.set_ylim(0, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right")
    return ax

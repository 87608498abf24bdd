"""The selection curve, and error against model size."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cvbridge.plots.canvas import get_axes

_MAX_LABELS = 30


class SelectionPlotData(NamedTuple):
    table: pd.DataFrame
    column: str
    """The name of the column to plot."""
    title: str
    criterion: str
    position: int
    """The zero-based index of the chosen row."""
    threshold: float | None
    """The risk up to which the one-SE rule accepts a candidate."""


def plot_candidates(plot_data: SelectionPlotData, ax: Axes | None) -> Axes:
    """A line for each candidate, so that long formulas can be read."""
    ax, (table, column, title, criterion, position, threshold) = get_axes(ax), plot_data
    positions, se = np.arange(1, len(table) + 1), table.get("se") if column == "cv" else None
    name = {"cv": "Cross-validation", "oracle": "True risk"}.get(column, title)
    label = name + ("" if se is None else ", ± 1 standard error")
    ax.errorbar(table[column], positions, xerr=se, marker="o", capsize=3, linewidth=1, label=label)
    if column == "cv" and "oracle" in table:
        ax.plot(table["oracle"], positions, "s--", color="C2", linewidth=1, label="True risk")
    if threshold is not None:
        ax.axvline(threshold, color="0.4", linestyle=":", label="One standard error from the best")
    chosen = table[criterion].iloc[position]
    ax.plot(chosen, position + 1, "o", color="C3", fillstyle="none", markersize=13, label="Chosen")
    if len(table) <= _MAX_LABELS:
        ax.set_yticks(positions, [_truncate_label(label) for label in table.index], parse_math=False)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_ylabel("Candidate")
    ax.set(xlabel=title, ylim=(len(table) + 0.5, 0.5 - len(table) / 4))  # Room for the legend.
    ax.legend(fontsize="small", loc="upper right")
    return ax


def _truncate_label(label: str) -> str:
    """Elide the middle of a long label, since nested formulas differ at their ends."""
    return label if len(label) <= 40 else f"{label[:14]} … {label[-24:]}"


def plot_sizes(plot_data: SelectionPlotData, ax: Axes | None) -> Axes:
    """Training and cross-validated error of the best subset of each size."""
    ax, (table, column, title, _, position, threshold) = get_axes(ax), plot_data
    sizes, values, chosen = table.index, table[column], table.index[position]
    ax.plot(sizes, values, marker="o", markersize=4, label="Cross-validation" if column == "cv" else title)
    if column == "cv":
        if "se" in table:
            low, high = values - table["se"], values + table["se"]
            ax.fill_between(sizes, low, high, alpha=0.2, linewidth=0, label="One standard error")
        ax.plot(sizes, table["train"], "s--", color="C1", markersize=3, label="Training")
    if threshold is not None:
        ax.axhline(threshold, color="0.4", linestyle=":", label="One standard error from the best")
    ax.axvline(chosen, color="black", linestyle="-.", linewidth=1, label=f"Chosen: {chosen}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Columns, besides the intercept", ylabel=title)
    ax.legend(fontsize="small")
    return ax


def plot_steps(scores: "pd.Series[float]", ax: Axes | None) -> Axes:
    """The score after each step of a stepwise search."""
    ax, positions = get_axes(ax), np.arange(len(scores))
    ax.plot(scores.to_numpy(), positions, marker="o")
    if len(scores) <= _MAX_LABELS:
        ax.set_yticks(positions, ["Start", *map(_truncate_label, scores.index[1:])], parse_math=False)
    else:
        ax.set_ylabel("Step")
    ax.set(xlabel=str(scores.name), ylim=(len(scores) - 0.5, -0.5))
    return ax

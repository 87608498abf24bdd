"""glmnet's two plots: the coefficient paths and the cross-validation curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.models.glmnet.path import PathSolution
from cvbridge.plots.canvas import get_axes

_TOP_TICK_COUNT = 8
_MAX_LEGEND_ENTRIES = 10


def plot_path(
    solution: PathSolution,
    column_names: Sequence[str],
    class_names: Sequence[str],
    xvar: str,
    has_legend: bool,
    sign: int,
    ax: Any,
) -> Axes | list[Axes]:
    """Draw the coefficient paths, with one panel for each class of a multinomial fit."""
    path, class_count = solution.path, solution.path.intercepts.shape[1]
    positions, axis_label = _transform_lambdas(path.lambdas, sign)
    if validate_choice(xvar, "xvar", ("lambda", "norm", "dev")) == "norm":
        positions, axis_label = np.abs(path.coefficients).sum(axis=(0, 2)), "L1 norm"
    elif xvar == "dev":
        positions, axis_label = solution.dev_ratios, "Fraction of deviance explained"
    if class_count == 1:
        panels = [get_axes(ax)]
    elif ax is None:
        figure, _ = pyplot.subplots(class_count, figsize=(7, 3 * class_count), layout="constrained")
        panels = figure.axes
    elif len(panels := list(np.ravel(ax))) != class_count:
        raise InputError(f"ax must hold one Axes for each of the {class_count} classes, not {len(panels)}.")
    order = np.argsort(-np.abs(path.coefficients).max(axis=(1, 2)), kind="stable")
    names = [_escape_text(column_names[index]) for index in path.column_indices[order[:_MAX_LEGEND_ENTRIES]]]
    for class_index, panel in enumerate(panels):
        _draw_coefficients(panel, positions, path.coefficients[order, :, class_index], names, has_legend)
        suffix = f": {_escape_text(class_names[class_index])}" if class_count > 1 else ""
        panel.set(xlabel=axis_label, ylabel=f"Coefficients{suffix}")
    return panels[0] if class_count == 1 else panels


def plot_error_curve(
    lambdas: Floats,
    means: Floats,
    standard_errors: Floats,
    nonzero_counts: Ints,
    chosen_indices: Mapping[str, int],
    measure_name: str,
    sign: int,
    ax: Axes | None,
) -> Axes:
    """Draw the measure with bars of one standard error, and a vertical line at each chosen lambda."""
    positions, axis_label = _transform_lambdas(lambdas, sign)
    ax = get_axes(ax)
    ax.errorbar(
        positions,
        means,
        standard_errors,
        fmt="o",
        color="C3",
        ecolor="0.7",
        markersize=3.5,
        elinewidth=0.8,
        capsize=2,
    )
    for (name, index), linestyle in zip(chosen_indices.items(), ("--", ":"), strict=True):
        label = f"{name} = {lambdas[index]:.4g}"
        ax.axvline(positions[index], color="black", linestyle=linestyle, linewidth=1, label=label)
    ax.legend()
    ax.set(xlabel=axis_label, ylabel=measure_name)
    _add_count_axis(ax, positions, nonzero_counts)
    return ax


def _escape_text(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def _transform_lambdas(lambdas: Floats, sign: int) -> tuple[Floats, str]:
    """Return the horizontal positions, which are NaN for a lambda of 0, and their axis label."""
    if sign not in (-1, 1):
        raise InputError(f"sign_lambda must be -1 or 1, not {sign!r}.")
    positions = sign * np.log(np.where(lambdas > 0, lambdas, np.nan))
    return positions, r"$\log(\lambda)$" if sign > 0 else r"$-\log(\lambda)$"


def _draw_coefficients(
    ax: Axes, positions: Floats, coefficients: Floats, names: list[str], has_legend: bool
) -> None:
    """Draw a line for each row of `coefficients`. The first rows have `names`, and get a colour each."""
    ax.axhline(0, color="0.8", linewidth=0.8)
    if len(coefficients) > len(names):
        ax.plot(positions, coefficients[len(names) :].T, color="0.65", linewidth=0.8)
    marker = "o" if len(positions) == 1 else None
    lines = [ax.plot(positions, row, marker=marker)[0] for row in coefficients[: len(names)]]
    if has_legend and lines:
        ax.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
    _add_count_axis(ax, positions, np.count_nonzero(coefficients, axis=0))


def _add_count_axis(ax: Axes, positions: Floats, nonzero_counts: Ints) -> None:
    """Label evenly spaced positions with the number of nonzero coefficients at the nearest lambda."""
    drawn = np.flatnonzero(np.isfinite(positions))
    if not len(drawn):
        return
    ticks = np.unique(np.linspace(positions[drawn].min(), positions[drawn].max(), _TOP_TICK_COUNT))
    nearest = drawn[np.abs(positions[drawn] - ticks[:, None]).argmin(axis=1)]
    top_axis = ax.secondary_xaxis("top")
    top_axis.set_xticks(ticks, [str(count) for count in nonzero_counts[nearest]])
    top_axis.set_xlabel("Nonzero coefficients")

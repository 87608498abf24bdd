"""The F statistic on its null distribution and on the published reference."""

import textwrap
from typing import NamedTuple

from matplotlib.axes import Axes

from cvbridge.core.arrays import Floats
from cvbridge.plots.canvas import get_axes


class DensityCurve(NamedTuple):
    label: str
    x: Floats
    density: Floats
    critical_value: float


def plot_f_test(
    statistic: float, calibrated: DensityCurve, published: DensityCurve, title: str, ax: Axes | None
) -> Axes:
    """Each density has a peak of 1, since one is often a hundred times narrower than the other."""
    ax = get_axes(ax)
    for curve, colour, style in ((calibrated, "C0", "-"), (published, "C1", "--")):
        height = curve.density / curve.density.max()
        ax.plot(curve.x, height, color=colour, linestyle=style, label=curve.label)
        ax.fill_between(
            curve.x, height, where=list(curve.x >= curve.critical_value), color=colour, alpha=0.3, linewidth=0
        )
    ax.axvline(statistic, ymax=0.76, color="black", label=f"Observed, {statistic:.4g}")
    ax.set(xlabel="F statistic", ylabel="Density, relative to its peak", ylim=(0, 1.35))
    ax.set_title(textwrap.fill(title, 70, max_lines=2), parse_math=False)
    ax.set_yticks([0, 0.5, 1])
    ax.legend(loc="upper right", framealpha=0.95)
    return ax

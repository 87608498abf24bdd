"""The distribution of bootstrap replicates, and confidence intervals drawn beneath it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from cvbridge.core.arrays import Floats
from cvbridge.plots.canvas import get_axes

_MAX_BIN_COUNT = 60
_INTERVAL_SPACING = 0.08


def plot_replicates(
    name: str,
    t0: float,
    t: Floats,
    title: str,
    intervals: Mapping[str, tuple[float, float]],
    ax: Axes | None,
) -> Axes:
    """Draw a histogram of the finite replicates `t`, the estimate `t0`, and a bar for each interval."""
    ax = get_axes(ax)
    t = t[np.isfinite(t)]
    bin_count = int(np.clip(np.sqrt(len(t)), 5, _MAX_BIN_COUNT))
    counts = ax.hist(t, bin_count, color="0.78", edgecolor="white", linewidth=0.4)[0]
    ax.axvline(t0, color="black", linestyle="--", linewidth=1, label=f"Estimate, {t0:.4g}")
    ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= ax.get_ylim()[1]]
    for number, (label, limits) in enumerate(intervals.items(), 1):
        height = -_INTERVAL_SPACING * number * float(np.max(counts))
        ax.plot(limits, [height, height], marker="|", markersize=9, color=f"C{number - 1}", label=label)
    ax.set_yticks(ticks)
    ax.set_ylabel("Replicates")
    ax.set_xlabel(name, parse_math=False)
    ax.set_title(title, fontsize="medium", parse_math=False, wrap=True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax

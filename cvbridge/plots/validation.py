"""The losses of a cross-validation's splits."""

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.plots import Axes
from cvbridge.plots.canvas import get_axes

_MAX_LARGE_MARKERS = 100


def plot_split_losses(
    losses: Floats, risk: float, se: float | None, loss_title: str, title: str, ax: Axes | None
) -> Axes:
    from matplotlib.ticker import MaxNLocator

    ax = get_axes(ax)
    marker = "o" if len(losses) <= _MAX_LARGE_MARKERS else "."
    ax.plot(np.arange(1, len(losses) + 1), losses, marker, label="each split")
    ax.axhline(risk, color="black", label=f"risk {risk:.4g}")
    if se is not None and np.isfinite(se):
        ax.axhspan(risk - se, risk + se, color="grey", alpha=0.25, label="one standard error")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Split")
    ax.set_ylabel(loss_title[0].upper() + loss_title[1:], parse_math=False)
    ax.set_title(title, fontsize="medium", parse_math=False, wrap=True)
    ax.legend()
    return ax

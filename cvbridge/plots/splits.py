"""Which rows each split trains and tests on."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cvbridge.core.arrays import Ints
from cvbridge.plots.canvas import get_axes

_MAX_SPLIT_COUNT = 25
_MAX_COLUMN_COUNT = 2000
_COLORS = {"Unused": "white", "Train": "#a6cee3", "Train, repeated": "#1f78b4", "Test": "#e66101"}


def plot_splits(
    row_count: int, splits: Iterable[tuple[str, Ints, Ints]], title: str, ax: Axes | None
) -> Axes:
    """Draw a band for each of the first 25 (name, train indices, test indices).

    Large data is shown by evenly spaced rows.
    """
    ax = get_axes(ax)
    shown_rows = np.linspace(0, row_count - 1, min(row_count, _MAX_COLUMN_COUNT)).round().astype(int)
    names, bands = [], []
    for name, train_indices, test_indices in islice(splits, _MAX_SPLIT_COUNT):
        roles = np.minimum(np.bincount(train_indices, minlength=row_count), 2)
        roles[test_indices] = 3
        names.append(name)
        bands.append(roles[shown_rows])
    palette = np.array([to_rgb(color) for color in _COLORS.values()])
    extent = (-0.5, row_count - 0.5, len(bands) - 0.5, -0.5)
    ax.imshow(palette[np.array(bands)], aspect="auto", interpolation="nearest", extent=extent)
    ax.hlines(np.arange(1, len(bands)) - 0.5, *extent[:2], color="white", linewidth=1.5)
    ax.set_yticks(range(len(names)), names, fontsize="small", parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel("Row index")
    ax.set_title(title, fontsize="medium", parse_math=False, wrap=True)
    handles = [
        Patch(facecolor=color, edgecolor="0.6", linewidth=0.5, label=label)
        for role, (label, color) in enumerate(_COLORS.items())
        if role in np.array(bands)
    ]
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax

"""Plots of results. Each takes plain arrays, and is imported only when a result's `plot` is called."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.axes

# The alias is never evaluated, so results can name it without loading matplotlib.
type Axes = matplotlib.axes.Axes

"""Creation of the default axes."""

from matplotlib import pyplot
from matplotlib.axes import Axes


def get_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure if it is None."""
    return ax or pyplot.subplots(figsize=(7, 4.4), layout="constrained")[1]

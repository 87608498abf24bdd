"""Error against the number of components."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cvbridge.core.arrays import Floats
from cvbridge.plots.canvas import get_axes


def plot_components(
    train: Floats, cv: Floats, se: Floats | None, best: int, loss: str, ax: Axes | None
) -> Axes:
    ax, counts = get_axes(ax), range(len(cv))
    ax.plot(counts, cv, color="C0", marker="o", markersize=4, label="Cross-validation")
    low = cv
    if se is not None:
        low = cv - se
        ax.fill_between(counts, low, cv + se, color="C0", alpha=0.2, linewidth=0, label="One standard error")
    ax.plot(counts, train, color="C1", linestyle="--", marker="s", markersize=3, label="Training")
    ax.axvline(best, color="black", linestyle=":", label=f"Chosen: {best}")
    # The first components often remove nearly all of the error, which would flatten the rest.
    if low.min() > 0 and train.min() > 1e-6 * cv.max() and cv[0] > 20 * cv.min():
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Components", ylabel=loss[0].upper() + loss[1:])
    ax.legend()
    return ax

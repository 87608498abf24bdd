"""The two plots of DAAG's `cv.lm`: each fold's observed values beside its held-out predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints
from cvbridge.plots.canvas import get_axes

_MARKERS = "o^sDvP<X>p"
_MAX_VECTOR_POINTS = 5000


def plot_folds(
    kind: str,
    observed: Floats,
    predicted: Floats,
    cvpred: Floats,
    folds: Ints,
    *,
    x: Floats | None,
    x_name: str | None,
    y_name: str,
    ax: Axes | None,
) -> Axes:
    """Plot against the one numeric predictor `x` or, without one, against the fit to all rows.

    The kind "residual" subtracts that fit, which brings out the differences between the folds' fits.
    """
    residual = validate_choice(kind, "kind", ("observed", "residual")) == "residual"
    ax = get_axes(ax)
    x_values = predicted if x is None else x
    observed, cvpred = (observed - predicted, cvpred - predicted) if residual else (observed, cvpred)
    rasterize = len(x_values) > _MAX_VECTOR_POINTS
    if residual:
        ax.axhline(0, color="0.75", linewidth=0.8, zorder=0)

    def draw(rows: Ints, colour: str, marker: str, label: str) -> None:
        style: dict[str, Any] = {"color": colour, "marker": marker, "linestyle": "", "rasterized": rasterize}
        for values, size, fill, name in ((observed, 6.5, "none", label), (cvpred, 2.5, "full", None)):
            ax.plot(x_values[rows], values[rows], markersize=size, fillstyle=fill, label=name, **style)

    labels = np.unique(folds)
    if len(labels) > len(_MARKERS):
        draw(np.arange(len(folds)), "C0", "o", f"All {len(labels):,} folds")
    else:
        for i, label in enumerate(labels):
            rows = np.flatnonzero(folds == label)
            rows = rows[np.argsort(x_values[rows])]
            draw(rows, f"C{i}", _MARKERS[i], f"Fold {label}")
            line = _fit_trend_line(x_values[rows], cvpred[rows]) if x is None else cvpred[rows]
            ax.plot(x_values[rows], line, color=f"C{i}", linewidth=0.9, linestyle="--" if x is None else "-")

    ax.set_title("Large symbols are observed; small symbols are held-out predictions", fontsize="medium")
    # A name such as d$y must not be read as mathematics.
    ax.set_xlabel("Predicted from all rows" if x is None else x_name or "x", parse_math=False)
    ax.set_ylabel(f"{y_name}, less the prediction from all rows" if residual else y_name, parse_math=False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _fit_trend_line(x: Floats, y: Floats) -> Floats:
    """The least-squares line. With several predictors a fold's predictions only scatter about a line."""
    design = np.column_stack((np.ones(len(x)), x - x.mean()))
    return np.asarray(design @ np.linalg.lstsq(design, y)[0])

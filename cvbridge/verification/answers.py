"""Comparing fits, folds and losses with the answers of tasks.R."""

from typing import Any

import numpy as np

from cvbridge.compat.captured_call import Answer as Answer
from cvbridge.compat.validation_parity import compute_loss_scale, pair_folds, pair_predictions
from cvbridge.core.quantities import Quantity
from cvbridge.models.fit import Fit
from cvbridge.resampling.losses import Loss
from cvbridge.verification.comparison import Comparison, compare_numbers, compare_quantity


def compare_loss(quantity: str, python: float, r: float, loss: Loss, fit: Any) -> Comparison:
    return compare_numbers("cost", quantity, python, r, fit.tolerance, compute_loss_scale(loss, python, fit))


def compare_fit(fit: Fit, r: Answer) -> list[Comparison]:
    design = fit.design
    rows = np.arange(design.data.n) if design.rows is None else design.rows
    # Each column is judged against its own largest entry.
    column_scales = np.abs(design.x).max(axis=0).repeat(len(design.x))
    quantities = [
        Quantity("design", "rows used", rows + 1, r["rows"]),
        Quantity("design", "column names", design.layout.names, r["columns"]),
        Quantity("design", "model matrix", design.x.ravel("F"), r["x"], fit.tolerance, column_scales),
        *fit.get_quantities(r),
    ]
    return list(map(compare_quantity, quantities))


def compare_drawn_folds(result: Any, r: Answer) -> list[Comparison]:
    """Compare the folds, unless they were given."""
    return [] if r["folds"] is None else [compare_quantity(pair_folds(result, r["folds"]))]


def compare_out_of_fold(result: Any, r: Any) -> Comparison:
    return compare_quantity(pair_predictions(result, r))

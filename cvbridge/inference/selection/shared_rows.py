"""Refits of the candidates on their common rows, so that their scores are comparable."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from cvbridge.core import tolerances
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import DataError, format_count, warn
from cvbridge.models.fit import Fit


def refit_on_rows[Model: Fit](fit: Model, rows: Ints) -> Model:
    """Refit the model, including learned bases, on a subset of its fitted rows."""
    design = fit.design
    kept = rows if design.rows is None else design.rows[rows]
    return fit.refit(replace(design, subset=kept, rows=kept).rebuild_on_own_rows())


def refit_on_shared_rows(fits: Mapping[str, Fit], data: Any) -> list[Fit]:
    """Refit the models on the rows, of `data` or of their own data, that are complete for all of them."""
    with warnings.catch_warnings():
        # A single warning below covers all the candidates.
        warnings.filterwarnings("ignore", ".* with missing values dropped, leaving ")
        models = [fit.prepare_for_validation(data) for fit in fits.values()]
    input_row_count = max(len(model.y) + model.design.incomplete for model in models)
    keys = _get_row_keys(models)
    if not all(np.array_equal(key, keys[0]) for key in keys):
        models = [
            model if np.array_equal(rows, np.arange(len(model.y))) else refit_on_rows(model, rows)
            for model, rows in zip(models, _find_shared_rows(keys), strict=True)
        ]
    for label, model in zip(fits, models, strict=True):
        if tolerances.compute_max_relative_error(model.y, models[0].y).difference > tolerances.LEAST_SQUARES:
            raise DataError(
                f"{label!r} and {next(iter(fits))!r} have different responses on their shared rows, so their "
                "scores cannot be compared. Give every candidate the same response and the same data."
            )
    if dropped := input_row_count - len(models[0].y):
        warn(
            f"{format_count(dropped, 'row')} that some candidate cannot use dropped, leaving "
            f"{len(models[0].y):,} for all of them."
        )
    return models


def _get_row_keys(models: list[Fit]) -> list[Ints]:
    """Return each fitted row's key: its position if all fits share one frame, and otherwise its label."""
    designs = [model.design for model in models]
    first = designs[0].data.index
    if all(design.data.index.equals(first) for design in designs):
        return [np.arange(len(first)) if design.rows is None else design.rows for design in designs]
    return [np.asarray(first.unique().get_indexer(model.index), np.int64) for model in models]


def _find_shared_rows(keys: list[Ints]) -> list[Ints]:
    """Each model's indices of the common rows, in the first model's order."""
    if any(np.bincount(key[key >= 0]).max(initial=0) > 1 for key in keys):
        raise DataError("The candidates have different rows, and some row is repeated. Pass data=.")
    common = keys[0][np.isin(keys[0], reduce(np.intersect1d, keys))]
    if len(common) < 2:
        raise DataError(
            "The candidates share fewer than 2 complete rows. Drop a mostly missing column, or pass data=."
        )
    orders = [key.argsort() for key in keys]
    return [order[key[order].searchsorted(common)] for key, order in zip(keys, orders, strict=True)]

"""Validation of the F-test's folds, and the refit on one training set."""

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.formula.design import build_design
from cvbridge.models.fit import Fit
from cvbridge.resampling.splits import Splits


def check_partition(splits: Splits) -> None:
    if splits.repeat_count > 1 or len(splits.rows) != splits.n or splits.trains is not None:
        raise InputError(
            f"folds ({splits.description}) must hold out every row once and train on all the others for the "
            'F-test. Give a count, "loo" or a label for each row, with no repeats.'
        )


def refit_without_fold[Model: Fit](fit: Model, splits: Splits, split: int) -> tuple[Model, Floats]:
    """The model learned without a fold, and its design on the rows that it trains on and that it predicts."""
    train, test, design = splits.get_train_indices(split), splits.get_test_indices(split), fit.design
    fold = fit.refit(build_design(design.spec, design.frame.take(train)))
    for name, full_values, fold_values in (
        ("response", fit.y, fold.y),
        ("weights", fit.response.weights, fold.response.weights),
        ("offset", design.offset, fold.design.offset),
    ):
        if (
            full_values is not None
            and fold_values is not None
            and not np.array_equal(full_values[train], fold_values)
        ):
            raise InputError(
                f"The model's {name} would change from fold to fold, so the folds' sums of squares could "
                "not be added. Compute it as a column, and name that column."
            )
    x = np.empty((splits.n, fold.design.x.shape[1]))
    x[train], x[test] = fold.design.x, fold.build_model_matrix(design.frame.take(test))[0]
    return fold, x

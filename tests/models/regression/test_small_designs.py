"""Least squares on both sides of the size up to which all folds are solved from one padded array."""

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES


@pytest.mark.parametrize("loss", ["mse", "mae"])
@pytest.mark.parametrize(
    ("row_count", "folds"),
    [(8, 4), (9, 3), (41, 4), (4096, 4), (4097, 4), (60, cb.Folds.monte_carlo(3, 0.7))],
)
def test_predictions_and_adjustment_equal_refits(row_count, folds, loss):
    random = np.random.default_rng(row_count)
    d = pd.DataFrame(random.normal(size=(row_count, 4)), columns=["y", "a", "b", "o"])
    result = cb.cross_validate(cb.lm("y ~ a + b + offset(o)", d), folds, loss, rng=cb.RRandom(1))
    x, y = np.column_stack((np.ones(row_count), d.a, d.b)), (d.y - d.o).to_numpy()
    predictions, scores = [], []
    for train, test in result.splits:
        fitted = x @ np.linalg.lstsq(x[train], y[train])[0]
        predictions.append(fitted[test] + d.o.to_numpy()[test])
        scores.append(np.mean(np.abs(y - fitted) ** (2 if loss == "mse" else 1)))
    assert_agree(result.out_of_fold.predictions, np.concatenate(predictions), LEAST_SQUARES)
    assert_agree(result.out_of_fold.all_rows_scores, scores, LEAST_SQUARES)


def test_fold_that_loses_a_column_is_refitted():
    d = pd.DataFrame({"y": np.sin(np.arange(40.0)), "a": np.arange(40.0), "rare": np.arange(40) == 0})
    d = d.astype(float)
    is_test = np.arange(40) % 4 == 0
    with pytest.warns(cb.CvbridgeWarning):
        result = cb.cross_validate(cb.lm("y ~ a + rare", d), np.arange(40) % 4)
    expected = cb.lm("y ~ a", d[~is_test]).predict(d[is_test])
    assert_agree(result.predictions[is_test], expected, LEAST_SQUARES)

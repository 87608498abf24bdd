"""The adjusted estimate under a loss that is a function of the mean squared error."""

import pytest
from r_answers import load_dataset

import cvbridge as cb


def test_adjusted_rmse_equals_adjcv_of_pls():
    """In R: set.seed(1); RMSEP(plsr(mpg ~ ., 3, data = mtcars, validation = "CV"))."""
    fit, folds = cb.pls("mpg ~ .", load_dataset("datasets", "mtcars"), 3), cb.Folds.pls(10).seeded(1)
    expected = pytest.approx(2.99139, abs=5e-6)
    assert cb.pls_components(fit, folds, "rmse").table.cv_adjusted[3] == expected
    assert cb.cross_validate(fit, folds, "rmse").risk_adjusted == expected

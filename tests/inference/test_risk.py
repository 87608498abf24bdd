"""What `holdout_risk` refuses."""

import pytest
from r_answers import load_dataset

import cvbridge as cb


def test_holdout_risk_rejects_different_class_coding():
    cars = load_dataset("datasets", "mtcars")
    fit = cb.glm("am ~ wt", cars, "binomial")
    with pytest.raises(cb.DataError, match="the value 2"):
        cb.holdout_risk(fit, cars.assign(am=cars.am + 1), "misclassification")

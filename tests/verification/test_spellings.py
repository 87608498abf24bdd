"""R is given the formula that Python read, however it was written."""

import numpy as np
import pytest
from r_answers import load_dataset

import cvbridge as cb

pytestmark = pytest.mark.live


@pytest.mark.parametrize("formula", ["mpg ~ wt\n + hp  # both", "mpg ~ utils::head(wt) + splines::ns(hp, 2)"])
def test_line_breaks_and_package_prefixes(formula):
    cars = load_dataset("datasets", "mtcars")
    assert cb.verify(cb.cv_glm(cars, cb.glm(formula, cars, env={"head": np.square}), K=4)).ok

"""A statsmodels fit whose data is a polars frame."""

import polars as pl
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from r_answers import load_dataset

import cvbridge as cb


def test_polars_fit_cross_validates_as_pandas_fit():
    cars = load_dataset("datasets", "mtcars")
    cars["group"] = cars.cyl.astype(str)
    polars_cars = pl.from_pandas(cars).cast({"group": pl.Enum(["8", "4", "6"])})
    fit = smf.wls("mpg ~ wt + group", polars_cars, weights=polars_cars["gear"].to_numpy()).fit()
    expected = cb.cv_glm(cars[:30], cb.glm("mpg ~ wt + group", cars, weights="gear")).delta
    assert_allclose(cb.cv_glm(polars_cars[:30], fit).delta, expected, rtol=1e-10)

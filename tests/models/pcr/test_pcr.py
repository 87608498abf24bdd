"""`pcr` against pls::pcr and against its definition."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.cli import main
from cvbridge.core.tolerances import LEAST_SQUARES


def make_frame(row_count, column_count, column_scale=1.0):
    random = np.random.default_rng(row_count + column_count)
    x = random.normal(size=(row_count, column_count)) * column_scale ** np.arange(column_count)
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, -1] / x[:, -1].std() + random.normal(size=row_count))


def test_boston_press_equals_r():
    """R 4.5.3 and pls: set.seed(1); pcr(medv ~ ., data = Boston, scale = TRUE, validation = "CV")."""
    fit = cb.pcr("medv ~ .", load_dataset("MASS", "Boston"), scale=True)
    result = cb.pls_components(fit, cb.Folds.pls(10).seeded(1))
    assert result.table.cv[5] * 506 == pytest.approx(13422.91108, abs=1e-5)


def test_all_components_give_least_squares():
    cars = load_dataset("datasets", "mtcars")
    assert_agree(cb.pcr("mpg ~ .", cars).coef, cb.lm("mpg ~ .", cars).coef, LEAST_SQUARES)


@pytest.mark.parametrize("shape", [(60, 6), (60, 6, 30.0), (12, 40), (9, 7), (10, 7)])
@pytest.mark.parametrize("scale", [False, True])
def test_every_count_equals_r(r, shape, scale):
    fit = cb.pcr("y ~ .", make_frame(*shape), 4, scale)
    check = cb.verify(cb.pls_components(fit, cb.Folds.pls(5).seeded(1)))
    assert check.ok, check
    assert check.reference == "pls::pcr in each fold"


def test_select_compares_it_with_other_models():
    data = make_frame(80, 5, 0.5)
    fits = {"one": cb.pcr("y ~ .", data, 1), "pls": cb.pls("y ~ .", data, 1), "all": cb.lm("y ~ .", data)}
    assert cb.select(fits, "loo").table["size"].tolist() == [2, 2, 6]


def test_the_command_line_equals_python(tmp_path):
    data = make_frame(40, 4)
    data.to_parquet(tmp_path / "data.parquet")
    options = ["--model", "pcr", "--ncomp", "3", "--scale", "-K", "loo", "--json"]
    output = CliRunner().invoke(main, ["select", str(tmp_path / "data.parquet"), "y ~ .", *options]).stdout
    expected = cb.pls_components(cb.pcr("y ~ .", data, 3, True), "loo").table.cv
    assert [row["cv"] for row in json.loads(output)["table"]] == pytest.approx(expected.tolist())

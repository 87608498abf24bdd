"""Matrix columns and stored contrasts, in every kind of frame."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvbridge as cb
from cvbridge.data.convert import to_pandas_array
from cvbridge.data.values import Factor, Matrix

GENERATOR = np.random.default_rng(5)
COLUMNS = pd.DataFrame(GENERATOR.normal(size=(12, 2)), columns=["900 nm", "902 nm"])
Y = pd.Series(GENERATOR.normal(size=12))
PLAIN = COLUMNS.assign(y=Y)
NAMED, NUMBERED = ["m900 nm", "m902 nm"], ["m1", "m2"]


def make_pandas_frame(names=tuple(COLUMNS)):
    return pd.DataFrame({"y": Y, "m": to_pandas_array(Matrix(COLUMNS.to_numpy(), names))})


def compute_risk(fit):
    return cb.cross_validate(fit, np.arange(fit.nobs) % 3).risk


@pytest.mark.parametrize(
    ("data", "env", "names"),
    [
        ({"y": Y}, {"m": COLUMNS}, NAMED),
        (pd.DataFrame({"y": Y}), {"m": COLUMNS[::-1]}, NAMED),
        ({"y": Y}, {"m": pl.DataFrame(COLUMNS)}, NAMED),
        ({"y": Y}, {"m": COLUMNS.to_numpy()}, NUMBERED),
        ({"y": Y, "m": COLUMNS[::-1]}, None, NAMED),
        ({"y": Y, "m": COLUMNS.to_numpy()}, None, NUMBERED),
        (make_pandas_frame(), None, NAMED),
        (make_pandas_frame(None), None, NUMBERED),
        (pa.table(make_pandas_frame()), None, NAMED),
        (pl.DataFrame(make_pandas_frame()), None, NAMED),
        (pl.DataFrame({"y": Y, "m": COLUMNS.to_numpy()}), None, NUMBERED),
        (pd.DataFrame({"y": Y, "m": list(COLUMNS.to_numpy())}), None, NUMBERED),
    ],
)
def test_matrix_equals_its_columns(data, env, names):
    fit, expected = cb.lm("y ~ m", data, env=env), cb.lm("y ~ .", PLAIN)
    assert list(fit.coef.index[1:]) == names
    assert fit.coef.tolist() == pytest.approx(expected.coef.tolist(), rel=1e-12)
    assert compute_risk(fit) == pytest.approx(compute_risk(expected), rel=1e-12)
    one_column = cb.lm("y ~ ns(m[, 2], 2)", data, env=env)
    assert compute_risk(one_column) == pytest.approx(
        compute_risk(cb.lm("y ~ ns(`902 nm`, 2)", PLAIN)), rel=1e-12
    )


@pytest.mark.parametrize("names", [tuple(COLUMNS), None])
def test_matrix_column_survives_row_operations(names):
    def select_rows(frame):
        # Label 99 adds a row of missing values.
        return (
            pd.concat([frame[3:9], frame[frame.y > 0]]).reset_index(drop=True).reindex([99, 7, 0, 2, 5, 1, 3])
        )

    actual = cb.lm("y ~ m", pickle.loads(pickle.dumps(select_rows(make_pandas_frame(names)))))
    assert actual.coef.tolist() == pytest.approx(cb.lm("y ~ .", select_rows(PLAIN)).coef.tolist(), rel=1e-12)


def test_prediction_matches_matrix_columns_by_name():
    fit = cb.lm("y ~ m", {"y": Y, "m": COLUMNS})
    assert fit.predict({"m": COLUMNS.iloc[:, ::-1]}).tolist() == pytest.approx(fit.fitted.tolist())


def test_non_numeric_matrix_column_is_refused():
    with pytest.raises(cb.DataError, match="its column 'g' is text"):
        cb.lm("y ~ m", {"y": Y}, env={"m": COLUMNS.assign(g="a")})


@pytest.mark.parametrize("contrast", ["contr.sum", Matrix(np.array([[1.0, 0], [0, 1], [-1, -1]]))])
def test_stored_contrasts_follow_the_column(contrast):
    factor = Factor(np.arange(12) % 3, ("a", "b", "c"), contrast=contrast)
    data = pd.DataFrame({"y": Y, "old": to_pandas_array(factor)}).rename(columns={"old": "g"})
    rows = pickle.loads(pickle.dumps(data[data.index != 4].sample(frac=1, random_state=1)))
    assert cb.lm("y ~ g", rows).model_matrix({"g": ["c"]}).to_dict("list") == {
        "(Intercept)": [1],
        "g1": [-1],
        "g2": [-1],
    }
    # As in R, a factor that loses or reorders its levels has default contrasts again.
    assert list(cb.lm("y ~ g", rows[rows.g != "a"]).coef.index[1:]) == ["gc"]
    reordered = rows.assign(g=rows.g.cat.reorder_categories(["c", "b", "a"]))
    assert list(cb.lm("y ~ g", reordered).coef.index[1:]) == ["gb", "ga"]

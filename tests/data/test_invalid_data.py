"""Non-numeric cells, infinities, and names and indexes that repeat."""

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def frame():
    x = np.arange(1.0, 13)
    return pd.DataFrame({"y": np.sin(x) + x, "x": x, "g": list("abc") * 4}, index=list("ABCDEFGHIJKL"))


def replace_cell(frame, cell):
    return frame.assign(x=[*frame.x[:4], cell, *frame.x[5:]])


def compute_delta(data, fit):
    return cb.cv_glm(data, fit, K=2, rng=cb.RRandom(1)).delta


@pytest.mark.parametrize("cell", ["8O", "n/a", "1,234", "", "?", "<5", "5%", "1 234", "$5"])
@pytest.mark.parametrize("as_text", [False, True])
def test_non_numeric_cell_is_named(frame, cell, as_text):
    data = replace_cell(frame, cell)
    with pytest.raises(cb.DataError) as caught:
        cb.lm("y ~ x", data.astype({"x": str}) if as_text else data)
    assert f"Column 'x' looks numeric, but row 5 (index 'E') holds {cell!r}" in str(caught.value)


@pytest.mark.parametrize("formula", ["y ~ .", "x ~ y", "y ~ poly(x, 2)", "y ~ I(x > 3)", "y ~ offset(x)"])
def test_non_numeric_cell_is_detected_in_any_term(frame, formula):
    with pytest.raises(cb.DataError, match="holds '8O'"):
        cb.lm(formula, replace_cell(frame, "8O"))


def test_non_numeric_cell_is_detected_in_new_data(frame):
    fit, later = cb.lm("y ~ x", frame), frame.assign(x=["1", "2", "3", "8O"] * 3)
    with pytest.raises(cb.DataError, match=r"row 4 \(index 'D'\) holds '8O'"):
        cb.cv_glm(later, fit)
    with pytest.raises(cb.DataError, match="'8O' in row 4"):
        fit.predict(later)


def test_a_product_that_overflows_is_refused(frame):
    with pytest.raises(cb.FitError, match="overflows"):
        cb.lm("y ~ a:b", frame.assign(a=frame.x * 1e200, b=frame.x * 1e200))


def test_a_trailing_minus_is_not_a_level(frame):
    with pytest.raises(cb.DataError, match="looks numeric"):
        cb.lm("y ~ x", frame.assign(x=[f"{i}.5{'-' * (i % 3 > 0)}" for i in range(len(frame))]))


def test_a_column_of_amounts_is_not_a_factor(frame):
    with pytest.raises(cb.DataError, match=r"holds '\$1,001'"):
        cb.lm("y ~ x", frame.assign(x=[f"${1000 + x:,.0f}" for x in frame.x]))


def test_numbers_left_as_text_get_a_warning(frame):
    with pytest.warns(cb.CvbridgeWarning, match="Column 'x' holds numbers as text"):
        assert len(cb.lm("y ~ x", replace_cell(frame, "80")).coef) == 12


@pytest.mark.parametrize(
    ("labels", "formula"),
    [
        (["1", "2", "3+"], "y ~ factor(g)"),
        (pd.Categorical(["1", "2", "3+"]), "y ~ g"),
        (["4", "6", "8"], "y ~ g"),
        (["18-24", "25-34", "65+"], "y ~ g"),
        (["A1", "B2", "None"], "y ~ g"),
    ],
)
def test_labels_with_digits_are_a_factor(frame, labels, formula):
    data = frame.assign(g=pd.Series(labels).repeat(4).array)
    assert len(cb.lm(formula, data).coef) == 3


def test_a_column_can_be_named_as_read_csv_renames_it(frame):
    data = frame.rename(columns={"x": "sale price"})
    assert list(cb.lm("y ~ sale.price + . - g", data).coef.index) == ["(Intercept)", "sale.price"]
    with pytest.raises(cb.DataError, match="could mean column 'sale price', 'sale-price'"):
        cb.lm("y ~ sale.price", data.assign(**{"sale-price": 1}))


def test_a_misspelt_column_gets_the_nearest_name(frame):
    data = frame.rename(columns={"x": "horsepower"})
    for formula, options in (("y ~ horsepwer", {}), ("y ~ g", {"weights": "Horsepowr"})):
        with pytest.raises(cb.FormulaError, match="Did you mean 'horsepower'"):
            cb.lm(formula, data, **options)
    with pytest.raises(cb.DataError, match=r"no column 'horsepower'.*Did you mean 'horse_power'"):
        cb.lm("y ~ horsepower", data).predict({"horse_power": [1]})
    with pytest.raises(cb.FormulaError, match="reset_index"):
        cb.lm("y ~ x", frame.set_index("x"))


@pytest.mark.parametrize(
    "formula",
    ["y ~ x", "x ~ y", "y ~ offset(x)", "y ~ log(1 / x)", "y ~ poly(x, 2)", "y ~ scale(x)", "y ~ ns(x, 2)"],
)
def test_an_infinite_value_is_located(frame, formula):
    with pytest.raises(cb.DataError, match="infinite in row 5"):
        cb.lm(formula, replace_cell(frame, np.inf))


def test_a_response_whose_square_overflows_is_refused(frame):
    with pytest.raises(cb.DataError, match="too large to square in row 5"):
        cb.lm("x ~ y", replace_cell(frame, 1e200))


def test_infinite_value_outside_the_design_is_accepted(frame):
    data = replace_cell(frame, np.inf)
    assert cb.lm("y ~ I(1 / x)", data).nobs == 12
    assert cb.lm("y ~ x", data, subset="is.finite(x)").nobs == 11


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ .", "y ~ . - x"])
def test_a_repeated_name_is_refused_only_where_it_is_used(frame, formula):
    data = pd.concat([frame, frame.x], axis=1)
    with pytest.raises(cb.DataError, match="2 columns named 'x'"):
        cb.lm(formula, data)
    assert cb.lm("y ~ g", data).coef.equals(cb.lm("y ~ g", frame).coef)


@pytest.mark.parametrize("index", [[0] * 12, pd.MultiIndex.from_product([[1, 1, 2], list("aabb")])])
def test_a_repeated_index_changes_nothing(frame, index):
    plain = replace_cell(frame, np.nan)
    data = plain.set_axis(index)
    fit, reference = (cb.lm("y ~ ns(x, 2)", rows, weights=rows.y) for rows in (data, plain))
    with pytest.warns(cb.CvbridgeWarning, match="1 row with missing"):
        assert (
            compute_max_relative_error(compute_delta(data, fit), compute_delta(plain, reference)).difference
            == 0
        )
    assert fit.fitted.index.equals(data.index.delete(4))
    assert fit.predict(data).index.equals(data.index)


def test_series_in_another_order_are_matched_by_label(frame):
    expected = cb.lm("y ~ x", frame, weights="x").coef
    for fit in (
        cb.lm("y ~ x", frame, weights=frame.x[::-1]),
        cb.lm("y ~ x", {"y": frame.y, "x": frame.x[::-1]}, weights="x"),
    ):
        assert compute_max_relative_error(fit.coef, expected).difference <= LEAST_SQUARES


def test_fit_and_source_frame_share_no_mutable_state(frame):
    before = frame.copy()
    fit = cb.lm("y ~ ns(x, 2)", frame)
    assert frame.equals(before)
    frame.iloc[:, :2] *= 2
    assert (
        compute_max_relative_error(
            compute_delta(before, fit), compute_delta(before, cb.lm("y ~ ns(x, 2)", before))
        ).difference
        == 0
    )


def test_error_names_the_reader_option(frame):
    for cell, option in (("?", r"na_strings='\?' \(--na-strings"), ("1,5", "decimal=','")):
        with pytest.raises(cb.DataError, match=option):
            cb.lm("y ~ x", replace_cell(frame, cell))


def test_header_in_another_letter_case_matches(frame):
    expected, data = cb.lm("y ~ .", frame), frame.rename(columns=str.upper)
    fit = cb.lm("y ~ .", data)
    assert fit.coef.tolist() == expected.coef.tolist()
    assert fit.predict(frame).equals(expected.predict(frame))
    assert (compute_delta(data, cb.lm("y ~ x", data)) == compute_delta(frame, cb.lm("y ~ x", frame))).all()


def test_letter_case_match_never_takes_precedence(frame):
    data = frame.assign(K=frame.x**2, t=0.0, X=-frame.x, ab=1, Ab=2)
    fit = cb.lm("y ~ poly(x, k, raw = T)", data, env={"k": 2})
    assert fit.model_matrix().iloc[:, 2].tolist() == data.K.tolist()
    assert "K" in cb.lm("I(y / k) ~ .", data, env={"k": 2}).coef.index
    with pytest.raises(cb.DataError, match="no column 'x'"):
        fit.predict(data.drop(columns="x"))
    with pytest.raises(cb.DataError, match="no column 'k'"):
        cb.lm("y ~ k", data, env={"k": data.x}).predict(data)
    with pytest.raises(cb.FormulaError, match="no column 'AB'"):
        cb.lm("y ~ AB", data)


@pytest.mark.parametrize("dtype", ["object", "category"])
def test_unicode_normal_forms_are_one_level(dtype):
    labels = pd.Series(["caf\u00e9", "cafe\u0301", "tea"], dtype=dtype)
    fit = cb.lm("y ~ g", pd.DataFrame({"y": [1, 3, 7], "g": labels}))
    assert fit.predict({"g": labels}).tolist() == pytest.approx([2, 2, 7])


def make_identifier_frame(row_count, distinct_count):
    rows = np.arange(row_count)
    return pd.DataFrame({"y": np.sin(rows), "x": rows, "id": [f"p{row % distinct_count}" for row in rows]})


@pytest.mark.parametrize(("row_count", "distinct_count"), [(4000, 4000), (20, 20), (100, 91)])
def test_identifier_column_in_dot_is_refused(row_count, distinct_count):
    data = make_identifier_frame(row_count, distinct_count)
    with pytest.raises(cb.DataError, match=r"Column 'id' has .* distinct labels.*Drop the column.*'\. - id'"):
        cb.lm("y ~ .", data)
    assert list(cb.lm("y ~ . - id", data).coef.index) == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("formula", "row_count", "distinct_count"),
    [("y ~ .", 19, 19), ("y ~ .", 100, 90), ("y ~ id + .", 30, 30)],
)
def test_factor_with_many_levels_is_fitted(formula, row_count, distinct_count):
    assert len(cb.lm(formula, make_identifier_frame(row_count, distinct_count)).coef) == distinct_count + 1

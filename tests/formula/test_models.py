"""Whole formulas against R's lm: the columns' names, order and values, the fit and the predictions."""

import re

import numpy as np
import pytest

import cvbridge as cb
from cvbridge.core.tolerances import LEAST_SQUARES, compute_max_relative_error, compute_tolerance

pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")

# R fits these, and then fails to predict or predicts nonsense. Each is the same model as the one beside it.
EQUIVALENTS_FOR_PREDICTION = {
    "y ~ x1 + y": "y ~ x1",
    "y ~ x1 + x1:y": "y ~ x1 + I(x1 * y)",
    "y ~ polym(x1, x2, degree = 2)": "y ~ poly(x1, x2, degree = 2)",
    "y ~ base::scale(x1)": "y ~ x1",
    "y ~ scale(x1, TRUE, FALSE)": "y ~ x1",
    "y ~ poly(scale(x1), 2)": "y ~ poly(c(scale(x1)), 2)",
}


def compute_digest(values):
    values = np.asarray(values).ravel("F")
    weights = np.sqrt(np.arange(1, len(values) + 1) % 251 + 1)
    return np.nansum(values * weights) / weights.sum()


def list_mismatches(formula, data, schema, outside, answer):
    """The names of the quantities that are not R's."""
    words = {word.strip("`") for word in re.findall(r"`.*?`|[\w.]+", formula)}
    if "." in words:
        data = data[[name for name in data if name in words or name in schema["dot_columns"]]]
    train, new = data[: schema["train_rows"]], data[schema["train_rows"] :]
    fit = cb.lm(formula, train, env=outside)
    x, tolerance = fit.model_matrix(), compute_tolerance(least_squares=True, condition=fit.condition)

    def is_close(actual, expected_values, tolerance):
        actual = np.asarray(actual)
        kept = compute_digest(actual) if np.isscalar(expected_values) else actual.ravel("F")
        return (
            compute_max_relative_error(
                kept, np.array(expected_values, float), scale=np.nanmax(np.abs(actual))
            ).difference
            <= tolerance
        )

    checks = {
        "names": list(x.columns) == list(answer["names"]),
        "rows": len(x) == answer["rows"],
        "aliased": list(np.flatnonzero(fit.aliased) + 1) == list(answer["aliased"]),
        "x": is_close(
            fit.design.x / np.abs(fit.design.x).max(axis=0, initial=1e-300), answer["x"], LEAST_SQUARES
        ),
        "fitted": is_close(fit.fitted, answer["fitted"], tolerance),
    }
    if formula in EQUIVALENTS_FOR_PREDICTION:
        equivalent = cb.lm(EQUIVALENTS_FOR_PREDICTION[formula], train)
        checks["predicted"] = is_close(fit.predict(new), equivalent.predict(new), tolerance)
    elif formula in ("y ~ seq_along(y)", "y ~ I(1:length(y))"):
        # R numbers the new rows from 1 again.
        with pytest.raises(cb.DataError, match="order or the number of rows"):
            fit.predict(new)
    else:
        predicted = fit.predict(new).to_numpy()
        checks["predicted"] = is_close(predicted, answer["predicted"], tolerance)
        checks["unpredicted"] = np.isnan(predicted).sum() == answer["unpredicted"]
    return [name for name, passed in checks.items() if not passed]


@pytest.mark.parametrize(
    ("section", "path", "count"),
    [("formulas", "datasets/formulas.txt", 131), ("pasted", "formula/pasted.txt", 154)],
)
def test_every_formula_matches_r(section, path, count, cases, answers, old_r, data, schema, outside):
    expected = answers(section)
    mismatches_by_formula = {f: list_mismatches(f, data, schema, outside, expected[f]) for f in cases(path)}
    # R 4.2 numbers these columns, where R 4.5 names them after the levels.
    renamed = {"y ~ C(trt, base = 2)", "y ~ C(trt, treatment, base = 3)"} if old_r else set()
    assert {
        f: mismatches
        for f, mismatches in mismatches_by_formula.items()
        if mismatches and (f not in renamed or mismatches != ["names"])
    } == {}
    assert len(mismatches_by_formula) == len(expected) == count

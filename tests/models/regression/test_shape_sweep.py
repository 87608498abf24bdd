"""Every path equals the plain refit, for shapes on both sides of every size threshold."""

import itertools

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.core.arrays import BLOCK_CELLS
from cvbridge.models.regression import glm_path, polynomial_sums
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import as_splits
from cvbridge.resampling.losses import as_loss
from cvbridge.resampling.out_of_fold import Score

pytestmark = pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")

FAMILIES = [
    ("normal", "gaussian"),
    ("binary", "binomial"),
    ("count", "poisson"),
    ("positive", "Gamma"),
    ("binary", "binomial(probit)"),
    ("cbind(count, 4)", "quasibinomial(cloglog)"),
    ("positive", "inverse.gaussian(log)"),
    ("count", "quasipoisson(sqrt)"),
    ("count", "negative.binomial(3)"),
    ("positive", "quasi(log, mu)"),
    ("positive", "gaussian(log)"),
]
SPLIT_KINDS = ["loo", "3", "39", "40", "unequal", "repeated", "holdout", "groups", "bootstrap", "windows"]
MAX_REFITS = 5


def make_data(row_count, column_count, seed):
    """`column_count` includes the intercept."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(row_count, column_count - 1))
    eta = x.sum(axis=1) / np.sqrt(column_count)
    responses = {
        "normal": eta + random.normal(size=row_count),
        "binary": random.random(row_count) < 1 / (1 + np.exp(1 - eta)),
        "count": random.poisson(6 + 2 * np.tanh(eta)),
        "positive": random.gamma(10, 0.5 + 0.1 * np.tanh(eta)),
        "w": random.integers(0, 4, row_count),
    }
    return pd.concat([pd.DataFrame(x).add_prefix("x"), pd.DataFrame(responses)], axis=1)


def make_folds(kind, row_count):
    rows, random = np.arange(row_count), np.random.default_rng(row_count)
    if kind == "bootstrap":
        samples = random.integers(0, row_count, (3, row_count))
        return [(sample, np.setdiff1d(rows, sample)) for sample in samples]
    if kind == "windows":
        return [(rows[start : start + row_count // 2], rows[-1 - start :]) for start in (0, 2, 4)]
    folds = {
        "loo": "loo",
        "unequal": np.minimum(rows * 7 // row_count, 4),
        "repeated": cb.Folds.v_fold(2, repeats=2),
        "holdout": cb.Folds.validation(0.7),
        "groups": cb.Folds.leave_one_out(groups=rows % 47),
    }
    return folds[kind] if kind in folds else int(kind)


def assert_equals_refit(fit, folds, loss="mse", refit_count=MAX_REFITS):
    """Refit evenly spaced splits, and those whose predictions move most."""
    splits, score = as_splits(folds, fit, cb.RRandom(1)), Score(as_loss(loss, fit), fit.y)
    actual = predict_out_of_fold(fit, splits, score)
    moves = np.maximum.reduceat(np.abs(actual.predictions - fit.mu[splits.rows]), splits.starts[:-1])
    is_checked = np.zeros(len(splits), bool)
    is_checked[moves.argsort()[np.linspace(0, len(splits) - 1, refit_count).astype(int)]] = True
    is_checked[moves.argsort()[-refit_count // 2 :]] = True
    expected = predict_out_of_fold(fit, splits.select(is_checked), score, fast=False)
    assert_agree(actual.predictions[is_checked.repeat(splits.sizes)], expected.predictions, fit.tolerance)
    assert_agree(actual.all_rows_scores[is_checked], expected.all_rows_scores, fit.tolerance)
    checked = is_checked.nonzero()[0]
    for message in {*actual.fit_warnings, *expected.fit_warnings}:
        expected_splits = checked[expected.fit_warnings.get(message, [])].tolist()
        assert sorted({*actual.fit_warnings.get(message, [])} & {*checked}) == expected_splits


def fit_shape(row_count, column_count, family, is_weighted):
    data = make_data(row_count, column_count, row_count + column_count)
    terms = " + ".join(["1", *(f"x{column}" for column in range(column_count - 1))])
    return cb.glm(f"{family[0]} ~ {terms}", data, family[1], weights="w" if is_weighted else None)


def list_cases():
    """Every family meets every kind of split, while the other factors rotate."""
    row_counts = itertools.cycle([64, 129, 316, 317, 513, 2049, 2501])
    for number, (family, kind) in enumerate(itertools.product(FAMILIES, SPLIT_KINDS)):
        yield next(row_counts), 1 + (number + number // 10) % 5, family, kind, number % 3 == 1
    for number, (column_count, family) in enumerate(itertools.product((1, 2, 3, 4, 5), FAMILIES[:4])):
        kind = ["3", "holdout", "bootstrap"][number % 3]
        yield BLOCK_CELLS + (number + column_count) % 2, column_count, family, kind, number % 5 == 2
    for column_count, family in itertools.product((40, glm_path.MAX_BATCHED_RANK), FAMILIES[:3]):
        yield 10 * column_count, column_count, family, "3", family[1] == "poisson"
        yield 10 * column_count, column_count + 1, family, "bootstrap", False


@pytest.mark.parametrize(("row_count", "column_count", "family", "kind", "is_weighted"), list(list_cases()))
def test_shape(row_count, column_count, family, kind, is_weighted):
    fit = fit_shape(row_count, column_count, family, is_weighted)
    assert_equals_refit(fit, make_folds(kind, row_count), ["mse", "mae", "deviance"][column_count % 3])


@pytest.mark.parametrize("is_cached", [True, False])
def test_leave_one_out_above_one_block_of_rows(monkeypatch, is_cached):
    monkeypatch.setattr(polynomial_sums, "MAX_CACHED_CELLS", 10**8 if is_cached else 0)
    assert_equals_refit(fit_shape(BLOCK_CELLS + 1, 2, FAMILIES[1], is_cached), "loo", refit_count=2)


@pytest.mark.parametrize("extra_columns", [0, 1])
def test_wide_ill_conditioned_design(extra_columns):
    column_count = glm_path.MAX_BATCHED_ILL_CONDITIONED_RANK + extra_columns
    data = make_data(900, column_count, 1).assign(x0=lambda d: d.x0 + 1e4)
    assert_equals_refit(cb.glm("binary ~ . - normal - count - positive - w", data, "binomial"), 3)


@pytest.mark.parametrize(
    ("source", "formula", "family"),
    [
        ("ISLR::Default", "default ~ balance + income + student", "binomial"),
        ("ISLR::Wage", "I(wage > 250) ~ poly(age, 4)", "binomial"),
        ("ISLR::Wage", "wage ~ ns(age, 5) + education + year", "gaussian"),
        ("MASS::Boston", "medv ~ scale(lstat) + scale(rm) + ns(dis, 3)", "gaussian"),
        ("MASS::Boston", "I(medv > 25) ~ bs(lstat, df = 4) + I(rm - mean(rm))", "binomial(probit)"),
        ("AER::RecreationDemand", "trips ~ .", "poisson"),
        ("datasets::quakes", "stations ~ mag + depth", "Gamma(identity)"),
    ],
)
@pytest.mark.parametrize("folds", ["loo", 10])
def test_real_data(source, formula, family, folds):
    assert_equals_refit(cb.glm(formula, load_dataset(*source.split("::")), family), folds, refit_count=12)


def test_leave_one_out_with_log_normal_weights():
    data = make_data(5000, 4, 7).assign(w=np.random.default_rng(7).lognormal(0, 1.5, 5000))
    fit = cb.glm("binary ~ x0 + x1 + x2", data, "quasibinomial", weights="w")
    assert_equals_refit(fit, "loo", refit_count=40)


def test_saturated_rows_are_reported_for_the_folds_that_train_on_them():
    data = make_data(600, 2, 3)
    data.loc[0, ["x0", "binary"]] = 80.0, True
    fit = cb.glm("binary ~ x0", data, "binomial")
    result = predict_out_of_fold(fit, as_splits("loo", fit))
    assert sorted(result.fit_warnings["has fitted probabilities of 0 or 1"]) == list(range(1, 600))


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_ordinary_leave_one_out_needs_few_passes_over_the_rows(monkeypatch, family):
    batch_sizes, refit = [], glm_path.refit_with_counts

    def count_refits(problem, counts):
        batch_sizes.append(len(counts))
        return refit(problem, counts)

    monkeypatch.setattr(glm_path, "refit_with_counts", count_refits)
    monkeypatch.delattr(cb.Fit, "predict_fold")
    cb.cross_validate(fit_shape(2000, 3, family, False), "loo")
    assert sum(batch_sizes) < 40

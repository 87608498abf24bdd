"""scikit-learn's estimators and splitters, against scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvbridge as cb

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(36, 2))
Y = X[:, 0] + RANDOM.normal(size=36)
FRAME = pd.DataFrame(X, np.arange(36)[::-1], ["a", "b"])
FOLDS = cb.Folds.v_fold(3).seeded(1)


class Mean:
    def fit(self, X, y):
        self.mean = np.mean(y)

    def predict(self, X):
        return np.full(len(X), self.mean)


class Splitter:
    def __init__(self, *pairs):
        self.pairs = pairs

    def split(self, X, y):
        return self.pairs


@pytest.mark.parametrize(
    "given", [X, X.tolist(), FRAME, sparse.coo_matrix(X), pl.DataFrame(X)], ids=lambda x: type(x).__module__
)
def test_each_predictor_format(given):
    model = make_pipeline(StandardScaler(with_mean=False), Ridge(tol=1e-12))
    result = cb.cross_validate(model, FOLDS, X=given, y=Y)
    assert result.predictions.tolist() == pytest.approx(ms.cross_val_predict(model, X, Y, cv=FOLDS))
    assert not hasattr(model[-1], "coef_")


def test_a_series_of_text_is_taken_by_position():
    text, model = pd.Series(np.where(X[:, 0] > 0, "up", "down"), FRAME.index), MultinomialNB()
    model = make_pipeline(CountVectorizer(), model)
    result = cb.cross_validate(model, FOLDS, X=text, y=Y > 0)
    expected = ms.cross_val_predict(model, text, Y > 0, cv=FOLDS, method="predict_proba")[:, 1]
    pd.testing.assert_series_equal(result.predictions, pd.Series(expected, FRAME.index))


def test_binary_classifier_predicts_second_class_probability():
    y = np.where(Y > 0, "yes", "no")
    result = cb.cross_validate(LogisticRegression(), FOLDS, "log_loss", X=X, y=y)
    scores = ms.cross_val_score(LogisticRegression(), X, y, cv=FOLDS, scoring="neg_log_loss")
    assert result.risk == pytest.approx(-scores.mean())


@pytest.mark.parametrize(
    ("model", "y"),
    [(GaussianNB(), np.digitize(Y, [-0.5, 0.5]) * 5), (RidgeClassifier(), np.where(Y > 0, "b", "a"))],
)
def test_predicted_classes(model, y):
    result = cb.cross_validate(model, FOLDS, "misclassification", X=X, y=y)
    assert result.risk == pytest.approx(1 - ms.cross_val_score(model, X, y, cv=FOLDS).mean())


def test_many_numbered_classes_are_each_a_stratum():
    y = np.arange(36) % 12
    result = cb.cross_validate(
        GaussianNB(), cb.Folds.v_fold(3, strata=True).seeded(1), "misclassification", X=X, y=y
    )
    assert (pd.crosstab(y, result.folds) == 1).all(axis=None)


def test_a_regressor_treats_true_as_one():
    result = cb.cross_validate(LinearRegression(), FOLDS, X=X, y=Y > 0)
    assert result.risk == pytest.approx(
        cb.cross_validate(cb.lm("y ~ .", FRAME.assign(y=1 * (Y > 0))), FOLDS).risk
    )


def test_any_object_with_fit_and_predict():
    result = cb.cross_validate(Mean(), "loo", X=X, y=Y)
    assert result.risk == pytest.approx(Y.var() * (36 / 35) ** 2)
    assert result.risk_adjusted == pytest.approx(result.risk - Y.var() / 35**2)


def test_result_is_independent_of_later_input_changes():
    x, y, model = X.copy(), Y.copy(), Ridge()
    result = cb.cross_validate(model, FOLDS, X=x, y=y)
    x[:], y[:], model.alpha = 0, 0, 100
    assert result.risk_adjusted == cb.cross_validate(Ridge(), FOLDS, X=X, y=Y).risk_adjusted


@pytest.mark.parametrize(
    ("splitter", "repeats"),
    [
        (ms.KFold(5), 1),
        (ms.LeaveOneOut(), 1),
        (ms.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1), 2),
        (ms.StratifiedKFold(4, shuffle=True, random_state=1), 1),
        (ms.ShuffleSplit(3, train_size=15, test_size=19, random_state=1), 3),
        (ms.TimeSeriesSplit(3, gap=2), 1),
        (ms.PredefinedSplit(np.arange(36) % 3 - 1), 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_splitters(splitter, repeats):
    y = (Y > 0) * 1.0
    result = cb.cross_validate(cb.lm("y ~ .", FRAME.assign(y=y)), splitter)
    scores = -ms.cross_val_score(LinearRegression(), X, y, cv=splitter, scoring="neg_mean_squared_error")
    assert result.fold_table.mse.tolist() == pytest.approx(scores)
    assert result.risk == pytest.approx(np.average(scores, weights=result.fold_table.n))
    assert result.splits.repeat_count == repeats


def test_folds_work_in_grid_search_with_groups():
    groups = np.arange(36) // 6
    actual, expected = (
        ms.GridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=cv).fit(X, Y, groups=groups)
        for cv in (cb.Folds.leave_one_out(), ms.LeaveOneGroupOut())
    )
    assert actual.best_score_ == expected.best_score_


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Ridge(), {"X": None}, "Pass X= and y="),
        (Ridge(), {"X": {"a": Y}}, "X must be"),
        (Ridge(), {"data": FRAME}, "not data="),
        (Ridge(), {"y": Y[1:]}, "each of the 36 rows"),
        (Ridge(), {"y": np.where(Y > 0, np.nan, Y)}, "not missing"),
        (Ridge(), {"y": Y.round().astype(object), "loss": "misclassification"}, "not classes of y"),
        (Ridge, {}, "Call it"),
        (GaussianNB(), {"y": np.arange(36) % 3}, '"misclassification" or a function'),
        (cb.lm("a ~ b", FRAME), {}, "are for estimators"),
        (Ridge(), {"folds": ms.GroupKFold()}, "groups="),
        (Ridge(), {"folds": ms.KFold}, "Call it"),
        (Ridge(), {"folds": Splitter()}, "no split"),
        (Ridge(), {"folds": Splitter(([0, 1], []))}, "empty test indices for split 1"),
        (Ridge(), {"folds": Splitter(([0, 1], [36]))}, "from 0 to 35"),
        (Ridge(), {"folds": Splitter((Y > 0, Y <= 0))}, "positions"),
    ],
)
def test_invalid_input(model, arguments, message):
    with pytest.raises(cb.InputError, match=message):
        cb.cross_validate(model, **{"folds": FOLDS, "X": X, "y": Y} | arguments)

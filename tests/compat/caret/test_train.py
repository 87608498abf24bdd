"""`train` without R: fast paths against plain refits, formulas that caret gets wrong, and errors."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from r_answers import load_dataset
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cvbridge as cb
from cvbridge import caret
from cvbridge.compat.caret.methods.base import Method

CARS, IRIS, PIMA = (
    load_dataset("datasets", "mtcars"),
    load_dataset("datasets", "iris"),
    load_dataset("MASS", "Pima.tr"),
)
FORMULA = "mpg ~ disp + hp + drat + wt + qsec"


def run_train(formula=FORMULA, data=CARS, method="lm", control=None, **keywords):
    tr_control = caret.train_control(**({"method": "cv", "number": 4} | (control or {})))
    return caret.train(formula, data, method, tr_control=tr_control, rng=cb.RRandom(1), **keywords)


@pytest.mark.parametrize("control", [{}, {"method": "boot"}, {"method": "repeatedcv", "repeats": 2}])
@pytest.mark.parametrize(
    "method", ["lm", "glm", "glmnet", "pls", "pcr", "leapForward", "leapBackward", "knn"]
)
def test_fast_path_equals_plain_refit(method, control):
    result = run_train(
        method=method,
        control=control | {"save_predictions": True},
        pre_process=["center", "scale"],
        tune_length=2,
    )
    plain = Method.predict_resamples(result.call.method, result.call.data, result.grid, result.splits, None)
    np.testing.assert_allclose(result.pred["pred"], np.concatenate(plain.outputs)[:, 0], 1e-10)


@pytest.mark.parametrize("method", ["lm", "glm"])
def test_bootstrap_samples_are_not_refitted(method, monkeypatch):
    monkeypatch.delattr(cb.Fit, "predict_fold")
    assert len(run_train(method=method, control={"method": "boot"}).resample) == 4


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("mpg ~ wt + offset(log(hp))", "ignores offset"), ("mpg ~ wt + hp - 1", "ignores -1")],
)
def test_offset_and_removed_intercept_are_fitted(formula, cause):
    with pytest.warns(cb.CvbridgeWarning, match=cause) as caught:
        result = run_train(formula, control={"save_predictions": True})
    assert len(caught) == 1
    expected = [cb.lm(formula, split.training(CARS)).predict(split.testing(CARS)) for split in result.splits]
    np.testing.assert_allclose(result.pred["pred"], np.concatenate(expected), 1e-10)
    np.testing.assert_allclose(result.predict(CARS), cb.lm(formula, CARS).fitted, 1e-10)


def test_removed_intercept_with_indicator_columns_is_same_model():
    result = run_train("mpg ~ factor(cyl) + wt - 1")
    assert not result.r_differences
    pd.testing.assert_frame_equal(result.results, run_train("mpg ~ factor(cyl) + wt").results, rtol=1e-10)


@pytest.mark.filterwarnings("ignore:.*fitted probabilities")
def test_training_set_with_only_second_class_predicts_it():
    data = CARS.assign(y=["a"] + ["b"] * 31)
    with pytest.warns(cb.CvbridgeWarning, match="only the second class"):
        result = run_train("y ~ wt", data, "glm", {"method": "LOOCV"})
    assert result.pred["pred"][0] == "b"


def test_estimator_grid_equals_grid_search_on_same_splits():
    alphas = [30.0, 3.0, 0.3]
    estimator = make_pipeline(StandardScaler(), Ridge())
    result = run_train(method=estimator, tune_grid={"ridge__alpha": alphas})
    x = CARS[["disp", "hp", "drat", "wt", "qsec"]]
    search = GridSearchCV(
        estimator, {"ridge__alpha": alphas}, cv=result.splits, scoring="neg_root_mean_squared_error"
    )
    search.fit(x, CARS["mpg"])
    np.testing.assert_allclose(result.results["RMSE"], -search.cv_results_["mean_test_score"], 1e-10)
    assert result.best_tune.to_dict("records") == [search.best_params_]
    np.testing.assert_allclose(result.predict(CARS), search.predict(x), 1e-10)
    assert not hasattr(estimator[-1], "coef_")


def test_classifier_gives_zero_probability_to_class_absent_from_training():
    control = {"index": [range(50, 150)], "class_probs": True, "save_predictions": True}
    result = run_train("Species ~ .", IRIS, KNeighborsClassifier(), control)
    assert (result.pred["setosa"] == 0).all()
    assert (result.pred["versicolor"] == 1).all()
    assert list(result.predict(IRIS, type="prob")) == ["setosa", "versicolor", "virginica"]


@pytest.mark.parametrize("seed", range(3))
def test_summary_functions_equal_sklearn_metrics_with_ties(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"obs": random.choice(["a", "b"], 50), "pred": random.choice(["a", "b"], 50)})
    data["a"] = random.integers(0, 6, 50) / 5
    data["b"] = 1 - data["a"]
    assert caret.two_class_summary(data)["ROC"] == pytest.approx(roc_auc_score(data["obs"] == "a", data["a"]))
    assert caret.default_summary(data)["Kappa"] == pytest.approx(cohen_kappa_score(data["obs"], data["pred"]))


def test_custom_summary_function_equals_built_in():
    control = {"class_probs": True, "summary_function": caret.two_class_summary}
    wrapped = control | {"summary_function": lambda data, lev, model: caret.two_class_summary(data, lev)}
    built_in, custom = (run_train("type ~ glu", PIMA, "glm", options) for options in (control, wrapped))
    pd.testing.assert_frame_equal(built_in.results, custom.results)
    assert pickle.loads(pickle.dumps(custom)).metric == "ROC"


def test_knn_includes_every_exact_tie():
    data = {"x": [0, 1, 1, -1, 5], "y": [0, 1, 2, 6, 100]}
    result = run_train("y ~ x", data, "knn", {"index": [[1, 2, 3, 4]]}, tune_grid={"k": 1})
    assert result.results["MAE"].tolist() == [3]


def test_resample_without_test_rows_is_nan():
    result = run_train(control={"index": {"all": range(32), "most": range(25)}})
    assert result.resample["RMSE"].isna().tolist() == [True, False]
    assert result.results["RMSE"][0] == result.resample["RMSE"][1]


def test_x_and_y_equal_formula():
    expected = run_train("mpg ~ wt + hp", method="knn")
    matrix = CARS[["wt", "hp"]].to_numpy()
    result = run_train(matrix, CARS["mpg"], "knn")
    pd.testing.assert_frame_equal(result.results, expected.results)
    np.testing.assert_array_equal(result.predict(matrix), expected.predict())


def test_predict_keeps_row_with_missing_predictor():
    result = run_train("type ~ glu", PIMA, "glm")
    predictions = result.predict(pd.DataFrame({"glu": [200, np.nan, 50]}, list("abc")))
    assert predictions.isna().to_dict() == {"a": False, "b": True, "c": False}
    assert predictions.dropna().tolist() == ["Yes", "No"]


def test_omitted_rows_equal_complete_data():
    air = load_dataset("datasets", "airquality")
    omitted, complete = run_train("Ozone ~ .", air, na_action="omit"), run_train("Ozone ~ .", air.dropna())
    pd.testing.assert_frame_equal(omitted.results, complete.results)
    assert omitted.predict().index.equals(air.dropna().index)


def test_n_jobs_does_not_change_result():
    import joblib

    with joblib.parallel_config("threading"):
        parallel = run_train(method="lmStepAIC", n_jobs=2)
    pd.testing.assert_frame_equal(parallel.resample, run_train(method="lmStepAIC").resample)


def test_result_is_independent_of_data_and_of_its_own_frames():
    data = CARS.copy()
    result = run_train(data=data, method="knn")
    before, predictions = result.to_dict(), result.predict()
    data.loc[:, "wt"] = 0.0
    frame = result.results
    frame.loc[0, "RMSE"] = 0
    assert json.dumps(result.to_dict(), allow_nan=False) == json.dumps(before)
    assert result.predict().equals(predictions)


def test_failed_call_leaves_stream_unchanged():
    rng = cb.RRandom(1)
    with pytest.raises(cb.FitError, match="'Rsquared' is undefined in every resample"):
        caret.train(FORMULA, CARS, "lm", tr_control=caret.train_control("cv", 32), metric="Rsquared", rng=rng)
    assert rng.runif(1) == cb.RRandom(1).runif(1)


def test_unknown_metric_falls_back_with_warning():
    with pytest.warns(cb.CvbridgeWarning, match="two_class_summary"):
        assert run_train("type ~ glu", PIMA, "glm", metric="ROC").metric == "Accuracy"


def test_plots_show_results():
    tuned = run_train(method="glmnet")
    lines = tuned.plot(Figure().subplots()).get_legend_handles_labels()[0]
    assert np.concatenate([line.get_ydata() for line in lines[:3]]).tolist() == tuned.results["RMSE"].tolist()
    single = run_train()
    assert (
        single.plot(Figure().subplots(), "MAE").lines[0].get_ydata().tolist()
        == single.resample["MAE"].tolist()
    )
    pooled = run_train("type ~ glu", PIMA, "glm", {"method": "LOOCV"})
    counts = pooled.plot(Figure().subplots()).images[0].get_array()
    assert counts.tolist() == pd.crosstab(pooled.pred["pred"], pooled.pred["obs"]).to_numpy().tolist()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"method": "rf"},
            "'lm', 'glm', 'glmnet', 'pls', 'pcr', 'leapForward', 'leapBackward', 'lmStepAIC', "
            "'glmStepAIC', 'knn', or a scikit",
        ),
        ({"formula": "Species ~ .", "data": IRIS, "method": "knn"}, "needs a numeric outcome"),
        ({"formula": "Species ~ .", "data": IRIS, "method": "glm"}, "needs 2 classes"),
        ({"formula": "I(mpg > 20) ~ wt"}, "is logical"),
        ({"formula": "mpg ~ 1"}, "no predictor"),
        ({"formula": "mpg ~ wt + offset(hp)", "method": "knn"}, "cannot use offset"),
        ({"formula": "mpg ~ wt + hp - 1", "method": "glmnet"}, "intercept=False"),
        (
            {"formula": "Ozone ~ .", "data": load_dataset("datasets", "airquality")},
            "42 rows with missing values",
        ),
        ({"method": "glmnet", "alpha": 1}, "Give it in tune_grid"),
        ({"method": "glmnet", "tune_grid": {"lambda": [1]}}, "must have the columns 'alpha', 'lambda'"),
        ({"method": "glmnet", "tune_length": 5000}, "number of candidates"),
        ({"method": Ridge(), "tune_grid": {"alfa": [1]}}, "Did you mean 'alpha'"),
        ({"method": SVC()}, "is a classifier"),
        (
            {"formula": "Species ~ .", "data": IRIS, "method": SVC(), "control": {"class_probs": True}},
            "predict_proba",
        ),
        ({"pre_process": ["pca"]}, "pre_process must be one of"),
        ({"tuneLength": 5}, "Did you mean 'tune_length'"),
        ({"control": {"method": "oob"}}, "method must be one of"),
        ({"control": {"method": "timeslice"}}, "need initial_window"),
        ({"control": {"method": "LOOCV", "selection_function": "oneSE"}}, "needs a standard error"),
        ({"control": {"summary_function": "twoClassSummary"}}, "needs class labels"),
        ({"control": {"summary_function": lambda data, lev, model: 1.5}}, "must return a dict"),
        ({"control": {"index": [range(1, 33)]}}, "zero-based"),
        ({"control": {"index": [1, 2, 3]}}, "vector of zero-based integer indices"),
        ({"control": {"index": caret.create_time_slices(range(20), 15)}}, "splits for 20 rows"),
        ({"control": {"method": "boot", "number": 10**12}}, "needs about"),
    ],
)
def test_invalid_input_names_cause(keywords, message):
    with pytest.raises(cb.InputError, match=message):
        run_train(**keywords)

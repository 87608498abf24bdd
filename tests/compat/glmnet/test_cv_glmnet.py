"""The arguments, errors and integration of cv_glmnet."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from r_answers import assert_agree, load_dataset
from scipy import sparse

import cvbridge as cb
from cvbridge.cli import main
from cvbridge.core import tolerances

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(60, 5))
Y = X[:, 0] - X[:, 1] + RANDOM.normal(size=60)
FOLDID = np.arange(60) % 4 + 1
FRAME = pd.DataFrame(X).add_prefix("x").assign(y=Y)


def replace_values(values, index, value):
    values = np.array(values, dtype=float)
    values[index] = value
    return values


def compute_curve_by_definition(x, y, foldid, **arguments):
    """Return cvm and cvsd of the squared error, from a separate call of glmnet for each fold."""
    lambdas, errors = cb.glmnet(x, y, **arguments).lambda_, []
    for is_test in (foldid == fold for fold in np.unique(foldid)):
        predictions = cb.glmnet(x[~is_test], y[~is_test], **arguments).predict(
            x[is_test], lambdas, "response"
        )
        errors.append(((predictions.to_numpy() - y[is_test, None]) ** 2).mean(axis=0))
    return np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(len(errors))


@pytest.mark.parametrize(
    ("x", "y", "arguments"),
    [
        pytest.param(X, Y, {}, id="cross products"),
        pytest.param(X + 1e6, Y + 1e6, {}, id="large means"),
        pytest.param(X, Y, {"intercept": False}, id="no intercept"),
        pytest.param(replace_values(X, (0, 2), 1e9), Y, {}, id="outlier in one fold"),
        pytest.param(X, replace_values(Y, 0, 1e9), {}, id="response outlier in one fold"),
        pytest.param(replace_values(X, (FOLDID != 1, 0), 0.3), Y, {}, id="constant without one fold"),
        pytest.param(X, X[:, 0] + 1e-6 * Y, {"lambda_": [1, 1e-8], "thresh": 1e-16}, id="nearly exact fit"),
        pytest.param(RANDOM.normal(size=(60, 61)), Y, {"nlambda": 9}, id="more columns than rows"),
        pytest.param(
            replace_values(X, (0, 2), -1e9),
            np.exp(Y / 9),
            {"family": "poisson", "lower_limits": -1e-12},
            id="poisson",
        ),
    ],
)
def test_shared_sums_equal_separate_fits(x, y, arguments):
    result = cb.cv_glmnet(x, y, foldid=FOLDID, **{"type_measure": "mse", **arguments})
    cvm, cvsd = compute_curve_by_definition(x, y, FOLDID, **arguments)
    np.testing.assert_allclose(result.cvm, cvm, rtol=tolerances.GLM)
    np.testing.assert_allclose(result.cvsd, cvsd, rtol=tolerances.GLM)


def test_many_folds_recompute_their_cross_products():
    x, foldid = RANDOM.normal(size=(120, 100)), np.arange(120) % 30 + 1
    y = x[:, 0] + RANDOM.normal(size=120)
    arguments = {"nlambda": 4, "lambda_min_ratio": 0.3}
    expected = compute_curve_by_definition(x, y, foldid, **arguments)[0]
    assert_agree(cb.cv_glmnet(x, y, foldid=foldid, **arguments).cvm, expected, tolerances.GLM)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_threads_do_not_change_the_result(n_jobs):
    expected = cb.cv_glmnet(X, Y > 0, family="binomial", foldid=FOLDID).cvm
    assert (
        cb.cv_glmnet(X, Y > 0, family="binomial", foldid=FOLDID, n_jobs=n_jobs).cvm.tolist()
        == expected.tolist()
    )


def test_foldid_accepts_labels_columns_and_splits():
    expected = cb.cv_glmnet(X, Y, foldid=FOLDID).cvm
    splits = cb.cross_validate(cb.lm("y ~ 1", FRAME), FOLDID).splits
    for result in (
        cb.cv_glmnet(X, Y, foldid=FOLDID - 1),
        cb.cv_glmnet(X, Y, foldid=FOLDID * 3),
        cb.cv_glmnet(X, Y, foldid=splits),
        cb.cv_glmnet("y ~ . - fold", FRAME.assign(fold=list("abcd") * 15), foldid="fold"),
    ):
        assert_agree(result.cvm, expected, tolerances.LEAST_SQUARES)


def test_keep_returns_the_predictions_behind_cvm():
    result = cb.cv_glmnet(X, Y, foldid=FOLDID, keep=True)
    assert_agree(((result.fit_preval - Y[:, None]) ** 2).mean(axis=0), result.cvm, tolerances.LEAST_SQUARES)
    assert cb.cv_glmnet(X, Y, foldid=FOLDID).fit_preval is None


ONE_FOLD_CLASS = (FOLDID == 1) & (Y > -1)


@pytest.mark.parametrize(
    ("x", "y", "arguments", "message"),
    [
        (replace_values(X, (3, 1), np.nan), Y, {}, "missing value in row 4 .*column index 1"),
        (sparse.csr_array(replace_values(X, (3, 1), np.inf)), Y, {}, "infinite value in row 4"),
        (X, replace_values(Y, 2, np.nan), {}, "y has a missing value in row 3"),
        (X, Y, {"weights": replace_values(np.ones(60), 2, np.nan)}, "weights has a missing value"),
        (X, Y, {"weights": -np.ones(60)}, "non-negative"),
        (X, Y[1:], {}, "y has 59 values, but there are 60 rows"),
        (X, np.full(60, 0.1), {}, "y is constant"),
        (X, np.ones(60), {"family": "binomial"}, "y is constant"),
        (X, np.eye(60)[0], {}, "training rows of fold .*y is constant"),
        (X, np.arange(60) < 2, {"family": "binomial"}, "training rows of fold .*Class 'TRUE'"),
        (X, ONE_FOLD_CLASS, {"family": "binomial", "foldid": FOLDID}, "fold 1: Class 'TRUE' of y has 0 row"),
        (
            X,
            np.arange(60) < 3,
            {"family": "binomial", "type_measure": "auc", "nfolds": 6, "foldid": np.arange(60) % 6},
            "only one class",
        ),
        (X, Y, {"family": "binomial"}, "needs two classes, but y has 60"),
        (X, Y, {"family": "poisson"}, "non-negative counts"),
        (X * 0, Y, {}, "Every column of x is constant"),
        (FRAME.assign(g="a"), Y, {}, "Column 'g' of x is text"),
        (X, Y, {"lambda_": [1, -1]}, "lambda_ must be finite and non-negative, but it contains -1"),
        (X, Y, {"lambda_": 1}, "at least 2 values"),
        (X, Y, {"alpha": 2}, "alpha must be from 0"),
        (X, Y, {"nfolds": 2}, "nfolds"),
        (X, Y, {"foldid": FOLDID % 2}, "at least 3 folds"),
        (X, Y, {"foldid": cb.Folds.v_fold(3, repeats=2)}, "exactly one fold"),
        (X, Y, {"type_measure": "auc"}, "not available for family='gaussian'"),
        (X, Y, {"penalty_factor": [1, 2]}, "penalty_factor has 2 values, but x has 5 columns"),
        (X, Y, {"exclude": [5]}, "exclude"),
        (X, Y, {"lower_limits": 1}, "lower_limits must be non-positive"),
        (X, Y, {"family": "cox"}, "family='cox' is not supported"),
        (X, Y, {"relax": True}, "relax=True is not supported"),
        (X, Y, {"type_multinomial": "grouped"}, "not supported"),
        (X, Y, {"alpa": 1}, "Did you mean 'alpha'"),
    ],
)
def test_invalid_input_raises_and_leaves_the_stream_unchanged(x, y, arguments, message):
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError, match=message):
        cb.cv_glmnet(x, y, rng=rng, **arguments)
    assert rng.random_seed.tolist() == cb.RRandom(1).random_seed.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nfolds": 21}, "grouped=False is used"),
        ({"nfolds": 7, "type_measure": "auc"}, "'deviance' is used"),
        ({"maxit": 20}, "maxit=20"),
    ],
)
def test_fallbacks_warn(arguments, message):
    with pytest.warns(cb.CvbridgeWarning, match=message):
        cb.cv_glmnet(X, Y > 0, family="binomial", rng=cb.RRandom(1), **arguments)


@pytest.mark.parametrize("rule", ["lambda.1se", "lambda.min"])
@pytest.mark.parametrize("from_formula", [False, True])
def test_cross_validate_tunes_again_in_each_training_set(rule, from_formula):
    result = cb.cv_glmnet(*(("y ~ .", FRAME) if from_formula else (X, Y)), foldid=FOLDID)
    outer_labels, expected = np.arange(60) // 20, np.empty(60)
    for is_test in (outer_labels == fold for fold in range(3)):
        tuned = cb.cv_glmnet(X[~is_test], Y[~is_test], foldid=FOLDID[~is_test])
        expected[is_test] = tuned.predict(X[is_test], rule)
    actual = cb.cross_validate(result.with_lambda(rule), outer_labels).predictions
    assert_agree(actual, expected, tolerances.LEAST_SQUARES)


def test_outer_risk_of_noise_is_not_optimistic():
    random = np.random.default_rng(3)
    gaps = []
    for _ in range(8):
        result = cb.cv_glmnet(
            random.normal(size=(40, 60)), random.normal(size=40), nlambda=10, foldid=np.arange(40) % 5
        )
        gaps.append(
            cb.cross_validate(result.with_lambda("lambda.min"), result.foldid).risk - result.cvm.min()
        )
    assert np.mean(gaps) > 0


def test_select_compares_tuned_and_fixed_models():
    result = cb.cv_glmnet(X, Y, foldid=FOLDID)
    candidates = {"mean": cb.lm("y ~ 1", FRAME), "tuned": result, "empty": result.glmnet_fit.with_lambda(9)}
    selection = cb.select(candidates, 3, outer=3, rng=cb.RRandom(1))
    assert selection.chosen == "tuned"
    assert_agree(selection.table["cv"]["empty"], selection.table["cv"]["mean"], tolerances.LEAST_SQUARES)


def test_result_pickles_and_converts():
    result = cb.cv_glmnet(sparse.csr_array(X), Y, rng=cb.RRandom(1))
    restored = pickle.loads(pickle.dumps(result))
    assert json.dumps(restored.to_dict()) == json.dumps(result.to_dict())
    assert restored.to_frame()["lambda"].tolist() == [result.lambda_min, result.lambda_1se]
    with pytest.raises(ValueError, match="read-only"):
        result.cvm[0] = 0


def test_plot_shows_the_curve_and_both_lambdas():
    result = cb.cv_glmnet(X, Y, foldid=FOLDID)
    ax = result.plot(ax=Figure().add_subplot())
    assert ax.lines[0].get_ydata().tolist() == result.cvm.tolist()
    positions = [line.get_xdata()[0] for line in ax.lines[-2:]]
    assert_agree(positions, -np.log([result.lambda_min, result.lambda_1se]), tolerances.LEAST_SQUARES)


def test_command_prints_json_and_saves_files(tmp_path):
    load_dataset("ISLR", "Hitters").dropna().to_csv(tmp_path / "Hitters.csv", index=False)
    outputs = ["--plot", tmp_path / "curve.png", "--predictions", tmp_path / "held_out.csv"]
    arguments = ["cv-glmnet", tmp_path / "Hitters.csv", "Salary ~ .", "--seed", 1, "--json", *outputs]
    completed = CliRunner().invoke(main, list(map(str, arguments)))
    printed = json.loads(completed.stdout)
    # The values of R's set.seed(1); cv.glmnet(x, y).
    assert_agree([printed["lambda_min"], printed["lambda_1se"]], [1.843343265, 69.40069061], 1e-9)
    table = pd.read_csv(tmp_path / "held_out.csv")
    assert_agree(((table["observed"] - table["lambda.min"]) ** 2).mean(), 113581.6495, 1e-9)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.r_package("glmnet")
@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
class TestVerify:
    def test_outer_cross_validation(self):
        result = cb.cv_glmnet("y ~ ns(x0, 3) + x1", FRAME, nfolds=3, nlambda=8, rng=cb.RRandom(1))
        assert cb.verify(cb.cross_validate(result, 3, rng=cb.RRandom(2))).ok

    def test_selection_by_poisson_deviance(self):
        path = cb.glmnet(X, np.round(np.exp(Y / 2)), "poisson", offset=X[:, 4] / 9, nlambda=8)
        candidates = [path.with_lambda(0.05), path.with_lambda(0.5)]
        assert cb.verify(cb.select(candidates, 3, loss="deviance", rng=cb.RRandom(1))).ok

    def test_multinomial_misclassification(self):
        fit = cb.glmnet(X, np.digitize(Y, [-1, 1]), "multinomial", lambda_=0.05)
        assert cb.verify(cb.cross_validate(fit, 3, "misclassification", rng=cb.RRandom(1))).ok

    def test_formula_with_weights_subset_and_missing_rows(self):
        data = load_dataset("ISLR", "Hitters")
        result = cb.cv_glmnet(
            "log(Salary) ~ .", data, "Years", subset="Hits > 50", nlambda=9, rng=cb.RRandom(1)
        )
        assert cb.verify(result).ok

    def test_sparse_constant_column_is_checked_against_a_dense_fit(self):
        x = sparse.csr_array(replace_values(X, np.s_[:, 4], 3.3))
        with pytest.warns(cb.CvbridgeWarning, match="constant nonzero column"):
            result = cb.cv_glmnet(x, Y > 0, family="binomial", alpha=0, nlambda=9, foldid=FOLDID)
        assert not result.glmnet_fit.beta[4].any()
        assert cb.verify(result).ok

    def test_zero_limit_does_not_end_the_path_early(self):
        with pytest.warns(cb.CvbridgeWarning, match="limit of 0"):
            result = cb.cv_glmnet(X, X[:, 1] + Y / 9 < 0, family="binomial", lower_limits=0, foldid=FOLDID)
        assert len(result.lambda_) == 100
        assert cb.verify(result).ok

    def test_balanced_classes_tie(self):
        for shift in range(3):
            labels = np.roll(np.arange(60) // 4 % 3, 4 * shift)
            result = cb.cv_glmnet(
                X, labels, family="multinomial", type_measure="class", nlambda=5, foldid=FOLDID
            )
            assert cb.verify(result).ok

    def test_duplicated_column(self):
        result = cb.cv_glmnet(np.hstack([X[:, :1], X]), Y, foldid=FOLDID)
        assert cb.verify(result).ok


def test_other_functions_do_not_import_numba():
    code = (
        "import sys, cvbridge as cb; from cvbridge.compat import registry; registry.load_r_functions(); "
        "cb.cv_glmnet; "
        "cb.cross_validate(cb.lm('y ~ 1', {'y': [1, 2, 6]}), 'loo'); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

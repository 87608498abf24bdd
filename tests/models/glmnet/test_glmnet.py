"""glmnet against the optimality conditions and closed forms, and its methods."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from memory_tracing import trace_memory
from r_answers import assert_agree, load_dataset
from scipy import sparse

import cvbridge as cb
from cvbridge.core import tolerances
from cvbridge.models.glmnet import descent

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(80, 6)) * np.arange(1, 7) + 2
LINK = (X[:, 0] - X[:, 1] / 2) / 2
RESPONSES = {
    "gaussian": LINK + RANDOM.normal(size=80),
    "binomial": (LINK + RANDOM.logistic(size=80) > 0.5).astype(int),
    "poisson": RANDOM.poisson(np.exp(LINK)),
    "multinomial": np.digitize(LINK + RANDOM.logistic(size=80), [0, 1]),
}
Y = RESPONSES["gaussian"]


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("alpha", [0.3, 1])
@pytest.mark.parametrize("noise_column_count", [0, 93, 94, 494])
def test_solution_satisfies_the_kkt_conditions(family, alpha, noise_column_count):
    x = np.hstack([X, np.random.default_rng(2).normal(size=(80, noise_column_count))])
    y = RESPONSES[family] / (Y.std() if family == "gaussian" else 1)
    fit = cb.glmnet(x, y, family, alpha=alpha, lambda_=np.geomspace(0.5, 0.05, 12), thresh=1e-20)
    observed = np.eye(3)[y.astype(int)] if family == "multinomial" else y[:, None]
    residuals = observed - fit.predict(x, 0.05, "response").to_numpy().reshape(80, -1)
    gradients = (x / x.std(axis=0)).T @ residuals / 80
    slopes = fit.get_coef(0.05).to_numpy()[1:].reshape(gradients.shape) * x.std(axis=0)[:, None]
    penalties = 0.05 * ((1 - alpha) * slopes + alpha * np.sign(slopes))
    assert np.abs(gradients - penalties)[slopes != 0].max() < 1e-8
    assert np.abs(gradients[slopes == 0]).max(initial=0) < 0.05 * alpha + 1e-8
    assert np.abs(residuals.mean(axis=0)).max() < 1e-8


def test_zero_lambda_gives_least_squares():
    expected = np.linalg.lstsq(np.column_stack([np.ones(80), X]), Y)[0]
    assert_agree(cb.glmnet(X, Y, lambda_=0, thresh=1e-24).coef, expected, tolerances.GLM)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize(
    "convert", [sparse.csc_matrix, sparse.coo_array, np.asfortranarray, pd.DataFrame, np.ndarray.tolist]
)
def test_every_matrix_format_gives_the_same_path(family, convert):
    x = np.where(X > 2, X, 0)
    expected, actual = (cb.glmnet(matrix, RESPONSES[family], family, nlambda=9) for matrix in (x, convert(x)))
    assert actual.npasses == expected.npasses
    assert_agree(actual.predict(convert(x)), expected.predict(x), tolerances.LEAST_SQUARES)


@pytest.mark.parametrize("family", RESPONSES)
def test_integer_weights_equal_repeated_rows(family):
    counts, y = np.arange(80) % 3, RESPONSES[family]
    weighted = cb.glmnet(X, y, family, counts, nlambda=9)
    repeated = cb.glmnet(X.repeat(counts, axis=0), y.repeat(counts), family, nlambda=9)
    assert_agree(weighted.coef, repeated.coef, tolerances.LEAST_SQUARES)


def test_sparse_input_stays_sparse():
    x = sparse.random_array((5_000, 100_000), density=1e-4, rng=1, format="csr")
    y = x[:, :2000].sum(axis=1)
    cb.glmnet(x[:200], y[:200], nlambda=3)
    with trace_memory() as memory:
        fit = cb.glmnet(x, y, nlambda=5, lambda_min_ratio=0.3)
    assert memory.peak_bytes < 8 * 5_000 * 100_000 / 50
    assert fit.df[-1] > 0


def test_path_memory_grows_on_demand(monkeypatch):
    x = RANDOM.normal(size=(10, 200))
    expected = cb.glmnet(x, Y[:10], alpha=0.01, nlambda=9)
    monkeypatch.setattr(descent, "_INITIAL_CAPACITY", 1)
    assert expected.df.max() > 30
    assert cb.glmnet(x, Y[:10], alpha=0.01, nlambda=9).beta.tolist() == expected.beta.tolist()


def test_coefficients_are_linear_between_lambdas_and_constant_outside():
    fit = cb.glmnet(X, Y, lambda_=[0.1, 0.5, 0.3])
    path = np.vstack([fit.a0, fit.beta])
    expected = [path[:, 0], 0.25 * path[:, 0] + 0.75 * path[:, 1], path[:, 2], path[:, 2]]
    assert fit.lambda_.tolist() == [0.5, 0.3, 0.1]
    assert_agree(fit.get_coef([9, 0.35, 0.1, 0]).T, expected, tolerances.LEAST_SQUARES)


def test_predict_matches_columns_by_name_and_labels_rows():
    cars = load_dataset("datasets", "mtcars").set_axis(range(100, 132))
    fit = cb.glmnet(cars[["wt", "hp"]], cars["mpg"].iloc[::-1])
    expected = cb.glmnet("mpg ~ wt + hp", data=cars).predict(cars, 0.5)
    pd.testing.assert_series_equal(fit.predict(cars.iloc[:, ::-1], 0.5), expected)
    assert fit.predict([3, 100], 0.5).tolist() == fit.predict([[3, 100]], 0.5).tolist()


def test_class_predictions_are_labels():
    iris = load_dataset("datasets", "iris")
    fit = cb.glmnet("Species ~ .", iris, "multinomial", nlambda=9, lambda_min_ratio=0.02)
    probabilities = fit.predict(iris, 0.02, "response")
    assert fit.predict(iris, 0.02, "class").tolist() == probabilities.idxmax(axis=1).tolist()
    assert list(fit.beta) == list(probabilities) == ["setosa", "versicolor", "virginica"]


def test_formula_without_intercept_fits_none():
    assert not cb.glmnet("mpg ~ wt + hp - 1", load_dataset("datasets", "mtcars")).a0.any()


def test_fit_is_independent_of_later_changes_to_the_inputs():
    x, y, lambdas = X.copy(), Y.copy(), np.array([0.1])
    fit = cb.glmnet(x, y, lambda_=lambdas)
    expected = cb.cross_validate(fit, "loo").risk
    x[:], y[:], lambdas[:] = 0, 0, 9
    assert cb.cross_validate(fit, "loo").risk == expected


def test_level_that_only_the_test_rows_have_is_a_constant_column():
    data = pd.DataFrame({"y": Y, "x": X[:, 0], "g": ["rare"] + ["a", "b"] * 39 + ["a"]})
    predictions = cb.cross_validate(cb.glmnet("y ~ .", data, lambda_=0.01), "loo").predictions
    expected = cb.glmnet("y ~ .", data[1:], lambda_=0.01).predict(data[:1].assign(g="a"))
    assert_agree(predictions[0], expected, tolerances.LEAST_SQUARES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.predict(X[:, 1:]), "new has 5 columns, but the model was fitted to 6"),
        (lambda fit: fit.predict(X), "need newoffset"),
        (lambda fit: fit.predict(type="class"), "binomial or multinomial"),
        (lambda fit: fit.get_coef(-1), "s must be finite and non-negative"),
        (lambda fit: cb.cross_validate(fit), "with_lambda"),
        (lambda fit: cb.holdout_risk(fit.with_lambda(1), {"y": [1, 2]}), "fitted to a matrix"),
    ],
)
def test_invalid_use_of_a_fit_raises(call, message):
    with pytest.raises(cb.InputError, match=message):
        call(cb.glmnet(X, Y, offset=LINK))


def test_pmax_ends_the_path_with_a_warning():
    with pytest.warns(cb.CvbridgeWarning, match="pmax=2"):
        assert cb.glmnet(X, Y, pmax=2).df.max() == 2


@pytest.mark.parametrize("xvar", ["lambda", "norm", "dev"])
def test_plot_draws_each_coefficient_path(xvar):
    fit = cb.glmnet(pd.DataFrame(X, columns=["_a", "$b$", *"cdef"]), Y)
    ax = fit.plot(xvar, ax=Figure().add_subplot())
    assert sorted(line.get_ydata().tolist() for line in ax.lines[1:]) == sorted(fit.beta.tolist())
    assert len(ax.get_legend().get_texts()) == 6

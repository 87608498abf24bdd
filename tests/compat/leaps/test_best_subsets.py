import pickle

import numpy as np
import pandas as pd
import pytest
from memory_tracing import trace_memory
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.compat.leaps.request import SearchRequest
from cvbridge.compat.leaps.search import METHODS
from cvbridge.core.tolerances import LEAST_SQUARES
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import as_splits

LABELS = np.resize([1, 2, 3, 4], 32)


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars").assign(w=np.resize([1, 2, 0.5, 3, 0], 32))


def make_noise(n, p):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, p + 1))).add_prefix("x")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("extra", "weights"),
    [("offset(disp / 100)", "w"), ("I(wt + hp)", None), ("I(as.numeric(carb == 8))", None)],
    ids=["weights and offset", "aliased", "lost rank"],
)
def test_the_fast_path_equals_the_refit(cars, method, extra, weights):
    fit = cb.lm(f"mpg ~ wt + hp + factor(cyl) + qsec + {extra}", cars, weights=weights)
    splits = as_splits(LABELS, fit)
    learner = SearchRequest.from_arguments(method, 0, None, "qsec").build_learner(fit, splits, "cv")
    fast, plain = (predict_out_of_fold(learner, splits, fast=fast, quiet=True) for fast in (True, False))
    assert not fast.pending.all()
    assert_agree(fast.predictions, plain.predictions, LEAST_SQUARES)
    assert fast.fit_warnings == plain.fit_warnings
    assert bool(fast.fit_warnings) == ("carb" in extra)


def test_every_sizes_model_is_a_fit_that_predicts_from_the_original_columns(cars):
    formula = "mpg ~ poly(hp, 3) + factor(cyl) * wt + qsec + offset(drat)"
    result = cb.best_subsets(formula, cars, None, "bic", weights="w", min_size=0)
    x = result.fit.model_matrix()
    for size, included in result.which.iterrows():
        model = pickle.loads(pickle.dumps(result.model(size)))
        assert model.coef.index.tolist() == included.index[included].tolist()
        assert model.deviance == pytest.approx(result.table["rss"][size])
        expected = x.loc[:4, included] @ model.coef + cars.drat[:5]
        assert model.predict(cars[:5]).tolist() == pytest.approx(expected.tolist())


def test_refit_preserves_subset_of_factor_levels():
    iris = load_dataset("datasets", "iris")
    model = cb.best_subsets("Sepal.Length ~ Species", iris, None, "bic").model(1)
    same = cb.lm('Sepal.Length ~ I(Species == "virginica")', iris)
    assert model.coef.index.tolist() == ["(Intercept)", "Speciesvirginica"]
    assert cb.cv_glm(iris[::2], model).delta == pytest.approx(cb.cv_glm(iris[::2], same).delta)
    assert model.summary().to_frame().to_numpy() == pytest.approx(same.summary().to_frame().to_numpy())


def test_whole_terms_give_a_plain_formula(cars):
    result = cb.best_subsets("mpg ~ . - w", cars, LABELS, force_in="gear", max_size=2)
    assert result.best.formula == "mpg ~ " + " + ".join(result.to_dict()["best"])
    assert "gear" in result.best.coef


def test_larger_is_better_and_the_one_se_rule(cars):
    table = cb.best_subsets("mpg ~ .", cars, LABELS).table
    assert cb.best_subsets("mpg ~ .", cars, LABELS, loss="r2").chosen == table["cv"].idxmin()
    near = table["cv"] <= table["cv"].min() + table["se"][table["cv"].idxmin()]
    assert cb.best_subsets("mpg ~ .", cars, LABELS, rule="one_se").chosen == near.idxmax()


def test_sizes_stop_where_a_training_set_would_be_fitted_exactly():
    table = cb.best_subsets("x0 ~ .", make_noise(12, 30), np.resize([1, 2, 3], 12), method="forward").table
    assert table.index.tolist() == [1, 2, 3, 4, 5, 6]
    assert "cp" not in table


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((12, 30), {"max_size": 9}, "no residual degrees of freedom.*at most 8"),
        ((12, 30), {"method": "backward"}, "no residual degrees of freedom.*forward"),
        ((12, 30), {"method": "forward", "criterion": "cp"}, "criterion=.cp. needs"),
        ((200, 60), {}, "limit is 50.*method='forward'"),
        ((20, 0), {}, "No column is left"),
        ((20, 3), {"min_size": 4}, "start at 4 and end at 3"),
        ((20, 3), {"force_in": "x11"}, "Did you mean 'x1'"),
        ((20, 3), {"method": "foward"}, "Did you mean 'forward'"),
    ],
)
def test_invalid_arguments_raise_and_preserve_stream(shape, options, message):
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError, match=message):
        cb.best_subsets("x0 ~ .", make_noise(*shape), rng=rng, **options)
    assert (rng.random_seed == cb.RRandom(1).random_seed).all()


def test_rounding_does_not_choose_among_perfect_fits():
    data = make_noise(300, 9)
    result = cb.best_subsets("x0 ~ .", data.assign(x0=data.x1 + data.x2), rng=cb.RRandom(1))
    assert result.choices == {"cv": 2, "aic": 2, "bic": 2, "adj_r2": 2}


def test_unsupported_models_raise(cars):
    with pytest.raises(cb.DataError, match="constant"):
        cb.best_subsets("mpg ~ .", cars.assign(mpg=0.1))
    with pytest.raises(cb.InputError, match="use step"):
        cb.best_subsets(cb.glm("am ~ wt", cars, "binomial"))
    with pytest.raises(cb.DataError, match="only in fold"):
        cb.best_subsets("mpg ~ wt + factor(carb)", cars, LABELS)


def test_long_data_takes_under_three_times_the_designs_memory():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(60_000, 16))).add_prefix("x")
    with trace_memory() as memory:
        str(cb.best_subsets("x0 ~ .", data, 10, rng=cb.RRandom(1)))
    assert memory.peak_bytes < 3 * 8 * data.size


def test_long_data_in_blocks_equals_each_subsets_own_cross_validation():
    random, n = np.random.default_rng(1), 40_000
    data = pd.DataFrame(random.normal(size=(n, 5)), columns=list("abcoy")).assign(w=random.integers(0, 3, n))
    data["y"] += 3 * data.a + 2 * data.c + data.b
    labels = np.arange(n) % 2
    result = cb.best_subsets("y ~ a + b + c + offset(o)", data, labels, weights="w")
    fits = [cb.lm(f"y ~ {terms} + offset(o)", data, weights="w") for terms in ("a", "a + c", "a + b + c")]
    losses = np.array([(data.y - cb.cross_validate(fit, labels).predictions) ** 2 for fit in fits])
    expected = {
        "cv": losses.mean(axis=1),
        "se": losses.std(axis=1, ddof=1) / n**0.5,
        "difference_se": (losses - losses[2]).std(axis=1, ddof=1) / n**0.5,
        "train": [cb.resubstitution_risk(fit) for fit in fits],
        "rss": [fit.deviance for fit in fits],
    }
    for name, values in expected.items():
        assert result.table[name].to_numpy() == pytest.approx(np.array(values), rel=1e-10)

"""What every registered model type must satisfy."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree, load_dataset

import cvbridge as cb
from cvbridge.interop.r_models import DESCRIBE_FILES, read_model
from cvbridge.models.registry import fit_spec, iter_model_types
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import as_splits
from cvbridge.resampling.losses import MSE
from cvbridge.resampling.out_of_fold import Score

ROW_COUNT = 90
FORMULA = "y ~ x0 + x1 + x2 + x3 + x4"


def list_model_types():
    for model_type in iter_model_types():
        yield pytest.param(model_type, id=model_type.name)


@pytest.fixture
def _require_model_package(require_r_package, model_type):
    package, _, function = model_type.r_function.partition("::")
    if function:
        require_r_package(package)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(1)
    x = (random.normal(size=(ROW_COUNT, 5)) + random.normal(size=(ROW_COUNT, 1))) / 2
    counts = random.poisson(np.exp(3 + x[:, :3].sum(axis=1) / 6) * random.gamma(12, 1 / 12, ROW_COUNT))
    return pd.DataFrame(x).add_prefix("x").assign(y=counts)


@pytest.fixture(scope="module", params=list(list_model_types()))
def model_type(request):
    return request.param


@pytest.fixture(scope="module")
def fit(model_type, data):
    return model_type.fit(FORMULA, data, **model_type.example)


def make_bootstrap_pairs():
    samples = np.random.default_rng(2).integers(0, ROW_COUNT, (4, ROW_COUNT))
    return [(sample, np.setdiff1d(np.arange(ROW_COUNT), sample)) for sample in samples]


def test_the_function_is_exported_under_the_type_name(model_type, fit):
    assert getattr(cb, model_type.name) is model_type.fit
    assert getattr(cb, type(fit).__name__) is type(fit)
    assert fit.spec.type == model_type.name


@pytest.mark.parametrize("folds", ["loo", 5, cb.Folds.monte_carlo(3, 0.7), make_bootstrap_pairs()])
def test_the_fast_path_equals_the_plain_refit(fit, folds):
    splits, score = as_splits(folds, fit, cb.RRandom(1)), Score(MSE, fit.y)
    for learner in filter(None, (fit, fit.get_path_learner(splits))):
        actual = predict_out_of_fold(learner, splits, score)
        expected = predict_out_of_fold(learner, splits, score, fast=False)
        assert_agree(actual.predictions, expected.predictions, fit.tolerance)
        assert_agree(actual.all_rows_scores, expected.all_rows_scores, fit.tolerance)


def test_the_spec_refits_the_model(fit, data):
    assert_agree(fit_spec(fit.spec, data).mu, fit.mu, fit.tolerance)


@pytest.mark.usefixtures("_require_model_package")
def test_the_spec_survives_a_round_trip_through_r(r, model_type, fit, data):
    code = """function(files, type, formula, parameters, data) {
      scope <- load_definitions(files)
      call <- get("MODEL_ADAPTERS", scope)[[type]]$build_call(as.list(parameters))
      scope$describe(eval(as.call(c(call, as.formula(formula), data = quote(data)))), data)
    }"""
    model = read_model(r.run(code, DESCRIBE_FILES, *fit.spec, data).raw, None)
    assert model.spec[:2] == fit.spec[:2]
    assert model.fit().spec == fit.spec


@pytest.mark.usefixtures("_require_model_package")
def test_verify_passes_and_fails_on_a_perturbed_result(fit):
    result = cb.cross_validate(fit, 3, rng=cb.RRandom(1))
    assert cb.verify(result).ok
    perturbed = cb.CrossValidation(result.fit, result.score, result.out_of_fold, result.risk * (1 + 1e-6))
    assert cb.verify(perturbed).stage == "cost"


def test_the_fit_and_its_result_pickle(fit, data):
    result = pickle.loads(pickle.dumps(cb.cross_validate(fit, 3, rng=cb.RRandom(1))))
    assert_agree(cb.holdout_risk(result.fit, data), np.mean((fit.y - fit.mu) ** 2), fit.tolerance)
    assert result.to_dict()["risk"] == result.risk


def test_select_accepts_it(fit, data):
    assert cb.select({"mean": cb.lm("y ~ 1", data), "model": fit}, "loo").chosen == "model"


def test_a_subclass_does_not_inherit_the_fast_path():
    @dataclass(frozen=True, eq=False, repr=False)
    class HalvedRegression(cb.Regression):
        def predict_from_design(self, x, offset):
            return super().predict_from_design(x, offset) / 2

    fit = cb.lm("mpg ~ wt", load_dataset("datasets", "mtcars"))
    halved = HalvedRegression(**vars(fit))
    expected = cb.cross_validate(fit, "loo").predictions / 2
    assert_agree(cb.cross_validate(halved, "loo").predictions, expected, fit.tolerance)

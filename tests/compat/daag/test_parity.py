"""cv_binary and press against DAAG itself, from its record and live."""

import numpy as np
import pytest
from models.answers import load_model_answers
from r_answers import DAAG_SOURCES, assert_agree, load_dataset, load_recording

import cvbridge as cb
from cvbridge.core import tolerances


@pytest.fixture(params=DAAG_SOURCES)
def answers(request):
    return load_model_answers(request, "compat/daag", "record_daag")


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars")


@pytest.mark.filterwarnings("ignore::cvbridge.CvbridgeWarning")
@pytest.mark.parametrize("name", load_recording("compat/daag")["cv_binary"])
def test_cv_binary(answers, cars, name):
    expected = answers["cv_binary"][name]
    rng = cb.RRandom(expected["seed"])
    result = cb.cv_binary(cb.glm(expected["formula"], cars, "binomial"), **expected["arguments"], rng=rng)
    for figure in ("acc_cv", "acc_internal", "cvhat", "internal"):
        assert_agree(getattr(result, figure), expected[figure], tolerances.GLM)
    assert rng.runif(1)[0] == expected["next_uniform"]


@pytest.mark.parametrize("name", load_recording("compat/daag")["press"])
def test_press(answers, cars, name):
    expected = answers["press"][name]
    fit = cb.lm(expected["formula"], cars, weights=expected.get("weights"))
    assert_agree(cb.press(fit), expected["press"], tolerances.LEAST_SQUARES)


@pytest.mark.parametrize("distance", [1e1, 1e3, 1e6])
def test_press_is_accurate_near_unit_leverage(distance):
    random = np.random.default_rng(1)
    x, y, w = np.append(random.normal(size=11), distance), random.normal(size=12), np.arange(12.0)
    errors = [
        y[i] - np.polyval(np.polyfit(x, y, 1, w=np.sqrt(w * (np.arange(12) != i))), x[i]) for i in range(12)
    ]
    fit = cb.lm("y ~ x", {"x": x, "y": y}, weights=w)
    assert_agree(cb.press(fit), np.square(errors).sum(), 1e-8)


def test_press_refuses_a_leverage_of_1(cars):
    with pytest.raises(cb.DataError, match=r"leverage of row 31 .* is 1"):
        cb.press(cb.lm("mpg ~ wt + I(carb == 8)", cars))


def test_press_refuses_a_model_that_is_not_linear(cars):
    with pytest.raises(cb.InputError, match=r"press is for linear models.*cv_glm"):
        cb.press(cb.glm("carb ~ wt", cars, "poisson"))


@pytest.mark.parametrize(
    ("formula", "family"), [("am ~ wt", "gaussian"), ("cbind(carb, gear) ~ wt", "binomial")]
)
def test_cv_binary_needs_two_classes(cars, formula, family):
    with pytest.raises(cb.InputError, match="two classes"):
        cb.cv_binary(cb.glm(formula, cars, family))

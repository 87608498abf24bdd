"""Cross-validation around a selection."""

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb

NAMES = [f"x{j}" for j in range(40)]
PROCEDURES = {
    "select": lambda d, **folds: cb.select([cb.lm(f"y ~ {name}", d) for name in NAMES[:20]], 3, **folds),
    "best_subsets": lambda d, **folds: cb.best_subsets("y ~ .", d, 3, method="forward", max_size=8, **folds),
    "step": lambda d, **folds: cb.step(cb.lm("y ~ 1", d), "~" + "+".join(NAMES), steps=2, **folds),
}


@pytest.mark.parametrize("name", ["select", "step"])
def test_on_pure_noise_the_minimum_is_optimistic_and_the_outer_estimate_is_not(name):
    """With y = +-1 by a fair coin, a prediction p has the true risk 1 + p^2, so none can beat 1."""
    rng, estimates = np.random.default_rng(1), []
    for seed in range(12):
        data = pd.DataFrame(rng.normal(size=(40, 40)), columns=NAMES).assign(y=rng.choice([-1, 1], 40))
        outer = PROCEDURES[name](data, outer=3, rng=cb.RRandom(seed)).outer
        estimates.append((outer.optimistic, outer.risk, 1 + np.mean(outer.predictions**2)))
    inner, outer, true = np.transpose(estimates)

    def compute_z_score(values):
        return values.mean() / values.std(ddof=1) * len(values) ** 0.5

    assert compute_z_score(inner - 1) < -2
    assert compute_z_score(outer - 1) > 2
    assert abs(compute_z_score(outer - true)) < 3


@pytest.mark.parametrize("name", PROCEDURES)
def test_outer_predictions_do_not_depend_on_test_responses(name):
    rng, labels = np.random.default_rng(2), np.resize([1, 2, 3], 45)
    data = pd.DataFrame(rng.normal(size=(45, 41)), columns=[*NAMES, "y"])
    changed = data.assign(y=data.y.mask(labels == 1, 50 * data.x7))
    before, after = (PROCEDURES[name](d, outer=labels, rng=cb.RRandom(1)).outer for d in (data, changed))
    assert after.predictions[labels == 1] == pytest.approx(before.predictions[labels == 1])
    assert after.predictions[labels == 2] != pytest.approx(before.predictions[labels == 2])


@pytest.mark.parametrize("criterion", ["cv", "bic"])
def test_outer_folds_around_best_subsets_equal_a_loop(criterion):
    cars = load_dataset("datasets", "mtcars")
    result = cb.best_subsets("mpg ~ .", cars, 4, criterion, max_size=6, outer=3, rng=cb.RRandom(1))
    for fold in (1, 2, 3):
        test = result.outer.folds == fold
        best = cb.best_subsets("mpg ~ .", cars[~test], result.folds[~test], criterion, max_size=6).best
        assert result.outer.predictions[test] == pytest.approx(best.predict(cars[test]).to_numpy())


def test_a_count_of_outer_folds_keeps_the_inner_groups_whole():
    cars = load_dataset("datasets", "mtcars")
    fits = [cb.lm("mpg ~ wt", cars), cb.lm("mpg ~ hp", cars)]
    result = cb.select(fits, cb.Folds.leave_one_out(groups="carb"), outer=3, rng=cb.RRandom(1))
    assert pd.Series(result.outer.folds).groupby(cars.carb).nunique().max() == 1

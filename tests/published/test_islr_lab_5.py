"""Lab 5 of An Introduction to Statistical Learning, from its first line to its last, with no R.

The steps share one random stream, as in the book. Its second edition has the sampler "Rejection", and its
first "Rounding". The figures are those that R prints for each edition's code.
"""

import numpy as np
import pytest
from r_answers import load_dataset

import cvbridge as cb

POLYNOMIAL = "mpg ~ poly(horsepower, i)"
BOTH_EDITIONS = {
    "leave-one-out": "24.23151 24.23114",
    "leave-one-out by degree": "24.23151 19.24821 19.33498 19.42443 19.03321",
    "alpha": "0.5758321",
    "linear coefficients": "39.9358610 -0.1578447",
    "linear formula errors": "0.717498656 0.006445501",
    "quadratic coefficients": "56.900099702 -0.466189630 0.001230536",
    "quadratic formula errors": "1.8004268063 0.0311246171 0.0001220759",
}
BY_SAMPLER = {
    "Rejection": {
        "validation, seed 1": "23.26601 18.71646 18.79401",
        "validation, seed 2": "25.72651 20.43036 20.38533",
        "10-fold": "24.27207 19.26909 19.34805 19.29496 19.03198 18.89781 19.12061 19.14666 18.87013 "
        "20.95520",
        "alpha of one sample": "0.5385326",
        "alpha bias and error": "0.0007959475 0.08969074",
        "coefficients of two samples": "40.3404517 -0.1634868 40.1186906 -0.1577063",
        "linear bias and errors": "0.0544513229 -0.0006170901 0.841289790 0.007343073",
        "quadratic bias and errors": "0.03511640 -0.0007080834 0.000002840324 2.0300222526 0.0324241984 "
        "0.0001172164",
    },
    "Rounding": {
        "validation, seed 1": "26.14142 19.82259 19.78252",
        "validation, seed 2": "23.29559 18.90124 19.25740",
        "10-fold": "24.20520 19.18924 19.30662 19.33799 18.87911 19.02103 18.89609 19.71201 18.95140 "
        "19.50196",
        "alpha of one sample": "0.5963833",
        "alpha bias and error": "-0.00007315422 0.08861826",
        "coefficients of two samples": "38.7387134 -0.1481952 40.0383086 -0.1596104",
        "linear bias and errors": "0.02972191 -0.00030823 0.860007896 0.007404467",
        "quadratic bias and errors": "0.006098115 -0.0001777108 0.000001324315 2.0944855842 0.0334123802 "
        "0.0001208339",
    },
}


def compute_alpha(data, indices):
    (var_x, cov_xy), (_, var_y) = np.cov(data[indices].T)
    return (var_y - cov_xy) / (var_x + var_y - 2 * cov_xy)


def run_lab(sampler):
    auto, portfolio = load_dataset("ISLR", "Auto"), load_dataset("ISLR", "Portfolio").to_numpy()
    for seed in (1, 2):
        cb.set_seed(seed, sampler)
        train = cb.sample(392, 196)
        test = auto.drop(index=auto.index[train - 1])
        fits = [cb.lm(POLYNOMIAL, auto, subset=train, env={"i": i}) for i in (1, 2, 3)]
        yield f"validation, seed {seed}", [cb.holdout_risk(fit, test) for fit in fits]

    yield "leave-one-out", cb.cv_glm(auto, cb.glm("mpg ~ horsepower", auto)).delta
    fits = [cb.glm(POLYNOMIAL, auto, env={"i": i}) for i in range(1, 11)]
    yield "leave-one-out by degree", [cb.cv_glm(auto, fit).delta[0] for fit in fits[:5]]
    cb.set_seed(17, sampler)
    yield "10-fold", [cb.cv_glm(auto, fit, K=10).delta[0] for fit in fits]

    cb.set_seed(7 if sampler == "Rejection" else 1, sampler)
    yield "alpha of one sample", compute_alpha(portfolio, cb.sample(100, 100, replace=True) - 1)
    result = cb.boot(portfolio, compute_alpha, R=1000)
    yield "alpha", result.t0
    yield "alpha bias and error", [result.bias, result.se]

    cb.set_seed(1, sampler)
    fits = [cb.lm("mpg ~ horsepower", auto, subset=cb.sample(392, 392, replace=True)) for _ in range(2)]
    yield "coefficients of two samples", [fit.coef for fit in fits]
    for name, formula in (
        ("linear", "mpg ~ horsepower"),
        ("quadratic", "mpg ~ horsepower + I(horsepower^2)"),
    ):
        fit = cb.lm(formula, auto)
        result = cb.boot(auto, fit, R=1000)
        yield f"{name} coefficients", result.t0
        yield f"{name} bias and errors", [result.bias, result.se]
        yield f"{name} formula errors", fit.summary().coefficients["Std. Error"]
        cb.set_seed(1, sampler)


@pytest.mark.parametrize("sampler", BY_SAMPLER)
def test_whole_lab_matches_printed_digits(sampler):
    expected, actual = BOTH_EDITIONS | BY_SAMPLER[sampler], {}
    try:
        for step, values in run_lab(sampler):
            decimals = [len(figure.partition(".")[2]) for figure in expected[step].split()]
            pairs = zip(np.ravel(values), decimals, strict=True)
            actual[step] = " ".join(f"{value:.{count}f}" for value, count in pairs)
    finally:
        cb.set_seed(1, "Rejection")
    assert actual == expected

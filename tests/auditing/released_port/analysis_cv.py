"""An R script's cross-validation, as `cvbridge audit` caught it. R is not needed."""

from pathlib import Path

import numpy as np
import pandas as pd

import cvbridge as cb

DATA = Path(__file__).with_name("analysis_cv_data")


def call_1():
    "line 4: cv.glm(mtcars, glm(mpg ~ poly(hp, i) + factor(cyl), data = mtcars), K = 4)"
    data = pd.read_parquet(DATA / "data_1.parquet")
    fit = cb.glm("mpg ~ poly(hp, i) + factor(cyl)", data, env={"i": 1})
    cb.set_seed(17, "Rejection")
    return cb.cv_glm(data, fit, K=4)


def call_2():
    "line 4: cv.glm(mtcars, glm(mpg ~ poly(hp, i) + factor(cyl), data = mtcars), K = 4)"
    data = pd.read_parquet(DATA / "data_1.parquet")
    fit = cb.glm("mpg ~ poly(hp, i) + factor(cyl)", data, env={"i": 2})
    cb.set_random_seed(np.load(DATA / "random_seed_1.npy"))
    return cb.cv_glm(data, fit, K=4)


def call_3():
    "line 6: cv.glm(mtcars, logistic, function(r, pi) mean(abs(r - pi) > 0.5), K = 4)"
    data = pd.read_parquet(DATA / "data_2.parquet")
    fit = cb.glm("vs ~ mpg", data, family="binomial")
    cb.set_random_seed(np.load(DATA / "random_seed_2.npy"))
    return cb.cv_glm(data, fit, K=4, cost=cb.r_cost("mean(abs(r - pi) > 0.5)", ["r", "pi"]))


def call_4():
    "line 7: cv.glm(mtcars, logistic, function(y, p) sum(diag(table(y, p > 0.5)))/length(y), K = 2) (NOT R's figure: squared error stands in for the cost, until you port it)"
    data = pd.read_parquet(DATA / "data_2.parquet")
    fit = cb.glm("vs ~ mpg", data, family="binomial")
    cb.set_random_seed(np.load(DATA / "random_seed_3.npy"))
    # This cost must be ported by hand. Until then, delta is the default's.
    # function (y, p)
    # sum(diag(table(y, p > 0.5)))/length(y)
    return cb.cv_glm(data, fit, K=2, cost=None)


def call_5():
    "line 8: DAAG::cv.lm(cars, dist ~ speed, plotit = FALSE, printit = FALSE)"
    data = pd.read_parquet(DATA / "data_3.parquet")
    fit = cb.lm("dist ~ speed", data)
    cb.set_seed(29, "Rejection")
    return cb.cv_lm(data, fit, m=3, seed=29)


def call_6():
    "line 9: DAAG::CVbinary(logistic, nfolds = 3, print.details = FALSE)"
    data = pd.read_parquet(DATA / "data_2.parquet")
    fit = cb.glm("vs ~ mpg", data, family="binomial")
    cb.set_random_seed(np.load(DATA / "random_seed_4.npy"))
    return cb.cv_binary(fit, nfolds=3)


if __name__ == "__main__":
    for call in [call_1, call_2, call_3, call_4, call_5, call_6]:
        print(call.__doc__, call(), sep="\n", end="\n\n")

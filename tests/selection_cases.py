"""The data and the R calls that the parity tests of select, best_subsets and step share."""

import numpy as np
import pandas as pd
from r_answers import call_script, load_answers, load_dataset

import cvbridge as cb


def call_reference(r, function, *arguments):
    return call_script(r, "record_selection.R", function, *arguments)


def load_frame(name):
    if name == "cars":
        return load_dataset("datasets", "mtcars").assign(w=np.resize([1, 2, 3, 4], 32))
    return load_dataset("ISLR", "Hitters").dropna() if name == "hitters" else load_dataset("MASS", name)


def fit_model(data, formula, family="lm", weighted=False):
    weights = "w" if weighted else None
    if family in ("lm", "glm_nb"):
        return getattr(cb, family)(formula, data, weights=weights)
    return cb.glm(formula, data, family, weights=weights)


def make_random_data(rng, n=60, p=7):
    x = rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) * rng.random() / 2)
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(p)])
    data["g"], data["h"] = (
        rng.permutation(np.resize(list("abc"), n)),
        rng.permutation(np.resize(["u", "v"], n)),
    )
    eta = x[:, :3] @ rng.normal(size=3) / 3 + (data.g == "b") * x[:, 3] / 2 + (data.h == "u") / 3
    return data.assign(
        y=eta + rng.normal(size=n),
        b=rng.binomial(1, 1 / (1 + np.exp(-eta))),
        c=rng.poisson(np.exp(eta / 2 + 1)),
        s=rng.gamma(5, np.exp(eta / 3)),
        w=rng.integers(1, 4, n),
    )


def load_selection_answers(request, directory):
    """Return R's answers for a fixture whose parameter is the source."""
    arguments = (directory, "record_selection", load_frame("hitters"))
    return load_answers(request.param, request, *arguments, script="record_selection.R")

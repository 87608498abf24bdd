"""The cases of r_reference/record_models.R, with R's answers from its record or live."""

from functools import cache

import numpy as np
import pandas as pd
from r_answers import load_answers, load_recording

import cvbridge as cb


def load_model_answers(request, directory="models", function="record_models"):
    """Return R's answers for a fixture whose parameter is the source."""
    return load_answers(request.param, request, directory, function, script="record_models.R")


@cache
def load_model_data():
    columns = load_recording("models")["data"]
    return pd.DataFrame({name: v if name == "g" else np.array(v, float) for name, v in columns.items()})


def fit_case(case):
    arguments = dict(case)
    return getattr(cb, arguments.pop("fitter"))(data=load_model_data(), **arguments)

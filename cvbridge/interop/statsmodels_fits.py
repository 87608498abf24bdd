"""Conversion of statsmodels' formula fits to cvbridge's."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import DataError, FormulaError, InputError
from cvbridge.data.frame import Frame
from cvbridge.data.labels import as_symbol
from cvbridge.interop import statsmodels_models as models
from cvbridge.interop.statsmodels_formulas import translate_formula
from cvbridge.models.regression.api import glm, glm_nb, lm
from cvbridge.models.regression.fit import Regression

_FIT_FUNCTIONS: dict[str, Callable[..., Regression]] = {"lm": lm, "glm": glm, "glm_nb": glm_nb}
_MAX_OPTIMISER_DIFFERENCE = 1e-3
"""The fitted values of two optimisers of one likelihood differ by less than this."""
_TWO_COLUMN_RESPONSE = (
    "R would read another response. statsmodels counts the first class as success and R the last, and R adds "
    "up 'successes + failures'. Use a column of 0 and 1."
)


def convert_object(result: Any) -> Regression:
    """Refit a statsmodels result by R's rules, and check that the response, design and fit are the same."""
    model = models.get_supported_model(result)
    if not models.has_formula(model):
        raise InputError("The statsmodels fit has no formula. Fit it with statsmodels.formula.api.")
    if np.size(model.data.orig_endog) > len(model.endog):
        raise _make_translation_error(model, _TWO_COLUMN_RESPONSE)
    try:
        fit = _refit_model(model)
    except (FormulaError, DataError) as error:
        raise _make_translation_error(model, str(error)) from None
    if len(fit.y) != len(model.endog):
        raise _make_translation_error(model, f"R would fit {len(fit.y):,} rows, not {len(model.endog):,}.")
    if tolerances.compute_max_relative_error(fit.y, model.endog).difference > tolerances.GLM:
        raise _make_translation_error(model, "R would compute another response.")
    if not models.has_same_column_space(fit.design.x, model.exog):
        raise _make_translation_error(
            model, "R would build other columns. For example, R's I(x^2) is a square."
        )
    difference = tolerances.compute_max_relative_error(fit.mu, result.predict()).difference
    if difference > _MAX_OPTIMISER_DIFFERENCE:
        raise InputError(
            f"The fitted values of the statsmodels fit differ from R's by {difference:.2g} (relative). Check "
            "that it converged, or fit the model with cvbridge.glm."
        )
    return fit


def _make_translation_error(model: Any, reason: str) -> FormulaError:
    return FormulaError(
        f"The statsmodels formula {model.formula!r} does not mean the same in R, or its data has changed "
        f"since the fit. Write the model in R's notation for cvbridge.glm.\n{reason}"
    )


def _refit_model(model: Any) -> Regression:
    formula = translate_formula(model.formula)
    frame, row_indices = models.get_model_data(model)
    options = {"collation": "C", **models.get_family_arguments(model)}
    if ((weights := models.get_weights(model)) != 1).any():
        options["weights"] = _to_row_argument(weights, frame, row_indices)
    if (offset := models.get_offset(model)).any():
        options["offset"] = _to_row_argument(offset, frame, row_indices)
    return _FIT_FUNCTIONS[models.get_fitter_name(model)](formula, frame, **options)


def _to_row_argument(values: Floats, frame: Frame, row_indices: Ints) -> str | Floats:
    """Express `values` as a column or its logarithm if possible, so that other data can supply its own."""
    for name in frame.names:
        with contextlib.suppress(DataError):
            if type(column := frame[name]) is np.ndarray:
                column = column[row_indices]
                if np.array_equal(column, values):
                    return name
                if (column > 0).all() and np.array_equal(np.log(column), values):
                    return f"log({as_symbol(name)})"
    return models.expand_to_all_rows(values, row_indices, frame.n)

"""Verification of a statsmodels fit: its own numbers, against R's fit of the same formula and data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.bridge.failures import RFailure, RStopped
from cvbridge.bridge.session import get_shared_session
from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.frame import Frame
from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import Symbol, walk
from cvbridge.interop import statsmodels_models as models
from cvbridge.interop.statsmodels_formulas import translate_formula
from cvbridge.verification.comparison import Comparison, compare_labels, compare_numbers
from cvbridge.verification.report import Verification

_R_FILES = [str(Path(__file__).with_suffix(".R"))]
_R_FUNCTIONS = {"lm": "lm", "glm": "glm", "glm_nb": "MASS::glm.nb"}
_CANONICAL_LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}
_QUADRATIC_TOLERANCE = 1e-7
"""For Newton's method, whose error after the last step is about the square of that step."""
_LINEAR_TOLERANCE = 1e-4
"""For other iterations. By default, statsmodels stops at a change in deviance of 1e-8, the square of this."""


def verify_statsmodels_fit(result: Any) -> Verification:
    """Compare the rows, response, design, coefficients, standard errors and fit of `result` with R's."""
    model = models.get_supported_model(result)
    fitter = models.get_fitter_name(model)
    reference = _fit_in_r(model, fitter)
    comparisons = [compare_labels("design", "rows used", [len(model.endog)], [len(reference["y"])])]
    notes: list[str] = []
    unchecked: list[str] = []
    if not models.has_formula(model):
        unchecked.append("the design, because the fit has no formula and R was given its exog.")
    if comparisons[0].ok:
        reference["x"] = reference["x"].reshape((len(model.endog), -1), order="F")
        column_indices = _match_columns(model.exog, reference["x"])
        comparisons += _compare_design(model, reference, column_indices)
        comparisons += _compare_fit(result, reference, column_indices)
        if reason := _explain_incomparable_errors(result):
            unchecked.append(f"the standard errors, because {reason}.")
        if not all(comparison.ok for comparison in comparisons):
            notes += _suggest_causes(result, reference, column_indices)
    subject = f"statsmodels {type(model).__name__}" + (
        f": {model.formula}" if models.has_formula(model) else ""
    )
    return Verification.from_comparisons(subject, _R_FUNCTIONS[fitter], comparisons, notes, unchecked)


def _fit_in_r(model: Any, fitter: str) -> dict[str, Any]:
    weights, offset = models.get_weights(model), models.get_offset(model)
    data: Frame | dict[str, Floats]
    if models.has_formula(model):
        formula = translate_formula(model.formula, for_refitting=False)
        frame, row_indices = models.get_model_data(model)
        parsed = parse_formula(formula)
        nodes = [*walk(parsed.response), *walk(parsed.predictors)]
        names = {node.name for node in nodes if isinstance(node, Symbol)}
        columns = {name: frame[name] for name in frame.names if name in names}
        data = Frame(columns, pd.RangeIndex(frame.n), columns=columns)
        # R decides which rows are complete, so the rows that statsmodels dropped need valid values.
        weights = np.nan_to_num(models.expand_to_all_rows(weights, row_indices, frame.n), nan=1.0)
        offset = np.nan_to_num(models.expand_to_all_rows(offset, row_indices, frame.n))
    else:
        formula, data = "y ~ 0 + x", {"y": model.endog.astype(float), "x": model.exog}
        weights = weights * getattr(model, "n_trials", 1)
    try:
        reference: dict[str, Any] = get_shared_session().call(
            "function(files, ...) load_definitions(files)$fit_statsmodels_model(...)",
            _R_FILES,
            formula=formula,
            data=data,
            fitter=fitter,
            family=models.get_family_arguments(model),
            weights=weights,
            offset=offset if offset.any() else None,
            has_counts=np.size(model.data.orig_endog) > len(model.endog),
        )
    except RStopped:
        raise
    except RFailure as error:
        raise FormulaError(
            f"R cannot fit the statsmodels model as {formula!r}. {error}\nCompute Python-only terms as "
            "columns, or write the model in R for cvbridge.eval_r and use cvbridge.compare."
        ) from None
    return reference


def _match_columns(exog: Floats, r_design: Floats) -> list[int | None]:
    """For each column of `exog`, find the equal column of `r_design`. Their names and order differ."""
    unmatched = list(range(r_design.shape[1]))
    indices: list[int | None] = []
    for column in exog.T:
        tolerance = tolerances.GLM * np.abs(column).max()
        matches = (index for index in unmatched if np.abs(r_design[:, index] - column).max() <= tolerance)
        indices.append(index := next(matches, None))
        if index is not None:
            unmatched.remove(index)
    return indices


def _is_same_design(reference: dict[str, Any], column_indices: list[int | None]) -> bool:
    return None not in column_indices and len(column_indices) == len(reference["columns"])


def _compare_design(
    model: Any, reference: dict[str, Any], column_indices: list[int | None]
) -> list[Comparison]:
    python_only = [
        name for name, index in zip(model.exog_names, column_indices, strict=False) if index is None
    ]
    r_only = [name for index, name in enumerate(reference["columns"]) if index not in column_indices]
    if _is_same_design(reference, column_indices):
        columns = compare_labels("design", "columns", [len(column_indices)], [len(reference["columns"])])
    else:
        sides = (format_list(names, 3) or None for names in (python_only, r_only))
        difference = len(python_only) + len(r_only)
        columns = Comparison(
            "design", "unmatched columns", next(sides), next(sides), difference, tolerances.IDENTICAL
        )
    return [compare_numbers("design", "response", model.endog, reference["y"], tolerances.GLM), columns]


def _is_canonical(model: Any) -> bool:
    family = models.get_family_arguments(model)
    return bool(family) and _CANONICAL_LINKS.get(family["family"]) == family["link"]


def _compute_condition(model: Any) -> float:
    """Return the condition number that limits statsmodels, which inverts the unscaled design."""
    # Rank deficiency must not widen the tolerances.
    if models.get_fitter_name(model) != "lm" or model.rank < model.exog.shape[1]:
        return 1.0
    return float(np.linalg.cond(model.wexog))


def _select_tolerance(result: Any, condition: float) -> float:
    model = result.model
    if models.get_fitter_name(model) == "lm":
        return min(tolerances.compute_tolerance(least_squares=True, condition=condition), _LINEAR_TOLERANCE)
    optimiser = getattr(result, "mle_settings", {}).get("optimizer", "").lower()
    is_newton = optimiser == "newton" or (optimiser == "irls" and _is_canonical(model))
    return _QUADRATIC_TOLERANCE if is_newton else _LINEAR_TOLERANCE


def _get_scale_type(model: Any) -> str | float | None:
    """Return the `scale` argument of `GLM.fit`."""
    scale_type = getattr(model, "scaletype", None)
    return scale_type.lower() if isinstance(scale_type, str) else scale_type


def _has_estimated_dispersion(model: Any) -> bool:
    if models.get_fitter_name(model) == "lm" or _get_scale_type(model) == "x2":
        return True
    return models.get_family_arguments(model).get("family") in ("gaussian", "Gamma", "inverse.gaussian")


def _explain_incomparable_errors(result: Any) -> str | None:
    """Return why statsmodels and R define this fit's standard errors differently, if they do."""
    model = result.model
    if result.cov_type != "nonrobust":
        return f"cov_type is {result.cov_type!r}, and R's summary has only model-based ones"
    if (
        models.get_fitter_name(model) != "lm"
        and getattr(result, "method", "") != "IRLS"
        and not _is_canonical(model)
    ):
        return "statsmodels used the observed information, and R uses the expected information"
    if _get_scale_type(model) not in (None, "x2") and result.scale != 1:
        return f"scale is {model.scaletype!r}, and R uses Pearson's estimate"
    if _has_estimated_dispersion(model) and np.any(getattr(model, "freq_weights", 1) != 1):
        return "freq_weights changes the residual degrees of freedom, which R's weights do not"
    return None


def _compare_coefficients(
    result: Any,
    reference: dict[str, Any],
    column_indices: list[int | None],
    tolerance: float,
    rounding_scale: float,
) -> Iterator[Comparison]:
    model, indices = result.model, np.array(column_indices)
    dispersion = reference["dispersion"] if _has_estimated_dispersion(model) else 1.0
    r_errors = reference["unscaled_errors"][indices] * np.sqrt(dispersion)
    rounding_scales = rounding_scale / np.abs(model.exog).max(axis=0).clip(np.finfo(float).tiny)
    coefficients = np.asarray(result.params)[: len(indices)]
    scales = np.fmax(r_errors, rounding_scales)
    yield _compare_each(
        "coefficient", model, coefficients, reference["coefficients"][indices], scales, tolerance
    )
    if not _explain_incomparable_errors(result):
        # GLM computes them from the weights of the iteration before the last.
        tolerance = _LINEAR_TOLERANCE if getattr(result, "method", "") == "IRLS" else tolerance
        yield _compare_each(
            "standard error", model, np.asarray(result.bse), r_errors, rounding_scales, tolerance
        )


def _compare_each(
    quantity: str, model: Any, actual: Floats, expected: Floats, scales: Floats, tolerance: float
) -> Comparison:
    """Compare values for each column on that column's own scale, and return the worst."""
    comparisons = [
        compare_numbers("fit", f"{quantity} of {name}", actual_value, expected_value, tolerance, scale)
        for name, actual_value, expected_value, scale in zip(
            model.exog_names, actual, expected, scales, strict=False
        )
    ]
    worst = max(comparisons, key=lambda comparison: comparison.difference)
    return worst._replace(quantity=f"{quantity}s") if worst.ok else worst


def _compare_fit(
    result: Any, reference: dict[str, Any], column_indices: list[int | None]
) -> Iterator[Comparison]:
    condition = _compute_condition(result.model)
    tolerance = _select_tolerance(result, condition)
    # A perfect fit's residuals are rounding errors, so nothing is judged on a smaller scale than this.
    rounding_scale = tolerances.compute_rounding_scale(reference["y"]) * min(condition, 1 / _LINEAR_TOLERANCE)
    if _is_same_design(reference, column_indices):
        yield from _compare_coefficients(result, reference, column_indices, tolerance, rounding_scale)
    if reference["theta"] is not None:
        yield compare_numbers(
            "fit", "alpha (1 / theta)", np.asarray(result.params)[-1], 1 / reference["theta"], tolerance, 1.0
        )
    yield compare_numbers("fit", "fitted values", result.predict(), reference["fitted"], tolerance)
    if hasattr(result, "ssr") or hasattr(result, "deviance"):
        deviance = result.ssr if hasattr(result, "ssr") else result.deviance
        scale = len(reference["y"]) * rounding_scale**2
        yield compare_numbers("fit", "deviance", deviance, reference["deviance"], tolerance, scale)
    else:
        yield compare_numbers("fit", "log-likelihood", result.llf, reference["log_likelihood"], tolerance)


def _suggest_causes(
    result: Any, reference: dict[str, Any], column_indices: list[int | None]
) -> Iterator[str]:
    model = result.model
    if not np.allclose(model.endog, reference["y"]):
        if np.allclose(model.endog, 1 - reference["y"]):
            yield (
                "The response is flipped: statsmodels counts the first class as success and R the last, "
                "so the "
                "coefficients change sign. Convert the response to 0 and 1."
            )
    elif not _is_same_design(reference, column_indices):
        if models.has_same_column_space(model.exog, reference["x"]):
            yield (
                "The models are equivalent, but the coefficients are not: a factor has another baseline "
                "level "
                "or contrast, or a term is scaled differently. R sorts levels alphabetically regardless of "
                "case, and gives ordered factors polynomial contrasts. Choose a baseline with "
                "C(column, Treatment('level'))."
            )
        else:
            yield "The formula has another meaning in R: for example, x^2 is a square, not Python's XOR."
    elif np.isnan(reference["coefficients"]).any():
        yield "The design is rank deficient: R drops aliased columns, and statsmodels uses a pseudoinverse."
    elif models.get_fitter_name(model) != "lm":
        has_converged = getattr(result, "mle_retvals", {}).get(
            "converged", getattr(result, "converged", True)
        )
        if has_converged:
            yield (
                "statsmodels may have stopped before convergence, or the classes may be separated. Refit "
                "with a "
                "smaller tol or gtol."
            )
        else:
            yield "statsmodels did not converge. Refit with a larger maxiter or another method."

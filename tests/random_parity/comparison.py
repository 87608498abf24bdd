"""Run a case in Python and in R, and classify the outcome."""

import re
import warnings
from dataclasses import dataclass, fields
from unittest import mock

import numpy as np
from r_answers import call_script

import cvbridge as cb
from cvbridge.core import tolerances
from cvbridge.core.arrays import EPSILON
from cvbridge.models.regression import glm_path
from cvbridge.models.regression.irls import AT_BOUNDARY, NOT_CONVERGED
from cvbridge.models.regression.theta import THETA_NOT_CONVERGED

AGREES = "meets the contract"
BOTH_REFUSE = "both refuse, for the same cause"
REORDERED = "rounding: R disagrees with itself when the rows are reordered"
PERTURBED = "rounding: R disagrees with itself when the data's last bit changes too"
FAILS = "FAILS"

_COSTS = {"mse": None, "mae": "mae", "worst": lambda y, yhat: np.abs(y - yhat).max()}
_STREAM_QUANTITIES = ("K", "folds", "state")
_EXACT_QUANTITIES = ("converged", "boundary", "unconverged", *_STREAM_QUANTITIES)
_APPROXIMATE_QUANTITIES = (
    "coefficients",
    "effects",
    "fitted",
    "errors",
    "deviances",
    "aic",
    "theta",
    "predictions",
    "risk",
)
_CAUSES = [
    ("new level|2 or more levels", "has level .* only in fold|has only the level|had no interval"),
    ("no valid set of coef|inner loop .; cannot correct", "No coefficients were found"),
    ("cannot find valid starting", "link cannot take"),
    ("NA/NaN/Inf in|NAs in|0s in V", "diverged"),
    ("missing value where TRUE/FALSE", "theta could not be estimated"),
]
"""The patterns of R's error and of cvbridge's error for the same cause."""
_CENTRED, _CENTRED_IN_R = "I(z - mean(z))", "scale(z, scale = FALSE)"
_REORDERING_COUNT = 200
_UNPERTURBED_COUNT = 20
_MAX_ERROR_RATIO = 10
"""The largest ratio of the difference from R to R's own difference under reordering."""
_MAX_FITTED_DIFFERENCE = 0.1
"""If reordering changes R's fitted values by more, all derived quantities count as unstable."""


@dataclass
class Verdict:
    outcome: str
    detail: str = ""
    used_series: bool = False


def _run_in_python(case):
    """Return cvbridge's answer in the format of R's, and the fit."""
    answer, fit, rng = {}, None, cb.RRandom(case.seed, case.sampler)
    options = {"weights": case.weights, "offset": case.offset}
    if case.fitter != "lm":
        options |= {"epsilon": case.epsilon, "maxit": case.maxit}
        options["link" if case.fitter == "glm_nb" else "family"] = case.family
    try:
        fit = getattr(cb, case.fitter)(case.formula, case.data.dropna(), **options)
        answer = {
            "names": list(fit.coef.index),
            "coefficients": fit.coef.to_numpy(),
            "fitted": fit.mu,
            "errors": fit.summary().coefficients["Std. Error"][~fit.aliased],
            "deviances": [fit.deviance] if case.fitter == "lm" else [fit.deviance, fit.null_deviance],
            "aic": fit.aic,
            "theta": fit.theta if case.fitter == "glm_nb" else None,
            "converged": fit.converged,
            "boundary": AT_BOUNDARY in fit.get_fit_warnings(),
        }
        if case.method == "press":
            return answer | {"risk": cb.press(fit), "state": rng.random_seed}, fit
        if case.method == "cv_glm":
            result = cb.cv_glm(case.data, fit, _COSTS[case.cost], case.K, rng=rng)
            answer |= {"risk": result.delta, "K": result.K}
        elif case.method == "cv_lm":
            result = cb.cv_lm(case.data, case.formula, case.K, case.seed, rng=rng)
            answer["risk"] = result.ms
        else:
            result = cb.cv_binary(fit, nfolds=case.K, rng=rng)
            answer["risk"] = result.acc_cv
        answer |= {"folds": result.folds, "predictions": result.predictions, "state": rng.random_seed}
        answer["theta_unconverged"] = THETA_NOT_CONVERGED in result.out_of_fold.fit_warnings
        answer["unconverged"] = len(result.out_of_fold.fit_warnings.get(NOT_CONVERGED, ()))
    except cb.CvbridgeError as error:
        answer["error"] = str(error)
    return answer, fit


def _run_in_r(r, case, function, *arguments):
    settings = {f.name: getattr(case, f.name) for f in fields(case) if f.name not in ("data", "hazards")}
    # R would centre held-out rows on their own mean. It stores the training mean only in scale().
    settings["formula"] = case.formula.replace(_CENTRED, _CENTRED_IN_R)
    data = case.data.dropna().reset_index(drop=True)
    answer = call_script(r, "random_parity.R", function, settings, data, *arguments)
    if case.fitter == "glm_nb":
        # MASS warns at every inner iteration, and cvbridge only at the last.
        del answer["unconverged"]
    if "names" in answer:
        answer["names"] = [name.replace(_CENTRED_IN_R, _CENTRED) for name in answer["names"]]
    if "state" in answer:
        answer["state"] = np.nan_to_num(np.asarray(answer["state"], float), nan=-(2**31))
    return answer


def _compute_differences(one, other, lengths):
    """Compute each shared quantity's relative error. Effects are coefficients on unit-length columns."""
    one, other = (
        side | {"effects": side["coefficients"] * lengths} if "coefficients" in side else side
        for side in (one, other)
    )
    differences = {
        name: tolerances.compute_max_relative_error(one[name], other[name]).difference
        for name in _EXACT_QUANTITIES + _APPROXIMATE_QUANTITIES
        if one.get(name) is not None and other.get(name) is not None
    }
    if "error" in one and "error" in other:
        return differences | {
            "cause": float(_classify_error(one["error"]) != _classify_error(other["error"]))
        }
    return differences | {"error": float("error" in one or "error" in other)}


def _classify_error(message):
    return next((pair for pair in _CAUSES if re.search("|".join(pair), message)), message)


def _draw_fold_labels(case):
    """The folds that the case's method draws, even if it then fails."""
    n = len(case.data.dropna())
    if case.method == "press":
        return np.arange(n)
    rule = {"cv_glm": cb.Folds.boot, "cv_lm": cb.Folds.daag, "cv_binary": cb.Folds.daag_binary}[case.method]
    labels = np.zeros(n, int)
    for fold, (_, test) in enumerate(rule(case.K).seeded(case.seed, case.sampler).split(range(n))):
        labels[test] = fold
    return labels


def _attribute_to_rounding(r, case, excess, limits, lengths):
    """Test whether reordering changes R's own result by about as much, in each `excess` quantity."""
    folds, unexplained = _draw_fold_labels(case), dict(excess)
    first = _run_in_r(r, case, "run_reordered", folds, 0, False)
    for seed in range(1, _REORDERING_COUNT + 1):
        perturb = seed > _UNPERTURBED_COUNT
        reordered = _run_in_r(r, case, "run_reordered", folds, seed, perturb)
        differences = _compute_differences(reordered, first, lengths)
        if differences.get("fitted", 0) > _MAX_FITTED_DIFFERENCE:
            unexplained = {
                name: relative_error
                for name, relative_error in unexplained.items()
                if name in _STREAM_QUANTITIES
            }
        for name in unexplained.keys() & differences.keys():
            # An iteration that does not converge can multiply rounding by any amount.
            comparable = differences[name] * _MAX_ERROR_RATIO >= min(
                unexplained[name], 1
            ) or not reordered.get("converged", True)
            if differences[name] > limits[name] and comparable:
                del unexplained[name]
        if not unexplained:
            return PERTURBED if perturb else REORDERED, excess
    return FAILS, unexplained


def compare_with_r(r, case):
    with (
        warnings.catch_warnings(action="error"),
        # Below the default thresholds, so that more cases try the series.
        mock.patch.multiple(glm_path, MIN_SERIES_CELLS=0, MIN_SERIES_SPLITS=10),
        mock.patch.object(glm_path, "_record_iterate", wraps=glm_path._record_iterate) as record_iterate,
    ):
        warnings.simplefilter("ignore", cb.CvbridgeWarning)
        actual, fit = _run_in_python(case)
        return Verdict(*_compare(r, case, actual, fit), used_series=record_iterate.called)


def _iter_documented_differences(case, fit, actual, expected, tolerance):
    """Each row of docs/differences.md that this case meets, with the quantities that it exempts."""
    r_error = expected.get("error", "")
    if fit and expected.get("in_null_model") and fit.design.offset is not None and fit.design.x.shape[1] > 1:
        yield "a null model that cannot be fitted stops nothing", ["error", "cause", "unconverged"]
    if "missing value where" in r_error and actual.get("theta_unconverged"):
        yield "glm_nb warns where R stops at a theta without bound", ["error"]
    if fit is None or "names" not in expected:
        return
    deviance, null = np.atleast_1d(expected["deviances"])[[0, -1]]
    refitted_null = expected.get("refitted_null_deviance")
    if expected["aic"] == np.inf and fit.family.name == "gaussian" and fit.nobs < len(fit.y):
        yield "a gaussian AIC stays finite with zero weights", ["aic"]
    rounding = max(1e-18, (EPSILON * fit.condition) ** 2)
    if case.fitter == "glm" and fit.df_residual == 0 == fit.deviance and deviance < rounding:
        yield "a saturated gaussian glm has a deviance of exactly 0", ["aic"]

    def has_null(value):
        return (
            tolerances.compute_max_relative_error(actual["deviances"], [deviance, value]).difference
            <= tolerance
        )

    if refitted_null and null > refitted_null and has_null(refitted_null):
        yield "R's null deviance with an offset is stranded", ["deviances"]
    if np.isnan(null) and has_null(np.inf):
        yield "an infinite null deviance is not NaN", ["deviances"]
    # Under complete separation each 1 - mu is about deviance / n, and is held only to EPSILON.
    separated = fit.family.is_binomial and 0 < deviance < 1e-6
    if (
        separated
        and tolerances.compute_max_relative_error(actual["errors"], expected["errors"]).difference
        < len(fit.y) * EPSILON / deviance
    ):
        yield "standard errors under complete separation have few digits", ["errors"]
    stopped = re.search("'degree' must be|replacement has length zero", r_error)
    if stopped and "poly(x, z" in case.formula and 1 in np.bincount(_draw_fold_labels(case)):
        yield "poly(x, z) predicts a single row", ["error", "cause", "unconverged"]
    if expected.get("leverage", 0) > 1 - 1e-13 and "leverage of" in actual.get("error", ""):
        yield "press refuses a leverage of 1", ["error"]
    if (
        "refitted_risk" in expected
        and abs(actual.get("risk", 0) / expected["refitted_risk"] - 1) <= tolerance
    ):
        yield "press keeps its digits at a leverage near 1", ["risk"]
    if r_error == "delta would be NaN" and re.search("cannot predict some row", actual.get("error", "")):
        yield "an error where R's delta is NaN", ["cause"]
    if np.isnan(expected.get("risk", 0)).any() and "is not a number" in actual.get("error", ""):
        yield "an error where R's delta is NaN", ["error"]
    if (
        case.method == "cv_glm"
        and "folds" in expected
        and 0 in np.bincount(expected["folds"].astype(int))[1:]
    ):
        yield "an empty fold is skipped", ["risk"] if np.isnan(expected["risk"]).all() else []
    if "eta must be a nonempty" in r_error and len(set(_draw_fold_labels(case))) < actual.get("K", 0):
        yield "an empty fold is skipped", ["error"]
    fewer = actual["converged"] >= expected["converged"] and actual.get("unconverged", 0) <= expected.get(
        "unconverged", 0
    )
    if fewer and EPSILON * fit.condition > 100 * case.epsilon:
        yield "converges where rounding keeps R from meeting epsilon", ["converged", "unconverged"]


def _compare(r, case, actual, fit):
    expected = _run_in_r(r, case, "run_case")
    errors = f"R: {expected.get('error')} Python: {actual.get('error')}"
    if fit and "names" in expected and actual["names"] != expected["names"]:
        return FAILS, f"{actual['names']} != {expected['names']}"
    lengths = np.linalg.norm(fit.design.x, axis=0) if fit else 1
    tolerance = tolerances.compute_tolerance(
        least_squares=bool(fit and fit.family.is_least_squares), condition=fit.condition if fit else 1
    )
    limits = dict.fromkeys((*_EXACT_QUANTITIES, "error", "cause"), tolerances.IDENTICAL) | dict.fromkeys(
        _APPROXIMATE_QUANTITIES, tolerance
    )
    excess = {
        name: relative_error
        for name, relative_error in _compute_differences(actual, expected, lengths).items()
        if relative_error > limits[name]
    }
    outcome = BOTH_REFUSE if "error" in actual else AGREES
    for difference, exempt_quantities in _iter_documented_differences(case, fit, actual, expected, tolerance):
        if [excess.pop(name) for name in exempt_quantities if name in excess]:
            outcome = f"listed: {difference}"
    if not excess:
        return outcome, errors
    outcome, excess = _attribute_to_rounding(r, case, excess, limits, lengths)
    return outcome, f"{excess} against {tolerance:.1e}. {errors}"

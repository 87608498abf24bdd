"""`boot::boot` and `boot::boot.ci`, for `verify` and `audit`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvbridge.compat.boot.bootstrap import Bootstrap
from cvbridge.compat.boot.bootstrap_ci import INTERVAL_NAMES, BootstrapIntervals
from cvbridge.compat.boot.bootstrap_coefficients import CoefficientStatistic
from cvbridge.compat.boot.bootstrap_intervals import TIE_TOLERANCE
from cvbridge.compat.boot.bootstrap_statistics import FunctionStatistic
from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import Quantity
from cvbridge.core.tolerances import LEAST_SQUARES

_WRONG_WEIGHTS = KnownRBug(
    'With stype = "w" and strata of unequal sizes, the weights of boot do not sum to 1 in each stratum.',
    "R was asked for frequencies, which were divided by the size of the stratum.",
)
_TEXT_STRATA = KnownRBug(
    "boot converts text strata to NA, and then draws no rows.", "The strata were given as a factor."
)
_LOST_RANK = KnownRBug(
    "Where a sample lacks a factor level, R drops the level or reports contrasts with another baseline.",
    "R kept the levels, and the coefficients that cannot be estimated were set to NA.",
)
_WRONG_SAMPLES = KnownRBug(
    "After simple = TRUE, the BCa interval of boot.ci regresses on samples other than those that were drawn.",
    "R computed the influence values from the drawn samples.",
)
_SINGULAR_REGRESSION = KnownRBug(
    "boot.ci gives no BCa interval if missing replicates leave its regression singular.",
    "R computed the influence values by the jackknife.",
)
_ROUNDED_TIES = KnownRBug(
    "The BCa interval of boot.ci counts a replicate that is below the estimate by rounding only.",
    "Such replicates were set to the estimate.",
)
_NOT_A_VARIANCE = KnownRBug(
    "By default boot.ci takes the second value of the statistic as the variance of the first, which it "
    "is not.",
    "R was given the index of the first value alone.",
)


class BootFunction(RFunction):
    package = "boot"
    names = ("boot",)
    result_type = Bootstrap
    adapter_name = "bootstrap.R"

    def describe_result(self, result: Bootstrap) -> str:
        return f"boot of {result.statistic.description}"

    def translate_call(self, call: CapturedCall) -> PythonCall:
        data, statistic, model = (call.arguments.get(name) for name in ("data", "statistic", "model"))
        if model is not None:
            assert statistic is not None
            statistic = replace(statistic, interpreted=model.to_python_call())
        return PythonCall(
            "boot", (data, statistic), call.get_keywords("R", "strata", "stype", "simple"), draws=True
        )

    def build_task(self, result: Bootstrap) -> RTask:
        return _build_task(result, "boot::boot", None)

    def get_quantities(self, result: Bootstrap, answer: Answer) -> list[Quantity]:
        tolerance, scales = _get_tolerance(result), _compute_scales(result)
        replicates = np.ravel(result.t, "F")
        return [
            Quantity("fit", "t0", result.t0, answer["t0"], tolerance, scales),
            Quantity("fit", "replicates", replicates, answer["t"], tolerance, scales.repeat(result.R)),
            Quantity("cost", "bias", result.bias, answer["bias"], tolerance, scales),
            Quantity("cost", "se", result.se, answer["se"], tolerance, scales),
        ]

    def get_figures(self, result: Bootstrap) -> Mapping[str, str]:
        return {"t0": ".t0", "bias": ".bias", "se": ".se"}

    def find_known_r_bugs(self, result: Bootstrap, call: CapturedCall | None) -> list[KnownRBug]:
        has_text_strata = call is not None and call.observations.get("has_text_strata")
        return [*_find_sampling_bugs(result), *([_TEXT_STRATA] if has_text_strata else [])]


class BootCiFunction(RFunction):
    package = "boot"
    names = ("boot.ci",)
    result_type = BootstrapIntervals
    adapter_name = "bootstrap.R"

    def describe_result(self, result: BootstrapIntervals) -> str:
        return f"boot_ci of {result.bootstrap.statistic.description}"

    def translate_call(self, call: CapturedCall) -> PythonCall:
        keywords = call.get_keywords("conf", "type", "index", var_t0="var.t0", var_t="var.t")
        if "index" in keywords:
            index = keywords["index"].tolist()
            keywords["index"] = index[0] if len(index) == 1 and index != [0] else index
        return PythonCall("boot_ci", (call.arguments["boot.out"],), keywords)

    def build_task(self, result: BootstrapIntervals) -> RTask:
        positions = [result.index] if result.variance_index is None else [result.index, result.variance_index]
        intervals = {
            "conf": result.conf,
            "type": [r_type for r_type, name in INTERVAL_NAMES.items() if name in result.get_intervals()],
            "index": np.add(positions, 1),
            "var_t0": result.var_t0,
            "var_t": result.var_t,
            "tie_tolerance": TIE_TOLERANCE,
        }
        return _build_task(result.bootstrap, "boot::boot.ci", intervals)

    def get_quantities(self, result: BootstrapIntervals, answer: Answer) -> list[Quantity]:
        tolerance, scale = _get_tolerance(result.bootstrap), _compute_scales(result.bootstrap)[result.index]
        actual, expected, absent = result.get_intervals(), dict(answer["limits"]), (np.nan, np.nan)
        return [
            Quantity("fit", "t0", result.t0, answer["t0"], tolerance, scale),
            *(
                Quantity("cost", name, actual.get(name, absent), expected.get(name, absent), tolerance, scale)
                for name in actual | expected
            ),
        ]

    def get_figures(self, result: BootstrapIntervals) -> Mapping[str, str]:
        return {name: f".{name}" for name in ("t0", *result.get_intervals())}

    def find_known_r_bugs(self, result: BootstrapIntervals, call: CapturedCall | None) -> list[KnownRBug]:
        bootstrap, scheme = result.bootstrap, result.bootstrap.statistic.scheme
        bugs, t = _find_sampling_bugs(bootstrap), bootstrap.t[:, result.index]
        if result.bca is not None and scheme.replicate_count >= scheme.row_count:
            if scheme.simple:
                bugs.append(_WRONG_SAMPLES)
            if np.isfinite(t).sum() < scheme.row_count:
                bugs.append(_SINGULAR_REGRESSION)
        if result.bca is not None and ((t != result.t0) & np.isclose(t, result.t0, TIE_TOLERANCE, 0)).any():
            bugs.append(_ROUNDED_TIES)
        uses_default_index = call is not None and call.arguments.get("index") is None
        if uses_default_index and len(bootstrap.t0) > 1 and result.student is None:
            bugs.append(_NOT_A_VARIANCE)
        return bugs


def _build_task(result: Bootstrap, reference: str, intervals: Mapping[str, Any] | None) -> RTask:
    statistic, scheme, seed = result.statistic, result.statistic.scheme, result.state.random_seed
    settings = {"R": result.R, "strata": scheme.strata + 1, "simple": scheme.simple, "stype": statistic.stype}
    arguments: dict[str, Any] = {"scheme": settings, "intervals": intervals}
    if isinstance(statistic, CoefficientStatistic):
        arguments["undefined"] = np.flatnonzero(np.isnan(result.t.ravel("F"))) + 1
        return RTask(
            "run_coefficient_bootstrap", f"{reference} of {{fitter}}", arguments, seed, statistic.fit
        )
    assert isinstance(statistic, FunctionStatistic)
    dtype = float if statistic.stype == "w" else np.int64
    arguments["statistic"] = lambda sample: statistic.evaluate(np.array(sample, dtype), len(result.t0))
    return RTask("run_function_bootstrap", f"{reference}, with the statistic called back", arguments, seed)


def _find_sampling_bugs(result: Bootstrap) -> list[KnownRBug]:
    statistic = result.statistic
    if isinstance(statistic, CoefficientStatistic):
        return [_LOST_RANK] if np.isnan(result.t[:, ~np.isnan(result.t0)]).any() else []
    return [_WRONG_WEIGHTS] if statistic.stype == "w" and statistic.scheme.has_unequal_strata else []


def _get_tolerance(result: Bootstrap) -> float:
    statistic = result.statistic
    return statistic.fit.tolerance if isinstance(statistic, CoefficientStatistic) else LEAST_SQUARES


def _compute_scales(result: Bootstrap) -> Floats:
    """Return each value's median magnitude, so that a large value cannot hide an error in a small one."""
    magnitudes = np.abs(np.vstack((result.t0, result.t)))
    return np.array(
        [
            np.median(column[np.isfinite(column)]) if np.isfinite(column).any() else 0
            for column in magnitudes.T
        ]
    )

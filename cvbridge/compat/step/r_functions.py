"""`stats::step` in the registry of R functions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvbridge.compat import selection_parity
from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.compat.step.api import Stepwise
from cvbridge.compat.step.scope import get_term_sets
from cvbridge.compat.step.search import SATURATED_MODEL
from cvbridge.core import tolerances
from cvbridge.core.quantities import Quantity
from cvbridge.inference.selection.outer import OuterRisk
from cvbridge.resampling.losses import MSE

_SATURATION = "R's step adds a term that leaves no residual degrees of freedom, at an AIC of minus infinity."


class StepFunction(RFunction):
    package = "stats"
    names = ("step",)
    result_type = Stepwise

    def translate_call(self, call: CapturedCall) -> PythonCall:
        keywords, bounds = (
            call.get_keywords("scale", "direction", "steps", "k"),
            call.get_keywords("lower", "upper"),
        )
        if call.arguments["has_scope"]:
            keywords["scope"] = {name: bound.formula for name, bound in bounds.items()}
        if "upper" in bounds and (env := bounds["upper"].parameters.get("env")):
            keywords["env"] = env
        return PythonCall("step", (call.arguments["model"].to_python_call(),), keywords)

    def get_figures(self, result: Stepwise) -> Mapping[str, str]:
        return {"deviance": ".deviance", "coefficients": ".coef"}

    def get_quantities(self, result: Stepwise, answer: Answer) -> list[Quantity]:
        model = answer["model"]
        names = Quantity("design", "column names", result.design.layout.names, model["columns"])
        quantities = [names, *result.get_quantities(model)]
        if "steps" in answer:
            quantities = _pair_steps(result, answer) + quantities
        if "outer" in answer:
            quantities += selection_parity.pair_outer(result.outer, answer, result)
        return quantities

    def describe_result(self, result: Stepwise) -> str:
        return f"Stepwise selection of {result.description}"

    def build_task(self, result: Stepwise) -> RTask:
        search, can_search = result.search, SATURATED_MODEL not in result.search_warnings
        loss = result.outer.score.loss if result.outer else MSE
        arguments = selection_parity.build_arguments(
            None,
            _get_verifiable_outer(result),
            loss,
            **_encode_scope(result),
            best=result.design.spec.terms.format_formula(),
            can_search=can_search,
            scale=search.scale,
            steps=search.max_steps,
            k=search.k,
        )
        # R needs the columns of the whole scope, and never fits this design.
        scope_model = replace(result.start, design=result.scope_design)
        return RTask("run_step", "step" if can_search else "{fitter}", arguments, fit=scope_model, loss=loss)

    def find_known_r_bugs(self, result: Stepwise, call: CapturedCall | None) -> list[KnownRBug]:
        bugs = []
        if result.nobs < len(result.y):
            description = "step counts each row of zero weight as a row and as a parameter."
            bugs.append(KnownRBug(description, "R searched on the other rows."))
        if call and call.observations["row_count"] != len(result.y):
            description = "step compares models on different rows where the scope has missing values."
            bugs.append(KnownRBug(description, "R was given the complete rows."))
        if call and SATURATED_MODEL in result.search_warnings:
            bugs.append(KnownRBug(_SATURATION))
        return bugs

    def list_unchecked(self, result: Stepwise) -> list[str]:
        unchecked = []
        if SATURATED_MODEL in result.search_warnings:
            unchecked.append(f"the search. {_SATURATION} R refitted the chosen model.")
        if result.outer and not _get_verifiable_outer(result):
            unchecked.append(f"the outer cross-validation. {_SATURATION}")
        return unchecked


def _get_verifiable_outer(result: Stepwise) -> OuterRisk | None:
    outer = result.outer
    return None if outer is None or SATURATED_MODEL in outer.out_of_fold.fit_warnings else outer


def _encode_scope(result: Stepwise) -> dict[str, Any]:
    scope, start = result.search.scope, result.start.design.spec.terms
    pairs = zip(start.terms, get_term_sets(start), strict=True)
    upper = start.format_formula()
    if scope.upper:
        # R requires the upper bound to contain the starting model.
        upper = f"{scope.upper.format_formula()} + ."
    direction = "forward"
    if scope.allows_dropping:
        direction = "both" if scope.upper else "backward"
    return {
        "start": start.format_formula(),
        "lower": start.format_formula(term for term, variables in pairs if variables in scope.lower),
        "upper": upper,
        "direction": direction,
    }


def _pair_steps(result: Stepwise, answer: Answer) -> list[Quantity]:
    records = result.steps
    if len(records) == len(answer["steps"]) + 1 and records[-1].aic > records[-2].aic:
        # R returns the model after a step that raised the AIC, but omits that step from its table.
        records = records[:-1]
    changes, df, deviances, scores = zip(*records, strict=True)
    row_count, tolerance = len(result.y), max(result.tolerance, result.start.tolerance)
    deviance_scales = np.array(
        [row_count * tolerances.compute_mse_scale(value / row_count, result.y) for value in deviances]
    )
    return [
        Quantity("design", "steps", changes, answer["steps"]),
        Quantity("cost", "residual df after each step", df, answer["df"].astype(int)),
        Quantity(
            "cost", "deviance after each step", deviances, answer["deviances"], tolerance, deviance_scales
        ),
        Quantity(
            "cost", f"{result.score_name} after each step", scores, answer["scores"], tolerance, row_count
        ),
    ]


ENTRIES = (StepFunction(),)

"""`pls::plsr` and `pls::pcr` in the registry of R functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.compat import selection_parity
from cvbridge.compat.captured_call import Answer, CapturedCall, CapturedModel
from cvbridge.compat.pls.predict_function import PredictMvrFunction
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.compat.validation_parity import compute_loss_scale
from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import Quantity
from cvbridge.formula.functions.registry import Dependence
from cvbridge.inference.components import ComponentSelection
from cvbridge.models.components.fit import ComponentFit


class MvrFunction(RFunction):
    """The result is a ComponentSelection for a call with `validation`, and otherwise the fit."""

    package = "pls"
    names = ("plsr", "pcr")
    result_type = ComponentSelection

    def translate_call(self, call: CapturedCall) -> PythonCall:
        model: CapturedModel = call.arguments["model"]
        if not call.observations.get("is_validated"):
            return model.to_python_call()
        segment_count, labels = call.arguments.get("segment_count"), call.arguments.get("labels")
        folds: Any = "loo" if labels is None else labels
        if segment_count:
            folds = PythonCall("Folds.pls", (segment_count,))
        return PythonCall("pls_components", (model.to_python_call(), folds), draws=bool(segment_count))

    def get_figures(self, result: ComponentSelection | ComponentFit) -> Mapping[str, str]:
        if isinstance(result, ComponentFit):
            return {"coefficients": ".coef"}
        return _get_cv_paths(result)

    def get_quantities(self, result: ComponentSelection | ComponentFit, answer: Answer) -> list[Quantity]:
        if isinstance(result, ComponentFit):
            return result.get_quantities(answer)
        fit, table = result.fit, result.table[list(answer["columns"])].iloc[1:]
        predictions = result.predictions.to_numpy()[:, 1:].ravel("F")
        scale = float(np.abs(fit.y).mean())
        return [
            Quantity("folds", "folds", result.folds, answer["folds"]),
            *fit.get_quantities(answer),
            Quantity("fit", "held-out predictions", predictions, answer["predictions"], fit.tolerance, scale),
            *selection_parity.pair_loss_columns(table, answer["columns"], result.score.loss, fit),
            *_pair_figures(result, answer["columns"]["cv"]),
        ]

    def describe_result(self, result: ComponentSelection) -> str:
        return f"Cross-validation of {result.fit.description}"

    def build_task(self, result: ComponentSelection) -> RTask:
        loss = result.score.loss
        arguments = selection_parity.build_arguments(
            result.splits, None, loss, criterion="cv", rule=result.rule
        )
        reference = "{fitter} in each fold"
        return RTask(
            "run_component_selection", reference, arguments, None, result.fit, loss, _pair_with_refits
        )

    def find_known_r_bugs(
        self, result: ComponentSelection | ComponentFit, call: CapturedCall | None
    ) -> list[KnownRBug]:
        if (
            call
            and isinstance(result, ComponentSelection)
            and result.fit.design.dependence is not Dependence.ROW
        ):
            description = (
                f"{call.name} learns terms such as poly() and scale() from all rows, not in each fold."
            )
            return [KnownRBug(description, "R refitted the formula in each fold.")]
        return []


def _get_cv_paths(result: ComponentSelection) -> dict[str, str]:
    return {"cv with 1 component": ".cv[1]", "cv with all components": f".cv[{result.fit.ncomp}]"}


def _pair_figures(result: ComponentSelection, expected_cv: Floats) -> list[Quantity]:
    """`expected_cv` starts at one component."""
    fit, loss = result.fit, result.score.loss
    estimates = zip(_get_cv_paths(result), result.cv[[1, -1]], expected_cv[[0, -1]], strict=True)
    return [
        Quantity("cost", name, actual, expected, fit.tolerance, compute_loss_scale(loss, actual, fit))
        for name, actual, expected in estimates
    ]


def _pair_with_refits(result: ComponentSelection, answer: Answer) -> list[Quantity]:
    fit, table = result.fit, result.table
    counts = selection_parity.format_labels(table.index)
    return [
        *selection_parity.pair_loss_columns(table, answer["columns"], result.score.loss, fit),
        *(_pair_figures(result, answer["columns"]["cv"][1:]) if fit.ncomp else []),
        *selection_parity.pair_curve(result.curve, dict.fromkeys(counts, fit), answer),
        selection_parity.pair_choice("chosen", counts, result.best, answer["chosen"]),
    ]


ENTRIES = (MvrFunction(), PredictMvrFunction())

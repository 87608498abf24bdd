"""`boot::cv.glm` in the registry of R functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.compat import validation_parity as parity
from cvbridge.compat.boot.cv_glm import CvGlm, has_zero_weight_successes
from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import format_list
from cvbridge.core.quantities import Quantity


class CvGlmFunction(RFunction):
    package = "boot"
    names = ("cv.glm",)
    result_type = CvGlm

    def translate_call(self, call: CapturedCall) -> PythonCall:
        model = call.arguments["glmfit"]
        return PythonCall(
            "cv_glm", (model.data, model.to_python_call()), call.get_keywords("cost", "K"), draws=True
        )

    def get_figures(self, result: CvGlm) -> Mapping[str, str]:
        return {name: f".delta[{index}]" for index, name in enumerate(result.delta_names)}

    def get_quantities(self, result: CvGlm, answer: Answer) -> list[Quantity]:
        sizes = answer["sizes"].astype(int)
        if answer["rows"] is None:
            folds = Quantity("folds", "fold sizes", np.bincount(result.folds)[1:], sizes)
        else:
            folds = parity.pair_folds(
                result, np.arange(1, len(sizes) + 1).repeat(sizes)[answer["rows"].argsort()]
            )
        quantities = [
            Quantity("folds", "K", [result.K], [int(answer["K"])]),
            folds,
            parity.pair_predictions(result, answer["predictions"], result.folds.argsort(kind="stable")),
        ]
        if len(answer["delta"]) != len(result.delta):
            return [
                *quantities,
                Quantity("cost", "length of delta", [len(result.delta)], [len(answer["delta"])]),
            ]
        deltas = zip(result.delta_names, result.delta, answer["delta"], strict=True)
        return quantities + [parity.pair_loss(*delta, result) for delta in deltas]

    def describe_result(self, result: CvGlm) -> str:
        return f"cv_glm of {result.fit.description}"

    def build_task(self, result: CvGlm) -> RTask | None:
        if not parity.is_single_regression(result.fit):
            return None
        arguments = {"K": result.requested, "costs": result.vector_cost}
        return RTask("run_cv_glm", "boot::cv.glm", arguments, result.random_seed, result.fit, result.loss)

    def build_fallback_task(self, result: CvGlm) -> RTask:
        def pair_estimates(answer: Answer) -> dict[str, tuple[float, float]]:
            return dict(zip(result.delta_names, zip(result.delta, answer["delta"], strict=True), strict=True))

        arguments: dict[str, Any] = {"costs": result.vector_cost, "cost_count": len(result.delta) // 2}
        return parity.build_refit_task(
            result, pair_estimates, "refit_cv_glm", by_fold=not result.is_pooled, **arguments
        )

    def find_known_r_bugs(self, result: CvGlm, call: CapturedCall | None) -> list[KnownRBug]:
        fit, model = result.fit, call.arguments["glmfit"] if call else None
        bugs = parity.find_common_bugs("cv.glm", fit, model)
        bugs += parity.find_recomputed_terms(fit, parity.TRAINING_VALUES_WORKAROUND)
        if fit.type_name == "lm":
            description = "cv.glm gives NaN for a fit of lm, which does not keep its response."
            bugs.append(KnownRBug(description, "R was given lm(y = TRUE), which does."))
        conditions: dict[str, object] = {
            "A fold came out empty, and cv.glm takes the cost of no rows.": not np.bincount(result.folds)[
                1:
            ].all(),
            "cv.glm scores zero-weight rows against 0, not their labels.": has_zero_weight_successes(fit),
            f"cv.glm averages the {result.loss.title} of single rows.": result.is_pooled,
        }
        if call and model:
            conditions |= {
                "cv.glm scores against the fit's response, which is from other rows than the data holds.": (
                    call.observations["has_other_rows"]
                ),
                f"cv.glm refits with the current value of {format_list(model.changed)}.": model.changed,
                "cv.glm repeats the fit's call, which here means another model than it fitted.": (
                    call.observations["has_call_changed"]
                ),
                "The cost returns a value for each row, which cv.glm recycles across folds.": (
                    call.answer and len(call.answer["delta"]) != len(result.delta)
                ),
            }
        return bugs + parity.select_bugs(conditions)

    def to_r_value(self, result: CvGlm) -> Floats:
        return np.array([result.K, *result.delta])

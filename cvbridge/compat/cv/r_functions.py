"""The methods of `cv::cv` for lm and glm."""

from collections.abc import Mapping

from cvbridge.compat import validation_parity as parity
from cvbridge.compat.captured_call import Answer, CapturedCall, to_operand
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction
from cvbridge.core.quantities import Quantity
from cvbridge.formula.functions.registry import Dependence
from cvbridge.inference.cross_validation import CrossValidation


class CvFunction(RFunction):
    package = "cv"
    names = ("cv.lm", "cv.glm")

    def translate_call(self, call: CapturedCall) -> PythonCall:
        model, k, loss = to_operand(call.arguments["model"]), call.arguments["k"], call.arguments["loss"]
        if k is None:
            return PythonCall("cross_validate", (model, "loo", loss))
        folds = PythonCall("Folds.cv", (k,), call.get_keywords("repeats"))
        return PythonCall("cross_validate", (model, folds, loss), draws=True, seed=call.arguments["seed"])

    def get_figures(self, result: CrossValidation) -> Mapping[str, str]:
        return {"risk": ".risk"}

    def get_quantities(self, result: CrossValidation, answer: Answer) -> list[Quantity]:
        names = {"risk": "risk", "risk_adjusted": "adjusted risk", "se": "standard error"}
        return [
            parity.pair_loss(name, getattr(result, attribute), answer[attribute], result)
            for attribute, name in names.items()
            if answer[attribute] is not None
        ]

    def find_known_r_bugs(self, result: CrossValidation, call: CapturedCall | None) -> list[KnownRBug]:
        fit, method = parity.get_formula_fit(result), call.observations["method"] if call else None
        spec, updates = fit.design.spec, method in ("Woodbury", "hatvalues")
        conditions = {
            f"cv's {method} method mishandles offsets.": updates and (spec.offset or spec.terms.offsets),
            f"cv's {method} method learns the basis from all rows, including the held-out ones.": (
                updates and fit.design.dependence > Dependence.SPAN
            ),
        }
        return [
            *parity.select_bugs(conditions),
            *parity.find_recomputed_terms(fit),
            *parity.find_common_bugs("cv", fit, None),
        ]


ENTRIES = (CvFunction(),)

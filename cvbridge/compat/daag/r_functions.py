"""The registered functions of DAAG."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.compat import validation_parity as parity
from cvbridge.compat.captured_call import Answer, CapturedCall, CapturedModel, to_operand
from cvbridge.compat.daag.cv_binary import CvBinary
from cvbridge.compat.daag.cv_lm import CvLm
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.core import tolerances
from cvbridge.core.quantities import Quantity
from cvbridge.formula.syntax import Symbol
from cvbridge.inference.validation import Validation
from cvbridge.models.families import as_family
from cvbridge.models.fit import Fit


def _find_refit_bugs(name: str, fit: Fit) -> list[KnownRBug]:
    spec = fit.design.spec
    return parity.select_bugs(
        {
            f"{name} refits without the weights.": spec.weights is not None,
            f"{name} refits without the offset argument.": spec.offset is not None,
        }
    ) + parity.find_recomputed_terms(fit)


def _is_linear(model: CapturedModel) -> bool:
    if model.type != "glm":
        return model.type == "lm"
    family, *options = map(model.parameters.get, ("family", "link", "variance", "theta"))
    return as_family(family or "gaussian", *options).is_least_squares


class CvLmFunction(RFunction):
    package = "DAAG"
    names = ("cv.lm", "CVlm")
    result_type = CvLm

    def translate_call(self, call: CapturedCall) -> PythonCall:
        model, m, seed = call.arguments["form"], call.arguments["m"], call.arguments.get("seed")
        if call.is_from_script and not _is_linear(model):
            # cv_lm refuses such a model, so it is validated on the same folds.
            keywords = {"folds": PythonCall("Folds.daag", (m,))}
            return PythonCall("cross_validate", (model.to_python_call(),), keywords, draws=True, seed=seed)
        arguments = model.data, model.to_python_call()
        return PythonCall("cv_lm", arguments, {"m": m, "seed": seed}, draws=True, seed=seed)

    def get_figures(self, result: Validation) -> Mapping[str, str]:
        return {"ms": ".ms"} if isinstance(result, CvLm) else {"risk": ".risk"}

    def get_quantities(self, result: Validation, answer: Answer) -> list[Quantity]:
        if not isinstance(result, CvLm):
            return [parity.pair_loss("risk", result.risk, answer["ms"], result)]
        return [
            parity.pair_folds(result, answer["folds"]),
            parity.pair_predictions(result, answer["predictions"]),
            parity.pair_loss("ms", result.ms, answer["ms"], result),
        ]

    def describe_result(self, result: CvLm) -> str:
        return f"cv_lm of {result.fit.description}"

    def build_task(self, result: CvLm) -> RTask | None:
        if not parity.is_single_regression(result.fit):
            return None
        dot_formula = result.fit.formula if result.fit.design.spec.terms.dot else None
        arguments = {"m": result.m, "seed": result.seed, "dot_formula": dot_formula}
        return RTask("run_cv_lm", "DAAG::cv.lm", arguments, result.random_seed, result.fit)

    def build_fallback_task(self, result: CvLm) -> RTask:
        return parity.build_refit_task(result, lambda answer: {"ms": (result.ms, answer["risk"])})

    def find_known_r_bugs(self, result: Validation, call: CapturedCall | None) -> list[KnownRBug]:
        if not isinstance(result, CvLm):
            return [
                KnownRBug(
                    "cv.lm stops on a model that is not linear, or validates a linear one instead. Use "
                    "cv_glm."
                )
            ]
        design, model = result.fit.design, call.arguments["form"] if call else None
        stopped = call is not None and call.stopped
        parts = (part for term in design.layout.parts for part in term)
        has_matrix_term = any(part.width > 1 and part.variable not in design.layout.levels for part in parts)
        conditions = {
            "cv.lm stops on any fit of glm.": stopped and model is not None and model.type == "glm",
            "cv.lm adds its own columns to the data, and they enter the formula's dot.": (
                call.observations["has_dot"] if call else design.spec.terms.dot
            ),
            "cv.lm cannot print or plot a term of several columns.": stopped and has_matrix_term,
        }
        return [
            *parity.select_bugs(conditions),
            *parity.find_common_bugs("cv.lm", result.fit, model),
            *_find_refit_bugs("cv.lm", result.fit),
        ]

    def to_r_value(self, result: CvLm) -> dict[str, Any]:
        """Each column has a value for every row of the data, which is NA in those that were not used."""
        fit, table = result.fit, result.fold_table
        used = np.column_stack([fit.y, fit.mu, result.predictions, result.folds])
        columns = np.full((fit.design.data.n, used.shape[1]), np.nan)
        columns[slice(None) if fit.design.rows is None else fit.design.rows] = used
        totals = {"ms": result.ms, "df": result.df, "ss": (table["n"] * table[result.loss.name]).to_numpy()}
        return dict(zip(("y", "Predicted", "cvpred", "fold"), columns.T, strict=True)) | totals


class CvBinaryFunction(RFunction):
    package = "DAAG"
    names = ("CVbinary", "cv.binary")
    result_type = CvBinary

    def translate_call(self, call: CapturedCall) -> PythonCall:
        keywords = call.get_keywords("rand", "nfolds")
        return PythonCall(
            "cv_binary", (call.arguments["obj"].to_python_call(),), keywords, draws="rand" not in keywords
        )

    def get_figures(self, result: CvBinary) -> Mapping[str, str]:
        return {"acc_cv": ".acc_cv", "acc_internal": ".acc_internal"}

    def get_quantities(self, result: CvBinary, answer: Answer) -> list[Quantity]:
        accuracies = [
            parity.pair_loss(name, getattr(result, name), answer[name], result)
            for name in self.get_figures(result)
        ]
        if answer["classes"] is None:
            return [parity.pair_predictions(result, answer["predictions"]), *accuracies]
        classes = (result.cvhat > result.loss.threshold).astype(float).tolist()
        return [Quantity("fit", "held-out classes", classes, answer["classes"].tolist()), *accuracies]

    def describe_result(self, result: CvBinary) -> str:
        return f"cv_binary of {result.fit.description}"

    def build_task(self, result: CvBinary) -> RTask | None:
        if not parity.is_single_regression(result.fit):
            return None
        arguments = {"rand": None if result.nfolds else result.folds, "nfolds": result.nfolds}
        return RTask("run_cv_binary", "DAAG::CVbinary", arguments, result.random_seed, result.fit)

    def build_fallback_task(self, result: CvBinary) -> RTask:
        return parity.build_refit_task(
            result,
            lambda answer: {
                "acc_cv": (result.acc_cv, 1 - answer["risk"]),
                "acc_internal": (result.acc_internal, 1 - answer["apparent"]),
            },
        )

    def find_known_r_bugs(self, result: CvBinary, call: CapturedCall | None) -> list[KnownRBug]:
        fit = result.fit
        conditions = {
            f"CVbinary refits with the logit link, not {fit.family.link}.": fit.family.link != "logit",
            "CVbinary scores only a factor of two levels.": len(fit.coding.levels or ()) > 2,
            "CVbinary scores against the response's first column, not the expression around it.": (
                not isinstance(fit.design.spec.terms.variables[0], Symbol)
            ),
        }
        return [
            *parity.find_common_bugs("CVbinary", fit, call.arguments["obj"] if call else None),
            *_find_refit_bugs("CVbinary", fit),
            *parity.select_bugs(conditions),
        ]

    def to_r_value(self, result: CvBinary) -> dict[str, Any]:
        arrays = {"cvhat": result.cvhat.to_numpy(), "internal": result.fit.mu, "folds": result.folds}
        return arrays | {"acc_cv": result.acc_cv, "acc_internal": result.acc_internal}


class PressFunction(RFunction):
    package = "DAAG"
    names = ("press",)

    def translate_call(self, call: CapturedCall) -> PythonCall:
        return PythonCall("press", (to_operand(call.arguments["obj"]),))

    def get_figures(self, result: float) -> Mapping[str, str]:
        return {"PRESS": ""}

    def get_quantities(self, result: float, answer: Answer) -> list[Quantity]:
        return [Quantity("cost", "PRESS", result, answer["press"], tolerances.LEAST_SQUARES)]


ENTRIES = (CvLmFunction(), CvBinaryFunction(), PressFunction())

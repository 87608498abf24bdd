"""The registered functions of stats, and `MASS::glm.nb`. `verify` uses the model registry for fits."""

from collections.abc import Mapping
from typing import ClassVar

import pandas as pd

from cvbridge.compat.captured_call import Answer, CapturedCall, CapturedModel, to_operand
from cvbridge.compat.python_call import PriorResult, PythonCall, create_stream
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.compat.validation_parity import find_recomputed_terms, select_bugs
from cvbridge.core.quantities import Quantity
from cvbridge.core.tolerances import compute_tolerance
from cvbridge.models.regression.fit import Regression

type Predictions = pd.Series[float] | pd.DataFrame

_PREDICTION_COLUMNS = {
    "fit": "predictions",
    "lwr": "lower limits",
    "upr": "upper limits",
    "se_fit": "standard errors",
}


class FitFunction(RFunction):
    package: ClassVar[str] = "stats"
    names: ClassVar[tuple[str, ...]] = ("lm", "glm")
    resamples = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        model: CapturedModel = call.arguments["model"]
        return model.to_python_call()

    def get_figures(self, result: Regression) -> Mapping[str, str]:
        return {"deviance": ".deviance", "coefficients": ".coef"}

    def get_quantities(self, result: Regression, answer: Answer) -> list[Quantity]:
        columns = Quantity("design", "column names", result.design.layout.names, answer["columns"])
        return result.get_quantities(answer) + ([] if answer["columns"] is None else [columns])


class NegativeBinomialFunction(FitFunction):
    package = "MASS"
    names = ("glm.nb",)


class PredictFunction(RFunction):
    package = "stats"
    names = ("predict.lm", "predict.glm")
    resamples = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        new = call.arguments["newdata"]
        receiver = to_operand(call.arguments["object"])
        keywords = call.get_keywords("type", "se_fit", "interval", "level")
        return PythonCall("predict", () if new is None else (new,), keywords, receiver=receiver)

    def get_figures(self, result: Predictions) -> Mapping[str, str]:
        if isinstance(result, pd.Series):
            return {"predictions": ""}
        return {name: f".{column}" for column, name in _PREDICTION_COLUMNS.items() if column in result}

    def get_quantities(self, result: Predictions, answer: Answer) -> list[Quantity]:
        tolerance = compute_tolerance(least_squares=answer["is_least_squares"], condition=answer["condition"])
        columns = result.to_frame("fit") if isinstance(result, pd.Series) else result
        return [
            Quantity("fit", name, columns[column].to_numpy(), answer[name], tolerance, answer["scale"])
            for column, name in _PREDICTION_COLUMNS.items()
            if column in columns
        ]

    def find_known_r_bugs(self, result: Predictions, call: CapturedCall | None) -> list[KnownRBug]:
        assert call
        description = "The formula has a term such as d$x, which R takes from d and not from newdata."
        bugs = select_bugs({description: call.observations["ignores_newdata"]})
        return find_recomputed_terms(_evaluate_fit(call)) + bugs

    def build_corrected_task(self, call: CapturedCall) -> RTask:
        arguments = {
            "type": "response",
            **call.get_keywords("type", "interval", "level", **{"se.fit": "se_fit"}),
        }
        return RTask(
            "run_predict",
            "predict of {fitter}",
            {"arguments": arguments},
            fit=_evaluate_fit(call),
            new_data=call.arguments["newdata"],
        )


def _evaluate_fit(call: CapturedCall) -> Regression:
    operand = to_operand(call.arguments["object"])
    fit: Regression = (
        operand.result if isinstance(operand, PriorResult) else operand.evaluate(create_stream(None))
    )
    return fit


ENTRIES = (FitFunction(), NegativeBinomialFunction(), PredictFunction())

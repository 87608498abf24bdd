"""`predict` of a plsr or pcr fit in the registry of R functions."""

from collections.abc import Mapping

import pandas as pd

from cvbridge.compat.captured_call import Answer, CapturedCall, to_operand
from cvbridge.compat.python_call import PriorResult, PythonCall
from cvbridge.compat.r_function import RFunction
from cvbridge.core import tolerances
from cvbridge.core.quantities import Quantity


class PredictMvrFunction(RFunction):
    package = "pls"
    names = ("predict.mvr",)
    adapter_name = "predict.R"
    resamples = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        operand = to_operand(call.arguments["object"])
        fit = operand.call if isinstance(operand, PriorResult) else operand
        if fit.function == "pls_components":
            fit = fit.arguments[0]
        if "design" in call.arguments:
            keywords = {name: fit.keywords[name] for name in ("ncomp", "scale") if name in fit.keywords}
            fit = PythonCall(fit.function, ("y ~ x", call.arguments["design"]), keywords)
        new = (call.arguments["newdata"],) if "newdata" in call.arguments else ()
        return PythonCall("predict", new, call.get_keywords("ncomp"), receiver=fit)

    def get_figures(self, result: "pd.Series[float]") -> Mapping[str, str]:
        return {"predictions": ""}

    def get_quantities(self, result: "pd.Series[float]", answer: Answer) -> list[Quantity]:
        expected, scale = answer["predictions"], answer["scale"]
        return [Quantity("fit", "predictions", result.to_numpy(), expected, tolerances.LEAST_SQUARES, scale)]

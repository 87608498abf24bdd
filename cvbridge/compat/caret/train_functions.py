"""`train` and its `predict` method in `verify` and `audit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.captured_call import Answer, CapturedCall, CapturedModel
from cvbridge.compat.caret.control import TrainControl
from cvbridge.compat.caret.methods.estimator import EstimatorMethod
from cvbridge.compat.caret.methods.regression import RegressionMethod
from cvbridge.compat.caret.result import TrainResult
from cvbridge.compat.caret.splitter_functions import to_python_keywords
from cvbridge.compat.caret.summaries import R_SUMMARY_FUNCTIONS
from cvbridge.compat.caret.train_parity import encode_predictions, get_method_tolerance, get_train_quantities
from cvbridge.compat.caret.training_data import Predictors, TrainingData
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.compat.validation_parity import find_recomputed_terms
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.core.quantities import Quantity
from cvbridge.models.families import GAUSSIAN
from cvbridge.models.regression.fit import Regression
from cvbridge.models.regression.irls import Control
from cvbridge.models.response import Coding


class TrainFunction(RFunction):
    package = "caret"
    names = ("train.formula", "train.default")
    result_type = TrainResult

    def describe_result(self, result: TrainResult) -> str:
        return f"caret.train: {result.description}"

    def translate_call(self, call: CapturedCall) -> PythonCall:
        arguments = call.arguments
        keywords = call.get_keywords(
            "method",
            "weights",
            "subset",
            "na_action",
            "metric",
            "maximize",
            pre_process="preProcess",
            tune_length="tuneLength",
        )
        if (columns := arguments["tuneGrid"]) is not None:
            rows = zip(*columns.values(), strict=True)
            keywords["tune_grid"] = [dict(zip(columns, row, strict=True)) for row in rows]
        keywords["tr_control"] = PythonCall(
            "caret.train_control", (), to_python_keywords(arguments["control"])
        )
        if not isinstance(model_arguments := arguments["model_arguments"] or {}, Mapping):
            raise InputError("train has an unnamed argument in '...'. Name it.")
        keywords |= to_python_keywords(model_arguments)
        if call.name == "train.default":
            return PythonCall("caret.train", (arguments["x"], arguments["y"]), keywords, draws=True)
        model: CapturedModel = arguments["model"]
        return PythonCall(
            "caret.train", (model.formula, model.data), {**model.parameters, **keywords}, draws=True
        )

    def get_figures(self, result: TrainResult) -> Mapping[str, str]:
        names = sorted(result.metric_names, key=lambda name: name != result.metric)
        figures = {name: f".results.{name}" for name in names if name.isidentifier()}
        return figures | {"best_index": ".best_index"}

    def get_quantities(self, result: TrainResult, answer: Answer) -> list[Quantity]:
        return get_train_quantities(result, answer)

    def find_known_r_bugs(self, result: TrainResult, call: CapturedCall | None) -> list[KnownRBug]:
        return list(map(KnownRBug, result.r_differences))

    def list_unchecked(self, result: TrainResult) -> Sequence[str]:
        if isinstance(result.call.method, EstimatorMethod):
            return [f"the fits of {result.method}, which Python repeats on the rows that caret gives it."]
        return ()

    def build_task(self, result: TrainResult) -> RTask:
        return _build_task(result, "caret::train", {})

    def build_fallback_task(self, result: TrainResult) -> RTask | None:
        """Run caret's resampling around a model that is written in R without caret's faults."""
        return _build_corrected_task(result) if result.r_differences else None


def _build_corrected_task(result: TrainResult) -> RTask:
    correction = {"correction": {"has_intercept": result.call.data.has_intercept}}
    return _build_task(result, "caret::train with a custom model", correction)


def _build_task(result: TrainResult, reference: str, extra_arguments: Mapping[str, Any]) -> RTask:
    call, method = result.call, result.call.method
    arguments: dict[str, Any] = {
        "metric": result.metric,
        "maximize": result.maximize,
        "tuneLength": call.tune_length,
    }
    if call.data.pre_process:
        arguments["preProcess"] = list(call.data.pre_process)
    callbacks: dict[str, Any] = {}
    if isinstance(method, EstimatorMethod):
        arguments["tuneGrid"] = {"candidate": np.arange(len(result.grid))}
        callbacks["fit_and_predict"] = partial(_fit_and_predict, result)
    elif extra_arguments or not call.has_default_grid:
        arguments["tuneGrid"] = {name: [row[name] for row in result.grid] for name in method.parameter_names}
    control = _describe_control(call.control)
    if "summaryFunction" not in control:
        callbacks["summarize"] = partial(_summarize, result)
    model_arguments = {name.replace("_", "."): value for name, value in method.arguments.items()}
    if isinstance(method, RegressionMethod) and {"family", "link"} & set(model_arguments):
        family = method.get_family(call.data)
        model_arguments |= {"family": family.name, "link": family.link}
    task_arguments = {
        "method": result.method,
        "control": control,
        "arguments": arguments,
        "model_arguments": model_arguments,
        "levels": result.levels,
    }
    return RTask(
        "run_train",
        reference,
        task_arguments | callbacks | dict(extra_arguments),
        call.state.random_seed,
        _build_carrier(result),
    )


def _build_carrier(result: TrainResult) -> Regression:
    """Fit a linear model, which carries the formula and its data to R."""
    design = replace(result.call.design, response=result.call.data.y)
    return Regression.from_design("lm", design, GAUSSIAN, Coding(), Control())


def _describe_control(control: TrainControl) -> dict[str, Any]:
    """Return the arguments of `trainControl`. A custom summary function is left out."""
    arguments: dict[str, Any] = {
        "method": control.method,
        "number": control.number,
        "p": control.p,
        "returnResamp": control.return_resamp,
        "savePredictions": control.save_predictions,
        "classProbs": control.class_probs,
        "selectionFunction": control.selection_function,
        **control.time_slices,
    }
    if control.method == "repeatedcv":
        arguments["repeats"] = control.repeats
    for name, indices in (("index", control.index), ("indexOut", control.index_out)):
        if indices is not None:
            arguments[name] = {resample: rows + 1 for resample, rows in indices.items()}
    for name, function in R_SUMMARY_FUNCTIONS.items():
        if function is control.summary_function:
            arguments["summaryFunction"] = name
    return arguments


def _summarize(result: TrainResult, data: pd.DataFrame) -> dict[str, float]:
    metrics = result.control.summary_function(data.reset_index(drop=True), result.levels, result.method)
    return {name: float(value) for name, value in dict(metrics).items()}


def _fit_and_predict(
    result: TrainResult, x: Floats, y: Floats, weights: Floats | None, index: float, new_x: Floats
) -> Floats:
    method, names, candidate = result.call.method, result.call.data.predictors.names, result.grid[int(index)]
    data = TrainingData(Predictors(x, names, None), y, result.levels, weights, True, ())
    return method.predict(method.fit(data, candidate), Predictors(new_x, names, None), candidate).ravel("F")


class PredictFunction(RFunction):
    package = "caret"
    names = ("predict.train",)
    resamples = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        new = call.arguments["newdata"]
        arguments = () if new is None else (new,)
        return PythonCall("predict", arguments, call.get_keywords("type"), receiver=call.arguments["object"])

    def find_known_r_bugs(self, result: object, call: CapturedCall | None) -> list[KnownRBug]:
        assert call
        trained: TrainResult = call.arguments["object"].result
        return [*map(KnownRBug, trained.r_differences), *find_recomputed_terms(_build_carrier(trained))]

    def build_corrected_task(self, call: CapturedCall) -> RTask:
        trained: TrainResult = call.arguments["object"].result
        task = (
            _build_corrected_task(trained) if trained.r_differences else TrainFunction().build_task(trained)
        )
        arguments = {**task.arguments, "prediction_type": call.arguments["type"]}
        return replace(task, arguments=arguments, new_data=call.arguments["newdata"])

    def get_figures(self, result: "pd.Series[Any] | pd.DataFrame") -> Mapping[str, str]:
        has_classes = isinstance(result, pd.Series) and isinstance(result.dtype, pd.CategoricalDtype)
        return {"predictions": ".cat.codes" if has_classes else ""}

    def get_quantities(self, result: "pd.Series[Any] | pd.DataFrame", answer: Answer) -> list[Quantity]:
        # caret drops the rows that have a missing predictor.
        actual = encode_predictions(result.dropna())
        return [
            Quantity(
                "fit", "predictions", actual, answer["predictions"], get_method_tolerance(answer["method"])
            )
        ]

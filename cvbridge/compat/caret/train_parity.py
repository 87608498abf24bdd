"""The values of a `train` result that are compared with caret's, and their tolerances."""

from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.captured_call import Answer
from cvbridge.compat.caret.methods.estimator import EstimatorMethod
from cvbridge.compat.caret.result import TrainResult
from cvbridge.compat.caret.splitter_functions import get_split_quantities, get_stream_quantity
from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import Quantity
from cvbridge.models.regression.fit import Regression
from cvbridge.rng import RRandom


def get_method_tolerance(method_name: str) -> float:
    return tolerances.compute_tolerance(least_squares=not method_name.startswith("glm"))


def encode_predictions(predictions: "pd.Series[Any] | pd.DataFrame") -> Floats:
    """Return numbers or class codes as the adapter's function of the same name does."""
    if isinstance(predictions, pd.Series) and isinstance(predictions.dtype, pd.CategoricalDtype):
        return np.asarray(predictions.cat.codes, dtype=float)
    return predictions.to_numpy(float).ravel("F")


def _get_tolerance(result: TrainResult) -> float:
    if isinstance(result.call.method, EstimatorMethod):
        return tolerances.compute_tolerance(least_squares=False)
    model_tolerance = result.final_model.tolerance if isinstance(result.final_model, Regression) else 0.0
    return max(model_tolerance, get_method_tolerance(result.method))


def _get_metric_scale(result: TrainResult, name: str) -> float:
    """Return a floor under a metric's magnitude, since it or its deviation can be 0 up to rounding."""
    if name in ("RMSE", "MAE"):
        return max(
            tolerances.compute_rounding_scale(result.call.data.y), float(result.metric_values[name].max())
        )
    if name in ("Rsquared", "Accuracy", "Kappa", "ROC", "Sens", "Spec"):
        return 1.0
    return float(np.nan_to_num(np.abs(result.metric_values[name]), posinf=0).max())


def get_train_quantities(result: TrainResult, answer: Answer) -> list[Quantity]:
    """Pair the result with the value of the adapter's `build_train_answer`."""
    tolerance, results, expected = _get_tolerance(result), result.results, answer["results"]
    quantities = get_split_quantities(result.splits, answer["resamples"])
    if "stream" in answer and result.control.final_seed is None:
        quantities.append(
            get_stream_quantity(RRandom(result.call.final_seed, result.call.state.sample_kind), answer)
        )
    if not isinstance(result.call.method, EstimatorMethod):
        quantities.append(Quantity("design", "columns of results", list(results), list(expected)))
        quantities += [
            Quantity(
                "design",
                name,
                results[name].to_numpy(float),
                expected[name],
                tolerance,
                np.zeros(len(results)),
            )
            for name in result.call.method.parameter_names
            if results[name].dtype.kind in "if" and name in expected
        ]
    quantities += _get_prediction_quantities(result, answer, tolerance)
    resample = result.resample
    for name in result.metric_names:
        scale = _get_metric_scale(result, name)
        quantities += [
            Quantity("cost", column, results[column].to_numpy(), expected.get(column, []), tolerance, scale)
            for column in (name, f"{name}SD")
            if column in results
        ]
        if resample is not None and "resample" in answer:
            values = resample[name].to_numpy(), answer["resample"][name]
            quantities.append(Quantity("cost", f"{name} of each resample", *values, tolerance, scale))
    quantities.append(Quantity("cost", "metric", [result.metric], [answer["metric"]]))
    quantities.append(Quantity("cost", "best_index", [result.best_index], [answer["best_index"]]))
    return quantities


def _get_prediction_quantities(result: TrainResult, answer: Answer, tolerance: float) -> list[Quantity]:
    quantities, scale = [], float(np.abs(result.call.data.y).mean())
    if (saved := result.pred) is not None and "pred" in answer:
        # The adapter sorts each resample's rows, and given test indices need not be sorted.
        sizes = [len(result.splits.rows)] if result.control.pools_predictions else result.splits.sizes
        blocks = np.arange(len(sizes) * len(result.saved_predictions)).repeat(
            np.tile(sizes, len(result.saved_predictions))
        )
        saved = saved.iloc[np.lexsort((saved["rowIndex"], blocks))]
        quantities += [
            Quantity("fit", f"saved {name}", encode_predictions(saved[name]), values, tolerance, scale)
            for name, values in answer["pred"].items()
        ]
    final_predictions = encode_predictions(result.predict()), answer["predictions"]
    return [*quantities, Quantity("cost", "final model's predictions", *final_predictions, tolerance, scale)]

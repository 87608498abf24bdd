"""The result of `train`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.caret.control import TrainControl
from cvbridge.compat.caret.methods.base import Grid
from cvbridge.compat.caret.metrics import Metrics, ResamplePredictions, summarize_resamples
from cvbridge.compat.caret.preprocessing import Standardization
from cvbridge.compat.caret.summaries import build_prediction_frame
from cvbridge.compat.caret.train_call import TrainCall
from cvbridge.compat.caret.training_data import as_predictor_frame, build_new_predictors
from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display, Result
from cvbridge.models.fit import DataLike
from cvbridge.plots import Axes
from cvbridge.resampling.splits import Splits


@dataclass(frozen=True, eq=False, repr=False)
class TrainResult(Result):
    """The result of `cvbridge.caret.train`. Its frames have caret's column names.

    Attributes
    ----------
    results : DataFrame
        For each candidate: its parameters, each metric's mean over the resamples, and their standard
        deviations (RMSESD and so on). "LOOCV" has pooled metrics and no standard deviations.
    best_tune : DataFrame
        The chosen candidate's parameters, in one row that has its index in `results`.
    resample : DataFrame or None
        The metrics in each resample, in the order of `splits`. None for "LOOCV".
    pred : DataFrame or None
        The saved out-of-fold predictions, by candidate and then by resample. rowIndex is zero-based.
    final_model
        The chosen candidate, fitted to all rows of the pre-processed model matrix. Use `predict` of this
        result, and not of the model, for new data.
    splits : Splits
        The resamples, for use as ``folds=`` or ``cv=`` with other models.
    method, metric : str
        The model's name, and the metric that chose the candidate.
    maximize : bool
        Whether a larger `metric` is better.
    levels : tuple of str or None
        The outcome's classes. None for regression.
    r_differences : tuple of str
        The faults of caret's that this input triggers.
    control : TrainControl
        As given to `train`.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]}
    >>> result = cb.caret.train("y ~ x", data, method="lm", tr_control=cb.caret.train_control("LOOCV"))
    >>> result.metric, result.predict({"x": [5]}).round(6).tolist()
    ('RMSE', [4.5])
    """

    call: TrainCall
    splits: Splits
    grid: Grid
    metric_names: tuple[str, ...]
    metric_table: Floats
    """Metrics by candidates by the resamples that have test rows."""
    saved_predictions: Mapping[int, ResamplePredictions]
    metric: str
    maximize: bool
    best_index: int
    standardization: Standardization
    final_model: Any
    r_differences: tuple[str, ...]

    @property
    def metric_values(self) -> Metrics:
        return dict(zip(self.metric_names, self.metric_table, strict=True))

    @property
    def method(self) -> str:
        return self.call.method.name

    @property
    def levels(self) -> tuple[str, ...] | None:
        return self.call.data.levels

    @property
    def control(self) -> TrainControl:
        return self.call.control

    def _get_parameter_columns(self, candidate_indices: Iterable[int]) -> dict[str, list[Any]]:
        candidates = [self.grid[index] for index in candidate_indices]
        return {
            name: [candidate[name] for candidate in candidates] for name in self.call.method.parameter_names
        }

    @property
    def results(self) -> pd.DataFrame:
        summaries = {name: summarize_resamples(values) for name, values in self.metric_values.items()}
        columns: dict[str, Any] = self._get_parameter_columns(range(len(self.grid)))
        columns |= {name: means for name, (means, _) in summaries.items()}
        if not self.control.pools_predictions:
            columns |= {f"{name}SD": deviations for name, (_, deviations) in summaries.items()}
        return pd.DataFrame(columns)

    @property
    def best_tune(self) -> pd.DataFrame:
        return pd.DataFrame(self._get_parameter_columns([self.best_index]), [self.best_index])

    @property
    def resample(self) -> pd.DataFrame | None:
        if self.control.pools_predictions or self.control.return_resamp == "none":
            return None
        has_all = self.control.return_resamp == "all"
        indices = np.arange(len(self.grid)) if has_all else np.array([self.best_index])
        columns: dict[str, Any] = {}
        if has_all:
            columns |= self._get_parameter_columns(indices.repeat(len(self.splits)).tolist())
        for name, values in self.metric_values.items():
            table = np.full((len(indices), len(self.splits)), np.nan)
            table[:, self.splits.sizes > 0] = values[indices]
            columns[name] = table.ravel()
        return pd.DataFrame(columns | {"Resample": list(self.splits.names or ()) * len(indices)})

    @property
    def pred(self) -> pd.DataFrame | None:
        frames, rows, weights = [], self.splits.rows, self.call.design.weights
        for index, predictions in self.saved_predictions.items():
            frame = build_prediction_frame(predictions, rows)
            if weights is not None:
                frame.insert(frame.shape[1] - 1, "weights", weights[rows])
            for name, values in self._get_parameter_columns([index]).items():
                frame[name] = values * len(rows)
            if not self.control.pools_predictions:
                frame["Resample"] = np.repeat(list(self.splits.names or ()), self.splits.sizes)
            frames.append(frame)
        return pd.concat(frames, ignore_index=True) if frames else None

    def predict(self, new: DataLike | None = None, type: str = "raw") -> "pd.Series[Any] | pd.DataFrame":
        """Predict with the final model, as caret's ``predict`` of a ``train`` object does.

        Parameters
        ----------
        new : data frame, optional
            The rows to predict. By default, the training rows.
        type : {"raw", "prob"}, default "raw"
            Numbers or classes, or each class's probability.

        Returns
        -------
        Series, or DataFrame for "prob"
            On the index of `new`. A row with a missing predictor is NaN, where caret drops it.

        Raises
        ------
        InputError
            If `type` is "prob" and the model gives no probabilities.
        """
        validate_choice(type, "type", ("raw", "prob"))
        design, method = self.call.design, self.call.method
        if new is None:
            predictors, index = self.call.data.predictors, design.frame.index
        else:
            frame = as_predictor_frame(new)
            predictors, index = build_new_predictors(design, frame), frame.index
        complete = np.flatnonzero(np.isfinite(predictors.x).all(axis=1))
        outputs = np.full((len(index), method.count_outputs()), np.nan)
        if len(complete):
            standardized = predictors.take(complete).standardize(self.standardization)
            outputs[complete] = method.predict(self.final_model, standardized, self.grid[self.best_index])
        values, probabilities = method.decode(outputs)
        if type == "prob":
            if probabilities is None or self.levels is None:
                raise InputError(
                    f'type="prob" needs class probabilities, and this {self.method} model has none.'
                )
            return pd.DataFrame(probabilities, index, list(self.levels))
        if self.levels is None:
            return pd.Series(values, index)
        codes = np.where(np.isnan(outputs[:, 0]), -1, values).astype(np.int64)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(self.levels)), index)

    def plot(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Draw a metric against the tuning parameters.

        A single candidate's metric is drawn for each resample, and under "LOOCV" its predictions are drawn.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default, new ones.
        metric : str, optional
            By default, the metric that chose the candidate.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from cvbridge.compat.caret.plots import plot_pooled_predictions, plot_resamples, plot_tuning_profile

        metric = self.metric if metric is None else validate_choice(metric, "metric", self.metric_values)
        values, title = self.metric_values[metric], self.description
        if len(self.grid) > 1:
            parameters = self._get_parameter_columns(range(len(self.grid)))
            return plot_tuning_profile(parameters, values, self.best_index, metric, title, ax)
        if self.control.pools_predictions:
            return plot_pooled_predictions(
                self.saved_predictions[0], f"{title}: {metric} {values[0, 0]:.4g}", ax
            )
        return plot_resamples(values[0], metric, title, ax)

    @property
    def description(self) -> str:
        resampling = "given" if self.control.index is not None else self.control.method
        return f"{self.method} on {self.splits.n:,} rows, {len(self.splits):,} {resampling} resamples"

    def _build_display(self) -> Display:
        notes = (
            [f"Pre-processing: {', '.join(self.call.data.pre_process)}"] if self.call.data.pre_process else []
        )
        if len(self.grid) > 1:
            chosen = ", ".join(
                f"{name} = {value:.7g}" if isinstance(value, float) else f"{name} = {value}"
                for name, value in self.grid[self.best_index].items()
            )
            notes.append(f"Chosen by {self.metric} ({self.control.selection_function}): {chosen}")
        return Display(self.description, self.results, tuple(notes))

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "formula": self.call.design.spec.terms.text,
            "n": self.splits.n,
            "fold_rule": self.splits.description,
            "sample_kind": self.call.state.sample_kind,
            "pre_process": self.call.data.pre_process,
            "selection_function": self.control.selection_function,
            **{name: getattr(self, name) for name in _EXPORTED_ATTRIBUTES},
        }


_EXPORTED_ATTRIBUTES = ("method", "metric", "maximize", "levels", "results", "best_tune", "resample", "pred")

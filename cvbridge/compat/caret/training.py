"""`train`: resample every candidate model, choose one and fit it to all rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvbridge import limits
from cvbridge.compat.caret import selection_rules
from cvbridge.compat.caret.control import TrainControl, train_control
from cvbridge.compat.caret.methods import registry
from cvbridge.compat.caret.methods.base import Grid, Method
from cvbridge.compat.caret.methods.registry import GridLike
from cvbridge.compat.caret.metrics import Metrics, ResamplePredictions, summarize_resamples
from cvbridge.compat.caret.preprocessing import validate_pre_process
from cvbridge.compat.caret.result import TrainResult
from cvbridge.compat.caret.summaries import evaluate_summary, validate_summary_function
from cvbridge.compat.caret.train_call import TrainCall
from cvbridge.compat.caret.training_data import (
    OUTCOME_NAME,
    TrainingData,
    combine_x_and_y,
    require_complete_rows,
    restore_unused_levels,
)
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_choice, validate_flag, validate_integer
from cvbridge.core.arrays import make_read_only
from cvbridge.core.errors import DataError, FitError, InputError, format_list, warn
from cvbridge.formula.design import bind_formula
from cvbridge.models.estimator.learner import EstimatorLike
from cvbridge.models.fit import DataLike
from cvbridge.resampling.external_splits import normalize_splits
from cvbridge.resampling.folds import RowValues
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream

_MAX_PRIVATE_SEED = 2**31 - 1
_MAX_FIT_SEED = 1_000_000
_MINIMIZED_METRICS = ("RMSE", "MAE", "logLoss")


def train(
    form: str | DataLike | None = None,
    data: DataLike | RowValues | None = None,
    method: str | EstimatorLike = "rf",
    pre_process: str | Iterable[str] | None = None,
    *,
    x: DataLike | None = None,
    y: RowValues | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    na_action: str = "fail",
    metric: str | None = None,
    maximize: bool | None = None,
    tr_control: TrainControl | None = None,
    tune_grid: GridLike | None = None,
    tune_length: int = 3,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
    rng: RRandom | None = None,
    n_jobs: int | None = None,
    **model_arguments: object,
) -> TrainResult:
    """Tune a model by resampling and fit the chosen candidate to all rows, as ``caret::train`` does.

    Parameters
    ----------
    form : str
        An R formula. A numeric outcome gives regression, and a factor or text gives classification.
    data : data frame
        As for `lm`. ``train(x, y)`` takes predictors and an outcome in place of `form` and `data`.
    method : str or estimator
        "lm", "glm", "glmnet", "pls", "pcr", "leapForward", "leapBackward", "lmStepAIC", "glmStepAIC", "knn"
        (regression only), or a scikit-learn estimator. caret's default, "rf", is not available.
    pre_process : list of {"center", "scale"}, optional
        Steps that each resample learns from its own training rows.
    x, y : optional
        The predictors, as a frame or a matrix, and the outcome.
    weights : str or array_like, optional
        As for `lm`. They enter the fits and not the metrics.
    subset : str or array_like, optional
        As for `lm`.
    env, contrasts : dict, optional
        As for `lm`.
    collation : {"unicode", "C"}, default "unicode"
        As for `lm`.
    na_action : {"fail", "omit"}, default "fail"
        Whether rows with missing values are an error or are dropped.
    metric : str, optional
        The metric that chooses the candidate. The default is "RMSE" or "Accuracy", or else the summary
        function's first.
    maximize : bool, optional
        The default is False for "RMSE", "MAE" and "logLoss", and True for every other metric.
    tr_control : TrainControl, optional
        From `train_control`. The default is 25 bootstrap samples.
    tune_grid : DataFrame, list of dict, or dict, optional
        A row for each candidate, or a dict of values, of which every combination is a candidate. An
        estimator's candidates should run from simple to complex.
    tune_length : int, default 3
        The number of values of each parameter in caret's default grid.
    rng : RRandom, optional
        The random stream. The default is the global one. As in caret, it ends reseeded.
    n_jobs : int, optional
        The number of joblib workers for the resamples that are refitted.
    **model_arguments
        Passed to the model: `family`, `link` and `maxit` for "glm"; `direction`, `k` and `steps` for the
        stepwise methods; `scale` for "pls" and "pcr"; the arguments of `glmnet` for "glmnet".

    Returns
    -------
    TrainResult
        With `results`, `resample`, `best_tune`, `pred`, `final_model`, `predict` and `plot`.

    Raises
    ------
    InputError
        If `method` is not available, or cannot take the outcome, the grid or a term of the formula.
    FitError
        If a resample cannot be fitted, or `metric` is undefined for every candidate.

    Warns
    -----
    CvbridgeWarning
        Where caret's own result is wrong, as it is for a formula with ``offset()`` or ``-1``.

    Examples
    --------
    >>> d = {"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, 3.2, 3.9, 5.1, 5.8]}
    >>> result = train("y ~ x", d, method="lm", tr_control=train_control("LOOCV"))
    >>> list(result.results)
    ['intercept', 'RMSE', 'Rsquared', 'MAE']
    """
    registry.validate_method(method)
    parallel.validate_n_jobs(n_jobs)
    control = train_control() if tr_control is None else tr_control
    if not isinstance(control, TrainControl):
        raise InputError(f"tr_control must come from train_control(), and it is a {type(control).__name__}.")
    if maximize is not None:
        validate_flag(maximize, "maximize")
    formula, frame = _resolve_data_arguments(form, data, x, y)
    design = restore_unused_levels(
        bind_formula(formula, frame, subset, weights, None, env, contrasts, collation)
    )
    if validate_choice(str(na_action).removeprefix("na."), "na_action", ("fail", "omit")) == "fail":
        require_complete_rows(design)
    training_data = TrainingData.from_design(design, validate_pre_process(pre_process))
    validate_summary_function(control.summary_function, training_data.levels, class_probs=control.class_probs)

    given_grid = None if tune_grid is None else registry.read_grid(tune_grid)
    model = registry.create_method(method, model_arguments, training_data.levels, given_grid)
    model.validate(training_data)
    if not isinstance(form, str) and design.layout.levels and model.name not in ("lm", "glm"):
        raise DataError(
            f"x has categorical columns, which method={model.name!r} takes only from a formula. "
            'Write train("y ~ .", data).'
        )
    tune_length = validate_integer(tune_length, "tune_length", 1, registry.MAX_GRID_SIZE)
    if given_grid is None:
        grid = model.sort_grid(model.build_default_grid(training_data, tune_length))
    else:
        grid = model.sort_grid(registry.validate_grid(model, given_grid))

    if not model.accepts_weights:
        training_data = replace(training_data, weights=None)
    if given_grid is not None and "intercept" in grid[0]:
        # The grid of "lm" overrides the formula's intercept, in caret too.
        training_data = replace(training_data, has_intercept=True)

    stream = resolve_stream(rng)
    with stream.restore_on_error():
        with stream.lock:
            state = stream.state
            splits, final_seed = _draw_resamples(
                control, training_data, collation, model.count_fits(grid), stream
            )
        scored_splits = _prepare_splits(splits)
        predictions, differences = _predict_candidates(
            model, training_data, grid, scored_splits, control, n_jobs
        )
        metrics = _compute_metrics(predictions, model.name, scored_splits, control)
        metric = _resolve_metric(metric, metrics)
        maximize = metric not in _MINIMIZED_METRICS if maximize is None else bool(maximize)
        best_index = _select_candidate(model, grid, metrics, metric, maximize, control, len(splits))
        standardized, standardization = training_data.apply_pre_process()
        final_model = model.fit(standardized, grid[best_index])
    if fit_warnings := model.get_fit_warnings(final_model):
        warn(f"The final model {' and '.join(fit_warnings)}.")
    call = TrainCall(
        design, training_data, model, given_grid is None, tune_length, control, state, final_seed
    )
    for difference in differences:
        warn(f"The result can differ from caret's. {difference}")
    saved = {index: predictions[index] for index in _list_saved_candidates(control, len(grid), best_index)}
    return TrainResult(
        call,
        splits,
        grid,
        tuple(metrics),
        make_read_only(np.array(list(metrics.values()))),
        saved,
        metric,
        maximize,
        best_index,
        standardization,
        final_model,
        tuple(differences),
    )


def _resolve_data_arguments(form: Any, data: Any, x: Any, y: Any) -> tuple[str, Any]:
    if isinstance(form, str) and data is not None and x is None and y is None:
        return form, data
    predictors, outcomes = (
        [item for item in (form, x) if item is not None],
        [item for item in (data, y) if item is not None],
    )
    if isinstance(form, str) or len(predictors) != 1 or len(outcomes) != 1:
        raise InputError('train takes a formula and data, as in train("y ~ .", data), or else x and y.')
    return f"{OUTCOME_NAME} ~ .", combine_x_and_y(predictors[0], outcomes[0])


def _draw_resamples(
    control: TrainControl, data: TrainingData, collation: str, fit_count: int, stream: RRandom
) -> tuple[Splits, int]:
    """Draw the resamples and the final seed, and leave `stream` as caret does.

    caret draws the resamples from a private stream, then a distinct seed for each fit, and ends by seeding
    the stream for the final fit.
    """
    if len(data.y) < 2:
        raise DataError("The data has 1 complete row, and resampling needs at least 2.")
    private_seed = int(stream.draw_indices(_MAX_PRIVATE_SEED, 1)[0]) + 1
    splits = control.draw_splits(data.outcome, collation, RRandom(private_seed, stream.sample_kind))
    final_seed = control.final_seed
    if final_seed is None:
        # caret stops where it needs more seeds than exist.
        seed_count = min(len(splits) * fit_count + 1, _MAX_FIT_SEED)
        final_seed = int(stream.draw_indices(_MAX_FIT_SEED, seed_count)[-1]) + 1
    stream.set_seed(final_seed)
    return splits, final_seed


def _prepare_splits(splits: Splits) -> Splits:
    """Drop the resamples without test rows, whose metrics are undefined."""
    normalized = normalize_splits(splits)
    # The order of given training indices decides k-NN ties, so unsorted ones stay as they are.
    if normalized.trains is None and any((np.diff(train) < 0).any() for train in splits.trains or ()):
        return splits.select(splits.sizes > 0)
    return normalized


def _predict_candidates(
    model: Method[Any],
    data: TrainingData,
    grid: Grid,
    splits: Splits,
    control: TrainControl,
    n_jobs: int | None,
) -> tuple[list[ResamplePredictions], Sequence[str]]:
    limits.check_memory(
        float(len(splits.rows)) * len(grid) * (1 + len(data.levels or ())),
        f"Predicting {len(splits.rows):,} test rows with {len(grid):,} candidates",
        "Use fewer resamples or a smaller grid.",
    )
    starts = splits.starts[[0, -1]] if control.pools_predictions else splits.starts
    observed, predictions = data.y[splits.rows], []
    all_outputs, differences = model.predict_resamples(data, grid, splits, n_jobs)
    for outputs in all_outputs:
        values, probabilities = model.decode(outputs)
        if control.class_probs and data.levels is not None and probabilities is None:
            raise InputError(f"class_probs=True needs predict_proba, which {model.name} does not have.")
        kept_probabilities = probabilities if control.class_probs else None
        predictions.append(ResamplePredictions(observed, values, starts, data.levels, kept_probabilities))
    return predictions, differences


def _compute_metrics(
    predictions: Sequence[ResamplePredictions], method_name: str, splits: Splits, control: TrainControl
) -> Metrics:
    """Return each metric as a matrix of candidates by resamples."""
    rows = [evaluate_summary(control.summary_function, own, splits.rows, method_name) for own in predictions]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _resolve_metric(metric: str | None, metrics: Metrics) -> str:
    default = next((name for name in ("RMSE", "Accuracy") if name in metrics), next(iter(metrics)))
    if metric is None or (isinstance(metric, str) and metric in metrics):
        return metric or default
    advice = " Pass class_probs=True and summary_function=two_class_summary to train_control."
    warn(
        f"metric={metric!r} is not among the summary function's metrics ({format_list(metrics)}), so "
        f"{default} is used, as in caret.{advice if metric == 'ROC' else ''}"
    )
    return default


def _select_candidate(
    model: Method[Any],
    grid: Grid,
    metrics: Metrics,
    metric: str,
    maximize: bool,
    control: TrainControl,
    resample_count: int,
) -> int:
    order = sorted(range(len(grid)), key=lambda index: model.get_complexity(grid[index]))
    means, deviations = summarize_resamples(metrics[metric][order])
    if np.isnan(means).all():
        raise FitError(
            f"metric={metric!r} is undefined in every resample, as it is where a test set has one row or one "
            'class. Use fewer folds, another metric or method="LOOCV", which pools the predictions.'
        )
    if control.selection_function == "tolerance":
        return order[selection_rules.select_within_tolerance(means, maximize)]
    if control.selection_function == "best" or len(grid) == 1:
        return order[selection_rules.select_best(means, maximize)]
    if np.isnan(deviations[selection_rules.select_best(means, maximize)]):
        raise FitError(f'selection_function="oneSE" needs metric={metric!r} in at least 2 resamples.')
    return order[selection_rules.select_within_one_se(means, deviations, resample_count, maximize)]


def _list_saved_candidates(control: TrainControl, candidate_count: int, best_index: int) -> Iterable[int]:
    if control.save_predictions == "final":
        return [best_index]
    # caret always keeps pooled predictions.
    return range(candidate_count) if control.save_predictions == "all" or control.pools_predictions else ()

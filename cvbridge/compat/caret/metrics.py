"""caret's performance metrics, computed for all resamples of one candidate model at once.

A metric that is undefined in a resample is NaN, as it is NA in caret.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvbridge.core.arrays import Bools, Floats, Ints

type Metrics = dict[str, Floats]
"""For each metric's name, its value in each resample."""

_ROUNDING_ERROR = 1e-12
"""Predictions closer than this, relatively, are equal: BLAS can round identical rows differently."""
_MIN_PROBABILITY = 1e-15


@dataclass(frozen=True, eq=False)
class ResamplePredictions:
    """One candidate's predictions. Resample j has the entries from `starts[j]` to `starts[j + 1]`."""

    observed: Floats
    """Numbers, or class codes from 0."""
    predicted: Floats
    starts: Ints
    levels: tuple[str, ...] | None = None
    """The class labels. None for regression."""
    probabilities: Floats | None = None
    """A column for each class."""

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def sum_by_resample(self, values: Floats | Bools) -> Floats:
        return np.add.reduceat(values, self.starts[:-1], dtype=float)

    def average_by_resample(self, values: Floats | Bools) -> Floats:
        return self.sum_by_resample(values) / self.sizes

    def center_by_resample(self, values: Floats) -> Floats:
        return values - self.average_by_resample(values).repeat(self.sizes)


@np.errstate(invalid="ignore", divide="ignore")
def compute_default_metrics(data: ResamplePredictions) -> Metrics:
    """Return RMSE, Rsquared and MAE for regression, or Accuracy and Kappa for classification."""
    if data.levels is not None:
        return _compute_agreement(data, len(data.levels))
    errors = data.predicted - data.observed
    return {
        "RMSE": np.sqrt(data.average_by_resample(errors * errors)),
        "Rsquared": _compute_squared_correlation(data),
        "MAE": data.average_by_resample(np.abs(errors)),
    }


def _find_constant_resamples(values: Floats, starts: Ints, tolerance: float) -> Bools:
    low, high = np.minimum.reduceat(values, starts[:-1]), np.maximum.reduceat(values, starts[:-1])
    return high - low <= tolerance * np.abs(high)


def _compute_squared_correlation(data: ResamplePredictions) -> Floats:
    predicted, observed = data.center_by_resample(data.predicted), data.center_by_resample(data.observed)
    covariance = data.sum_by_resample(predicted * observed)
    squared = covariance / data.sum_by_resample(predicted**2) * covariance / data.sum_by_resample(observed**2)
    squared[_find_constant_resamples(data.predicted, data.starts, _ROUNDING_ERROR)] = np.nan
    squared[_find_constant_resamples(data.observed, data.starts, 0.0)] = np.nan
    return np.minimum(squared, 1.0)


def _compute_agreement(data: ResamplePredictions, class_count: int) -> Metrics:
    """Kappa = (accuracy - chance) / (1 - chance), where chance sums the margins' products (Cohen, 1960)."""
    accuracy = data.average_by_resample(data.predicted == data.observed)
    expected_accuracy = np.zeros(len(accuracy))
    for code in range(class_count):
        predicted_share = data.average_by_resample(data.predicted == code)
        expected_accuracy += predicted_share * data.average_by_resample(data.observed == code)
    return {"Accuracy": accuracy, "Kappa": (accuracy - expected_accuracy) / (1 - expected_accuracy)}


@np.errstate(invalid="ignore", divide="ignore")
def compute_two_class_metrics(data: ResamplePredictions) -> Metrics:
    """Return ROC, Sens and Spec, with the first class as the event.

    ROC = (rank_sum - event_count (event_count + 1) / 2) / (event_count other_count), where rank_sum adds the
    events' midranks by the first class's probability (Hanley and McNeil, 1982).
    """
    assert data.probabilities is not None
    is_event, is_correct = data.observed == 0, data.predicted == data.observed
    event_count = data.sum_by_resample(is_event)
    other_count = data.sizes - event_count
    rank_sum = data.sum_by_resample(np.where(is_event, _compute_midranks(data, data.probabilities[:, 0]), 0))
    return {
        "ROC": (rank_sum - event_count * (event_count + 1) / 2) / (event_count * other_count),
        "Sens": data.sum_by_resample(is_correct & is_event) / event_count,
        "Spec": data.sum_by_resample(is_correct & ~is_event) / other_count,
    }


def _compute_midranks(data: ResamplePredictions, probabilities: Floats) -> Floats:
    """Rank from 1 within each resample. Tied probabilities share their mean rank."""
    resample_starts = data.starts[:-1].repeat(data.sizes)
    order = np.lexsort((probabilities, resample_starts))
    ordered = probabilities[order]
    starts_tie = np.diff(ordered, prepend=-1.0) > _ROUNDING_ERROR * np.minimum(ordered, 1 - ordered)
    starts_tie[data.starts[:-1]] = True
    tie_starts = starts_tie.nonzero()[0]
    tie_sizes = np.diff(tie_starts, append=len(order))
    ranks = np.empty(len(order))
    ranks[order] = (tie_starts + (tie_sizes + 1) / 2).repeat(tie_sizes) - resample_starts
    return ranks


def compute_log_loss(data: ResamplePredictions) -> Metrics:
    """Return logLoss, the mean of -log(probability of the observed class), clipped as caret clips it."""
    assert data.probabilities is not None
    likelihoods = data.probabilities[np.arange(len(data.observed)), data.observed.astype(np.int64)]
    return {
        "logLoss": data.average_by_resample(-np.log(likelihoods.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)))
    }


@np.errstate(invalid="ignore", divide="ignore")
def summarize_resamples(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and standard deviation along the last axis, without the NaN entries."""
    is_defined = ~np.isnan(values)
    counts = is_defined.sum(axis=-1)
    # R sums in extended precision, which decides whether two candidates' mean accuracies tie.
    means = (values.sum(axis=-1, dtype=np.longdouble, where=is_defined) / counts).astype(float)
    squares = ((values - means[..., None]) ** 2).sum(axis=-1, where=is_defined)
    return means, np.where(counts > 1, np.sqrt(squares / (counts - 1)), np.nan)

"""The one engine: out-of-fold predictions for a learner and its splits."""

from functools import partial

import numpy as np

from cvbridge.core import parallel
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import DataError, FitError, InputError, RError, format_count
from cvbridge.formula.prediction import NewLevelError
from cvbridge.resampling.learner import Learner
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.splits import Splits

_MAX_TASKS = 100


def predict_out_of_fold(
    learner: Learner,
    splits: Splits,
    score: Score | None = None,
    *,
    n_jobs: int | None = None,
    fast: bool = True,
    quiet: bool = False,
) -> OutOfFold:
    """Predict each split's test rows from its training rows, and `score` that model on all the rows.

    Splits that the learner's fast path leaves pending are refitted. `fast=False` refits every split. Unless
    `quiet`, one warning summarises the warnings of all fits. No test set may be empty.
    """
    parallel.validate_n_jobs(n_jobs)
    output_shape = () if learner.outputs is None else (learner.outputs,)
    predictions = np.empty((len(splits.rows), *output_shape))
    all_rows_scores = np.full((len(splits), *output_shape), np.nan)
    out_of_fold = OutOfFold(splits, score, predictions, all_rows_scores, np.ones(len(splits), bool))
    if fast and (fast_path := vars(type(learner)).get("fill_out_of_fold")):
        with np.errstate(all="ignore"):
            fast_path(learner, out_of_fold)
    if len(pending := out_of_fold.pending.nonzero()[0]):
        tasks = np.array_split(pending, min(len(pending), _MAX_TASKS))
        results = parallel.map_parallel(
            partial(_refit_splits, learner, splits, score), tasks, "Refitting", n_jobs
        )
        for task, refits in zip(tasks, results, strict=True):
            for split, refit in zip(task.tolist(), refits, strict=True):
                out_of_fold.record_split(split, *refit)
    make_read_only(predictions)
    make_read_only(all_rows_scores)
    if not quiet:
        out_of_fold.warn()
    return out_of_fold


def _refit_splits(
    learner: Learner, splits: Splits, score: Score | None, task: Ints
) -> list[tuple[Floats, float, tuple[str, ...]]]:
    results = []
    for split in task.tolist():
        try:
            test_predictions, all_predictions, fit_warnings = learner.predict_fold(
                splits.get_train_indices(split), splits.get_test_indices(split), score is not None
            )
        except NewLevelError as error:
            raise DataError(_describe_new_level(error, splits, split)) from None
        except (InputError, RError) as error:
            raise type(error)(
                f"The model cannot be fitted without {splits.describe_split(split)}.\n{error}"
            ) from None
        if np.isnan(test_predictions).any():
            raise FitError(
                f"The model fitted without {splits.describe_split(split)} cannot predict some row of it. "
                "Look for a link that leaves its range there, or a term that is undefined for that fold."
            )
        loss = np.nan if score is None or all_predictions is None else score.evaluate(all_predictions.T)
        results.append((test_predictions, loss, fit_warnings))
    return results


def _describe_new_level(error: NewLevelError, splits: Splits, split: int) -> str:
    location = "only in" if splits.trains is None else "in no training row of"
    return (
        f"{error.subject} has level {error.level!r} {location} {splits.describe_split(split)}, so the model "
        "fitted without that fold cannot predict it. Merge the level with another or drop its "
        f"{format_count(error.rows, 'row')}.{error.hint}"
    )

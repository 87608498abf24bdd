"""Choosing the fast path for a regression and its splits."""

from dataclasses import replace

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import Bools, Floats, Ints
from cvbridge.models.regression import least_squares_path
from cvbridge.models.regression.irls import solve_regression
from cvbridge.models.regression.problem import Problem
from cvbridge.resampling.out_of_fold import OutOfFold

MIN_DOWNDATED_GROUP_SIZE = 4


def fill_out_of_fold(problem: Problem, out_of_fold: OutOfFold) -> None:
    splits = out_of_fold.splits
    if problem.family.is_least_squares and splits.trains is None:
        with threads.use_thread_pool(splits.n, problem.rank):
            least_squares_path.fill_predictions(problem, out_of_fold)
    else:
        from cvbridge.models.regression import glm_path

        with threads.use_thread_pool(splits.n * len(splits), problem.rank):
            glm_path.fill_predictions(problem, out_of_fold)


def fill_by_solving(
    problem: Problem, kind: str, x: Floats, out_of_fold: OutOfFold, split_indices: Ints
) -> None:
    """Fit each split to its training rows of `x`. A split whose rank is not clearly full stays pending."""
    if problem.rank != x.shape[1]:
        return
    splits, offset, family = out_of_fold.splits, problem.offset, problem.family
    for split in split_indices.tolist():
        rows = splits.get_train_indices(split)
        training_x, training_offset = x.T.take(rows, 1).T, None if offset is None else offset[rows]
        solution = solve_regression(
            kind, training_x, problem.response.take(rows), training_offset, family, problem.control
        )
        eta = x.dot(solution.coefficients)
        mu = family.link_function.inverse(eta if offset is None else eta + offset)
        has_full_rank = solution.factorisation.rank == problem.rank
        if has_full_rank and solution.factorisation.margin > 2 and not np.isnan(mu).any():
            score = np.nan if out_of_fold.score is None else out_of_fold.score.evaluate(mu)
            out_of_fold.record_split(split, mu[splits.get_test_indices(split)], score, solution.fit_warnings)
            out_of_fold.pending[split] = False


def fill_group(problem: Problem, out_of_fold: OutOfFold, split_indices: Ints) -> None:
    """Fill in some splits, in increasing order, whose design `problem` has."""
    splits = out_of_fold.splits
    is_selected: Bools = np.zeros(len(splits), bool)
    is_selected[split_indices] = True
    positions = is_selected.repeat(splits.sizes)
    group = replace(
        out_of_fold,
        splits=splits.select(is_selected),
        predictions=out_of_fold.predictions[positions],
        all_rows_scores=out_of_fold.all_rows_scores[is_selected],
        pending=out_of_fold.pending[is_selected],
        fit_warnings={},
    )
    fill_out_of_fold(problem, group)
    out_of_fold.predictions[positions] = group.predictions
    out_of_fold.all_rows_scores[is_selected] = group.all_rows_scores
    out_of_fold.pending[is_selected] = group.pending
    for message, indices in group.fit_warnings.items():
        out_of_fold.record_warning(message, split_indices[indices])

"""`best_subsets`: the best columns of each size, as `leaps::regsubsets` finds them, and the best size."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from cvbridge.compat.leaps.column_subset import ColumnSubset, fit_column_subset
from cvbridge.compat.leaps.learner import SubsetLearner
from cvbridge.compat.leaps.request import SearchRequest, compute_rss_floor, has_residual_variance
from cvbridge.compat.leaps.search import METHODS, SubsetFits
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_choice, validate_integer
from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.core.errors import InputError
from cvbridge.core.results import Display
from cvbridge.inference.selection.choice import Choice, Scores, validate_criterion
from cvbridge.inference.selection.curve import RiskCurve, as_directed_loss
from cvbridge.inference.selection.outer import draw_outer_splits, estimate_outer_risk, restrict_splits
from cvbridge.inference.selection.shared_rows import refit_on_rows
from cvbridge.models.fit import DataLike, Fit, ModelLike, as_fit, require_single_response
from cvbridge.models.regression.api import lm
from cvbridge.models.regression.fit import Regression
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import FoldsLike, RowValues, as_splits
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.losses import Loss, LossLike
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream

CRITERIA = ("cv", "aic", "bic", "cp", "adj_r2")
_PRINTED_COLUMNS = ("cv", "se", "train", "adj_r2", "cp", "bic")


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Choice):
    """The result of `best_subsets`.

    Attributes
    ----------
    table : DataFrame
        A row for each size: its cross-validated risk, training loss, and the statistics of leaps.
    which : DataFrame
        Whether each size's subset includes each column.
    chosen : int
        The chosen size.
    best : Regression
        The fit to the chosen subset. `model(size)` gives that of any size.
    choices : dict
        The size that each available criterion chooses.
    folds : ndarray or None
        Each row's fold label.
    fold_losses : DataFrame
        The loss of each size in each fold.
    outer : OuterRisk or None
        The outer cross-validation, if `outer` was given.

    Examples
    --------
    >>> d = {"a": [1, 2, 3, 4, 5, 6], "b": [1, 0, 0, 1, 1, 0], "y": [2.1, 3.9, 6.2, 7.9, 10.1, 11.8]}
    >>> best_subsets("y ~ .", d, "loo").which.loc[1].tolist()
    [True, True, False]
    """

    fit: Regression
    """With every column."""
    method: str
    subset_fits: SubsetFits
    request: SearchRequest
    forced: tuple[str, ...]
    """The columns that every subset includes, with the intercept."""

    @property
    def which(self) -> pd.DataFrame:
        """Whether each size's subset holds each column."""
        return pd.DataFrame(self.subset_fits.included, self.labels, self.fit.design.layout.names, copy=True)

    def model(self, size: int) -> Regression:
        """Return the fit to the best subset of one size.

        Parameters
        ----------
        size : int
            The number of columns, without the intercept.
        """
        first = int(self.labels[0])
        row = validate_integer(size, "size", first, int(self.labels[-1])) - first
        return fit_column_subset(self.fit, self.subset_fits.included[row].nonzero()[0])

    @cached_property
    def best(self) -> Regression:
        return self.model(self.chosen)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the training and cross-validated errors against the model size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.selection import plot_sizes

        return plot_sizes(self._build_plot_data(), ax)

    def _get_column_names(self, row: int) -> list[str]:
        first = int(self.fit.design.spec.terms.intercept)
        names = self.fit.design.layout.names
        return [names[column] for column in self.subset_fits.included[row].nonzero()[0] if column >= first]

    def to_frame(self) -> pd.DataFrame:
        """The whole table, of which the result prints the main columns."""
        return self.table

    def _build_display(self) -> Display:
        table = self.table
        shown = [name for name in table if name in (*_PRINTED_COLUMNS, self.criterion)]
        chosen = f"size {self.chosen} ({', '.join(self._get_column_names(self.position)) or 'no column'})"
        title = f"Best subsets of {self.fit.formula}, by {self.method} search"
        return Display(title, table[shown], self._format_notes(chosen, len(self.fit.y)))

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "formula": self.fit.formula,
            "method": self.method,
            "n": len(self.fit.y),
            "best": self._get_column_names(self.position),
            "subsets": {size: self._get_column_names(row) for row, size in enumerate(self.labels)},
            **super()._get_fields(),
        }


def best_subsets(
    formula: str | ModelLike,
    data: DataLike | None = None,
    folds: FoldsLike | None = 10,
    criterion: str = "cv",
    *,
    method: str = "exhaustive",
    min_size: int = 1,
    max_size: int | None = None,
    force_in: str | Iterable[str] = (),
    loss: LossLike = "mse",
    rule: str = "min",
    outer: FoldsLike | bool | None = None,
    larger_is_better: bool = False,
    weights: RowValues | None = None,
    env: Mapping[str, Any] | None = None,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> BestSubsets:
    """Find the design's best columns of each size by least squares, and choose a size.

    In R this is `leaps::regsubsets`, repeated on the training rows of each fold. A size counts the columns
    besides the intercept, including those of `force_in`.

    Parameters
    ----------
    formula : str or fitted model
        The model with every candidate column: a formula, or a least-squares fit.
    data : data frame or dict, optional
        The rows. For a fit, the default is its own.
    folds : int, str, array_like, Folds or None, default 10
        As in `cross_validate`. None skips cross-validation.
    criterion : {"cv", "aic", "bic", "cp", "adj_r2"}, default "cv"
        The column of the table that chooses the size.
    method : {"exhaustive", "forward", "backward"}, default "exhaustive"
        The search algorithm.
    min_size : int, default 1
        The smallest size. 0 includes the model with only the intercept.
    max_size : int, optional
        The largest size. The default is the largest that leaves a residual degree of freedom.
    force_in : str or iterable of str, default ()
        Columns or terms that every subset includes.
    loss : str or callable, default "mse"
        The loss that scores the sizes. The search always minimises the residual sum of squares.
    rule : {"min", "one_se", "one_se_paired"}, default "min"
        Choose the best risk, or the smallest size within one standard error of it.
    outer : bool, int, str, array_like or Folds, optional
        Folds around the whole selection, to estimate its risk. True reuses `folds`.
    larger_is_better : bool, default False
        Whether a function given as `loss` is to be maximised.
    weights : str or array_like, optional
        As in `lm`. Only with a formula.
    env : dict, optional
        As in `lm`. Only with a formula.
    rng : RRandom, optional
        The stream that draws the folds. The default is the global stream.
    n_jobs : int, optional
        The number of joblib workers.

    Returns
    -------
    BestSubsets
        With `table`, `which`, `best`, `chosen`, `choices`, `outer`, `model(size)` and `plot()`.

    Raises
    ------
    InputError
        If the model is not least squares, or a requested size leaves no residual degrees of freedom.
    LimitError
        If an exhaustive search would take more than about five minutes.

    Examples
    --------
    >>> d = {"a": [1, 2, 3, 4, 5, 6], "b": [1, 0, 0, 1, 1, 0], "y": [2.1, 3.9, 6.2, 7.9, 10.1, 11.8]}
    >>> best_subsets("y ~ .", d, "loo").best.formula
    'y ~ a'
    """
    validate_criterion(criterion, CRITERIA, rule, folds)
    request = SearchRequest.from_arguments(
        validate_choice(method, "method", METHODS), min_size, max_size, force_in
    )
    parallel.validate_n_jobs(n_jobs)
    fit = _fit_full_model(formula, data, weights, env)
    score = Score(as_directed_loss(loss, fit, larger_is_better), fit.y)
    with resolve_stream(rng).restore_on_error():
        splits = None if folds is None else as_splits(folds, fit, rng, score.loss)
        outer_splits = draw_outer_splits(outer, fit, splits, rng, score.loss)
        learner = replace(request.build_learner(fit, splits, criterion), n_jobs=n_jobs)
        request.check_cost(learner, splits, outer_splits, criterion)
        subset_fits, scores = _score_sizes(learner, splits, score.loss, quiet=False)
        position, outer_risk = scores.choose(criterion, rule), None
        if outer_splits is not None:
            curve = scores.curve or _cross_validate_sizes(learner, outer_splits, score, quiet=True)
            inner = splits if criterion == "cv" else None
            procedure = partial(_select_on_training_fold, request, fit, inner, score.loss, criterion, rule)
            outer_risk = estimate_outer_risk(
                procedure, fit, outer_splits, score, curve.risk[position], n_jobs
            )
    sizes = pd.Index(learner.sizes, name="size")
    return BestSubsets(
        scores,
        sizes,
        criterion,
        rule,
        position,
        outer_risk,
        fit,
        method,
        subset_fits,
        request,
        learner.forced,
    )


def is_searchable(fit: Fit) -> TypeGuard[Regression]:
    return isinstance(fit, Regression) and fit.family.is_least_squares and not isinstance(fit, ColumnSubset)


def _fit_full_model(formula: Any, data: Any, weights: Any, env: Mapping[str, Any] | None) -> Regression:
    if isinstance(formula, str):
        fit, data = as_fit(lm(formula, data, weights=weights, env=env)), None
    elif weights is not None or env is not None:
        raise InputError(
            "weights and env must be None if formula is a fitted model. Pass them to lm instead."
        )
    else:
        fit = as_fit(formula, "If it is not text, formula")
    if not is_searchable(fit):
        raise InputError(
            f"formula must be a least-squares model with whole terms, not {fit.description}. For a GLM, use "
            "step."
        )
    require_single_response(fit)
    return fit.prepare_for_validation(data)


def _cross_validate_sizes(learner: SubsetLearner, splits: Splits, score: Score, *, quiet: bool) -> RiskCurve:
    out_of_fold = predict_out_of_fold(learner, splits, n_jobs=learner.n_jobs, quiet=quiet)
    return RiskCurve(score, out_of_fold, np.array(learner.sizes))


def _score_sizes(
    learner: SubsetLearner, splits: Splits | None, loss: Loss, *, quiet: bool
) -> tuple[SubsetFits, Scores]:
    fit = learner.fit
    score = Score(loss, fit.y)
    curve = None if splits is None else _cross_validate_sizes(learner, splits, score, quiet=quiet)
    subset_fits = learner.search_fit(fit)
    offset = 0 if fit.design.offset is None else fit.design.offset
    train = [
        score.evaluate(subset_fits.coef[block] @ fit.design.x.T + offset)
        for block in iter_blocks(len(subset_fits.coef), len(fit.y))
    ]
    columns = {"train": np.concatenate(train), **_compute_statistics(fit, subset_fits)}
    return subset_fits, Scores(loss, np.array(learner.sizes), curve, columns)


def _compute_statistics(fit: Regression, subset_fits: SubsetFits) -> dict[str, Floats]:
    """The statistics of leaps. With k coefficients, and RSS_0 that of the intercept alone:

    BIC = n log(RSS / RSS_0) + k log n, AIC likewise with 2k, and Cp = RSS / s^2 + 2k - n, where s^2 is the
    residual variance with every column.
    """
    n, k = fit.nobs, subset_fits.included.sum(axis=1)
    rss = np.where(subset_fits.rss > compute_rss_floor(fit), subset_fits.rss, 0)
    with np.errstate(all="ignore"):
        relative_rss = rss / fit.null_deviance
        statistics = {
            "rss": rss,
            "r2": 1 - relative_rss,
            "adj_r2": 1 - relative_rss * (n - fit.design.spec.terms.intercept) / (n - k),
            "aic": n * np.log(relative_rss) + 2 * k,
            "bic": n * np.log(relative_rss) + math.log(n) * k,
        }
    if has_residual_variance(fit):
        statistics["cp"] = rss / (fit.deviance / fit.df_residual) + 2 * k - n
    return statistics


def _select_on_training_fold(
    request: SearchRequest,
    fit: Regression,
    splits: Splits | None,
    loss: Loss,
    criterion: str,
    rule: str,
    train: Ints,
    test: Ints,
) -> FoldPredictions:
    """Repeat the search and the choice of size on the rows `train`, and predict the rows `test`."""
    trained, inner = refit_on_rows(fit, train), splits and restrict_splits(splits, train)
    subset_fits, scores = _score_sizes(
        request.build_learner(trained, inner, criterion), inner, loss, quiet=True
    )
    x, offset = trained.build_model_matrix(fit.design.frame.take(test))
    return FoldPredictions(
        x @ subset_fits.coef[scores.choose(criterion, rule)] + (0 if offset is None else offset), None
    )

"""`select`: the cross-validation selector (Dudoit and van der Laan, 2003) and information criteria."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cvbridge.core import parallel
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError, format_count, format_list, warn
from cvbridge.core.results import Display
from cvbridge.inference.risk import Risk
from cvbridge.inference.selection.candidates import (
    CRITERION_REQUIREMENTS,
    compute_information_criteria,
    label_candidates,
)
from cvbridge.inference.selection.choice import Choice, Scores, validate_criterion
from cvbridge.inference.selection.curve import RiskCurve, as_directed_loss
from cvbridge.inference.selection.outer import draw_outer_splits, estimate_outer_risk, restrict_splits
from cvbridge.inference.selection.shared_rows import refit_on_rows, refit_on_shared_rows
from cvbridge.inference.true_risk import compute_true_risks
from cvbridge.inference.truth import TruthLike
from cvbridge.models.fit import DataLike, Fit, ModelLike
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import FoldsLike, as_splits
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.losses import Loss, LossLike
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream

CRITERIA = ("cv", "aic", "bic", "cp", "oracle")


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Choice):
    """The result of `select`.

    Attributes
    ----------
    table : DataFrame
        A row for each candidate: its cross-validated risk, paired comparison, size and information criteria.
    best : Fit
        The chosen model.
    chosen : str
        Its label.
    choices : dict
        The label that each available criterion chooses.
    fits : tuple of Fit
        The candidates, fitted to their common rows.
    folds : ndarray or None
        Each row's fold label.
    fold_losses : DataFrame
        The loss of each candidate in each fold.
    oracle : Fit or None
        The candidate with the best true risk, if `truth` was given.
    outer : OuterRisk or None
        The outer cross-validation, if `outer` was given.

    Examples
    --------
    >>> import cvbridge as cb
    >>> d = {"x": [1, 2, 3, 4, 5], "y": [2, 5, 5, 8, 11]}
    >>> cb.select({"mean": cb.lm("y ~ 1", d), "line": cb.lm("y ~ x", d)}, None, "bic").choices
    {'aic': 'line', 'bic': 'line', 'cp': 'line'}
    """

    fits: tuple[Fit, ...]
    true_risks: tuple[Risk, ...]
    """Each candidate's true risk. Empty unless `truth` was given."""

    @property
    def best(self) -> Fit:
        return self.fits[self.position]

    @property
    def oracle(self) -> Fit | None:
        """The candidate with the best true risk, if the truth was given."""
        return self.fits[self.scores.choose("oracle")] if "oracle" in self.scores.columns else None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each candidate's score, with its standard error.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.selection import plot_candidates

        return plot_candidates(self._build_plot_data(), ax)

    def _build_display(self) -> Display:
        title = f"Selection among {format_count(len(self.fits), 'model')}"
        return Display(title, self.table, self._format_notes(self.chosen, len(self.best.y)))

    def _get_fields(self) -> Mapping[str, Any]:
        return {"best": self.best.description, "n": len(self.best.y), **super()._get_fields()}


def select(
    candidates: Iterable[ModelLike] | Mapping[str, ModelLike],
    folds: FoldsLike | None = 10,
    criterion: str = "cv",
    *,
    loss: LossLike = "mse",
    rule: str = "min",
    data: DataLike | None = None,
    truth: TruthLike | None = None,
    outer: FoldsLike | bool | None = None,
    larger_is_better: bool = False,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> Selection:
    """Choose among fitted models, scoring all of them on the same rows and the same folds.

    In R this is `AIC`, `BIC`, and a loop that refits each model on shared folds.

    Parameters
    ----------
    candidates : list or dict of fitted models
        The models, of any type, with the same response. The keys of a dict are their labels.
    folds : int, str, array_like, Folds or None, default 10
        As in `cross_validate`. None skips cross-validation.
    criterion : {"cv", "aic", "bic", "cp", "oracle"}, default "cv"
        The column of the table that chooses. "oracle" requires `truth`.
    loss : str or callable, default "mse"
        A built-in loss, or a function of (y, yhat).
    rule : {"min", "one_se", "one_se_paired"}, default "min"
        Choose the best risk, or the smallest model within one standard error of it.
    data : data frame or dict, optional
        Rows on which to refit and score every candidate. The default is their common rows.
    truth : LinearTruth or callable, optional
        The true distribution, as in `true_risk`. It adds the column "oracle".
    outer : bool, int, str, array_like or Folds, optional
        Folds around the whole selection, to estimate its risk. True reuses `folds`.
    larger_is_better : bool, default False
        Whether a function given as `loss` is to be maximised.
    rng : RRandom, optional
        The stream that draws the folds. The default is the global stream.
    n_jobs : int, optional
        The number of joblib workers for refits.

    Returns
    -------
    Selection
        With `table`, `best`, `chosen`, `choices`, `outer` and `plot()`.

    Raises
    ------
    InputError
        If `criterion` is undefined for these candidates, or `rule` needs a standard error that is undefined.
    DataError
        If the candidates have different responses, or fewer than 2 common rows.

    Examples
    --------
    >>> from cvbridge import lm
    >>> d = {"x": [1, 2, 3, 4, 5], "y": [2, 5, 5, 8, 11]}
    >>> select([lm("y ~ 1", d), lm("y ~ x", d)], "loo").chosen
    'y ~ x'
    """
    validate_criterion(criterion, CRITERIA, rule, folds)
    parallel.validate_n_jobs(n_jobs)
    if criterion == "oracle" and (truth is None or outer is not None):
        raise InputError("criterion='oracle' needs truth=, and cannot be combined with outer=.")
    labelled = label_candidates(candidates)
    fits = dict(zip(labelled, refit_on_shared_rows(labelled, data), strict=True))
    models = tuple(fits.values())
    score = Score(_resolve_shared_loss(loss, models, larger_is_better), models[0].y)
    with resolve_stream(rng).restore_on_error():
        splits = None if folds is None else as_splits(folds, models[0], rng, score.loss)
        outer_splits = draw_outer_splits(outer, models[0], splits, rng, score.loss)
        scores = _score_candidates(fits, splits, score.loss, criterion, n_jobs, quiet=False)
        true_risks: tuple[Risk, ...] = ()
        if truth is not None:
            true_risks = tuple(compute_true_risks(models, truth, score.loss, rng=rng))
            scores.columns["oracle"] = np.array(true_risks, float)
        position, outer_risk = scores.choose(criterion, rule), None
        if outer_splits is not None:
            curve = scores.curve or _cross_validate_candidates(
                fits, outer_splits, score, scores.complexity, n_jobs, quiet=True
            )
            procedure = partial(
                _select_on_training_fold,
                fits,
                splits if criterion == "cv" else None,
                score.loss,
                criterion,
                rule,
            )
            outer_risk = estimate_outer_risk(
                procedure, models[0], outer_splits, score, curve.risk[position], n_jobs
            )
    return Selection(
        scores, pd.Index(list(fits), name="model"), criterion, rule, position, outer_risk, models, true_risks
    )


def _resolve_shared_loss(loss: Any, fits: Sequence[Fit], larger_is_better: bool) -> Loss:
    chosen = as_directed_loss(loss, fits[0], larger_is_better)
    by_family = {(fit.family.variance, fit.family.theta) for fit in fits}
    if isinstance(loss, str) and loss == "deviance" and len(by_family) > 1:
        raise InputError(
            "The deviances of different families, or of different thetas, are on different scales. Use a "
            "loss that they share, such as 'mse', or a function."
        )
    return chosen


def _score_candidates(
    fits: Mapping[str, Fit],
    splits: Splits | None,
    loss: Loss,
    criterion: str,
    n_jobs: int | None,
    *,
    quiet: bool,
) -> Scores:
    models = list(fits.values())
    sizes: NDArray[Any] = np.array([model.complexity for model in models])
    columns = compute_information_criteria(models)
    if criterion in CRITERION_REQUIREMENTS and criterion not in columns:
        raise InputError(
            f"criterion={criterion!r} needs {CRITERION_REQUIREMENTS[criterion]}. Use criterion='cv'."
        )
    score = Score(loss, models[0].y)
    curve = (
        None
        if splits is None
        else _cross_validate_candidates(fits, splits, score, sizes, n_jobs, quiet=quiet)
    )
    return Scores(loss, sizes, curve, {"size": sizes, **columns})


def _cross_validate_candidates(
    fits: Mapping[str, Fit], splits: Splits, score: Score, sizes: Floats, n_jobs: int | None, *, quiet: bool
) -> RiskCurve:
    out_of_folds = {}
    for label, fit in parallel.show_progress(fits.items(), len(fits), "Candidates"):
        try:
            out_of_folds[label] = predict_out_of_fold(fit, splits, n_jobs=n_jobs, quiet=True)
        except InputError as error:
            raise type(error)(f"The candidate {label!r} cannot be cross-validated.\n{error}") from None
    results = list(out_of_folds.values())
    combined = replace(
        results[0],
        predictions=np.array([out_of_fold.predictions for out_of_fold in results]).T,
        fit_warnings={},
    )
    curve = RiskCurve(score, combined, sizes)
    if not quiet:
        for message in dict.fromkeys(
            message for out_of_fold in results for message in out_of_fold.fit_warnings
        ):
            labels = [
                label for label, out_of_fold in out_of_folds.items() if message in out_of_fold.fit_warnings
            ]
            affected_splits = {
                split for label in labels for split in out_of_folds[label].fit_warnings[message]
            }
            combined.record_warning(f"of {format_list(labels, 3)} {message}", list(affected_splits))
        combined.warn()
        undefined = [label for label, risk in zip(fits, curve.risk, strict=True) if not np.isfinite(risk)]
        if 0 < len(undefined) < len(fits):
            warn(
                f"The {score.loss.title} is not finite for {format_list(undefined)}, which it cannot choose."
            )
    return curve


def _select_on_training_fold(
    fits: Mapping[str, Fit],
    splits: Splits | None,
    loss: Loss,
    criterion: str,
    rule: str,
    train: Ints,
    test: Ints,
) -> FoldPredictions:
    """Repeat the selection on the rows `train`, and predict the rows `test` with the chosen model."""
    trained = {label: refit_on_rows(fit, train) for label, fit in fits.items()}
    scores = _score_candidates(
        trained, splits and restrict_splits(splits, train), loss, criterion, 1, quiet=True
    )
    return list(fits.values())[scores.choose(criterion, rule)].predict_fold(train, test, False)

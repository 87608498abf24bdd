"""`cross_validate`: the general estimator of risk, for any folds and any loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core.results import Display
from cvbridge.inference.validation import Validation
from cvbridge.models.estimator.learner import EstimatorLike, as_learner
from cvbridge.models.fit import DataLike, ModelLike
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import FoldsLike, as_splits
from cvbridge.resampling.losses import LossLike, as_loss
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.risks import compute_pooled_risk
from cvbridge.rng import RRandom, resolve_stream

_EAGER_CELLS = 2e8
"""The adjusted risk scores every fold's fit on every row. Above this count it is computed lazily."""


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Validation):
    """The result of `cross_validate`. It has the attributes of `Validation`.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ 1", {"y": [1, 2, 6]})
    >>> cb.cross_validate(fit, "loo").predictions.round(6).tolist()
    [4.0, 3.5, 1.5]
    """

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each split's own loss against the overall risk.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.validation import plot_split_losses

        losses = self.fold_table[self.loss.name].to_numpy()
        title = f"{self.fit.description}\n{self.splits.summary}"
        return plot_split_losses(losses, self.risk, self.se, self.loss.title, title, ax)

    def _get_estimates(self) -> dict[str, float | None]:
        adjusted = self.risk_adjusted if self.out_of_fold.score else None
        return {"risk": self.risk, "risk_adjusted": adjusted, "se": self.se}

    def _build_display(self) -> Display:
        table = pd.DataFrame(
            {k: v for k, v in self._get_estimates().items() if v is not None}, [self.loss.title]
        )
        return Display(f"Cross-validation of {self.fit.description}", table, (self.splits.summary,))

    def _get_fields(self) -> Mapping[str, Any]:
        return {**self._get_estimates(), **super()._get_fields()}


def cross_validate(
    fit: ModelLike | EstimatorLike,
    folds: FoldsLike = 10,
    loss: LossLike = "mse",
    *,
    data: DataLike | None = None,
    X: DataLike | ArrayLike | None = None,
    y: ArrayLike | None = None,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Estimate a model's risk from its held-out predictions, pooled within each repeat.

    In R this is a loop that refits the model without each fold, or ``cv::cv``.

    Parameters
    ----------
    fit : fitted model or estimator
        A model from a formula, or an object with scikit-learn's `fit` and `predict`.
    folds : int, str, array_like, Folds, Splits or splitter, default 10
        A number of balanced folds, "loo", a label for each row or the name of a column of labels, a `Folds`,
        drawn `Splits`, a scikit-learn splitter, or a list of (train, test) index pairs or of test indices.
    loss : str or callable, default "mse"
        "mse", "rmse", "mae", "r2", "deviance", "brier", "log_loss", "misclassification", "auc", or a function
        of (y, yhat). A function that returns a loss for each row gets a standard error. "auc" ranks
        predictions only within a split, so leave-one-out becomes leave-pair-out.
    data : data frame, optional
        The rows on which to validate a fitted model. By default, its own.
    X, y : array_like, optional
        An estimator's predictors and response.
    rng : RRandom, optional
        The stream for the folds. By default, the global one.
    n_jobs : int, optional
        The number of processes for refits, as in joblib.

    Returns
    -------
    CrossValidation

    Raises
    ------
    InputError
        If the folds or the loss do not suit the model, or some fold cannot be fitted or predicted.

    Examples
    --------
    >>> from cvbridge import lm
    >>> round(cross_validate(lm("y ~ 1", {"y": [1, 2, 6]}), "loo").risk, 6)
    10.5
    """
    learner = as_learner(fit, data, X, y)
    score = Score(as_loss(loss, learner), learner.y)
    with resolve_stream(rng).restore_on_error():
        splits = as_splits(folds, learner, rng, score.loss)
        eager = splits.n * len(splits) <= _EAGER_CELLS
        out_of_fold = predict_out_of_fold(learner, splits, score if eager else None, n_jobs=n_jobs)
        return CrossValidation(
            learner, score, out_of_fold, score.loss.require_defined(compute_pooled_risk(score, out_of_fold))
        )

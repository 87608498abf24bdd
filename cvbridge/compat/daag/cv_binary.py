"""`DAAG::CVbinary`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core.errors import InputError
from cvbridge.core.results import Display
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import Fit, ModelLike, as_fit
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import Folds
from cvbridge.resampling.losses import misclassification
from cvbridge.resampling.out_of_fold import Score
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False, repr=False)
class CvBinary(Validation):
    """The result of `cv_binary`. It also has the attributes of `Validation`, whose `risk` is 1 - `acc_cv`.

    Attributes
    ----------
    acc_cv, acc_internal : float
        The accuracy of the held-out predictions, and of the full fit on its own rows.
    cvhat, internal : pandas.Series
        The probabilities behind each.
    nfolds : int or None
        None if the folds were given.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.glm("y ~ 1", {"y": [1, 1, 0, 1] * 2}, "binomial")
    >>> cb.cv_binary(fit, [1] * 4 + [2] * 4).acc_internal
    0.75
    """

    fit: Fit
    nfolds: int | None

    @property
    def acc_cv(self) -> float:
        return 1 - self.risk

    @property
    def acc_internal(self) -> float:
        """The full fit's accuracy on its own rows."""
        return 1 - float(self.score.evaluate(self.fit.mu))

    @property
    def cvhat(self) -> Any:
        """The held-out probabilities."""
        return self.predictions

    @property
    def internal(self) -> Any:
        """The full fit's probabilities."""
        return self.fit.fitted

    def _build_display(self) -> Display:
        table = pd.DataFrame({"cross-validated": self.acc_cv, "internal": self.acc_internal}, ["accuracy"])
        return Display(f"cv_binary of {self.fit.description}", table, (self.splits.summary,))

    def _get_fields(self) -> Mapping[str, Any]:
        return {"acc_cv": self.acc_cv, "acc_internal": self.acc_internal, **super()._get_fields()}


def cv_binary(
    fit: ModelLike,
    rand: ArrayLike | None = None,
    nfolds: int = 10,
    *,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> CvBinary:
    """Estimate a binomial model's held-out accuracy as R's ``DAAG::CVbinary`` does.

    Parameters
    ----------
    fit : Fit
        A binomial model of a response with two classes.
    rand : array_like, optional
        A fold label for each row. By default the labels are drawn with replacement.
    nfolds : int, default 10
        The number of labels to draw from.
    rng : RRandom, optional
        The stream that draws them. The default is the global one.
    n_jobs : int, optional
        The number of processes for folds that need a refit. The default is 1.

    Returns
    -------
    CvBinary
        With `acc_cv`, `acc_internal`, `cvhat` and `internal`.

    Raises
    ------
    InputError
        If the model is not binomial, or a fold cannot be fitted or predicted.

    Examples
    --------
    >>> from cvbridge import glm
    >>> cv_binary(glm("y ~ 1", {"y": [1, 1, 0, 1] * 2}, "binomial"), [1] * 4 + [2] * 4).acc_cv
    0.75
    """
    model = as_fit(fit)
    if not model.family.is_binomial or (model.y % 1).any():
        raise InputError(
            'cv_binary needs a fit with family="binomial" and a response of two classes. Use cv_glm.'
        )
    model = model.prepare_for_validation()
    folds = Folds.daag_binary(nfolds) if rand is None else Folds.from_labels(rand)
    score = Score(misclassification(), model.y)
    with resolve_stream(rng).restore_on_error():
        out_of_fold = predict_out_of_fold(model, folds.draw_splits(model, rng), n_jobs=n_jobs)
    risk = float(score.loss.evaluate(model.y[out_of_fold.splits.rows], out_of_fold.predictions))
    return CvBinary(model, score, out_of_fold, risk, folds.k or None)

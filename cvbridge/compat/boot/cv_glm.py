"""`boot::cv.glm`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_number
from cvbridge.core.arrays import Floats, make_read_only
from cvbridge.core.errors import InputError, warn
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.core.results import Display
from cvbridge.data.frame import as_frame
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import DataLike, Fit, ModelLike, as_fit, require_single_response
from cvbridge.resampling import fold_rules
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import Folds
from cvbridge.resampling.losses import Loss, LossLike, as_loss
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.risks import compute_adjusted_risk, compute_pooled_risk
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False)
class _CostElement(HoldsFunctions):
    """One element of a cost function that returns `count` numbers."""

    function: Callable[[Floats, Floats], ArrayLike]
    index: int
    count: int

    def __call__(self, y: Floats, yhat: Floats) -> Any:
        costs = np.ravel(self.function(y, yhat))
        if len(costs) != self.count:
            raise InputError(
                f"cost returned {self.count} numbers for all rows, but {len(costs)} for a fold of {len(y)}."
            )
        return costs[self.index]


@dataclass(frozen=True, eq=False, repr=False)
class CvGlm(Validation):
    """The result of `cv_glm`. It also has the attributes of `Validation`, which concern the first cost.

    Attributes
    ----------
    delta : ndarray
        The raw and the adjusted estimate. For a cost of several numbers, all raw estimates come first.
    K : int
        The number of folds, after boot's adjustment.
    requested : int
        The number of folds before it.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"y": [1, 2, 6]}
    >>> result = cb.cv_glm(data, cb.glm("y ~ 1", data))
    >>> result.K, result.delta.round(4).tolist()
    (3, [10.5, 9.3333])
    """

    fit: Fit
    K: int
    requested: int
    training_risk: float
    other_costs: tuple[CvGlm, ...] = ()

    @cached_property
    def risk_adjusted(self) -> float:
        return float(
            compute_adjusted_risk(self.risk, self.training_risk, self.out_of_fold, is_pooled=self.is_pooled)
        )

    @property
    def delta(self) -> Floats:
        results = self, *self.other_costs
        return make_read_only(np.array([*(r.risk for r in results), *(r.risk_adjusted for r in results)]))

    @property
    def delta_names(self) -> list[str]:
        suffixes = (
            [f" {number}" for number in range(1, len(self.other_costs) + 2)] if self.other_costs else [""]
        )
        return [name + suffix for name in ("delta", "adjusted delta") for suffix in suffixes]

    @property
    def vector_cost(self) -> Callable[[Floats, Floats], ArrayLike] | None:
        """The cost function, if it returns several numbers."""
        return self.loss.function.function if isinstance(self.loss.function, _CostElement) else None

    @property
    def is_pooled(self) -> bool:
        """Whether the cost was evaluated once, on all held-out predictions."""
        return _needs_pooling(self.loss, self.splits)

    def _build_display(self) -> Display:
        titles = [result.loss.title for result in (self, *self.other_costs)]
        table = pd.DataFrame(self.delta.reshape(2, -1).T, titles, ["delta", "adjusted"])
        return Display(f"cv_glm of {self.fit.description}", table, (self.splits.summary,))

    def _get_fields(self) -> Mapping[str, Any]:
        return {"delta": self.delta, "K": self.K, **super()._get_fields()}


def cv_glm(
    data: DataLike,
    fit: ModelLike,
    cost: LossLike | None = None,
    K: int | None = None,
    *,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> CvGlm:
    """Cross-validate a model as R's ``boot::cv.glm`` does, with the same folds from the same stream.

    Parameters
    ----------
    data : DataFrame or mapping
        The rows to split. Incomplete rows, and rows outside the fit's `subset`, are left out.
    fit : Fit
        A model from `glm`, `lm` or another fitting function, or a statsmodels or rpy2 fit.
    cost : str or callable, optional
        A built-in loss, or a function of ``(y, yhat)`` that returns one number, one for each row, or a fixed
        number of costs. It is evaluated in each fold and averaged by fold size, except that "rmse" and "r2"
        are pooled in leave-one-out. The default is the mean squared error.
    K : int, optional
        The number of folds, which boot moves to the nearest ``round(n / j)``. The default is leave-one-out.
    rng : RRandom, optional
        The stream that draws the folds. The default is the global one.
    n_jobs : int, optional
        The number of processes for folds that need a refit. The default is 1.

    Returns
    -------
    CvGlm
        With `delta`, `K`, `folds`, `predictions` and `se`.

    Raises
    ------
    InputError
        If `K` is out of range, the cost is undefined in a fold, or a fold cannot be fitted or predicted.

    Examples
    --------
    >>> from cvbridge import glm
    >>> data = {"y": [1, 2, 6]}
    >>> cv_glm(data, glm("y ~ 1", data)).delta.round(4)
    array([10.5   ,  9.3333])
    """
    model = require_single_response(as_fit(fit))
    if isinstance(cost, int | float):
        raise InputError(f"The third argument is the cost, as in R. For {cost} folds, write K={cost}.")
    model = model.prepare_for_validation(as_frame(data))
    row_count, loss = len(model.y), as_loss(cost, model, "cost")
    if K is not None and not 1 < validate_number(K, "K") <= row_count:
        raise InputError(f"K must be from 2 to the number of complete rows, {row_count:,}, not {K:g}.")
    requested = max(2, row_count if K is None else round(K))
    fold_count = fold_rules.compute_boot_fold_count(row_count, requested)
    results: list[CvGlm] = []
    with resolve_stream(rng).restore_on_error():
        splits = Folds.boot(requested).draw_splits(model, rng)
        for element, training_risk in _split_vector_cost(loss, model):
            score = Score(element, model.y)
            out_of_fold = predict_out_of_fold(model, splits, score, n_jobs=n_jobs, quiet=bool(results))
            result = CvGlm(
                model,
                score,
                out_of_fold,
                _compute_risk(score, out_of_fold),
                fold_count,
                requested,
                training_risk,
            )
            if result.risk < np.inf:
                element.require_defined(result.risk_adjusted, "some fold's fit on all the rows")
            results.append(result)
    if has_zero_weight_successes(model):
        warn(
            "Rows of zero weight are scored against their labels. R's cv.glm scores them against 0, so "
            "its delta differs."
        )
    if results[0].is_pooled and loss.is_root_mean_square:
        warn(
            'cost="rmse" is pooled over the one-row folds. R\'s cv.glm averages it, which gives the mean '
            "absolute error."
        )
    return replace(results[0], other_costs=tuple(results[1:])) if results[1:] else results[0]


def has_zero_weight_successes(fit: Fit) -> bool:
    """R's glm stores a one-column binomial response of zero weight as 0, and cv.glm scores against that."""
    y, weights, trials = fit.response
    return fit.family.is_binomial and weights is not None and trials is None and bool(y[weights == 0].any())


def _split_vector_cost(loss: Loss, fit: Fit) -> list[tuple[Loss, float]]:
    """Pair each cost with its value for the full fit, calling a user's function once, as boot does."""
    costs = None if loss.built_in else np.ravel(loss.function(fit.y.copy(), fit.mu.copy()))
    if costs is None or costs.dtype.kind not in "fiub" or not costs.size:
        return [(loss, float(loss.evaluate(fit.y, fit.mu)))]
    if costs.size in (1, len(fit.y)):
        return [(loss, float(costs.mean()))]
    elements = (_CostElement(loss.function, index, costs.size) for index in range(costs.size))
    return [
        (Loss(loss.name, f"{loss.title}, value {element.index + 1}", element, False, False), float(cost))
        for element, cost in zip(elements, costs, strict=True)
    ]


def _needs_pooling(loss: Loss, splits: Splits) -> bool:
    """An AUC is not pooled, because it would rank the predictions of different fits."""
    return loss.built_in and not loss.casewise and not loss.is_pairwise and len(splits) == splits.n


def _compute_risk(score: Score, out_of_fold: OutOfFold) -> float:
    splits, loss = out_of_fold.splits, score.loss
    if loss.built_in and loss.casewise:
        return loss.require_defined(loss.evaluate(score.y[splits.rows], out_of_fold.predictions))
    if _needs_pooling(loss, splits):
        return loss.require_defined(compute_pooled_risk(score, out_of_fold))
    losses = loss.evaluate_by_split(score.y, out_of_fold.predictions, splits)
    first_undefined = int(np.argmax(np.isnan(losses)))
    advice = "cv_glm takes the cost in each fold. Use fewer folds, or use cross_validate."
    loss.require_defined(losses[first_undefined], splits.describe_split(first_undefined), advice)
    return float(splits.sizes.dot(losses)) / splits.n

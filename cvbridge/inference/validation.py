"""What every result of cross-validating one model shares."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import InputError
from cvbridge.core.results import Result
from cvbridge.inference import intervals
from cvbridge.inference.intervals import Interval, choose_default_method
from cvbridge.inference.nested import run_nested_cv
from cvbridge.inference.standard_error import compute_standard_error
from cvbridge.models.estimator.learner import Estimator
from cvbridge.models.fit import Fit
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.out_of_fold import OutOfFold, Score
from cvbridge.resampling.risks import compute_adjusted_risk
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """The base of every result of cross-validating one model.

    Attributes
    ----------
    risk : float
        The loss of the held-out predictions.
    risk_adjusted : float
        The risk, corrected for training on fewer than all rows.
    se : float or None
        Its casewise standard error, if the loss is a mean over cases.
    predictions : pandas.Series
        Each row's held-out prediction, or NaN. With repeats, a DataFrame with a column for each.
    folds : ndarray of int
        Each row's fold, from 1, or 0 if it was not held out. Repeats are columns.
    fold_table : pandas.DataFrame
        Each fold's size and its own loss.
    splits : Splits
        The training and test indices.
    random_seed : ndarray or None
        R's ``.Random.seed`` just before the folds were drawn.
    fit : Fit
        The model on the rows that were split.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ 1", {"y": [1, 2, 6]})
    >>> result = cb.cross_validate(fit, "loo")
    >>> round(result.risk, 6), result.folds.tolist()
    (10.5, [1, 2, 3])
    """

    fit: Fit | Estimator
    score: Score
    out_of_fold: OutOfFold
    risk: float

    @property
    def loss(self) -> Loss:
        return self.score.loss

    @property
    def splits(self) -> Splits:
        return self.out_of_fold.splits

    @property
    def folds(self) -> Ints:
        """Each row's fold, from 1, or 0 if it was not held out. Repeats are columns."""
        return self.splits.labels

    @property
    def predictions(self) -> Any:
        """Each row's held-out prediction: a Series, or a frame with a column for each repeat."""
        values = self.splits.scatter_to_rows(self.out_of_fold.predictions, np.nan)
        if values.ndim == 1:
            return pd.Series(values, self.fit.index)
        return pd.DataFrame(values, self.fit.index, pd.RangeIndex(1, values.shape[1] + 1, name="repeat"))

    @property
    def random_seed(self) -> Any:
        """R's `.Random.seed` just before the folds were drawn, or None if they were given."""
        return self.splits.state and self.splits.state.random_seed

    @property
    def fold_table(self) -> pd.DataFrame:
        """Each fold's size and its own loss."""
        splits = self.splits
        losses = self.loss.evaluate_by_split(self.score.y, self.out_of_fold.predictions, splits)
        table = pd.DataFrame({"fold": splits.numbers, "n": splits.sizes, self.loss.name: losses})
        if splits.repeat_count == 1:
            return table.set_index("fold").sort_index()
        return table.assign(repeat=splits.repeat_numbers).set_index(["repeat", "fold"]).sort_index()

    @cached_property
    def risk_adjusted(self) -> float:
        """Corrected for training on fewer than all rows (Davison and Hinkley, 1997, section 6.4).

        The risk, plus the full fit's loss, minus the size-weighted mean loss of the folds' fits on all rows.
        """
        out_of_fold = self.out_of_fold
        if out_of_fold.score is None:
            out_of_fold = predict_out_of_fold(self.fit, self.splits, self.score, quiet=True)
        training_risk = self.score.evaluate(self.fit.mu)
        return float(compute_adjusted_risk(self.risk, training_risk, out_of_fold, is_pooled=self.is_pooled))

    @property
    def is_pooled(self) -> bool:
        """Whether `risk` is the loss of pooled predictions, as opposed to a mean of the folds' losses."""
        return True

    @cached_property
    def casewise(self) -> Floats | None:
        """The loss of each held-out case, aligned with `splits.rows`, or None if the loss is not casewise."""
        cases = self.loss.compute_casewise(self.score.y[self.splits.rows], self.out_of_fold.predictions)
        return None if cases is None else make_read_only(cases)

    @cached_property
    def se(self) -> float | None:
        """The sd of the held-out losses over the root of their number. None if the loss is not casewise.

        A group counts as one case, and so does a row that is held out several times.
        """
        if self.casewise is None:
            return None
        with np.errstate(all="ignore"):
            return float(compute_standard_error(self.casewise[:, None], self.splits.clusters)[0])

    @property
    def interval_method(self) -> str:
        """The method that `interval` uses when it is given none."""
        splits = self.splits
        column_count = self.fit.column_count if isinstance(self.fit, Fit) else None
        return choose_default_method(splits, column_count)

    def interval(
        self,
        level: float = 0.95,
        method: str | None = None,
        *,
        folds: int | None = None,
        repeats: int | None = None,
        rng: RRandom | None = None,
        n_jobs: int | None = None,
    ) -> Interval:
        """Compute a confidence interval for the risk of the model that was fitted to all the rows.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        method : one of {"casewise", "nested", "stabilised"}, optional
            "casewise" is `risk_adjusted` plus or minus z `se`, as in the R package cv. It is too narrow
            unless the rows far outnumber the columns. "nested" is the interval of Bates, Hastie and
            Tibshirani, and "stabilised" is that interval on a scale that suits the loss. The default is
            "stabilised", or "casewise" for long data and for folds that were given.
        folds, repeats : int, optional
            Of the nested cross-validation. The defaults are 10 and 50.
        rng : RRandom, optional
            The stream for its folds. The default is a fixed private one.
        n_jobs : int, optional
            The number of processes for refits, as in joblib.

        Returns
        -------
        Interval

        Raises
        ------
        InputError
            If the loss is not a mean over cases.
        """
        z = intervals.compute_normal_quantile(level)
        given: dict[str, Any] = {"folds": folds, "repeats": repeats, "rng": rng}
        options = {name: value for name, value in given.items() if value is not None}
        if method is None:
            method = "stabilised" if options else self.interval_method
        validate_choice(method, "method", intervals.METHODS)
        if self.se is None or self.casewise is None:
            raise InputError(
                f"The loss {self.loss.name!r} is not a mean over cases, so it has no standard error. Use a "
                'casewise loss such as "mse", or a function that returns a loss for each row.'
            )
        if method == "casewise":
            if options:
                raise InputError(
                    f"The casewise interval draws no folds, so it takes no {next(iter(options))}=."
                )
            if not math.isfinite(self.risk_adjusted + self.se):
                raise InputError(
                    "An interval needs finite losses for at least 2 held-out rows or groups. Hold out "
                    "more, or "
                    "choose a bounded loss."
                )
            return intervals.make_symmetric(self.risk_adjusted, z * self.se)
        if self.splits.trains is not None:
            raise InputError(
                "The nested interval trains on all the rows that it does not hold out, and this splitter "
                "does "
                'not. Use method="casewise".'
            )
        estimate = run_nested_cv(self.fit, self.score, self.splits.groups, n_jobs=n_jobs, **options)
        if method == "nested":
            return intervals.compute_symmetric_interval(estimate, z)
        return intervals.compute_stabilised_interval(estimate, z, self.loss, self.casewise, self.splits)

    def _get_fields(self) -> Mapping[str, Any]:
        return {
            "model": self.fit.description,
            "n": self.splits.n,
            "loss": self.loss.name,
            "se": self.se,
            "fold_rule": self.splits.description,
            "sample_kind": self.splits.sample_kind,
            "folds": self.folds,
            "predictions": self.splits.scatter_to_rows(self.out_of_fold.predictions, np.nan),
        }

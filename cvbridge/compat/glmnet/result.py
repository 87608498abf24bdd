"""`CvGlmnet`: a path with its cross-validation curve."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.compat.glmnet.curve import CurveSettings, ErrorCurve, cross_validate_path
from cvbridge.compat.glmnet.measures import MEASURE_NAMES
from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.core.quantities import Quantity
from cvbridge.core.results import Display
from cvbridge.data.frame import Frame
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.models.fit import DataLike, Fit
from cvbridge.models.glmnet.fit import Glmnet
from cvbridge.models.glmnet.inputs import Inputs, MatrixLike
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.plots import Axes
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.splits import Splits
from cvbridge.rng import StreamState

_RULES = ("lambda.min", "lambda.1se")


@dataclass(frozen=True, eq=False, repr=False)
class CvGlmnet(Fit):
    """The result of `cv_glmnet`.

    As a model for `cross_validate` and `select`, it is the whole procedure: lambda is chosen again in each
    training set, whose rows keep their `foldid`. That estimates the risk of the tuned model without the
    optimism of the minimum of `cvm`.

    Attributes
    ----------
    lambda_, cvm, cvsd, cvup, cvlo, nzero : ndarray
        At each lambda: the mean held-out measure, its standard error, their sum and difference, and the
        number of nonzero coefficients (for a multinomial fit, the median over the classes).
    lambda_min, lambda_1se : float
        The lambda with the best `cvm`, and the largest within one standard error of that.
    index_min, index_1se : int
        Their zero-based indices in `lambda_`.
    type_measure, name : str
        The measure that was used, and R's label for it.
    foldid : ndarray
        Each row's fold, from 1.
    glmnet_fit : Glmnet
        The path on all the rows.
    fit_preval : ndarray or None
        With `keep`, the held-out linear predictors: rows x lambdas, or rows x classes x lambdas.

    Examples
    --------
    >>> import cvbridge as cb
    >>> rng = cb.RRandom(1)
    >>> x = rng.rnorm(200).reshape(50, 4)
    >>> result = cb.cv_glmnet(x, 3 * x[:, 0] + rng.rnorm(50), rng=rng)
    >>> result.lambda_1se > result.lambda_min
    True
    """

    glmnet_fit: Glmnet
    settings: CurveSettings
    splits: Splits
    curve: ErrorCurve
    rule: str = "lambda.1se"
    """The lambda that `coef`, `fitted` and refits use."""
    final_state: StreamState | None = None
    """The random stream after the folds were drawn, or None if they were given."""

    @classmethod
    def from_inputs(
        cls,
        inputs: Inputs,
        arguments: Mapping[str, Any],
        options: GlmnetOptions,
        settings: CurveSettings,
        splits: Splits,
        n_jobs: int | None = None,
    ) -> Self:
        """Fit and cross-validate the path, without emitting warnings."""
        solution, curve = cross_validate_path(inputs.dataset, options, splits.labels, settings, n_jobs)
        fit = Glmnet.from_solution(inputs, arguments, options, solution)
        return cls(fit.design, fit.family, fit.coding, fit.response, fit, settings, splits, curve)

    @property
    def lambda_(self) -> Floats:
        return self.glmnet_fit.lambda_

    @property
    def cvm(self) -> Floats:
        return self.curve.means

    @property
    def cvsd(self) -> Floats:
        return self.curve.standard_errors

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> Ints:
        counts = np.count_nonzero(self.glmnet_fit.solution.path.coefficients, axis=0)
        return np.asarray(np.ceil(np.median(counts, axis=1)), np.int64)

    @property
    def index_min(self) -> int:
        return self.curve.choose_indices()["lambda.min"]

    @property
    def index_1se(self) -> int:
        return self.curve.choose_indices()["lambda.1se"]

    @property
    def lambda_min(self) -> float:
        return float(self.lambda_[self.index_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambda_[self.index_1se])

    @property
    def type_measure(self) -> str:
        return self.curve.measure

    @property
    def name(self) -> str:
        return MEASURE_NAMES[self.family.name][self.type_measure]

    @property
    def foldid(self) -> Ints:
        return self.splits.labels

    @property
    def fit_preval(self) -> Floats | None:
        link = self.curve.out_of_fold_link
        if link is None:
            return None
        return link.transpose(0, 2, 1) if self.family.name == "multinomial" else link[:, :, 0]

    @property
    def random_seed(self) -> Any:
        """R's `.Random.seed` just before the folds were drawn, or None if they were given."""
        return self.splits.state and self.splits.state.random_seed

    def get_coef(self, s: ArrayLike | None = None, *, exact: bool = False) -> Any:
        """Return the coefficients of the full fit, as `Glmnet.get_coef` does.

        Parameters
        ----------
        s : float, array_like, "lambda.1se" or "lambda.min", optional
            The lambda. The default is "lambda.1se", unless `with_lambda` chose the other rule.
        exact : bool, default False
            Whether to solve the path again with `s` added to it, instead of interpolating.
        """
        return self.glmnet_fit.get_coef(self._resolve_lambda(s), exact=exact)

    def predict(
        self,
        new: MatrixLike | None = None,
        s: ArrayLike | None = None,
        type: str = "link",
        *,
        exact: bool = False,
        newoffset: ArrayLike | None = None,
    ) -> Any:
        """Predict from the full fit, as `Glmnet.predict` does.

        Parameters
        ----------
        s : float, array_like, "lambda.1se" or "lambda.min", optional
            The lambda. The default is "lambda.1se", unless `with_lambda` chose the other rule.
        new : matrix or data frame, optional
            As for `Glmnet.predict`.
        type : str, default "link"
            As for `Glmnet.predict`.
        exact : bool, default False
            As for `Glmnet.predict`.
        newoffset : array_like, optional
            As for `Glmnet.predict`.
        """
        return self.glmnet_fit.predict(new, self._resolve_lambda(s), type, exact=exact, newoffset=newoffset)

    def with_lambda(self, s: str) -> Self:
        """Return the procedure that chooses lambda by another rule, for `cross_validate` and `select`.

        Parameters
        ----------
        s : one of {"lambda.1se", "lambda.min"}
            The rule. For a fixed lambda, use ``glmnet_fit.with_lambda``.
        """
        return replace(self, rule=_validate_rule(s))

    def plot(self, sign_lambda: int = -1, *, ax: Axes | None = None) -> Axes:
        """Plot `cvm` with bars of one `cvsd`, and mark both chosen lambdas, as R's ``plot`` does.

        Parameters
        ----------
        sign_lambda : {-1, 1}, default -1
            The sign of the logarithm of lambda on the horizontal axis.
        ax : matplotlib Axes, optional
            Where to draw.
        """
        from cvbridge.models.glmnet.plots import plot_error_curve

        chosen = self.curve.choose_indices()
        return plot_error_curve(
            self.lambda_, self.cvm, self.cvsd, self.nzero, chosen, self.name, sign_lambda, ax
        )

    def _resolve_lambda(self, s: ArrayLike | None) -> ArrayLike:
        if s is None or isinstance(s, str):
            return float(self.lambda_[self.curve.choose_indices()[_validate_rule(s or self.rule)]])
        return s

    # The protocol of `Fit`.

    @cached_property
    def _chosen_model(self) -> Glmnet:
        return self.glmnet_fit.with_lambda(self.lambda_[self.curve.choose_indices()[self.rule]])

    @property
    def type_name(self) -> str:
        return self.glmnet_fit.type_name

    @property
    def coef(self) -> Any:
        return self._chosen_model.coef

    @property
    def mu(self) -> Floats:
        return self._chosen_model.mu

    @property
    def complexity(self) -> float:
        return self._chosen_model.complexity

    @property
    def class_count(self) -> int | None:
        return self.glmnet_fit.class_count

    @property
    def tolerance(self) -> float:
        return self.curve.sensitivity.tolerance

    def get_parameters(self) -> dict[str, Any]:
        tuning = {
            "foldid": self.foldid,
            "type_measure": self.settings.measure,
            "grouped": self.settings.grouped,
        }
        return {**self.glmnet_fit.get_parameters(), **tuning, "s": self.rule}

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        return self.glmnet_fit.get_fit_warnings()

    def get_quantities(self, answer: Mapping[str, Any]) -> list[Quantity]:
        return self.glmnet_fit.get_quantities(answer)

    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        return self._chosen_model.predict_from_design(x, offset)

    def build_model_matrix(self, frame: Frame) -> tuple[Floats, Floats | None]:
        return self.glmnet_fit.build_model_matrix(frame)

    def evaluate_response(self, frame: Frame) -> Floats:
        return self.glmnet_fit.evaluate_response(frame)

    def prepare_for_validation(self, data: DataLike | None = None) -> Self:
        self.glmnet_fit.inputs.reject_frame_for_matrix(data)
        return super().prepare_for_validation(data)

    def refit(self, design: Design) -> Self:
        """Tune again on some of the fitted rows, which are matched to `foldid` by their labels."""
        index = design.frame.index
        if index.equals(self.index):
            return self._tune_on_design(design, self.foldid)
        if not self.index.is_unique or (row_indices := self.index.get_indexer(index)).min() < 0:
            raise InputError(
                "The result of cv_glmnet has folds only for its own rows, which need a unique index. "
                "Call cv_glmnet on this data."
            )
        return self._tune_on_design(design, self.foldid[row_indices])

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        fit = self.glmnet_fit
        if self.design.dependence is not Dependence.ROW:
            return super().predict_fold(train_indices, test_indices, predict_all_rows)
        training_rows, settings = (
            fit.inputs.dataset.take_rows(train_indices),
            self.settings._replace(keep=False),
        )
        solution, curve = cross_validate_path(
            training_rows, fit.options, self.foldid[train_indices], settings
        )
        chosen = float(solution.path.lambdas[curve.choose_indices()[self.rule]])
        return fit.predict_fold_from(solution, chosen, test_indices, predict_all_rows)

    def _tune_on_design(self, design: Design, labels: Ints) -> Self:
        fit = self.glmnet_fit
        inputs = fit.inputs.rebuild(design)
        options = GlmnetOptions.from_arguments(inputs.column_names, fit.arguments)
        tuned = self.from_inputs(inputs, fit.arguments, options, self.settings, Splits.from_labels([labels]))
        return replace(tuned, rule=self.rule)

    @property
    def _call(self) -> str:
        return self.glmnet_fit.format_call("cv_glmnet", self.rule)

    def _build_display(self) -> Display:
        indices = [self.index_min, self.index_1se]
        columns = {"lambda": self.lambda_, "cvm": self.cvm, "cvsd": self.cvsd, "nzero": self.nzero}
        table = pd.DataFrame({name: values[indices] for name, values in columns.items()}, list(_RULES))
        return Display(
            f"{self.glmnet_fit.format_call('cv_glmnet')}: {self.name}", table, (self.splits.summary,)
        )

    def _get_fields(self) -> Mapping[str, Any]:
        names = ("type_measure", "cvm", "cvsd", "nzero", "lambda_min", "lambda_1se", "foldid")
        return {
            "model": self.glmnet_fit.format_call("cv_glmnet"),
            "n": self.splits.n,
            "lambda": self.lambda_,
            **{name: getattr(self, name) for name in names},
            "coef": {rule: dict(self.get_coef(rule).items()) for rule in _RULES},
            "fold_rule": self.splits.description,
            "sample_kind": self.splits.sample_kind,
        }


def _validate_rule(rule: str) -> str:
    """Accept R's spelling and that of the attribute."""
    return validate_choice(rule.replace("_", ".") if isinstance(rule, str) else rule, "s", _RULES)

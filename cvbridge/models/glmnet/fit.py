"""`Glmnet`: a fitted elastic-net path."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core import threads
from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import InputError, format_count
from cvbridge.core.quantities import Quantity
from cvbridge.core.results import Display
from cvbridge.data.frame import Frame
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.prediction import evaluate_for_prediction, make_prediction_scope
from cvbridge.models.families import Family, as_family
from cvbridge.models.fit import DataLike, Fit
from cvbridge.models.glmnet import parity
from cvbridge.models.glmnet.dataset import Predictors
from cvbridge.models.glmnet.inputs import ROW_COLUMN, Inputs, MatrixLike, encode_response
from cvbridge.models.glmnet.options import GlmnetOptions, validate_lambdas
from cvbridge.models.glmnet.path import CoefficientPath, PathSolution, compute_means, predict_class_indices
from cvbridge.models.glmnet.solvers import create_solver
from cvbridge.models.response import Coding, Response
from cvbridge.plots import Axes
from cvbridge.resampling.learner import FoldPredictions

_PREDICTION_TYPES = ("link", "response", "class", "coefficients", "nonzero")
_MULTINOMIAL = Family("multinomial", "logit", "mu(1-mu)")


@dataclass(frozen=True, eq=False, repr=False)
class Glmnet(Fit):
    """The result of `glmnet`: the model at each of L lambdas.

    `cross_validate`, `select` and the risks take it at one lambda: give `lambda_` one value, or call
    `with_lambda`. A multinomial model then predicts class codes.

    Attributes
    ----------
    lambda_ : ndarray
        The penalties, in decreasing order.
    a0 : ndarray
        The intercept at each lambda. A multinomial fit has a row for each class.
    beta : ndarray
        The coefficients, with a row for each column of x and a column for each lambda. A multinomial fit has
        a dict of these by class.
    df : ndarray
        The number of columns with a nonzero coefficient.
    dev_ratio : ndarray
        The fraction of the null deviance that is explained.
    nulldev : float
        The null deviance.
    npasses : int
        The number of coordinate-descent passes over the whole path.
    nobs : int
        The number of rows.
    column_names, classnames : tuple of str
        The names of the rows of `beta`, and of the classes of y.

    Examples
    --------
    >>> from cvbridge import glmnet
    >>> fit = glmnet([[-1, 1], [1, 1], [-1, -1], [1, -1]], [0, 4, -2, 2], lambda_=[1.5, 0.5])
    >>> fit.beta.round(6).tolist()
    [[0.5, 1.5], [0.0, 0.5]]
    """

    inputs: Inputs
    arguments: Mapping[str, Any]
    """The keyword arguments of `glmnet` that differ from their defaults, other than those of the design."""
    options: GlmnetOptions
    solution: PathSolution
    s: float | None = None
    """The lambda that `with_lambda` chose."""

    @classmethod
    def from_solution(
        cls, inputs: Inputs, arguments: Mapping[str, Any], options: GlmnetOptions, solution: PathSolution
    ) -> Self:
        """Wrap a solved path."""
        dataset = inputs.dataset
        family = _MULTINOMIAL if options.family == "multinomial" else as_family(options.family)
        y = make_read_only(inputs.y)
        weights = None if (dataset.weights == 1).all() else dataset.weights
        for array in (solution.path.lambdas, solution.path.intercepts, solution.dev_ratios):
            make_read_only(array)
        return cls(
            inputs.design, family, Coding(), Response(y, weights), inputs, arguments, options, solution
        )

    @classmethod
    def from_inputs(cls, inputs: Inputs, arguments: Mapping[str, Any]) -> Self:
        """Validate `arguments` and solve the path, without emitting warnings."""
        options = GlmnetOptions.from_arguments(inputs.column_names, arguments)
        with threads.use_thread_pool(*inputs.dataset.x.shape):
            solution = create_solver(inputs.dataset, options).solve()
        return cls.from_solution(inputs, arguments, options, solution)

    @property
    def lambda_(self) -> Floats:
        return self.solution.path.lambdas

    @property
    def a0(self) -> Floats:
        intercepts = self.solution.path.intercepts
        return intercepts.T if self._is_multinomial else intercepts[:, 0]

    @cached_property
    def beta(self) -> Any:
        coefficients = make_read_only(self.solution.path.expand_coefficients(len(self.column_names)))
        if self._is_multinomial:
            return {name: coefficients[:, :, index] for index, name in enumerate(self.classnames)}
        return coefficients[:, :, 0]

    @property
    def df(self) -> Ints:
        counts: Ints = self.solution.path.coefficients.any(axis=2).sum(axis=0)
        return counts

    @property
    def dev_ratio(self) -> Floats:
        return self.solution.dev_ratios

    @property
    def nulldev(self) -> float:
        return self.solution.null_deviance

    @property
    def npasses(self) -> int:
        return self.solution.pass_count

    @property
    def nobs(self) -> int:
        return len(self.y)

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.inputs.column_names

    @property
    def classnames(self) -> tuple[str, ...]:
        return self.inputs.dataset.class_names

    def get_coef(self, s: ArrayLike | None = None, *, exact: bool = False) -> Any:
        """Return the intercept and the coefficients at any lambda, as R's ``coef`` does.

        Parameters
        ----------
        s : float or array_like, optional
            The lambdas. Coefficients are linear in lambda between those of the path, and constant past
            either end. The default is the whole path, or the lambda of `with_lambda`.
        exact : bool, default False
            Whether to solve the path again with `s` added to it, instead of interpolating.

        Returns
        -------
        Series or DataFrame
            A Series for one number `s`, and otherwise a column for each lambda. A multinomial fit has an
            outer column level for the class.
        """
        path, is_scalar = self._resolve_path(s, exact)
        values = np.concatenate([path.intercepts[None], path.expand_coefficients(len(self.column_names))])
        return self._label_columns(values, pd.Index(["(Intercept)", *self.column_names]), path, is_scalar)

    def predict(
        self,
        new: MatrixLike | None = None,
        s: ArrayLike | None = None,
        type: str = "link",
        *,
        exact: bool = False,
        newoffset: ArrayLike | None = None,
    ) -> Any:
        """Predict at any lambda, as R's ``predict`` does.

        Parameters
        ----------
        new : matrix or data frame, optional
            Rows in the form that was fitted. A frame's columns are matched by name if x had names. The
            default is the fitted rows.
        s : float or array_like, optional
            As for `get_coef`.
        exact : bool, default False
            As for `get_coef`.
        type : {"link", "response", "class", "coefficients", "nonzero"}, default "link"
            The linear predictor, the mean, the most probable class, the result of `get_coef`, or the
            zero-based indices of the columns in the model.
        newoffset : array_like, optional
            The offset of `new`. It is required if the fit has an offset that `new` does not provide.

        Returns
        -------
        Series or DataFrame
            A row for each row of `new`, and columns as for `get_coef`. For "nonzero", an array, or a list of
            them for several lambdas.

        Raises
        ------
        InputError
            If `new` does not have the fitted columns, or `s` is negative.
        """
        if validate_choice(type, "type", _PREDICTION_TYPES) == "coefficients":
            return self.get_coef(s, exact=exact)
        path, is_scalar = self._resolve_path(s, exact)
        if type == "nonzero":
            indices = [path.column_indices[is_used] for is_used in path.coefficients.any(axis=2).T]
            return indices[0] if is_scalar else indices
        x, offset, index = self.inputs.read_new_rows(new, newoffset)
        link = path.compute_link(x, offset)
        if type != "class":
            values = link if type == "link" else compute_means(link, self.options.family)
            return self._label_columns(values, index, path, is_scalar)
        if not self.classnames:
            raise InputError(
                f"type='class' needs a binomial or multinomial fit, not a {self.family.name} one."
            )
        labels = np.array(self.classnames, dtype=object)[predict_class_indices(link)]
        labels[np.isnan(link).any(axis=2)] = None
        return (
            pd.Series(labels[:, 0], index) if is_scalar else pd.DataFrame(labels, index, _label_lambdas(path))
        )

    def with_lambda(self, s: float) -> Self:
        """Return the model at one lambda, for `cross_validate`, `select` and the risks.

        Parameters
        ----------
        s : float
            The lambda. As in R's ``cv.glmnet``, a refit solves its own path and interpolates it at `s`.
        """
        lambdas = validate_lambdas(s, "s")
        if len(lambdas) != 1:
            raise InputError(f"s must be one number, but it has {len(lambdas):,} values.")
        return replace(self, s=float(lambdas[0]))

    def plot(
        self, xvar: str = "lambda", label: bool = True, sign_lambda: int = -1, *, ax: Axes | None = None
    ) -> Any:
        """Plot the coefficient paths, as R's ``plot`` does.

        Parameters
        ----------
        xvar : {"lambda", "norm", "dev"}, default "lambda"
            The horizontal axis: the logarithm of lambda, the L1 norm or the explained deviance.
        label : bool, default True
            Whether a legend names the ten largest coefficients.
        sign_lambda : {-1, 1}, default -1
            The sign of the logarithm of lambda.
        ax : matplotlib Axes, optional
            Where to draw. A multinomial fit takes a sequence with one for each class.

        Returns
        -------
        Axes
            A list of them for a multinomial fit.
        """
        from cvbridge.models.glmnet.plots import plot_path

        return plot_path(self.solution, self.column_names, self.classnames, xvar, label, sign_lambda, ax)

    @property
    def _is_multinomial(self) -> bool:
        return self.options.family == "multinomial"

    @property
    def single_lambda(self) -> float | None:
        """The one lambda that the fit stands for, or None for a whole path."""
        return float(self.lambda_[0]) if self.s is None and len(self.lambda_) == 1 else self.s

    def _resolve_path(self, s: ArrayLike | None, exact: bool) -> tuple[CoefficientPath, bool]:
        """Return the path at `s`, and whether `s` is a single number."""
        s = self.single_lambda if s is None else s
        if s is None:
            return self.solution.path, False
        lambdas, fit = validate_lambdas(s, "s"), self
        if exact and not np.isin(lambdas, self.lambda_).all():
            fit = self.from_inputs(
                self.inputs, {**self.arguments, "lambda_": np.union1d(lambdas, self.lambda_)}
            )
            fit.solution.emit_warnings()
        return fit.solution.path.interpolate(lambdas), np.ndim(s) == 0

    def _label_columns(
        self, values: Floats, index: "pd.Index[Any]", path: CoefficientPath, is_scalar: bool
    ) -> Any:
        """Label an array of shape rows x L x K."""
        if not self._is_multinomial:
            if is_scalar:
                return pd.Series(values[:, 0, 0], index)
            return pd.DataFrame(values[:, :, 0], index, _label_lambdas(path))
        classes = pd.Index(self.classnames, name="class")
        columns = classes if is_scalar else pd.MultiIndex.from_product([classes, _label_lambdas(path)])
        return pd.DataFrame(values.transpose(0, 2, 1).reshape(len(values), len(columns)), index, columns)

    # The protocol of `Fit`.

    @property
    def type_name(self) -> str:
        return "glmnet"

    @property
    def coef(self) -> Any:
        return self.get_coef()

    @cached_property
    def mu(self) -> Floats:
        return make_read_only(self._predict_response(self.inputs.dataset.x, self.inputs.dataset.offset))

    @property
    def complexity(self) -> float:
        """The number of nonzero coefficients, with the intercept."""
        return int(np.count_nonzero(self._get_single_path().coefficients)) + int(self.options.intercept)

    @property
    def class_count(self) -> int | None:
        return len(self.classnames) or None

    @property
    def tolerance(self) -> float:
        return self.solution.sensitivity.tolerance

    def get_parameters(self) -> dict[str, Any]:
        chosen = {} if self.s is None else {"s": self.s}
        return {**self.arguments, **chosen, **self.inputs.get_matrix_parameters()}

    def get_fit_warnings(self, full: Self | None = None) -> tuple[str, ...]:
        return tuple(f"warned: {message.rstrip('.')}" for message in self.solution.warnings)

    def get_quantities(self, answer: Mapping[str, Any]) -> list[Quantity]:
        return (
            parity.pair_path(self.solution, self.inputs.dataset, answer["path"]) if "path" in answer else []
        )

    def refit(self, design: Design) -> Self:
        return replace(self.from_inputs(self.inputs.rebuild(design), self.arguments), s=self.s)

    def predict_from_design(self, x: Floats, offset: Floats | None) -> Floats:
        return self._predict_response(*self.inputs.convert_design_matrix(x, offset))

    def predict_fold(
        self, train_indices: Ints, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        if self.design.dependence is not Dependence.ROW:
            return super().predict_fold(train_indices, test_indices, predict_all_rows)
        # As with one model matrix in R, a level that only the test rows have is a constant column.
        solution = create_solver(self.inputs.dataset.take_rows(train_indices), self.options).solve()
        return self.predict_fold_from(solution, self._require_single_lambda(), test_indices, predict_all_rows)

    def predict_fold_from(
        self, solution: PathSolution, s: float, test_indices: Ints, predict_all_rows: bool
    ) -> FoldPredictions:
        """Predict the fitted rows from the path that was solved for some of them."""
        model = replace(self, solution=solution, s=s)
        if predict_all_rows:
            return FoldPredictions(model.mu[test_indices], model.mu, model.get_fit_warnings())
        test_rows = self.inputs.dataset.take_rows(test_indices)
        return FoldPredictions(
            model._predict_response(test_rows.x, test_rows.offset), None, model.get_fit_warnings()
        )

    def prepare_for_validation(self, data: DataLike | None = None) -> Self:
        self._require_single_lambda()
        self.inputs.reject_frame_for_matrix(data)
        return super().prepare_for_validation(data)

    def build_model_matrix(self, frame: Frame) -> tuple[Floats, Floats | None]:
        if frame.resolve(ROW_COLUMN) is None:
            self.inputs.reject_frame_for_matrix(frame)
        return super().build_model_matrix(frame)

    def evaluate_response(self, frame: Frame) -> Floats:
        if frame.resolve(ROW_COLUMN) is None:
            self.inputs.reject_frame_for_matrix(frame)
        spec = self.design.spec
        with np.errstate(all="ignore"):
            scope = make_prediction_scope(spec, frame)
            value = evaluate_for_prediction(scope, self.design.layout, 0, spec.terms.variables[0])
        return encode_response(value, self.classnames)

    def _require_single_lambda(self) -> float:
        if self.single_lambda is None:
            raise InputError(
                f"This glmnet fit has {len(self.lambda_)} lambdas, and one model is needed. Use "
                "fit.with_lambda(s), or the result of cv_glmnet, which chooses lambda again in each fold."
            )
        return self.single_lambda

    def _get_single_path(self) -> CoefficientPath:
        return self.solution.path.interpolate(np.array([self._require_single_lambda()]))

    def _predict_response(self, x: Predictors, offset: Floats | None) -> Floats:
        """Predict what `y` holds: a mean, the second class's probability, or else a class code."""
        link = self._get_single_path().compute_link(x, offset)[:, 0]
        if len(self.classnames) > 2:
            return np.where(np.isnan(link).any(axis=1), np.nan, predict_class_indices(link))
        return compute_means(link, self.options.family)[:, -1]

    def format_call(self, function_name: str, *details: str) -> str:
        """Describe the model in one line, as a call of `function_name`."""
        subject = (
            self.formula if self.inputs.matrix is None else format_count(len(self.column_names), "column")
        )
        family = [] if self.family.name == "gaussian" else [self.family.name]
        alpha = [] if self.options.alpha == 1 else [f"alpha = {self.options.alpha:g}"]
        return f"{function_name}({', '.join([subject, *family, *alpha, *details])})"

    @property
    def _call(self) -> str:
        if self.single_lambda is None:
            return self.format_call("glmnet")
        return self.format_call("glmnet", f"lambda = {self.single_lambda:g}")

    def _build_display(self) -> Display:
        title = f"{self.description} on {self.nobs:,} rows"
        if self.single_lambda is not None:
            return Display(title, self.coef if self._is_multinomial else self.coef.to_frame("Estimate"))
        columns = {"df": self.df, "dev_ratio": self.dev_ratio.round(12), "lambda": self.lambda_}
        return Display(title, pd.DataFrame(columns))

    def _get_fields(self) -> Mapping[str, Any]:
        names = ("nobs", "column_names", "classnames", "a0", "beta", "df", "dev_ratio", "nulldev", "npasses")
        fields = {
            "kind": "glmnet",
            "model": self.description,
            "family": self.family.name,
            "lambda": self.lambda_,
        }
        return {**fields, "alpha": self.options.alpha, **{name: getattr(self, name) for name in names}}


def _label_lambdas(path: CoefficientPath) -> "pd.Index[Any]":
    return pd.Index(path.lambdas, name="lambda")

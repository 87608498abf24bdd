"""Set up the compiled coordinate descent for one standardized problem, and convert its output."""

from dataclasses import dataclass

import numpy as np

from cvbridge.core.arrays import Bools, Floats
from cvbridge.core.errors import FitError
from cvbridge.models.glmnet import workspace
from cvbridge.models.glmnet.null_model import NullModel
from cvbridge.models.glmnet.options import GlmnetOptions
from cvbridge.models.glmnet.path import CoefficientPath, PathSolution, Sensitivity, compute_means
from cvbridge.models.glmnet.r_differences import find_r_differences
from cvbridge.models.glmnet.storage import StoredColumns
from cvbridge.models.glmnet.workspace import Records, Workspace

# `eps` of `glmnet.control`.
_MIN_LAMBDA_RATIO = 1e-6
# The number of columns from which glmnet's default type.gaussian is "naive".
NAIVE_COLUMN_COUNT = 500
_INITIAL_CAPACITY = 512


@dataclass(frozen=True)
class Standardization:
    """How glmnet centers and scales p columns and a gaussian response."""

    is_varying: Bools
    means: Floats
    """Zero if there is no intercept."""
    scales: Floats
    curvatures: Floats
    """Each column's weighted mean square after standardization."""
    response_mean: float = 0.0
    response_scale: float = 1.0


@dataclass(frozen=True)
class Problem:
    """Everything that the kernel reads about one set of training rows."""

    stored: StoredColumns
    standardization: Standardization
    row_count: int
    total_weight: float
    residuals: Floats
    """The gaussian family's initial weighted residuals, or its gradients if the Gram matrix is stored."""
    weights: Floats
    centers: Floats | float = 0.0
    """What centering subtracts from the stored values."""
    stored_means: Floats | float = 0.0
    response: Floats | None = None
    """K x n, for the other families, as are `offset` and `null_model`."""
    offset: Floats | None = None
    null_model: NullModel | None = None


def solve_problem(problem: Problem, options: GlmnetOptions) -> PathSolution:
    """Run coordinate descent along the path.

    Raises
    ------
    FitError
        If no column can enter the model, or if not even the first lambda has a solution.
    """
    from cvbridge.models.glmnet.kernels import run_path

    column_count = len(options.penalty_factor)
    pmax = options.pmax or (column_count if options.dfmax is None else 2 * options.dfmax + 20)
    pmax = min(pmax, column_count)
    # A lasso on very wide data uses few of its columns, so memory for the path grows only on demand.
    capacity = pmax if options.alpha == 0 else min(pmax, max(_INITIAL_CAPACITY, 3 * problem.row_count))
    while True:
        work = _create_workspace(problem, options, capacity)
        run_path(work)
        if work.state["status"][0] != workspace.PMAX_REACHED or capacity == pmax:
            return _extract_solution(work, problem, options)
        capacity = min(pmax, 4 * capacity)


def _create_columns(problem: Problem, options: GlmnetOptions) -> Records:
    standardization, factors = problem.standardization, options.penalty_factor
    columns = np.zeros(len(factors), workspace.COLUMN_DTYPE)
    columns["is_eligible"] = standardization.is_varying
    columns["is_eligible"][options.exclude] = False
    if not columns["is_eligible"].any():
        raise FitError("Every column of x is constant or excluded, so glmnet has nothing to fit.")
    if options.lambda_ is None and not factors[columns["is_eligible"]].any():
        raise FitError("penalty_factor is 0 for every column of x that is neither constant nor excluded.")
    columns["center"] = problem.centers
    columns["weighted_sum"] = problem.stored_means
    columns["inverse_scale"] = 1 / standardization.scales
    columns["curvature"] = standardization.curvatures
    columns["norm"] = np.sqrt(standardization.curvatures)
    columns["penalty_factor"] = factors * (len(factors) / factors.sum())
    limit_scales = standardization.scales / standardization.response_scale
    columns["lower_limit"] = options.lower_limits * limit_scales
    columns["upper_limit"] = options.upper_limits * limit_scales
    return columns


def _create_state(problem: Problem, options: GlmnetOptions) -> Records:
    states = np.zeros(1, workspace.STATE_DTYPE)
    state, column_count = states[0], len(options.penalty_factor)
    state["family"] = workspace.FAMILY_CODES[options.family]
    state["storage"] = problem.stored.storage
    state["alpha"] = options.alpha
    state["maxit"] = options.maxit
    state["dfmax"] = column_count if options.dfmax is None else options.dfmax
    state["scales_lambdas"] = options.lambda_ is None
    state["has_zero_limit"] = not (options.lower_limits.all() and options.upper_limits.all())
    if problem.null_model is None:
        default_updates = "covariance" if column_count < NAIVE_COLUMN_COUNT else "naive"
        state["uses_strong_rule"] = (options.type_gaussian or default_updates) == "naive"
        state["tolerance"] = options.thresh
        state["weight_sum"] = 1.0
        state["residual_sum"] = problem.residuals.sum()
    else:
        state["uses_strong_rule"] = True
        state["updates_intercept"] = options.intercept
        state["null_log_likelihood"] = problem.null_model.log_likelihood
        state["null_loss"] = problem.null_model.loss
        state["tolerance"] = options.thresh * problem.null_model.loss
    return states


def _create_lambdas(problem: Problem, options: GlmnetOptions) -> Floats:
    """Return the user's lambdas on the standardized scale, or else fractions of the largest lambda."""
    if options.lambda_ is not None:
        return options.lambda_ / problem.standardization.response_scale
    default_ratio = 1e-2 if problem.row_count < len(options.penalty_factor) else 1e-4
    ratio = max(options.lambda_min_ratio or default_ratio, _MIN_LAMBDA_RATIO)
    return np.power(ratio, np.arange(options.nlambda) / (options.nlambda - 1))


def _create_workspace(problem: Problem, options: GlmnetOptions, capacity: int) -> Workspace:
    response = np.empty((1, 0)) if problem.response is None else problem.response
    class_count, column_count = len(response), len(options.penalty_factor)
    lambdas = _create_lambdas(problem, options)
    intercepts = np.zeros(1) if problem.null_model is None else problem.null_model.intercepts.copy()
    offset = np.zeros(response.shape) if problem.offset is None else problem.offset
    link = offset + intercepts[:, None]
    means = compute_means(link, "binomial") if options.family == "binomial" else np.exp(link)
    return Workspace(
        state=_create_state(problem, options),
        columns=_create_columns(problem, options),
        values=problem.stored.values,
        row_indices=problem.stored.row_indices,
        column_starts=problem.stored.column_starts,
        weights=problem.weights,
        response=response,
        offset=offset,
        link=link,
        means=means,
        mean_totals=means.sum(axis=0),
        working_weights=problem.weights.copy(),
        residuals=problem.residuals.copy(),
        screened_residuals=np.zeros(len(problem.weights)),
        class_values=np.zeros(class_count),
        intercepts=intercepts,
        coefficients=np.zeros((class_count, column_count)),
        strong=np.zeros(column_count, np.uint32),
        active=np.zeros(column_count, np.uint32),
        lambdas=lambdas,
        dev_ratios=np.zeros(len(lambdas)),
        path_intercepts=np.zeros((len(lambdas), class_count)),
        path_coefficients=np.zeros((capacity, len(lambdas), class_count)),
    )


def _describe_early_stop(work: Workspace, options: GlmnetOptions) -> tuple[str, ...]:
    state = work.state[0]
    if state["status"] == workspace.SUCCESS:
        return ()
    if state["status"] == workspace.MAXIT_REACHED:
        cause = f"did not converge within maxit={options.maxit:,} passes"
    else:
        cause = f"exceeded pmax={len(work.path_coefficients):,} columns"
    if state["path_length"] == 0:
        raise FitError(
            f"glmnet {cause} at the first lambda. Raise that limit, or start from a larger lambda_."
        )
    return (f"glmnet {cause}, so its path ends early, at the last lambda that it solved.",)


def _extract_solution(work: Workspace, problem: Problem, options: GlmnetOptions) -> PathSolution:
    """Convert the path back to the scales of x and y."""
    warnings = _describe_early_stop(work, options) + find_r_differences(work, options)
    state, standardization = work.state[0], problem.standardization
    path_length, response_scale = state["path_length"], standardization.response_scale
    active = work.active[: state["active_count"]].astype(np.int64)
    positions = np.argsort(active)
    column_indices = active[positions]
    coefficients = work.path_coefficients[positions, :path_length]
    coefficients *= (response_scale / standardization.scales[column_indices])[:, None, None]
    intercepts = work.path_intercepts[:path_length] + standardization.response_mean
    intercepts -= np.einsum("j,jlk->lk", standardization.means[column_indices], coefficients)
    if options.family == "multinomial":
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    if not np.isfinite(intercepts).all():
        raise FitError("glmnet diverged. Rescale x and y, check offset, or use larger values of lambda_.")
    lambdas = work.lambdas * response_scale if options.lambda_ is None else options.lambda_
    if problem.null_model is None:
        null_deviance = problem.total_weight * response_scale**2
    else:
        null_deviance = 2 * problem.total_weight * problem.null_model.loss
    path = CoefficientPath(lambdas[:path_length], intercepts, column_indices, coefficients)
    sensitivity = Sensitivity(
        bool(state["has_tie"]), bool(state["has_clipped_odds"]), float(state["max_odds"])
    )
    dev_ratios, pass_count = work.dev_ratios[:path_length], int(state["pass_count"])
    return PathSolution(path, dev_ratios, null_deviance, pass_count, sensitivity, warnings)

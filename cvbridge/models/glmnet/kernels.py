"""Pathwise coordinate descent for the elastic net, compiled by Numba.

glmnet stops before it reaches the optimum, so its numbers depend on the order of the updates and on the
stopping rules. Both are followed here, and `pass_count` equals glmnet's `npasses`.

Importing this module imports Numba. All compiled functions are in this one file because Numba invalidates
its disk cache only when the file of the entry point changes. They allocate no memory.

References
----------
Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via coordinate
descent. Journal of Statistical Software 33(1).

Tibshirani and others (2012). Strong rules for discarding predictors in lasso-type problems. Journal of the
Royal Statistical Society B 74(2).
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numba

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.compilation import compile_with_cache
from cvbridge.models.glmnet.workspace import (
    BINOMIAL,
    DENSE,
    GAUSSIAN,
    GRAM,
    MAXIT_REACHED,
    MIN_PATH_LENGTH,
    MULTINOMIAL,
    PMAX_REACHED,
    POISSON,
    ROUNDING_GAIN,
    SPARSE,
    SUCCESS,
    Indices,
    Records,
    Workspace,
)

# The defaults of `glmnet.control`: big, fdev, devmax, pmin and exmx.
_INFINITE_LAMBDA = 9.9e35
_MIN_GAIN = 1e-5
_MAX_DEV_RATIO = 0.999
_MIN_PROBABILITY = 1e-9
_MAX_MULTINOMIAL_LINK = 250.0

_MIN_ODDS = _MIN_PROBABILITY / (1 - _MIN_PROBABILITY)
_MAX_BINOMIAL_LINK = -math.log(_MIN_ODDS)
_MAX_POISSON_LINK = 707.0
_MIN_ALPHA = 1e-3
_MIN_BOUNDED_COLUMNS = 100
_LINK_BLOCK_ROWS = 1024
# The gradient of a duplicated column equals the lasso's threshold. A relative excess this small is a
# rounding error, which must not decide whether the column enters the model.
_ROUNDING_EXCESS = 1e-11

# Without reference counts (`_nrt`), threads that share a design do not contend for its atomic counter.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def _compile_inner[F: Callable[..., Any]](function: F) -> F:
    """Make `function` callable from compiled code, in strict floating-point arithmetic."""
    return cast(F, numba.njit(fastmath=False, **_INNER_OPTIONS)(function))


def _compile_vectorized[F: Callable[..., Any]](function: F) -> F:
    """Make `function` callable from compiled code, and let its sums be reordered for SIMD instructions."""
    return cast(F, numba.njit(fastmath={"reassoc", "contract"}, **_INNER_OPTIONS)(function))


def _compile_inline[F: Callable[..., Any]](function: F) -> F:
    """Inline `function` into its one caller. Each level of calls would optimize all of its callees again."""
    return cast(F, numba.njit(inline="always")(function))


def _compile_entry_point[F: Callable[..., Any]](function: F) -> F:
    """Make `function` callable from Python."""
    return compile_with_cache(function, **_OPTIONS)


@_compile_vectorized
def _compute_dot(storage: int, values: Floats, indices: Indices, vector: Floats) -> float:
    """Return the inner product of one stored column with `vector`."""
    total = 0.0
    if storage == SPARSE:
        for i in range(len(values)):
            total += values[i] * vector[indices[i]]
    else:
        for i in range(len(values)):
            total += values[i] * vector[i]
    return total


@_compile_vectorized
def _compute_column_sums(
    storage: int, values: Floats, indices: Indices, weights: Floats, vector: Floats
) -> tuple[float, float, float]:
    """Return one stored column's weighted sum, weighted sum of squares and inner product with `vector`."""
    total, square_total, dot = 0.0, 0.0, 0.0
    if storage == SPARSE:
        for i in range(len(values)):
            total += weights[indices[i]] * values[i]
            square_total += weights[indices[i]] * values[i] * values[i]
            dot += values[i] * vector[indices[i]]
    else:
        for i in range(len(values)):
            total += weights[i] * values[i]
            square_total += weights[i] * values[i] * values[i]
            dot += values[i] * vector[i]
    return total, square_total, dot


@_compile_vectorized
def _add_column(storage: int, values: Floats, indices: Indices, factor: float, target: Floats) -> None:
    """Add `factor` times one stored column to `target`."""
    if storage == SPARSE:
        for i in range(len(values)):
            target[indices[i]] += factor * values[i]
    else:
        for i in range(len(values)):
            target[i] += factor * values[i]


@_compile_vectorized
def _add_weighted_column(
    storage: int, values: Floats, indices: Indices, factor: float, weights: Floats, target: Floats
) -> None:
    """Add `factor` times `weights` times one stored column to `target`."""
    if storage == SPARSE:
        for i in range(len(values)):
            target[indices[i]] += factor * values[i] * weights[indices[i]]
    else:
        for i in range(len(values)):
            target[i] += factor * values[i] * weights[i]


@_compile_inner
def _get_column(work: Workspace, column_index: int) -> tuple[Floats, Indices]:
    """Return the stored values of a column and, for sparse storage, their row indices."""
    start, stop = work.column_starts[column_index], work.column_starts[column_index + 1]
    return work.values[start:stop], work.row_indices[start:stop]


@_compile_inner
def _compute_gradient(work: Workspace, column_index: int) -> float:
    """Return the inner product of a standardized column with the weighted residuals.

    A curvature that is out of date is recomputed in the same pass over the column.

    Columns are standardized implicitly, as (x - center) / scale, so that sparse columns stay sparse and
    folds can share one matrix. The weighted residuals are `residuals + residual_shift * working_weights`.
    """
    state, column = work.state[0], work.columns[column_index]
    values, indices = _get_column(work, column_index)
    if column.curvature < 0:
        total, square_total, dot = _compute_column_sums(
            state.storage, values, indices, work.working_weights, work.residuals
        )
        centered = square_total - column.center * (2 * total - column.center * state.weight_sum)
        column.weighted_sum = total
        column.curvature = abs(centered) * column.inverse_scale * column.inverse_scale
    else:
        dot = _compute_dot(state.storage, values, indices, work.residuals)
    dot += state.residual_shift * column.weighted_sum - column.center * state.residual_sum
    gradient: float = dot * column.inverse_scale
    return gradient


@_compile_inner
def _run_pass(work: Workspace, class_index: int, is_active_pass: bool) -> float:
    """Update each active or each strong column in turn, then the intercept, and return the largest change.

    With u = gradient + curvature * coefficient, the new coefficient is
    sign(u) * max(|u| - l1_penalty, 0) / (curvature + l2_penalty), clipped to its limits. Its change is
    measured as curvature * step ** 2.
    """
    state, residuals, coefficients = work.state[0], work.residuals, work.coefficients[class_index]
    storage = state.storage
    l1_penalty, l2_penalty = state.lambda_ * state.alpha, state.lambda_ * (1 - state.alpha)
    column_order = work.active[: state.active_count] if is_active_pass else work.strong[: state.strong_count]
    max_change = 0.0
    state.pass_count += 1
    for column_index in column_order:
        column, previous = work.columns[column_index], coefficients[column_index]
        gradient = residuals[column_index] if storage == GRAM else _compute_gradient(work, column_index)
        unpenalized = gradient + column.curvature * previous
        excess = abs(unpenalized) - l1_penalty * column.penalty_factor
        updated = 0.0
        if excess > _ROUNDING_EXCESS * l1_penalty * column.penalty_factor:
            # The reciprocal does not depend on the previous update, so the CPU computes it ahead of time.
            reciprocal = 1 / (column.curvature + l2_penalty * column.penalty_factor)
            updated = math.copysign(excess, unpenalized) * reciprocal
            if updated < column.lower_limit:
                updated = column.lower_limit
            elif updated > column.upper_limit:
                updated = column.upper_limit
        elif excess > -_ROUNDING_EXCESS * l1_penalty * column.penalty_factor:
            state.has_tie = True
        if updated == previous:
            continue
        if not column.is_active:
            if state.active_count == len(work.path_coefficients):
                state.status = PMAX_REACHED
                return 0.0
            column.is_active = True
            work.active[state.active_count] = column_index
            state.active_count += 1
        coefficients[column_index] = updated
        step = updated - previous
        change = column.curvature * step * step
        if change > max_change:
            max_change = change
        state.explained_variance += 2 * step * gradient - change
        values, indices = _get_column(work, column_index)
        if storage == GRAM:
            _add_column(storage, values, indices, -step, residuals)
        else:
            factor = step * column.inverse_scale
            _add_weighted_column(storage, values, indices, -factor, work.working_weights, residuals)
            state.residual_shift += factor * column.center
            state.residual_sum -= factor * (column.weighted_sum - column.center * state.weight_sum)
    if state.updates_intercept:
        step = state.residual_sum / state.weight_sum
        work.intercepts[class_index] += step
        state.residual_shift -= step
        state.residual_sum = 0.0
        if state.weight_sum * step * step > max_change:
            max_change = state.weight_sum * step * step
    return max_change


@_compile_inner
def _update_link(work: Workspace, class_index: int) -> None:
    """Recompute one class's linear predictor from its coefficients."""
    state, link = work.state[0], work.link[class_index]
    # Dense rows go in blocks that stay in the CPU's first cache.
    block_rows = _LINK_BLOCK_ROWS if state.storage == DENSE else len(link)
    for start in range(0, len(link), block_rows):
        block, offset = link[start : start + block_rows], work.offset[class_index, start:]
        constant = work.intercepts[class_index]
        for i in range(len(block)):
            block[i] = offset[i]
        for column_index in work.active[: state.active_count]:
            column = work.columns[column_index]
            factor = work.coefficients[class_index, column_index] * column.inverse_scale
            if factor != 0:
                values, indices = _get_column(work, column_index)
                _add_column(state.storage, values[start : start + block_rows], indices, factor, block)
                constant -= factor * column.center
        for i in range(len(block)):
            block[i] += constant


@_compile_inner
def _update_means(work: Workspace, class_index: int) -> None:
    """Apply the inverse link to one class. Multinomial means are left unnormalized, beside `mean_totals`."""
    state, link, means = work.state[0], work.link[class_index], work.means[class_index]
    family = state.family
    for i in range(len(link)):
        if family == POISSON:
            means[i] = math.exp(_clip(link[i], -_MAX_POISSON_LINK, _MAX_POISSON_LINK))
        elif family == MULTINOMIAL:
            # The odds against the other classes are clipped, which keeps the probability away from 0 and 1.
            others = 0.0
            for other_index in range(len(work.means)):
                if other_index != class_index:
                    others += work.means[other_index, i]
            mean = math.exp(_clip(link[i], -_MAX_MULTINOMIAL_LINK, _MAX_MULTINOMIAL_LINK))
            means[i] = _clip(mean, others * _MIN_ODDS, others / _MIN_ODDS)
            work.mean_totals[i] = others + means[i]
            if means[i] != mean:
                state.has_clipped_odds = True
            if means[i] > state.max_odds * others:
                state.max_odds = means[i] / others
        elif abs(link[i]) <= _MAX_BINOMIAL_LINK:
            means[i] = 1 / (1 + math.exp(-link[i]))
        else:
            means[i] = 1.0 if link[i] > 0 else 0.0


@_compile_inner
def _clip(value: float, lower: float, upper: float) -> float:
    if value < lower:
        return lower
    return upper if value > upper else value


@_compile_vectorized
def _update_residuals(work: Workspace, class_index: int) -> None:
    """Set the working weights and weighted residuals of one class's quadratic approximation."""
    state, response, means = work.state[0], work.response[class_index], work.means[class_index]
    family = state.family
    weight_sum, residual_sum = 0.0, 0.0
    for i in range(len(means)):
        mean = means[i]
        if family == MULTINOMIAL:
            mean /= work.mean_totals[i]
            if mean < _MIN_PROBABILITY * (1 + _MIN_PROBABILITY):
                mean = 0.0
            elif mean > (1 - _MIN_PROBABILITY) ** 2:
                mean = 1.0
        weight = work.weights[i] * (mean if family == POISSON else mean * (1 - mean))
        residual = work.weights[i] * (response[i] - mean)
        work.working_weights[i], work.residuals[i] = weight, residual
        weight_sum += weight
        residual_sum += residual
    state.weight_sum, state.residual_sum, state.residual_shift = weight_sum, residual_sum, 0.0


@_compile_inner
def _compute_log_likelihood(work: Workspace) -> float:
    """Return the weighted mean log likelihood, without the terms that depend only on the response."""
    family, total = work.state[0].family, 0.0
    for class_index in range(len(work.means)):
        for i in range(len(work.weights)):
            y, mean = work.response[class_index, i], work.means[class_index, i]
            if work.weights[i] == 0:
                continue
            if family == POISSON:
                total += work.weights[i] * (y * work.link[class_index, i] - mean)
            elif family == MULTINOMIAL:
                if y > 0:
                    total += work.weights[i] * y * math.log(mean / work.mean_totals[i])
            else:
                mean = _clip(mean, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
                if 0 < y < 1:
                    total += work.weights[i] * (y * math.log(mean) + (1 - y) * math.log(1 - mean))
                else:
                    total += work.weights[i] * math.log(abs(1 - y - mean))
    return total


@_compile_inner
def _find_optimal_shift(values: Floats, alpha: float) -> float:
    """Return the c that minimizes sum((1 - alpha) / 2 * (values - c) ** 2 + alpha * |values - c|).

    It lies between the mean and the median (Friedman and others 2010, theorem 1). It sorts `values`.
    """
    count, mean = len(values), 0.0
    for i in range(count):
        value, position = values[i], i
        mean += value / count
        while position > 0 and values[position - 1] > value:
            values[position] = values[position - 1]
            position -= 1
        values[position] = value
    if alpha == 1:
        return float(values[(count - 1) // 2] + values[count // 2]) / 2
    for i in range(count):
        # The stationary point if exactly i values are below it.
        shift = mean + alpha * (count - 2 * i) / ((1 - alpha) * count)
        if shift <= values[i]:
            return shift if i == 0 or shift > values[i - 1] else float(values[i - 1])
    return float(values[count - 1])


@_compile_inner
def _recenter_classes(work: Workspace) -> None:
    """Shift each column's multinomial coefficients to the smallest penalty, which keeps the probabilities."""
    state, class_values = work.state[0], work.class_values
    class_count = len(class_values)
    # The residuals are recomputed before their next use, so their array holds the shift of the link.
    link_shifts, constant = work.residuals, 0.0
    for i in range(len(link_shifts)):
        link_shifts[i] = 0.0
    for intercept in work.intercepts:
        constant += intercept / class_count
    for class_index in range(class_count):
        work.intercepts[class_index] -= constant
    for column_index in work.active[: state.active_count]:
        column = work.columns[column_index]
        for class_index in range(class_count):
            class_values[class_index] = work.coefficients[class_index, column_index]
        shift = _find_optimal_shift(class_values, state.alpha if column.penalty_factor > 0 else 0.0)
        shift = _clip(shift, class_values[-1] - column.upper_limit, class_values[0] - column.lower_limit)
        if shift != 0:
            for class_index in range(class_count):
                work.coefficients[class_index, column_index] -= shift
            values, indices = _get_column(work, column_index)
            _add_column(state.storage, values, indices, shift * column.inverse_scale, link_shifts)
            constant -= shift * column.inverse_scale * column.center
    for i in range(len(link_shifts)):
        factor = math.exp(-link_shifts[i] - constant)
        work.mean_totals[i] *= factor
        for class_index in range(class_count):
            work.means[class_index, i] *= factor


@_compile_inner
def _measure_residual_change(work: Workspace) -> tuple[float, float]:
    """Write the residuals as c * (those at the previous call) + e, and return |c| and the norm of e.

    By the Cauchy-Schwarz inequality, an absolute gradient is now at most |c| times its previous value plus
    the norm of its column times that of e.
    """
    shift, previous = work.state[0].residual_shift, work.screened_residuals
    previous_square, cross_product, square = 0.0, 0.0, 0.0
    for i in range(len(previous)):
        if work.weights[i] > 0:
            residual = (work.residuals[i] + shift * work.working_weights[i]) / work.weights[i]
            previous_square += work.weights[i] * previous[i] * previous[i]
            cross_product += work.weights[i] * previous[i] * residual
            square += work.weights[i] * residual * residual
            previous[i] = residual
    factor = cross_product / previous_square if previous_square > 0 else 0.0
    return abs(factor), math.sqrt(abs(square - factor * cross_product) + _ROUNDING_EXCESS * square)


@_compile_inner
def _update_gradients(work: Workspace) -> None:
    """Set each screened-out column's absolute gradient, which is the largest over the classes."""
    state = work.state[0]
    # With few columns to skip, the bound would cost more than it saves.
    uses_bound = (
        state.family != MULTINOMIAL and state.storage != GRAM and len(work.columns) >= _MIN_BOUNDED_COLUMNS
    )
    factor, drift = _measure_residual_change(work) if uses_bound else (0.0, math.inf)
    for class_index in range(len(work.intercepts)):
        if state.family == MULTINOMIAL:
            _update_residuals(work, class_index)
        for column_index in range(len(work.columns)):
            column = work.columns[column_index]
            if not column.is_eligible or (column.is_strong and state.uses_strong_rule):
                continue
            upper_bound = factor * column.gradient + drift * column.norm
            if upper_bound < state.screening_bound * column.penalty_factor:
                column.gradient = upper_bound
                continue
            if state.storage == GRAM:
                gradient = work.residuals[column_index]
            else:
                gradient = _compute_gradient(work, column_index)
            if class_index == 0 or abs(gradient) > column.gradient:
                column.gradient = abs(gradient)


@_compile_inner
def _extend_strong_set(work: Workspace, bound: float) -> bool:
    """Add the columns whose gradient exceeds `bound` times their penalty factor. Return whether any did."""
    state = work.state[0]
    previous_count: int = state.strong_count
    strong_count = 0
    for column_index in range(len(work.columns)):
        column = work.columns[column_index]
        if column.is_eligible and (
            column.gradient > bound * column.penalty_factor or not state.uses_strong_rule
        ):
            column.is_strong = True
        if column.is_strong:
            work.strong[strong_count] = column_index
            strong_count += 1
    state.strong_count = strong_count
    return strong_count > previous_count


@_compile_inner
def _has_moved(work: Workspace, class_index: int, start_intercept: float) -> bool:
    """Return whether an IRLS step changed the intercept or any coefficient by more than the tolerance."""
    state = work.state[0]
    step = work.intercepts[class_index] - start_intercept
    if state.weight_sum * step * step > state.tolerance:
        return True
    for column_index in work.active[: state.active_count]:
        column = work.columns[column_index]
        step = work.coefficients[class_index, column_index] - column.start_coefficient
        if column.curvature * step * step > state.tolerance:
            return True
    return False


@_compile_inline
def _solve_at_lambda(work: Workspace, is_active_pass: bool) -> None:
    """Iterate until the coefficients converge and no screened-out column violates the KKT conditions."""
    state = work.state[0]
    is_glm = state.family != GAUSSIAN
    while True:
        is_converged = True
        for class_index in range(len(work.intercepts)):
            start_intercept = work.intercepts[class_index]
            if state.family == MULTINOMIAL:
                _update_residuals(work, class_index)
                if state.weight_sum <= _MIN_PROBABILITY:
                    continue
            if is_glm:
                for column_index in work.strong[: state.strong_count]:
                    column = work.columns[column_index]
                    column.start_coefficient = work.coefficients[class_index, column_index]
                    column.curvature = -1.0
            # Active passes run to convergence; then one strong pass either ends the loop or restarts them.
            while True:
                is_stable = _run_pass(work, class_index, is_active_pass) < state.tolerance
                if state.status != SUCCESS:
                    return
                if is_stable and not is_active_pass:
                    break
                if state.pass_count > state.maxit:
                    state.status = MAXIT_REACHED
                    return
                is_active_pass = not is_stable
                state.has_iterated = True
            if is_glm:
                _update_link(work, class_index)
                _update_means(work, class_index)
                if state.family != MULTINOMIAL:
                    _update_residuals(work, class_index)
                    if state.family == BINOMIAL and state.weight_sum <= _MIN_PROBABILITY:
                        return
                if _has_moved(work, class_index, start_intercept):
                    is_converged = False
        if state.family == MULTINOMIAL:
            _recenter_classes(work)
        if is_converged:
            if not state.uses_strong_rule:
                return
            _update_gradients(work)
            if not _extend_strong_set(work, state.lambda_ * state.alpha):
                return


@_compile_inner
def _compute_lambda_max(columns: Records, alpha: float) -> float:
    """Return the smallest lambda at which every penalized coefficient is zero."""
    largest = 0.0
    for column in columns:
        if (
            column.is_eligible
            and column.penalty_factor > 0
            and column.gradient > largest * column.penalty_factor
        ):
            largest = column.gradient / column.penalty_factor
    return largest / (alpha if alpha > _MIN_ALPHA else _MIN_ALPHA)


@_compile_inner
def _store_solution(work: Workspace, lambda_index: int) -> int:
    """Append the current solution to the path, and return its number of nonzero columns."""
    state = work.state[0]
    for class_index in range(len(work.intercepts)):
        work.path_intercepts[lambda_index, class_index] = work.intercepts[class_index]
    nonzero_count = 0
    for position in range(state.active_count):
        is_nonzero = False
        for class_index in range(len(work.intercepts)):
            coefficient = work.coefficients[class_index, work.active[position]]
            work.path_coefficients[position, lambda_index, class_index] = coefficient
            if coefficient != 0:
                is_nonzero = True
        if is_nonzero:
            nonzero_count += 1
    if state.family == GAUSSIAN:
        work.dev_ratios[lambda_index] = state.explained_variance
    else:
        gain = _compute_log_likelihood(work) - state.null_log_likelihood
        work.dev_ratios[lambda_index] = gain / state.null_loss
    state.path_length = lambda_index + 1
    return nonzero_count


@_compile_inner
def _has_stalled(state: Any, dev_ratios: Floats, lambda_index: int) -> bool:
    """Return whether the explained deviance has stopped growing, by glmnet's rule for the family."""
    current: float = dev_ratios[lambda_index]
    gain: float = current - dev_ratios[lambda_index - 1]
    min_gain = _MIN_GAIN if state.family == BINOMIAL or state.family == MULTINOMIAL else _MIN_GAIN * current
    if state.family == POISSON:
        gain = current - dev_ratios[lambda_index - MIN_PATH_LENGTH + 1]
        min_gain *= 10
    if state.has_zero_limit:
        # Such a limit can hold the fit still for several lambdas, so only a loss of fit ends the path.
        min_gain = -ROUNDING_GAIN
    return gain < min_gain


@_compile_entry_point
def run_path(work: Workspace) -> None:
    """Solve for each lambda in turn from the previous solution, and write the path into `work`.

    If `state.scales_lambdas`, `work.lambdas` holds fractions of the largest lambda on entry, and the path
    ends early once the explained deviance is nearly 1 or has stalled.
    """
    state, lambdas = work.state[0], work.lambdas
    if state.family != GAUSSIAN:
        _update_residuals(work, len(work.intercepts) - 1)
    _update_gradients(work)
    previous_lambda = 0.0
    for lambda_index in range(len(lambdas)):
        state.lambda_ = lambdas[lambda_index]
        if state.scales_lambdas and lambda_index == 0:
            state.lambda_ = _INFINITE_LAMBDA
        else:
            next_lambda = lambdas[lambda_index + 1] if lambda_index + 1 < len(lambdas) else state.lambda_
            state.screening_bound = state.alpha * (2 * next_lambda - state.lambda_)
        # The sequential strong rule. The strong set never shrinks.
        _extend_strong_set(work, state.alpha * (2 * state.lambda_ - previous_lambda))
        _solve_at_lambda(work, state.family == GAUSSIAN and state.has_iterated)
        if state.status != SUCCESS:
            return
        nonzero_count = _store_solution(work, lambda_index)
        if state.scales_lambdas and lambda_index == 0:
            # The largest lambda depends on the residuals of the unpenalized columns, which are now fitted.
            if not state.uses_strong_rule:
                _update_gradients(work)
            lambda_max = _compute_lambda_max(work.columns, state.alpha)
            for i in range(len(lambdas)):
                lambdas[i] *= lambda_max
        previous_lambda = lambdas[lambda_index]
        if state.family == BINOMIAL and state.weight_sum <= _MIN_PROBABILITY:
            return
        if state.scales_lambdas and lambda_index + 1 >= MIN_PATH_LENGTH:
            if nonzero_count > state.dfmax or work.dev_ratios[lambda_index] > _MAX_DEV_RATIO:
                return
            if _has_stalled(state, work.dev_ratios, lambda_index):
                return


@_compile_entry_point
def compute_column_moments(
    storage: int,
    values: Floats,
    row_indices: Indices,
    column_starts: Ints,
    weights: Floats,
    means: Floats,
    mean_squares: Floats,
) -> None:
    """Write each stored column's weighted mean and mean square into `means` and `mean_squares`."""
    for column_index in range(len(means)):
        start, stop = column_starts[column_index], column_starts[column_index + 1]
        means[column_index], mean_squares[column_index], _ = _compute_column_sums(
            storage, values[start:stop], row_indices[start:stop], weights, weights
        )

"""`bs` and `ns`: B-spline bases, plain and natural."""

from collections.abc import Callable

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.values import Matrix
from cvbridge.formula.bsplines import BSplineBasis
from cvbridge.formula.functions.coerce import Argument, as_count, as_flag, as_vector, drop_missing
from cvbridge.formula.functions.registry import Context, Dependence, register_function
from cvbridge.formula.functions.summaries import compute_quantiles
from cvbridge.formula.learned_state import QuantileInput, make_range_input


def _get_boundary(x: Floats, boundary_knots: Argument) -> tuple[float, float]:
    if boundary_knots is None:
        ends = [np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)]
    else:
        ends = np.sort(as_vector(boundary_knots)).tolist()
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        # This raises the more specific error if x has an infinite value.
        drop_missing(x)
        raise FormulaError("A spline needs two distinct, finite boundary knots, or values that give them.")
    return float(ends[0]), float(ends[1])


def _learn_knots(
    context: Context, x: Floats, df: Argument, knots: Argument, boundary_knots: Argument, base_width: int
) -> tuple[Floats, tuple[float, float]]:
    """The interior knots and the boundary. A spline with no interior knot has `base_width` columns."""
    boundary = _get_boundary(x, boundary_knots)
    if knots is not None:
        knot_count = len(as_vector(knots))
    else:
        knot_count = 0 if df is None else max(as_count(df, "df") - base_width, 0)
    limits.check_limit(knot_count, limits.KNOTS, "The number of knots", "Lower df.")
    limits.check_memory((knot_count + base_width) * (len(x) + knot_count), "This spline", "Lower df.")
    if knots is not None:
        if not np.isfinite(as_vector(knots)).all():
            raise FormulaError(f"knots must be finite numbers, not {format_list(as_vector(knots).tolist())}.")
        context.state_input = make_range_input(x)
        return np.sort(as_vector(knots)), boundary
    is_inside = (x >= boundary[0]) & (x <= boundary[1])
    if not len(inside := x[is_inside]):
        raise FormulaError("No value lies between the boundary knots. Widen them.")
    probabilities = np.arange(1, knot_count + 1, dtype=np.float64) * (1 / (knot_count + 1))
    if boundary_knots is None:
        context.state_input = QuantileInput(x, np.array([0, *probabilities.tolist(), 1]))
    else:
        context.state_input = QuantileInput(np.where(is_inside, x, np.nan), probabilities)
    interior = compute_quantiles(inside, probabilities)
    # Since version 4.3, R moves a knot that lands on the boundary an eighth of the way to the next one.
    for end, find_nearest in zip(boundary, (np.min, np.max), strict=True):
        if end in interior.tolist() and not (is_on_end := interior == end).all():
            interior[is_on_end] += (find_nearest(interior[~is_on_end]) - end) / 8
    return interior, boundary


def _apply_basis(context: Context, evaluate_basis: Callable[[Argument], Matrix], x: Argument) -> Matrix:
    context.replay = evaluate_basis
    return evaluate_basis(x) if context.needs_value else Matrix(np.empty((len(as_vector(x)), 0)))


@register_function("bs", "x")
def _bs(
    context: Context,
    x: Argument,
    df: Argument = None,
    knots: Argument = None,
    degree: Argument = None,
    intercept: Argument = None,
    Boundary_knots: Argument = None,
) -> Matrix:
    spline_degree = 3 if degree is None else as_count(degree, "degree", 1)
    limits.check_limit(spline_degree, limits.DEGREE, "The degree", "Use more knots instead.")
    dropped_count = 0 if as_flag(intercept, "intercept") else 1
    base_width = spline_degree + 1 - dropped_count
    interior, boundary = _learn_knots(context, as_vector(x), df, knots, Boundary_knots, base_width)
    bsplines = BSplineBasis(interior, boundary, spline_degree)
    # R does this: a linear spline with a knot on or past its upper boundary is flat from there on.
    is_flat_above = spline_degree == 1 and len(interior) > 0 and interior[-1] >= boundary[1]

    def evaluate_basis(new_x: Argument) -> Matrix:
        values = np.minimum(as_vector(new_x), boundary[1]) if is_flat_above else as_vector(new_x)
        return Matrix(bsplines.evaluate(values)[dropped_count:].T)

    # The end pieces continue past the boundary, so its position does not change the span.
    has_learned_span = is_flat_above or (knots is None and len(interior) > 0)
    context.dependence = Dependence.LEARNED if has_learned_span else Dependence.SPAN
    return _apply_basis(context, evaluate_basis, x)


@register_function("ns", "x")
def _ns(
    context: Context,
    x: Argument,
    df: Argument = None,
    knots: Argument = None,
    intercept: Argument = None,
    Boundary_knots: Argument = None,
) -> Matrix:
    from scipy.linalg import lapack

    dropped_count = 0 if as_flag(intercept, "intercept") else 1
    interior, boundary = _learn_knots(context, as_vector(x), df, knots, Boundary_knots, 2 - dropped_count)
    if knots is None and len(interior) and (interior[0] == boundary[0] or interior[-1] == boundary[1]):
        raise FormulaError("So many values are tied at one end that every knot falls on it. Give knots=.")
    bsplines = BSplineBasis(interior, boundary, 3)
    slopes, curvatures = bsplines.compute_end_derivatives()
    # The natural splines are the combinations of B-splines that have no curvature at either end.
    reflections, factors = lapack.dgeqrf(curvatures[dropped_count:])[:2]
    selection = np.eye(bsplines.size)[:, dropped_count:]
    combinations = lapack.dormqr("R", "N", reflections, factors, selection, len(selection))[0][:, 2:].T

    def evaluate_basis(new_x: Argument) -> Matrix:
        values = as_vector(new_x)
        clipped = np.minimum(np.maximum(values, boundary[0]), boundary[1])
        basis = bsplines.evaluate(clipped)
        if len(outside := (values != clipped).nonzero()[0]):
            excess = values[outside] - clipped[outside]
            basis[:, outside] += excess * np.where(excess > 0, slopes[:, 1:], slopes[:, :1])
        return Matrix(combinations.dot(basis).T)

    is_fixed = Boundary_knots is not None and (knots is not None or not len(interior))
    context.dependence = Dependence.ROW if is_fixed else Dependence.LEARNED
    return _apply_basis(context, evaluate_basis, x)

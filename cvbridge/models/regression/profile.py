"""Profile likelihood intervals for a GLM's coefficients (Venables and Ripley, 2002, section 8.4).

The signed root z(b) = sign(b - estimate) sqrt((deviance(b) - deviance) / dispersion), where deviance(b) is
minimised over the other coefficients, is about standard normal. R evaluates it on a coarse grid and
interpolates, so equal bounds need the same grid and the same interpolation.
"""

import math
from statistics import NormalDist

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FitError
from cvbridge.models.regression.irls import run_irls
from cvbridge.models.regression.statistics import RegressionStatistics

_MAX_STEPS = 9
_STEPS_TO_LIMIT = 5
_INTERPOLATED_POINTS_PER_STEP = 3
_MAX_DEVIANCE_DECREASE = 1e-3


def compute_profile_interval(fit: RegressionStatistics, column: int, se: float, level: float) -> Floats:
    from scipy.special import stdtrit

    if not math.isfinite(se):
        return np.full(2, np.nan)
    # The grid extends to where z has a quarter of the interval's tail probability.
    tail = (1 - level) / 8
    is_normal = fit.family.name in ("binomial", "poisson")
    max_z = -(NormalDist().inv_cdf(tail) if is_normal else float(stdtrit(fit.df_residual, tail)))
    step = max_z / _STEPS_TO_LIMIT * se
    below, above = (_trace_profile(fit, column, signed_step, max_z) for signed_step in (-step, step))
    roots = np.array([*below[::-1], 0.0, *above])
    values = fit.solution.coefficients[column] + step * np.arange(-len(below), len(above) + 1)
    grid = np.linspace(values[0], values[-1], _INTERPOLATED_POINTS_PER_STEP * len(values))
    smooth_roots = _interpolate_cubic(values, roots, grid)
    order, quantile = smooth_roots.argsort(), NormalDist().inv_cdf((1 - level) / 2)
    return np.asarray(np.interp([quantile, -quantile], smooth_roots[order], grid[order], np.nan, np.nan))


def _trace_profile(fit: RegressionStatistics, column: int, step: float, max_z: float) -> list[float]:
    """Compute z at each `step` from the estimate. Each fit starts from the one before."""
    x, family = fit.design.x, fit.solution.family or fit.family
    others = x[:, ~fit.aliased & (np.arange(x.shape[1]) != column)]
    offset = 0.0 if fit.design.offset is None else fit.design.offset
    eta, roots = fit.solution.eta, list[float]()
    while len(roots) < _MAX_STEPS and not (roots and abs(roots[-1]) >= max_z):
        value = fit.solution.coefficients[column] + (len(roots) + 1) * step
        solution = run_irls(others, fit.response, offset + value * x[:, column], family, fit.control, eta)
        eta, increase = solution.eta, (solution.deviance - fit.deviance) / fit.dispersion
        if increase < -_MAX_DEVIANCE_DECREASE:
            raise FitError("Profiling found a lower deviance, so the fit has not converged. Raise maxit.")
        roots.append(math.copysign(math.sqrt(max(increase, 0)), step))
    return roots


def _interpolate_cubic(x: Floats, y: Floats, points: Floats) -> Floats:
    """Evaluate the spline of Forsythe, Malcolm and Moler (1977) through equally spaced `x`.

    Its third derivative at each end is that of the cubic through the four nearest points.
    """
    from scipy.interpolate import CubicSpline

    count, spacing = len(x), x[1] - x[0]
    # The unknowns are the second derivatives times spacing^2.
    system = 4 * np.eye(count) + np.eye(count, k=1) + np.eye(count, k=-1)
    system[0, :2] = system[-1, -2:] = -1, 1
    first, last = np.diff(y, 3)[[0, -1]] if count > 3 else (0.0, 0.0)
    curvatures = np.linalg.solve(system, [first, *(6 * np.diff(y, 2)), last]) / spacing**2
    return np.asarray(CubicSpline(x, y, bc_type=((2, curvatures[0]), (2, curvatures[-1])))(points))

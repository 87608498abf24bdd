"""The probability that a weighted sum of chi-squared variables is positive."""

import math

import numpy as np

from cvbridge.core.arrays import Floats, iter_blocks

_NEGLIGIBLE = 1e-15
_CONVERGENCE_TOLERANCE = 1e-10
_UNDERFLOW = -760.0
_MAX_NODES = 1 << 17


def compute_positive_probability(values: Floats, counts: Floats) -> float:
    """P(sum_k values_k X_k > 0), for independent X_k that are chi-squared on `counts_k` degrees of freedom.

    With the cumulant function K(t) = -sum_k counts_k log(1 - 2 t values_k) / 2, the inversion formula is

        P = (1 / pi) integral over y > 0 of Re[exp(K(s + iy)) / (s + iy)] dy,   for any s > 0 in K's domain.

    Taking s at the saddle point of exp(K(t)) / t leaves nothing to cancel, so the smaller tail keeps its
    relative accuracy however small it is.

    A negative count subtracts part of a Gauss rule. Its pole is not a pole of the true K, so s is bounded
    away from it. If s reaches that limit and Chernoff's bound exp(K(s)) is negligible, the bound is returned.
    """
    if values @ counts > 0:
        return 1 - compute_positive_probability(-values, counts)
    if values.max() <= 0:
        return 0.0
    values = values / values.max()
    limit = 0.45 / float(values[counts < 0].max(initial=0.9))
    s = _find_saddle_point(values, counts, limit)
    peak = -(counts @ np.log1p(-2 * s * values)) / 2
    if peak < _UNDERFLOW or (limit < 0.5 and s > 0.999 * limit and math.exp(peak) < _NEGLIGIBLE):
        return math.exp(peak)
    tilted = 2 * values / (1 - 2 * s * values)
    width = 1 / math.sqrt(counts @ tilted**2 / 2 + 1 / s**2)
    return max(
        0.0, math.exp(peak) * width / s * _integrate_contour(tilted * width, counts, width / s) / math.pi
    )


def _find_saddle_point(values: Floats, counts: Floats, limit: float) -> float:
    """The root of K'(s) = 1 / s in (0, limit), by bisection: any point near it serves as well."""
    low, high = 0.0, limit
    while high - low > 1e-6 * min(high, 0.5 - low):
        s = (low + high) / 2
        if not low < s < high:
            break
        low, high = (s, high) if counts @ (values / (1 - 2 * s * values)) < 1 / s else (low, s)
    return low


def _integrate_contour(slopes: Floats, counts: Floats, pole: float) -> float:
    """The integral over y > 0 of Re[prod_k (1 - i y slopes_k)^(-counts_k / 2) / (1 + i y pole)].

    With y = sinh(u) the integrand decays at least exponentially, and the trapezoid rule converges as fast.
    """

    def evaluate_integrand(u: Floats) -> tuple[Floats, Floats]:
        y = np.sinh(u)
        z = y[:, None] * slopes
        modulus = np.cosh(u) * np.exp(-(np.log1p(z * z) @ counts) / 4) / np.hypot(1, y * pole)
        return modulus, np.arctan(z) @ counts / 2 - np.arctan(y * pole)

    def sum_integrand(u: Floats) -> float:
        parts = (evaluate_integrand(u[block]) for block in iter_blocks(len(u), len(slopes)))
        return sum(float(modulus @ np.cos(angle)) for modulus, angle in parts)

    step, nodes = 0.5, 4
    while evaluate_integrand(np.array([step * nodes]))[0][0] > _NEGLIGIBLE:
        nodes += 1
    estimate, change = step * (0.5 + sum_integrand(step * np.arange(1.0, nodes + 1))), math.inf
    while change > _CONVERGENCE_TOLERANCE * abs(estimate) and nodes < _MAX_NODES:
        refined = (estimate + step * sum_integrand(step * (np.arange(nodes) + 0.5))) / 2
        estimate, change, step, nodes = refined, abs(refined - estimate), step / 2, 2 * nodes
    return estimate

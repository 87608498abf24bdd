"""Binomial variates by algorithms BINV and BTPE of Kachitvichyanukul and Schmeiser (1988)."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from cvbridge.core.arrays import Floats, Ints, iter_blocks
from cvbridge.rng.twister import Twister, to_uniform

_MIN_BTPE_MEAN = 30
_MAX_INVERSION_STEPS = 111
_MIN_QUANTILE_SIZE = 2**31 - 1
"""At or above this size, R takes the upper quantile of one uniform."""
_INVERSION, _BTPE, _QUANTILE = range(3)


def requires_btpe(size: Ints, prob: Floats) -> bool:
    """Return whether any variate would be drawn by BTPE."""
    return bool((_select_methods(size, np.minimum(prob, 1 - prob)) == _BTPE).any())


def _select_methods(size: Ints, p: Floats) -> Ints:
    methods = np.where(size * p < _MIN_BTPE_MEAN, _INVERSION, _BTPE)
    return np.where(size >= _MIN_QUANTILE_SIZE, _QUANTILE, methods)


def draw_binomials(twister: Twister, size: Ints, prob: Floats) -> Ints:
    """Draw one variate for each `size` and `prob`. A degenerate distribution consumes no random number."""
    p = np.minimum(prob, 1 - prob)
    counts = np.zeros(len(size), dtype=np.int64)
    random = np.flatnonzero((size > 0) & (p > 0))
    method = _select_methods(size, p)
    sampler = lru_cache(maxsize=64)(_build_btpe_sampler)
    for run in np.split(random, np.flatnonzero(np.diff(method[random])) + 1) if len(random) else ():
        if method[run[0]] == _INVERSION:
            for rows in iter_blocks(len(run), 4):
                counts[run[rows]] = _draw_by_inversion(twister, size[run[rows]], p[run[rows]])
        elif method[run[0]] == _BTPE:
            pairs = _iter_uniform_pairs(twister, len(run))
            counts[run] = [
                sampler(*each)(pairs) for each in zip(size[run].tolist(), p[run].tolist(), strict=True)
            ]
        else:
            from scipy.stats import binom

            counts[run] = binom.isf(twister.draw_uniforms(len(run)), size[run], prob[run])
    # Inversion and BTPE count the rarer outcome.
    counts_successes = (prob <= 0.5) | ((method == _QUANTILE) & (p > 0))
    return np.where(counts_successes, counts, size - counts)


def _draw_by_inversion(twister: Twister, n: Ints, p: Floats) -> Ints:
    """Subtract f(0), f(1), ... from a uniform until it is negative, with f(k) = f(k-1) ((n+1)/k - 1) p/q."""
    u, mass, odds = to_uniform(twister.peek_words(len(n))), (1 - p) ** n, p / (1 - p)
    counts, active = np.zeros(len(n), dtype=np.int64), np.arange(len(n))
    for k in range(1, _MAX_INVERSION_STEPS + 2):
        is_unresolved = u >= mass
        active, u, mass = active[is_unresolved], (u - mass)[is_unresolved], mass[is_unresolved]
        if not len(active):
            twister.skip_words(len(n))
            return counts
        counts[active] = k
        mass *= odds[active] * (n[active] + 1) / k - odds[active]
    # Rounding errors left a positive remainder, so this variate is redrawn with the next uniform.
    first = int(active[0])
    twister.skip_words(first + 1)
    return np.concatenate((counts[:first], _draw_by_inversion(twister, n[first:], p[first:])))


def _iter_uniform_pairs(twister: Twister, expected: int) -> Iterator[list[float]]:
    while True:
        for pair in to_uniform(twister.peek_words(2 * min(expected + 2, 4096))).reshape(-1, 2).tolist():
            twister.skip_words(2)
            yield pair


def _compute_stirling_correction(x: float) -> float:
    square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


def _build_btpe_sampler(n: int, p: float) -> Callable[[Iterator[list[float]]], int]:
    """Build a sampler whose envelope is a triangle, two parallelograms and two exponential tails."""
    q = 1 - p
    variance, centre = n * p * q, n * p + p
    mode = int(centre)
    triangle = int(2.195 * math.sqrt(variance) - 4.6 * q) + 0.5
    middle = mode + 0.5
    left, right, height = middle - triangle, middle + triangle, 0.134 + 20.5 / (15.3 + mode)
    slopes = (centre - left) / (centre - left * p), (right - centre) / (right * q)
    left_rate, right_rate = (a * (1 + a / 2) for a in slopes)
    body = triangle * (1 + 2 * height)
    left_tail = body + height / left_rate
    area = left_tail + height / right_rate

    def is_under_density(y: int, v: float) -> bool:
        k = abs(y - mode)
        if k <= 20 or k >= variance / 2 - 1:
            ratio = math.prod((n + 1) / i * p / q - p / q for i in range(min(y, mode) + 1, max(y, mode) + 1))
            return v <= ratio if y >= mode else v * ratio <= 1
        margin = k / variance * ((k * (k / 3 + 0.625) + 1 / 6) / variance + 0.5)
        # R squares k in 32 bits, which wraps for sizes in the hundreds of millions.
        excess = math.log(v) + ((k * k + 2**31) % 2**32 - 2**31) / (2 * variance)
        if abs(excess) > margin:
            return excess < 0
        a, b, c, d = mode + 1, y + 1, n + 1 - mode, n + 1 - y
        bound = (
            middle * math.log(a / b)
            + (n - mode + 0.5) * math.log(c / d)
            + (y - mode) * math.log(d * p / (b * q))
        )
        return math.log(v) <= bound + sum(map(_compute_stirling_correction, (a, b, c, d)))

    def draw_variate(pairs: Iterator[list[float]]) -> int:
        while True:
            u, v = next(pairs)
            u *= area
            if u <= triangle:
                return int(middle - triangle * v + u)
            if u <= body:
                x = left + (u - triangle) / height
                y, v = int(x), v * height + 1 - abs(middle - x) / triangle
            elif u <= left_tail:
                y, v = int(left + math.log(v) / left_rate), v * (u - body) * left_rate
            else:
                y, v = int(right - math.log(v) / right_rate), v * (u - left_tail) * right_rate
            if 0 <= y <= n and 0 < v <= 1 and is_under_density(y, v):
                return y

    return draw_variate

"""A null distribution represented by Monte Carlo draws."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from cvbridge.core.arrays import Floats
from cvbridge.rng import RRandom


class SimulationOptions(NamedTuple):
    """The draws approximate an integral, so they come from a private stream that starts at `seed`."""

    draws: int
    seed: int
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class SimulatedNull:
    """Draws of the uncorrected statistic. The observed one counts as a draw too, so no p-value is 0."""

    draws: Floats

    def compute_p_value(self, x: float) -> float:
        """The probability of a statistic of x or more."""
        return (1 + int((self.draws >= x).sum())) / (1 + len(self.draws))

    def compute_critical_value(self, tail: float) -> float:
        """The value above which the p-value is at most `tail`. Infinite if there are too few draws."""
        allowed = int(tail * (1 + len(self.draws)) + 1e-9)
        return float(np.sort(self.draws)[-allowed]) if allowed else np.inf

    def compute_density(self) -> tuple[Floats, Floats]:
        """Points, and a histogram's heights there."""
        ends = np.quantile(self.draws, [0, 0.995])
        counts, edges = np.histogram(self.draws, round(2 * len(self.draws) ** (1 / 3)), (ends[0], ends[1]))
        return (edges[1:] + edges[:-1]) / 2, counts.astype(float)


def draw_chi_squared(stream: RRandom, count: int, df: int) -> Floats:
    """The squared length of the `df` coordinates of white noise that are orthogonal to every fit."""
    return np.asarray(chdtri(df, stream.runif(count))) if df else np.zeros(count)

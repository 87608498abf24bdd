"""Known distributions of predictors and response."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge.core.arguments import validate_integer, validate_number
from cvbridge.core.arrays import EPSILON, Floats, make_read_only
from cvbridge.core.errors import InputError, format_count, format_list
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.data.frame import Frame
from cvbridge.rng import RRandom, resolve_stream

INTERCEPT = "(Intercept)"
FUNCTION_HINT = "Give the truth as a function of (n, rng) that returns n rows."
_COVARIANCE_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False, repr=False, init=False)
class LinearTruth:
    """A linear model with normal predictors and normal noise, as a data-generating distribution.

    response = intercept + W @ slopes + noise, with W ~ N(mean, cov) and noise ~ N(0, sigma^2). The response
    is the left side of the model's formula as written, so for `log(y) ~ x` it is log(y).

    Parameters
    ----------
    coef : dict or Series
        The slope of each predictor by name, and optionally "(Intercept)". Give 0 for a predictor that a
        model uses and that has no effect.
    mean : array_like, optional
        The predictors' means, in the order of `coef` unless pandas labels them. The default is zero.
    cov : array_like, optional
        The predictors' covariance matrix, ordered in the same way. The default is the identity.
    sigma : float, default 1.0
        The standard deviation of the noise.

    Attributes
    ----------
    coef : dict
        The intercept, and then each slope, by name.
    mean, cov : ndarray
        The predictors' means and covariance matrix.
    sigma : float
        As given.

    Raises
    ------
    InputError
        If `mean` or `cov` has the wrong shape, `cov` is not a covariance matrix, or `sigma` is negative.

    Examples
    --------
    >>> LinearTruth({"(Intercept)": 3, "w": -5}, mean=[4], cov=[[1]], sigma=2).draw(2, RRandom(1)).round(3)
           w       y
    0  3.374 -15.539
    1  4.184 -14.728
    """

    names: tuple[str, ...]
    intercept: float
    slopes: Floats
    mean: Floats
    cov: Floats
    sigma: float
    root: Floats
    """cov = root' root. It is R's `chol(cov)` unless cov is singular."""

    def __init__(
        self,
        coef: "Mapping[str, float] | pd.Series[float]",
        mean: ArrayLike | None = None,
        cov: ArrayLike | None = None,
        sigma: float = 1.0,
    ) -> None:
        if not isinstance(coef, Mapping | pd.Series):
            raise InputError(f'coef must be a dict, such as {{"(Intercept)": 3, "w": -5}}, not {coef!r:.60}.')
        slopes = {
            str(name): validate_number(value, f"The coefficient of {name!r}") for name, value in coef.items()
        }
        intercept, names = slopes.pop(INTERCEPT, 0.0), tuple(slopes)
        for name in names:
            if re.search(r"\w\(|[:^]", name) and (set(re.findall(r"[\w.]+", name)) - {name}) & slopes.keys():
                raise InputError(
                    f"{name!r} is made from other predictors, so it is not normal. {FUNCTION_HINT}"
                )
        if validate_number(sigma, "sigma") < 0:
            raise InputError(
                f"sigma={sigma} must not be negative: it is the standard deviation of the noise."
            )
        covariance = _validate_moments(np.eye(len(names)) if cov is None else cov, "cov", names, 2)
        self.__dict__.update(
            names=names,
            intercept=intercept,
            slopes=make_read_only(np.array(list(slopes.values()))),
            mean=_validate_moments(np.zeros(len(names)) if mean is None else mean, "mean", names, 1),
            cov=covariance,
            sigma=float(sigma),
            root=make_read_only(_compute_covariance_root(covariance)),
        )

    @property
    def coef(self) -> dict[str, float]:
        """With the intercept first."""
        return {INTERCEPT: self.intercept} | dict(zip(self.names, self.slopes.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"LinearTruth({self.coef}, {self.mean.tolist()}, {self.cov.tolist()}, sigma={self.sigma})"

    def draw(self, n: int, rng: RRandom | None = None, response: str = "y") -> pd.DataFrame:
        """Simulate a data frame in R's usual order: each predictor's normals in turn, and then the noise.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : RRandom, optional
            The stream to draw from. The default is the global one.
        response : str, default "y"
            The name of the response column.
        """
        if response in self.names:
            raise InputError(f"response={response!r} is the name of a predictor. Choose another name.")
        w, y = self.sample_arrays(validate_integer(n, "n", 1), resolve_stream(rng))
        return pd.DataFrame(np.column_stack((w, y)), columns=[*self.names, response])

    def sample_arrays(self, n: int, stream: RRandom) -> tuple[Floats, Floats]:
        w = self.mean + stream.rnorm(n * len(self.names)).reshape(len(self.names), n).T @ self.root
        return w, self.intercept + w @ self.slopes + stream.rnorm(n, 0, self.sigma)

    def build_frame(self, w: Floats) -> Frame:
        columns: dict[str, Any] = dict(zip(self.names, np.ascontiguousarray(w.T), strict=True))
        return Frame(columns, pd.RangeIndex(len(w)), columns=columns)


@dataclass(frozen=True, eq=False)
class SampledTruth(HoldsFunctions):
    """Any other distribution, known by a function that draws from it."""

    draw: Callable[[int, RRandom], Any]


def _validate_moments(value: Any, name: str, names: tuple[str, ...], rank: int) -> Floats:
    if isinstance(value, Mapping):
        value = pd.Series(value) if rank == 1 else pd.DataFrame(value)
    if isinstance(value, pd.Series | pd.DataFrame) and not isinstance(value.index, pd.RangeIndex):
        value = value.reindex(names)
        value = value.reindex(columns=names) if isinstance(value, pd.DataFrame) else value
    try:
        values = np.array(value, dtype=float, ndmin=rank)
    except TypeError, ValueError:
        values = np.array(np.nan)
    if values.shape != (len(names),) * rank or not np.isfinite(values).all():
        shape = format_count(len(names), "number") if rank == 1 else f"a {len(names)} by {len(names)} matrix"
        raise InputError(
            f"{name} must be {shape}, for the predictors {format_list(names)}, with none missing."
        )
    return make_read_only(values)


def _compute_covariance_root(cov: Floats) -> Floats:
    # On the scale of correlations, so that the predictors' units decide nothing.
    sd = np.sqrt(np.abs(cov.diagonal()))
    sd[sd == 0] = 1
    correlation = cov / sd / sd[:, None]
    if np.abs(correlation - correlation.T).max(initial=0) > _COVARIANCE_TOLERANCE:
        raise InputError("cov must be symmetric. Fill in both of its triangles.")
    values, vectors = np.linalg.eigh(correlation)
    # Rounding decides whether Cholesky succeeds on a singular matrix, so its failure is no test of rank.
    is_positive = values > 4 * len(values) * EPSILON * values.max(initial=0)
    if is_positive.all():
        return np.linalg.cholesky(cov).T.astype(float)
    if values[0] < -_COVARIANCE_TOLERANCE:
        raise InputError(
            "cov is not a covariance matrix: some combination of the predictors would have a negative "
            "variance. Check its diagonal and its correlations."
        )
    root: Floats = (vectors * np.sqrt(np.where(is_positive, values, 0))).T * sd
    return root


type TruthLike = LinearTruth | SampledTruth | Callable[[int, RRandom], object]


def as_truth(truth: TruthLike) -> LinearTruth | SampledTruth:
    if isinstance(truth, LinearTruth | SampledTruth):
        return truth
    if not callable(truth):
        raise InputError(
            f"truth must be a LinearTruth or a function of (n, rng), not a {type(truth).__name__}. "
            "For rows that you already have, use holdout_risk."
        )
    try:
        inspect.signature(truth, annotation_format=Format.FORWARDREF).bind(1, None)
    except TypeError, ValueError:
        raise InputError("truth must take two arguments: the number of rows, and an RRandom.") from None
    return SampledTruth(truth)

"""`boot::boot.ci`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge import plots
from cvbridge.compat.boot import bootstrap_intervals as formulas
from cvbridge.compat.boot.bootstrap import Bootstrap
from cvbridge.compat.boot.bootstrap_influence import compute_influence
from cvbridge.compat.boot.bootstrap_intervals import Limits
from cvbridge.core.arguments import validate_choice, validate_fraction, validate_number
from cvbridge.core.arrays import EPSILON, Floats
from cvbridge.core.errors import InputError, warn
from cvbridge.core.parallel import validate_n_jobs
from cvbridge.core.results import Display, Result

INTERVAL_NAMES = {"norm": "normal", "basic": "basic", "stud": "student", "perc": "percent", "bca": "bca"}
"""Each of R's values for `type`, and the attribute that holds that interval."""
_LABELS = {
    "normal": "Normal",
    "basic": "Basic",
    "student": "Studentized",
    "percent": "Percentile",
    "bca": "BCa",
}
_MIN_RELATIVE_RANGE = 8 * EPSILON


class _UndefinedIntervalError(InputError):
    """One type of interval does not exist for these replicates."""


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapIntervals(Result):
    """The result of `boot_ci`.

    Attributes
    ----------
    normal, basic, student, percent, bca : (float, float) or None
        The lower and the upper limit, or None if the interval was not requested or does not exist.
    t0 : float
        The estimate.
    conf : float
        The confidence level.
    R : int
        The number of finite replicates.

    Examples
    --------
    >>> from cvbridge import RRandom, boot
    >>> result = boot(range(20), lambda data, indices: data[indices].mean(), R=199, rng=RRandom(1))
    >>> boot_ci(result, type="perc").bca is None
    True
    """

    bootstrap: Bootstrap
    conf: float
    index: int
    variance_index: int | None
    """The position of the value that served as the variance, if any."""
    var_t0: float | None
    var_t: Floats | None
    """The arguments of these names, if they were given."""
    R: int
    normal: Limits | None = None
    basic: Limits | None = None
    student: Limits | None = None
    percent: Limits | None = None
    bca: Limits | None = None

    @property
    def t0(self) -> float:
        return float(self.bootstrap.t0[self.index])

    def get_intervals(self) -> dict[str, Limits]:
        """Return the limits of each interval that was computed, by attribute name."""
        return {name: limits for name in _LABELS if (limits := getattr(self, name)) is not None}

    def plot(self, ax: "plots.Axes | None" = None) -> "plots.Axes":
        """Draw a histogram of the replicates, with a bar for each interval.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.bootstrap import plot_replicates

        intervals = {_LABELS[name]: limits for name, limits in self.get_intervals().items()}
        title = f"{100 * self.conf:g}% confidence intervals from {self.R:,} replicates"
        name, t = self.bootstrap.names[self.index], self.bootstrap.t[:, self.index]
        return plot_replicates(name, self.t0, t, title, intervals, ax)

    def _build_display(self) -> Display:
        intervals, names = self.get_intervals(), self.bootstrap.names
        table = pd.DataFrame(list(intervals.values()), list(intervals), ["lower", "upper"])
        note = f"Estimate {self.t0:.7g}; {self.R:,} replicates"
        if self.variance_index is not None:
            note += f"; {names[self.variance_index]} is its variance"
        return Display(f"{100 * self.conf:g}% bootstrap intervals for {names[self.index]}", table, (note,))

    def _get_fields(self) -> Mapping[str, Any]:
        fields = ("t0", "conf", "R", "index", "variance_index", *_LABELS)
        return {"name": self.bootstrap.names[self.index], **{name: getattr(self, name) for name in fields}}


def boot_ci(
    boot_out: Bootstrap,
    conf: float = 0.95,
    type: str | Sequence[str] = "all",
    index: int | str | Sequence[int | str] = 0,
    var_t0: float | None = None,
    var_t: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
) -> BootstrapIntervals:
    """Compute bootstrap confidence intervals, as R's ``boot::boot.ci`` does.

    Parameters
    ----------
    boot_out : Bootstrap
        The result of `boot`.
    conf : float, default 0.95
        The confidence level.
    type : str or sequence of str, default "all"
        Any of "norm", "basic", "stud", "perc" and "bca". "all" gives each one that exists.
    index : int, str or pair of these, default 0
        The zero-based position or the name of the value. In a pair, the second gives its variance, which
        the studentized interval needs. With ``index=0`` and a `type` that names "stud", a function's
        second value is the variance, as in R. ``[0]`` means no variance.
    var_t0 : float, optional
        The variance of the estimate, for the normal and the studentized interval.
    var_t : array_like of shape (R,), optional
        The variance of each replicate, for the studentized interval.
    n_jobs : int, optional
        The number of processes for the jackknife, which BCa uses if there are fewer replicates than rows.

    Returns
    -------
    BootstrapIntervals
        With `normal`, `basic`, `student`, `percent` and `bca`, each ``(lower, upper)``, and ``plot()``.

    Raises
    ------
    InputError
        If the replicates do not vary, or an interval that `type` names does not exist.

    Warns
    -----
    CvbridgeWarning
        If a limit is the smallest or the largest replicate, or if ``type="all"`` omits the BCa interval,
        or a studentized interval for which R would assume that the second value is a variance.

    References
    ----------
    Davison, A. C. and Hinkley, D. V. (1997). Bootstrap Methods and Their Application, chapter 5.

    Examples
    --------
    >>> from cvbridge import RRandom, boot
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> result = boot(hours, lambda data, indices: data[indices].mean(), R=999, rng=RRandom(1))
    >>> np.round(boot_ci(result).bca, 2)
    array([ 57.51, 248.56])
    """
    if not isinstance(boot_out, Bootstrap):
        raise InputError(f"boot_out must be the result of boot, not a {boot_out.__class__.__name__}.")
    conf, requested = validate_fraction(conf, "conf"), _validate_types(type)
    position, variance_position = _resolve_index(boot_out, index)
    if var_t0 is not None and validate_number(var_t0, "var_t0") < 0:
        raise InputError(f"var_t0 must not be negative, and it is {var_t0}.")
    variances = None if var_t is None else _validate_variances(var_t, boot_out.R)
    if var_t0 is not None and variances is not None:
        variance_position = None
    elif np.isscalar(index) and position == 0 and _may_have_variance(boot_out):
        # The replicates cannot prove that the second value is a variance, so the caller must declare it.
        if "student" in requested:
            variance_position = 1
        elif not requested:
            warn(
                f"The studentized interval is omitted. R assumes that {boot_out.names[1]} is the variance of "
                f"{boot_out.names[0]}. If it is, pass index=(0, 1). Otherwise pass index=[0]."
            )
    calculator = _IntervalCalculator(
        boot_out, conf, position, variance_position, var_t0, variances, validate_n_jobs(n_jobs)
    )
    intervals: dict[str, Limits] = {}
    for name in requested or _LABELS:
        if name == "student" and not requested and not calculator.has_variances:
            continue
        try:
            intervals[name] = calculator.compute_limits(name)
        except _UndefinedIntervalError as error:
            if requested:
                raise InputError(str(error)) from None
            warn(f"{error} The result's {name} is None.")
    if calculator.extreme_names:
        warn(
            "A limit is the smallest or largest of the replicates for: "
            f"{', '.join(calculator.extreme_names)}. It is unreliable. Raise R above {boot_out.R:,}, or "
            f"lower conf={conf:g}."
        )
    return BootstrapIntervals(
        boot_out, conf, position, variance_position, var_t0, variances, len(calculator.t), **intervals
    )


def _validate_types(types: str | Sequence[str]) -> list[str]:
    """Return the attribute names of the requested intervals, or an empty list for "all"."""
    choices = {**INTERVAL_NAMES, **{name: name for name in _LABELS}, "all": "all"}
    given = types if isinstance(types, list | tuple) and types else [types]
    names = [choices[validate_choice(name, "type", choices)] for name in given]
    return [] if "all" in names else list(dict.fromkeys(names))


def _validate_variances(var_t: ArrayLike, replicate_count: int) -> Floats:
    variances = np.array(var_t)
    if variances.shape != (replicate_count,) or variances.dtype.kind not in "fiu":
        raise InputError(f"var_t must have one number for each of the {replicate_count:,} replicates.")
    return variances.astype(float)


def _resolve_index(bootstrap: Bootstrap, index: int | str | Sequence[int | str]) -> tuple[int, int | None]:
    """Return the positions of the value and of its variance."""
    given: Sequence[Any] = list(index) if isinstance(index, list | tuple | range | np.ndarray) else [index]
    if len(given) not in (1, 2):
        raise InputError(f"index must give one value, or a value and its variance, not {index!r}.")
    positions = [bootstrap.get_value_index(item) for item in given]
    return positions[0], positions[1] if len(positions) == 2 else None


def _may_have_variance(bootstrap: Bootstrap) -> bool:
    """Return whether the statistic is a function with a second value that is never negative."""
    if len(bootstrap.t0) < 2 or not bootstrap.statistic.may_return_variance:
        return False
    return not (bootstrap.t0[1] < 0 or (bootstrap.t[:, 1] < 0).any())


class _IntervalCalculator:
    """Selects the replicates that R uses for each interval, and applies the formulas."""

    def __init__(
        self,
        bootstrap: Bootstrap,
        conf: float,
        position: int,
        variance_position: int | None,
        var_t0: float | None,
        var_t: Floats | None,
        n_jobs: int | None,
    ) -> None:
        self.bootstrap, self.conf, self.position, self.n_jobs = bootstrap, conf, position, n_jobs
        self.given_var_t0 = var_t0
        if variance_position is not None:
            var_t0 = float(bootstrap.t0[variance_position]) if var_t0 is None else var_t0
            var_t = bootstrap.t[:, variance_position] if var_t is None else var_t
        self.t0, replicates = float(bootstrap.t0[position]), bootstrap.t[:, position]
        is_used = np.isfinite(replicates)
        self.finite_t = replicates[is_used]
        # R drops a replicate whose variance is not finite, except from the normal and the BCa interval.
        if var_t is not None:
            is_used &= np.isfinite(var_t)
        self.t, self.var_t0, self.var_t = (
            replicates[is_used],
            var_t0,
            None if var_t is None else var_t[is_used],
        )
        self.extreme_names: list[str] = []
        name = bootstrap.names[position]
        if not np.isfinite(self.t0):
            raise InputError(f"{name} is {self.t0} on the original data, so it has no interval.")
        if len(self.t) < 2 or np.ptp(self.t) <= _MIN_RELATIVE_RANGE * np.abs(self.t).max():
            raise InputError(
                f"The {len(self.t):,} finite replicates of {name} do not vary, so it has no interval. Check "
                "that statistic uses its second argument."
            )

    @property
    def has_variances(self) -> bool:
        return self.var_t0 is not None and self.var_t is not None

    def compute_limits(self, name: str) -> Limits:
        if name == "normal":
            return formulas.compute_normal_limits(self.t0, self.finite_t, self.conf, self.given_var_t0)
        if name == "student":
            return self._compute_student_limits()
        if name == "bca":
            return self._interpolate(name, self.finite_t, self._compute_bca_probabilities())
        quantiles = self._interpolate(name, self.t, formulas.get_tail_probabilities(self.conf))
        return quantiles if name == "percent" else formulas.compute_basic_limits(self.t0, quantiles)

    def _interpolate(self, name: str, values: Floats, probabilities: Limits) -> Limits:
        if formulas.has_extreme_rank(len(values), probabilities):
            self.extreme_names.append(name)
        return formulas.interpolate_quantiles(values, probabilities)

    def _compute_student_limits(self) -> Limits:
        if self.var_t0 is None or self.var_t is None:
            raise _UndefinedIntervalError(
                "The studentized interval needs the variance of each replicate. Return it from statistic and "
                "pass index=(value, variance), or pass var_t0 and var_t."
            )
        with np.errstate(all="ignore"):
            z = (self.t - self.t0) / np.sqrt(self.var_t)
        z = z[np.isfinite(z)]
        if not 0 <= self.var_t0 < np.inf or len(z) < 2:
            raise _UndefinedIntervalError(
                f"The studentized interval needs positive variances, and the estimate's is {self.var_t0:g}."
            )
        quantiles = self._interpolate("student", z, formulas.get_tail_probabilities(self.conf))
        return formulas.compute_student_limits(self.t0, self.var_t0, quantiles)

    def _compute_bca_probabilities(self) -> Limits:
        below_count = formulas.count_replicates_below(self.t0, self.finite_t)
        if not 0 < below_count < len(self.finite_t):
            raise _UndefinedIntervalError(
                f"The BCa interval is undefined: {below_count:,} of {len(self.finite_t):,} replicates are "
                "below the estimate."
            )
        influence = compute_influence(self.bootstrap, self.position, self.n_jobs)
        if not np.isfinite(influence).all() or not influence.any():
            raise _UndefinedIntervalError(
                "The BCa interval is undefined: the jackknife values are all equal, or some are not finite. "
                f"Raise R above the number of rows, {len(influence):,}."
            )
        return formulas.compute_bca_probabilities(below_count / len(self.finite_t), influence, self.conf)

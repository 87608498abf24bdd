"""`boot::boot`: the ordinary and the stratified nonparametric bootstrap."""

import copy
from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvbridge import limits, plots
from cvbridge.compat.boot.bootstrap_coefficients import CoefficientStatistic
from cvbridge.compat.boot.bootstrap_indices import BootstrapScheme
from cvbridge.compat.boot.bootstrap_statistics import FunctionStatistic, Statistic, StatisticFunction
from cvbridge.compat.row_frames import as_row_frame
from cvbridge.core.arguments import validate_choice, validate_flag, validate_integer
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import DataError, InputError, format_count, format_list, suggest_name, warn
from cvbridge.core.parallel import map_parallel, validate_n_jobs
from cvbridge.core.pickling import HoldsFunctions
from cvbridge.core.results import Display, Result
from cvbridge.data.frame import Frame
from cvbridge.data.values import Matrix, drop_unused, find_missing
from cvbridge.formula.functions.coerce import as_factor
from cvbridge.models.fit import ModelLike
from cvbridge.rng import RRandom, StreamState, resolve_stream


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(HoldsFunctions, Result):
    """The result of `boot`.

    Attributes
    ----------
    t0 : ndarray of shape (m,)
        The m values of the statistic on the original data.
    t : ndarray of shape (R, m)
        The replicates.
    bias, se : ndarray of shape (m,)
        The mean of the replicates minus `t0`, and their standard deviation. NaN replicates are left out.
    names : tuple of str
        The name of each value: a coefficient's, the index of a returned Series, or "t1", "t2", ...
    R : int
        The number of replicates.

    Examples
    --------
    >>> result = boot([1.0, 2.0, 6.0], lambda data, indices: data[indices].mean(), R=5, rng=RRandom(1))
    >>> result.t0, result.t.shape
    (array([3.]), (5, 1))
    """

    t0: Floats
    t: Floats
    names: tuple[str, ...]
    statistic: Statistic
    state: StreamState
    """The random stream just before the first index was drawn."""
    final_state: StreamState

    @property
    def R(self) -> int:
        return len(self.t)

    @property
    def bias(self) -> Floats:
        return np.asarray(pd.DataFrame(self.t).mean().to_numpy() - self.t0)

    @property
    def se(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return pd.DataFrame(self.t).std().to_numpy(dtype=float, copy=True)

    def get_value_index(self, index: int | str) -> int:
        """Return the zero-based position of the value that `index` gives by position or by name."""
        if not isinstance(index, str):
            return validate_integer(index, "index (zero-based)", 0, len(self.names) - 1)
        if index not in self.names:
            hint = suggest_name(index, self.names)
            raise InputError(f"index must be one of {format_list(self.names)}, not {index!r}.{hint}")
        return self.names.index(index)

    def plot(self, index: int | str = 0, ax: "plots.Axes | None" = None) -> "plots.Axes":
        """Draw a histogram of the replicates of one value, with its estimate.

        Parameters
        ----------
        index : int or str, default 0
            The value's zero-based position or name.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.bootstrap import plot_replicates

        position = self.get_value_index(index)
        title = f"{self.R:,} bootstrap replicates: standard error {self.se[position]:.4g}"
        return plot_replicates(self.names[position], self.t0[position], self.t[:, position], title, {}, ax)

    def _build_display(self) -> Display:
        scheme = self.statistic.scheme
        table = pd.DataFrame({"original": self.t0, "bias": self.bias, "std. error": self.se}, self.names)
        summary = f"{format_count(self.R, 'replicate')} of {format_count(scheme.row_count, 'row')}"
        if scheme.is_stratified:
            summary += f", in {len(scheme.stratum_rows):,} strata"
        if self.state.sample_kind == "Rounding":
            summary += " (Rounding sampler)"
        if undefined_count := int(np.isnan(self.t[:, ~np.isnan(self.t0)]).any(axis=1).sum()):
            summary += f"; NaN values in {undefined_count:,} are left out"
        return Display(f"Bootstrap of {self.statistic.description}", table, (summary,))

    def _get_fields(self) -> Mapping[str, Any]:
        scheme = self.statistic.scheme
        return {
            **{name: getattr(self, name) for name in ("names", "t0", "bias", "se", "R", "t")},
            "n": scheme.row_count,
            "stratum_count": len(scheme.stratum_rows),
            "simple": scheme.simple,
            "sample_kind": self.state.sample_kind,
        }


def boot(
    data: Sized,
    statistic: StatisticFunction | ModelLike,
    R: int = 1000,
    strata: str | ArrayLike | None = None,
    *,
    stype: Literal["i", "f", "w"] = "i",
    simple: bool = False,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> Bootstrap:
    """Bootstrap a statistic, with the samples that R's ``boot::boot`` draws from the same seed.

    Parameters
    ----------
    data : data frame, dict of columns or array_like
        Its rows are resampled. A list or tuple reaches `statistic` as a NumPy array.
    statistic : callable or fitted model
        ``statistic(data, indices)`` returns one or more numbers. `indices` holds zero-based row positions,
        so select with ``data.iloc[indices]``. A fitted model stands for its coefficients, as
        ``coef(update(fit, subset = indices))`` does in R. Fits of `lm` and `glm` are refitted in batches.
    R : int, default 1000
        The number of replicates.
    strata : str or array_like, optional
        A column name, or a value for each row. Each stratum is resampled separately.
    stype : {"i", "f", "w"}, default "i"
        Whether the second argument of `statistic` holds indices, frequencies, or weights that sum to 1 in
        each stratum.
    simple : bool, default False
        Draw one replicate at a time, as R's ``simple = TRUE`` does. The samples differ from the default's,
        and memory does not grow with `R` times the number of rows.
    rng : RRandom, optional
        The stream to draw from. The default is the global one.
    n_jobs : int, optional
        The number of processes, as in joblib. It does not change the samples.

    Returns
    -------
    Bootstrap
        With `t0`, `t`, `bias`, `se` and ``plot()``. Pass it to `boot_ci` for confidence intervals.

    Raises
    ------
    InputError
        If `statistic` returns no numbers or a varying count of them, or `strata` has a missing value.
    LimitError
        If the indices or the replicates do not fit in memory.

    References
    ----------
    Davison, A. C. and Hinkley, D. V. (1997). Bootstrap Methods and Their Application.

    Examples
    --------
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> boot(hours, lambda data, indices: data[indices].mean(), R=999, rng=RRandom(1)).se.round(4)
    array([39.4904])
    """
    replicate_count = validate_integer(R, "R", 1)
    validate_choice(stype, "stype", ("i", "f", "w"))
    validate_n_jobs(n_jobs)
    simple = validate_flag(simple, "simple")
    if simple and stype != "i":
        warn(f'simple=True is ignored with stype={stype!r}, as in R. It applies to stype="i" only.')
    # boot_ci may evaluate the statistic again, after the caller has changed `data`.
    data = np.asarray(data) if isinstance(data, list | tuple | range) else copy.copy(data)
    frame = as_row_frame(data)
    if frame.n == 0:
        raise DataError("data has no rows. Give at least one.")
    scheme = BootstrapScheme(frame.n, replicate_count, _encode_strata(strata, frame), simple and stype == "i")
    if not callable(statistic):
        if stype != "i":
            raise InputError(f"stype={stype!r} applies to a function. Omit it when statistic is a model.")
        evaluator: Statistic = CoefficientStatistic.from_fit(scheme, data, statistic)
    else:
        evaluator = FunctionStatistic(scheme, data, statistic, stype)
        if stype == "w" and scheme.has_unequal_strata:
            warn(
                'With stype="w" and strata of unequal sizes the result differs from R, whose weights do not '
                "sum to 1 in each stratum."
            )
    stream = resolve_stream(rng)
    with stream.restore_on_error():
        return _run_replicates(evaluator, stream, n_jobs)


def _encode_strata(strata: str | ArrayLike | None, frame: Frame) -> Ints:
    """Number the strata from 0: numbers in increasing order, and labels in the order of R's `factor`."""
    if strata is None:
        return np.zeros(frame.n, dtype=np.int64)
    value = (
        frame.get_column(strata, "strata")
        if isinstance(strata, str)
        else frame.as_row_vector(strata, "strata")
    )
    if isinstance(value, Matrix) or find_missing(value).any():
        raise DataError(
            "strata must have one value in every row, with none missing. Fill or drop those rows."
        )
    return drop_unused(as_factor(value, "unicode")).codes


def _run_replicates(statistic: Statistic, stream: RRandom, n_jobs: int | None) -> Bootstrap:
    scheme, block_size = statistic.scheme, statistic.get_block_size()
    limits.check_memory(scheme.replicate_count, f"R={scheme.replicate_count:,} replicates", "Lower R.")
    # A statistic may use the stream too. R evaluates it first if `simple`, and otherwise after all draws.
    original = statistic.evaluate_original() if scheme.simple else None
    with stream.lock:
        state, blocks = stream.state, scheme.draw_blocks(stream, block_size)
    if original is None:
        original = statistic.evaluate_original()
    limits.check_memory(
        scheme.replicate_count * len(original),
        f"R={scheme.replicate_count:,} replicates of {len(original):,} values",
        "Lower R.",
    )
    t = np.empty((scheme.replicate_count, len(original)))
    starts = range(0, len(t), block_size)
    evaluate = partial(statistic.evaluate_samples, value_count=len(original))
    results = map_parallel(evaluate, blocks, "boot", n_jobs, item_count=len(starts))
    warning_counts = Counter[str]()
    for start, result in zip(starts, results, strict=True):
        t[start : start + block_size] = result.values
        warning_counts += result.warning_counts
    for message, count in warning_counts.items():
        warn(f"In {count:,} of {len(t):,} replicates the fit {message}.")
    t0 = np.array(original, dtype=np.float64)
    return Bootstrap(
        make_read_only(t0), make_read_only(t), tuple(original.index), statistic, state, stream.state
    )

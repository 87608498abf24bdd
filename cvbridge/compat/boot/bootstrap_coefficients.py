"""A fitted model as the statistic of `boot`: its coefficients, refitted with each sample as row counts."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.boot.bootstrap_indices import BootstrapScheme, count_frequencies
from cvbridge.compat.boot.bootstrap_statistics import SampleValues, Statistic
from cvbridge.core.arrays import Bools, Floats, Ints
from cvbridge.core.errors import FitError, InputError
from cvbridge.core.foreign_objects import convert_foreign_object
from cvbridge.core.parallel import map_parallel
from cvbridge.data.frame import as_frame
from cvbridge.data.values import take
from cvbridge.formula.design import build_design_on_other_data
from cvbridge.formula.functions.registry import Dependence
from cvbridge.models.fit import Fit, require_single_response
from cvbridge.models.regression.fit import LOST_RANK, Regression
from cvbridge.models.regression.irls import SATURATED, is_saturated

_MAX_BLOCK_CELLS = 1 << 17
_MIN_BLOCK_SIZE = 4
_MAX_LEVERAGE = 0.999
_ALIASING_TOLERANCE = 1e-6
_NOT_ESTIMABLE = "lost rank (the coefficients that it could not estimate are NaN)"
_FAILED = "failed (its coefficients are NaN)"


@dataclass(frozen=True, eq=False)
class CoefficientStatistic(Statistic):
    """R's `coef(update(fit, subset = indices))`.

    R evaluates terms such as `poly` and `ns` before it takes the subset, so every sample uses rows of the
    one design matrix, and each coefficient keeps its meaning.
    """

    scheme: BootstrapScheme
    fit: Fit
    stype: str = "i"

    @classmethod
    def from_fit(cls, scheme: BootstrapScheme, data: Any, model: object) -> CoefficientStatistic:
        fit = model if isinstance(model, Fit) else convert_foreign_object(model)
        if not isinstance(fit, Fit):
            raise InputError(
                "statistic must be a function of (data, indices) or a fitted model, "
                f"not a {type(model).__name__}."
            )
        frame = as_frame(data)
        if not require_single_response(fit).design.is_built_from(frame):
            fit = fit.refit(build_design_on_other_data(fit.design, frame.reload_from_source()))
        if not isinstance(fit.coef, pd.Series):
            raise InputError(
                f"{fit.description} has several sets of coefficients. Pass a function that returns one."
            )
        return cls(scheme, replace(fit, design=replace(fit.design, dependence=Dependence.ROW)))

    @property
    def description(self) -> str:
        return f"the coefficients of {self.fit.description}"

    def get_block_size(self) -> int:
        return max(_MIN_BLOCK_SIZE, _MAX_BLOCK_CELLS // self.scheme.row_count)

    def evaluate_original(self) -> "pd.Series[float]":
        # A refit of glm_nb starts from the fitted theta, as R's update does, and so stops at other digits.
        fit = self.fit.refit(self.fit.design) if self.fit.type_name == "glm_nb" else self.fit
        coefficients: pd.Series[float] = fit.coef
        return coefficients

    def evaluate_samples(self, indices: Ints, value_count: int) -> SampleValues:
        return self._refit(count_frequencies(indices, self.scheme.row_count), value_count)

    def evaluate_leave_one_out(self, value_count: int, n_jobs: int | None) -> Floats:
        values = self._downdate_least_squares(value_count)
        remaining, block_size = np.flatnonzero(np.isnan(values).all(axis=1)), self.get_block_size()
        blocks = [remaining[start : start + block_size] for start in range(0, len(remaining), block_size)]
        refit = partial(self._refit_without_rows, value_count=value_count)
        for rows, block_values in zip(blocks, map_parallel(refit, blocks, "jackknife", n_jobs), strict=True):
            values[rows] = block_values
        return values

    def _refit_without_rows(self, rows: Ints, value_count: int) -> Floats:
        counts = np.ones((len(rows), self.scheme.row_count), dtype=np.int64)
        counts[np.arange(len(rows)), rows] = 0
        return self._refit(counts, value_count).values

    def _downdate_least_squares(self, value_count: int) -> Floats:
        """Return b - R^-1 q_i e_i / (1 - h_i) for each row i, or NaN where a refit is needed.

        QR is the weighted design, e holds the weighted residuals, and h_i = |q_i|^2 is the leverage.
        """
        fit, values = self.fit, np.full((self.scheme.row_count, value_count), np.nan)
        rows = np.arange(len(values)) if fit.design.rows is None else fit.design.rows
        if type(fit) is not Regression or not fit.family.is_least_squares or np.bincount(rows).max() > 1:
            return values
        root_weights = np.ones(len(rows)) if fit.response.weights is None else np.sqrt(fit.response.weights)
        q, r = np.linalg.qr(fit.design.x[:, ~fit.aliased] * root_weights[:, None])
        leverages = np.einsum("ij,ij->i", q, q)
        factors = root_weights * (fit.y - fit.mu) / np.where(leverages < _MAX_LEVERAGE, 1 - leverages, np.nan)
        values[:] = fit.coef.to_numpy()
        values[np.ix_(rows, ~fit.aliased)] -= np.linalg.solve(r, q.T * factors).T
        return values

    def _refit(self, counts: Ints, value_count: int) -> SampleValues:
        """Refit for each matrix row of `counts`, which has a column for each row of the data."""
        if self.fit.design.rows is not None:
            counts = counts[:, self.fit.design.rows]
        if isinstance(self.fit, Regression):
            values, is_solved = self.fit.refit_coefficients(counts.astype(float))
            is_solved = is_solved & ~_find_saturation_candidates(self.fit, values)
        else:
            values, is_solved = np.empty((len(counts), value_count)), np.zeros(len(counts), dtype=bool)
        warning_counts = Counter[str]()
        for sample in np.flatnonzero(~is_solved):
            values[sample], fit_warnings = self._refit_on_rows(
                np.arange(counts.shape[1]).repeat(counts[sample])
            )
            warning_counts.update(fit_warnings)
        return SampleValues(values, warning_counts)

    def _refit_on_rows(self, rows: Ints) -> tuple[Floats | float, tuple[str, ...]]:
        """Return the coefficients and the warnings of a plain refit on these rows of the design."""
        design = self.fit.design
        weights, offset = (
            None if vector is None else vector[rows] for vector in (design.weights, design.offset)
        )
        if not len(rows) or (weights is not None and not weights.any()):
            return np.nan, (_FAILED,)
        data_rows = rows if design.rows is None else design.rows[rows]
        sample = replace(
            design,
            subset=data_rows,
            rows=data_rows,
            x=design.x[rows],
            response=take(design.response, rows),
            weights=weights,
            offset=offset,
        )
        try:
            refit = self.fit.refit(sample)
        except FitError:
            return np.nan, (_FAILED,)
        values, fit_warnings = refit.coef.to_numpy(dtype=float, copy=True), refit.get_fit_warnings(self.fit)
        if LOST_RANK in fit_warnings and isinstance(refit, Regression) and isinstance(self.fit, Regression):
            values[_find_inestimable_columns(refit, self.fit)] = np.nan
        return values, tuple(_NOT_ESTIMABLE if warning == LOST_RANK else warning for warning in fit_warnings)


def _find_saturation_candidates(fit: Regression, coefficients: Floats) -> Bools:
    """Flag the samples that may be separated where the data is not. Only a plain refit warns of that."""
    if fit.family.name not in SATURATED or is_saturated(fit.family, fit.mu):
        return np.zeros(len(coefficients), dtype=bool)
    with np.errstate(all="ignore"):
        eta = np.nan_to_num(coefficients) @ fit.design.x.T
        if fit.design.offset is not None:
            eta += fit.design.offset
        extremes = np.column_stack((eta.min(axis=1), eta.max(axis=1)))
        return np.asarray(is_saturated(fit.family, fit.family.link_function.inverse(extremes)))


def _find_inestimable_columns(refit: Regression, full: Regression) -> Bools:
    """Flag the columns in a linear dependency that only the sample has.

    If a sample lacks a factor's baseline level, the remaining contrasts would refer to another baseline.
    """
    x, weights = refit.design.x, refit.response.weights
    x = x if weights is None else x[weights > 0]
    norms = np.linalg.norm(x, axis=0)
    x = x / np.where(norms > 0, norms, 1)
    dependencies = np.linalg.lstsq(x[:, ~refit.aliased], x[:, refit.aliased & ~full.aliased])[0]
    is_inestimable: Bools = refit.aliased | full.aliased
    is_inestimable[~refit.aliased] |= (np.abs(dependencies) > _ALIASING_TOLERANCE).any(axis=1)
    return is_inestimable

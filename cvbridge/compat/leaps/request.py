"""The options of a subset search, validated against the rows and the splits."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvbridge.compat.leaps.learner import SubsetLearner
from cvbridge.compat.leaps.search import check_exhaustive_cost
from cvbridge.core.arguments import validate_integer
from cvbridge.core.errors import DataError, InputError, format_count, format_list, suggest_name
from cvbridge.inference.selection.curve import EXACT_FIT_TOLERANCE
from cvbridge.models.regression.fit import Regression
from cvbridge.resampling.splits import Splits


class SearchRequest(NamedTuple):
    method: str
    min_size: int
    max_size: int | None
    force_in: tuple[str, ...]

    @classmethod
    def from_arguments(
        cls, method: str, min_size: int, max_size: int | None, force_in: str | Iterable[str]
    ) -> SearchRequest:
        first_size = validate_integer(min_size, "min_size")
        last_size = None if max_size is None else validate_integer(max_size, "max_size", max(first_size, 1))
        if isinstance(force_in, str) or not isinstance(force_in, Iterable):
            force_in = [force_in]
        return cls(method, first_size, last_size, tuple(map(str, force_in)))

    def build_learner(self, fit: Regression, splits: Splits | None, criterion: str) -> SubsetLearner:
        """Limit the sizes to the design's rank and to the row count of the smallest training set."""
        forced, intercept = self._resolve_forced_columns(fit), int(fit.design.spec.terms.intercept)
        rows, columns = _count_min_train_rows(fit, splits), fit.rank - intercept
        size_limit, training_set = (
            rows - intercept - 1,
            f"the {format_count(rows, 'row')} that a fit is trained on",
        )
        if fit.rank <= len(forced) and fit.df_residual:
            raise InputError(
                f"No column is left to choose among with force_in={list(self.force_in)}. Add predictors, or "
                "force fewer in."
            )
        if fit.null_deviance <= compute_rss_floor(fit):
            raise DataError("The response is constant, so no subset is better than another. Check it.")
        if self.method == "backward" and columns > size_limit:
            raise InputError(
                f"method='backward' starts from all {fit.design.x.shape[1] - intercept:,} columns, which "
                f"leave no residual degrees of freedom in {training_set}. Use method='forward'."
            )
        if criterion == "cp" and not has_residual_variance(fit):
            raise InputError(
                "criterion='cp' needs the residual variance with every column, and none is left. Use "
                "criterion='cv'."
            )
        first_size = len(forced) - intercept
        if self.force_in and self.min_size:
            # As in leaps, the smallest subset has one column besides the forced ones.
            first_size += 1
        first_size = max(self.min_size, first_size)
        last_size = min(columns, size_limit if self.max_size is None else self.max_size)
        if max(first_size, last_size, 1) > size_limit:
            fix = (
                f"Set min_size and max_size to at most {size_limit:,}."
                if size_limit > 0
                else "Give more rows."
            )
            raise InputError(
                f"Size {max(first_size, last_size, 1):,} leaves no residual degrees of freedom in "
                f"{training_set}. {fix}"
            )
        if last_size < first_size:
            raise InputError(
                f"The sizes would start at {first_size:,} and end at {last_size:,}. Lower min_size, raise "
                "max_size, or force fewer columns in."
            )
        return SubsetLearner(fit, self.method, forced, range(first_size, last_size + 1))

    def _resolve_forced_columns(self, fit: Regression) -> tuple[str, ...]:
        """The intercept, and the columns that `force_in` names by themselves or by their term."""
        layout, terms = fit.design.layout, fit.design.spec.terms
        columns_by_name = {name: [name] for name in layout.names}
        for term, start, end in zip(terms.terms, layout.starts, layout.starts[1:], strict=False):
            columns_by_name[terms.format_term(term)] = layout.names[start:end]
        forced = layout.names[:1] if terms.intercept else []
        for name in self.force_in:
            spellings = name, f"`{name}`", f"`{fit.design.data.resolve(name)}`"
            if not (matches := [spelling for spelling in spellings if spelling in columns_by_name]):
                hint = suggest_name(name, columns_by_name) or f" They are {format_list(columns_by_name)}."
                raise InputError(f"force_in names {name!r}, which is no column or term.{hint}")
            forced += columns_by_name[matches[0]]
        return tuple(dict.fromkeys(forced))

    def check_cost(
        self, learner: SubsetLearner, splits: Splits | None, outer: Splits | None, criterion: str
    ) -> None:
        """Raise LimitError before the search starts if its estimated cost exceeds the limit."""
        if self.method == "exhaustive":
            searches_per_selection = 1 + len(splits or ())
            searches = searches_per_selection + len(outer or ()) * (
                searches_per_selection if criterion == "cv" else 2
            )
            problem, _, forced = learner.build_problem(learner.fit)
            check_exhaustive_cost(problem, forced, int(learner.free_sizes[-1]), searches)


def compute_rss_floor(fit: Regression) -> float:
    """The largest RSS that rounding error alone can give a perfect fit."""
    weights = fit.response.weights
    return EXACT_FIT_TOLERANCE**2 * float(fit.y.dot(fit.y if weights is None else weights * fit.y))


def has_residual_variance(fit: Regression) -> bool:
    return fit.df_residual > 0 and fit.deviance > compute_rss_floor(fit)


def _count_min_train_rows(fit: Regression, splits: Splits | None) -> int:
    """The row count of the smallest training set. Rows of zero weight do not count."""
    if splits is None:
        return fit.nobs
    counts = np.ones(splits.n) if fit.response.weights is None else np.sign(fit.response.weights)
    if splits.trains is not None:
        return int(min(counts[train].sum() for train in splits.trains))
    return fit.nobs - int(np.add.reduceat(counts[splits.rows], splits.starts[:-1]).max())

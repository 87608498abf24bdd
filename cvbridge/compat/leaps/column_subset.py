"""A least-squares fit to a subset of the columns of a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import InputError, format_list
from cvbridge.data.values import Value
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.layout import Layout
from cvbridge.inference.selection.rewriting import rewrite_design
from cvbridge.models.model_type import ModelSpec
from cvbridge.models.regression.fit import Regression


@dataclass(eq=False)
class _SubsetLayout(Layout):
    full: Layout
    columns: Ints

    @cached_property
    def names(self) -> list[str]:
        return [self.full.names[column] for column in self.columns]

    def build_matrix(self, values: Mapping[int, Value], n: int) -> Floats:
        return self.full.build_matrix(values, n)[:, self.columns]


def _select_columns(design: Design, names: Sequence[str]) -> Design:
    full = design.layout.full if isinstance(design.layout, _SubsetLayout) else design.layout
    columns = np.flatnonzero(np.isin(full.names, names))
    starts = columns.searchsorted(full.starts).tolist()
    return replace(
        design,
        layout=_SubsetLayout(full.terms, full.parts, starts, full.levels, full.replays, full, columns),
        x=make_read_only(np.asfortranarray(design.x[:, np.isin(design.layout.names, names)])),
        # Part of a basis does not span the same space in every fold.
        dependence=Dependence.LEARNED if design.dependence is Dependence.SPAN else design.dependence,
    )


@dataclass(frozen=True, eq=False, repr=False)
class ColumnSubset(Regression):
    """A fit to a subset of design columns that no formula can express, such as one factor level."""

    fill_out_of_fold = Regression.fill_out_of_fold

    @property
    def spec(self) -> ModelSpec:
        raise InputError(
            f"No formula expresses {self.description}, so R cannot fit it. Verify the search's result."
        )

    def refit(self, design: Design) -> Self:
        return super().refit(_select_columns(design, self.design.layout.names))

    @property
    def description(self) -> str:
        return f"{super().description} with the columns {format_list(self.design.layout.names)}"


def fit_column_subset(fit: Regression, column_indices: Ints) -> Regression:
    """Fit a subset of design columns, as an ordinary fit if a formula gives exactly those columns."""
    full, terms = fit.design, fit.design.spec.terms
    names = [full.layout.names[column] for column in column_indices]
    term_indices = np.unique(np.searchsorted(full.layout.starts, column_indices, "right")) - 1
    design = rewrite_design(
        full, terms.format_formula(terms.terms[term] for term in term_indices[term_indices >= 0])
    )
    if design.rows is not None and design.dependence is not Dependence.ROW:
        design = design.rebuild_on_own_rows()
    # Without its margins, a term may be coded by other columns.
    if not np.array_equal(design.x[:, np.isin(design.layout.names, names)], full.x[:, column_indices]):
        design = full
    elif design.x.shape[1] == len(column_indices):
        return fit.refit(design)
    return ColumnSubset.from_design(
        fit.kind, _select_columns(design, names), fit.family, fit.coding, fit.control
    )

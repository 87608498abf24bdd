"""Grouping the splits whose training rows learn the same state, so that each group needs only one design."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cvbridge.core.arrays import Bools, Floats, Ints, make_read_only
from cvbridge.core.errors import InputError
from cvbridge.data.values import Value
from cvbridge.formula.dependence import get_variable_dependence
from cvbridge.formula.design import Design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.functions.summaries import interpolate_quantiles
from cvbridge.formula.layout import Layout, build_layout
from cvbridge.formula.learned_state import LevelInput, QuantileInput, StateInput
from cvbridge.formula.syntax import Symbol, walk
from cvbridge.formula.variables import as_predictor, is_all_finite, validate_length


def iter_design_groups(
    design: Design, test_rows: Ints, test_starts: Ints, *, exact: bool = True
) -> Iterator[tuple[Ints, Design]]:
    """Yield `(split_indices, design_on_all_rows)` for each group of splits that learn the same state.

    Split j holds out `test_rows[test_starts[j] : test_starts[j + 1]]` and trains on the design's other rows.
    The yielded design has dependence ROW. Its training rows are the design that each split of the group would
    build, and its held-out rows are what prediction would give. With `exact=False` they only span the same
    space, so that poly(x, 2), scale(x) and I(x - mean(x)) do not separate groups.

    A split is not yielded if its group has no finite design.
    None is yielded if the response, the weights or an offset is learned, or if the dependence is POOLED.
    """
    split_count = len(test_starts) - 1
    max_shared_dependence = Dependence.ROW if exact else Dependence.SPAN
    if design.dependence <= max_shared_dependence:
        yield np.arange(split_count), _replace_matrix(design, design.layout, design.x)
        return
    # A subclass of Layout selects or transforms the formula's columns.
    if design.dependence is Dependence.POOLED or type(design.layout) is not Layout:
        return
    try:
        builder = _GroupDesignBuilder(design, max_shared_dependence)
    except InputError:
        return
    if not builder.learns_only_predictors:
        return
    holdouts = _Holdouts(test_rows, test_starts, len(design.x))
    for split_indices in _group_equal_rows(
        [holdouts.compute_keys(item) for item in builder.state_inputs], split_count
    ):
        group_design = builder.build(holdouts.get_train_indices(split_indices[0]))
        if group_design is not None:
            yield split_indices, group_design


def _replace_matrix(design: Design, layout: Layout, x: Floats) -> Design:
    return replace(design, layout=layout, x=x, dependence=Dependence.ROW)


class _GroupDesignBuilder:
    """Evaluates the variables that all groups share once, and the others once for each group."""

    def __init__(self, design: Design, max_shared_dependence: Dependence) -> None:
        self._design, spec = design, design.spec
        self._shared_predictors: dict[int, Value] = {}
        self._learned_variables: list[int] = []
        self.state_inputs: list[StateInput] = []
        scope = spec.make_scope(design.frame)
        with np.errstate(all="ignore"):
            for node in (
                spec.weights,
                spec.start_values,
                spec.offset,
                *(spec.terms.variables[k] for k in (0, *spec.terms.offsets)),
            ):
                scope.evaluate(node)
            self.learns_only_predictors = not scope.state_inputs
            for number in spec.predictors:
                node, known_state_count = spec.terms.variables[number], len(scope.state_inputs)
                evaluated = scope.evaluate(node)
                if get_variable_dependence(spec.terms, number, evaluated) <= max_shared_dependence:
                    value = validate_length(evaluated.value, node, design.frame.n)
                    self._shared_predictors[number] = as_predictor(value, number, spec)
                else:
                    self._learned_variables.append(number)
                    self.state_inputs += scope.state_inputs[known_state_count:]
        self._shared_state = scope.state
        learned_nodes = (spec.terms.variables[number] for number in self._learned_variables)
        names = {part.name for node in learned_nodes for part in walk(node) if isinstance(part, Symbol)}
        self._learned_columns = {design.frame.resolve(name) for name in names} & set(design.frame.names)

    def build(self, train_indices: Ints) -> Design | None:
        """The design of all rows under the state that `train_indices` learn, or None if it is not finite."""
        spec, frame = self._design.spec, self._design.frame
        training_scope = spec.make_scope(frame.take(train_indices, filter(None, self._learned_columns)))
        all_rows_scope, predictors = spec.make_scope(frame), dict(self._shared_predictors)
        try:
            with np.errstate(all="ignore"):
                for number in self._learned_variables:
                    node = spec.terms.variables[number]
                    training_scope.learn_state(node)
                    value = validate_length(
                        all_rows_scope.apply_variable(node, training_scope.state), node, frame.n
                    )
                    if not is_all_finite(value):
                        return None
                    predictors[number] = as_predictor(value, number, spec)
                layout = build_layout(spec.terms, predictors, self._shared_state.merge(training_scope.state))
                x = make_read_only(layout.build_matrix(predictors, frame.n))
        except InputError:
            return None
        return _replace_matrix(self._design, layout, x)


class _Holdouts:
    """Computes, for all splits at once, keys that are equal where the training rows learn the same state."""

    def __init__(self, test_rows: Ints, test_starts: Ints, row_count: int) -> None:
        self._test_rows, self._test_starts, self._row_count = test_rows, np.asarray(test_starts), row_count
        self._split_count = len(test_starts) - 1

    def get_train_indices(self, split: int) -> Ints:
        is_training = np.ones(self._row_count, dtype=bool)
        is_training[self._test_rows[self._test_starts[split] : self._test_starts[split + 1]]] = False
        return is_training.nonzero()[0]

    @cached_property
    def _split_row_pairs(self) -> tuple[Ints, Ints]:
        """The split and the row of each held-out entry, without duplicates."""
        splits = np.repeat(np.arange(self._split_count), np.diff(self._test_starts))
        pairs = np.sort(
            splits * self._row_count + self._test_rows[self._test_starts[0] : self._test_starts[-1]]
        )
        return np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], self._row_count)

    def compute_keys(self, state_input: StateInput) -> Floats:
        """A row for each split."""
        if isinstance(state_input, QuantileInput) and len(state_input.values) == self._row_count:
            return self._compute_training_quantiles(state_input)
        keys = np.arange(self._split_count, dtype=float)
        if isinstance(state_input, LevelInput):
            keys[~self._find_splits_that_lose_a_level(state_input.codes)] = -1
        return keys[:, None]

    def _find_splits_that_lose_a_level(self, codes: Ints) -> Bools:
        splits, rows = self._split_row_pairs
        level_sizes = np.bincount(codes + 1)
        pairs, held_out_sizes = np.unique(splits * len(level_sizes) + codes[rows] + 1, return_counts=True)
        pair_splits, pair_levels = np.divmod(pairs, len(level_sizes))
        return (
            np.bincount(pair_splits[held_out_sizes == level_sizes[pair_levels]], minlength=self._split_count)
            > 0
        )

    def _compute_training_quantiles(self, state_input: QuantileInput) -> Floats:
        """The quantiles of every training set, from one sort of the values.

        Let r[0] < r[1] < ... be the overall ranks of a split's held-out values. Then r[i] - i training values
        lie below r[i], so the training value of rank k has overall rank k + #{i: r[i] - i <= k}.
        """
        values, probabilities = state_input
        order = np.argsort(values)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        splits, rows = self._split_row_pairs
        is_present = ~np.isnan(values[rows])
        # Adding split * stride lets one sorted array serve all the splits.
        stride = self._row_count + 1
        splits = splits[is_present]
        held_out_ranks = np.sort(splits * stride + ranks[rows[is_present]])
        held_out_counts = np.bincount(splits, minlength=self._split_count)
        starts = np.cumsum(held_out_counts) - held_out_counts
        thresholds = held_out_ranks - (np.arange(len(splits)) - starts[splits])
        training_counts = np.count_nonzero(~np.isnan(values)) - held_out_counts
        split_offsets = np.arange(self._split_count) * stride
        sorted_values = values[order]

        def get_order_statistics(training_ranks: Ints) -> Floats:
            skipped = thresholds.searchsorted(training_ranks + split_offsets, "right") - starts
            return sorted_values.take(training_ranks + skipped, mode="clip")

        with np.errstate(invalid="ignore"):
            quantiles = interpolate_quantiles(get_order_statistics, training_counts, probabilities[:, None])
        # NaN is unequal to itself, so a split with no training value is alone in its group.
        return np.where(training_counts > 0, quantiles, np.nan).T


def _group_equal_rows(keys: list[Floats], split_count: int) -> list[Ints]:
    """The indices of each set of equal rows of the concatenated `keys`, in increasing order."""
    table = np.hstack([np.zeros((split_count, 1)), *keys])
    order = np.lexsort(table.T)
    sorted_table = table[order]
    starts_group = (sorted_table[1:] != sorted_table[:-1]).any(axis=1)
    return np.split(order, starts_group.nonzero()[0] + 1)

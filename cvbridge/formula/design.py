"""A spec applied to rows: R's model frame and model matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arguments import validate_choice, validate_env
from cvbridge.core.arrays import Floats, Ints, make_read_only
from cvbridge.core.errors import DataError, InputError, format_count, warn
from cvbridge.data.collation import COLLATIONS
from cvbridge.data.frame import Frame, as_frame
from cvbridge.data.values import Logical, Matrix, Value, copy_value, find_missing, take, with_storage
from cvbridge.formula.dependence import Evaluated, get_variable_dependence
from cvbridge.formula.design_spec import DesignSpec, parse_row_argument, validate_contrasts
from cvbridge.formula.functions.registry import Dependence
from cvbridge.formula.functions.vectors import resolve_indices
from cvbridge.formula.interpreter import EvaluationScope, make_positional_error
from cvbridge.formula.layout import Layout, build_layout
from cvbridge.formula.learned_state import LearnedState
from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import Node, Symbol, deparse, make_error_at, walk
from cvbridge.formula.terms import expand
from cvbridge.formula.variables import (
    as_numeric_column,
    as_predictor,
    check_finite,
    check_not_identifier,
    check_not_random_effect,
    count_undefined_rows,
    evaluate_removed_variable,
    is_all_finite,
    validate_length,
)

WEIGHTS, OFFSET, START_VALUES = -1, -2, -3
"""The numbers under which these arguments are kept among the variables."""


@dataclass(eq=False)
class Design:
    spec: DesignSpec
    layout: Layout
    data: Frame
    """A private copy of the columns that were read, with every row that was given."""
    subset: Ints | None
    rows: Ints | None
    """The rows of `data` that are in the subset and complete. None means all."""
    x: Floats
    response: Value
    weights: Floats | None
    offset: Floats | None
    dependence: Dependence
    """ROW: any training set's design is these rows. SPAN: it spans the same space as these rows."""
    origin: Frame | None = None
    """The user's own frame, which may have changed since. It is not pickled."""
    start_values: Floats | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"origin": None}

    @cached_property
    def frame(self) -> Frame:
        """The rows of `data` that the design has."""
        return self.data if self.rows is None else self.data.take(self.rows)

    @property
    def incomplete(self) -> int:
        """How many rows were dropped for missing values."""
        return (self.data.n if self.subset is None else len(self.subset)) - len(self.x)

    def rebuild_on_own_rows(self) -> Design:
        """The same rows, with no basis or summary learned from those that were dropped."""
        design = build_design(self.spec, self.frame)
        if design.rows is not None:
            raise DataError(
                "Which rows are complete depends on the other rows. Drop the incomplete ones first."
            )
        return replace(design, data=self.data, subset=self.subset, rows=self.rows, origin=self.origin)

    def warn_if_r_differs(self) -> None:
        """Warn if predictions reuse learned values that R computes again from the rows being predicted."""
        self.layout.replays.warns_in_prediction = False
        self.layout.replays.warn_if_r_differs()

    def describe_row(self, row: int) -> str:
        """One of the design's rows, as the user's data numbers it."""
        return self.data.describe_row(row if self.rows is None else int(self.rows[row]))

    def is_built_from(self, frame: Frame) -> bool:
        """Whether `frame` has the same values as the data that the design was built from."""
        return self.data.has_same_values(frame, ignore=self.spec.outside)

    def load_full_data(self) -> Frame:
        """The user's frame with all its columns, if it still exists and is unchanged."""
        frame = self.origin and self.origin.reload_from_source()
        if frame is None or not self.is_built_from(frame):
            raise DataError(
                "The model's data has changed or is gone, so its other columns are unknown. Fit again."
            )
        return frame


def bind_formula(
    formula: str,
    data: Any,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
    start_values: Any = None,
) -> Design:
    """Parse `formula`, bind its names to the columns of `data` and to `env`, and build its design."""
    parsed, frame = parse_formula(formula), _require_rows(as_frame(data))
    env = validate_env(env)
    terms = expand(parsed, frame, env)
    spec = DesignSpec(
        terms,
        parse_row_argument(weights, "weights", frame, env),
        parse_row_argument(offset, "offset", frame, env),
        env,
        validate_contrasts(contrasts, terms),
        validate_choice(collation, "collation", COLLATIONS),
    )
    spec.start_values = parse_row_argument(start_values, "start values", frame, env)
    subset_node = parse_row_argument(subset, "subset", frame, env)
    scope = EvaluationScope(frame, env, spec.collation, bound=False)
    for number in spec.predictors:
        check_not_random_effect(scope, terms.variables[number])
    design = _evaluate_design(spec, scope, subset_node, private=False)
    if subset_node is not None and _is_column_condition(scope, subset_node):
        spec.subset = subset_node
    spec.env, spec.outside = scope.constants, tuple(scope.outside)
    spec.schema = replace(scope.schema, names=(*frame.names, *scope.outside))
    design.origin = frame.reload_from_source()
    design.layout.replays.warns_in_prediction = True
    return design


def _is_column_condition(scope: EvaluationScope, subset: Node) -> bool:
    """Whether `subset` is a logical expression of columns, as opposed to row numbers or an outside mask."""
    if any(isinstance(node, Symbol) and node.name in scope.outside for node in walk(subset)):
        return False
    with np.errstate(all="ignore"):
        evaluated = scope.evaluate(subset)
    return isinstance(evaluated.value, Logical) and evaluated.dependence is not None


def build_design_on_other_data(design: Design, frame: Frame) -> Design:
    """Learn the design from a user's frame, applying the subset if that is a condition on columns."""
    if design.subset is not None and design.spec.subset is None:
        raise DataError(
            "The fit's subset selects rows by position in the data that it was fitted to, and data is a "
            "different frame. Pass the fit's own data, or fit the model to this frame without subset."
        )
    return build_design(design.spec, frame, private=False, subset=design.spec.subset)


def build_design(
    spec: DesignSpec, frame: Frame, *, private: bool = True, subset: Node | None = None
) -> Design:
    """Learn the design from the rows of `frame`. Columns of a frame that is not `private` are copied."""
    for name in spec.outside:
        if frame.resolve(name, ignore_case=False) is None:
            raise DataError(
                f"The model took {name.strip('()')!r} as a vector apart from its data, so it cannot be "
                "matched to other rows. Make it a column, and name that column when you fit."
            )
    scope = spec.make_scope(_require_rows(frame))
    scope.checks_text = not private
    return _evaluate_design(spec, scope, subset, private)


def _require_rows(frame: Frame) -> Frame:
    if not frame.n:
        raise DataError("The data has no rows. Check the file or the filter that made it.")
    return frame


def _learn_variables(scope: EvaluationScope, nodes: dict[int, Node]) -> dict[int, Evaluated]:
    evaluated = {}
    for number, node in nodes.items():
        known_state_count = len(scope.state_inputs)
        evaluated[number] = scope.learn_variable(node)
        # A positional variable is refused in prediction, so nothing that it learned is reused.
        has_learned = len(scope.state_inputs) > known_state_count and node.span not in scope.state.positional
        if (
            has_learned
            and number not in (0, WEIGHTS, START_VALUES)
            and not evaluated[number].is_remembered_by_r
        ):
            scope.state.recomputed_by_r.append(deparse(node))
    read_as_constants = [name for name in scope.outside if name in scope.constants]
    if not read_as_constants:
        return evaluated
    # In mean(v) - v, the outside vector v turned out to be a column only after mean() had read it.
    for name in read_as_constants:
        del scope.constants[name]
    scope.state = LearnedState()
    return _learn_variables(scope, nodes)


def _evaluate_design(
    spec: DesignSpec, scope: EvaluationScope, subset_node: Node | None, private: bool
) -> Design:
    terms, frame = spec.terms, scope.frame
    nodes = {number: terms.variables[number] for number in (0, *spec.predictors, *terms.offsets)}
    row_arguments = {WEIGHTS: spec.weights, OFFSET: spec.offset, START_VALUES: spec.start_values}
    nodes |= {number: node for number, node in row_arguments.items() if node}
    with np.errstate(all="ignore"), threads.use_thread_pool(frame.n, len(nodes)):
        evaluated = _learn_variables(scope, nodes)
        if private and nodes[0].span in scope.state.positional:
            raise make_positional_error(nodes[0])
        values = {
            number: validate_length(evaluated[number].value, node, frame.n) for number, node in nodes.items()
        }
        removed = [
            evaluate_removed_variable(scope, node)
            for number, node in enumerate(terms.variables)
            if number not in nodes
        ]
        subset = None if subset_node is None else _evaluate_subset(scope, subset_node)
        rows = _find_complete_rows(scope, nodes, values, removed, subset)
        if rows is not None:
            values = {number: take(value, rows) for number, value in values.items()}
        if not scope.bound and terms.dot:
            for number in spec.predictors:
                check_not_identifier(values[number], nodes[number])
        predictors = {number: as_predictor(values[number], number, spec) for number in spec.predictors}
        layout = build_layout(terms, predictors, scope.state)
        x = make_read_only(layout.build_matrix(predictors, frame.n if rows is None else len(rows)))
    offsets = [
        as_numeric_column(values[number], nodes[number])
        for number in (*terms.offsets, OFFSET)
        if number in nodes
    ]
    weights = as_numeric_column(values[WEIGHTS], nodes[WEIGHTS]) if WEIGHTS in nodes else None
    if weights is not None and (weights.min() < 0 or not weights.any()):
        raise make_error_at(nodes[WEIGHTS].span, "Weights must be zero or more, and not all zero.", DataError)
    data = _copy_used_columns(scope, layout, x if rows is None else None, private)
    offset = sum(offsets[1:], offsets[0]) if offsets else None
    dependence = max(get_variable_dependence(terms, number, result) for number, result in evaluated.items())
    design = Design(spec, layout, data, subset, rows, x, copy_value(values[0]), weights, offset, dependence)
    if spec.start_values:
        design.start_values = as_numeric_column(values[START_VALUES], spec.start_values)
    return design


def _evaluate_subset(scope: EvaluationScope, node: Node) -> Ints:
    value = scope.evaluate(node).value
    try:
        rows = resolve_indices(value, scope.frame.n)
    except InputError as error:
        raise make_error_at(node.span, str(error), DataError) from None
    if not len(rows):
        raise make_error_at(node.span, "The subset holds no rows. Check its condition.", DataError)
    return rows


def _find_complete_rows(
    scope: EvaluationScope,
    nodes: dict[int, Node],
    values: dict[int, Value],
    removed: list[Value],
    subset: Ints | None,
) -> Ints | None:
    nonfinite = [number for number, value in values.items() if not is_all_finite(value)]
    if not nonfinite and all(map(is_all_finite, removed)):
        return subset
    row_count = scope.frame.n
    in_subset = np.ones(row_count, bool) if subset is None else np.bincount(subset, minlength=row_count) > 0
    missing = {number: find_missing(values[number]) & in_subset for number in nonfinite}
    complete = in_subset & ~np.any([*missing.values(), *map(find_missing, removed)], axis=0)
    if not complete.any():
        most_missing = max(missing, key=lambda number: np.count_nonzero(missing[number]), default=0)
        message = (
            "No row is complete, and this is missing most often. Drop it, or add na.rm = TRUE to a summary."
        )
        raise make_error_at(nodes[most_missing].span, message, DataError)
    for number in nonfinite:
        check_finite(values[number], nodes[number], scope.frame, complete, squared=number == 0)
        if not scope.bound and (count := count_undefined_rows(scope, nodes[number], missing[number])):
            warn(
                f"{deparse(nodes[number])} is undefined in {format_count(count, 'row')}. "
                "As in R, they are dropped."
            )
    if subset is not None:
        return np.compress(complete[subset], subset)
    return None if complete.all() else np.flatnonzero(complete)


def _copy_used_columns(scope: EvaluationScope, layout: Layout, x: Floats | None, private: bool) -> Frame:
    """Copy the columns that were read. One that is also a column of `x` becomes a view of `x`."""
    shared: dict[str | None, Floats] = {}
    for start, parts in zip(layout.starts, layout.parts, strict=False):
        node = layout.terms.variables[parts[0].variable]
        if x is not None and len(parts) == 1 and isinstance(node, Symbol):
            shared[scope.frame.resolve(node.name, ignore_case=False)] = x[:, start]
    columns = {}
    for name, value in scope.columns.items():
        if isinstance(value, np.ndarray) and name in shared:
            value = with_storage(value, shared[name])
        elif isinstance(value, np.ndarray | Matrix | Logical) and not private:
            value = copy_value(value)
        columns[name] = value
    return scope.frame.with_columns(columns)

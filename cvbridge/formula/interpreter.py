"""Evaluating an R expression over a frame. Only registered functions and the user's own are called."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvbridge.core.errors import DataError, FormulaError, InputError, suggest_name
from cvbridge.data.frame import Frame
from cvbridge.data.times import TimeVector
from cvbridge.data.values import Factor, Logical, Text, Value, copy_value, get_length, is_identical
from cvbridge.formula.dependence import Evaluated, infer_call_dependence, is_matched_by_position
from cvbridge.formula.functions import FUNCTIONS
from cvbridge.formula.functions.dates import attach_time_class, coerce_time_arguments
from cvbridge.formula.functions.registry import DOTS, Context, Dependence, Function
from cvbridge.formula.learned_state import LearnedState, LevelInput, PositionalVariable, StateInput
from cvbridge.formula.levels import recode_to_fitted_levels
from cvbridge.formula.name_resolution import NameResolver, Schema
from cvbridge.formula.syntax import Call, Chain, Constant, Node, Span, Symbol, make_error_at, walk
from cvbridge.formula.user_functions import call_user_function, make_checked_transform

_PACKAGES = frozenset(name + colons for name in ("base", "stats", "splines") for colons in ("::", ":::"))
_TEXT_FUNCTIONS = frozenset(
    "factor as.factor ordered as.ordered interaction relevel C as.character == != %in% %notin% is.na "  # noqa: SIM905
    "addNA paste paste0 substr substring nchar startsWith endsWith grepl as.Date "
    "tolower toupper trimws as.numeric as.integer as.double as.logical".split()
)
"""A column in one of these is meant as text, so it is not checked for mistyped numbers."""
_SMOOTHS = frozenset({"s", "te", "ti", "t2", "lo"})
_REMEMBERED_BY_R = frozenset({"poly", "bs", "ns", "scale", "reorder"})
_INDEX_MATRIX_COLUMNS = replace(FUNCTIONS["["], row_parameters=("x",))
_INDEX_LOOKUP_TABLE = replace(FUNCTIONS["["], row_parameters=(DOTS,), reads_codes=True)
_COMBINE_ONE = replace(FUNCTIONS["c"], row_parameters=(DOTS,))


class EvaluationScope(NameResolver):
    """Evaluates expressions, and either learns `state` from the frame or applies a given one to it.

    With `predicting`, functions accept rows that could not be fitted, such as rows with no baseline level.
    """

    def __init__(
        self,
        frame: Frame,
        env: Mapping[str, Any],
        collation: str,
        *,
        bound: bool,
        predicting: bool = False,
        schema: Schema | None = None,
    ) -> None:
        super().__init__(frame, env, bound, schema)
        self.collation, self.predicting = collation, predicting
        self.state = LearnedState()
        self.state_inputs: list[StateInput] = []
        """One entry for each piece of state that was learned, in order."""
        self._is_learning = True
        self._state_only_span: Span | None = None

    def evaluate(self, node: Node | None, by_row: bool = True, text: bool = False) -> Evaluated:
        """With `by_row`, the node gives a value for each row. With `text`, labels are expected."""
        if node is None:
            return Evaluated(None)
        if not self._is_learning and node.span in self.state.summaries:
            return Evaluated(self.state.summaries[node.span], Dependence.LEARNED, is_summary=True)
        if isinstance(node, Symbol):
            return self.evaluate_symbol(node, by_row, text)
        if isinstance(node, Call):
            return self._evaluate_call(node, by_row, text)
        if isinstance(node, Chain):
            return self._evaluate_chain(node, by_row)
        return Evaluated(_evaluate_constant(node))

    def learn_variable(self, node: Node) -> Evaluated:
        """Evaluate one of the model's variables on the training rows, adding to `state`."""
        evaluated = self.evaluate(node)
        if evaluated.is_positional or not evaluated.is_per_row:
            names = {
                self.frame.resolve(part.name) or part.name for part in walk(node) if isinstance(part, Symbol)
            }
            columns = {name: copy_value(self.columns[name]) for name in names if name in self.columns}
            self.state.positional[node.span] = PositionalVariable(columns, evaluated.value)
        return evaluated

    def learn_state(self, node: Node) -> None:
        """Add a variable's state to `state`, for a caller that does not need its value."""
        self._state_only_span = node.span
        self.evaluate(node)

    def apply_variable(self, node: Node, state: LearnedState) -> Value | None:
        """Evaluate one of the model's variables with the `state` that was learned from the training rows."""
        self.state, self._is_learning = state, False
        if node.span not in state.positional:
            return self.evaluate(node).value
        columns, value = state.positional[node.span]
        for name, training_column in columns.items():
            if not is_identical(self.frame.get_column(name, "The formula"), training_column):
                raise make_positional_error(node)
        return value

    def _evaluate_chain(self, node: Chain, by_row: bool) -> Evaluated:
        result = None
        # After the first operator, the left side is an intermediate result with no node of its own.
        left_node: Node | None = node.operands[0]
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            function = _get_function(operator, node.span)
            parameters, text = function.parameters, operator in _TEXT_FUNCTIONS
            left_by_row, right_by_row = (
                by_row and parameter in function.row_parameters for parameter in parameters
            )
            if result is None:
                result = self.evaluate(node.operands[0], left_by_row, text)
            right = self.evaluate(operand, right_by_row, text)
            span = node.span[0], node.span[1], operand.span[2]
            if not self._is_learning and span in self.state.summaries:
                result = Evaluated(self.state.summaries[span], Dependence.LEARNED, is_summary=True)
            else:
                result = self._apply_function(
                    function, parameters, [result, right], (left_node, operand), span
                )
            left_node = None
        assert result
        return result

    def _evaluate_call(self, node: Call, by_row: bool, text: bool) -> Evaluated:
        if callable(self.env.get(node.name)) and node.package not in _PACKAGES:
            return self._evaluate_user_call(node, by_row)
        function = _get_function(
            node.name if node.package in _PACKAGES else node.package + node.name, node.span
        )
        if node.name == "c" and len(node.arguments) == 1:
            function = _COMBINE_ONE
        elif node.name == "[" and len(node.arguments) > 1 and node.arguments[1] is None:
            function = _INDEX_MATRIX_COLUMNS
        try:
            parameters = function.match(node.keywords)
        except FormulaError as error:
            raise make_error_at(node.span, str(error)) from None
        if not self._is_learning and node.span in self.state.transforms:
            pairs = sorted(zip(parameters, node.arguments, strict=True), key=lambda pair: pair[0] == DOTS)
            values = [
                self.evaluate(part, text=True).value
                for name, part in pairs
                if name in function.row_parameters
            ]
            return self._apply_transform(node, values)
        text = node.name in _TEXT_FUNCTIONS or (text and node.name == "(")
        arguments, names = [], []
        for parameter, keyword, argument in zip(parameters, node.keywords, node.arguments, strict=True):
            symbol = argument.name if isinstance(argument, Symbol) else ""
            if symbol and parameter in function.name_parameters and symbol not in self.env:
                arguments.append(Evaluated(Text(np.zeros(1, dtype=np.int64), (symbol,))))
            else:
                arguments.append(
                    self.evaluate(argument, by_row and parameter in function.row_parameters, text)
                )
                names.append(keyword or symbol)
        if node.name == "[" and _is_table_lookup(arguments):
            function = _INDEX_LOOKUP_TABLE
        return self._apply_function(function, parameters, arguments, node.arguments, node.span, names)

    def _apply_transform(self, node: Call, values: Sequence[Value | None]) -> Evaluated:
        try:
            return Evaluated(self.state.transforms[node.span](*values), Dependence.ROW)
        except InputError as error:
            raise make_error_at(node.span, str(error), type(error)) from error.__cause__

    def _apply_function(
        self,
        function: Function,
        parameters: Sequence[str],
        arguments: list[Evaluated],
        nodes: Sequence[Node | None],
        span: Span,
        names: Sequence[str] = (),
    ) -> Evaluated:
        if function.reads_codes:
            arguments = list(map(self._apply_training_levels, arguments, nodes, strict=True))
        pairs = list(zip(parameters, arguments, strict=True))
        context = Context(self.collation, self.predicting, names, needs_value=span != self._state_only_span)
        context.learned_parameters = [
            parameter for parameter, argument in pairs if argument.depends_on_other_rows
        ]
        try:
            value = _call_function(function, context, parameters, [argument.value for argument in arguments])
        except InputError as error:
            raise make_error_at(span, str(error), type(error)) from None
        if all(argument.dependence is None for argument in arguments):
            return Evaluated(value)
        row_arguments = [argument for parameter, argument in pairs if parameter in function.row_parameters]
        # ifelse(TRUE, x, 0) is the first row's x, although x is a row argument.
        is_per_row = any(argument.is_per_row for argument in row_arguments) and self._has_row_count(value)
        if not self._is_learning:
            return Evaluated(value, Dependence.ROW, is_summary=not is_per_row)
        state_input = context.state_input if set(context.learned_parameters) <= {"knots", "breaks"} else None
        if not is_per_row:
            return self._make_summary(span, value, arguments, state_input)
        for index, (parameter, argument) in enumerate(pairs):
            node = nodes[index]
            if argument.is_per_row and parameter not in function.row_parameters and node is not None:
                arguments[index] = self._make_summary(node.span, argument.value, [argument], None)
        if context.replay:
            self.state.transforms[span] = context.replay
            if context.dependence is not Dependence.ROW:
                self.state_inputs.append(state_input)
        if context.dependence is Dependence.POOLED or any(map(is_matched_by_position, row_arguments)):
            return Evaluated(value, Dependence.POOLED, is_positional=True)
        return Evaluated(
            value,
            infer_call_dependence(function.name, arguments, context.dependence),
            has_fixed_levels=context.has_fixed_levels,
            is_remembered_by_r=function.name in _REMEMBERED_BY_R
            and not any(argument.depends_on_other_rows for argument in row_arguments),
        )

    def _has_row_count(self, value: Value | None) -> bool:
        return value is not None and get_length(value) == self.frame.n

    def _make_summary(
        self, span: Span, value: Value | None, arguments: Sequence[Evaluated], state_input: StateInput
    ) -> Evaluated:
        """A function of other summaries alone is computed again in prediction, so it is not stored."""
        if any(argument.is_per_row for argument in arguments):
            self.state.summaries[span] = None if value is None else copy_value(value)
            self.state_inputs.append(state_input)
        return Evaluated(value, Dependence.LEARNED, is_summary=True)

    def _apply_training_levels(self, argument: Evaluated, node: Node | None) -> Evaluated:
        """Make the integer codes of a factor mean the same in prediction as in the training rows."""
        if node is None or argument.value is None or not argument.is_per_row:
            return argument
        if not self._is_learning:
            if node.span not in self.state.levels:
                return argument
            levels, ordered = self.state.levels[node.span]
            codes = recode_to_fitted_levels(argument.value, levels, node).codes
            return argument._replace(value=Factor(codes, levels, ordered))
        if not isinstance(argument.value, Factor):
            return argument
        self.state.levels[node.span] = argument.value.levels, argument.value.ordered
        if argument.has_fixed_levels:
            return argument
        self.state_inputs.append(None if argument.depends_on_other_rows else LevelInput(argument.value.codes))
        return argument._replace(dependence=max(argument.dependence or Dependence.ROW, Dependence.LEARNED))

    def _evaluate_user_call(self, node: Call, by_row: bool) -> Evaluated:
        function: Callable[..., Any] = self.env[node.name]
        self.constants[node.name] = function
        arguments = [self.evaluate(argument, by_row, text=True) for argument in node.arguments]
        if not self._is_learning and node.span in self.state.transforms:
            values = [argument.value for argument in arguments if argument.is_per_row]
            return Evaluated(self.state.transforms[node.span](*values), Dependence.ROW)
        value = call_user_function(function, node, arguments)
        if all(argument.dependence is None for argument in arguments):
            return Evaluated(value)
        is_per_row = any(argument.is_per_row for argument in arguments) and self._has_row_count(value)
        if not self._is_learning:
            return Evaluated(value, Dependence.ROW, is_summary=not is_per_row)
        if not is_per_row:
            return self._make_summary(node.span, value, arguments, None)
        is_elementwise = isinstance(function, np.ufunc) and function.signature is None
        if any(
            map(
                is_matched_by_position,
                arguments if is_elementwise else [a for a in arguments if a.is_per_row],
            )
        ):
            return Evaluated(value, Dependence.POOLED, is_positional=True)
        if is_elementwise:
            return Evaluated(value, infer_call_dependence("", arguments, Dependence.ROW))
        self.state.transforms[node.span] = make_checked_transform(function, node, arguments, value)
        return Evaluated(value, Dependence.POOLED)


def make_positional_error(node: Node) -> InputError:
    return make_error_at(
        node.span,
        "This depends on the order or the number of rows, so it has no value for held-out or new rows. "
        "Compute it as a column of the data first.",
        DataError,
    )


def _get_function(name: str, span: Span) -> Function:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if name in ("&&", "||"):
        raise make_error_at(span, f"'{name}' compares single values. Write '{name[0]}' for columns.")
    if name.rpartition(":")[2] in _SMOOTHS:
        raise make_error_at(
            span,
            f"Smooths such as {name}() are not fitted natively. Use a regression spline such as ns(x, df = "
            "5), or "
            'fit the model in R with cb.r_model("mgcv::gam", formula, data).',
        )
    suggestion = suggest_name(name.removeprefix("np."), FUNCTIONS)
    raise make_error_at(
        span,
        f'{name!r} is not a known function.{suggestion} Supply your own with env={{"{name}": function}}.',
    )


def _call_function(
    function: Function, context: Context, parameters: Sequence[str], values: Sequence[Value | None]
) -> Value | None:
    if not any(isinstance(value, TimeVector) for value in values):
        return function(context, parameters, values)
    result = function(context, parameters, coerce_time_arguments(function.name, values))
    return attach_time_class(function.name, values, result)


def _is_table_lookup(arguments: Sequence[Evaluated]) -> bool:
    """Whether x[index] picks an entry of a fixed table for each row, as c(10, 20, 30)[f] does."""
    if len(arguments) != 2:
        return False
    table, index = arguments
    return not table.is_per_row and index.is_per_row and not isinstance(index.value, Logical)


def _evaluate_constant(node: Constant) -> Value | None:
    if node.value is None:
        return None
    if isinstance(node.value, str):
        return Text(np.zeros(1, dtype=np.int64), (unicodedata.normalize("NFC", node.value),))
    if isinstance(node.value, bool) or node.text == "NA":
        return Logical(np.array([float(node.value)]))
    return np.array([node.value])

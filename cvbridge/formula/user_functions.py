"""Calls to the functions that a user passes in `env`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cvbridge.core.errors import DataError
from cvbridge.data.convert import convert_integral_to_int, normalize_labels, strip_labels, to_python, to_value
from cvbridge.data.values import Factor, Text, Value, copy_value, get_length, get_storage, take, with_storage
from cvbridge.formula.dependence import Evaluated
from cvbridge.formula.functions.coerce import recode_to_shared_levels
from cvbridge.formula.syntax import Call, make_error_at

_ROUNDING_TOLERANCE = 1e-10


def call_user_function(function: Callable[..., Any], node: Call, arguments: Sequence[Evaluated]) -> Value:
    pairs = [
        (keyword, _convert_argument(argument))
        for keyword, argument in zip(node.keywords, arguments, strict=True)
    ]
    positional = [value for keyword, value in pairs if not keyword]
    try:
        returned = function(*positional, **{keyword: value for keyword, value in pairs if keyword})
    except Exception as error:
        raise make_error_at(node.span, f"Your function raised {type(error).__name__}: {error}") from error
    return normalize_labels(to_value(strip_labels(returned), node.name))


def _convert_argument(argument: Evaluated) -> Any:
    if argument.value is None:
        return None
    converted = to_python(argument.value)
    if argument.dependence is not None or converted.shape != (1,):
        return converted
    return convert_integral_to_int(converted.tolist()[0])


def make_checked_transform(
    function: Callable[..., Any], node: Call, arguments: Sequence[Evaluated], training_value: Value
) -> Callable[..., Value]:
    """The call as a function of new per-row arguments, which raises DataError if it pools rows.

    What an arbitrary function learns cannot be remembered. Its result for new rows is therefore accepted only
    if calling it on the training rows and the new rows together changes neither part.
    """
    training = {
        index: copy_value(argument.value)
        for index, argument in enumerate(arguments)
        if argument.is_per_row and argument.value is not None
    }
    training_value = copy_value(training_value)
    other_arguments = [
        argument._replace(value=None) if index in training else argument
        for index, argument in enumerate(arguments)
    ]

    def call_with_rows(values: Sequence[Value]) -> Value:
        replaced = list(other_arguments)
        for index, value in zip(training, values, strict=True):
            replaced[index] = replaced[index]._replace(value=value)
        return call_user_function(function, node, replaced)

    def transform(*new_values: Value) -> Value:
        pairs = list(zip(training.values(), new_values, strict=True))
        if all(_is_close(old, new, 0.0) for old, new in pairs):
            return training_value
        value = call_with_rows(new_values)
        combined = call_with_rows([_concatenate(old, new) for old, new in pairs])
        is_training_row = np.arange(get_length(combined)) < get_length(training_value)
        for part, expected in ((is_training_row, training_value), (~is_training_row, value)):
            if not _is_close(take(combined, part), expected, _ROUNDING_TOLERANCE):
                raise make_error_at(
                    node.span,
                    f"The value of {node.name}() in one row depends on the other rows or is random, so it "
                    "cannot be applied to new rows. Pass any summary as an argument, as in f(x, mean(x)), "
                    "or compute the variable as a column first.",
                    DataError,
                )
        return value

    return transform


def _concatenate(first: Value, second: Value) -> Value:
    if isinstance(first, Text | Factor):
        codes, levels = recode_to_shared_levels((first, second))
        if isinstance(first, Factor):
            return Factor(np.concatenate(codes), levels, first.ordered)
        return Text(np.concatenate(codes), levels)
    arrays = get_storage(first), get_storage(second)
    if isinstance(second, Text | Factor) or arrays[0].shape[1:] != arrays[1].shape[1:]:
        raise DataError("An argument has another type or number of columns than in the fitted data.")
    return with_storage(first, np.concatenate(arrays))


def _is_close(actual: Value, expected: Value, tolerance: float) -> bool:
    """Whether labels are equal, or numbers agree within `tolerance` relative to their typical size."""
    if isinstance(actual, Text | Factor) or isinstance(expected, Text | Factor):
        (actual_codes, expected_codes), _ = recode_to_shared_levels((actual, expected))
        return np.array_equal(actual_codes, expected_codes)
    actual_array, expected_array = get_storage(actual), get_storage(expected)
    if actual_array.shape != expected_array.shape:
        return False
    if np.array_equal(actual_array, expected_array, equal_nan=True):
        return True
    magnitudes = np.abs(expected_array[np.isfinite(expected_array)])
    scale = float(np.median(magnitudes)) if len(magnitudes) else 0.0
    return np.allclose(actual_array, expected_array, tolerance, tolerance * scale, equal_nan=True)

"""Making, joining, indexing and converting vectors."""

import numpy as np
import pandas as pd

from cvbridge import limits
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import FormulaError, InputError, format_list
from cvbridge.data.non_numeric_detection import is_number
from cvbridge.data.values import (
    Factor,
    Logical,
    Matrix,
    Text,
    Value,
    find_missing,
    get_length,
    get_storage,
    recode,
    take,
    with_storage,
)
from cvbridge.formula.functions.coerce import (
    Argument,
    as_codes_or_numbers,
    as_count,
    as_scalar,
    as_text,
    as_truth_values,
    as_vector,
    make_logical,
    recode_to_shared_levels,
    recycle,
    require_value,
)
from cvbridge.formula.functions.registry import Context, register_function

_SEQUENCE_TOLERANCE = 1e-10
_ONE = np.ones(1)


def _check_length(size: float) -> None:
    limits.check_limit(size, limits.SEQUENCE_LENGTH, "The sequence's length", "Ask for a shorter one.")


def _make_range(size: float) -> Floats:
    _check_length(size)
    return np.arange(int(size), dtype=float)


def _convert_to_int_if_integral(values: Floats) -> Value:
    """R's integers differ from its doubles only in their labels: 100000 against 1e+05."""
    return values.astype(np.int64) if ((values % 1 == 0) & (np.abs(values) < 2**31)).all() else values


def make_linear_sequence(first: float, last: float, size: int) -> Floats:
    values = first + _make_range(size) * ((last - first) / max(size - 1, 1))
    values[max(size - 1, 1) :] = last
    return values


@register_function("c")
def combine(*values: Argument) -> Value | None:
    parts = [value for value in values if value is not None]
    if len(parts) < 2:
        return as_vector(parts[0]) if parts and isinstance(parts[0], Matrix) else next(iter(parts), None)
    total = sum(get_storage(value).size for value in parts)
    limits.check_limit(
        total, max(limits.SEQUENCE_LENGTH, 2 * max(map(get_length, parts))), "The length", "Join fewer."
    )
    if all(isinstance(value, Factor) for value in parts):
        codes, levels = recode_to_shared_levels(parts)
        return Factor(np.concatenate(codes), levels)
    parts = [as_codes_or_numbers(value) if isinstance(value, Factor) else value for value in parts]
    if any(isinstance(value, Text) for value in parts):
        codes, levels = recode_to_shared_levels(parts)
        return Text(np.concatenate(codes), levels)
    joined = np.concatenate([get_storage(value).ravel("F") for value in parts])
    return Logical(joined) if all(isinstance(value, Logical) for value in parts) else joined


def make_unit_sequence(first: Argument, last: Argument) -> Value:
    start, stop = as_scalar(first, "The start"), as_scalar(last, "The end")
    return _convert_to_int_if_integral(
        start + np.sign(stop - start) * _make_range(abs(stop - start) + 1 + _SEQUENCE_TOLERANCE)
    )


@register_function("seq seq.int")
def _seq(
    from_: Argument = None, to: Argument = None, by: Argument = None, length_out: Argument = None
) -> Value:
    first = _ONE if from_ is None else from_
    if by is None and length_out is None:
        if to is not None:
            return make_unit_sequence(first, to)
        return make_unit_sequence(_ONE, first) if get_length(first) == 1 else _seq_along(first)
    start, step = as_scalar(first, "from"), 1.0 if by is None else as_scalar(by, "by")
    if length_out is None:
        stop = as_scalar(to, "to")
        if stop != start and (stop - start) * step <= 0:
            raise FormulaError(
                f"seq(): by={step:g} must have the sign of to - from (from={start:g}, to={stop:g})."
            )
        values = start + step * _make_range(
            1 if stop == start else (stop - start) / step + 1 + _SEQUENCE_TOLERANCE
        )
        return np.minimum(values, stop) if step > 0 else np.maximum(values, stop)
    size = as_count(np.ceil(as_vector(length_out)), "length.out")
    if to is None:
        return start + step * _make_range(size)
    if from_ is None:
        return as_scalar(to, "to") - step * _make_range(size)[::-1]
    if by is not None:
        raise FormulaError("Give only three of from, to, by and length.out.")
    return make_linear_sequence(start, as_scalar(to, "to"), size)


@register_function("seq_along")
def _seq_along(along_with: Argument) -> Value:
    return np.arange(1, get_length(require_value(along_with)) + 1)


register_function("seq_len")(
    lambda length_out: _convert_to_int_if_integral(1 + _make_range(as_count(length_out, "length.out")))
)
register_function("rev")(lambda x: take(require_value(x), np.arange(get_length(require_value(x)))[::-1]))


@register_function("unique")
def _unique(x: Argument) -> Value:
    """Return the distinct values of a vector, or the distinct rows of a matrix."""
    return take(require_value(x), ~pd.DataFrame(get_storage(require_value(x))).duplicated().to_numpy())


@register_function("rep")
def _rep(x: Argument, times: Argument = _ONE, length_out: Argument = None, each: Argument = _ONE) -> Value:
    value, each_count, repeat_counts = require_value(x), as_count(each, "each", 1), as_vector(times)
    positions = _make_range(get_length(value) * each_count).astype(np.int64) // each_count
    if length_out is not None or len(repeat_counts) == 1:
        size = (
            len(positions) * as_count(times, "times")
            if length_out is None
            else as_count(length_out, "length.out")
        )
        _check_length(size)
        return take(value, np.resize(positions, size if len(positions) else 0))
    if len(repeat_counts) != len(positions) or not (repeat_counts >= 0).all():
        raise FormulaError(f"rep(): times must be one count, or {len(positions):,} counts of zero or more.")
    _check_length(repeat_counts.sum())
    return take(value, np.repeat(positions, repeat_counts.astype(np.int64)))


def resolve_indices(index: Argument, size: int) -> Ints:
    """The positions, from 0, that an R index picks: TRUE and FALSE, numbers from 1, or negative numbers."""
    if index is None:
        return np.arange(size)
    subscripts = np.trunc(as_vector(index))
    if isinstance(index, Logical):
        if len(subscripts) not in (1, size):
            raise InputError(
                f"There are {len(subscripts):,} True and False values for {size:,} rows. Give one a row."
            )
        return np.flatnonzero(np.broadcast_to(subscripts == 1, size))
    if ((subscripts >= 1) & (subscripts <= size)).all():
        return subscripts.astype(np.int64) - 1
    if ((subscripts <= -1) & (subscripts >= -size)).all():
        return np.setdiff1d(np.arange(size), -subscripts.astype(np.int64) - 1)
    raise InputError(
        f"Numbers pick rows as in R: 1 to {size:,}, or all negative to leave rows out. Add 1 to Python's "
        "positions, or give True and False."
    )


@register_function("[")
def _index(x: Argument, *indices: Argument) -> Value:
    value = require_value(x)
    if isinstance(value, Matrix) and len(indices) == 2:
        column_index = indices[1]
        if isinstance(column_index, Text):
            requested = column_index.levels
            column_index = recode(column_index.codes, requested, value.names or ()) + 1
            if not column_index.all():
                raise FormulaError(
                    f"The matrix has the columns {format_list(value.names or ()) or 'without names'}, and "
                    f"the index asks for {format_list(requested)}."
                )
        rows, columns = map(resolve_indices, (indices[0], column_index), value.values.shape, strict=True)
        names = value.names and tuple(value.names[column] for column in columns)
        selected = value.values[np.ix_(rows, columns)]
        return (
            selected.ravel()
            if len(columns) == 1 or (len(rows) == 1 and indices[0] is not None)
            else Matrix(selected, names)
        )
    if len(indices) != 1:
        raise FormulaError("Give one index for a vector, and two for a matrix.")
    value = as_vector(value) if isinstance(value, Matrix) else value
    index = as_codes_or_numbers(indices[0]) if isinstance(indices[0], Factor) else indices[0]
    if index is None or not find_missing(index).any():
        return take(value, resolve_indices(index, get_length(value)))
    # A missing index picks a missing value, which is put after the others.
    subscripts, size = as_vector(index), get_length(value)
    if isinstance(index, Logical):
        rows = resolve_indices(Logical((subscripts != 0).astype(float)), size)
        rows[np.isnan(np.broadcast_to(subscripts, size)[rows])] = size
    else:
        rows = np.full(len(subscripts), size)
        rows[~np.isnan(subscripts)] = resolve_indices(np.maximum(subscripts[~np.isnan(subscripts)], 0), size)
    missing_entry = -1 if isinstance(value, Text | Factor) else np.nan
    return with_storage(value, np.append(get_storage(value), missing_entry)[rows])


@register_function("cbind", "...", reads_codes=True)
def _cbind(context: Context, *values: Argument) -> Value:
    columns: list[Floats] = []
    names: list[str] = []
    for value, name in zip(values, context.names, strict=True):
        if isinstance(value, Matrix):
            columns += list(value.values.T)
            names += value.names or [""] * value.values.shape[1]
        else:
            columns.append(as_codes_or_numbers(value))
            names.append(name)
    if not columns:
        raise FormulaError("cbind needs at least one column.")
    limits.check_memory(len(columns) * max(map(len, columns)), "This matrix", "Bind fewer columns.")
    matrix = np.array(np.broadcast_arrays(*recycle(*columns))).T
    return Matrix(matrix, tuple(names) if any(names) else None)


@register_function("as.numeric as.double", "x", reads_codes=True)
def _as_numeric(x: Argument) -> Floats:
    if not isinstance(x, Text):
        return as_codes_or_numbers(x).ravel("F")
    parsed = [float(label) if is_number(label) and "," not in label else np.nan for label in x.levels]
    return np.array([*parsed, np.nan])[x.codes]


@register_function("as.logical", "x")
def _as_logical(x: Argument) -> Value:
    if not isinstance(x, Text | Factor):
        return make_logical(as_truth_values(x))
    truth_by_label = dict.fromkeys(("TRUE", "T", "true", "True"), 1) | dict.fromkeys(
        ("FALSE", "F", "false", "False"), 0
    )
    return make_logical(
        np.array([*(truth_by_label.get(label, np.nan) for label in x.levels), np.nan])[x.codes]
    )


register_function("as.integer", "x", reads_codes=True)(
    lambda x: _convert_to_int_if_integral(np.trunc(_as_numeric(x)))
)
register_function("as.character", "x")(lambda x: as_text(x))
register_function("as.vector", "x")(lambda x: as_text(x) if isinstance(x, Factor) else combine(x))


@register_function("unclass", "x", reads_codes=True)
def _unclass(x: Argument) -> Value:
    if isinstance(x, Factor):
        return _convert_to_int_if_integral(as_codes_or_numbers(x))
    return get_storage(x) if isinstance(x, np.ndarray) else require_value(x)

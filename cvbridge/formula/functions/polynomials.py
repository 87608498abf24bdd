"""`poly` and `scale`, which is the polynomial of degree 1."""

import math
from collections.abc import Sequence

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError
from cvbridge.data.values import Logical, Matrix, get_length
from cvbridge.formula.functions.coerce import (
    Argument,
    as_count,
    as_flag,
    as_numbers,
    as_vector,
    drop_missing,
    require_value,
)
from cvbridge.formula.functions.registry import Context, Dependence, register_function
from cvbridge.formula.functions.summaries import compute_mean
from cvbridge.formula.orthogonal import Recurrence

_TRUE = Logical(np.ones(1))


def _split_columns(values: Sequence[Argument]) -> list[Floats]:
    columns = [c for array in map(as_numbers, values) for c in (array.T if array.ndim == 2 else [array])]
    if any(len(column) != len(columns[0]) for column in columns):
        raise FormulaError("Give variables of one length, then degree or raw: poly(a, b, degree = 2).")
    return columns


def _list_exponents(variables: int, degree: int) -> list[tuple[int, ...]]:
    """Every product of total degree up to `degree`, with the first variable's power changing fastest."""
    powers: list[tuple[int, ...]] = [()]
    for _ in range(variables):
        powers = [(first, *rest) for rest in powers for first in range(degree - sum(rest) + 1)]
    return powers[1:]


def _multiply_bases(bases: list[Floats], degree: int) -> Matrix:
    if len(bases) == 1:
        return Matrix(bases[0].T)
    powers = _list_exponents(len(bases), degree)
    products = np.ones((len(powers), bases[0].shape[1]))
    for product, exponents in zip(products, powers, strict=True):
        for basis, exponent in zip(bases, exponents, strict=True):
            if exponent:
                product *= basis[exponent - 1]
    return Matrix(products.T, tuple(".".join(map(str, exponents)) for exponents in powers))


def _fit_recurrence(x: Floats, degree: int) -> tuple[Recurrence, Floats]:
    is_complete = math.isfinite(x.dot(x))
    observed = x if is_complete else drop_missing(x)
    # The first few values nearly always show that there are enough distinct ones, which saves a sort.
    if len(set(observed[: 4 * degree + 4].tolist())) <= degree:
        distinct_count = len(np.unique(observed))
        if distinct_count <= degree:
            raise FormulaError(
                f"poly(): degree={degree} must be below the number of distinct values, which is "
                f"{distinct_count}."
            )
    recurrence, basis = Recurrence.fit(observed, degree)
    return recurrence, basis if is_complete else recurrence.evaluate(x, degree)


@register_function("poly polym", "x ...", accepts_unknown_keywords=True)
def _poly(
    context: Context, x: Argument, *other_arguments: Argument, degree: Argument = None, raw: Argument = None
) -> Matrix:
    if len(other_arguments) == 1 and degree is None and get_length(require_value(other_arguments[0])) == 1:
        degree, other_arguments = other_arguments[0], ()
    max_degree, columns = (
        1 if degree is None else as_count(degree, "degree", 1),
        _split_columns((x, *other_arguments)),
    )
    limits.check_limit(max_degree, limits.DEGREE, "The degree", "Use a spline such as ns(x, df = 10).")
    width = math.comb(len(columns) + max_degree, max_degree) - 1
    limits.check_limit(width, limits.DESIGN_COLUMNS, "The number of columns", "Lower the degree.")
    limits.check_memory(width * len(columns[0]), "This polynomial", "Lower the degree.")
    if as_flag(raw, "raw"):
        return _multiply_bases(
            [column ** np.arange(1.0, max_degree + 1)[:, None] for column in columns], max_degree
        )
    recurrences, bases = zip(*(_fit_recurrence(column, max_degree) for column in columns), strict=True)
    variables = 1 + len(other_arguments)

    def evaluate_basis(*new: Argument) -> Matrix:
        pairs = zip(recurrences, _split_columns(new[:variables]), strict=False)
        return _multiply_bases(
            [recurrence.evaluate(column, max_degree) for recurrence, column in pairs], max_degree
        )

    context.dependence, context.replay = Dependence.SPAN, evaluate_basis
    return _multiply_bases(list(bases), max_degree)


def _resolve_column_parameter(value: Argument, name: str, learned: list[float], neutral: float) -> Floats:
    if isinstance(value, Logical):
        return np.array(learned) if as_flag(value, name) else np.full(len(learned), neutral)
    if len(as_vector(value)) != len(learned):
        raise FormulaError(f"{name} must be TRUE, FALSE or one number for each column.")
    return as_vector(value)


@register_function("scale", "x")
def _scale(context: Context, x: Argument, center: Argument = _TRUE, scale: Argument = _TRUE) -> Matrix:
    columns = [drop_missing(column) for column in _split_columns([x])]
    centres = _resolve_column_parameter(center, "center", [compute_mean(column) for column in columns], 0)
    deviations = (column - centre for column, centre in zip(columns, centres.tolist(), strict=True))
    root_mean_squares = [
        math.sqrt(deviation.dot(deviation) / max(1, len(deviation) - 1)) for deviation in deviations
    ]
    divisors = _resolve_column_parameter(scale, "scale", root_mean_squares, 1)
    names = x.names if isinstance(x, Matrix) else None

    def standardize(new_x: Argument) -> Matrix:
        values = as_numbers(new_x)
        matrix = values[:, None] if values.ndim == 1 else values
        if matrix.shape[1] != len(centres):
            raise FormulaError(
                f"scale(): x has {matrix.shape[1]} columns, and had {len(centres)} in the fitted data."
            )
        return Matrix((matrix - centres) / divisors, names)

    context.dependence, context.replay = Dependence.SPAN, standardize
    return standardize(x)

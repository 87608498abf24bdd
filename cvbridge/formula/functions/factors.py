"""Making and recoding factors."""

import itertools
import math
from dataclasses import replace

import numpy as np

from cvbridge import limits
from cvbridge.core.errors import FormulaError, format_list
from cvbridge.data.convert import make_factor
from cvbridge.data.values import Factor, Logical, Matrix, Text, Value, drop_unused, find_missing, recode
from cvbridge.formula.contrasts import build_contrast_matrix, pad_contrasts, validate_contrast_name
from cvbridge.formula.functions.coerce import (
    Argument,
    as_count,
    as_factor,
    as_flag,
    as_string,
    as_strings,
    as_text,
    as_vector,
    recycle,
)
from cvbridge.formula.functions.registry import Context, Dependence, register_function
from cvbridge.formula.functions.vectors import make_unit_sequence
from cvbridge.formula.learned_state import LevelInput

_TRUE, _NA = Logical(np.ones(1)), Logical(np.full(1, np.nan))


@register_function("addNA", "x")
def _add_na(context: Context, x: Argument, ifany: Argument = None) -> Factor:
    """Missing values as a last level, which R's model matrices call "NA"."""
    factor = as_factor(x, context.collation)
    if as_flag(ifany, "ifany") and not find_missing(factor).any():
        return factor
    codes = np.where(factor.codes < 0, len(factor.levels), factor.codes)
    return make_factor(codes, [*factor.levels, "NA"], factor.ordered)


def _apply_labels(x: Argument, levels: tuple[str, ...], labels: list[str], ordered: bool) -> Factor:
    text = as_text(x)
    return make_factor(recode(text.codes, text.levels, levels), labels, ordered)


@register_function("factor", "x")
def _factor(
    context: Context,
    x: Argument,
    levels: Argument = None,
    labels: Argument = None,
    exclude: Argument = _NA,
    ordered: Argument = None,
) -> Factor:
    keeps_na = exclude is not _NA and (exclude is None or not find_missing(exclude).any())

    def encode_missing(value: Argument) -> Argument:
        return _add_na(context, value, _TRUE) if keeps_na else value

    observed = drop_unused(as_factor(encode_missing(x), context.collation))
    is_ordered = as_flag(ordered, "ordered", observed.ordered)
    excluded = set() if exclude is None or exclude is _NA else set(as_strings(exclude))
    retained = tuple(
        level
        for level in (observed.levels if levels is None else as_strings(encode_missing(levels)))
        if level not in excluded
    )
    if len(set(retained)) < len(retained):
        raise FormulaError(f"factor(): levels has a duplicate among {format_list(retained)}.")
    names = list(retained) if labels is None else as_strings(labels)
    if len(names) == 1 and len(retained) != 1:
        names = [f"{names[0]}{number + 1}" for number in range(len(retained))]
    if len(names) != len(retained):
        raise FormulaError(
            f"There are {len(names)} labels for the levels {format_list(retained)}. Give one for each."
        )
    if levels is None and labels is not None:
        # R would assign the labels again, to the levels of the rows being predicted.
        context.dependence, context.state_input = Dependence.LEARNED, LevelInput(observed.codes)
        context.replay = lambda new: _apply_labels(encode_missing(new), retained, names, is_ordered)
    context.has_fixed_levels = levels is not None or labels is not None
    return _apply_labels(observed, retained, names, is_ordered)


@register_function("ordered", "x")
def _ordered(context: Context, x: Argument, levels: Argument = None, labels: Argument = None) -> Factor:
    return _factor(context, x, levels, labels, ordered=_TRUE)


register_function("as.factor", "x")(lambda context, x: as_factor(x, context.collation))
register_function("as.ordered", "x")(
    lambda context, x: x if getattr(x, "ordered", False) else _ordered(context, x)
)
register_function("droplevels", "x")(lambda context, x: drop_unused(as_factor(x, context.collation)))
register_function("levels")(
    lambda x: Text(np.arange(len(x.levels)), x.levels) if isinstance(x, Factor) else None
)
register_function("nlevels")(lambda x: np.array([len(x.levels) if isinstance(x, Factor) else 0]))


@register_function("relevel", "x")
def _relevel(context: Context, x: Argument, ref: Argument) -> Factor:
    factor = as_factor(x, context.collation)
    if factor.ordered:
        raise FormulaError("An ordered factor has no baseline. Use factor(x, ordered = FALSE) first.")
    reference = as_string(ref, "ref") if isinstance(ref, Text) else as_count(ref, "ref", 1)
    baseline = dict(enumerate(factor.levels, 1)).get(reference) if isinstance(reference, int) else reference
    if baseline is None or baseline not in factor.levels:
        if context.predicting:
            # The rows being predicted need not hold the baseline, although R insists that they do.
            return factor
        raise FormulaError(
            f"relevel(): ref={reference!r} must be one of the levels {format_list(factor.levels)}."
        )
    levels = (baseline, *(level for level in factor.levels if level != baseline))
    return Factor(recode(factor.codes, factor.levels, levels), levels)


@register_function("C", "object", name_parameters="contr")
def _set_contrasts(
    context: Context,
    object: Argument,
    contr: Argument = None,
    how_many: Argument = None,
    base: Argument = None,
) -> Factor:
    factor = as_factor(object, context.collation)
    if context.predicting:
        return factor
    if isinstance(contr, Matrix | np.ndarray):
        given_matrix = contr if isinstance(contr, Matrix) else Matrix(as_vector(contr)[:, None])
        matrix = pad_contrasts(build_contrast_matrix(replace(factor, contrast=given_matrix)))
    else:
        factor = replace(
            factor, contrast=None if contr is None else validate_contrast_name(as_string(contr, "contr"))
        )
        if how_many is None and base is None:
            return factor
        matrix = build_contrast_matrix(factor, None if base is None else as_count(base, "base", 1))
    retained = slice(None if how_many is None else as_count(how_many, "how.many", 1))
    return replace(
        factor, contrast=Matrix(matrix.values[:, retained], matrix.names and matrix.names[retained])
    )


def _register_contrast_function(name: str) -> None:
    @register_function(name)
    def build_contrasts(n: Argument, base: Argument = None) -> Matrix:
        size = as_count(n, "n", 2)
        limits.check_limit(size, limits.DESIGN_COLUMNS, "The number of levels", "Merge levels.")
        numbered = Factor(np.arange(size), tuple(str(level + 1) for level in range(size)), contrast=name)
        return build_contrast_matrix(numbered, None if base is None else as_count(base, "base", 1))


for _name in ("treatment", "SAS", "sum", "helmert", "poly"):
    _register_contrast_function("contr." + _name)


@register_function("interaction", "...")
def cross_factors(
    context: Context,
    *values: Argument,
    drop: Argument = None,
    sep: Argument = None,
    lex_order: Argument = None,
) -> Factor:
    factors = [as_factor(value, context.collation) for value in values]
    if not factors:
        raise FormulaError("interaction needs at least one factor.")
    size = math.prod(len(factor.levels) for factor in factors)
    limits.check_limit(size, 50 * limits.DESIGN_COLUMNS, "The number of combinations", "Cross fewer levels.")
    # The first factor varies fastest, unless the order is to be lexical.
    order = slice(None, None, 1 if as_flag(lex_order, "lex.order") else -1)
    separator = "." if sep is None else as_string(sep, "sep")
    labels = [
        separator.join(parts[order]) for parts in itertools.product(*(f.levels for f in factors[order]))
    ]
    codes = np.zeros(1, dtype=np.int64)
    for factor in factors[order]:
        codes, factor_codes = recycle(codes, factor.codes)
        codes = np.where((codes < 0) | (factor_codes < 0), -1, codes * len(factor.levels) + factor_codes)
    crossed = make_factor(codes, labels)
    return drop_unused(crossed) if as_flag(drop, "drop") else crossed


@register_function(":", "first last")
def _colon(context: Context, first: Argument, last: Argument) -> Value:
    if isinstance(first, Factor) and isinstance(last, Factor):
        return cross_factors(
            context, first, last, sep=Text(np.zeros(1, dtype=np.int64), (":",)), lex_order=_TRUE
        )
    return make_unit_sequence(first, last)

"""Functions of text, which mostly serve to make the labels of a factor."""

import re
import string
from collections.abc import Callable

import numpy as np

from cvbridge import limits
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import FormulaError
from cvbridge.data.convert import make_text
from cvbridge.data.values import Logical, Text
from cvbridge.formula.functions.coerce import Argument, as_count, as_flag, as_string, as_text, recycle
from cvbridge.formula.functions.registry import register_function

_POSIX_CLASSES: dict[str, Callable[[str], bool]] = {
    "alpha": str.isalpha,
    "digit": string.digits.__contains__,
    "alnum": str.isalnum,
    "upper": str.isupper,
    "lower": str.islower,
    "space": str.isspace,
    "blank": " \t".__contains__,
    "punct": lambda character: character.isprintable() and not (character.isalnum() or character.isspace()),
    "xdigit": string.hexdigits.__contains__,
}
_R_REGEX_SYNTAX = re.compile(r"\[:(\w+):\]|\\.", re.DOTALL)
_WORD_BOUNDARIES = {r"\<": r"\b(?=\w)", r"\>": r"\b(?<=\w)"}


def _map_labels(x: Argument, transform: Callable[[str], str]) -> Text:
    text = as_text(x)
    return make_text(text.codes, [transform(level) for level in text.levels])


def _map_labels_to_numbers(x: Argument, measure: Callable[[str], float]) -> Floats:
    text = as_text(x)
    return np.array([*map(measure, text.levels), np.nan])[text.codes]


register_function("tolower", "x")(lambda x: _map_labels(x, str.lower))
register_function("toupper", "x")(lambda x: _map_labels(x, str.upper))
register_function("trimws", "x")(lambda x: _map_labels(x, lambda label: label.strip(" \t\r\n")))
register_function("nchar", "x")(lambda x: _map_labels_to_numbers(x, len))


@register_function("startsWith", "x")
def _starts_with(x: Argument, prefix: Argument) -> Logical:
    affix = as_string(prefix, "prefix")
    return Logical(_map_labels_to_numbers(x, lambda label: label.startswith(affix)))


@register_function("endsWith", "x")
def _ends_with(x: Argument, suffix: Argument) -> Logical:
    affix = as_string(suffix, "suffix")
    return Logical(_map_labels_to_numbers(x, lambda label: label.endswith(affix)))


def _translate_regex(pattern: str, alphabet: set[str]) -> str:
    """Rewrite R's regular expression for `re`. A POSIX class becomes its members among `alphabet`."""

    def translate_match(match: re.Match[str]) -> str:
        if match[1] is None:
            return _WORD_BOUNDARIES.get(match[0], match[0])
        if match[1] not in _POSIX_CLASSES:
            raise FormulaError(f"grepl(): the character class {match[0]} is not supported.")
        return re.escape("".join(filter(_POSIX_CLASSES[match[1]], sorted(alphabet))))

    return _R_REGEX_SYNTAX.sub(translate_match, pattern)


@register_function("grepl", "x")
def _grepl(
    pattern: Argument,
    x: Argument,
    ignore_case: Argument = None,
    perl: Argument = None,
    fixed: Argument = None,
) -> Logical:
    """As in R, a missing value does not match, and `fixed` overrides `ignore.case`."""
    source, text = as_string(pattern, "pattern"), as_text(x)
    if as_flag(fixed, "fixed"):
        regex = re.compile(re.escape(source))
    else:
        flags = re.ASCII if as_flag(perl, "perl") and source.isascii() else re.DOTALL
        if as_flag(ignore_case, "ignore.case"):
            flags |= re.IGNORECASE
        try:
            regex = re.compile(_translate_regex(source, set(string.printable).union(*text.levels)), flags)
        except re.PatternError as error:
            raise FormulaError(f"grepl(): pattern={source!r} is invalid: {error.msg}.") from None
    matches = [regex.search(label) is not None for label in text.levels]
    return Logical(np.array([*matches, False], dtype=float)[text.codes])


@register_function("substr", "x")
def _substr(x: Argument, start: Argument, stop: Argument) -> Text:
    character_range = slice(
        max(as_count(start, "The start") - 1, 0), None if stop is None else as_count(stop, "The end")
    )
    return _map_labels(x, lambda label: label[character_range])


register_function("substring", "text")(lambda text, first, last=None: _substr(text, first, last))


def _join_text(values: tuple[Argument, ...], separator: str) -> Text:
    """A missing value is written "NA", as in R."""
    joined = None
    for text in (as_text(value) for value in values if value is not None):
        labels = (*text.levels, "NA")
        codes = np.where(text.codes < 0, len(text.levels), text.codes)
        if joined is not None:
            previous_codes, codes = recycle(joined.codes, codes)
            pairs, codes = np.unique(previous_codes * len(labels) + codes, return_inverse=True)
            longest = max(map(len, joined.levels), default=0) + len(separator) + max(map(len, labels))
            limits.check_limit(longest, limits.FORMULA_CHARACTERS, "A label's length", "Paste fewer strings.")
            limits.check_memory(len(pairs) * longest / 8, "This text", "Paste fewer strings.")
            labels = tuple(
                joined.levels[pair // len(labels)] + separator + labels[pair % len(labels)]
                for pair in pairs.tolist()
            )
        joined = make_text(codes, list(labels))
    return as_text(joined)


register_function("paste", "...")(
    lambda *values, sep=None: _join_text(values, " " if sep is None else as_string(sep, "sep"))
)
register_function("paste0", "...")(lambda *values: _join_text(values, ""))

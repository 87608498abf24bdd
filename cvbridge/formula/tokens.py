"""R's tokens, and the values of its literals."""

import math
import re
from typing import NamedTuple

from cvbridge import limits
from cvbridge.data.labels import NAME, format_r_number, quote_r_string
from cvbridge.formula.syntax import Constant, Span, make_error_at

_TOKEN = re.compile(
    rf"""(?:\s|\#[^\n]*)*+(?:
      (?P<number>0[xX][0-9a-fA-F]{{1,16}}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<name>{NAME})
    | (?P<operator>%[^%\n]*%|:::?|\*\*|[<>=!]=|&&|\|\||<-|\|>|[-+*/^:~<>=!&|(),\[\]$])
    | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    | (?P<backticked>`(?:[^`\\]|\\.)++`)
    | (?P<end>\Z)
    | (?P<other>.))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{?([0-9a-fA-F]{4})\}?|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"} | {mark: mark for mark in "\\\"'` "}
KEYWORD_LITERALS: dict[str, float | bool | None] = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "Inf": math.inf,
    **dict.fromkeys(("NaN", "NA", "NA_integer_", "NA_real_", "NA_character_"), math.nan),
}


class Token(NamedTuple):
    kind: str
    """An operator's kind is the operator."""
    text: str
    span: Span


def tokenize(source: str) -> list[Token]:
    limits.check_limit(
        len(source), limits.FORMULA_CHARACTERS, "The formula's length", "Write '.' for all columns."
    )
    tokens = []
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup or ""
        text, span = match[kind], (source, match.start(kind), match.end())
        if kind == "other":
            if text in "\"'`":
                raise make_error_at(span, "This quote is never closed, or holds nothing. Add its partner.")
            raise make_error_at(
                span, f"{text!r} has no meaning here. Put an unusual column name in backticks."
            )
        tokens.append(Token(("^" if text == "**" else text) if kind == "operator" else kind, text, span))
    return tokens


def parse_quoted_text(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[1] and not 0xD800 <= int(match[1], 16) <= 0xDFFF and int(match[1], 16):
            return chr(int(match[1], 16))
        if match[2] not in _ESCAPED:
            raise make_error_at(token.span, f"{match[0]} is not a known escape. Write \\\\ for a backslash.")
        return _ESCAPED[match[2]]

    return _ESCAPE.sub(unescape, token.text[1:-1])


def parse_literal(token: Token) -> Constant:
    if token.kind == "string":
        text = parse_quoted_text(token)
        return Constant(token.span, text, quote_r_string(text))
    if token.kind == "name":
        return Constant(token.span, KEYWORD_LITERALS[token.text], token.text.partition("_")[0])
    digits = token.text.removesuffix("L")
    value = float(int(digits, 16) if digits[:2] in ("0x", "0X") else digits)
    if digits != token.text and value.is_integer() and value < 2**31:
        return Constant(token.span, int(value), str(int(value)))
    return Constant(token.span, value, format_r_number(value))

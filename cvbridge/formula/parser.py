"""R's expression grammar, by precedence climbing (Pratt, 1973)."""

from dataclasses import dataclass
from functools import lru_cache

from cvbridge import limits
from cvbridge.core.errors import FormulaError, InputError, LimitError
from cvbridge.data.labels import RESERVED
from cvbridge.formula.syntax import Call, Chain, Node, Span, Symbol, make_error_at
from cvbridge.formula.tokens import KEYWORD_LITERALS, Token, parse_literal, parse_quoted_text, tokenize

_NOT, _COMPARISON, _SPECIAL, _SIGN, _POWER = 3, 4, 7, 9, 10
_PRECEDENCE = {
    **dict.fromkeys(("|", "||"), 1),
    **dict.fromkeys(("&", "&&"), 2),
    **dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), _COMPARISON),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
    ":": 8,
    "^": _POWER,
}
_HINTS = {
    "<-": "'<-' assigns in R. To compare with a negative number, write '< -'.",
    "=": "Write '~' between the response and the predictors, and '==' to compare.",
    "~": "A formula has one '~', between the response and the predictors.",
    "end": "The formula ends too soon. Complete it, or close its brackets.",
    ")": "This bracket closes nothing, or something is missing before it.",
    ",": "Join predictors with '+'.",
}


@dataclass(frozen=True, slots=True)
class Formula:
    text: str
    response: Node | None
    predictors: Node


def parse_formula(text: str) -> Formula:
    if not isinstance(text, str):
        raise FormulaError(f'The formula must be text such as "y ~ x", not a {type(text).__name__}.')
    return _parse_formula_text(text)


@lru_cache(maxsize=16)
def _parse_formula_text(text: str) -> Formula:
    """No code modifies a syntax tree, so a loop over one formula shares its tree."""
    parser = _Parser(text)
    response = None if parser.next.kind == "~" else parser.parse_binary()
    if parser.next.kind == "end":
        raise make_error_at((text, 0, len(text)), "A formula needs '~', as in y ~ x.")
    parser.require_token("~")
    predictors = parser.parse_binary()
    parser.require_token("end")
    return Formula(text, response, predictors)


def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    node = parser.parse_binary()
    parser.require_token("end")
    return node


def _get_precedence(token: Token) -> int:
    return _PRECEDENCE.get(token.kind) or (_SPECIAL if token.kind[0] == "%" else 0)


def _make_syntax_error(token: Token) -> InputError:
    hint = "An operator or a value is missing here. Put a column name with spaces or signs in backticks."
    return make_error_at(token.span, f"The formula does not parse. {_HINTS.get(token.kind, hint)}")


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens = tokenize(source)
        self._position = self._depth = 0
        self.next = self._last = self._tokens[0]

    def _consume_token(self) -> Token:
        self._last = self.next
        if self.next.kind != "end":
            self._position += 1
            self.next = self._tokens[self._position]
        return self._last

    def require_token(self, kind: str) -> None:
        if self._consume_token().kind != kind:
            raise _make_syntax_error(self._last)

    def _get_span_from(self, first: Span) -> Span:
        return first[0], first[1], self._last.span[2]

    def _increase_depth(self) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            message = f"The formula nests more than {limits.NESTING} deep. Compute part of it as a column."
            raise make_error_at(self.next.span, message, LimitError)

    def parse_binary(self, min_precedence: int = 0) -> Node:
        """The longest expression whose operators all bind more tightly than `above`."""
        depth = self._depth
        self._increase_depth()
        node = self._parse_operand()
        while self.next.kind in ("[", "$"):
            self._increase_depth()
            node = self._parse_index(node)
        while (level := _get_precedence(self.next)) > min_precedence:
            self._increase_depth()
            operands, operators = [node], list[str]()
            while _get_precedence(self.next) == level:
                if operators and level == _COMPARISON:
                    raise make_error_at(self.next.span, "Comparisons do not chain in R. Write a < b & b < c.")
                operators.append(self._consume_token().kind)
                # '^' is right-associative.
                operands.append(self.parse_binary(level - 1 if level == _POWER else level))
            node = Chain(self._get_span_from(node.span), tuple(operands), tuple(operators))
        self._depth = depth
        return node

    def _parse_operand(self) -> Node:
        token = self._consume_token()
        if token.kind in ("number", "string") or token.text in KEYWORD_LITERALS:
            return parse_literal(token)
        if token.kind in ("name", "backticked"):
            return self._parse_symbol_or_call(token)
        if token.kind == "(":
            inner = self.parse_binary()
            self.require_token(")")
        elif token.kind in ("-", "+", "!"):
            inner = self.parse_binary(_NOT if token.kind == "!" else _SIGN)
        else:
            raise _make_syntax_error(token)
        return Call(self._get_span_from(token.span), token.kind, (inner,), (None,))

    def _parse_name(self, token: Token) -> str:
        if token.kind in ("backticked", "string"):
            return parse_quoted_text(token)
        if token.kind != "name":
            raise _make_syntax_error(token)
        if token.text in RESERVED:
            hint = "Use ifelse() for a condition, env= for your own function, and backticks for a column."
            raise make_error_at(token.span, f"{token.text!r} is a reserved word in R. {hint}")
        return token.text

    def _parse_symbol_or_call(self, token: Token) -> Node:
        name, package = self._parse_name(token), ""
        if self.next.kind in ("::", ":::"):
            package = name + self._consume_token().text
            name = self._parse_name(self._consume_token())
        if self.next.kind != "(":
            if package and package + name != "base::pi":
                raise make_error_at(
                    self._get_span_from(token.span), f"Only a function takes {package!r}. Remove it."
                )
            return Symbol(self._get_span_from(token.span), name)
        if name in _PRECEDENCE or name in ("(", "[", "!", "~") or name.startswith("%"):
            raise make_error_at(
                self._get_span_from(token.span), "Write an operator in infix or prefix form, as in a + b."
            )
        self._consume_token()
        arguments, keywords = self._parse_arguments(")")
        return Call(self._get_span_from(token.span), name, arguments, keywords, package)

    def _parse_index(self, node: Node) -> Node:
        if self._consume_token().kind == "$":
            column = self._consume_token().text
            message = (
                f"'$' reaches past the data, so these rows would never be split into folds. Write {column} "
                "alone, as in y ~ x, and pass the frame as data."
            )
            raise make_error_at(self._get_span_from(node.span), message)
        arguments, keywords = self._parse_arguments("]")
        return Call(self._get_span_from(node.span), "[", (node, *arguments), (None, *keywords))

    def _parse_arguments(
        self, closing_bracket: str
    ) -> tuple[tuple[Node | None, ...], tuple[str | None, ...]]:
        arguments: list[Node | None] = []
        keywords: list[str | None] = []
        while self.next.kind != closing_bracket or self._last.kind == ",":
            keyword = None
            if self.next.kind != "end" and self._tokens[self._position + 1].kind == "=":
                keyword = self._parse_name(self._consume_token())
                self._consume_token()
            keywords.append(keyword)
            arguments.append(None if self.next.kind in (",", closing_bracket) else self.parse_binary())
            if self.next.kind != ",":
                break
            self._consume_token()
        self.require_token(closing_bracket)
        return tuple(arguments), tuple(keywords)

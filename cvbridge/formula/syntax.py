"""The tree of an R expression, and R's way of writing it back as text."""

from collections.abc import Iterator
from dataclasses import dataclass

from cvbridge.core.errors import FormulaError, InputError
from cvbridge.data.labels import as_symbol

type Span = tuple[str, int, int]
"""The text that was parsed, and where in it a node starts and ends."""

_UNSPACED_OPERATORS = frozenset({"/", "^", ":", "%%", "%/%"})
_CONTEXT_CHARACTERS = 50


@dataclass(slots=True, eq=False)
class Symbol:
    span: Span
    name: str


@dataclass(slots=True, eq=False)
class Constant:
    span: Span
    value: float | str | bool | None
    """None is NULL. NA is a NaN, distinguished from R's own NaN by `text`."""
    text: str


@dataclass(slots=True, eq=False)
class Call:
    """A function call, a prefix operator, brackets ("(") or an index ("["). An empty argument is None."""

    span: Span
    name: str
    arguments: tuple[Node | None, ...]
    keywords: tuple[str | None, ...]
    package: str = ""


@dataclass(slots=True, eq=False)
class Chain:
    """Binary operators of one precedence, applied from the left. A long sum is thus not a deep tree."""

    span: Span
    operands: tuple[Node, ...]
    operators: tuple[str, ...]


type Node = Symbol | Constant | Call | Chain


def deparse(node: Node | None) -> str:
    """R's `deparse` as it names the columns of a design, where 2L is 2 and NA_real_ is NA."""
    if isinstance(node, Symbol):
        return as_symbol(node.name)
    if isinstance(node, Call):
        parts = [
            f"{as_symbol(keyword)} = {deparse(argument)}" if keyword else deparse(argument)
            for keyword, argument in zip(node.keywords, node.arguments, strict=True)
        ]
        if node.name in ("-", "+", "!") and len(parts) == 1:
            return node.name + parts[0]
        if node.name == "[" and parts:
            return f"{parts[0]}[{', '.join(parts[1:])}]"
        return f"{node.package}{'' if node.name == '(' else as_symbol(node.name)}({', '.join(parts)})"
    if isinstance(node, Chain):
        separators = ["", *(op if op in _UNSPACED_OPERATORS else f" {op} " for op in node.operators)]
        return "".join(
            separator + deparse(part) for separator, part in zip(separators, node.operands, strict=True)
        )
    return "" if node is None else node.text


def walk(node: Node | None) -> Iterator[Node]:
    """The node and all that it contains."""
    if node is not None:
        yield node
        if isinstance(node, Call | Chain):
            for child in node.arguments if isinstance(node, Call) else node.operands:
                yield from walk(child)


def make_error_at(span: Span, message: str, kind: type[InputError] = FormulaError) -> InputError:
    """An error that underlines its position in the formula."""
    source, start, end = span
    end = min(end, start + 2 * _CONTEXT_CHARACTERS)
    before = ("..." if start > _CONTEXT_CHARACTERS else "") + source[
        max(0, start - _CONTEXT_CHARACTERS) : start
    ]
    after = source[start : end + _CONTEXT_CHARACTERS] + (
        "..." if len(source) > end + _CONTEXT_CHARACTERS else ""
    )
    line = "".join(character if character.isprintable() else " " for character in before + after)
    return kind(f"{message}\n    {line}\n    {' ' * len(before)}{'^' * max(1, end - start)}")

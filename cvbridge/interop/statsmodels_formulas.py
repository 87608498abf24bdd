"""Translation of a patsy or formulaic formula to R's syntax. The caller must check the meaning."""

from dataclasses import replace

from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import Call, Chain, Constant, Node, Symbol, deparse, make_error_at

_BOOLEANS = {"True": "TRUE", "False": "FALSE"}
_STATEFUL_TRANSFORMS = ("bs", "poly", "scale")
_CONTRASTS = {
    "Helmert": "contr.helmert",
    "Poly": "contr.poly",
    "Sum": "contr.sum",
    "Treatment": "contr.treatment",
}
_NUMPY_FUNCTIONS = {
    **{name: name for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "mean", "median")},
    "absolute": "abs",
    "ceil": "ceiling",
    "maximum": "pmax",
    "minimum": "pmin",
    "where": "ifelse",
}


def translate_formula(formula: str, *, for_refitting: bool = True) -> str:
    """Translate `formula` to R's syntax.

    With `for_refitting`, only the predictions matter: contrasts are dropped, and a stateful transform that R
    would recompute on new data is an error. Otherwise the contrasts that R also has are kept.

    >>> translate_formula("np.log(y) ~ C(g, Sum) + Q('a b') + I(x**2)")
    'log(y) ~ factor(g) + `a b` + I(x^2)'
    >>> translate_formula("y ~ C(g, Sum)", for_refitting=False)
    'y ~ C(factor(g), contr.sum)'
    """
    parsed = parse_formula(formula)
    sides = parsed.response, parsed.predictors
    return " ~ ".join(deparse(side and _translate_node(side, for_refitting)) for side in sides)


def _translate_node(node: Node, for_refitting: bool, is_nested: bool = False) -> Node:
    if isinstance(node, Chain):
        operands = tuple(_translate_node(operand, for_refitting, is_nested) for operand in node.operands)
        return replace(node, operands=operands)
    if isinstance(node, Symbol) and node.name in _BOOLEANS:
        return Constant(node.span, node.name == "True", _BOOLEANS[node.name])
    if not isinstance(node, Call):
        return node
    if for_refitting and is_nested and node.name in _STATEFUL_TRANSFORMS:
        raise make_error_at(
            node.span,
            f"Inside another call, R forgets the parameters of {node.name}() from the training rows.",
        )
    is_nested = is_nested or node.name not in ("(", "+", "-")
    arguments = tuple(item and _translate_node(item, for_refitting, is_nested) for item in node.arguments)
    first = arguments[0] if arguments else None
    if node.name == "Q" and isinstance(first, Constant) and isinstance(first.value, str):
        return Symbol(node.span, first.value)
    if node.name == "C":
        factor = Call(node.span, "factor", (first,), (None,))
        return factor if for_refitting or len(arguments) < 2 else _apply_contrast(factor, arguments[1])
    module, _, name = node.name.partition(".")
    is_numpy_function = module in ("np", "numpy") and name in _NUMPY_FUNCTIONS
    return replace(node, name=_NUMPY_FUNCTIONS[name] if is_numpy_function else node.name, arguments=arguments)


def _apply_contrast(factor: Call, contrast: Node | None) -> Call:
    """Translate the second argument of patsy's `C`. A contrast that R lacks leaves R's default."""
    if not isinstance(contrast, Symbol | Call) or contrast.name not in _CONTRASTS:
        return factor
    span = factor.span
    if isinstance(contrast, Call) and contrast.name == "Treatment" and contrast.arguments:
        reference = Call(span, "as.character", contrast.arguments[:1], (None,))
        return Call(span, "relevel", (factor, reference), (None, None))
    return Call(span, "C", (factor, Symbol(span, _CONTRASTS[contrast.name])), (None, None))

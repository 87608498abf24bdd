"""The design of another formula on the rows of an existing design, as R's `update` builds it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cvbridge.data.frame import Frame
from cvbridge.data.values import Matrix
from cvbridge.formula.design import Design, bind_formula
from cvbridge.formula.parser import parse_formula
from cvbridge.formula.syntax import deparse
from cvbridge.formula.terms import expand


def rewrite_design(
    design: Design, formula: str, frame: Frame | None = None, env: Mapping[str, Any] | None = None
) -> Design:
    """Another formula on the design's rows, with its weights, offset, contrasts and outside values.

    `frame` has the same rows as the design's data and more columns. As in R's `update`, a basis is learned
    from all of those rows, whatever the subset.
    """
    spec, data = design.spec, design.data
    if frame is None:
        columns = {name: data[name] for name in data.names if name not in spec.outside}
        frame = Frame(columns, data.index, columns=columns)
    used = expand(parse_formula(formula), frame).labels if spec.contrasts else ()
    new = bind_formula(
        formula,
        frame,
        None if design.rows is None else design.rows + 1,
        spec.weights and deparse(spec.weights),
        spec.offset and deparse(spec.offset),
        {**(env or {}), **spec.env, **{name: data[name] for name in spec.outside}},
        {label: _convert_contrast(contrast) for label, contrast in spec.contrasts.items() if label in used},
        spec.collation,
    )
    new.origin = design.origin
    return new


def _convert_contrast(contrast: str | Matrix) -> Any:
    return contrast if isinstance(contrast, str) else pd.DataFrame(contrast.values, columns=contrast.names)

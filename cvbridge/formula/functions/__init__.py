"""The functions and operators that a formula may use. Nothing else is ever called."""

from cvbridge.formula.functions import (  # noqa: F401
    dates,
    distributions,
    elementwise,
    factors,
    intervals,
    matrices,
    polynomials,
    splines,
    summaries,
    text,
    vectors,
)
from cvbridge.formula.functions.registry import FUNCTIONS

__all__ = ["FUNCTIONS"]

"""A call that was made in R, with its arguments converted to Python values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cvbridge.compat.python_call import PriorResult, PythonCall
from cvbridge.data.frame import Frame

type Answer = Mapping[str, Any]
"""The named list that an adapter makes of R's result, as `bridge.decode` converts it."""


@dataclass(frozen=True, eq=False)
class RClosure:
    """A function of the user's that only R can evaluate."""

    name: str
    source: str
    function: Callable[..., Any]
    interpreted: PythonCall | None = None
    """A call that returns an equivalent which needs no R. It is used once it has reproduced R's answer."""

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


@dataclass(frozen=True, eq=False)
class CapturedModel:
    """A formula or a fit of R's, with its data."""

    type: str
    """The public function that fits it, which is "lm" for a bare formula."""
    formula: str
    data: Frame
    """Only the columns that the model uses."""
    parameters: Mapping[str, Any]
    """Keyword arguments of that function. `env` holds any outside variables and functions."""
    changed: tuple[str, ...] = ()
    """The outside variables that have changed since the fit. `env` has the values that the fit used."""
    unsplit: tuple[str, ...] = ()
    """Each `d$x` that was replaced by its column. R's refits never split these into folds."""

    def to_python_call(self) -> PythonCall:
        return PythonCall(self.type, (self.formula, self.data), self.parameters)


@dataclass(frozen=True, eq=False)
class CapturedCall:
    name: str
    """One of `RFunction.names`."""
    arguments: Mapping[str, Any]
    """As the adapter's `capture` lists them. NULL is None, and a whole number is an int."""
    answer: Answer | None = None
    """None if R did not return, and in the R package."""
    observations: Mapping[str, Any] = field(default_factory=dict)
    """Evidence of known R bugs that only the running script has."""
    stopped: bool = False
    """Whether R signalled an error."""
    is_from_script: bool = True
    """True in `audit`, and False in the R package."""

    def get_keywords(self, *names: str, **renamed: str) -> dict[str, Any]:
        """Select the arguments that are not NULL. `python_name="r.name"` selects one under another name."""
        pairs = {**{name: name for name in names}, **renamed}
        return {new: self.arguments[old] for new, old in pairs.items() if self.arguments.get(old) is not None}


def to_operand(fit: CapturedModel | PriorResult) -> PythonCall | PriorResult:
    """Convert the value of R's `capture_fit` to an argument or a receiver of a PythonCall."""
    return fit.to_python_call() if isinstance(fit, CapturedModel) else fit

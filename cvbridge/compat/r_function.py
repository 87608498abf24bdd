"""The extension point for R functions. docs/architecture.md shows how to add one."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.python_call import PythonCall, RandomSeed
from cvbridge.core.quantities import Quantity
from cvbridge.data.frame import Frame
from cvbridge.models.fit import Fit
from cvbridge.resampling.losses import Loss


class KnownRBug(NamedTuple):
    """A defect of the R function that this input triggers."""

    description: str
    workaround: str | None = None
    """How `build_task` avoids it. Without one, a mismatch is checked by `build_fallback_task` instead."""


@dataclass(frozen=True, eq=False)
class RTask:
    """A call of a function in the entry's adapter, which computes R's answer for `verify`."""

    function: str
    reference: str
    """What R runs, for the report, such as "boot::cv.glm"."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Sent by `bridge.encode`. A Python callable becomes an R function that calls it, and `Splits` become
    the plan that folds.R draws from."""
    random_seed: RandomSeed | None = None
    """R's stream is set to this for the task, and restored afterwards."""
    fit: Fit | None = None
    """If given, the first argument is this model as verification/models.R takes it, and the answer's `fit`,
    if it has one, is compared with it."""
    loss: Loss | None = None
    """If given with `fit`, the argument `loss`, as verification/losses.R takes it."""
    get_quantities: Callable[[Any, Answer], list[Quantity]] | None = None
    """Replaces the entry's `get_quantities` for this task's answer."""
    new_data: Frame | None = None
    """If given with `fit`, the argument `new`, with the columns that the model reads."""


class Verifier(ABC):
    """How `verify` checks one type of result. Subclass it directly if no R function returns that result."""

    package: ClassVar[str]
    """The R package that `build_task` needs."""
    result_type: ClassVar[type | None] = None
    adapter_name: ClassVar[str] = "adapter.R"

    @property
    def adapter_path(self) -> Path:
        return Path(inspect.getfile(type(self))).with_name(self.adapter_name)

    def accepts(self, result: object) -> bool:
        """Whether `verify(result)` uses this entry. Override it if several entries share a result type."""
        return self.result_type is not None and isinstance(result, self.result_type)

    def describe_result(self, result: Any) -> str:
        """Return the subject of the verification report."""
        return type(result).__name__

    def build_task(self, result: Any) -> RTask | None:
        """Return the task in which R runs its own function, or None if it cannot take the input."""
        return None

    def build_fallback_task(self, result: Any) -> RTask | None:
        """Return a task that computes the result from its definition, without `package`.

        It is used if `build_task` returns None, R lacks the package or stops, or a known bug explains a
        mismatch.
        """
        return None

    @abstractmethod
    def get_quantities(self, result: Any, answer: Answer) -> list[Quantity]:
        """Pair the values of `result` with those of R's `answer`."""

    def find_known_r_bugs(self, result: Any, call: CapturedCall | None) -> list[KnownRBug]:
        """List the bugs that this input triggers. `call` is None in `verify`."""
        return []

    def list_unchecked(self, result: Any) -> Sequence[str]:
        """List the parts of `result` that `get_quantities` leaves out."""
        return ()


class RFunction(Verifier):
    """An R function that cvbridge implements."""

    names: ClassVar[tuple[str, ...]]
    """Its names in the package's namespace, each a key of the adapter's `ADAPTERS`. For an S3 generic, list
    the methods."""
    resamples: ClassVar[bool] = True
    """If False, `audit` skips the calls that other packages make, and those that end in an error."""

    @abstractmethod
    def translate_call(self, call: CapturedCall) -> PythonCall:
        """Return the equivalent Python call. Raise InputError, naming the argument, if there is none."""

    @abstractmethod
    def get_figures(self, result: Any) -> Mapping[str, str]:
        """Map the names of the main quantities to their paths in `result`, such as ".delta[0]".

        `audit` prints these quantities, and the tests that it emits assert them. A path has only attributes
        and integer indices, and is empty for the result itself.
        """

    def get_call_quantities(self, result: Any, call: CapturedCall) -> list[Quantity]:
        """Pair `result` with the call's answer. Override it if a tolerance depends on the arguments."""
        assert call.answer is not None
        return self.get_quantities(result, call.answer)

    def build_corrected_task(self, call: CapturedCall) -> RTask | None:
        """Return a task that computes the answer to `call` without the known bugs.

        Override it if `verify` does not take the result, as with predictions.
        """
        return None

    def to_r_value(self, result: Any) -> Any:
        """Return what the R package receives, for a function that it exports."""
        raise NotImplementedError(f"The R package does not export {self.package}::{self.names[0]}.")

"""What the R package in r_package/ calls through reticulate. Its R/python.R is the other side."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from cvbridge import bridge
from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode
from cvbridge.bridge.wire import RObject
from cvbridge.compat.captured_call import CapturedCall
from cvbridge.compat.registry import load_r_function
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import CvbridgeError, CvbridgeWarning, RError
from cvbridge.interop.captured_arguments import CAPTURE_FILES, ArgumentDecoder
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

VERSION = version("cvbridge")
SOURCES = [str(Path(bridge.__file__).with_name("wire.R")), *CAPTURE_FILES]

type Callback = Callable[..., Any]


def _to_bytearrays(tree: Any) -> Any:
    """reticulate converts a bytearray to a raw vector, but not bytes."""
    return [_to_bytearrays(branch) for branch in tree] if isinstance(tree, list) else bytearray(tree)


def _pack_arrays(*arrays: Floats) -> list[bytearray]:
    return [bytearray(array.tobytes()) for array in arrays]


class _HostStream(RRandom):
    """R draws the indices itself, so they are right under any `RNGkind`."""

    def __init__(self, callback: Callback) -> None:
        super().__init__(0)
        self._callback = callback

    def draw_indices(self, n: int, size: int, replace: bool = False) -> Ints:
        return np.frombuffer(self._callback("sample", n, size, replace), np.int32).astype(np.int64) - 1


@dataclass(frozen=True, eq=False)
class _BatchedCost(Loss):
    """An R cost function, evaluated on many folds in each call to R."""

    callback: Any = None

    def evaluate(self, y: Floats, yhat: Floats) -> Any:
        costs = np.frombuffer(self.callback("batched_cost", *_pack_arrays(y, yhat)))
        return costs if yhat.ndim > 1 else costs[0]

    def evaluate_by_split(self, y: Floats, predictions: Floats, splits: Splits) -> Floats:
        return np.frombuffer(
            self.callback(
                "batched_cost", *_pack_arrays(y[splits.rows], predictions, splits.sizes.astype(float))
            )
        )


class Responder:
    """`host(request, ...)` is the R function that draws indices and calls the user's functions."""

    def __init__(self, host: Callback) -> None:
        self._host = host
        self._stream = _HostStream(self._call_host)
        self._decoder = ArgumentDecoder(self._apply_function)
        self._cost = _BatchedCost(
            "cost", "the cost", self._evaluate_cost, False, False, callback=self._call_host
        )

    def _call_host(self, *request: Any) -> Any:
        if (reply := self._host(*request)) is None:
            raise RError("A callback failed in R, which reports the error.")
        return reply

    def _apply_function(self, index: RObject, arguments: RObject) -> RObject:
        return RObject.from_tree(self._call_host("apply", decode(index), _to_bytearrays(arguments.to_tree())))

    def _evaluate_cost(self, y: Floats, yhat: Floats) -> Floats:
        return np.frombuffer(self._call_host("cost", *_pack_arrays(y, yhat)))

    def respond(self, qualified_name: str, packed_arguments: Any, cost_name: str | None) -> dict[str, Any]:
        """Return the `value` and `warnings` of a registered function, or its `error`.

        `cost_name` is the argument that takes the host's cost function, if it has one.
        """
        function = load_r_function(qualified_name)
        with warnings.catch_warnings(record=True, action="always", category=CvbridgeWarning) as caught:
            try:
                arguments = self._decoder.decode_arguments(RObject.from_tree(packed_arguments))
                if cost_name:
                    arguments[cost_name] = self._cost
                call = CapturedCall(qualified_name.partition("::")[2], arguments, is_from_script=False)
                value = function.to_r_value(function.translate_call(call).evaluate(self._stream))
            except CvbridgeError as error:
                return {"error": str(error)}
        return {
            "value": _to_bytearrays(encode(value).to_tree()),
            "warnings": [str(w.message) for w in caught],
        }

"""Pickling for objects that hold closures or users' lambdas."""

import io
from types import FunctionType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        try:
            return super().reducer_override(obj)
        except NameError, TypeError:
            if not isinstance(obj, FunctionType):
                raise
        # cloudpickle evaluates annotations, although some are valid only for a type checker.
        unannotated = FunctionType(
            obj.__code__, obj.__globals__, obj.__name__, obj.__defaults__, obj.__closure__, obj.__kwdefaults__
        )
        unannotated.__dict__.update(obj.__dict__)
        return super().reducer_override(unannotated)


class HoldsFunctions:
    """A mixin that serialises the instance's attributes with cloudpickle."""

    def __getstate__(self) -> bytes:
        _Pickler(state := io.BytesIO()).dump(self.__dict__)
        return state.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(cloudpickle.loads(state))

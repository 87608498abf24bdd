"""A splitter of rsample or modelr, for `verify` and `audit`."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import RFunction, RTask
from cvbridge.compat.rsample.api import InitialSplit
from cvbridge.compat.rsample.base_splitter import PackageSplitter
from cvbridge.core.quantities import Quantity
from cvbridge.core.tolerances import IDENTICAL
from cvbridge.data.frame import Frame
from cvbridge.resampling.splits import Splits

_COLUMN_PARAMETERS = ("group", "strata")
_TESTS, _FIRST_TRAIN = "test indices", "training indices of the first split"


class SplitterFunction(RFunction):
    """The base of an entry for one package. The module `api` has a function for each of `names`."""

    def __init__(self, api: ModuleType) -> None:
        self._api = api

    @property
    def adapter_path(self) -> Path:
        return Path(__file__).with_name(self.adapter_name)

    def accepts(self, result: object) -> bool:
        splits = result.splits if isinstance(result, InitialSplit) else result
        splitter = splits.splitter if isinstance(splits, Splits) else None
        return isinstance(splitter, PackageSplitter) and splitter.package == self.package

    def describe_result(self, result: Splits | InitialSplit) -> str:
        return f"the splits of {self.package}.{_get_splitter(result).function}"

    def translate_call(self, call: CapturedCall) -> PythonCall:
        parameters = inspect.signature(getattr(self._api, call.name)).parameters
        keywords = call.get_keywords(*(name for name in call.arguments if name != "data"))
        non_default = {name: value for name, value in keywords.items() if value != parameters[name].default}
        return PythonCall(f"{self.package}.{call.name}", (call.arguments["data"],), non_default, draws=True)

    def build_task(self, result: Splits | InitialSplit) -> RTask:
        splitter, state = _get_splitter(result), _get_splits(result).state
        assert state is not None
        values = {name: value for name, value in splitter.get_params().items() if value is not None}
        columns = {name: values[name] for name in _COLUMN_PARAMETERS if name in values}
        values |= {name: name for name in columns}
        columns["row"] = np.arange(splitter.row_count)
        arguments = {
            "package": self.package,
            "splitter": splitter.function,
            "data": Frame(columns, pd.RangeIndex(splitter.row_count), columns=columns),
            "values": values,
        }
        return RTask("run_splitter", f"{self.package}::{splitter.function}", arguments, state.random_seed)

    def get_quantities(self, result: Splits | InitialSplit, answer: Answer) -> list[Quantity]:
        splits = _get_splits(result)
        first, tests = (
            (result, result.test_indices) if isinstance(result, InitialSplit) else (splits[0], splits.rows)
        )
        quantities = [
            Quantity("folds", "test set sizes", splits.sizes, answer["test_sizes"]),
            Quantity("folds", _TESTS, tests, answer["tests"], IDENTICAL),
            Quantity("folds", _FIRST_TRAIN, first.train_indices, answer["first_train"], IDENTICAL),
        ]
        if answer["trains"] is not None:
            trains = np.concatenate([split.train_indices for split in splits])
            return [*quantities, Quantity("folds", "training indices", trains, answer["trains"], IDENTICAL)]
        are_complements = splits.trains is None or all(
            np.array_equal(train, np.setdiff1d(np.arange(splits.n), test)) for train, test in splits
        )
        return [*quantities, Quantity("folds", "training sets are complements", [are_complements], [True])]

    def get_figures(self, result: Splits | InitialSplit) -> Mapping[str, str]:
        if isinstance(result, InitialSplit):
            return {_TESTS: ".test_indices", _FIRST_TRAIN: ".train_indices"}
        return {_TESTS: ".rows", _FIRST_TRAIN: "[0].train_indices"}


def _get_splits(result: Splits | InitialSplit) -> Splits:
    return result.splits if isinstance(result, InitialSplit) else result


def _get_splitter(result: Splits | InitialSplit) -> PackageSplitter:
    splitter = _get_splits(result).splitter
    assert isinstance(splitter, PackageSplitter)
    return splitter

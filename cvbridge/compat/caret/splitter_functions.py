"""caret's splitters in `verify` and `audit`."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.caret.split_generation import SPLITTER_NAMES, CaretSplitter
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import RFunction, RTask
from cvbridge.core.quantities import Quantity
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom


def to_snake_case(r_name: str) -> str:
    return re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", r_name).replace(".", "_")


def to_python_keywords(r_arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {to_snake_case(name): value for name, value in r_arguments.items() if value is not None}


def get_split_quantities(splits: Splits, answer: Answer) -> list[Quantity]:
    """Pair `splits` with the value of the adapter's `build_resample_answer`."""
    quantities = [
        Quantity("folds", "test set sizes", splits.sizes, answer["test_sizes"]),
        Quantity("folds", "test indices", splits.rows, answer["test_indices"]),
    ]
    if answer["names"] is not None:
        quantities.append(Quantity("folds", "resample names", splits.names, answer["names"]))
    if answer["train_indices"] is not None:
        trains = np.concatenate([splits.get_train_indices(split) for split in range(len(splits))])
        quantities.append(Quantity("folds", "training indices", trains, answer["train_indices"]))
    return quantities


def get_stream_quantity(stream: RRandom, answer: Answer) -> Quantity:
    # R shows the word -2147483648 as NA.
    expected = np.nan_to_num(np.asarray(answer["stream"], dtype=float), nan=-(2.0**31))
    return Quantity("folds", "stream after the call", stream.random_seed, expected)


class SplitterFunction(RFunction):
    package = "caret"
    names = SPLITTER_NAMES

    def accepts(self, result: object) -> bool:
        return isinstance(result, Splits) and isinstance(result.splitter, CaretSplitter)

    def describe_result(self, result: Splits) -> str:
        return result.summary

    def translate_call(self, call: CapturedCall) -> PythonCall:
        keywords = to_python_keywords(call.arguments)
        y = keywords.pop("y")
        draws = call.name != "createTimeSlices"
        return PythonCall(f"caret.{to_snake_case(call.name)}", (y,), keywords, draws=draws)

    def get_figures(self, result: Splits) -> Mapping[str, str]:
        return {"test set sizes": ".sizes", "test indices": ".rows"}

    def build_task(self, result: Splits) -> RTask:
        splitter = result.splitter
        assert isinstance(splitter, CaretSplitter)
        assert result.state
        arguments = {
            "name": splitter.function,
            "y": splitter.y,
            "arguments": splitter.arguments,
            "collation": splitter.collation,
        }
        return RTask("run_splitter", f"caret::{splitter.function}", arguments, result.state.random_seed)

    def get_quantities(self, result: Splits, answer: Answer) -> list[Quantity]:
        quantities = get_split_quantities(result, answer)
        if "stream" in answer:
            assert isinstance(result.splitter, CaretSplitter)
            assert result.state
            stream = RRandom.from_random_seed(result.state.random_seed)
            result.splitter.draw_splits(rng=stream)
            quantities.append(get_stream_quantity(stream, answer))
        return quantities

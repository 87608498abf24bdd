"""Converting the arguments that capture/arguments.R describes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode
from cvbridge.bridge.wire import RObject
from cvbridge.compat.captured_call import CapturedModel, RClosure
from cvbridge.compat.python_call import PriorResult, PythonCall
from cvbridge.core.errors import InputError
from cvbridge.data.convert import convert_integral_to_int
from cvbridge.data.labels import as_symbol
from cvbridge.interop.r_models import DESCRIBE_FILES, Apply, read_model
from cvbridge.interop.r_values import decode_frame, decode_vector, get_list_items
from cvbridge.models.families import as_family

CAPTURE_FILES = [
    *DESCRIBE_FILES,
    *(str(Path(__file__).with_name("capture") / name) for name in ("closures.R", "arguments.R")),
]


@dataclass(frozen=True, eq=False)
class ArgumentDecoder:
    apply: Apply
    load_result: Callable[[str], PriorResult] | None = None

    def decode_arguments(self, arguments: RObject) -> dict[str, Any]:
        return {name: self.decode_argument(value) for name, value in get_list_items(arguments).items()}

    def decode_argument(self, value: RObject) -> Any:
        if "cvbridge_kind" not in value.attributes:
            if value.type != "list" or "class" in value.attributes:
                return convert_integral_to_int(decode(value))
            if "names" in value.attributes:
                return self.decode_arguments(value)
            return [self.decode_argument(item) for item in value.payload]
        fields = {name: item for name, item in get_list_items(value).items() if item.type != "NULL"}
        match decode(value.attributes["cvbridge_kind"]):
            case "model":
                return self._decode_model(value)
            case "frame":
                return decode_frame(fields["data"])
            case "closure":
                return self._decode_closure(fields)
            case _:
                assert self.load_result
                return self.load_result(decode(fields["identifier"]))

    def _decode_model(self, description: RObject) -> CapturedModel:
        described = read_model(description, self.apply)
        model = described.as_fitted()
        type_name, formula, described_parameters = model.spec
        parameters = {name: convert_integral_to_int(value) for name, value in described_parameters.items()}
        family = parameters.get("family", "poisson")
        if family != "negative.binomial" and parameters.get("link") == as_family(family).link:
            del parameters["link"]
        if family == "gaussian":
            del parameters["family"]
        code = " ".join(
            [
                formula,
                *(
                    parameters.get(name, "")
                    for name in ("weights", "offset", "subset", "etastart", "mustart")
                ),
            ]
        )
        env: dict[str, Any] = {k: v for k, v in model.values.items() if k in code or as_symbol(k) in code}
        env |= {name: RClosure(name, "", function) for name, function in model.functions.items()}
        if env:
            parameters["env"] = env
        return CapturedModel(
            type_name, formula, model.data, parameters, tuple(described.changed), model.unsplit
        )

    def _decode_closure(self, fields: Mapping[str, RObject]) -> RClosure:
        positions = decode(fields["passed"]).tolist() if "passed" in fields else None
        function = partial(_call_closure, self.apply, fields["closure"], positions)
        interpreted = _translate_expression(fields["interpreted"]) if "interpreted" in fields else None
        return RClosure(decode(fields["name"]), decode(fields["source"]), function, interpreted)


def _call_closure(apply: Apply, closure: RObject, positions: list[int] | None, *arguments: Any) -> Any:
    """A missing number comes back as NaN."""
    passed = arguments if positions is None else [arguments[position - 1] for position in positions]
    value = decode(apply(closure, RObject("list", [encode(argument) for argument in passed])))
    return float("nan") if value is None else value


def _translate_expression(description: RObject) -> PythonCall | None:
    fields = get_list_items(description)
    try:
        env = {name: decode_vector(value, name) for name, value in get_list_items(fields["values"]).items()}
    except InputError:
        return None
    return PythonCall(
        "r_cost", (decode(fields["expression"]), decode(fields["parameters"])), {"env": env} if env else {}
    )

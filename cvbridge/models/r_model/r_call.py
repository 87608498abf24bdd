"""The R call behind an `r_model`, and the session that evaluates it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cvbridge.bridge.encode import encode, encode_strings
from cvbridge.bridge.failures import RFailure, RMissing, RStopped
from cvbridge.bridge.session import Reply, RSession
from cvbridge.bridge.wire import RObject
from cvbridge.core.errors import DataError, FitError, FormulaError, suggest_name
from cvbridge.data.frame import Frame

_SESSION = RSession()
"""Separate from the sessions of `verify` and `eval_r`, whose options and random streams it must not share."""
_ADAPTER = Path(__file__).with_name("adapter.R")
_DISPATCH = "function(file, name, ...) get(name, load_definitions(file))(...)"
_PACKAGE_PREFIX = re.compile(r"([A-Za-z][A-Za-z0-9.]*)::")


class FormulaVariables(NamedTuple):
    """A formula as R's parser reads it."""

    response: str
    variables: list[str]
    predictors: list[str]
    transformed: list[str]
    """The variables inside calls other than term operators and smooths."""


@dataclass(frozen=True)
class RCall:
    """`fitter`, `formula` and `predictor` are R code. Every other field reaches R as data."""

    fitter: str
    formula: str
    predictor: str | None
    arguments: Mapping[str, RObject]
    env: Mapping[str, RObject]
    seed: int
    columns: Mapping[str, str]
    """The data's column for each of R's variable names."""
    predictors: tuple[str, ...]
    factors: tuple[str, ...]
    """The variables that become factors if they are text."""
    has_classes: bool
    description: str
    error_hint: str

    def to_request(self) -> dict[str, Any]:
        return {
            "fitter": self.fitter,
            "formula": self.formula,
            "predictor": self.predictor,
            "arguments": self.arguments,
            "env": self.env,
            "seed": self.seed,
            "factors": encode_strings(self.factors),
            "has_classes": self.has_classes,
            "packages": encode_strings(list_packages(self.fitter)),
        }

    def encode_columns(self, frame: Frame) -> RObject:
        """Encode the columns that the formula reads, under R's names for them."""
        return encode_frame({name: frame[column] for name, column in self.columns.items()}, frame.n)

    def run(self, function_name: str, *arguments: Any) -> Reply:
        """Call a function of adapter.R. An R error raises FitError, and a crash raises RStopped."""
        try:
            return _SESSION.run(_DISPATCH, _ADAPTER, function_name, self.to_request(), *arguments)
        except RStopped:
            raise
        except RFailure as error:
            raise FitError(f"{self.description}: {error}{self._get_hint(str(error))}") from None

    def _get_hint(self, message: str) -> str:
        if f"'{self.fitter}' not found" in message:
            return f'. Name the function with its package, as in "package::{self.fitter}".'
        return self.error_hint if "not found" in message else ""


def encode_frame(columns: dict[str, Any], row_count: int) -> RObject:
    return encode(Frame(columns, pd.RangeIndex(row_count), columns=columns))


def list_packages(code: str) -> list[str]:
    return list(dict.fromkeys(_PACKAGE_PREFIX.findall(code)))


def parse_in_r(formula: str, fitter: str, arguments: Mapping[str, RObject]) -> FormulaVariables:
    """Parse `formula` in R, and check that the packages that `fitter` names are installed."""
    packages = encode_strings(list_packages(fitter))
    try:
        answer = _SESSION.call(_DISPATCH, _ADAPTER, "describe_formula", formula, packages, arguments)
    except RStopped:
        raise
    except RFailure as error:
        raise FormulaError(f"The formula {formula!r} is invalid. {error}") from None
    if missing := answer["missing_packages"]:
        raise RMissing(
            f'R needs the package {missing[0]} for this model. In R, run install.packages("{missing[0]}").'
        )
    return FormulaVariables(*(answer[field] for field in FormulaVariables._fields))


def map_columns(variables: list[str], frame: Frame) -> dict[str, str]:
    """Find the column for each variable, in the frame's order. '.' brings in all the other columns."""
    columns = {name: column for name in variables if (column := frame.resolve(name, ignore_case=False))}
    if "." in variables:
        named = set(columns.values())
        columns |= {column: column for column in frame.names if column not in named}
    if not columns:
        raise DataError(f"The formula names no column of the data.{suggest_name(variables[0], frame.names)}")
    positions = {column: position for position, column in enumerate(frame.names)}
    return dict(sorted(columns.items(), key=lambda item: positions[item[1]]))

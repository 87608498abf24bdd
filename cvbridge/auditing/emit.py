"""Writing the replayed calls as a Python script, with a pytest file that asserts R's values."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cvbridge.auditing.code_generation import format_comment, format_literal, format_string, to_identifier
from cvbridge.auditing.data_store import DataStore
from cvbridge.auditing.findings import Finding
from cvbridge.auditing.port_files import PortFiles
from cvbridge.auditing.replay import Execution, ExpectedValue, Replay
from cvbridge.auditing.templates import Slot, TemplateWriter, fill_template

_MAX_INLINE_ITERATIONS = 12
_SCRIPT = '''"""The calls of an R script, as `cvbridge audit` captured them. R is not needed."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import cvbridge as cb

DATA = Path(__file__).with_name("{module}_data")
with np.load(DATA / "arrays.npz") as archive:
    ARRAYS = dict(archive)


def load_frame(table, columns, rows):
    """Read `columns` of a table. `rows` names an array of row indices, or is None for all rows."""
    frame = pd.read_parquet(DATA / f"{{table}}.parquet")[columns]
    return frame if rows is None else frame.iloc[ARRAYS[rows]].reset_index(drop=True)


def load_table(name):
    """Read a table of iterations that is too long to list in the code."""
    return json.loads((DATA / "iterations.json").read_text())[name]


def create_rng(seed):
    """Create R's random stream from an argument of set.seed, or from the name of a saved .Random.seed."""
    return cb.RRandom(seed) if isinstance(seed, int) else cb.RRandom.from_random_seed(ARRAYS[seed])
{functions}

# The arguments of each function in each iteration.
ITERATIONS = {{
{iterations}}}

if __name__ == "__main__":
    for function, iterations in ITERATIONS.items():
        print(function.__doc__)
        try:
            for arguments in iterations:
                print(function(**arguments), end="\\n\\n")
        except (NotImplementedError, cb.FormulaError) as error:
            print(f"NOT RUN: {{error}}", end="\\n\\n")
'''
_TESTS = '''"""R's values for each call in {module}.py. R is not needed."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

script = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("{module}.py"))))
ARRAYS = script.ARRAYS


def parametrize_iterations(function, expected):
    cases = zip(script.ITERATIONS[function], expected, strict=True)
    return pytest.mark.parametrize("arguments", [{{"call": call, **values}} for call, values in cases])


def assert_close(actual, expected, margin):
    actual, expected, margin = (np.ravel(np.asarray(x, float), "F") for x in (actual, expected, margin))
    assert actual.shape == expected.shape
    assert np.isclose(actual, expected, rtol=0, atol=margin, equal_nan=True).all(), (actual, expected)
{functions}'''


def _format_function(header: Iterable[str], body: Iterable[str]) -> str:
    return "\n\n" + "".join(f"{line}\n" for line in header) + "".join(f"    {line}\n" for line in body)


@dataclass
class _CallSite:
    """The iterations of one source line that share the same generated code."""

    name: str
    finding: Finding
    unported: list[str]
    call_slots: list[list[Slot]] = field(default_factory=list)
    test_slots: list[list[Slot]] = field(default_factory=list)


class Emitter:
    """Collects calls in memory. Only `write_files` touches the output directory."""

    def __init__(self, files: PortFiles) -> None:
        self._files = files
        self._store = DataStore()
        self._stubs: dict[tuple[str, str], str] = {}
        self._sites: dict[tuple[str, tuple[str, ...], tuple[str, ...]], _CallSite] = {}
        self._unchecked: dict[str, tuple[str, Finding]] = {}
        self._long_tables: dict[str, list[dict[str, Any]]] = {}
        self._names: set[str] = set()

    def _create_name(self, finding: Finding) -> str:
        location = finding.location
        stem = name = to_identifier(
            f"{location.function} line {next(iter(location.lines), 'unknown')}"
        ).lower()
        suffix = 1
        while name in self._names:
            suffix += 1
            name = f"{stem}_{suffix}"
        self._names.add(name)
        return name

    def add_call(self, replay: Replay) -> None:
        finding, execution = replay.finding, replay.execution
        if finding.status == "ignored":
            return
        if execution is None or not replay.expected_values:
            if finding.title not in self._unchecked:
                self._unchecked[finding.title] = self._create_name(finding), finding
            return
        call, test = TemplateWriter(self._store, self._stubs), TemplateWriter(self._store, self._stubs)
        assertions = [line for value in replay.expected_values for line in _write_assertion(test, value)]
        key = finding.title, _write_body(call, execution), tuple(assertions)
        if key not in self._sites:
            self._sites[key] = _CallSite(self._create_name(finding), finding, execution.closure_names)
        self._sites[key].call_slots.append(call.slots)
        self._sites[key].test_slots.append(test.slots)

    def _format_table(self, name: str, rows: list[dict[str, Any]], loader: str, indent: str) -> str:
        if len(rows) > _MAX_INLINE_ITERATIONS:
            self._long_tables[name] = rows
            return f'{loader}("{name}")'
        if len(rows) == 1 or not rows[0]:
            return format_literal(rows)
        return "[\n" + "".join(f"{indent}    {format_literal(row)},\n" for row in rows) + f"{indent}]"

    def _format_test(self, site: _CallSite, assertions: Iterable[str]) -> str:
        lines, rows = fill_template(assertions, site.test_slots)
        table = self._format_table(f"test_{site.name}", rows, "script.load_table", "")
        header = [
            f"@parametrize_iterations(script.{site.name}, {table})",
            f"def test_{site.name}(arguments):",
        ]
        if site.unported:
            reason = f"First port {', '.join(site.unported)} from R."
            header.insert(0, f"@pytest.mark.skip({format_string(reason)})")
        body = [
            format_string(site.finding.title),
            *format_comment(site.finding.explanation),
            *(f'{name} = arguments["{name}"]' for name in rows[0]),
            f'result = script.{site.name}(**arguments["call"])',
        ]
        return _format_function(header, [*body, *lines])

    def write_files(self) -> tuple[Path, ...]:
        """Write the script, the tests and the data directory, and return their paths."""
        functions, tables, tests = [], [], []
        for (name, source), stub in self._stubs.items():
            message = format_string(f"The R function {name} must be ported: see {stub}.")
            body = [*format_comment(source), f"raise NotImplementedError({message})"]
            functions.append(_format_function([f"def {stub}(*arguments, **keywords):"], body))
        for (title, template, assertions), site in self._sites.items():
            lines, rows = fill_template(template, site.call_slots)
            header = f"def {site.name}({', '.join(rows[0])}):"
            functions.append(_format_function([header], [format_string(title), *lines]))
            tables.append(f"    {site.name}: {self._format_table(site.name, rows, 'load_table', '    ')},\n")
            tests.append(self._format_test(site, assertions))
        for title, (name, finding) in self._unchecked.items():
            failure = f"pytest.fail({format_string(f'Not checked against R. {finding.explanation}')})"
            tests.append(_format_function([f"def test_{name}():"], [format_string(title), failure]))
        files, module = self._files, self._files.module_name
        script = _SCRIPT.format(module=module, functions="".join(functions), iterations="".join(tables))
        contents = {files.data_directory / name: content for name, content in self._store.serialize_files()}
        contents[files.data_directory / "iterations.json"] = json.dumps(self._long_tables, indent=1).encode()
        contents[files.script] = script.encode()
        contents[files.tests] = _TESTS.format(module=module, functions="".join(tests)).encode()
        files.write_all(contents)
        return files.paths


def _write_body(writer: TemplateWriter, execution: Execution) -> tuple[str, ...]:
    seed = execution.seed_before
    rng = None if seed is None else writer.assign_variable("rng", seed, writer.write_stream(seed))
    expression = writer.write_call(execution.call, rng)
    return (*writer.statements, f"return {expression}")


def _write_assertion(writer: TemplateWriter, expected: ExpectedValue) -> list[str]:
    def write_numbers(name: str, values: Any) -> str:
        return (
            writer.write_literal(name, values.item())
            if values.size == 1
            else writer.write_reference(name, values)
        )

    if expected.margin is None:
        labels = writer.write_literal(f"expected {expected.name}", expected.value.tolist())
        return [f"assert np.ravel(result{expected.path}, 'F').tolist() == {labels}"]
    value = write_numbers(f"expected {expected.name}", expected.value)
    return [
        f"assert_close(result{expected.path}, {value}, "
        f"{write_numbers(f'{expected.name} margin', expected.margin)})"
    ]

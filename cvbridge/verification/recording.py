"""Recording the values of one test's R calls in a file, and replaying them without R."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cvbridge.bridge.decode import decode
from cvbridge.bridge.encode import encode
from cvbridge.bridge.json_format import from_json_value, to_json_value
from cvbridge.core.errors import CvbridgeError, format_list
from cvbridge.files.output import write_atomically
from cvbridge.verification.evaluation import evaluate_code, get_loaded_versions

FORMAT_VERSION = 1
_FIX = "Run `pytest --r-record` with R installed, and commit the file."


class RecordingError(CvbridgeError):
    """A recording is missing, outdated or unreadable."""


def _hash_inputs(variables: Mapping[str, object]) -> dict[str, str]:
    """Hash each variable in the form in which R receives it."""
    return {
        name: hashlib.sha256(json.dumps(to_json_value(encode(value, name))).encode()).hexdigest()
        for name, value in sorted(variables.items())
    }


class Recorder:
    """Evaluates calls in live R, and rewrites `path` after each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._calls: list[dict[str, Any]] = []

    def evaluate(self, code: str, variables: Mapping[str, object], timeout: float | None) -> Any:
        reply = evaluate_code(code, variables, timeout)
        self._calls.append(
            {
                "code": code,
                "input_sha256": _hash_inputs(variables),
                "versions": get_loaded_versions(),
                "value": to_json_value(reply.raw),
            }
        )
        recording = {"format_version": FORMAT_VERSION, "calls": self._calls}
        text = json.dumps(recording, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(self._path) as temporary_path:
            # A byte that is not UTF-8 is a lone surrogate here, and its escape is valid JSON.
            temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return reply.value


class Replayer:
    """Returns the values in `path`, in order, if each call's code and inputs are those recorded."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._call_count = 0
        self._calls: list[dict[str, Any]] | None = None

    def evaluate(self, code: str, variables: Mapping[str, object], timeout: float | None) -> Any:
        input_hashes = _hash_inputs(variables)
        try:
            call = self._read_next_call()
            recorded_code, recorded_hashes = call["code"], dict(call["input_sha256"])
            value = decode(from_json_value(call["value"]))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RecordingError(f"The recording {self._path} is corrupt ({error!r}). {_FIX}") from None
        location = f"call {self._call_count} in {self._path}"
        if code != recorded_code:
            raise RecordingError(
                f"The code of {location} has changed from {recorded_code!r} to {code!r}. {_FIX}"
            )
        names = sorted(input_hashes.keys() | recorded_hashes.keys())
        if changed := [name for name in names if input_hashes.get(name) != recorded_hashes.get(name)]:
            raise RecordingError(f"The inputs of {location} have changed: {format_list(changed)}. {_FIX}")
        return value

    def _read_next_call(self) -> dict[str, Any]:
        if self._calls is None:
            if not self._path.is_file():
                raise RecordingError(f"There is no recording {self._path}. {_FIX}")
            recording = json.loads(self._path.read_bytes())
            if (version := recording["format_version"]) != FORMAT_VERSION:
                raise RecordingError(
                    f"The recording {self._path} has format_version {version!r}, and this cvbridge reads "
                    f"{FORMAT_VERSION}. Upgrade cvbridge, or record again. {_FIX}"
                )
            self._calls = recording["calls"]
        self._call_count += 1
        if self._call_count > len(self._calls):
            raise RecordingError(f"There is no recording of call {self._call_count} in {self._path}. {_FIX}")
        return self._calls[self._call_count - 1]

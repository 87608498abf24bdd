"""The three paths that `--emit` writes, and replacing them together."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from cvbridge.core.errors import InputError
from cvbridge.files.output import write_atomically

_GENERATED_DATA_FILE = r"(table|data|values)_\d+\.parquet|(values|random_seed|predictions)_\d+\.npy"


class PortFiles:
    def __init__(self, script: Path, output_directory: Path, overwrite: bool) -> None:
        self.module_name = re.sub(r"\W", "_", script.stem, flags=re.ASCII) + "_cv"
        self.script = output_directory / f"{self.module_name}.py"
        self.tests = output_directory / f"test_{self.module_name}.py"
        self.data_directory = output_directory / f"{self.module_name}_data"
        self._output_directory = output_directory
        self._overwrite = overwrite
        self._check_writable()

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.script, self.tests, self.data_directory

    def _check_writable(self) -> None:
        candidates = (self._output_directory, *self._output_directory.absolute().parents)
        nearest = next(path for path in candidates if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write in {str(nearest)!r}. Set emit to a writable directory.")
        existing = [path for path in self.paths if os.path.lexists(path)]
        if existing and not self._overwrite:
            raise InputError(
                f"{str(existing[0])!r} already exists. Choose another directory, or pass --overwrite."
            )

    def write_all(self, contents: Mapping[Path, bytes]) -> None:
        """Replace the files once all new ones are on disk, so that a failed write changes nothing."""
        self._check_writable()
        is_new = not self.data_directory.exists()
        self.data_directory.mkdir(parents=True, exist_ok=True)
        try:
            with ExitStack() as replacements:
                for path, content in contents.items():
                    temporary = replacements.enter_context(write_atomically(path, overwrite=self._overwrite))
                    with temporary.open("wb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
        except BaseException:
            if is_new and not any(self.data_directory.iterdir()):
                self.data_directory.rmdir()
            raise
        for path in self.data_directory.iterdir():
            if path not in contents and re.fullmatch(_GENERATED_DATA_FILE, path.name):
                path.unlink()

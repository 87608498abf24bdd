"""Conversion of other libraries' fits and frames. Each adapter module is imported on first use."""

from importlib import import_module
from typing import Any

_IMPORTERS = {"rpy2": "cvbridge.interop.rpy2_objects", "statsmodels": "cvbridge.interop.statsmodels_fits"}
_EXPORTERS = {"statsmodels": "cvbridge.interop.statsmodels_results"}


def load_exporter(library: str) -> Any:
    """Import the module that converts cvbridge's fits to those of `library`."""
    return import_module(_EXPORTERS[library])


def convert_foreign_object(value: Any) -> Any:
    """Convert an rpy2 or statsmodels object to its cvbridge type. Return other objects unchanged."""
    library = type(value).__module__.partition(".")[0]
    return import_module(_IMPORTERS[library]).convert_object(value) if library in _IMPORTERS else value

"""Formats that store column types: Parquet, Feather, Stata, SPSS and SAS."""

import io

import pandas as pd
import pyarrow as pa

from cvbridge.data.convert import is_polars_enum
from cvbridge.files.options import ReadOptions


def read_arrow(data: bytes, options: ReadOptions, suffix: str) -> pd.DataFrame:
    from pyarrow import feather, parquet

    table = (parquet if suffix in (".parquet", ".pq") else feather).read_table(pa.BufferReader(data))
    frame: pd.DataFrame = table.to_pandas()
    # polars marks an Enum as ordered, and a Categorical declares no level order.
    for field in table.schema:
        if is_polars_enum(field):
            frame[field.name] = frame[field.name].cat.as_unordered()
        elif any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ()):
            frame[field.name] = frame[field.name].astype("str")
    return frame


def read_labelled(data: bytes, options: ReadOptions, suffix: str) -> pd.DataFrame:
    """Read a Stata, SPSS or SAS file. A column in which every value has a label becomes a factor."""
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{suffix.removeprefix('.')}")
    stored, metadata = reader(io.BytesIO(data), encoding=options.encoding)
    # These formats store missing text as an empty string.
    frame: pd.DataFrame = stored.replace("", None)
    for name, labels in metadata.variable_value_labels.items():
        codes = sorted(frame[name].dropna().unique())
        if set(codes) <= labels.keys():
            frame[name] = pd.Categorical(frame[name].map(labels), list(dict.fromkeys(map(labels.get, codes))))
    return frame

"""`read_table`: argument validation, file access and dispatch on the file extension."""

import bz2
import gzip
import io
import lzma
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from cvbridge.core.arguments import validate_choice, validate_integer
from cvbridge.core.errors import CvbridgeError, DataError, InputError, format_list, suggest_name
from cvbridge.files.delimited import read_delimited
from cvbridge.files.options import ReadOptions
from cvbridge.files.r_objects import read_r_data
from cvbridge.files.spreadsheets import read_spreadsheet
from cvbridge.files.typed_formats import read_arrow, read_labelled
from cvbridge.limits import check_memory

_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls"), ("an Excel workbook", read_spreadsheet)),
    ".ods": ("an OpenDocument spreadsheet", read_spreadsheet),
    **dict.fromkeys((".rds", ".rdata", ".rda"), ("a file of R data frames", read_r_data)),
    **dict.fromkeys((".parquet", ".pq"), ("a Parquet file", read_arrow)),
    **dict.fromkeys((".feather", ".arrow"), ("a Feather file", read_arrow)),
    ".dta": ("a Stata file", read_labelled),
    ".sav": ("an SPSS file", read_labelled),
    ".sas7bdat": ("a SAS file", read_labelled),
}
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNSUPPORTED_FORMATS = {
    ".numbers": "Save it as .xlsx or .csv.",
    **dict.fromkeys((".zip", ".7z", ".tar", ".tgz"), "Extract it first."),
}
_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "": " "}
_ROW_NAME_HEADERS = ("row.names", "row_names", "rownames", "Unnamed: 0")
_CHUNK_BYTES = 1 << 24


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    na_strings: str | Sequence[str] = "NA",
    row_names: str | int | bool | None = None,
    table: str | None = None,
) -> pd.DataFrame:
    """Read a table from a file, with the column types that R would give it.

    The R equivalents are `read.table`, `read.csv`, `read.csv2`, `readRDS` and `load`.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for delimited text on standard input. The extension selects the format: Excel,
        OpenDocument, Parquet, Feather, R, Stata, SPSS or SAS. Any other file is delimited text.
    sep : str, optional
        The cell separator: one character, "tab", or "space" for any run of spaces and tabs. Detected by
        default.
    decimal : one of {".", ","}, optional
        The decimal mark. Detected by default.
    thousands : one of {",", ".", " ", "'"}, optional
        The thousands separator. Detected by default.
    encoding : str, optional
        The text encoding. The default is UTF-8, or the encoding that the file declares.
    skip : int, optional
        The number of lines above the column names. Detected by default.
    header : bool, optional
        Whether the file has column names. If False, the columns are named V1, V2 and so on. By default,
        a first row that looks like data is an error.
    na_strings : str or sequence of str, default "NA"
        The cells that are missing values. Empty cells and spreadsheet errors are always missing.
    row_names : str, int or bool, optional
        The name or one-based number of the column of row names, or False for none. By default, it is the
        first column if that is unnamed or has a name such as "row.names".
    table : str, optional
        The sheet, or the data frame in an R file. Required if there are several.

    Returns
    -------
    pandas.DataFrame
        The table. Its index contains the row names, or the row numbers from 1.

    Raises
    ------
    DataError
        If the file is missing, malformed or ambiguous. The message names the option that resolves it.
    InputError
        If an argument is invalid.
    LimitError
        If the table does not fit in memory.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import cvbridge as cb
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "cars.csv")
    ...     _ = path.write_text("mpg;horsepower\\n18,5;130\\n25;?\\n")
    ...     cb.read_table(path, na_strings="?")
        mpg  horsepower
    1  18.5       130.0
    2  25.0         NaN
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file path or '-', not a {type(path).__name__}.")
    if not isinstance(header, bool | None):
        raise InputError(f"header must be True or False, not {header!r}.")
    if not isinstance(row_names, str | bool | None):
        row_names = validate_integer(row_names, "row_names", 1)
    options = ReadOptions(
        sep=None if sep is None else _validate_separator(sep),
        decimal=_validate_decimal(decimal, thousands),
        thousands=thousands,
        encoding=encoding,
        skip=None if skip is None else validate_integer(skip, "skip"),
        header=header,
        na_strings=_validate_na_strings(na_strings),
        table=table,
    )
    file = None if path == "-" else Path(os.path.expanduser(path))
    try:
        frame = _read_frame(file, options)
        if frame.empty:
            raise DataError("It has no rows of data. Check that it is complete.")
        return _set_row_names(frame, row_names)
    except DataError as error:
        source = "standard input" if file is None else repr(os.fspath(path))
        raise DataError(f"Cannot read {source}. {error}") from error.__cause__


def _validate_separator(sep: object) -> str:
    character = _SEPARATOR_ALIASES.get(sep, sep) if isinstance(sep, str) else ""
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(f"sep must be one character such as ',' or ';', or 'tab' or 'space', not {sep!r}.")
    return character


def _validate_decimal(decimal: str | None, thousands: str | None) -> str | None:
    """Return the decimal mark that `decimal` gives or `thousands` implies."""
    if thousands is not None and validate_choice(thousands, "thousands", (",", ".", " ", "'")) == decimal:
        raise InputError(f"thousands must differ from decimal, but both are {decimal!r}.")
    if decimal is None:
        return {",": ".", ".": ","}.get(thousands or "")
    return validate_choice(decimal, "decimal", (".", ","))


def _validate_na_strings(na_strings: object) -> tuple[str, ...]:
    strings = [na_strings] if isinstance(na_strings, str) else na_strings
    if not isinstance(strings, Sequence) or not all(isinstance(string, str) for string in strings):
        raise InputError(f"na_strings must be a string or a list of strings, not {na_strings!r}.")
    return tuple(string.strip() for string in strings)


def _set_row_names(frame: pd.DataFrame, row_names: str | int | None) -> pd.DataFrame:
    """Move the column that `row_names` selects to the index, or number the rows from 1."""
    names = frame.columns.tolist()
    if row_names is None:
        row_names = names[0] == "" or (names[0] in _ROW_NAME_HEADERS and frame.iloc[:, 0].is_unique)
    elif row_names is not False:
        if isinstance(row_names, str) and row_names in names:
            row_names = names.index(row_names) + 1
        if isinstance(row_names, str) or row_names > len(names):
            raise DataError(f"row_names={row_names!r} is not one of its columns: {format_list(names)}.")
        labels = frame.iloc[:, row_names - 1]
        if invalid := labels[labels.duplicated() | labels.isna()].tolist():
            raise DataError(
                f"The row_names column {labels.name!r} has the repeated or missing value {invalid[0]!r}."
            )
    if row_names:
        index = pd.Index(frame.iloc[:, row_names - 1].array, name=names[row_names - 1] or None)
        frame = frame.iloc[:, [j for j in range(len(names)) if j != row_names - 1]].set_axis(index)
    if frame.index.name is None and frame.index.identical(pd.RangeIndex(len(frame))):
        frame.index = pd.RangeIndex(1, len(frame) + 1)
    # X is the name that `read.csv` gives to an unnamed column.
    return frame.rename(columns={"": "X"}) if "" in frame.columns else frame


def _read_frame(file: Path | None, options: ReadOptions) -> pd.DataFrame:
    suffixes = [suffix.lower() for suffix in file.suffixes] if file else []
    opener = _DECOMPRESSORS[suffixes.pop()] if suffixes and suffixes[-1] in _DECOMPRESSORS else open
    suffix = suffixes[-1] if suffixes else ""
    if suffix in _UNSUPPORTED_FORMATS:
        raise DataError(f"cvbridge does not read {suffix} files. {_UNSUPPORTED_FORMATS[suffix]}")
    data = _read_bytes(file, opener)
    if suffix not in _READERS:
        return read_delimited(data, options)
    description, reader = _READERS[suffix]
    if reader is not read_spreadsheet and (options.header is False or options.na_strings != ("NA",)):
        raise DataError(f"header and na_strings apply to text and spreadsheets, not to {description}.")
    with _translate_errors(description):
        return reader(data, options, suffix)


def _read_bytes(file: Path | None, opener: Callable[..., Any]) -> bytes:
    if file and os.path.isdir(file):
        raise DataError("It is a directory. Pass the path of a file.")
    if file and not os.path.exists(file):
        is_listable = os.path.isdir(file.parent) and os.access(file.parent, os.R_OK)
        suggestion = suggest_name(file.name, os.listdir(file.parent)) if is_listable else ""
        raise DataError(f"There is no such file.{suggestion or ' Check the path.'}")
    contents = io.BytesIO()
    with (
        _translate_errors("a complete file"),
        opener(file, "rb") if file else nullcontext(sys.stdin.buffer) as stream,
    ):
        # Read in chunks, because a small compressed file can expand beyond the available memory.
        while contents.write(stream.read(_CHUNK_BYTES)):
            check_memory(contents.tell() / 8, "Reading the file", "Keep fewer rows or columns.")
    return contents.getvalue()


@contextmanager
def _translate_errors(description: str) -> Iterator[None]:
    """Raise DataError for a library's exception, which can have any class if the file is corrupt."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except CvbridgeError:
        raise
    except PermissionError as error:
        raise DataError(
            "Permission is denied. Make it readable, or close the program that locks it."
        ) from error
    except Exception as error:
        raise DataError(
            f"It does not open as {description} ({str(error)[:200] or type(error).__name__}). "
            "Check that its extension matches its format, or save it again."
        ) from error

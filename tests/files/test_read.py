import bz2
import datetime
import gzip
import io
import lzma
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest

from cvbridge import DataError, InputError, LimitError, lm, read_table

TEXT = b"x,g\n1.5,a\n2,b\n"
EXPECTED = pd.DataFrame({"x": [1.5, 2], "g": ["a", "b"]}, index=[1, 2])
ROWS = [["x", "g"], [1.5, "a"], [2, "b"]]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_text(tmp_path, suffix, module):
    path = tmp_path / f"d.csv.{suffix}"
    path.write_bytes(module.compress(TEXT))
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)


def test_decompression_beyond_memory_raises(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1e6))
    path = tmp_path / "d.csv.gz"
    path.write_bytes(gzip.compress(b"1,2\n" * 10_000_000, 1))
    with pytest.raises(LimitError, match="Reading the file"):
        read_table(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT)))
    pd.testing.assert_frame_equal(read_table("-"), EXPECTED)
    with pytest.raises(DataError, match="Cannot read standard input"):
        read_table("-")


def test_parquet_keeps_levels_and_row_names(tmp_path):
    frame = EXPECTED.assign(g=pd.Categorical(["a", "b"], ["b", "a"], ordered=True))
    frame.to_parquet(tmp_path / "d.parquet", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "d.parquet"), frame)
    frame.set_axis(["p", "q"]).to_parquet(tmp_path / "d.parquet")
    assert read_table(tmp_path / "d.parquet").index.tolist() == ["p", "q"]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Sales"], [], ROWS[0], ROWS[1], [], ROWS[2]],
        [[], *([None, *row] for row in ROWS)],
        [[None, "x", "g"], [1, "1.5", "a "], [2, 2, "b"]],
    ],
)
def test_sheet_equals_csv_export(tmp_path, rows):
    path = write_workbook(tmp_path / "d.xlsx", data=rows, hidden=[["note"]])
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)


def test_excel_logicals_and_dates(tmp_path):
    rows = [["ok", "day"], [True, datetime.date(2024, 1, 2)], [False, None]]
    frame = read_table(write_workbook(tmp_path / "d.xlsx", data=rows))
    assert frame["ok"].tolist() == [True, False]
    assert frame["day"].tolist() == [datetime.date(2024, 1, 2), pd.NA]


def test_excel_times_and_durations(tmp_path):
    noon = datetime.datetime(2024, 1, 2, 12)
    rows = [["time", "duration", "stamp"], [datetime.time(8, 30), datetime.timedelta(hours=30), noon]]
    frame = read_table(write_workbook(tmp_path / "d.xlsx", data=rows))
    assert frame.iloc[0].tolist() == [30_600, 108_000, noon]


def test_excel_numbers_ignore_text_format_options(tmp_path):
    path = write_workbook(tmp_path / "d.xlsx", data=[["x"], [1.234], ["1.234"]])
    assert read_table(path, thousands=".")["x"].tolist() == [1.234, 1234]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS, ["=A2*2", "c"]], "Cell A4 has a formula with no saved value"),
        ([["day"], *[[datetime.date(2024, 1, 2)]] * 2, ["3 Jan"]], "'3 Jan' is not stored as one"),
    ],
)
def test_invalid_excel_cell_is_named(tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        read_table(write_workbook(tmp_path / "d.xlsx", data=rows))


def test_merged_cells_are_allowed_only_above_header(tmp_path):
    path = write_workbook(tmp_path / "d.xlsx", data=[["Title"], *ROWS])
    workbook = openpyxl.load_workbook(path)
    workbook["data"].merge_cells("A1:B1")
    workbook.save(path)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    workbook["data"].merge_cells("B3:B4")
    workbook.save(path)
    with pytest.raises(DataError, match="B3:B4 are merged"):
        read_table(path)


@pytest.mark.parametrize(("suffix", "method"), [("parquet", "write_parquet"), ("feather", "write_ipc")])
def test_polars_categories_equal_direct_conversion(tmp_path, suffix, method):
    import polars

    labels = ["c", "a", "b"] * 2
    frame = polars.DataFrame(
        {"enum": labels, "category": labels, "y": [1.0, 4, 2, 3, 9, 5]},
        {"enum": polars.Enum(["b", "c", "a"]), "category": polars.Categorical, "y": polars.Float64},
    )
    getattr(frame, method)(tmp_path / f"d.{suffix}")
    for formula in ("y ~ enum", "y ~ category"):
        actual = lm(formula, read_table(tmp_path / f"d.{suffix}"))
        pd.testing.assert_series_equal(actual.coef, lm(formula, frame).coef)


def test_value_labels_make_factor_only_if_complete(tmp_path):
    import pyreadstat

    labels = {"size": {1: "small", 2: "large"}, "age": {99: "or older"}}
    frame = pd.DataFrame({"size": [2.0, 1], "age": [30.0, 99]})
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    actual = read_table(tmp_path / "d.sav")
    assert actual.to_dict("list") == {"size": ["large", "small"], "age": [30, 99]}
    assert actual["size"].cat.categories.tolist() == ["small", "large"]


def test_options_for_typed_format(tmp_path):
    EXPECTED.to_parquet(tmp_path / "d.parquet", index=False)
    assert read_table(tmp_path / "d.parquet", row_names="g")["x"].to_dict() == {"a": 1.5, "b": 2}
    with pytest.raises(DataError, match="na_strings apply to text"):
        read_table(tmp_path / "d.parquet", na_strings="2")


def test_multiple_sheets_require_table(tmp_path):
    path = write_workbook(tmp_path / "d.xlsx", notes=[["hello"]], data=[["a", "b"], *ROWS])
    with pytest.raises(DataError, match=r"'notes', 'data'.*--table"):
        read_table(path)
    pd.testing.assert_frame_equal(read_table(path, table="data", skip=1), EXPECTED)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("d.xlsx", "does not open as an Excel workbook"),
        ("d.parquet", "does not open as a Parquet file"),
        ("d.rds", "does not open as a file of R data frames"),
        ("d.csv.gz", "does not open as a complete file"),
        ("d.numbers", "Save it as .xlsx"),
        ("d.csv.zip", "Extract it"),
    ],
)
def test_wrong_extension_raises(tmp_path, name, message):
    (tmp_path / name).write_bytes(TEXT)
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / name)


def test_invalid_paths(tmp_path):
    (tmp_path / "auto.csv").write_bytes(TEXT)
    with pytest.raises(DataError, match=r"no such file. Did you mean 'auto.csv'"):
        read_table(tmp_path / "atuo.csv")
    with pytest.raises(DataError, match="no such file"):
        read_table(tmp_path / "absent" / "auto.csv")
    with pytest.raises(DataError, match="directory"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="not a DataFrame"):
        read_table(EXPECTED)

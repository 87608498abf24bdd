import csv
import os
import stat

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cvbridge import DataError, InputError, LimitError, read_table
from cvbridge.files.output import write_atomically
from cvbridge.files.write import write_table

FORMULA_LIKE = pd.DataFrame(
    {"=head": ["=1+1", " @a", "-1"], "y": [-1.5, -2, 3]}, index=["+row", "-b", "#N/A"]
)


def test_failed_write_preserves_existing_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def write_and_raise(error):
        with write_atomically(path) as temporary:
            temporary.write_text("half")
            raise error

    with pytest.raises(KeyboardInterrupt):
        write_and_raise(KeyboardInterrupt())
    with pytest.raises(InputError, match=r"out\.csv'\. No space left"):
        write_and_raise(OSError(28, "No space left on device"))
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_permissions_and_links(tmp_path):
    default, path, link = tmp_path / "default", tmp_path / "out", tmp_path / "link.png"
    default.touch()
    with write_atomically(path) as temporary:
        temporary.write_text("first")
    assert path.stat().st_mode == default.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    with write_atomically(link) as temporary:
        assert temporary.suffix == ".png"
        temporary.write_text("second")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("second", 0o600)


def test_overwrite_false_detects_concurrent_creation(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(InputError, match="already exists"), write_atomically(path, overwrite=False):
        path.write_text("concurrent")
    assert path.read_text() == "concurrent"


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent/out.csv", "does not exist"), ("directory.csv", "is a directory"), ("out.doc", r"'\.xlsx'")],
)
def test_invalid_output_paths(tmp_path, name, message):
    (tmp_path / "directory.csv").mkdir()
    with pytest.raises(InputError, match=message):
        write_table(FORMULA_LIKE, tmp_path / name)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_table_round_trips(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "y": [0.1 + 0.2, -1e-300 / 3, np.nan, -np.inf],
            "fold": [1, 2, -3, 4],
            "g": ['a,"b"', "c\td", None, "é"],
            "ok": pd.array([True, None, False, True]),
        },
        index=[4, 9, 2, 1],
    )
    write_table(frame, tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"out{suffix}"), frame, check_exact=True)


def test_text_is_not_a_formula_in_csv(tmp_path):
    write_table(FORMULA_LIKE.astype({"=head": "category"}).rename_axis("@id"), tmp_path / "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["'@id", "'=head", "y"],
        ["'+row", "'=1+1", "-1.5"],
        ["'-b", "' @a", "-2.0"],
        ["#N/A", "-1", "3.0"],
    ]


def test_text_is_not_a_formula_in_excel(tmp_path):
    write_table(FORMULA_LIKE.rename_axis("@id"), tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active)
    assert ["".join(cell.data_type for cell in row) for row in rows] == ["sss", "ssn", "ssn", "ssn"]
    assert [cell.value for cell in rows[1]] == ["+row", "=1+1", -1.5]


def test_unsupported_content_raises(tmp_path):
    with pytest.raises(DataError, match="control character"):
        write_table(pd.DataFrame({"g": ["a\x01"]}), tmp_path / "out.xlsx")
    with pytest.raises(LimitError, match="rows for an Excel sheet"):
        write_table(pd.DataFrame(index=range(2**20)), tmp_path / "out.xlsx")
    with pytest.raises(DataError, match="Parquet cannot store"):
        write_table(pd.DataFrame({"g": ["a", 1]}), tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())

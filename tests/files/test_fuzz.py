import csv
import gzip
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvbridge import CvbridgeError, read_table
from cvbridge.files.write import write_table

FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)
CELLS = st.sampled_from(
    [
        "",
        " ",
        "x",
        "é y",
        "1",
        "-2.5",
        "3,5",
        "1.234",
        "1,234",
        "NA",
        "T",
        "Total",
        "$5",
        "(5%)",
        "1e999",
        '"',
        '"a"',
        ' "b," ',
    ]
)
SEPARATORS = st.sampled_from(",;\t |")
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "sep": SEPARATORS,
        "decimal": st.sampled_from(".,"),
        "header": st.booleans(),
        "thousands": st.sampled_from(".,"),
        "row_names": st.sampled_from([False, 1, "b"]),
        "skip": st.integers(0, 3),
        "encoding": st.sampled_from(["latin-1", "utf-16", "utf-7"]),
    },
)


@st.composite
def generate_tables(draw):
    width, sep = draw(st.integers(1, 4)), draw(SEPARATORS)
    row = st.lists(CELLS, min_size=width, max_size=width)
    rows = draw(st.lists(st.one_of(row, row, row, st.lists(CELLS, max_size=5)), max_size=6))
    header = draw(st.sampled_from([[], [list("abcd"[:width])]]))
    return "\n".join(map(sep.join, header + rows)).encode()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def try_read(path, data, **options):
    path.write_bytes(data)
    try:
        return read_table(path, **options)
    except CvbridgeError as error:
        return str(error)


@FUZZ
@given(generate_tables() | st.binary(max_size=40), OPTIONS)
def test_arrow_and_csv_parsers_agree(directory, data, options):
    actual = try_read(directory / "d.csv", data, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cvbridge.files.delimited._parse_with_arrow", lambda *_: None)
        expected = try_read(directory / "d.csv", data, **options)
    if isinstance(actual, str):
        assert actual == expected
    else:
        pd.testing.assert_frame_equal(actual, expected)


@FUZZ
@given(
    st.lists(st.tuples(st.floats(allow_nan=False), st.text('ab ,;"\n\t|').map("a{}b".format)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_well_formed_file_round_trips(directory, rows, sep):
    text = io.StringIO()
    csv.writer(text, delimiter=sep).writerows([("x", "g"), *rows])
    frame = try_read(directory / "d.csv", text.getvalue().encode(), decimal=".")
    assert list(frame.itertuples(index=False, name=None)) == rows


@pytest.fixture(scope="module", params=[".rds", ".xlsx", ".parquet"])
def valid_file(request, directory):
    path, source = directory / f"d{request.param}", Path(__file__).parent / "data" / "kinds.rds"
    if request.param == ".rds":
        return path, gzip.decompress(source.read_bytes())
    write_table(read_table(source), path)
    return path, path.read_bytes()


@settings(FUZZ, max_examples=50)
@given(st.floats(0, 1), st.binary(max_size=3))
def test_corrupt_file_returns_frame_or_raises_cvbridge_error(valid_file, fraction, patch):
    path, data = valid_file
    offset = int(fraction * len(data))
    assert isinstance(try_read(path, data[:offset] + patch + data[offset + 1 :]), str | pd.DataFrame)

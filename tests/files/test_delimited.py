import numpy as np
import pandas as pd
import pytest

from cvbridge import DataError, InputError, read_table
from cvbridge.data.frame import as_frame
from cvbridge.data.non_numeric_detection import find_non_numeric_row

CLEAN = "x,sale price,g,ok\n1,2.5,a,TRUE\n2,NA,None,FALSE\n3,-0.125,café,NA\n"
EXPECTED = pd.DataFrame(
    {
        "x": [1, 2, 3],
        "sale price": [2.5, np.nan, -0.125],
        "g": ["a", "None", "café"],
        "ok": pd.array([True, False, None]),
    },
    index=[1, 2, 3],
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
WRITE_TABLE = '"x" "sale price" "g" "ok"\n"1" 1 2.5 "a" TRUE\n"2" 2 NA "None" FALSE\n"3" 3 -0.125 "café" NA\n'


def replace_separator(sep):
    return WRITE_TABLE.replace(" ", sep).replace(f"sale{sep}price", "sale price")


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces around quotes": '"",' + replace_separator(" , "),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "Sales in 2024\n" + CLEAN,
    "title a cell short": "Sales, by shop, 2024\n" + CLEAN,
    "padded titles": "Sales,,,\nExported:,2024,,\n,,,\n" + CLEAN,
    "title over decimal commas": "Sales, 2024\n\n" + EUROPEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n"),
    "empty cells": CLEAN.replace("NA", ""),
    "empty margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("ok,", "ok"),
    "separator after the header": CLEAN.replace("ok", "ok,"),
    "T and F": CLEAN.replace("TRUE", "T").replace("FALSE", "F"),
    "write.csv": '"",' + replace_separator(","),
    "write.csv2": '"";' + replace_separator(";").replace(".", ","),
    "write.table": WRITE_TABLE,
    "write.table with a title": "Sales\n" + replace_separator(","),
    "write.table with decimal commas": WRITE_TABLE.replace(".", ","),
    "write.table with bare tabs": replace_separator("\t").replace('"', ""),
    "aligned": WRITE_TABLE.replace('" ', '"   ').replace("\n", " \n  "),
    "spaces and tabs": WRITE_TABLE.replace('" ', '"\t ').replace("3 -", "3\t-"),
    "mixed logical spellings": CLEAN.replace("TRUE", "true"),
    "spreadsheet errors": CLEAN.replace("2,NA", "2,#DIV/0!").replace("NA", "#N/A"),
    "Unicode minus": CLEAN.replace("-", "\u2212"),
    "to_csv": EXPECTED.to_csv().replace("True", "TRUE").replace("False", "FALSE"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_equals_clean_file(read, name):
    pd.testing.assert_frame_equal(read(VARIANTS[name]), EXPECTED)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("x\n1,5\n2,5\n3\n", {"x": [1.5, 2.5, 3]}),
        ("\nx,y\n1,5\n", {"x": [1], "y": [5]}),
        ("Title\nx,y\n1,2\n", {"x": [1], "y": [2]}),
        ("a,b\nn/a,null\nNone,N/A\n", {"a": ["n/a", "None"], "b": ["null", "N/A"]}),
        ("a,b\ntrue,1\nFalse,2\n", {"a": ["true", "False"], "b": [1, 2]}),
        ('a,b\n"1",Inf\n+2,-1e3\n', {"a": [1, 2], "b": [np.inf, -1000]}),
        ('a,b\n"one\ntwo",1\n"say ""hi"", 5",2\n', {"a": ["one\ntwo", 'say "hi", 5'], "b": [1, 2]}),
        ('size,n\n5" disk,1\n3" disk,2\n', {"size": ['5" disk', '3" disk'], "n": [1, 2]}),
        ("id,tags\n1,a;b\n2,c;d\n", {"id": [1, 2], "tags": ["a;b", "c;d"]}),
        ("x;y\n1,5;2\n2,5;3\n", {"x": [1.5, 2.5], "y": [2, 3]}),
        ("x;y\n1,234;0,5\n", {"x": [1.234], "y": [0.5]}),
        ("x;y\n1.234;0.5\n", {"x": [1.234], "y": [0.5]}),
        ("x\ty\n1,234\t0.5\n", {"x": [1234], "y": [0.5]}),
        ("land,2019,2020\na,1,2\n", {"land": ["a"], "2019": [1], "2020": [2]}),
        ("x,y\n1,1\n2,2\n3,3\n", {"x": [1, 2, 3], "y": [1, 2, 3]}),
        ("g,n\na,1\nb,1\na,1\nb,3\n", {"g": ["a", "b", "a", "b"], "n": [1, 1, 1, 3]}),
        ("sample,900,fat\na,0.1,5\n", {"sample": ["a"], "900": [0.1], "fat": [5]}),
        ("site name\tx\nplot 1\t2\nplot 2\t3\n", {"site name": ["plot 1", "plot 2"], "x": [2, 3]}),
        ('x,g\n"$1,250.50",a\n-$3,a\n($2.25),a\n', {"x": [1250.5, -3, -2.25], "g": ["a"] * 3}),
        ("x;y\n1.250,5 €;7 %\n3 €;0,7 %\n", {"x": [1250.5, 3], "y": [0.07, 0.007]}),
        ("x;y\n1\u00a0250;1'000\n3;2\n", {"x": [1250, 3], "y": [1000, 2]}),
        ('x,y\n"1,234,567",1\n"1,234",2\n', {"x": [1234567, 1234], "y": [1, 2]}),
        ("x,y\n$1,1%\n€2,2\n", {"x": ["$1", "€2"], "y": ["1%", "2"]}),
        ("g,n\na,1\nb,5\nTotal,3\n", {"g": ["a", "b", "Total"], "n": [1, 5, 3]}),
        ("g,n\na,1\nb,5\nc,3\nd,3\n", {"g": list("abcd"), "n": [1, 5, 3, 3]}),
        ("x,y\n1,2\n5,9\n3,4\n3,5\n", {"x": [1, 5, 3, 3], "y": [2, 9, 4, 5]}),
        (
            "g,x,y\na,1,2000\nb,5,2001\nc,3,2002\nd,3,2002\n",
            {"g": list("abcd"), "x": [1, 5, 3, 3], "y": [2000, 2001, 2002, 2002]},
        ),
        ("g,n\na,1\nb,5\nMean,6\n", {"g": ["a", "b", "Mean"], "n": [1, 5, 6]}),
    ],
)
def test_cell_types(read, text, columns):
    assert read(text).to_dict("list") == columns


def test_row_names_become_the_index(read):
    assert read('"","x"\n"Fiat 128",1\n"NA2",2\n')["x"].to_dict() == {"Fiat 128": 1, "NA2": 2}
    assert read('"x" "y"\n"1" 1 2\n"1.10" 3 4\n')["x"].to_dict() == {"1": 1, "1.10": 3}
    assert read('"x"\n"a" 1\n"b" 2\n')["x"].to_dict() == {"a": 1, "b": 2}
    assert read(",x,y\n0,5,1\n1,6,1\n")["x"].to_dict() == {0: 5, 1: 6}


def test_row_names_option(read):
    text = ",id,x\n1,a,5\n2,b,5\n"
    for row_names in ("id", 2):
        assert read(text, row_names=row_names).to_dict() == {"X": {"a": 1, "b": 2}, "x": {"a": 5, "b": 5}}
    assert read(text, row_names=False).columns.tolist() == ["X", "id", "x"]
    with pytest.raises(DataError, match="'x' has the repeated or missing value 5"):
        read(text, row_names="x")
    for row_names in ("y", 4):
        with pytest.raises(DataError, match="not one of its columns"):
            read(text, row_names=row_names)


def test_na_strings_replace_default(read):
    frame = read("country,x\nNA,-99\n?,2\n", na_strings=["?", "-99"])
    assert frame.isna().to_dict("list") == {"country": [False, True], "x": [True, False]}


def test_header_true_accepts_numeric_names(read):
    assert read("900,902\n0.1,0.2\n", header=True).columns.tolist() == ["900", "902"]


def test_all_na_row_is_kept(read):
    assert read("x,y\n1,2\nNA,NA\n").isna().sum(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_numbers_are_correctly_rounded(read, sep, decimal):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(30_000, 2)) * 10.0 ** rng.integers(-30, 30, size=(30_000, 2))
    lines = [f"x{sep}y", *(f"{x!r}{sep}{y!r}".replace(".", decimal) for x, y in values.tolist())]
    np.testing.assert_array_equal(read("\n".join(lines)), values)


def test_frame_is_writable(read):
    frame = read("x,y,b\n1,2.5,T\n")
    frame.loc[1, "x"], frame.loc[1, "y"], frame.loc[1, "b"] = 3, 4.5, False
    assert frame.to_dict("list") == {"x": [3], "y": [4.5], "b": [False]}


def test_repeated_names_are_kept_and_refused_on_use(read):
    frame = as_frame(read("x,x,y\n1,2,3\n"))
    assert frame["y"].tolist() == [3]
    with pytest.raises(DataError, match="2 columns named 'x'"):
        frame["x"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("x,y\n", "no rows of data"),
        ("x,y,z\n1,2,3\n\n4,5\n6,7,8\n", "Line 4 has 2 cells, but the table that starts on line 1 has 3"),
        ("x,y,z\n1,2\n4,5,6\n6,7,8\n", "Line 2 has 2 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("x,y\n1,2\n3,4,5\n", "Line [23] has [23] cells"),
        ("x,y\n" + "1,2\n" * 500 + "3\n", "Line 502 has 1 cell,"),
        ("x,y\n1,2\n3,4\nSource: us\n", "Line 4 has 1 cell,"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 2 (should name|has 4 cells)"),
        ("x,y\n1,2,5\n1,3,5\n", "one name short.*repeats 1"),
        ("x,,z\n1,2,3\n", "Column 2 has values, first on line 2, but no name"),
        ("x,y,\n1,2,\n1,2,note\n", "Line 3 has 3 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', "Line 3 has a quote"),
        ('x,y\n1,"a\n2,b\n3,"c\n4,d\n', "Line 2 has a quote"),
        ("x,y\n" + "1,a\n" * 500 + '2,"b\n3,c\n', "Line 502 has a quote"),
        ("g,n\na,1\nb,5\nc,2\nInsgesamt,8\n", "Line 5 contains totals"),
        ("x,y\n1,2\n5,1\n2,4\n8,7\n", "Line 5 contains totals"),
        ("x,y\n1,2\n5,1\n2,4\n,7\n", "Line 5 contains totals"),
        ("g,n\na,1\nb,5\nAverage,3\n", "Line 4 contains totals or means"),
        ("g,x,y\na,1,2\nb,5,9\nc,3,4\nMoyenne,3,5\n", "Line 5 contains totals or means"),
        ("x,y\ncm,kg\n1,2\n3,4\n", "If line 2 contains units or notes, remove it"),
        ("g,n\na,1\nb,5\n\nTotal,6\n", "Line 5 contains totals"),
    ],
)
def test_malformed_file_error_names_cause(read, text, message):
    with pytest.raises(DataError, match=f"Cannot read '.*data.csv'.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ("x;y\n1,234;2\n", {"decimal": ","}, {"x": [1.234], "y": [2]}),
        ("x;y\n1.234;2\n", {"decimal": "."}, {"x": [1.234], "y": [2]}),
        ("x;y\n1.234;0,5\n", {"thousands": "."}, {"x": [1234], "y": [0.5]}),
        ('x,y\n"1,234",2\n5,3\n', {"thousands": ","}, {"x": [1234, 5], "y": [2, 3]}),
        ('x,y\n"1,234",2\n5,3\n', {"decimal": ","}, {"x": [1.234, 5], "y": [2, 3]}),
        ("a,?,1\nb,2,3\n", {"header": False}, {"V1": ["a", "b"], "V2": ["?", "2"], "V3": [1, 3]}),
        ("a,2019\nb,2020\n", {"header": False}, {"V1": ["a", "b"], "V2": [2019, 2020]}),
        ("p,x\ne,x\np,b\n", {"header": False}, {"V1": ["p", "e", "p"], "V2": ["x", "x", "b"]}),
        ("x\ty z\n5\t1\t2\n7\t3\t4\n", {"sep": "tab"}, {"x": [1, 3], "y z": [2, 4]}),
        ("x\ty z\n5\t1\t2\n7\t3\t4\n", {"sep": "space"}, {"x": [5, 7], "y": [1, 3], "z": [2, 4]}),
        ("a,b;c\nd,e;f\n", {"sep": ";"}, {"a,b": ["d,e"], "c": ["f"]}),
        ("0,1\n5,6\n", {"skip": 0}, {"0": [5], "1": [6]}),
        ("Title\ng,1,2\na,5,6\n", {"skip": 1}, {"g": ["a"], "1": [5], "2": [6]}),
        ("Sales, final\nx,y\n1,2\n3,4\n", {"skip": 1}, {"x": [1, 3], "y": [2, 4]}),
        ("g,x\né,1\n".encode("cp1252"), {"encoding": "cp1252"}, {"g": ["é"], "x": [1]}),
    ],
)
def test_ambiguous_file_error_names_option(read, text, options, columns):
    ((name, value),) = options.items()
    with pytest.raises(DataError) as error:
        read(text)
    flag = f"--no-{name}" if value is False else f"--{name} {value!r}"
    assert f"{name}={value!r} ({flag})" in str(error.value)
    assert read(text, **options).to_dict("list") == columns


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_byte_order_mark(read, encoding):
    pd.testing.assert_frame_equal(read(("\ufeff" + VARIANTS["tabs"]).encode(encoding)), EXPECTED)


def test_options(read):
    unmarked = VARIANTS["tabs"].encode("utf-16-le")
    pd.testing.assert_frame_equal(read(unmarked, encoding="utf-16-le", sep="tab"), EXPECTED)
    assert read('x,y\n"1,5",2\n', decimal=",").to_dict("list") == {"x": [1.5], "y": [2]}


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";;"},
        {"sep": 1},
        {"decimal": ";"},
        {"skip": -1},
        {"encoding": "klingon"},
        {"header": 0},
        {"na_strings": -99},
        {"row_names": 0},
        {"thousands": ";"},
        {"thousands": ",", "decimal": ","},
    ],
)
def test_invalid_options(read, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must"):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    ("sep", "cells", "expected"),
    [
        (",", ["1.5", "2", "8O", "3"], "8O"),
        (",", ["1250", '"1,234"', "3"], "1,234"),
        (",", ['"1,5"', '"2,5"', '"1,5"', '"2,5"'], "1,5"),
        (";", ["1,5", "2,25", "n/a", "3"], "n/a"),
        (";", ["1,5", "2,25", "2.5", "3"], "2.5"),
        (";", ["1.5", "2,25", "2.5"], "2,25"),
        (",", ["a", "b", "None"], None),
        (",", ["a1", "b2", "3", "a1"], None),
    ],
)
def test_non_numeric_cell_is_located(read, sep, cells, expected):
    frame = read(f"x{sep}y\n" + "".join(f"{cell}{sep}1\n" for cell in cells))
    row = find_non_numeric_row(as_frame(frame)["x"])
    assert (None if row is None else frame["x"].iloc[row]) == expected

"""Leave-one-out results from files, compared with `boot::cv.glm` in R."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import cvbridge as cb
from cvbridge.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*missing values")

DATA = Path(__file__).parent / "data"
PLOTS_DELTA = float((DATA / "plots-delta.txt").read_text())
PLOTS_FORMULA = "yield ~ site + sown + irrigated + rain"


def compute_delta(path, formula, **options):
    data = cb.read_table(path, **options)
    return cb.cv_glm(data, cb.glm(formula, data), rng=cb.RRandom(1)).delta[0]


@pytest.mark.parametrize(
    ("name", "formula", "options", "expected"),
    [
        ("na-in-text.rds", "y ~ site", {}, 5.688333333),
        ("integer-na.rds", "y ~ k", {}, 0.71759496),
        ("integer-na.rds", "y ~ ok", {}, 4.055),
        ("matrix-column.rds", "y ~ m", {}, 2.600089419),
        ("workspace-with-glm.RData", "yield ~ rain", {}, 0.03777378867),
        ("header-with-space.txt", "sales ~ year", {"sep": "space"}, 1.092530074),
        ("currency.csv", "yield ~ price", {}, 0.3033130117),
        ("cells.xlsx", "yield ~ soil", {}, 0.8075),
        ("cells.xlsx", "yield ~ start", {}, 1.221570966),
        ("cells.xlsx", "yield ~ sown", {}, 0.1589085423),
        ("row-names-column.csv", "yield ~ .", {}, 0.03777378867),
        ("mixed-whitespace.data", "yield ~ rain", {}, 0.03777378867),
        ("question-mark.csv", "yield ~ rain", {"na_strings": "?"}, 0.08444986527),
        ("no-header.data", "V3 ~ V1", {"header": False}, 0.03777378867),
        ("no-header-text.data", "V3 ~ V2", {"header": False}, 0.03777378867),
    ],
)
def test_delta_equals_r(name, formula, options, expected):
    assert compute_delta(DATA / name, formula, **options) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("header-with-space.txt", "--sep 'tab'.*--sep 'space'"),
        ("totals-row.csv", "Line 10 contains totals"),
        ("question-mark.csv", "--na-strings"),
        ("no-header.data", "--no-header"),
        ("no-header-text.data", "--no-header"),
    ],
)
def test_ambiguous_file_raises(name, message):
    with pytest.raises(cb.DataError, match=message):
        compute_delta(DATA / name, "yield ~ rain")


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("question-mark.csv", ["yield ~ rain", "--na-strings", "?", "--na-strings", "-99"], 0.08444986527),
        ("no-header.data", ["V3 ~ V1", "--no-header"], 0.03777378867),
        ("currency.csv", ["yield ~ price", "--thousands", ","], 0.3033130117),
        ("row-names-column.csv", ["yield ~ .", "--row-names", "1"], 0.03777378867),
        ("row-names-column.csv", ["yield ~ . - row.names", "--no-row-names"], 0.03777378867),
    ],
)
def test_command_line_options(name, arguments, expected):
    result = CliRunner().invoke(main, ["cv-glm", str(DATA / name), *arguments, "--json"])
    assert json.loads(result.stdout)["delta"][0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "ending", [".csv", "-csv2.csv", ".txt", ".tsv", ".rds", ".dta", ".sav", ".sas7bdat", ".xls"]
)
def test_stored_formats_agree(ending):
    formula = PLOTS_FORMULA
    if ending.endswith((".csv", ".txt", ".tsv")):
        formula = formula.replace("sown", "as.Date(sown)")
    assert compute_delta(DATA / f"plots{ending}", formula) == pytest.approx(PLOTS_DELTA, rel=1e-10)


def write_ods(frame, path):
    def format_cell(value):
        if pd.isna(value):
            return "<table:table-cell/>"
        kind = {"str": "string", "float": "float", "bool": "boolean", "date": "date"}[type(value).__name__]
        attribute = "value" if kind == "float" else f"{kind}-value"
        text = str(value).lower() if kind == "boolean" else value
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{text}"></table:table-cell>'

    rows = [frame.columns, *frame.to_numpy().tolist()]
    body = "".join(f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{body}</table:table>')


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".xlsx", pd.DataFrame.to_excel),
        (".parquet", pd.DataFrame.to_parquet),
        (".feather", pd.DataFrame.to_feather),
        (".ods", write_ods),
    ],
)
def test_written_formats_agree(tmp_path, suffix, write):
    frame = pd.read_csv(DATA / "plots.csv", index_col=0, parse_dates=["sown"])
    write(frame.assign(sown=frame["sown"].dt.date), tmp_path / f"plots{suffix}")
    assert compute_delta(tmp_path / f"plots{suffix}", "yield ~ .") == pytest.approx(PLOTS_DELTA, rel=1e-10)

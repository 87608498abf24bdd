"""Files in and out of the commands, and bad input."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb

HOUSES = load_dataset("DAAG", "houseprices")
CV_LM = "cv-lm houseprices.csv 'sale.price ~ area'"
SAVED = {
    "h.csv": lambda d, path: d.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "h.tsv.gz": lambda d, path: d.to_csv(path, sep="\t", index_label=False),
    "h.txt --encoding utf-16 --sep '|' --skip 0 --decimal .": lambda d, path: d.to_csv(
        path, sep="|", encoding="utf-16"
    ),
    "h.xlsx --table sales": lambda d, path: d.to_excel(path, sheet_name="sales", startrow=2),
    "h.parquet": lambda d, path: d.to_parquet(path),
}


@pytest.mark.parametrize("source", SAVED)
def test_every_file_format_matches_daag(answer, source):
    SAVED[source](
        HOUSES.drop(columns="bedrooms").rename(columns={"sale.price": "sale price"}), source.split()[0]
    )
    assert round(answer(f"cv-lm {source} 'sale.price ~ .'")["ms"], 3) == 3279.194


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.xlsx", "p.parquet"])
def test_predictions_keep_their_rows_and_digits(run, name):
    data = HOUSES.assign(area=HOUSES["area"].where(HOUSES.index != 2))
    completed = run(f"cv-lm - 'sale.price ~ area' --predictions {name}", input=data.to_csv(index=False))
    assert "1 row with missing values dropped" in completed.stderr
    saved, expected = cb.read_table(name), cb.cv_lm(data.dropna(), "sale.price ~ area", rng=cb.RRandom()).data
    assert saved.columns.tolist() == ["fold", "observed", "cvpred"]
    np.testing.assert_array_equal(saved.index, expected.index + 1)
    np.testing.assert_array_equal(saved, expected[["fold", "sale.price", "cvpred"]])


@pytest.mark.parametrize(
    ("candidates", "columns"),
    [
        ("'sale.price ~ area' 'sale.price ~ .'", ["sale.price ~ area", "sale.price ~ ."]),
        ("'sale.price ~ .'", ["size 1", "size 2"]),
        ("'sale.price ~ .' --ncomp 1", ["ncomp 0", "ncomp 1"]),
    ],
)
def test_saved_predictions_reproduce_each_candidate_risk(answer, candidates, columns):
    output = answer(f"select houseprices.csv {candidates} -K 5 --repeats 2 --seed 1 --predictions p.csv")
    saved = pd.read_csv("p.csv", index_col=0)
    assert saved.columns.tolist() == ["repeat", "fold", "observed", *columns]
    assert saved["fold"].tolist() == np.ravel(output["folds"], "F").tolist()
    risks = (saved[columns].sub(saved["observed"], axis=0) ** 2).mean()
    assert risks.tolist() == pytest.approx([row["cv"] for row in output["table"]])


def test_predictions_of_several_responses_are_saved(run):
    run("f-test houseprices.csv 'cbind(sale.price, bedrooms) ~ area' -K 5 --predictions p.csv")
    observed = pd.read_csv("p.csv").groupby("response")["observed"].agg(list).to_dict()
    assert observed == HOUSES[["sale.price", "bedrooms"]].to_dict("list")


def test_a_row_name_is_saved_as_text(run):
    run("cv-glm - 'y ~ 1' --predictions p.csv", input=",y\n=1+1,1\nb,2\nc,6\n")
    assert Path("p.csv").read_text().splitlines()[1].startswith('"\'=1+1",')


@pytest.mark.parametrize(
    ("command", "name", "mark"),
    [
        (CV_LM, "p.png", b"PNG"),
        ("cv-lm houseprices.csv 'sale.price ~ .' --plot-kind residual", "p.svg", b"less the prediction"),
        ("f-test houseprices.csv 'sale.price ~ area' -K 5", "p.svg", b"Correct model"),
        ("select houseprices.csv 'sale.price ~ .' -K 5", "p.PDF", b"%PDF"),
        ("lecture training-test nested", "p.svg", b"Nested models"),
    ],
)
def test_plot(run, command, name, mark):
    run(f"{command} --plot {name}")
    assert mark in Path(name).read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cv-glm absent.csv 'y ~ x'", "no such file"),
        ("cv-glm - 'y ~ x'", "Cannot read standard input"),
        ("cv-glm {} --sep ab", "sep must be one character"),
        ("cv-glm houseprices.csv 'sale.price ~ aera'", "Did you mean 'area'"),
        ("cv-glm houseprices.csv 'sale.price ~ (area'", "^"),
        ("cv-glm houseprices.csv 'sale.price ~ poly(area, 1e9, raw = TRUE)'", "limit"),
        ("cv-glm {} -K 16", "K must be from 2"),
        ("cv-glm {} -K ten", "not a valid integer"),
        ("cv-glm {} --family gausian", "Did you mean 'gaussian'"),
        ("cv-glm {} --cost rmes", "Did you mean 'rmse'"),
        ("cv-glm {} --seed 9999999999", "seed must be"),
        pytest.param("cv-glm {} -K " + "9" * 400, "too large", id="beyond a double"),
        ("cv-glm {} --jobs 0", "must not be 0"),
        ("cv-lm {} -m 1", "at least 2"),
        ("cv-lm {} --plot p.jpg", "End its name"),
        ("cv-lm {} --plot p.png --predictions p.txt", "End its name"),
        ("cv-lm {} --predictions p.csv --plot absent/p.png", "directory does not exist"),
        ("cv-lm {} --predictions ./houseprices.csv", "It is the data file"),
        ("cv-lm {} --predictions p.csv -m 99", "too many"),
        ("f-test {} --alpha nan", "alpha must be"),
        ("f-test {} -K part", "no such column"),
        ("f-test {} -K loo --strata bedrooms", "fixes the folds"),
        ("f-test {} --scale", "imply no model"),
        ("f-test {} --ncomp 1 --weights area", "pls takes no --weights"),
        ("f-test {} --ncomp 2", "Use at most 1"),
        ("select {} --family poisson", "two or more formulas"),
        ("select {} 'sale.price ~ 1' --max-size 0", "search one formula"),
        ("select {} --ncomp 1 --criterion bic", "cross-validation alone"),
        ("lecture --replicates 5", "oracle and consistency"),
        ("lecture oracle --verify", "--verify is for"),
    ],
)
def test_invalid_input_reports_error_and_writes_nothing(run, command, message):
    completed = run(command.format("houseprices.csv 'sale.price ~ area'"), status=2)
    assert message in completed.stderr
    assert completed.stdout == ""
    assert set(os.listdir()) <= {"houseprices.csv"}


@pytest.mark.parametrize("cell", ["8O", "n/a", "1,234"])
def test_non_numeric_cell_is_reported(run, cell):
    data = HOUSES.assign(area=HOUSES["area"].astype(str).mask(HOUSES.index == 3, cell)).to_csv(index=False)
    message = run("cv-glm - 'sale.price ~ .'", status=2, input=data).stderr
    assert all(part in message for part in ("'area'", "row 4", repr(cell)))


def test_verify_without_r_suggests_installation(run, tmp_path):
    completed = run(f"{CV_LM} --verify", status=2, env={"CVBRIDGE_R_PREFIX": str(tmp_path)})
    assert "install-r" in completed.stderr

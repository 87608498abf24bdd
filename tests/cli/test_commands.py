"""Each command gives the published numbers, and its options mean what the API's do."""

import re
import subprocess
import sys

import pytest
from r_answers import load_dataset

import cvbridge as cb
from cvbridge.lecture import example

AUTO = load_dataset("ISLR", "Auto")


@pytest.mark.parametrize(
    ("options", "delta"),
    [("", 24.23151), ("-K 10 --seed 17", 24.27207), ("-K 10 --seed 17 --sample-kind rounding", 24.20520)],
)
def test_cv_glm_matches_islr_lab_5(run, answer, options, delta):
    line = f"cv-glm Auto.csv 'mpg ~ horsepower' {options}"
    assert round(answer(line)["delta"][0], 5) == delta
    assert run(line).stderr == ""


def test_cv_glm_matches_boot_error_rate(answer):
    output = answer("cv-glm nodal.csv 'r ~ stage + xray + acid' --family binomial --cost misclassification")
    assert output["delta"] == pytest.approx([0.1886792] * 2, abs=1e-7)


@pytest.mark.parametrize(("options", "ms"), [("", 3279.194), ("--sample-kind Rounding -m 3", 3933.856)])
def test_cv_lm_matches_daag_example(run, options, ms):
    assert f"Overall ms {ms}" in run(f"cv-lm houseprices.csv 'sale.price ~ area' {options}").stdout


def test_f_test_with_fold_column_matches_lecture(run, answer):
    data = cb.lecture.worked_example().data.assign(part=[*range(1, 11)] * 5).to_csv(index=False)
    output = answer("f-test - 'y ~ . - part' -K part", input=data)
    assert [output["statistic"], output["p_value"]] == pytest.approx([1.056561296, 0.4250097271], rel=1e-9)
    assert "'part' is a predictor too" in run("f-test - 'y ~ .' -K part", input=data).stderr


def test_select_matches_islr_lab_6_size(answer):
    assert answer("select Hitters.csv 'Salary ~ .' --seed 1")["chosen"] == 10


def fit_linear(**options):
    return cb.lm("mpg ~ weight + year", AUTO, **options)


CALLS = {
    "cv-glm {} -K 7 --family Gamma --link log --weights cylinders --offset 'log(origin)'": lambda rng: (
        cb.cv_glm(
            AUTO,
            cb.glm(fit_linear().formula, AUTO, "Gamma", "log", "cylinders", offset="log(origin)"),
            K=7,
            rng=rng,
        )
    ),
    "cv-glm quine.csv 'Days ~ Age' --family nb -K 3": lambda rng: cb.cv_glm(
        quine := load_dataset("MASS", "quine"), cb.glm_nb("Days ~ Age", quine), K=3, rng=rng
    ),
    "cv-lm {} -m 4": lambda rng: cb.cv_lm(AUTO, fit_linear(), 4, 5, rng=rng),
    "f-test {} --alpha 0.1 --weights origin -K 4 --strata origin": lambda rng: cb.f_test(
        fit_linear(weights="origin"), cb.Folds.v_fold(4, strata="origin"), 0.1, rng=rng
    ),
    "f-test {} --ncomp 1 --scale --dof naive --draws 19": lambda rng: cb.f_test(
        cb.pls(fit_linear().formula, AUTO, 1, True), dof="naive", draws=19, rng=rng
    ),
    "select {} 'mpg ~ year' --loss mae --repeats 2 --rule one_se --outer 3": lambda rng: cb.select(
        [fit_linear(), cb.lm("mpg ~ year", AUTO)],
        cb.Folds.v_fold(repeats=2),
        loss="mae",
        rule="one_se",
        outer=3,
        rng=rng,
    ),
    "select {} --method forward --force-in year --max-size 2 --criterion bic -K loo --groups origin": (
        lambda rng: cb.best_subsets(
            fit_linear(),
            None,
            cb.Folds.leave_one_out(groups="origin"),
            "bic",
            method="forward",
            force_in="year",
            max_size=2,
        )
    ),
    "select {} --ncomp 2": lambda rng: cb.pls_components(cb.pls(fit_linear().formula, AUTO, 2), rng=rng),
}


@pytest.mark.parametrize("command", CALLS)
def test_json_output_equals_to_dict(answer, command):
    output = answer(command.format("Auto.csv 'mpg ~ weight + year'") + " --seed 5")
    assert output == CALLS[command](cb.RRandom(5)).to_dict()


def test_unseeded_run_prints_its_seed(run):
    command = "cv-glm Auto.csv 'mpg ~ year' -K 7 --json"
    first = run(command)
    assert run(f"{command} {re.search(r'--seed [0-9]+', first.stderr)[0]}").stdout == first.stdout
    assert run("f-test Auto.csv 'mpg ~ year' -K loo").stderr == ""


def test_lecture(run, answer):
    assert re.search(r"True risk +4.067739 +4.067739 +4.067739\n", run("lecture").stdout)
    assert list(answer("lecture")) == ["example", "training-test", "nested"]
    output = answer("lecture consistency oracle --replicates 2 --seed 3 --sample-kind Rounding")
    study = cb.lecture.consistency_study(replicates=2, seed=3, sample_kind="Rounding")
    assert output["consistency"] == study.to_dict()
    assert len(output["oracle"]["runs"]) == 2 * len(output["oracle"]["table"])


def test_unreproduced_lecture_value_is_a_mismatch(run, monkeypatch):
    monkeypatch.setitem(example.PRINTED, "Slope", "-5.091098")
    assert "DIFFERS" in run("lecture example", status=1).stdout


@pytest.mark.parametrize(
    "command",
    [
        "lecture",
        "cv-glm nodal.csv 'r ~ acid' --family binomial -K 5",
        "cv-lm houseprices.csv 'sale.price ~ area' --sample-kind Rounding",
        "f-test houseprices.csv 'sale.price ~ area' -K 5",
        "select houseprices.csv 'sale.price ~ area' 'sale.price ~ .' -K 5",
    ],
)
def test_verify(r, answer, command):
    assert answer(f"{command} --verify")["verification"]["ok"] is True


@pytest.mark.parametrize("command", ["cv-glm houseprices.csv 'sale.price ~ area'", "lecture nested"])
def test_a_mismatch_exits_1(r, run, monkeypatch, command):
    monkeypatch.setattr("cvbridge.compat.boot.cv_glm._compute_risk", lambda score, out_of_fold: 1.0)
    assert "first differ in the cost" in run(f"{command} --verify", status=1).stdout


def test_small_run_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cvbridge", "cv-glm", "-", "y ~ 1"]
    completed = subprocess.run(command, input="y\n1\n2\n6\n", capture_output=True, text=True, check=True)
    imported = {entry.rpartition("|")[2].strip() for entry in completed.stderr.splitlines()}
    assert "10.5" in completed.stdout
    assert "pandas" in imported
    heavy = {"matplotlib", "scipy.stats", "scipy.optimize", "joblib", "openpyxl", "rdata", "rpy2", "tqdm"}
    assert not imported & heavy

"""`n_jobs` changes no result, and the progress bar appears only on a terminal."""

import os
import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from r_answers import load_dataset

import cvbridge as cb
from cvbridge.core import parallel

REFITTED = "mpg ~ square(wt)"
ENV = {"square": lambda x: x**2}
"""No fast path serves it, and it spares each worker the import of SciPy's splines."""


@pytest.fixture(scope="module")
def cars():
    return load_dataset("datasets", "mtcars")


def compute_results(cars, n_jobs):
    """Return the results of refits, repeats and the nested interval, and the next random number."""
    rng, fit = cb.RRandom(1), cb.lm(REFITTED, cars, env=ENV)
    folds = cb.Folds.v_fold(3, repeats=2)
    result = cb.cross_validate(fit, folds, lambda y, yhat: abs(y - yhat), rng=rng, n_jobs=n_jobs)
    boot = cb.cv_glm(cars, fit, K=4, rng=rng, n_jobs=n_jobs)
    return result.to_dict(), boot.to_dict(), result.interval(folds=3, repeats=2, n_jobs=n_jobs), *rng.runif(1)


def count_worker_processes(n_jobs):
    class Process:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return np.full(len(X), os.getpid())

    return set(cb.cross_validate(Process(), "loo", X=np.eye(4), y=range(4), n_jobs=n_jobs).predictions)


def test_loky_equals_serial(cars):
    assert count_worker_processes(None) == {os.getpid()}
    assert os.getpid() not in count_worker_processes(2)
    assert compute_results(cars, 2) == compute_results(cars, None)
    with pytest.raises(cb.DataError, match="only in fold 30"):
        cb.cross_validate(
            cb.lm(f"{REFITTED} + I(ifelse(carb == 6, 'a', am))", cars, env=ENV), "loo", n_jobs=2
        )


def test_a_dask_cluster_equals_serial(cars):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    serial = compute_results(cars, None)
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, processes=True, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config("dask"),
    ):
        assert count_worker_processes(-1) <= set(client.run(os.getpid).values())
        assert compute_results(cars, -1) == serial


def capture_terminal_output(run_refits, monkeypatch):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 80))
    with open(writer, "w") as terminal, open(reader, "rb") as screen, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        run_refits()
        print("end", file=terminal, flush=True)
        shown = b""
        while not shown.endswith(b"end\r\n"):
            shown += screen.readline()
        return shown.decode()


def test_progress_bar_requires_a_terminal(cars, monkeypatch, capsys):
    def run_refits():
        cb.cross_validate(cb.lm(REFITTED, cars, env=ENV), 4, rng=cb.RRandom(1)).interval(folds=3, repeats=2)

    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 1000)
    assert capture_terminal_output(run_refits, monkeypatch).strip() == "end"
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 0)
    shown = capture_terminal_output(run_refits, monkeypatch)
    assert "Refitting" in shown
    assert "0/4" in shown
    assert "Nested cross-validation" in shown
    run_refits()
    assert capsys.readouterr() == ("", "")


def test_functions_with_annotations_that_only_a_type_checker_can_evaluate(cars):
    def cost(y: pd.Series[float], yhat, *, power=3):
        return (abs(y - yhat) ** power).mean()

    def center_values(x: Column):  # noqa: F821
        return x - 3

    fit = cb.lm("mpg ~ I(centred(wt)^2)", cars, env={"centred": center_values})
    serial, shared = (cb.cv_glm(cars, fit, cost, K=4, rng=cb.RRandom(1), n_jobs=n) for n in (1, 2))
    assert pickle.loads(pickle.dumps(shared)).to_dict() == serial.to_dict()

"""`boot` as users call it."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from memory_tracing import trace_memory
from r_answers import load_dataset

import cvbridge as cb


@pytest.fixture
def cars():
    return load_dataset("datasets", "mtcars")


def compute_mean(data, indices):
    return data[indices].mean()


def measure_peak_bytes(function):
    with trace_memory() as memory:
        function()
    return memory.peak_bytes


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        lambda x: {"x": x},
        lambda x: pl.DataFrame({"x": x}),
        np.diag,
    ],
)
def test_every_container_gets_same_indices(convert):
    """R's `set.seed(1); boot(1:4, function(d, i) i, 2)$t - 1`."""
    result = cb.boot(convert([5.0, 6.0, 7.0, 8.0]), lambda data, indices: indices, 2, rng=cb.RRandom(1))
    assert result.t.tolist() == [[0, 2, 1, 2], [3, 0, 0, 2]]


@pytest.mark.parametrize("row_count", [256, 257, 65_536, 65_537])
def test_narrow_index_types_hold_every_row(row_count):
    result = cb.boot(range(row_count), lambda data, indices: indices, 8, rng=cb.RRandom(1))
    expected = cb.RRandom(1).sample(row_count, 8 * row_count, replace=True) - 1
    np.testing.assert_array_equal(result.t.ravel("F"), expected)


def test_memory_is_two_bytes_per_index_or_constant_if_simple():
    data, replicate_count = np.arange(4000.0), 2000
    index_count = len(data) * replicate_count
    cb.boot(data, compute_mean, 2)
    assert measure_peak_bytes(lambda: cb.boot(data, compute_mean, replicate_count)) < 3 * index_count
    assert (
        measure_peak_bytes(lambda: cb.boot(data, compute_mean, replicate_count, simple=True))
        < index_count / 4
    )


def test_weights_sum_to_one_in_each_stratum():
    with pytest.warns(cb.CvbridgeWarning, match="differs from R"):
        result = cb.boot(range(5), lambda data, w: (w[:2].sum(), w[2:].sum()), 20, list("aabbb"), stype="w")
    np.testing.assert_allclose(result.t, 1)


@pytest.mark.parametrize("simple", [False, True])
def test_n_jobs_does_not_change_result(cars, simple):

    mpg = cars["mpg"].to_numpy()
    expected = cb.boot(mpg, compute_mean, 120, simple=simple, rng=cb.RRandom(1))
    with joblib.parallel_config("threading"):
        actual = cb.boot(mpg, compute_mean, 120, simple=simple, rng=cb.RRandom(1), n_jobs=2)
    np.testing.assert_array_equal(actual.t, expected.t)


def test_results_pickle_print_and_plot(cars):
    result = cb.boot(cars, lambda d, i: d.iloc[i, [0, 5]].mean(), 99, "cyl", rng=cb.RRandom(1))
    intervals = pickle.loads(pickle.dumps(cb.boot_ci(result, 0.8, index="wt")))
    assert "99 replicates of 32 rows, in 3 strata" in repr(intervals.bootstrap)
    assert json.loads(json.dumps(result.to_dict()))["names"] == ["mpg", "wt"]
    assert intervals.to_dict()["bca"] == list(intervals.bca)
    histogram = result.plot("wt", Figure().subplots())
    assert sum(bar.get_height() for bar in histogram.patches) == 99
    lines = {line.get_label(): tuple(line.get_xdata()) for line in intervals.plot(Figure().subplots()).lines}
    assert lines["BCa"] == intervals.bca


@pytest.mark.parametrize(
    ("statistic", "arguments", "message"),
    [
        (lambda data, indices: None, {}, "real numbers, not None"),
        (lambda data, indices: "1.5", {}, "real numbers"),
        (lambda data, indices: np.unique(indices), {}, "same number every time"),
        ("mean", {}, "statistic must be"),
        (compute_mean, {"R": 0}, "R must be"),
        (compute_mean, {"R": 10**12}, "Lower R"),
        (compute_mean, {"R": 10**12, "simple": True}, "Lower R"),
        (compute_mean, {"stype": "indices"}, "stype must be"),
        (compute_mean, {"strata": [1, 2]}, "10 rows"),
        (compute_mean, {"strata": [None, *"aaaabbbbb"]}, "none missing"),
    ],
)
def test_invalid_argument_raises_and_leaves_stream_unchanged(statistic, arguments, message):
    seed = cb.get_random_seed()
    with pytest.raises(cb.InputError, match=message):
        cb.boot(range(10), statistic, **arguments)
    np.testing.assert_array_equal(cb.get_random_seed(), seed)


def test_index_matrix_past_memory_limit_suggests_simple():
    with pytest.raises(cb.LimitError, match="simple=True"):
        cb.boot(np.zeros(10**6), compute_mean, 10**7)


def test_statistic_of_one_argument_gets_note():
    with pytest.raises(TypeError, match=r"statistic\(data, indices\)"):
        cb.boot(range(10), lambda data: data.mean())

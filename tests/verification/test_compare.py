"""`compare` accepts equal values in any container, and rejects every perturbation."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvbridge as cb

FRAME = pd.DataFrame({"x": [1.0, 2.0], "g": ["a", "b"]})
AGREEING = {
    "scalar and vector": (np.float32(2), np.array([2.0])),
    "missing values": ([1, None, np.inf], pd.array([1, pd.NA, np.inf], dtype="Float64")),
    "masked": (np.ma.array([1, 2], mask=[0, 1]), [1, np.nan]),
    "logical": ([True, False], np.array([1, 0])),
    "text": (np.array(["a", "b"]), ["a", "b"]),
    "missing text": (pd.Series(["a", None]), ["a", None]),
    "factor": ([4, 6], pd.Categorical(["4", "6"])),
    "column matrix": ([1, 2], np.array([[1], [2]])),
    "nested list and matrix": ([[1, 2], [3, 4]], np.array([[1, 2], [3, 4]])),
    "matrix and frame": (np.array([[1, 2], [3, 4]]), pd.DataFrame({"a": [1, 3], "b": [2, 4]})),
    "vector and frame": (pd.Series({"q": 2, "p": 1}), pd.DataFrame({"s0": [1, 2]}, ["p", "q"])),
    "reordered names": ({"b": 2, "a": 1}, pd.Series({"a": 1, "b": 2})),
    "repeated names": (pd.Series([1, 3, 2], list("aba")), pd.Series([1, 2, 3], list("aab"))),
    "names on one side": ([1, 2], pd.Series({"b": 1, "a": 2})),
    "numeric names": (pd.Series({6.0: 2, 4.0: 1}), pd.Series({"4": 1, "6": 2})),
    "automatic row names": (pd.Series([1, 2], [5, 9]), pd.Series([1, 2], ["1", "2"])),
    "row subset": (pd.Series([2, 1], [9, 5]), pd.Series([1, 2], ["6", "10"])),
    "statsmodels names": (
        pd.Series({"C(g)[T.b]": 3, "Intercept": 1, "I(x ** 2)": 2, "b[T.True]": 4, "np.log(z)": 5}),
        pd.Series({"(Intercept)": 1, "I(x^2)": 2, "factor(g)b": 3, "log(z)": 5, "bTRUE": 4}),
    ),
    "reordered frame": (FRAME.set_axis(["p", "q"]).iloc[::-1, ::-1], FRAME.set_axis(["p", "q"])),
    "polars": (pl.from_pandas(FRAME), FRAME),
    "arrow": (pa.table(FRAME), FRAME),
    "dict and frame": ({"g": ["a", "b"], "x": [1, 2]}, FRAME),
    "nested": ({"cv_error": [1, 2], "k": (3, "a")}, {"k": [3, "a"], "cv.error": np.array([1, 2])}),
}
DIFFERING = {
    "small beside large": ([1e6, 1e-5], [1e6, 5e-5], "value[1] is 1e-05, expected 5e-05"),
    "tiny p-value": ([0.5, 1e-20], [0.5, 1e-30], "value[1]"),
    "rounded zero": ([1, 1e-16], [1, 0], "set atol"),
    "zero-based indices": ([2, 0], [3, 1], "start at 1"),
    "transposed": (np.zeros((2, 3)), np.zeros((3, 2)), "shape (2, 3)"),
    "row and column": (np.zeros((1, 3)), np.zeros((3, 1)), "shape (1, 3)"),
    "no broadcasting": (1, [1, 1], "shape (1,)"),
    "missing": ([1, np.nan], [1, 2], "is NA, expected 2"),
    "infinite": (1e308, np.inf, "expected inf"),
    "none": (None, 0, "is NA"),
    "text and number": ("1", 1, "is '1', expected 1.0"),
    "text": (["a", "b"], ["a", "B"], "value[1] is 'b'"),
    "swapped names": ({"a": 1, "b": 2}, {"b": 1, "a": 2}, "value['b']"),
    "extra name": ({"a": 1, "b": 2}, {"a": 1}, "Only actual has 'b'"),
    "other group": (
        pd.Series({4: 1, 7: 2}),
        pd.Series({"4": 1, "8": 2}),
        "Only expected has '8'. If these are row labels",
    ),
    "other baseline": ({"g[T.a]": 1}, {"gb": 1}, "Only actual"),
    "missing column": (FRAME[["x"]], FRAME, "Only expected has 'g'"),
    "missing row": (FRAME[:1], FRAME, "shape (1,)"),
    "list length": ([[1], [2, 3]], [[1], [2, 3], [4]], "2 items"),
    "matrix element": (np.eye(2), np.array([[1, 0], [0.5, 1]]), "value[1, 0]"),
    "large integers": (np.array([2**40]), np.array([2**41]), "value is"),
}


@pytest.mark.parametrize("name", AGREEING)
def test_equal_values_agree(name):
    result = cb.compare(*AGREEING[name])
    assert result, repr(result)
    assert result.value_count > 0


@pytest.mark.parametrize("name", DIFFERING)
def test_mismatch_is_located(name):
    actual, expected, message = DIFFERING[name]
    result = cb.compare(actual, expected)
    assert not result
    assert result.verdict.startswith("DIFFERENT")
    assert message in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ok"] is False


@pytest.mark.parametrize(
    "value", [None, [], {}, pd.DataFrame(), {"a": []}, len, {"a": 1, "f": len}, {1, 2}, 1j, pd.Timestamp(0)]
)
def test_empty_or_unsupported_value_is_not_a_pass(value):
    result = cb.compare(value, value)
    assert not result
    assert "NOT CHECKED" in result.verdict
    assert "NOT CHECKED" in repr(result)


def test_every_perturbed_element_is_detected_at_the_tolerance():
    rng = np.random.default_rng(1)
    vectors = [rng.normal(size=3) * 10.0 ** rng.integers(-12, 12, 3) for _ in range(3)]
    expected = {"a": vectors[0], "b": [vectors[1], {"c": vectors[2]}]}
    for vector_index, path in enumerate(["['a']", "['b'][0]", "['b'][1]['c']"]):
        for index in range(3):
            for factor, is_ok in (1 + 0.9e-8, True), (1 + 1.1e-8, False):
                actual, actual_vectors = copy.deepcopy((expected, vectors))
                actual_vectors[vector_index][index] *= factor
                result = cb.compare(actual, expected)
                assert result.ok == is_ok
                assert is_ok or f"value{path}[{index}] is" in result.verdict


def test_tolerances():
    assert cb.compare([1, 1e-16], [1, 0], atol=1e-15)
    assert cb.compare(1.05, 1, rtol=0.1)
    with pytest.raises(cb.InputError, match="rtol=-1"):
        cb.compare(1, 1, rtol=-1)


def test_result_pickles_and_converts_to_frame():
    result = pickle.loads(pickle.dumps(cb.compare(FRAME.assign(x=[1, 3]), FRAME)))
    assert result.to_frame()["mismatch_count"].to_dict() == {"value['x']": 1, "value['g']": 0}
    assert result.mismatch.difference == 0.5


def test_self_referential_value_is_rejected():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(cb.LimitError, match="contain themselves"):
        cb.compare(cycle, cycle)

"""The parts of the emitted Python that need no R."""

import ast

import numpy as np
import pytest

import cvbridge as cb
from cvbridge.auditing import code_generation
from cvbridge.compat.python_call import PythonCall


@pytest.mark.parametrize("seed", [0, 1, -1, 17, 2**31 - 1, -(2**31) + 1])
def test_seed_is_recovered_from_fresh_stream(seed):
    stream = cb.RRandom(seed, "Rounding")
    assert code_generation.recover_seed(stream.random_seed) == seed
    stream.runif(1)
    assert code_generation.recover_seed(stream.random_seed) is None


@pytest.mark.parametrize("text", ['"""', "a\\", "'\"\n", "é\u2028x = 1", "\r\x0c\0x", "\udce9", "{a} 😀"])
def test_strings_and_comments_are_escaped(text):
    assert ast.literal_eval(code_generation.format_string(text).encode().decode()) == text
    assert not ast.parse("\n".join(code_generation.format_comment(text)).encode()).body


def test_placeholder_is_never_a_python_keyword():
    call = PythonCall("glmnet", (), {"lambda_": np.linspace(1, 0, 100)})
    assert code_generation.format_equivalent(call, None, None) == "cb.glmnet(lambda_=lambda_)"


def test_r_cost_evaluates_only_known_functions():
    cost = cb.r_cost("mean(w * abs(y - yhat))", env={"w": 2})
    assert cost(np.array([1.0, 3]), np.array([2.0, 6])) == 4
    with pytest.raises(cb.FormulaError, match="not a known function"):
        cb.r_cost("print(y)")([1], [1])
    with pytest.raises(cb.InputError, match="two different names"):
        cb.r_cost("y", "yp")

"""The stream against R: the calls of record.R, and random ones."""

import random

import numpy as np
import pytest
from r_answers import SAMPLERS, SOURCES, assert_state, compute_checksum, load_answers

import cvbridge as cb
from cvbridge.core.tolerances import RNORM

NA = -(2**31)


@pytest.fixture(params=SOURCES)
def answers(request):
    return load_answers(request.param, request, "rng", "record_stream")


def assert_same_draws(function, actual, expected, args):
    tolerance = RNORM if function == "rnorm" else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=f"{function} {args}")


def test_seeds(answers):
    assert len(answers["seeds"]) == 6
    for case in answers["seeds"]:
        rng = cb.RRandom(case["seed"])
        assert_state(rng.random_seed, case["state"])
        assert rng.runif(1)[0] == case["first"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_values_and_final_state_match_r(answers, sampler):
    calls = answers["draws"][sampler]
    assert len(calls) == 74
    cb.set_seed(849, sampler)
    for call in calls:
        args = dict(call["args"])
        if call["f"] == "sample" and "prob" in args:
            args["prob"] = np.resize(args["prob"], int(args["x"]))
        values = getattr(cb, call["f"])(**args)
        assert len(values) == call["length"]
        assert_same_draws(call["f"], values[np.array(call["at"], dtype=int) - 1], call["values"], args)
        if values.dtype.kind == "i":
            assert compute_checksum(values) == call["checksum"], args
        assert_state(cb.get_random_seed(), call["state"])
    cb.set_seed(1, "Rejection")


def draw_random_call(generator):
    n, size = (int(10 ** generator.uniform(0, 4)) for _ in range(2))
    weights = np.array([generator.choice([generator.random(), 1.0, 2.0]) for _ in range(min(n, 500))])
    return generator.choice(
        [
            ("runif", {"n": size, "min": -generator.random(), "max": generator.random()}),
            ("rnorm", {"n": size, "mean": generator.random(), "sd": generator.random()}),
            ("rbinom", {"n": size // 10, "size": n, "prob": generator.random()}),
            ("rbinom", {"n": size // 10, "size": np.array([n, 5, 90]), "prob": weights / 2}),
            ("sample", {"x": max(n, size), "size": min(n, size)}),
            ("sample", {"x": n, "size": size, "replace": True}),
            ("sample", {"x": len(weights), "size": size, "replace": True, "prob": weights}),
            ("sample", {"x": len(weights), "size": min(size, len(weights)), "prob": weights}),
        ]
    )


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_random_calls(r, sampler):
    generator, rng = random.Random(sampler), cb.RRandom(3, sampler)
    r.random_seed = rng.random_seed
    try:
        for _ in range(80):
            function, args = draw_random_call(generator)
            expected = r.call("function(f, args) I(do.call(f, args))", function, args)
            assert_same_draws(function, getattr(rng, function)(**args), expected, args)
            np.testing.assert_array_equal(rng.random_seed, r.random_seed)
    finally:
        r.call("function() RNGkind(sample.kind = 'Rejection')")


def test_state_with_na_round_trips(r):
    seed = cb.RRandom(5).random_seed
    seed[[1, 2, 3, 625]] = 1, NA, NA, NA
    r.random_seed = seed
    assert r.call("function() sum(is.na(.Random.seed))") == 3
    rng = cb.RRandom.from_random_seed(r.random_seed)
    np.testing.assert_array_equal(rng.runif(700), r.call("function() runif(700)"))
    np.testing.assert_array_equal(rng.random_seed, r.random_seed)


def test_zero_word_gives_minimum_uniform(r):
    seed = cb.RRandom(5).random_seed
    seed[[1, 3]] = 1, 0
    r.random_seed = seed
    assert cb.RRandom.from_random_seed(seed).runif(1)[0] == r.call("function() runif(1)") > 0


def test_fractions_are_truncated_as_in_r(r):
    expected = r.call("function() { set.seed(2.9, sample.kind = 'Rejection'); sample(15, 0.7 * 15) }")
    np.testing.assert_array_equal(cb.RRandom(2.9).sample(15, 0.7 * 15), expected)

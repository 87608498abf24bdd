"""Properties of the stream that need no reference values."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cvbridge as cb

NA = -(2**31)
SEED = cb.RRandom(1).random_seed


def edit_seed(position, value):
    seed = SEED.astype(float)
    seed[position] = value
    return seed


@pytest.mark.parametrize("na", [NA, 2**31, np.nan, None])
def test_na_representations_convert_to_integer_na(na):
    seed = SEED.tolist()
    seed[9] = na
    round_tripped = cb.RRandom.from_random_seed(seed).random_seed
    assert round_tripped.dtype == np.int32
    np.testing.assert_array_equal(round_tripped, edit_seed(9, NA))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_copy_preserves_state_and_sampler(clone):
    rng = cb.RRandom(4, "Rounding")
    rng.runif(700)
    np.testing.assert_array_equal(clone(rng).sample(50), rng.sample(50))


def test_global_state_round_trips_and_is_independent_of_private_streams():
    cb.set_seed(8, "Rejection")
    before = cb.get_random_seed()
    private = cb.RRandom(8).rnorm(5)
    np.testing.assert_array_equal(cb.rnorm(5), private)
    cb.set_random_seed(before)
    np.testing.assert_array_equal(cb.rnorm(5), private)


def test_implicit_reset_of_rounding_sampler_warns():
    cb.set_seed(1, "Rounding")
    with pytest.warns(cb.CvbridgeWarning, match="Rounding"):
        cb.set_seed(1)
    np.testing.assert_array_equal(cb.get_random_seed(), SEED)


def test_sequence_and_integer_populations_use_same_indices():
    positions = cb.RRandom(1).sample(5, 3) - 1
    assert cb.RRandom(1).sample(range(10, 20, 2), 3).tolist() == (10 + 2 * positions).tolist()
    assert cb.RRandom(1).sample(list("abcde"), 3).tolist() == ["abcde"[i] for i in positions]
    assert cb.RRandom(1).sample([7]).tolist() == [7]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 6000), st.floats(0, 1), st.sampled_from(["Rejection", "Rounding"]))
def test_sample_is_prefix_of_permutation(n, fraction, sampler):
    permutation, size = cb.RRandom(n, sampler).sample(n), int(fraction * n)
    np.testing.assert_array_equal(np.sort(permutation), np.arange(1, n + 1))
    np.testing.assert_array_equal(cb.RRandom(n, sampler).sample(n, size), permutation[:size])


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("set_seed", (2**31,), "seed must be a whole number"),
        ("set_seed", (NA,), "seed must be a whole number"),
        ("set_seed", ("1",), "seed must be a finite number"),
        ("set_seed", (1, "rounding"), "Did you mean 'Rounding'"),
        ("runif", (-1,), "n must be"),
        ("runif", (2, 1, 0), "max must not be below min"),
        ("runif", (1e13,), "Draw fewer"),
        ("rnorm", (2, 0, -1), "sd must not be negative"),
        ("rnorm", (2, np.nan), "mean must be"),
        ("rnorm", (2, []), "mean must be"),
        ("rbinom", (2, 1.5, 0.5), "size must be whole"),
        ("rbinom", (2, 1, 1.5), "prob must lie"),
        ("sample", (3, 4), "replace=True"),
        ("sample", ([], 1, True), "Cannot take 1"),
        ("sample", (0,), "x must be"),
        ("sample", (np.eye(2),), "one-dimensional"),
        ("sample", (3, 2, False, [1, 1]), "one weight"),
        ("sample", (2, 2, False, [1, -1]), "one weight"),
        ("sample", (3, 2, False, [1, 0, 0]), "too few"),
    ],
)
def test_invalid_arguments_raise_and_preserve_state(method, arguments, message):
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError, match=message):
        getattr(rng, method)(*arguments)
    np.testing.assert_array_equal(rng.random_seed, SEED)


@pytest.mark.parametrize(
    "seed",
    [
        SEED[:-1],
        edit_seed(0, 10407),
        edit_seed(1, 625),
        edit_seed(5, 0.5),
        edit_seed(slice(2, None), 0),
        "seed",
    ],
)
def test_invalid_random_seed_is_rejected(seed):
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError, match=r"\.Random\.seed"):
        rng.random_seed = seed
    np.testing.assert_array_equal(rng.random_seed, SEED)


def test_failure_restores_state():
    rng = cb.RRandom(1)
    with pytest.raises(cb.InputError), rng.restore_on_error():
        rng.runif(rng.rnorm(1000).min())
    np.testing.assert_array_equal(rng.random_seed, SEED)


@pytest.mark.parametrize(("header", "sample_kind"), [(110403, "Rejection"), (100403, "Rounding")])
def test_header_with_binomial_kind_is_accepted_and_preserved(header, sample_kind):
    rng, expected = cb.RRandom.from_random_seed(edit_seed(0, header)), cb.RRandom(1, sample_kind)
    np.testing.assert_array_equal(rng.sample(50), expected.sample(50))
    np.testing.assert_array_equal(rng.rbinom(5, 59, 0.5), expected.rbinom(5, 59, 0.5))
    with pytest.raises(cb.InputError, match=f"is {header}, which selects the corrected BTPE"):
        rng.rbinom(5, [1, 60], 0.5)
    np.testing.assert_array_equal(rng.random_seed, [header, *expected.random_seed[1:]])

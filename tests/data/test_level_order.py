"""The order of text levels, which decides the baseline and which class is a success."""

import random
import string
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cvbridge as cb
from cvbridge.data.collation import sort_labels

LABELS = (Path(__file__).parents[1] / "datasets" / "labels-in-r-order.txt").read_text("utf-8").splitlines()
# sort() with this method ignores the locale, and so sorts as the C locale does.
R_SORT = "function(sets, method) lapply(sets, function(x) I(sort(x, method = method)))"


def get_fitted_levels(column, term="g", **options):
    names = cb.lm(f"y ~ 0 + {term}", {"y": np.arange(len(column)), "g": column}, **options).coef.index
    return [name.removeprefix(term) for name in names]


@pytest.mark.parametrize("term", ["g", "factor(g)"])
@pytest.mark.parametrize(
    "labels", [LABELS, [label for label in LABELS if label.isascii()]], ids=["all", "ascii"]
)
def test_level_order_matches_r(labels, term):
    assert len(LABELS) == 148
    assert get_fitted_levels(random.Random(1).sample(labels, len(labels)), term) == labels


def test_the_c_locale_sorts_by_bytes():
    assert get_fitted_levels(LABELS, collation="C") == sorted(LABELS, key=str.encode)


@pytest.mark.parametrize(("collation", "method"), [("unicode", "shell"), ("C", "radix")])
def test_random_labels_sort_as_in_live_r(r, collation, method):
    rng, sets = random.Random(2), [LABELS[::-1]]
    for alphabet in (string.printable[:95], "aAbB _-.1", "aAeEéÉèøÅß zZ-1", "aZ 1λβΩяЯжё"):
        sets.append(sorted({"".join(rng.choices(alphabet, k=rng.randint(0, 4))) for _ in range(400)}))
    assert [list(sort_labels(labels, collation)) for labels in sets] == r.call(R_SORT, sets, method)


def test_a_declared_order_wins_and_numbers_sort_as_numbers():
    assert get_fitted_levels(pd.Categorical(["a", "b"], ["b", "unused", "a"])) == ["b", "a"]
    assert get_fitted_levels([10, 9, 1.5], "factor(g)") == ["1.5", "9", "10"]


@pytest.mark.parametrize(("collation", "proportion"), [("unicode", 0.75), ("C", 0.25)])
def test_the_order_decides_success_in_every_fold(collation, proportion):
    data = {"y": ["no", "Yes", "Yes", "Yes"] * 2}
    fit = cb.glm("y ~ 1", data, "binomial", collation=collation)
    assert fit.fitted.to_numpy() == pytest.approx(proportion)
    held_out = cb.cross_validate(fit, folds=[1] * 4 + [2] * 4).predictions
    assert np.asarray(held_out) == pytest.approx(proportion)


def test_an_unknown_collation_is_refused():
    with pytest.raises(cb.InputError, match="'unicode', 'C'"):
        get_fitted_levels(["a", "b"], collation="en_US")

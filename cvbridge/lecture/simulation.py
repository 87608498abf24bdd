"""What the studies share: truths, candidate formulas, and replicates that can run in any order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cvbridge import limits
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_integer
from cvbridge.core.errors import InputError
from cvbridge.data.labels import as_symbol
from cvbridge.inference.truth import LinearTruth
from cvbridge.rng import RRandom

_MAX_TERMS = 12
_MAX_RUNS = 10_000_000
_MAX_SEED = 2**31 - 1


def make_standard_truth(*slopes: float) -> LinearTruth:
    """An intercept of 1, and independent standard normals for x1, x2, ... and the noise."""
    return LinearTruth({"(Intercept)": 1} | {f"x{j}": slope for j, slope in enumerate(slopes, 1)})


SPARSE_TRUTH = make_standard_truth(2, 0, 0.5, 0)


def validate_truth(truth: Any) -> LinearTruth:
    if not isinstance(truth, LinearTruth) or not truth.names or not truth.sigma or "y" in truth.names:
        raise InputError("truth must be a LinearTruth with some noise and some predictors, none named 'y'.")
    return truth


def describe_truth(truth: LinearTruth) -> str:
    """The truth as an equation, for a note."""
    terms = [f"{slope:.3g} {name}" for name, slope in zip(truth.names, truth.slopes, strict=True) if slope]
    shown = terms if len(terms) < 5 else [*terms[:3], "...", terms[-1]]
    equation = " + ".join([f"{truth.intercept:.3g}", *shown]).replace("+ -", "- ")
    return f"y = {equation} + noise of sd {truth.sigma:.3g}"


def build_formula(names: Iterable[str]) -> str:
    return "y ~ " + " + ".join(map(as_symbol, names))


def list_subsets[Item](items: Sequence[Item]) -> list[tuple[Item, ...]]:
    """Every subset but the empty one, by size and then in the order of R's `combn`."""
    fix = "This study fits every submodel. Use fewer, or best_subsets."
    limits.check_limit(len(items), _MAX_TERMS, "The number of terms", fix)
    return [subset for size in range(1, len(items) + 1) for subset in combinations(items, size)]


def validate_sizes(sizes: Any, minimum: int) -> list[int]:
    rows = sorted({validate_integer(n, "Each of sizes", minimum) for n in np.ravel(sizes).tolist()})
    if not rows:
        raise InputError("sizes is empty. Give the numbers of rows to simulate.")
    return rows


def run_replicates(
    evaluate_sample: Callable[[pd.DataFrame, RRandom], Mapping[str, Any]],
    truth: LinearTruth,
    sizes: Sequence[int],
    replicates: int,
    stream: RRandom,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Evaluate the replicate samples of each size. Each sample has its own seed, drawn from `stream`."""
    count = validate_integer(replicates, "replicates", 2)
    limits.check_limit(count * len(sizes), _MAX_RUNS, "The number of samples", "Use fewer replicates.")
    limits.check_memory(
        float(sizes[-1]) * len(truth.coef), f"A sample of {sizes[-1]:,}", "Use smaller sizes."
    )
    rows = np.repeat(sizes, count).tolist()
    runs = list(zip(rows, stream.sample(_MAX_SEED, len(rows)).tolist(), strict=True))
    run_one = partial(_run_replicate, evaluate_sample, truth, stream.sample_kind)
    return pd.DataFrame(parallel.map_parallel(run_one, runs, "Simulating", parallel.validate_n_jobs(n_jobs)))


def _run_replicate(
    evaluate_sample: Callable[[pd.DataFrame, RRandom], Mapping[str, Any]],
    truth: LinearTruth,
    sample_kind: str,
    run: tuple[int, int],
) -> dict[str, Any]:
    n, stream = run[0], RRandom(run[1], sample_kind)
    return {"n": n, **evaluate_sample(truth.draw(n, stream), stream)}

"""What every verified selection shares: the request for verification/selection.R, and its quantities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.compat.captured_call import Answer
from cvbridge.compat.validation_parity import compute_loss_scale
from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import Quantity
from cvbridge.core.tolerances import compute_max_relative_error
from cvbridge.inference.selection.choice import RULES, Choice
from cvbridge.inference.selection.curve import RiskCurve
from cvbridge.inference.selection.outer import OuterRisk
from cvbridge.models.fit import Fit
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.out_of_fold import OutOfFold
from cvbridge.resampling.splits import Splits

_LOSS_COLUMNS = ("cv", "se", "difference", "difference_se", "train", "cv_adjusted")


def encode_splits(splits: Splits | None) -> dict[str, Any] | None:
    """Encode what R needs besides the plan: the stream that drew `splits`, and their groups."""
    if splits is None:
        return None
    return {"random_seed": splits.state.random_seed if splits.state else None, "groups": splits.groups}


def build_arguments(
    inner: Splits | None, outer: OuterRisk | None, loss: Loss, **options: Any
) -> dict[str, Any]:
    outer_splits = outer.out_of_fold.splits if outer else None
    options |= {
        "inner": encode_splits(inner),
        "outer": encode_splits(outer_splits),
        "larger_is_better": loss.larger_is_better,
    }
    return {"plan": inner, "outer_plan": outer_splits, "options": options}


def _pair_folds(name: str, splits: Splits, answer: Answer) -> list[Quantity]:
    """Pair the fold labels, unless they were given."""
    if answer.get("folds") is None:
        return []
    return [Quantity("folds", name, splits.labels.ravel("F"), answer["folds"].astype(int))]


def _pair_predictions(name: str, out_of_fold: OutOfFold, answer: Answer, fits: Mapping[str, Fit]) -> Quantity:
    """Pair the predictions of the candidate that uses the largest share of its own tolerance."""
    splits = out_of_fold.splits
    order = np.lexsort((splits.rows, splits.repeat_numbers.repeat(splits.sizes)))
    actual = out_of_fold.predictions[order].reshape(len(order), -1).T
    expected = np.array_split(answer["predictions"], len(fits))
    scale = float(np.abs(next(iter(fits.values())).y).mean())
    shares = [
        compute_max_relative_error(actual[index], expected[index], scale=scale).difference / fit.tolerance
        for index, fit in enumerate(fits.values())
    ]
    worst = int(np.argmax(shares))
    label, fit = list(fits.items())[worst]
    if label and shares[worst] > 1:
        name += f" of {label}"
    return Quantity("fit", name, actual[worst], expected[worst], fit.tolerance, scale)


def _compute_risk_scales(risks: Floats, loss: Loss, fit: Fit) -> Floats:
    """The magnitude against which each candidate's risk, and what is derived from it, is judged."""
    magnitudes = np.where(np.isfinite(risks), np.abs(risks), 0.0)
    return np.array([max(value, compute_loss_scale(loss, value, fit)) for value in magnitudes])


def pair_loss_columns(
    table: pd.DataFrame, columns: Mapping[str, Floats], loss: Loss, fit: Fit
) -> list[Quantity]:
    """Pair the columns of `table` that hold losses, their standard errors and their p-values."""
    names = [name for name in _LOSS_COLUMNS if name in table]
    if not names:
        return []
    scales = _compute_risk_scales(table[names[0]].to_numpy(), loss, fit)
    scales_by_name = dict.fromkeys(names, scales)
    if "p_value" in table:
        # An error in a difference moves its t statistic by that error over the standard error.
        standard_errors = table["difference_se"].to_numpy()
        scales_by_name["p_value"] = np.maximum(
            1, scales / np.where(standard_errors > 0, standard_errors, np.inf)
        )
    return [
        Quantity("cost", name, table[name].to_numpy(), columns.get(name, []), fit.tolerance, scale)
        for name, scale in scales_by_name.items()
    ]


def format_labels(index: "pd.Index[Any]") -> list[str]:
    """Name each candidate. A number needs its index's name, as in "size 3"."""
    return [label if isinstance(label, str) else f"{index.name} {label}" for label in index]


def pair_choice(name: str, labels: Sequence[Any], index: int, r_index: float | None) -> Quantity:
    return Quantity("cost", name, [labels[index]], [None if r_index is None else labels[int(r_index) - 1]])


def pair_curve(curve: RiskCurve, fits: Mapping[str, Fit], answer: Answer) -> list[Quantity]:
    """Pair the folds, the predictions and the choice of every rule that is defined."""
    has_se = curve.comparison is not None and not np.isnan(curve.comparison.se[curve.comparison.lowest])
    choices = [
        pair_choice(f"choice by cv, {rule}", list(fits), curve.choose(rule), answer["choices"].get(rule))
        for rule in (RULES if has_se else ["min"])
    ]
    predictions = _pair_predictions("held-out predictions", curve.out_of_fold, answer, fits)
    return [*_pair_folds("folds", curve.out_of_fold.splits, answer), predictions, *choices]


def pair_outer(outer: OuterRisk | None, answer: Answer, fit: Fit) -> list[Quantity]:
    if outer is None:
        return []
    expected = answer["outer"]
    scale = float(_compute_risk_scales(np.array([outer.risk]), outer.score.loss, fit)[0])
    estimates = [
        Quantity("cost", f"outer {name}", actual, expected[name], fit.tolerance, scale)
        for name in ("risk", "se", "optimistic")
        if (actual := getattr(outer, name)) is not None
    ]
    predictions = _pair_predictions("outer held-out predictions", outer.out_of_fold, expected, {"": fit})
    return [*_pair_folds("outer folds", outer.out_of_fold.splits, expected), predictions, *estimates]


def pair_selection(
    result: Choice, criteria: Sequence[str], answer: Answer, fits: Sequence[Fit]
) -> list[Quantity]:
    """Pair the cross-validation, the choice by each of `criteria`, and the outer cross-validation.

    `fits` has each candidate's model. What depends on several candidates has the widest of their tolerances.
    """
    fit = max(fits, key=lambda candidate: candidate.tolerance)
    labels, scores = format_labels(result.labels), result.scores
    quantities = pair_loss_columns(result.table, answer["columns"], result.loss, fit)
    if scores.curve:
        quantities += pair_curve(scores.curve, dict(zip(labels, fits, strict=True)), answer)
    for name in criteria:
        quantities.append(
            pair_choice(f"choice by {name}", labels, scores.choose(name), answer["choices"].get(name))
        )
    if result.criterion in ("cv", *criteria):
        quantities.append(pair_choice("chosen", labels, result.position, answer["chosen"]))
    return quantities + pair_outer(result.outer, answer, fit)

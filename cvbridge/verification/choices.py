"""Verification of `select`: R refits each candidate, and then scores and chooses from its own results."""

from typing import Any

import numpy as np

from cvbridge.bridge.encode import encode_strings
from cvbridge.compat import selection_parity
from cvbridge.core import tolerances
from cvbridge.core.quantities import Quantity
from cvbridge.inference.selection.selector import Selection
from cvbridge.inference.selection.shared_rows import refit_on_rows
from cvbridge.models.fit import Fit
from cvbridge.verification import answers, r_side
from cvbridge.verification.comparison import compare_quantity
from cvbridge.verification.report import Verification
from cvbridge.verification.risks import verify_risk

_INFORMATION_CRITERIA = ("aic", "bic", "cp")


def verify_selection(result: Selection) -> Verification:
    table, labels = result.table, result.labels.tolist()
    options = {
        "criterion": result.criterion,
        "rule": result.rule,
        "columns": encode_strings(table.columns.tolist()),
    }
    arguments = selection_parity.build_arguments(result.splits, result.outer, result.loss, **options)
    for name in ("plan", "outer_plan"):
        arguments[name] = arguments[name] and r_side.describe_splits(arguments[name])

    parts, candidates = {}, []
    for label, fit in zip(labels, result.fits, strict=True):
        answer = r_side.run_task("evaluate_candidate_task", fit, sizes=_list_sizes(result, fit), **arguments)
        candidates.append(answer["stages"])
        reference = r_side.get_r_function_name(fit) + (" in each fold" if result.splits else "")
        parts[label] = Verification.from_comparisons(
            label, reference, answers.compare_fit(fit, answer["fit"])
        )
    for label, risk in zip(labels, result.true_risks, strict=False):
        parts[f"the true risk of {label}"] = verify_risk(risk)

    fit = max(result.fits, key=lambda candidate: candidate.tolerance)
    true_risks = np.array(result.true_risks, dtype=float) if result.true_risks else None
    answer = r_side.run_task(
        "choose_candidate_task",
        fit,
        loss=result.loss,
        candidates=candidates,
        true_risks=true_risks,
        **arguments,
    )
    criteria, unchecked = [name for name in (*_INFORMATION_CRITERIA, "oracle") if name in table], []
    if any(map(_is_exact_fit, result.fits)) and set(criteria) & set(_INFORMATION_CRITERIA):
        criteria = [name for name in criteria if name not in _INFORMATION_CRITERIA]
        unchecked.append(
            "AIC, BIC and Cp, which depend on rounding error since a candidate fits almost exactly."
        )
    quantities = [
        Quantity(
            "cost",
            name,
            table[name].to_numpy(),
            answer["columns"].get(name, []),
            fit.tolerance,
            _get_scale(name, fit),
        )
        for name in ("size", *criteria)
    ]
    quantities += selection_parity.pair_selection(result, criteria, answer, result.fits)
    combined = Verification.combine(f"Selection among {len(labels):,} models", parts, unchecked)
    comparisons = [*combined.comparisons, *map(compare_quantity, quantities)]
    return Verification.from_comparisons(
        combined.subject, combined.reference, comparisons, combined.notes, combined.unchecked
    )


def _list_sizes(result: Selection, fit: Fit) -> Any:
    """List the size of `fit` on all rows and on each outer training set, unless R can count it."""
    if fit.get_information_criteria():
        return None
    outer_splits = result.outer.out_of_fold.splits if result.outer else ()
    refits = [refit_on_rows(fit, np.unique(split.train_indices)) for split in outer_splits]
    return np.array([model.complexity for model in (fit, *refits)], dtype=float)


def _is_exact_fit(fit: Fit) -> bool:
    mse = float(np.mean((fit.y - fit.mu) ** 2))
    return fit.family.is_least_squares and mse <= tolerances.compute_mse_scale(mse, fit.y)


def _get_scale(column: str, fit: Fit) -> float:
    """An information criterion is a sum over rows, and may be near zero."""
    return len(fit.y) if column in _INFORMATION_CRITERIA else 0.0

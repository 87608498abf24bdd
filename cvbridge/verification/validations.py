"""Verifying one model, and its cross-validation."""

from cvbridge.compat.captured_call import Answer
from cvbridge.compat.validation_parity import (
    TRAINING_VALUES_WORKAROUND,
    build_refit_task,
    find_recomputed_terms,
    get_formula_fit,
)
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import Fit
from cvbridge.verification import answers, r_side
from cvbridge.verification.r_functions import verify_task
from cvbridge.verification.report import Verification


def verify_fit(fit: Fit) -> Verification:
    comparisons = answers.compare_fit(fit, r_side.run_task("run_fit", fit))
    return Verification.from_comparisons(fit.description, r_side.get_r_function_name(fit), comparisons)


def verify_by_refits(result: Validation) -> Verification:
    """Have R draw the folds by the same rule, and refit the model without each."""

    def pair_estimates(answer: Answer) -> dict[str, tuple[float, float]]:
        estimates = {"risk": (result.risk, answer["risk"])}
        if result.out_of_fold.score:
            estimates["adjusted risk"] = result.risk_adjusted, answer["risk_adjusted"]
        return estimates

    task = build_refit_task(result, pair_estimates)
    bugs = find_recomputed_terms(get_formula_fit(result), TRAINING_VALUES_WORKAROUND)
    notes = [f"{bug.description} {bug.workaround}" for bug in bugs]
    return verify_task(f"Cross-validation of {result.fit.description}", task, result, notes)

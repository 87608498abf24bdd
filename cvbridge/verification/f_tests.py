"""Verification of the F-test against refits in R."""

from cvbridge.core import tolerances
from cvbridge.inference.ftest.result import FTest, FTests
from cvbridge.models.pls.fit import PLS
from cvbridge.verification import answers, r_side
from cvbridge.verification.comparison import compare_numbers
from cvbridge.verification.report import Verification

_STATISTICS = ("s_test", "s_train", "df", "statistic_uncorrected", "statistic", "critical_value")
# R builds an n x n quadratic form, fold by fold, and takes its eigenvalues.
_MAX_ROWS = 1_000
_MAX_CELLS = 2e8


def verify_f_test(test: FTest) -> Verification:
    fit, unchecked = test.fit, []
    is_within_limit = test.n <= _MAX_ROWS and test.n**2 * len(test.splits) <= _MAX_CELLS
    calibrate = test.calibration == "exact" and is_within_limit
    if not calibrate:
        reason = "exceeds the size limit of the check" if test.draws is None else "depends on simulated draws"
        unchecked.append(f"the calibrated p-value, which {reason}.")
    if isinstance(fit, PLS) and test.parameters != fit.ncomp + 1:
        unchecked.append("the degrees of freedom of PLS, which R's pls does not compute. R took Python's.")
    expected = r_side.run_task(
        "f_test_task",
        fit,
        stream=test.random_seed,
        plan=r_side.describe_splits(test.splits),
        alpha=test.alpha,
        parameters=test.parameters if isinstance(fit, PLS) else None,
        calibrate=calibrate,
    )
    tolerance = fit.tolerance
    # A p-value comes from an iteration or a quadrature, so it has the GLM tolerance, as an absolute one.
    probability_tolerance = max(tolerance, tolerances.GLM)
    p_values = ["p_value", "p_value_calibrated"] if calibrate else ["p_value"]
    comparisons = [
        *answers.compare_fit(fit, expected["fit"]),
        *answers.compare_drawn_folds(test, expected),
        answers.compare_out_of_fold(test, expected["predictions"]),
        *(
            compare_numbers("cost", name, getattr(test, name), expected[name], tolerance)
            for name in _STATISTICS
        ),
        *(
            compare_numbers("cost", name, getattr(test, name), expected[name], probability_tolerance, 1.0)
            for name in p_values
        ),
    ]
    reference = f"{r_side.get_r_function_name(fit)} in each fold"
    return Verification.from_comparisons(
        f"F-test of {fit.description}", reference, comparisons, unchecked=unchecked
    )


def verify_f_tests(tests: FTests) -> Verification:
    parts = {name: verify_f_test(test) for name, test in tests.responses.items()}
    return Verification.combine(f"F-tests of {tests.fit.description}", parts)

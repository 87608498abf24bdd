"""`verify`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from cvbridge.compat.registry import find_verifier
from cvbridge.core.errors import InputError
from cvbridge.core.results import Result
from cvbridge.inference.cross_validation import CrossValidation
from cvbridge.inference.ftest.result import FTest, FTests
from cvbridge.inference.risk import Risk
from cvbridge.inference.selection.selector import Selection
from cvbridge.models.fit import Fit, ModelLike
from cvbridge.verification import choices, f_tests, risks, validations
from cvbridge.verification.mismatch_hints import list_mismatch_hints
from cvbridge.verification.r_functions import verify_with_entry
from cvbridge.verification.report import Verification

_CHECKS: dict[type, Callable[[Any], Verification]] = {
    Fit: validations.verify_fit,
    Risk: risks.verify_risk,
    CrossValidation: validations.verify_by_refits,
    FTest: f_tests.verify_f_test,
    FTests: f_tests.verify_f_tests,
    Selection: choices.verify_selection,
}


def verify(result: Result | ModelLike | float) -> Verification:
    """Recompute a result in live R, from its data, its formula and the same state of the random stream.

    Python's stream is not changed.

    Parameters
    ----------
    result : Result
        A fit, a risk, an F-test, or the result of a cross-validation, a selection or a resampling function.
        For a statsmodels fit, that fit's own numbers are checked.

    Returns
    -------
    Verification
        With `ok`, `mismatch`, `notes` and `unchecked`. It prints each quantity's difference and tolerance.

    Raises
    ------
    InputError
        If R has no equivalent of `result`.
    RError
        If R, or a package that it needs, is missing.

    Examples
    --------
    >>> from cvbridge import lm
    >>> verify(lm("y ~ x", {"y": [1, 2, 6], "x": [1, 2, 3]})).ok  # doctest: +SKIP
    True
    """
    verification = _find_check(result)(result)
    if verification.ok:
        return verification
    return replace(verification, notes=(*verification.notes, *list_mismatch_hints(result)))


def _find_check(result: object) -> Callable[[Any], Verification]:
    if type(result).__module__.partition(".")[0] == "statsmodels":
        from cvbridge.verification.statsmodels_fit import verify_statsmodels_fit

        return verify_statsmodels_fit
    if entry := find_verifier(result):
        return partial(verify_with_entry, entry)
    for result_type, check in _CHECKS.items():
        if isinstance(result, result_type):
            return check
    raise InputError(
        "verify takes a fit, a risk, an F-test, or the result of a cross-validation, a selection or a "
        f"resampling function, not a {type(result).__name__}. Pass the whole result, not one of its numbers."
    )

"""Verification of resubstitution, holdout and true risks."""

import math
from typing import Any

from cvbridge.data.frame import as_frame
from cvbridge.inference.risk import Risk
from cvbridge.inference.true_risk import DRAWS
from cvbridge.inference.truth import LinearTruth
from cvbridge.rng import RRandom
from cvbridge.verification import answers, r_side
from cvbridge.verification.comparison import compare_numbers
from cvbridge.verification.report import Verification

_STANDARD_ERRORS = 5
_SEED = 1_000_003
"""The seed of the second simulation, which is fixed so that `verify` is deterministic."""
_SIMULATED = (
    f"the very rows that were simulated, which a risk does not keep. R scored {DRAWS:,} fresh ones, and the "
    f"tolerance is {_STANDARD_ERRORS} standard errors of the difference."
)


def verify_risk(result: Risk) -> Verification:
    fit, loss, spec = result.fit, result.loss, result.fit.design.spec
    if result.se is not None:
        expected = _simulate_risk_in_r(result)
        margin = _STANDARD_ERRORS * math.hypot(result.se, expected["se"])
        tolerance = max(margin / (abs(expected["risk"]) or 1), fit.tolerance)
        scale = 0.0 if expected["risk"] else 1.0
        comparison = compare_numbers("cost", "risk", result, expected["risk"], tolerance, scale)
    else:
        if result.kind == "true":
            expected = r_side.run_task("exact_risk_task", fit, truth=_encode_linear_truth(result))
        else:
            new = r_side.encode_model_columns(spec, result.against) if result.kind == "holdout" else None
            expected = r_side.run_task("risk_task", fit, loss=loss, new=new)
        comparison = answers.compare_loss("risk", result, expected["risk"], loss, fit)
    return Verification.from_comparisons(
        f"{result.kind.capitalize()} risk of {fit.description}",
        r_side.get_r_function_name(fit),
        [*answers.compare_fit(fit, expected["fit"]), comparison],
        unchecked=[] if result.se is None else [_SIMULATED],
    )


def _encode_linear_truth(result: Risk) -> dict[str, Any]:
    truth = result.against
    column_names = r_side.map_column_names(
        result.fit.design.spec, as_frame({name: [0] for name in truth.names})
    )
    positions = {name: truth.names.index(column) + 1 for name, column in column_names.items()}
    parts = ("intercept", "slopes", "mean", "cov", "sigma")
    return {"positions": positions} | {name: getattr(truth, name) for name in parts}


def _simulate_risk_in_r(result: Risk) -> Any:
    fit, truth, new = result.fit, None, None
    if isinstance(result.against, LinearTruth):
        truth = _encode_linear_truth(result)
    else:
        new = r_side.encode_model_columns(
            fit.design.spec, as_frame(result.against.draw(DRAWS, RRandom(_SEED)))
        )
    stream = RRandom(_SEED).random_seed
    return r_side.run_task(
        "simulated_risk_task", fit, stream=stream, loss=result.loss, truth=truth, new=new, draws=DRAWS
    )

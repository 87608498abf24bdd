"""The risk of a fitted model under a known distribution: exact where that is possible, else simulated."""

import math
from collections.abc import Sequence

import numpy as np

from cvbridge import limits
from cvbridge.core.arguments import validate_integer
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import DataError, InputError, format_count
from cvbridge.data.frame import Frame, as_frame
from cvbridge.formula.syntax import Symbol, walk
from cvbridge.inference.risk import Risk
from cvbridge.inference.truth import FUNCTION_HINT, LinearTruth, SampledTruth, TruthLike, as_truth
from cvbridge.models.fit import Fit, ModelLike, as_fit, require_single_response
from cvbridge.resampling.losses import Loss, LossLike, as_loss
from cvbridge.rng import RRandom, resolve_stream

DRAWS = 100_000
_BATCH_COUNT = 50


def true_risk(
    fit: ModelLike,
    truth: TruthLike,
    loss: LossLike = "mse",
    *,
    draws: int = DRAWS,
    rng: RRandom | None = None,
) -> Risk:
    """Compute the expected loss of a fitted model on a new row from a known distribution.

    For squared error, a linear truth and a model that is linear in any of its predictors, the risk is

        sigma^2 + (d0 + d' mean)^2 + d' cov d,

    where d0 and d are the true intercept and slopes less the fitted ones. That holds whether or not the
    predictors and the noise are normal, and it uses no random number. Any other risk is the loss on `draws`
    simulated rows. R has no equivalent function.

    Parameters
    ----------
    fit : fitted model
        A model with one response. Its coefficients are treated as fixed.
    truth : LinearTruth or callable
        The distribution, or a function of (n, rng) that returns n rows that include the response.
    loss : str or callable, default "mse"
        A built-in loss, or a function of (y, yhat).
    draws : int, default 100000
        The number of rows to simulate if the risk has no closed form.
    rng : RRandom, optional
        The stream for the simulation. The default is the global stream.

    Returns
    -------
    Risk
        A float. Its `se` is the simulation's standard error, or None if the risk is exact.

    Raises
    ------
    InputError
        If the model uses a variable that `truth` does not describe.
    DataError
        If a simulated row has no response or no prediction.

    Examples
    --------
    >>> import cvbridge as cb
    >>> fit = cb.lm("y ~ x", {"x": [0, 1, 2], "y": [0, 3, 6]})
    >>> round(cb.true_risk(fit, cb.LinearTruth({"x": 1})), 6)
    5.0
    """
    return compute_true_risks([fit], truth, loss, draws=draws, rng=rng)[0]


def compute_true_risks(
    fits: Sequence[ModelLike],
    truth: TruthLike,
    loss: LossLike = "mse",
    *,
    draws: int = DRAWS,
    rng: RRandom | None = None,
) -> list[Risk]:
    """`true_risk` of each fit. If any must be simulated, all are simulated on the same rows."""
    models = [require_single_response(as_fit(fit)) for fit in fits]
    distribution, stream = as_truth(truth), resolve_stream(rng)
    pairs = [(model, as_loss(loss, model)) for model in models]
    n = validate_integer(draws, "draws", 2 * _BATCH_COUNT)
    if isinstance(distribution, LinearTruth):
        for model in models:
            _check_truth_covers_model(model, distribution)
        if all(model_loss.is_squared_error and _is_linear(model) for model, model_loss in pairs):
            return [
                Risk(_compute_exact_risk(model, distribution), "true", model, model_loss, distribution)
                for model, model_loss in pairs
            ]
    width = max(model.design.x.shape[1] for model in models)
    limits.check_memory(n * (width + 1), f"Simulating {n:,} rows", "Lower draws.")
    with stream.restore_on_error():
        if isinstance(distribution, LinearTruth):
            w, y = distribution.sample_arrays(n, stream)
            return [
                _estimate_risk(model, model_loss, distribution, distribution.build_frame(w), y)
                for model, model_loss in pairs
            ]
        frame = as_frame(distribution.draw(n, stream))
        if frame.n != n:
            raise DataError(
                f"The truth returned {format_count(frame.n, 'row')} for n = {n:,}. It must return n."
            )
        return [
            _estimate_risk(model, model_loss, distribution, frame, model.evaluate_response(frame))
            for model, model_loss in pairs
        ]


def _check_truth_covers_model(fit: Fit, truth: LinearTruth) -> None:
    if fit.family.is_binomial:
        raise InputError(f"A LinearTruth has normal noise, so it cannot give classes. {FUNCTION_HINT}")
    spec, data, frame = fit.design.spec, fit.design.data, truth.build_frame(truth.mean[None])
    nodes = [spec.terms.variables[k] for k in (*spec.predictors, *spec.terms.offsets)]
    for part in (part for node in (*nodes, spec.offset) for part in walk(node)):
        if isinstance(part, Symbol) and data.resolve(part.name) and not frame.resolve(part.name):
            raise InputError(
                f"The model uses {part.name!r}, which the truth does not describe. "
                "Add it to coef, with 0 if it has no effect."
            )
    for variable in fit.design.layout.levels:
        if isinstance(node := spec.terms.variables[variable], Symbol):
            raise InputError(f"{node.name!r} has levels, and a LinearTruth has only numbers. {FUNCTION_HINT}")


def _is_linear(fit: Fit) -> bool:
    spec = fit.design.spec
    return (
        # A model without a model matrix, such as an r_model, can be any function of the predictors.
        fit.column_count is not None
        and fit.family.link == "identity"
        and fit.design.offset is None
        and all(term.bit_count() == 1 for term in spec.terms.terms)
        and all(isinstance(spec.terms.variables[k], Symbol) for k in spec.predictors)
    )


def _compute_exact_risk(fit: Fit, truth: LinearTruth) -> float:
    """The bias is affine in W, so its value at the mean and its change along each row of `root` suffice."""
    w = np.vstack((truth.mean, truth.mean + truth.root))
    bias = (
        truth.intercept
        + w @ truth.slopes
        - fit.predict_from_design(*fit.build_model_matrix(truth.build_frame(w)))
    )
    return float(truth.sigma**2 + bias[0] ** 2 + np.square(bias[1:] - bias[0]).sum())


def _estimate_risk(fit: Fit, loss: Loss, truth: LinearTruth | SampledTruth, frame: Frame, y: Floats) -> Risk:
    yhat = fit.predict_from_design(*fit.build_model_matrix(frame))
    if undefined := np.count_nonzero(~(np.isfinite(y) & np.isfinite(yhat))):
        raise DataError(
            f"{undefined:,} of the {frame.n:,} simulated rows have no response or no prediction, so the risk "
            "is undefined. Check that the truth stays where the formula's functions are defined."
        )
    value = loss.require_defined(loss.evaluate(y, yhat), "the simulated rows")
    parts = loss.compute_casewise(y, yhat)
    if parts is None:
        # Batch means, for a loss that is not a mean over cases. A function may return only its mean.
        batches = zip(np.array_split(y, _BATCH_COUNT), np.array_split(yhat, _BATCH_COUNT), strict=True)
        parts = np.array([loss.evaluate(*batch) for batch in batches])
    with np.errstate(invalid="ignore"):
        return Risk(value, "true", fit, loss, truth, float(parts.std(ddof=1)) / math.sqrt(len(parts)))

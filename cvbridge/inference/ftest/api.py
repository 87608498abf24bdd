"""`f_test`."""

from typing import Any

from cvbridge.core import parallel
from cvbridge.core.arguments import validate_choice, validate_fraction, validate_integer
from cvbridge.core.errors import InputError
from cvbridge.inference.ftest.folds import check_partition
from cvbridge.inference.ftest.least_squares import compute_least_squares_sums
from cvbridge.inference.ftest.pls import compute_pls_sums
from cvbridge.inference.ftest.result import FTest, FTests
from cvbridge.inference.ftest.simulated_null import SimulatedNull, SimulationOptions
from cvbridge.inference.ftest.sums_of_squares import SumsOfSquares
from cvbridge.models.fit import DataLike, Fit, ModelLike, as_fit
from cvbridge.models.pls.fit import PLS
from cvbridge.models.regression.fit import Regression
from cvbridge.resampling.folds import FoldsLike, as_splits
from cvbridge.resampling.losses import MSE
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.risks import compute_pooled_risk
from cvbridge.rng import RRandom, resolve_stream

_MAX_DRAWS = 1_000_000


def f_test(
    fit: ModelLike,
    folds: FoldsLike = 10,
    alpha: float = 0.05,
    *,
    data: DataLike | None = None,
    dof: str = "kraemer_sugiyama",
    draws: int = 999,
    seed: int = 1,
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> FTest | FTests:
    """Test whether a model's held-out error is too far above its training error.

    The result has the published K-fold F-test and a calibrated p-value, which rejects a correct model at the
    rate `alpha`. That p-value is exact for least squares on fixed columns, and otherwise simulated.
    r_reference/f_test.R computes the same in R.

    Parameters
    ----------
    fit : fitted model
        A least-squares or PLS model. Several responses are tested separately, on the same folds.
    folds : int, str, array_like or Folds, default 10
        As in `cross_validate`. Each row must be held out exactly once.
    alpha : float, default 0.05
        The significance level.
    data : data frame or dict, optional
        Rows on which to refit and test the model. The default is its own.
    dof : {"kraemer_sugiyama", "naive"}, default "kraemer_sugiyama"
        The degrees of freedom of PLS. "naive" counts the components and the mean.
    draws : int, default 999
        The number of draws of a simulated calibration.
    seed : int, default 1
        The seed of the private stream for those draws.
    rng : RRandom, optional
        The stream that draws the folds. The default is the global stream.
    n_jobs : int, optional
        The number of joblib workers.

    Returns
    -------
    FTest or FTests
        With `statistic`, `df`, `p_value`, `p_value_calibrated` and `plot()`. FTests is for several responses.

    Raises
    ------
    InputError
        If the model type is not supported, or `folds` is not a partition of the rows.
    FitError
        If the model fits exactly, or a training set has no residual degrees of freedom.

    Examples
    --------
    >>> from cvbridge import lm
    >>> result = f_test(lm("y ~ 1", {"y": [1, 3, 4, 8]}), [1, 1, 2, 2])
    >>> round(result.s_test), round(result.s_train), round(result.statistic, 6), result.df
    (74, 10, 3.7, (4, 2.0))
    """
    model = as_fit(fit)
    if not isinstance(model, Regression | PLS) or not model.family.is_least_squares:
        raise InputError(
            f"The F-test is for least squares and PLS, not {model.description}. Use cross_validate for it."
        )
    naive = validate_choice(dof, "dof", ("kraemer_sugiyama", "naive")) == "naive"
    level = validate_fraction(alpha, "alpha")
    simulation = SimulationOptions(
        validate_integer(draws, "draws", 1, _MAX_DRAWS),
        validate_integer(seed, "seed", 1, 2**31 - 1),
        parallel.validate_n_jobs(n_jobs),
    )
    model = model.prepare_for_validation(data)
    fits: list[Any] = list(model.responses.values())
    with resolve_stream(rng).restore_on_error():
        splits = as_splits(folds, fits[0], rng)
        check_partition(splits)
        if isinstance(model, PLS):
            sums = compute_pls_sums(fits, splits, naive, simulation)
        else:
            sums = compute_least_squares_sums(fits, splits, simulation)
        tests = tuple(
            _build_result(response_fit, level, response_sums)
            for response_fit, response_sums in zip(fits, sums, strict=True)
        )
    return tests[0] if model.y.ndim == 1 else FTests(model, tests)


def _build_result(fit: Fit, alpha: float, sums: SumsOfSquares) -> FTest:
    out_of_fold, s_test, s_train, parameters, null = sums
    score, weights = Score(MSE, fit.y), fit.response.weights
    n = len(fit.y) if weights is None else int((weights > 0).sum())
    simulated = "bootstrap" if isinstance(fit, PLS) else "conditional"
    calibration = simulated if isinstance(null, SimulatedNull) else "exact"
    statistics = s_test, s_train, parameters / len(out_of_fold.splits)
    return FTest(
        fit,
        score,
        out_of_fold,
        float(compute_pooled_risk(score, out_of_fold)),
        alpha,
        n,
        *statistics,
        null,
        calibration,
    )

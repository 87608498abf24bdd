"""What the R functions that cross-validate one formula model share: quantities, known bugs and a fallback."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvbridge.compat.captured_call import Answer, CapturedModel
from cvbridge.compat.r_function import KnownRBug, RTask
from cvbridge.core import tolerances
from cvbridge.core.errors import InputError, format_count, format_list
from cvbridge.core.quantities import Quantity
from cvbridge.data.values import Factor, Text
from cvbridge.formula.design_spec import DesignSpec
from cvbridge.formula.syntax import Symbol, walk
from cvbridge.inference.validation import Validation
from cvbridge.models.fit import Fit
from cvbridge.models.regression.fit import Regression
from cvbridge.resampling.losses import Loss

TRAINING_VALUES_WORKAROUND = "R was made to predict with the training rows' values too."


def get_formula_fit(result: Validation) -> Fit:
    if not isinstance(result.fit, Fit):
        raise InputError(f"R cannot fit a {result.fit.description}. verify needs a model from a formula.")
    return result.fit


def is_single_regression(fit: object) -> bool:
    return isinstance(fit, Regression) and fit.coding.column is None


def compute_loss_scale(loss: Loss, value: float, fit: Fit) -> float:
    """Compute the size below which a loss is judged absolutely, being mostly rounding error."""
    if loss.built_in and loss.name == "r2":
        return 1.0
    if loss.is_squared_error:
        return tolerances.compute_mse_scale(value, fit.y)
    return tolerances.compute_rounding_scale(fit.y) if loss.built_in and loss.name in ("mae", "rmse") else 0.0


def pair_loss(name: str, actual: float, expected: float | None, result: Validation) -> Quantity:
    fit = get_formula_fit(result)
    scale = compute_loss_scale(result.loss, actual, fit)
    return Quantity("cost", name, actual, np.nan if expected is None else expected, fit.tolerance, scale)


def pair_folds(result: Validation, expected: ArrayLike) -> Quantity:
    return Quantity("folds", "folds", result.folds.ravel("F"), np.asarray(expected, dtype=int))


def pair_predictions(result: Validation, expected: ArrayLike, order: Any = None) -> Quantity:
    """Pair the held-out predictions, by repeat and then by row unless `order` gives the row indices."""
    fit, actual = get_formula_fit(result), result.predictions.to_numpy().ravel("F")
    selected = actual[result.folds.ravel("F") > 0 if order is None else order]
    return Quantity(
        "fit", "held-out predictions", selected, expected, fit.tolerance, float(np.abs(fit.y).mean())
    )


def build_refit_task(
    result: Validation,
    pair_estimates: Callable[[Answer], Mapping[str, tuple[float, float]]],
    function: str = "run_refits",
    **arguments: Any,
) -> RTask:
    """Have R draw the folds by the same rule, and refit the model without each.

    `pair_estimates` maps R's answer to the name, the Python value and the R value of each estimate.
    """

    def get_quantities(result: Validation, answer: Answer) -> list[Quantity]:
        folds = [] if answer["folds"] is None else [pair_folds(result, answer["folds"])]
        estimates = [pair_loss(name, *values, result) for name, values in pair_estimates(answer).items()]
        return [*folds, pair_predictions(result, answer["predictions"]), *estimates]

    arguments = {"plan": result.splits, "adjusted": result.out_of_fold.score is not None, **arguments}
    fit = get_formula_fit(result)
    return RTask(
        function, "{fitter} in each fold", arguments, result.random_seed, fit, result.loss, get_quantities
    )


def select_bugs(conditions: Mapping[str, object]) -> list[KnownRBug]:
    """List the descriptions whose condition is true, as bugs with no workaround."""
    return [KnownRBug(description) for description, applies in conditions.items() if applies]


def _list_removed_symbols(spec: DesignSpec) -> list[str]:
    variables = spec.terms.variables
    used = [variables[index] for index in (0, *spec.predictors, *spec.terms.offsets)]
    used_names = {node.name for root in used for node in walk(root) if isinstance(node, Symbol)}
    return [node.name for node in variables if isinstance(node, Symbol) and node.name not in used_names]


def find_recomputed_terms(fit: Fit, workaround: str | None = None) -> list[KnownRBug]:
    """Find the terms, such as I(x - mean(x)), that R's `predict` recomputes from the new rows."""
    if not (labels := fit.design.layout.replays.recomputed_by_r):
        return []
    description = (
        f"R recomputes {format_list(labels)} from the rows being predicted. cvbridge reuses what the "
        "training rows gave."
    )
    return [KnownRBug(description, workaround)]


def find_common_bugs(name: str, fit: Fit, model: CapturedModel | None) -> list[KnownRBug]:
    """Find the bugs of every R function that refits a model on subsets of its data frame's rows."""
    design, bugs = fit.design, []
    if model and (unsplit := [*model.unsplit, *design.spec.outside]):
        bugs.append(KnownRBug(f"R never splits {format_list(unsplit)} into folds, only columns of the data."))
    if design.incomplete:
        rows = format_count(design.incomplete, "incomplete row")
        bugs.append(
            KnownRBug(
                f"{name} does not drop the {rows}, and so gives NA or stops.",
                "R was given the complete rows.",
            )
        )
    if design.subset is not None:
        bugs.append(
            KnownRBug(f"{name} splits all rows, whatever the fit's subset.", "R was given the subset's rows.")
        )
    removed = filter(design.data.resolve, _list_removed_symbols(design.spec))
    if labels := [
        column for column in removed if isinstance(design.data.get_column(column, column), Text | Factor)
    ]:
        description = f"R stops at a new level of {format_list(labels)}, although the formula removes it."
        bugs.append(KnownRBug(description, "R was given only whether it is missing."))
    return bugs

"""`step`: R's stepwise selection of terms by AIC."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import pandas as pd

from cvbridge.compat.leaps.column_subset import ColumnSubset
from cvbridge.compat.step.scope import as_scope, get_term_sets
from cvbridge.compat.step.search import StepRecord, StepSearch
from cvbridge.core import parallel
from cvbridge.core.arguments import validate_choice, validate_env, validate_integer, validate_number
from cvbridge.core.arrays import Ints
from cvbridge.core.errors import InputError, format_count, warn
from cvbridge.core.results import Display
from cvbridge.data.frame import Frame
from cvbridge.formula.design import Design, build_design
from cvbridge.formula.functions.registry import Dependence
from cvbridge.inference.selection.outer import OuterRisk, draw_outer_splits, estimate_outer_risk
from cvbridge.inference.selection.rewriting import rewrite_design
from cvbridge.models.fit import ModelLike, as_fit, require_single_response
from cvbridge.models.regression.fit import Regression
from cvbridge.plots import Axes
from cvbridge.resampling.engine import predict_out_of_fold
from cvbridge.resampling.folds import FoldsLike
from cvbridge.resampling.learner import FoldPredictions
from cvbridge.resampling.losses import LossLike, as_loss
from cvbridge.resampling.out_of_fold import Score
from cvbridge.resampling.risks import compute_pooled_risk
from cvbridge.rng import RRandom, resolve_stream


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Regression):
    """The result of `step`. As in R, it is the selected fit, with `coef`, `predict` and `summary`.

    Attributes
    ----------
    table : DataFrame
        R's `$anova`: the term that each step added or dropped, with the deviance and AIC after it.
    best : Regression
        The same model as a plain fit.
    outer : OuterRisk or None
        The outer cross-validation, if `outer` was given.

    Examples
    --------
    >>> from cvbridge import lm
    >>> d = {"a": [1, 2, 3, 4, 5, 6], "b": [1, 0, 0, 1, 1, 0], "y": [2.1, 3.9, 6.2, 7.9, 10.1, 11.8]}
    >>> step(lm("y ~ a + b", d)).table.index.tolist()
    ['', '- b']
    """

    best: Regression
    """The same model as a plain fit."""
    steps: tuple[StepRecord, ...]
    score_name: str
    start: Regression
    """The starting model, on the rows that are complete for the scope."""
    scope_design: Design
    """A design on the same rows, with every variable of the scope."""
    search: StepSearch
    search_warnings: tuple[str, ...]
    outer: OuterRisk | None

    fill_out_of_fold = Regression.fill_out_of_fold

    def refit(self, design: Design) -> Self:
        return self.best.refit(design)  # type: ignore[return-value]

    @property
    def table(self) -> pd.DataFrame:
        """R's `$anova`. Its AIC is that of `extractAIC`."""
        names = ["Step", "Resid. Df", "Resid. Dev", self.score_name]
        table = pd.DataFrame(list(self.steps), columns=names).set_index("Step")
        table.insert(0, "Df", table["Resid. Df"].diff())
        table.insert(1, "Deviance", table["Resid. Dev"].diff().abs())
        return table

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the AIC after each step.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        """
        from cvbridge.plots.selection import plot_steps

        return plot_steps(self.table[self.score_name], ax)

    def _build_display(self) -> Display:
        notes = (f"Chosen: {self.description}", *((self.outer.note,) if self.outer else ()))
        return Display(f"Stepwise selection on {len(self.y):,} rows", self.table, notes)

    def _get_fields(self) -> Mapping[str, Any]:
        return {**super()._get_fields(), "steps": self.table, "outer": self.outer}


def step(
    fit: ModelLike,
    scope: str | ModelLike | Mapping[str, str | ModelLike | None] | None = None,
    scale: float = 0,
    direction: str | None = None,
    *,
    steps: int = 1000,
    k: float = 2,
    env: Mapping[str, Any] | None = None,
    outer: FoldsLike | bool | None = None,
    loss: LossLike = "mse",
    rng: RRandom | None = None,
    n_jobs: int | None = None,
) -> Stepwise:
    """Drop or add one term at a time while the AIC falls, as R's `step` does.

    Parameters
    ----------
    fit : fitted model
        The starting model, from `lm`, `glm` or `glm_nb`.
    scope : str, fitted model or dict, optional
        The upper bound, or a dict with "lower" and "upper". In a formula, '.' means the starting model.
    scale : float, default 0
        A known error variance, which gives Cp. With 0 the variance is estimated.
    direction : one of {"both", "backward", "forward"}, optional
        The default is "backward" if `scope` is None, and otherwise "both".
    steps : int, default 1000
        The maximum number of steps.
    k : float, default 2
        The penalty for each parameter. `log(n)` gives BIC.
    env : dict, optional
        Values that the formulas of `scope` use and that are not columns.
    outer : bool, int, str, array_like or Folds, optional
        Folds around the whole search, to estimate its risk. True means 10.
    loss : str or callable, default "mse"
        The loss for `outer`.
    rng : RRandom, optional
        The stream that draws the outer folds. The default is the global stream.
    n_jobs : int, optional
        The number of joblib workers.

    Returns
    -------
    Stepwise
        The selected fit, with `table`, `outer` and `plot()`.

    Raises
    ------
    InputError
        If the starting model lacks a term of the lower scope, or is not a regression.
    FitError
        If the starting model has no finite AIC.

    Examples
    --------
    >>> from cvbridge import lm
    >>> d = {"a": [1, 2, 3, 4, 5, 6], "b": [1, 0, 0, 1, 1, 0], "y": [2.1, 3.9, 6.2, 7.9, 10.1, 11.8]}
    >>> step(lm("y ~ a + b", d)).formula
    'y ~ a'
    """
    start = require_single_response(as_fit(fit))
    if not isinstance(start, Regression) or isinstance(start, ColumnSubset):
        raise InputError(f"fit must be a model from lm, glm or glm_nb, not {start.description}.")
    start = start.best if isinstance(start, Stepwise) else start
    direction = validate_choice(
        direction or ("backward" if scope is None else "both"), "direction", ("both", "backward", "forward")
    )
    if validate_number(k, "k") < 0 or validate_number(scale, "scale") < 0:
        raise InputError(
            f"k={k} and scale={scale} cannot be negative. k=2 gives AIC, and scale=0 estimates the variance."
        )
    validate_env(env)
    parallel.validate_n_jobs(n_jobs)
    bounds, values = as_scope(scope, direction, start.design.spec.terms, start.design.data)
    search = StepSearch(bounds, k, scale, validate_integer(steps, "steps"))
    start, scope_design = _build_scope_design(start, search, {**values, **(env or {})})
    score = Score(as_loss(loss, start), start.y)
    with resolve_stream(rng).restore_on_error():
        outer_splits = draw_outer_splits(outer, start, None, rng, score.loss)
        best, records, fit_warnings = search.run(start, scope_design, n_jobs)
        outer_risk = None
        if outer_splits is not None:
            is_self_contained = best.design.rows is None or best.design.dependence is Dependence.ROW
            winner = best if is_self_contained else best.refit(best.design.rebuild_on_own_rows())
            optimistic = compute_pooled_risk(
                score, predict_out_of_fold(winner, outer_splits, n_jobs=n_jobs, quiet=True)
            )
            procedure = partial(_select_on_training_fold, search, start, scope_design)
            outer_risk = estimate_outer_risk(procedure, start, outer_splits, score, float(optimistic), n_jobs)
    if fit_warnings:
        warn(f"The search's last fit {' and '.join(fit_warnings)}.")
    if zero_count := len(start.y) - start.nobs:
        warn(
            f"The search ignores {format_count(zero_count, 'row')} of zero weight. R's step counts each as "
            "a row and as a parameter, so its AIC differs and it may choose another model."
        )
    parts = {field.name: getattr(best, field.name) for field in fields(best)}
    name = "Cp" if scale and best.kind == "lm" else "AIC"
    return Stepwise(
        **parts,
        best=best,
        steps=tuple(records),
        score_name=name,
        start=start,
        scope_design=scope_design,
        search=search,
        search_warnings=fit_warnings,
        outer=outer_risk,
    )


def _build_scope_design(
    start: Regression, search: StepSearch, env: Mapping[str, Any]
) -> tuple[Regression, Design]:
    """A design with every variable in scope, and the starting model on the rows that are complete for it."""
    design, scope = start.design, search.scope
    terms, upper = design.spec.terms, scope.upper
    current_terms, current_variables = (
        set(get_term_sets(terms)),
        {label for term in get_term_sets(terms) for label in term},
    )
    if upper is None or not (extra := [term for term in get_term_sets(upper) if term not in current_terms]):
        if not scope.allows_dropping:
            warn("A forward search has no term to add. Give a larger model or its formula as scope.")
        return start, design
    new_variables = dict.fromkeys(
        frozenset([label]) for term in extra for label in sorted(term - current_variables)
    )
    if not new_variables:
        return start, design
    frame: Frame = design.load_full_data()
    scope_design = rewrite_design(
        design, scope.toggle_terms(terms, list(new_variables)).format_formula(), frame, env
    )
    if dropped := len(design.x) - len(scope_design.x):
        warn(
            f"{format_count(dropped, 'row')} with missing values in the scope dropped, leaving "
            f"{len(scope_design.x):,}."
        )
        start = start.refit(rewrite_design(scope_design, terms.format_formula()))
    return start, scope_design


def _select_on_training_fold(
    search: StepSearch, start: Regression, scope_design: Design, train: Ints, test: Ints
) -> FoldPredictions:
    """Repeat the search on the rows `train`, and predict the rows `test` with its last model."""
    rows = scope_design.frame.take(train)
    first = start.refit(build_design(start.design.spec, rows))
    best, _, fit_warnings = search.run(first, build_design(scope_design.spec, rows), 1)
    return FoldPredictions(
        best.predict_from_design(*best.build_model_matrix(scope_design.frame.take(test))), None, fit_warnings
    )

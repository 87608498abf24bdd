"""The base result of `select` and `best_subsets`: a criterion, a rule, and a table with one row chosen."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cvbridge.core.arguments import validate_choice
from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.errors import InputError
from cvbridge.core.results import Result
from cvbridge.inference.comparison import find_lowest
from cvbridge.inference.selection.curve import RiskCurve, get_loss_sign
from cvbridge.inference.selection.outer import OuterRisk
from cvbridge.resampling.losses import Loss
from cvbridge.resampling.splits import Splits

if TYPE_CHECKING:
    from cvbridge.plots.selection import SelectionPlotData

CRITERIA = {
    "cv": "cross-validation",
    "aic": "AIC",
    "bic": "BIC",
    "cp": "Cp",
    "adj_r2": "adjusted R squared",
    "oracle": "the oracle",
}
RULES = {
    "min": "",
    "one_se": "the simplest within one casewise standard error of the best",
    "one_se_paired": "the simplest within one standard error of its paired difference from the best",
}


@dataclass(frozen=True, eq=False)
class Scores:
    """Every candidate's score by each criterion that is defined for them."""

    loss: Loss
    complexity: Floats
    curve: RiskCurve | None
    columns: dict[str, Floats]

    def choose(self, criterion: str, rule: str = "min") -> int:
        if criterion == "cv" and self.curve:
            return self.curve.choose(rule)
        direction = {"adj_r2": -1, "oracle": get_loss_sign(self.loss)}.get(criterion, 1)
        scores = direction * self.columns[criterion]
        # A perfect fit has an AIC of minus infinity.
        return find_lowest(np.maximum(scores, -1e300), self.complexity)


def validate_criterion(criterion: str, criteria: Collection[str], rule: str, folds: Any) -> None:
    validate_choice(criterion, "criterion", criteria)
    if validate_choice(rule, "rule", RULES) != "min" and criterion != "cv":
        raise InputError(
            f"rule={rule!r} needs standard errors, which only criterion='cv' has, not "
            f"criterion={criterion!r}."
        )
    if folds is None and criterion == "cv":
        raise InputError(
            "criterion='cv' needs folds, but folds=None. Give a count, or choose a criterion such as 'bic'."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    scores: Scores
    labels: "pd.Index[Any]"
    criterion: str
    rule: str
    position: int
    """The zero-based index of the chosen row in the table."""
    outer: OuterRisk | None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each candidate, with a column for each score that is defined for them."""
        curve = self.scores.curve
        return pd.DataFrame(
            (curve.get_table_columns() if curve else {}) | self.scores.columns, self.labels, copy=True
        )

    @property
    def chosen(self) -> Any:
        """The label of the chosen row."""
        return self.labels.tolist()[self.position]

    @property
    def choices(self) -> dict[str, Any]:
        """The label that each criterion chooses."""
        scores, labels = self.scores, self.labels.tolist()
        available = [name for name in CRITERIA if name in scores.columns or (name == "cv" and scores.curve)]
        return {name: labels[scores.choose(name, self.rule)] for name in available}

    @property
    def loss(self) -> Loss:
        return self.scores.loss

    @property
    def splits(self) -> Splits | None:
        return self.scores.curve.out_of_fold.splits if self.scores.curve else None

    @property
    def folds(self) -> Ints | None:
        """Each row's fold, from 1. Repeats are columns."""
        return None if self.splits is None else self.splits.labels

    @property
    def fold_losses(self) -> pd.DataFrame:
        """Each fold's own loss, with a column for each candidate."""
        if (curve := self.scores.curve) is None:
            raise InputError("fold_losses is undefined for folds=None. Give a number of folds.")
        splits = curve.out_of_fold.splits
        index = pd.MultiIndex.from_arrays([splits.repeat_numbers, splits.numbers], names=["repeat", "fold"])
        losses = self.loss.evaluate_by_split(curve.score.y, curve.out_of_fold.predictions, splits)
        table = pd.DataFrame(losses, index, self.labels).sort_index()
        return table.droplevel("repeat") if splits.repeat_count == 1 else table

    def _build_plot_data(self) -> "SelectionPlotData":
        from cvbridge.plots.selection import SelectionPlotData

        table, column, title, threshold = self.table, self.criterion, CRITERIA[self.criterion], None
        if self.criterion in ("cv", "oracle"):
            column, title = "cv" if self.scores.curve else "oracle", self.loss.title
        if self.rule == "one_se":
            best = table.iloc[self.scores.choose("cv")]
            threshold = float(best["cv"] + get_loss_sign(self.loss) * best["se"])
        return SelectionPlotData(
            table, column, title[0].upper() + title[1:], self.criterion, self.position, threshold
        )

    def _format_notes(self, chosen: str, rows: int) -> tuple[str, ...]:
        splitting = f"{self.splits.summary}; cv is the {self.loss.title}" if self.splits else f"{rows:,} rows"
        rule = f", as {RULES[self.rule]}" if RULES[self.rule] else ""
        outer = (self.outer.note,) if self.outer else ()
        return (splitting, f"Chosen by {CRITERIA[self.criterion]}{rule}: {chosen}", *outer)

    def _get_fields(self) -> Mapping[str, Any]:
        splits = self.splits
        return {
            "criterion": self.criterion,
            "rule": self.rule,
            "loss": self.loss.name,
            "chosen": self.chosen,
            "choices": self.choices,
            "table": self.table,
            "outer": self.outer,
            "fold_rule": splits and splits.description,
            "sample_kind": splits and splits.sample_kind,
            "folds": self.folds,
        }

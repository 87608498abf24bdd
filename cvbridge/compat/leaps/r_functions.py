"""`leaps::regsubsets` in the registry of R functions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cvbridge.bridge.encode import encode_strings
from cvbridge.compat import selection_parity
from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.leaps.api import CRITERIA, BestSubsets
from cvbridge.compat.leaps.search import METHODS
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.compat.validation_parity import select_bugs
from cvbridge.core import tolerances
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.core.quantities import Quantity


class RegsubsetsFunction(RFunction):
    package = "leaps"
    names = ("regsubsets.formula", "regsubsets.default")
    result_type = BestSubsets

    def translate_call(self, call: CapturedCall) -> PythonCall:
        arguments = call.arguments
        if arguments["nbest"] != 1:
            raise InputError(
                f"nbest={arguments['nbest']} has no equivalent: best_subsets keeps one subset of each size."
            )
        if arguments["method"] not in METHODS:
            raise InputError(f"method={arguments['method']!r} has no equivalent in best_subsets.")
        if arguments["has_force_out"]:
            raise InputError(
                "force.out has no equivalent in best_subsets. Remove those terms from the formula."
            )
        keywords = {
            "folds": None,
            "criterion": "bic",
            **call.get_keywords("method", "force_in", max_size="nvmax"),
        }
        return PythonCall("best_subsets", (arguments["model"].to_python_call(),), keywords)

    def get_figures(self, result: BestSubsets) -> Mapping[str, str]:
        return {"rss": ".table.rss", "bic": ".table.bic"}

    def get_quantities(self, result: BestSubsets, answer: Answer) -> list[Quantity]:
        fit, table, fits = result.fit, result.table, result.subset_fits
        row_count, rss = fit.nobs, table["rss"].to_numpy()
        subsets = [", ".join(map(str, row.nonzero()[0] + 1)) for row in fits.included]
        # Every superset of a subset that fits exactly is tied, so only the first such size is compared.
        compared = slice(np.count_nonzero(rss) + 1)
        coefficient_scales = np.tile(fit.get_coefficient_quantity(fits.coef[0]).scale, len(rss))
        rss_scales = np.array(
            [row_count * tolerances.compute_mse_scale(value / row_count, fit.y) for value in rss]
        )
        scales: dict[str, float | Floats] = {
            "rss": rss_scales,
            "r2": 1.0,
            "adj_r2": 1.0,
            "cp": row_count,
            "aic": row_count,
            "bic": row_count,
        }
        return [
            Quantity("fit", "sizes", result.labels.tolist(), answer["sizes"]),
            Quantity("fit", "subsets", subsets[compared], answer["subsets"][compared]),
            Quantity(
                "fit",
                "subset coefficients",
                fits.coef.ravel(),
                answer["coef"],
                fit.tolerance,
                coefficient_scales,
            ),
            *(
                Quantity("cost", name, table[name].to_numpy(), answer["columns"][name], fit.tolerance, scale)
                for name, scale in scales.items()
                if name in table and name in answer["columns"]
            ),
        ]

    def _get_selection_quantities(self, result: BestSubsets, answer: Answer) -> list[Quantity]:
        quantities = self.get_quantities(result, answer)
        if len(answer["sizes"]) != len(result.labels):
            return quantities
        criteria = [name for name in CRITERIA if name in result.scores.columns]
        return quantities + selection_parity.pair_selection(
            result, criteria, answer, [result.fit] * len(result.labels)
        )

    def describe_result(self, result: BestSubsets) -> str:
        return f"Best subsets of {result.fit.formula}"

    def build_task(self, result: BestSubsets) -> RTask:
        arguments = selection_parity.build_arguments(
            result.splits,
            result.outer,
            result.loss,
            criterion=result.criterion,
            rule=result.rule,
            method=result.method,
            forced=encode_strings(result.forced),
            min_size=int(result.labels[0]),
            max_size=result.request.max_size,
        )
        is_full_rank = result.fit.rank == result.fit.design.x.shape[1]
        return RTask(
            "run_best_subsets",
            "leaps::regsubsets" if is_full_rank else "a search by lm.wfit",
            arguments | {"use_leaps": True},
            fit=result.fit,
            loss=result.loss,
            get_quantities=self._get_selection_quantities,
        )

    def build_fallback_task(self, result: BestSubsets) -> RTask:
        task = self.build_task(result)
        return replace(
            task, reference="a search by lm.wfit", arguments={**task.arguments, "use_leaps": False}
        )

    def find_known_r_bugs(self, result: BestSubsets, call: CapturedCall | None) -> list[KnownRBug]:
        if call is None:
            return []
        fit = result.fit
        has_intercept = fit.design.spec.terms.intercept
        drops_column = call.name == "regsubsets.formula" and not has_intercept
        return select_bugs(
            {
                "regsubsets reorders aliased columns, and can miss or mislabel the best subsets.": (
                    fit.rank < fit.design.x.shape[1]
                ),
                "regsubsets ignores the offset.": fit.design.offset is not None,
                "regsubsets counts rows of zero weight in n.": fit.nobs < len(fit.y),
                "Without an intercept, regsubsets ignores the weights in the null deviance.": (
                    fit.response.weights is not None and not has_intercept
                ),
                "regsubsets drops the first column of a formula without an intercept.": drops_column,
            }
        )


ENTRIES = (RegsubsetsFunction(),)

"""glmnet's functions in the registry of R functions."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from cvbridge.compat.captured_call import Answer, CapturedCall
from cvbridge.compat.glmnet.known_r_bugs import (
    SEPARATED_CLASSES,
    TIED_CLASSES,
    TIED_COLUMNS,
    TIED_LAMBDAS,
    list_r_bugs,
)
from cvbridge.compat.glmnet.r_arguments import translate_arguments, translate_matrix
from cvbridge.compat.glmnet.result import CvGlmnet
from cvbridge.compat.python_call import PythonCall
from cvbridge.compat.r_function import KnownRBug, RFunction, RTask
from cvbridge.core import tolerances
from cvbridge.core.quantities import Quantity
from cvbridge.models.glmnet.fit import Glmnet
from cvbridge.models.glmnet.r_differences import SPARSE_CONSTANT, ZERO_LIMIT
from cvbridge.resampling.folds import Folds

# A path stops when no squared step exceeds thresh, so two orders of updates differ by a few times its root.
_CONVERGENCE_MULTIPLE = 10


def _get_path_fit(result: Glmnet | CvGlmnet) -> Glmnet:
    return result if isinstance(result, Glmnet) else result.glmnet_fit


class GlmnetFunction(RFunction):
    package = "glmnet"
    names: ClassVar[tuple[str, ...]] = ("glmnet",)
    result_type: ClassVar[type] = Glmnet
    resamples: ClassVar[bool] = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        return PythonCall("glmnet", (), translate_arguments(call.arguments))

    def get_figures(self, result: Any) -> Mapping[str, str]:
        return {"lambda": ".lambda_", "dev.ratio": ".dev_ratio"}

    def get_quantities(self, result: Any, answer: Answer) -> list[Quantity]:
        return _get_path_fit(result).get_quantities(answer)

    def describe_result(self, result: Any) -> str:
        return _get_path_fit(result).format_call(self.names[0].replace(".", "_"))

    def build_task(self, result: Any) -> RTask:
        return RTask("run_glmnet", "glmnet::glmnet", fit=result)

    def build_fallback_task(self, result: Any) -> RTask | None:
        """Run R's function again in a way that avoids each bug, or else compare less."""
        if not (bugs := list_r_bugs(result)):
            return None
        task = self.build_task(result)
        corrections = {
            "makes_dense": SPARSE_CONSTANT in bugs,
            "min_path_length": _get_path_fit(result).options.nlambda if ZERO_LIMIT in bugs else None,
            "resolves_ties": TIED_CLASSES in bugs or TIED_LAMBDAS in bugs,
        }
        return replace(
            task,
            arguments={**task.arguments, "corrections": corrections},
            get_quantities=_pair_unique_quantities
            if TIED_COLUMNS in bugs or SEPARATED_CLASSES in bugs
            else None,
        )

    def find_known_r_bugs(self, result: Any, call: CapturedCall | None) -> list[KnownRBug]:
        bugs = list_r_bugs(result)
        # `audit` replays a sparse x as a dense one.
        if call and call.observations.get("is_sparse") and _has_constant_column(_get_path_fit(result)):
            bugs.append(SPARSE_CONSTANT)
        return list(map(KnownRBug, bugs))


class CvGlmnetFunction(GlmnetFunction):
    names = ("cv.glmnet",)
    result_type = CvGlmnet
    resamples = True

    def translate_call(self, call: CapturedCall) -> PythonCall:
        return PythonCall("cv_glmnet", (), translate_arguments(call.arguments), draws=True)

    def get_figures(self, result: CvGlmnet) -> Mapping[str, str]:
        return {"lambda.min": ".lambda_min", "lambda.1se": ".lambda_1se", "cvm": ".cvm", "cvsd": ".cvsd"}

    def get_quantities(self, result: CvGlmnet, answer: Answer) -> list[Quantity]:
        quantities = [
            Quantity("folds", "foldid", result.foldid, answer["foldid"].astype(np.int64)),
            *super().get_quantities(result, answer),
        ]
        if result.final_state and "stream" in answer:
            stream = answer["stream"].astype(np.int64)
            quantities.append(Quantity("folds", "random stream", result.final_state.random_seed, stream))
        if len(result.cvm) != len(answer["cvm"]):
            return [*quantities, Quantity("cost", "length of cvm", [len(result.cvm)], [len(answer["cvm"])])]
        tolerance, indices = result.tolerance, [result.index_min + 1, result.index_1se + 1]
        if result.fit_preval is not None:
            held_out = result.fit_preval.ravel("F")
            quantities.append(Quantity("fit", "fit.preval", held_out, answer["preval"], tolerance))
        # cvsd is the spread of the losses whose mean is cvm, so it has their absolute error.
        return [
            *quantities,
            Quantity("cost", "cvm", result.cvm, answer["cvm"], tolerance, np.zeros(len(result.cvm))),
            Quantity("cost", "cvsd", result.cvsd, answer["cvsd"], tolerance, np.abs(result.cvm)),
            Quantity("cost", "chosen indices", indices, answer["index"].astype(np.int64)),
            Quantity("cost", "lambda.min", result.lambda_min, answer["lambda_min"], tolerances.GLM),
            Quantity("cost", "lambda.1se", result.lambda_1se, answer["lambda_1se"], tolerances.GLM),
        ]

    def build_task(self, result: CvGlmnet) -> RTask:
        splitter, (measure, grouped, keep) = result.splits.splitter, result.settings
        is_drawn_as_in_r = (
            isinstance(splitter, Folds)
            and splitter.scheme == "v_fold"
            and splitter.strata is None
            and result.splits.groups is None
        )
        folds = {"nfolds": len(result.splits)} if is_drawn_as_in_r else {"foldid": result.foldid}
        arguments = {"tuning": {**folds, "type.measure": measure, "grouped": grouped}, "keep": keep}
        return RTask("run_glmnet", "glmnet::cv.glmnet", arguments, result.random_seed, result.glmnet_fit)

    def to_r_value(self, result: CvGlmnet) -> dict[str, Any]:
        fit, path = result.glmnet_fit, result.glmnet_fit.solution.path
        names = ("cvm", "cvsd", "nzero", "name", "type_measure", "index_min", "index_1se", "foldid")
        return {
            **{name: getattr(result, name) for name in names},
            **{name: getattr(fit, name) for name in ("lambda_", "df", "dev_ratio", "nulldev", "npasses")},
            "family": fit.family.name,
            "classnames": list(fit.classnames) or None,
            "a0": path.intercepts.ravel(),
            "columns": path.column_indices + 1,
            "beta": path.coefficients.ravel("F"),
            "preval": None if result.fit_preval is None else result.fit_preval.ravel("F"),
        }


class PredictFunction(RFunction):
    package = "glmnet"
    names = (
        *("predict.elnet", "predict.lognet", "predict.fishnet", "predict.multnet", "predict.cv.glmnet"),
        *("coef.glmnet", "coef.cv.glmnet"),
    )
    resamples = False

    def translate_call(self, call: CapturedCall) -> PythonCall:
        receiver, new = call.arguments["object"], call.arguments.get("newx")
        if new is None:
            return PythonCall("get_coef", (), call.get_keywords("s", "exact"), receiver=receiver)
        keywords = {"new": translate_matrix(new), **call.get_keywords("s", "type", "exact", "newoffset")}
        return PythonCall("predict", (), keywords, receiver=receiver)

    def get_figures(self, result: Any) -> Mapping[str, str]:
        return {"values": ""}

    def get_quantities(self, result: Any, answer: Answer) -> list[Quantity]:
        values = result.to_numpy().ravel("F")
        if "labels" in answer:
            return [Quantity("fit", "values", values.tolist(), answer["labels"])]
        return [Quantity("fit", "values", values, answer["values"], tolerances.GLM)]

    def get_call_quantities(self, result: Any, call: CapturedCall) -> list[Quantity]:
        """Judge numbers with the tolerance of the path that they come from."""
        tolerance = _get_path_fit(call.arguments["object"].result).solution.sensitivity.tolerance
        return [
            quantity if quantity.tolerance is None else quantity._replace(tolerance=tolerance)
            for quantity in super().get_call_quantities(result, call)
        ]


def _has_constant_column(fit: Glmnet) -> bool:
    x = fit.inputs.dataset.x
    return isinstance(x, np.ndarray) and bool(((x == x[0]).all(axis=0) & (x[0] != 0)).any())


def _pair_unique_quantities(result: Glmnet | CvGlmnet, answer: Answer) -> list[Quantity]:
    """Pair the quantities that are determined even where the coefficients are not."""
    fit, path = _get_path_fit(result), answer["path"]
    tolerance = _CONVERGENCE_MULTIPLE * math.sqrt(fit.options.thresh)
    shared = slice(min(len(fit.lambda_), len(path["lambda"])))
    quantities = [
        Quantity("fit", "lambda", fit.lambda_[shared], path["lambda"][shared], tolerances.GLM),
        Quantity("fit", "dev.ratio", fit.dev_ratio[shared], path["dev_ratio"][shared], tolerance, 1.0),
    ]
    if isinstance(result, Glmnet):
        return quantities
    return [
        Quantity("folds", "foldid", result.foldid, answer["foldid"].astype(np.int64)),
        *quantities,
        Quantity("cost", "cvm", result.cvm[shared], answer["cvm"][shared], tolerance),
    ]


ENTRIES = (GlmnetFunction(), CvGlmnetFunction(), PredictFunction())

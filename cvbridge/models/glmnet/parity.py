"""The quantities of a path that must agree with R's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.core.quantities import Quantity
from cvbridge.models.glmnet.dataset import Dataset
from cvbridge.models.glmnet.path import PathSolution

# On the coefficient's own scale. R gives the duplicate of a lasso column a coefficient of about 1e-16.
_ZERO_THRESHOLD = 1e-12


def pair_path(solution: PathSolution, dataset: Dataset, answer: Mapping[str, Any]) -> list[Quantity]:
    """Pair a path with the `answer` of `describe_glmnet_path` in adapter.R."""
    path, tolerance, column_count = solution.path, solution.sensitivity.tolerance, dataset.x.shape[1]
    quantities = [
        Quantity("fit", "path length", [len(path.lambdas)], [len(answer["lambda"])]),
        Quantity("fit", "npasses", [solution.pass_count], [int(answer["npasses"])]),
    ]
    if len(path.lambdas) != len(answer["lambda"]):
        return quantities
    expected_columns = answer["columns"].astype(np.int64) - 1
    columns = np.union1d(path.column_indices, expected_columns)
    actual, expected = np.zeros((2, len(columns), *path.intercepts.shape))
    actual[np.searchsorted(columns, path.column_indices)] = path.coefficients
    expected[np.searchsorted(columns, expected_columns)] = (
        answer["beta"].reshape(-1, *actual.shape[1:], order="F") if len(expected_columns) else 0
    )
    scales, intercept_scale = _compute_scales(
        dataset, columns if len(columns) < column_count else slice(None)
    )
    scales = np.broadcast_to(scales[:, None, None], actual.shape).ravel()
    actual, expected = actual.ravel(), expected.ravel()
    actual_set, expected_set = (
        (np.abs(values) > _ZERO_THRESHOLD * scales).astype(int) for values in (actual, expected)
    )
    intercepts = path.intercepts.ravel()
    return [
        *quantities,
        Quantity("fit", "lambda", path.lambdas, answer["lambda"], tolerance, np.zeros(len(path.lambdas))),
        Quantity("fit", "nonzero coefficients", actual_set, expected_set),
        Quantity("fit", "coefficients", actual, expected, tolerance, scales),
        Quantity("fit", "intercepts", intercepts, answer["a0"], tolerance, intercept_scale),
        Quantity("fit", "dev.ratio", solution.dev_ratios, answer["dev_ratio"], tolerance, 1.0),
        Quantity("fit", "null deviance", solution.null_deviance, answer["nulldev"], tolerance),
    ]


def _compute_scales(dataset: Dataset, columns: Any) -> tuple[Floats, float]:
    """Return the change in each coefficient, and in the intercept, that moves the link by its own scale."""
    x = dataset.x[:, columns]
    if isinstance(x, np.ndarray):
        deviations = x.std(axis=0)
    else:
        deviations = np.sqrt(np.abs(x.power(2).mean(axis=0) - x.mean(axis=0) ** 2))
    link_scale = float(dataset.response.std()) if dataset.family == "gaussian" else 1.0
    return link_scale / np.where(deviations > 0, deviations, np.inf), link_scale

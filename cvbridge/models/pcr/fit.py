"""`pcr`: principal components regression."""

from collections.abc import Mapping
from typing import Any

from cvbridge.formula.design import bind_formula
from cvbridge.models.components.fit import ComponentFit
from cvbridge.models.fit import DataLike
from cvbridge.models.pcr.kernel import PCRKernel
from cvbridge.resampling.folds import RowValues


class PCR(ComponentFit):
    """The result of `pcr`. It has the attributes of `ComponentFit`.

    Attributes
    ----------
    degrees_of_freedom : int
        `ncomp` plus 1 for the mean, since the components do not depend on the response.

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [-1, 1, -1, 1], "b": [-2, -2, 2, 2], "y": [-3, -1, 1, 3]}
    >>> cb.pcr("y ~ a + b", data, ncomp=1).degrees_of_freedom
    2
    """

    type_name = "pcr"
    kernel = PCRKernel()
    fill_out_of_fold = ComponentFit.fill_out_of_fold

    @property
    def degrees_of_freedom(self) -> int:
        return self.complexity


def pcr(
    formula: str,
    data: DataLike,
    ncomp: int | None = None,
    scale: bool = False,
    subset: RowValues | None = None,
    *,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
) -> PCR:
    """Fit a regression on the predictors' leading principal components, as R's ``pls::pcr`` does.

    Parameters
    ----------
    formula : str
        As for `pls`.
    data : data frame
        As for `pls`.
    ncomp : int, optional
        As for `pls`.
    scale : bool, default False
        As for `pls`.
    subset : str or array_like, optional
        As for `pls`.
    env, contrasts : dict, optional
        As for `pls`.
    collation : {"unicode", "C"}, default "unicode"
        As for `pls`.

    Returns
    -------
    PCR

    Raises
    ------
    FitError
        If `ncomp` exceeds the rank of the centred predictors, or no predictor varies.

    Examples
    --------
    The first component is the column with the larger variance.

    >>> data = {"a": [-1, 1, -1, 1], "b": [-2, -2, 2, 2], "y": [-3, -1, 1, 3]}
    >>> pcr("y ~ a + b", data, ncomp=1).fitted.round(6).tolist()
    [-2.0, -2.0, 2.0, 2.0]
    """
    design = bind_formula(formula, data, subset, None, None, env, contrasts, collation)
    return PCR.from_arguments(design, ncomp, scale)

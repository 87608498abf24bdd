"""`pls`: partial least squares regression."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvbridge.formula.design import bind_formula
from cvbridge.models.components.fit import ComponentFit
from cvbridge.models.components.spectrum import compute_spectrum
from cvbridge.models.fit import DataLike
from cvbridge.models.pls.kernel import PLSKernel
from cvbridge.models.pls.spectrum import compute_degrees_of_freedom
from cvbridge.resampling.folds import RowValues


class PLS(ComponentFit):
    """The result of `pls`. It has the attributes of `ComponentFit`.

    Attributes
    ----------
    degrees_of_freedom : float
        The trace of d fitted / d y, with 1 for the mean (Kraemer and Sugiyama, 2011).

    Examples
    --------
    >>> import cvbridge as cb
    >>> data = {"a": [-1, 1, -1, 1], "b": [-2, -2, 2, 2], "y": [-3, -1, 1, 3]}
    >>> round(cb.pls("y ~ a + b", data, ncomp=1, scale=True).deviance, 6)
    0.0
    """

    type_name = "pls"
    kernel = PLSKernel()
    fill_out_of_fold = ComponentFit.fill_out_of_fold

    @property
    def degrees_of_freedom(self) -> Any:
        raw_norms = np.linalg.norm(self.x, axis=0)
        left, values, _ = compute_spectrum(self.x - self.x.mean(axis=0), raw_norms, self.scale)
        rotated = (self.targets - self.targets.mean(axis=0)).T @ left
        traces = compute_degrees_of_freedom(values, rotated, self.ncomp)
        return self.label_by_response(self.select_response(traces))


def pls(
    formula: str,
    data: DataLike,
    ncomp: int | None = None,
    scale: bool = False,
    subset: RowValues | None = None,
    *,
    env: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    collation: str = "unicode",
) -> PLS:
    """Fit a partial least squares regression, as R's ``pls::plsr`` does.

    Parameters
    ----------
    formula : str
        An R formula with one response, or ``cbind`` of several. It takes no offset.
    data : data frame
        As for `lm`. There may be more columns than rows.
    ncomp : int, optional
        The number of components. The default is the rank of the centred predictors, which gives least
        squares. `pls_components` chooses fewer.
    scale : bool, default False
        Whether to divide each predictor by its standard deviation. Each fold estimates its own.
    subset : str or array_like, optional
        As for `lm`.
    env, contrasts : dict, optional
        As for `lm`.
    collation : {"unicode", "C"}, default "unicode"
        As for `lm`.

    Returns
    -------
    PLS

    Raises
    ------
    FitError
        If `ncomp` exceeds the rank, or no predictor varies.

    Examples
    --------
    >>> data = {"a": [-1, 1, -1, 1], "b": [-2, -2, 2, 2], "y": [-3, -1, 1, 3]}
    >>> pls("y ~ a + b", data, ncomp=1, scale=True).coef[1:].round(6).to_dict()
    {'a': 1.0, 'b': 1.0}
    """
    design = bind_formula(formula, data, subset, None, None, env, contrasts, collation)
    return PLS.from_arguments(design, ncomp, scale)

"""The splitters of R's modelr package, with the same rows from the same seed."""

from cvbridge.compat.modelr.api import crossv_kfold, crossv_mc

__all__ = ["crossv_kfold", "crossv_mc"]

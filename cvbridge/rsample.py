"""The splitters of R's rsample package, with the same rows from the same seed."""

from cvbridge.compat.rsample.api import (
    InitialSplit,
    bootstraps,
    group_vfold_cv,
    initial_split,
    loo_cv,
    mc_cv,
    testing,
    training,
    vfold_cv,
)

__all__ = [
    "InitialSplit",
    "bootstraps",
    "group_vfold_cv",
    "initial_split",
    "loo_cv",
    "mc_cv",
    "testing",
    "training",
    "vfold_cv",
]

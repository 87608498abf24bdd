"""The registered functions of rsample."""

from cvbridge.compat.rsample import api
from cvbridge.compat.rsample.splitter_function import SplitterFunction


class RsampleFunction(SplitterFunction):
    package = "rsample"
    names = ("vfold_cv", "group_vfold_cv", "loo_cv", "mc_cv", "bootstraps", "initial_split")


ENTRIES = (RsampleFunction(api),)

"""The registered functions of modelr. They share rsample's adapter."""

from cvbridge.compat.modelr import api
from cvbridge.compat.rsample.splitter_function import SplitterFunction


class ModelrFunction(SplitterFunction):
    package = "modelr"
    names = ("crossv_kfold", "crossv_mc")


ENTRIES = (ModelrFunction(api),)

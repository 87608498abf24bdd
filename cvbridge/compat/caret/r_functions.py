"""The registered functions of caret."""

from cvbridge.compat.caret.splitter_functions import SplitterFunction
from cvbridge.compat.caret.train_functions import PredictFunction, TrainFunction

ENTRIES = (SplitterFunction(), TrainFunction(), PredictFunction())

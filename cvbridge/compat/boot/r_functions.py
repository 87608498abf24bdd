"""The registered functions of boot."""

from cvbridge.compat.boot.bootstrap_functions import BootCiFunction, BootFunction
from cvbridge.compat.boot.cv_glm_function import CvGlmFunction

ENTRIES = (CvGlmFunction(), BootFunction(), BootCiFunction())

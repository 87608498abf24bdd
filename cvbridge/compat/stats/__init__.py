"""R's fitting functions and `predict`, whose Python equivalents are in `cvbridge.models`."""

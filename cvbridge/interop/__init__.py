"""Conversion of fits and data frames between cvbridge and R (rpy2, reticulate) or statsmodels."""

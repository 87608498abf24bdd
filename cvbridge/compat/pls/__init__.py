"""`plsr` and `pcr` of the R package pls, with their cross-validation."""

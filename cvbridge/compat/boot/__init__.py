"""The functions of the R package boot."""

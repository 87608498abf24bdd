"""Python equivalents of R's resampling functions, with one directory for each R package."""

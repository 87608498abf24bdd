"""The R package cv, whose Python equivalent is `cross_validate` with `Folds.cv`."""

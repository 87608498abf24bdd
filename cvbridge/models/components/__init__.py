"""What regressions on linear components share: the fit, its solver and its fast path."""

"""Errors, argument validation, tolerances, results and parallelism."""

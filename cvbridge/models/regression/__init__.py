"""Linear and generalised linear models, with their fast paths."""

"""Splits, losses and the one engine for out-of-fold predictions. It imports no model."""

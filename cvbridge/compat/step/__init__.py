"""Stepwise selection of terms by AIC, as `stats::step` does it."""

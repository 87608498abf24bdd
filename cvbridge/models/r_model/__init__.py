"""Models that live R fits and predicts."""

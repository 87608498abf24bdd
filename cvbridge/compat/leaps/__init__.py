"""Best subsets of a design's columns, as `leaps::regsubsets` finds them."""

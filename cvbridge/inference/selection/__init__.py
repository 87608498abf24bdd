"""Selection among fitted models of any type, and the parts that other selection procedures share."""

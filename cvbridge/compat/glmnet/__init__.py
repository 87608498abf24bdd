"""The R package glmnet."""

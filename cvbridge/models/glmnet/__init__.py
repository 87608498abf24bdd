"""The lasso, ridge and elastic net, with the iterates of R's glmnet."""

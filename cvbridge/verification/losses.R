# The built-in losses, each a function of (y, yhat) that gives one value or one for each row.

LOSSES <- list(
  mse = function(y, yhat) (y - yhat)^2,
  brier = function(y, yhat) (y - yhat)^2,
  rmse = function(y, yhat) sqrt(mean((y - yhat)^2)),
  mae = function(y, yhat) abs(y - yhat),
  r2 = function(y, yhat) 1 - sum((y - yhat)^2) / sum((y - mean(y))^2),
  log_loss = function(y, yhat) -ifelse(y > 0, y * log(yhat), 0) - ifelse(y < 1, (1 - y) * log1p(-yhat), 0),
  auc = function(y, yhat) (mean(rank(yhat)[y == 1]) - (sum(y) + 1) / 2) / sum(1 - y)
)

get_loss_function <- function(loss, model, fit) {
  if (!loss$built_in) return(function(y, yhat) model$call_python(NULL, as_numbers(y), as_numbers(yhat)))
  switch(loss$name,
    # With more than two classes there is no threshold, and yhat is a class code.
    misclassification = function(y, yhat) if (is.null(loss$threshold)) 1 * (y != yhat) else abs((yhat > loss$threshold) - y),
    deviance = function(y, yhat) (if (is.null(fit$family)) gaussian() else fit$family)$dev.resids(y, yhat, rep(1, length(y))),
    LOSSES[[loss$name]]
  )
}

# Risks that need no folds. Loaded after tasks.R.

# The loss on `new` rows, or on the fitted ones.
risk_task <- function(model, loss, new) {
  fit <- fit_as_specified(model)
  rows <- find_complete_rows(model)
  y <- if (is.null(new)) evaluate_response(fit, model$data)[rows] else evaluate_response(fit, new)
  yhat <- if (is.null(new)) get_fitted_values(fit) else predict_response(fit, new)
  complete <- !is.na(y + yhat)
  list(fit = build_fit_answer(fit, rows), risk = mean(get_loss_function(loss, model, fit)(y[complete], yhat[complete])))
}

# `truth$positions` has the position among the truth's predictors of each name in the formula.
exact_risk_task <- function(model, truth) {
  fit <- fit_as_specified(model)
  coefficients <- get_model_coefficients(fit)
  coefficients[is.na(coefficients)] <- 0
  if (!inherits(fit, "mvr") && !attr(terms(fit), "intercept")) coefficients <- c(0, coefficients)
  used <- vapply(labels(terms(fit)), function(label) truth$positions[[as.character(str2lang(label))]], 0L)
  error <- truth$slopes
  error[used] <- error[used] - coefficients[-1L]
  bias <- truth$intercept - coefficients[[1L]] + sum(error * truth$mean)
  list(fit = build_fit_answer(fit, find_complete_rows(model)), risk = truth$sigma^2 + bias^2 + sum(error * truth$cov %*% error))
}

# The loss on rows that R draws from a linear `truth`, or on `new` ones, with its standard error by batch means.
simulated_risk_task <- function(model, loss, truth, new, draws) {
  fit <- fit_as_specified(model)
  if (is.null(new)) {
    w <- matrix(MASS::mvrnorm(draws, truth$mean, truth$cov), draws)
    new <- list2DF(lapply(truth$positions, function(j) w[, j]), draws)
    y <- drop(truth$intercept + w %*% truth$slopes) + rnorm(draws, sd = truth$sigma)
  } else {
    y <- evaluate_response(fit, new)
  }
  yhat <- predict_response(fit, new)
  cases <- get_loss_function(loss, model, fit)
  batches <- tapply(seq_len(draws), seq_len(draws) %% 50L, function(rows) mean(cases(y[rows], yhat[rows])))
  list(fit = build_fit_answer(fit, find_complete_rows(model)), risk = mean(cases(y, yhat)), se = sd(batches) / sqrt(50))
}

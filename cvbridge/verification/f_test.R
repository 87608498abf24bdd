# The F-test in K-fold cross-validation, from a refit in each fold. Loaded after tasks.R.

# `parameters` replaces the rank of each fold's fit. With `calibrate`, the exact calibrated p-value is added.
f_test_task <- function(model, plan, alpha, parameters, calibrate) {
  reference <- fit_complete_rows(model)
  data <- reference$data
  y <- evaluate_response(reference$fit, data)
  w <- if (is.null(reference$fit[["weights"]])) rep(1, nrow(data)) else reference$fit$weights
  splits <- draw_splits(plan, nrow(data))
  predictions <- numeric(nrow(data))
  s_train <- ranks <- 0
  for (test in splits$test) {
    fit <- fit_model(model, data[-test, , drop = FALSE])
    predictions[test] <- predict_response(fit, data[test, , drop = FALSE])
    s_train <- s_train + sum(w[-test] * (y[-test] - get_fitted_values(fit))^2)
    ranks <- sum(ranks, fit[["rank"]])
  }
  n <- sum(w > 0)
  f <- length(splits$test)
  s_test <- sum(w * (y - predictions)^2)
  df_train <- n * (f - 1) - if (is.null(parameters)) ranks else f * parameters
  statistic <- (s_test / n) / (s_train / df_train)
  df <- c(n, df_train / (f - 1))
  list(fit = reference$answer, folds = splits$labels, predictions = as_numbers(predictions), s_test = s_test,
       s_train = s_train, df = df, statistic = statistic, statistic_uncorrected = (f - 1) * s_test / s_train,
       critical_value = compute_f_quantile(alpha, df), p_value = pf(statistic, df[[1L]], df[[2L]], lower.tail = FALSE),
       p_value_calibrated = if (calibrate) compute_calibrated_p_value(build_design_matrix(reference$fit), w, splits$test, s_test / s_train))
}

# qf() turns to an approximation above 400,000 degrees of freedom.
compute_f_quantile <- function(tail, df) (1 / qbeta(tail, df[[2L]] / 2, df[[1L]] / 2) - 1) * df[[2L]] / df[[1L]]

# The probability that s_test - ratio * s_train is positive, when it is a quadratic form in white noise. A fold's
# errors are (I - x b) times the noise, where b maps the noise to its coefficients.
compute_calibrated_p_value <- function(x, w, tests, ratio) {
  counted <- which(w > 0)
  x <- (sqrt(w) * x)[counted, , drop = FALSE]
  form <- 0
  for (test in lapply(tests, function(rows) counted %in% rows)) {
    b <- matrix(0, ncol(x), nrow(x))
    training <- qr(x[!test, , drop = FALSE])
    kept <- seq_len(training$rank)
    b[training$pivot[kept], !test] <- backsolve(qr.R(training), t(qr.Q(training)[, kept]), training$rank)
    sign <- ifelse(test, 1, -ratio)
    cross <- (sign * x) %*% b
    form <- form + diag(sign) - cross - t(cross) + crossprod(b, crossprod(x, sign * x) %*% b)
  }
  compute_positive_probability(eigen(form, symmetric = TRUE, only.values = TRUE)$values)
}

# P(X > 0) for a weighted sum X of chi-squares (Imhof, 1961).
# The trapezoidal rule in log u converges geometrically.
compute_positive_probability <- function(lambda) {
  step <- 0.02
  scaled <- outer(exp(seq(-35, 35, step)), lambda / sqrt(sum(lambda^2)))
  0.5 + step * sum(sin(rowSums(atan(scaled)) / 2) * exp(-rowSums(log1p(scaled^2)) / 4)) / pi
}

# The F-test in K-fold cross-validation, from lm() alone.
#
# Under Rscript this tests the lecture's example. Under source() it only defines the functions.

# `folds` has a label for each row of `data`, which must be complete. Several responses give one value each.
f_test <- function(formula, data, folds, alpha = 0.05, weights = NULL) {
  w <- if (is.null(weights)) rep(1, nrow(data)) else weights
  y <- unname(as.matrix(model.response(model.frame(formula, data))))
  s_test <- s_train <- df_train <- 0
  for (label in unique(folds)) {
    test <- folds == label
    # lm() looks for `weights` in the data first, so the call must hold values and not names.
    fit <- do.call(lm, list(formula, data = data[!test, , drop = FALSE], weights = w[!test]))
    errors <- y[test, , drop = FALSE] - unname(predict(fit, data[test, , drop = FALSE]))
    s_test <- s_test + colSums(w[test] * errors^2)
    s_train <- s_train + unname(colSums(w[!test] * as.matrix(residuals(fit))^2))
    df_train <- df_train + df.residual(fit)
  }
  n <- sum(w > 0)
  f <- length(unique(folds))
  statistic <- (s_test / n) / (s_train / df_train)
  df <- c(n, df_train / (f - 1))
  critical_value <- qf(alpha, df[1], df[2], lower.tail = FALSE)
  list(
    s_test = s_test,
    s_train = s_train,
    statistic_uncorrected = (s_test / n) / (s_train / (n * (f - 1))),
    statistic = statistic,
    df = df,
    p_value = pf(statistic, df[1], df[2], lower.tail = FALSE),
    critical_value = critical_value,
    reject = statistic > critical_value
  )
}

# The exact upper-tail probability of the statistic, for one response and a design whose span is the same in
# every fold. It builds both sums of squares as n x n quadratic forms, so it suits a few hundred rows.
compute_calibrated_p_value <- function(formula, data, folds, weights = NULL) {
  observed <- f_test(formula, data, folds, weights = weights)
  w <- if (is.null(weights)) rep(1, nrow(data)) else weights
  x <- (sqrt(w) * model.matrix(formula, data))[w > 0, , drop = FALSE]
  identity_matrix <- diag(nrow(x))
  quadratic_form <- 0
  for (label in unique(folds)) {
    test <- folds[w > 0] == label
    slopes <- coef(lm(identity_matrix[!test, ] ~ 0 + x[!test, ]))
    errors <- identity_matrix - x %*% replace(slopes, is.na(slopes), 0)
    quadratic_form <- quadratic_form + crossprod(errors, ifelse(test, 1, -observed$s_test / observed$s_train) * errors)
  }
  lambda <- eigen(quadratic_form, symmetric = TRUE, only.values = TRUE)$values
  lambda <- lambda / sqrt(sum(lambda^2))
  # The characteristic function of sum(lambda * chi-squared), inverted along the real line.
  evaluate_integrand <- function(u) sin(sum(atan(lambda * u)) / 2) / (u * exp(sum(log1p((lambda * u)^2)) / 4))
  0.5 + integrate(Vectorize(evaluate_integrand), 0, Inf, rel.tol = 1e-12, subdivisions = 5000)$value / pi
}

# The lecture's data, with folds 1 to 10 recycled in row order.
run_lecture_f_test <- function() {
  set.seed(1)
  w <- rnorm(50, mean = 4, sd = 1)
  data <- data.frame(w = w, y = 3 - 5 * w + rnorm(50, sd = 2))
  folds <- rep_len(1:10, 50)
  c(f_test(y ~ w, data, folds), p_value_calibrated = compute_calibrated_p_value(y ~ w, data, folds))
}

if (sys.nframe() == 0) {
  print(cbind(value = unlist(run_lecture_f_test())), digits = 10)
}

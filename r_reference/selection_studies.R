# Short runs of two simulations of what the slides of Stat 849 state about estimator selection.
# They use only lm, and are the reference for cvbridge.lecture.oracle_study and consistency_study.
# Run it with Rscript. The value of source() is the list of its figures.

sizes <- c(30, 80)
replicates <- 6

# Each replicate has a seed of its own, so that replicates can run in any order.
run_replicates <- function(slopes, select_model) {
  set.seed(1, sample.kind = "Rejection")
  runs <- expand.grid(replicate = seq_len(replicates), n = sizes)
  seeds <- sample.int(.Machine$integer.max, nrow(runs))
  outcomes <- Map(function(n, seed) {
    set.seed(seed)
    x <- matrix(rnorm(n * length(slopes)), n, dimnames = list(NULL, names(slopes)))
    select_model(data.frame(x, y = 1 + drop(x %*% slopes) + rnorm(n)))
  }, runs$n, seeds)
  data.frame(n = runs$n, do.call(rbind, outcomes))
}

# The true risk of the model that 5-fold cross-validation selects, and of the oracle's ----------------------

decaying_slopes <- setNames(1 / (1:12), paste0("x", 1:12))
oracle <- run_replicates(decaying_slopes, function(data) {
  fold <- sample(rep_len(1:5, nrow(data)))
  risks <- sapply(seq_along(decaying_slopes), function(k) {
    formula <- reformulate(names(decaying_slopes)[1:k], "y")
    errors <- lapply(1:5, function(j) {
      data$y[fold == j] - predict(lm(formula, data[fold != j, ]), data[fold == j, ])
    })
    estimate <- c(coef(lm(formula, data)), numeric(length(decaying_slopes) - k))
    c(cv = mean(unlist(errors)^2), true = 1 + sum((c(1, decaying_slopes) - estimate)^2))
  })
  c(cv = risks[["true", which.min(risks["cv", ])]], oracle = min(risks["true", ]))
})
cat("Mean true risk of the selected model\n")
print(aggregate(. ~ n, oracle, mean), digits = 10, row.names = FALSE)

# Whether each criterion selects the true model, a larger one, or one that lacks a true predictor ----------

sparse_slopes <- c(x1 = 2, x2 = 0, x3 = 0.5, x4 = 0)
true_predictors <- names(sparse_slopes)[sparse_slopes != 0]
subsets <- unlist(lapply(seq_along(sparse_slopes), combn, x = names(sparse_slopes), simplify = FALSE), recursive = FALSE)
outcome_labels <- vapply(subsets, function(predictors) {
  if (!all(true_predictors %in% predictors)) "underfit" else if (length(predictors) > length(true_predictors)) "overfit" else "correct"
}, "")
consistency <- run_replicates(sparse_slopes, function(data) {
  variance <- sigma(lm(y ~ ., data))^2
  scores <- sapply(subsets, function(predictors) {
    fit <- lm(reformulate(predictors, "y"), data)
    c(
      aic = AIC(fit),
      cp = deviance(fit) / variance + 2 * fit$rank - nrow(data),
      loo = mean((residuals(fit) / (1 - hatvalues(fit)))^2),
      bic = BIC(fit)
    )
  })
  apply(scores, 1, function(score) outcome_labels[which.min(score)])
})
cat("\nShare of replicates in which the true model is selected\n")
print(aggregate(. ~ n, consistency, function(outcome) mean(outcome == "correct")), row.names = FALSE)

invisible(list(
  sizes = sizes, replicates = replicates, oracle = as.list(oracle), consistency = as.list(consistency)
))

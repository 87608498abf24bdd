# Training error against test error by model size, as in "Stat 849: Theory and Application of
# Cross-validation in Linear Regression Models" (Sunduz Keles, University of Wisconsin-Madison).
#
# This is not the course's own Training_Test_Error.R. It is rebuilt from the slides, which do not give their
# data. These data are simulated, so the pattern is the slides' and the figures are not.
#
# Run it with Rscript. Name a PDF file after the script to get the plot too.
# The value of source() is the list of its figures.

slopes <- c(x1 = 2, x2 = 0, x3 = 0.5, x4 = 0, x5 = 0)
simulate_data <- function(n) {
  x <- matrix(rnorm(n * length(slopes)), n, dimnames = list(NULL, names(slopes)))
  data.frame(x, y = 1 + drop(x %*% slopes) + rnorm(n))
}

set.seed(1)
training <- simulate_data(30)
test <- simulate_data(1000)

subsets <- unlist(lapply(seq_along(slopes), combn, x = names(slopes), simplify = FALSE), recursive = FALSE)
models <- do.call(rbind, lapply(subsets, function(predictors) {
  fit <- lm(reformulate(predictors, "y"), training)
  data.frame(
    model = paste("y ~", paste(predictors, collapse = " + ")),
    size = length(coef(fit)), # The slides count the intercept.
    training = mean(residuals(fit)^2),
    test = mean((test$y - predict(fit, test))^2)
  )
}))

best <- aggregate(cbind(training, test) ~ size, models, min)
cat("The least mean squared error at each model size\n")
print(best, digits = 10, row.names = FALSE)
cat("\nBest on the training data:", models$model[which.min(models$training)], "\n")
cat("Best on the test data:    ", models$model[which.min(models$test)], "\n")

pdf_path <- commandArgs(trailingOnly = TRUE)
if (sys.nframe() == 0 && length(pdf_path) == 1) {
  pdf(pdf_path, width = 7, height = 4.5)
  colours <- c("steelblue", "darkorange")
  matplot(models$size, models[c("training", "test")],
    pch = 1:2, col = colours, log = "y", xlab = "Coefficients", ylab = "Mean squared error"
  )
  matlines(best$size, best[c("training", "test")], lty = 1, col = colours)
  legend("right", c("Training data", "Test data"), pch = 1:2, lty = 1, col = colours, bty = "n")
  invisible(dev.off())
}

invisible(list(models = as.list(models), best = as.list(best)))

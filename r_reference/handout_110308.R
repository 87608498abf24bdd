# The worked example of "Stat 849: Theory and Application of Cross-validation in Linear Regression Models"
# (Sunduz Keles, University of Wisconsin-Madison), and its four nested cv.glm models.
#
# This is not the course's own handout_110308.R. It is rebuilt from the slides.
# Run it with Rscript. The value of source() is the list of its figures.

print_section <- function(title, value) {
  cat("\n", title, "\n", sep = "")
  print(value, digits = 10)
}
figures <- list()

# The slides give the noise a variance of 2, but their code and figures use a standard deviation of 2.
beta <- c(3, -5)
sigma <- 2
simulate_data <- function(n) {
  w <- rnorm(n, mean = 4, sd = 1)
  data.frame(w = w, y = beta[1] + beta[2] * w + rnorm(n, sd = sigma))
}

set.seed(1, sample.kind = "Rejection")
learning <- simulate_data(50)
fit <- lm(y ~ w, learning)
figures$coef <- unname(coef(fit))
print_section("Coefficients", coef(fit))

# The three risks ------------------------------------------------------------------------------------------

error <- beta - figures$coef
moments <- matrix(c(1, 4, 4, 17), 2) # E[(1, W)'(1, W)]
set.seed(1)
test <- simulate_data(10000)
figures$risks <- list(
  resubstitution = mean(residuals(fit)^2),
  true = sigma^2 + drop(error %*% moments %*% error),
  test = mean((test$y - predict(fit, test))^2)
)
print_section("Resubstitution, true and test-set risk", unlist(figures$risks))

# DAAG::cv.lm ----------------------------------------------------------------------------------------------

if (requireNamespace("DAAG", quietly = TRUE)) {
  # The slides were made before R 3.6 changed sample(), so their figures need "Rounding".
  for (sampler in c("Rounding", "Rejection")) {
    suppressWarnings(RNGkind(sample.kind = sampler))
    figures$cv_lm[[sampler]] <- lapply(c(2, 3, 5, 10), function(m) {
      result <- DAAG::cv.lm(learning, y ~ w, m = m, plotit = FALSE, printit = FALSE)
      list(m = m, ms = attr(result, "ms"), fold = result$fold, cvpred = result$cvpred, next_uniform = runif(1))
    })
    print_section(
      paste("cv.lm with 2, 3, 5 and 10 folds and the sampler", sampler),
      vapply(figures$cv_lm[[sampler]], function(run) run$ms, 0)
    )
  }
} else {
  cat("\nDAAG is not installed, so cv.lm is left out. install.packages(\"DAAG\") adds it.\n")
}

# boot::cv.glm ---------------------------------------------------------------------------------------------

set.seed(1)
figures$cv_glm <- boot::cv.glm(learning, glm(y ~ w, data = learning), K = 5)$delta
print_section("cv.glm with 5 folds: raw and adjusted", figures$cv_glm)

# The slides do not give egdata, so it is simulated. Only x1 and x3 matter.
set.seed(1)
slopes <- c(x1 = 2, x2 = 0, x3 = 0.5, x4 = 0)
x <- matrix(rnorm(100 * 4), 100, dimnames = list(NULL, names(slopes)))
egdata <- data.frame(x, y = 1 + drop(x %*% slopes) + rnorm(100))

formulas <- c("y ~ x1", "y ~ x1 + x3", "y ~ x1 + x3 + x2", "y ~ x1 + x3 + x2 + x4")
nested <- do.call(rbind, lapply(formulas, function(formula) {
  model <- glm(as.formula(formula), data = egdata, family = gaussian)
  delta <- boot::cv.glm(egdata, model, K = 5)$delta
  coefficient_errors <- c("(Intercept)" = 1, slopes)
  coefficient_errors[names(coef(model))] <- coefficient_errors[names(coef(model))] - coef(model)
  data.frame(
    model = formula,
    resubstitution = mean(residuals(model)^2),
    cv = delta[1],
    cv_adjusted = delta[2],
    true = 1 + sum(coefficient_errors^2) # The predictors are independent standard normals.
  )
}))
figures$nested <- as.list(nested)
print_section("Four nested models on simulated data, with 5 folds", nested)

invisible(figures)

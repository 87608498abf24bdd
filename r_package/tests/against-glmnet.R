# cv.glmnet must return what glmnet's does, leave the same stream, and work with glmnet's own methods.

if (requireNamespace("glmnet", quietly = TRUE)) {
  tolerance <- as.numeric(Sys.getenv("CVBRIDGE_TOLERANCE", "1e-8"))
  expect_equal <- function(actual, expected, ...) {
    outcome <- all.equal(expected, actual, tolerance = tolerance, ...)
    if (!isTRUE(outcome)) stop(deparse1(substitute(actual)), ": ", toString(outcome))
  }
  # R's names of cvm and its relatives vary with the options, and its integer types with the family.
  normalize <- function(result) {
    for (name in c("cvm", "cvsd", "cvup", "cvlo")) result[[name]] <- unname(result[[name]])
    result$call <- result$glmnet.fit$call <- NULL
    result
  }
  compare_calls <- function(x, ..., newoffset = NULL) {
    set.seed(1)
    expected <- glmnet::cv.glmnet(x, ..., nlambda = 12)
    expected_seed <- .Random.seed
    set.seed(1)
    actual <- cvbridge::cv.glmnet(x, ..., nlambda = 12)
    stopifnot(identical(.Random.seed, expected_seed))
    expect_equal(normalize(actual), normalize(expected))
    expect_equal(coef(actual, s = "lambda.min"), coef(expected, s = "lambda.min"))
    expect_equal(predict(actual, x, type = "response", newoffset = newoffset),
                 predict(expected, x, type = "response", newoffset = newoffset))
    stopifnot(length(utils::capture.output(print(actual), print(actual$glmnet.fit))) > 0L)
    plot(actual)
    suppressWarnings(plot(actual$glmnet.fit))
  }

  grDevices::pdf(NULL)
  x <- as.matrix(mtcars[c("disp", "hp", "drat", "wt", "qsec")])
  compare_calls(x, mtcars$mpg, alpha = 0.5, weights = mtcars$gear, keep = TRUE)
  compare_calls(Matrix::Matrix(unname(x), sparse = TRUE), mtcars$mpg, exclude = 2, type.measure = "mae")
  compare_calls(x, c("straight", "v")[mtcars$vs + 1], family = "binomial", alpha = 0.2, nfolds = 5)
  compare_calls(x, mtcars$carb, family = "poisson", offset = log(mtcars$gear), newoffset = numeric(32))
  compare_calls(as.matrix(iris[1:2]), iris$Species, family = "multinomial", lambda.min.ratio = 0.05, keep = TRUE)

  seed <- .Random.seed
  for (arguments in list(list(family = "cox"), list(relax = TRUE), list(family = gaussian()), list(lambda = c(1, -1)))) {
    error <- tryCatch(do.call(cvbridge::cv.glmnet, c(list(x, mtcars$mpg), arguments)), error = identity)
    stopifnot(inherits(error, "cvbridge_error"), identical(.Random.seed, seed))
  }
  cat("All comparisons agree\n")
}

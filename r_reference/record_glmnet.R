# Record the answers of R's glmnet package for the tests that run without R, at 17 digits:
#
#     Rscript r_reference/record_glmnet.R
#
# It needs glmnet, ISLR and MASS. The live tests give the same cases to `verify`.

suppressMessages(library(glmnet))

define_case <- function(package, dataset, formula, ...) list(package = package, dataset = dataset, formula = formula, arguments = list(...))

CASES <- list(
  hitters_lasso = define_case("ISLR", "Hitters", "Salary ~ ."),
  hitters_elastic_net = define_case("ISLR", "Hitters", "Salary ~ .", alpha = 0.5),
  hitters_ridge = define_case("ISLR", "Hitters", "Salary ~ .", alpha = 0),
  boston = define_case("MASS", "Boston", "medv ~ .", type.measure = "mae"),
  mtcars = define_case("datasets", "mtcars", "mpg ~ .", nfolds = 32),
  college = define_case("ISLR", "College", "Apps ~ .", standardize = FALSE, nlambda = 30),
  wide_college = define_case("ISLR", "College", "Grad.Rate ~ .^3", nlambda = 12, lambda.min.ratio = 0.05, nfolds = 3),
  credit = define_case("ISLR", "Credit", "Balance ~ . - ID", grouped = FALSE, nlambda = 30),
  pima = define_case("MASS", "Pima.tr", "type ~ .", family = "binomial"),
  biopsy = define_case("MASS", "biopsy", "class ~ . - ID", family = "binomial", type.measure = "class", nlambda = 30),
  default = define_case("ISLR", "Default", "default ~ .", family = "binomial", type.measure = "auc", nlambda = 12, nfolds = 4),
  menarche = define_case("MASS", "menarche", "cbind(Total - Menarche, Menarche) ~ poly(Age, 3)", family = "binomial", nfolds = 5, nlambda = 30),
  quine = define_case("MASS", "quine", "Days ~ .", family = "poisson", nlambda = 30),
  ships = define_case("MASS", "ships", "incidents ~ type + year + period + offset(log(service + 1))", family = "poisson", nlambda = 30),
  iris = define_case("datasets", "iris", "Species ~ .", family = "multinomial", nlambda = 30, nfolds = 5),
  glass = define_case("MASS", "fgl", "type ~ .", family = "multinomial", type.measure = "mse", nlambda = 15, lambda.min.ratio = 0.03, nfolds = 4)
)

stack_coefficients <- function(coefficients) unname(unlist(lapply(c(coefficients), as.vector)))

record_case <- function(case) {
  frame <- model.frame(as.formula(case$formula), getExportedValue(case$package, case$dataset))
  x <- model.matrix(attr(frame, "terms"), frame)[, -1L]
  set.seed(1, sample.kind = "Rejection")
  result <- suppressWarnings(do.call(cv.glmnet, c(list(x, model.response(frame), offset = model.offset(frame)), case$arguments)))
  coefficients <- stack_coefficients(coef(result, s = "lambda.min"))
  c(case, list(
    column_count = ncol(x), npasses = result$glmnet.fit$npasses, lambda = result$lambda, cvm = unname(result$cvm),
    cvsd = unname(result$cvsd), nzero = unname(result$nzero), index = c(result$index),
    nonzero_coefficients = coefficients[coefficients != 0], state = get_stream_state()
  ))
}

# Lab 2 of chapter 6 of An Introduction to Statistical Learning, with the sampler of each edition.
record_lab <- function(sample_kind) {
  reseed <- function() suppressWarnings(set.seed(1, sample.kind = sample_kind))
  hitters <- na.omit(ISLR::Hitters)
  x <- model.matrix(Salary ~ ., hitters)[, -1L]
  y <- hitters$Salary
  grid <- 10^seq(10, -2, length = 100)
  ridge <- glmnet(x, y, alpha = 0, lambda = grid)
  reseed()
  train <- sample(nrow(x), nrow(x) / 2)
  compute_test_error <- function(fit, s, ...) mean((predict(fit, s = s, newx = x[-train, ], ...) - y[-train])^2)
  training_ridge <- glmnet(x[train, ], y[train], alpha = 0, lambda = grid, control = list(thresh = 1e-12))
  reseed()
  ridge_lambda <- cv.glmnet(x[train, ], y[train], alpha = 0)$lambda.min
  reseed()
  lasso_lambda <- cv.glmnet(x[train, ], y[train])$lambda.min
  list(
    ridge_norms = sqrt(colSums(as.matrix(coef(ridge))[-1L, c(50, 60)]^2)) |> unname(),
    ridge_at_50 = stack_coefficients(coef(ridge, s = 50)),
    ridge_errors = sapply(c(4, 1e10, ridge_lambda), compute_test_error, fit = training_ridge),
    exact_error = compute_test_error(training_ridge, 0, exact = TRUE, x = x[train, ], y = y[train]),
    ridge_lambda = ridge_lambda,
    ridge_coefficients = stack_coefficients(coef(glmnet(x, y, alpha = 0), s = ridge_lambda)),
    lasso_lambda = lasso_lambda,
    lasso_error = compute_test_error(glmnet(x[train, ], y[train], lambda = grid), lasso_lambda),
    lasso_coefficients = stack_coefficients(coef(glmnet(x, y, lambda = grid), s = lasso_lambda))
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  record <- list(
    versions = list(R = format(getRversion()), glmnet = format(packageVersion("glmnet"))),
    cases = lapply(CASES, record_case), lab = sapply(c("Rejection", "Rounding"), record_lab, simplify = FALSE)
  )
  writeLines(to_json(record, depth = 2), file.path(directory, "..", "tests", "compat", "glmnet", "recorded.json"))
}

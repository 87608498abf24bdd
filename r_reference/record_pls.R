# Record the answers of R's pls package for the tests that run without R, at 17 digits:
#
#     Rscript r_reference/record_pls.R
#
# Under source() this only defines the functions, which the live tests call.

# In pls 2.8-1, MSEP works only if the package is attached.
library(pls, warn.conflicts = FALSE)

# 25 smooth curves at 60 points: more columns than rows, and nearly collinear.
simulate_curves <- function() {
  set.seed(1, sample.kind = "Rejection")
  amounts <- matrix(rnorm(25 * 4), 25)
  peaks <- exp(-outer(c(10, 25, 32, 50), 1:60, "-")^2 / 200)
  x <- amounts %*% peaks + matrix(rnorm(25 * 60, sd = 0.01), 25)
  data.frame(x, y = drop(amounts %*% c(1, -2, 0.5, 0)) + rnorm(25, sd = 0.1))
}

# `folds` is a count, or "loo".
run_plsr <- function(data, formula, ncomp, scale, folds) {
  set.seed(17, sample.kind = "Rejection")
  validation_arguments <- if (identical(folds, "loo")) list(validation = "LOO") else list(validation = "CV", segments = folds)
  fit <- do.call(pls::plsr, c(list(as.formula(formula), ncomp, data = data, scale = scale), validation_arguments))
  segments <- fit$validation$segments
  coefficients <- coef(fit, ncomp = ncomp, intercept = TRUE)
  get_msep <- function(estimate) c(t(matrix(MSEP(fit, estimate)$val, ncol = ncomp + 1)))
  list(
    terms = rownames(coefficients),
    coef = c(coefficients),
    coef_1 = c(coef(fit, ncomp = 1, intercept = TRUE)),
    fitted = c(fitted(fit)[, , ncomp]),
    predicted_2 = c(predict(fit, data, ncomp = 2)[c(3, 1, 20), , ]),
    explained = unname(pls::explvar(fit)),
    folds = rep(seq_along(segments), lengths(segments))[order(unlist(segments))],
    held_out = c(fit$validation$pred[, , ncomp]),
    train = get_msep("train"),
    cv = get_msep("CV"),
    cv_adjusted = get_msep("adjCV"),
    next_uniform = runif(1)
  )
}

# plsr() splits one model matrix. This learns the formula's bases in each fold, as boot::cv.glm would.
refit_plsr_by_fold <- function(data, formula, ncomp, folds) {
  held_out <- matrix(NA_real_, nrow(data), ncomp)
  for (label in unique(folds)) {
    fit <- pls::plsr(formula, ncomp, data = data[folds != label, ])
    held_out[folds == label, ] <- predict(fit, data[folds == label, ])
  }
  list(held_out = c(held_out))
}

record_pls <- function() {
  frames <- list(mtcars = datasets::mtcars, longley = datasets::longley[c(1:16, 1:4), ], curves = simulate_curves())
  record_case <- function(data, formula, ncomp, scale = FALSE, folds = 10) {
    answer <- run_plsr(frames[[data]], formula, ncomp, scale, folds)
    c(list(data = data, formula = formula, ncomp = ncomp, scale = scale, segments = folds), answer)
  }
  list(
    plain = record_case("mtcars", "mpg ~ .", 6),
    scaled = record_case("mtcars", "mpg ~ .", 10, scale = TRUE, folds = 5),
    leave_one_out = record_case("mtcars", "log(mpg) ~ .", 4, scale = TRUE, folds = "loo"),
    responses = record_case("mtcars", "cbind(mpg, qsec, drat) ~ disp + hp + wt + gear + carb", 3, scale = TRUE),
    terms = record_case("mtcars", "mpg ~ factor(cyl) * wt + log(hp)", 4, folds = 4),
    no_intercept = record_case("mtcars", "mpg ~ 0 + factor(cyl) + wt", 2, folds = 3),
    collinear = record_case("longley", "Employed ~ .", 4, folds = 7),
    rare_level = record_case("mtcars", "mpg ~ factor(carb) + wt + qsec", 3),
    relearned = refit_plsr_by_fold(datasets::mtcars, mpg ~ poly(hp, 2) + wt + drat, 3, rep_len(1:5, 32)),
    wide = record_case("curves", "y ~ .", 8),
    wide_responses = record_case("curves", "cbind(y, X1) ~ .", 5, scale = TRUE, folds = 6)
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  record <- c(list(versions = list(R = format(getRversion()), pls = format(packageVersion("pls")))), record_pls())
  writeLines(to_json(record, depth = 2), file.path(directory, "..", "tests", "models", "pls", "recorded.json"))
}

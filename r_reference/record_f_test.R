# Record the answers of f_test.R, and of the same test on R's pls package, for the tests that run without R:
#
#     Rscript r_reference/record_f_test.R
#
# Under source() this only defines the functions, which the live tests call.

# The trace of d fitted / d y for each response, by central differences.
estimate_pls_degrees_of_freedom <- function(x, y, ncomp, scale) {
  at <- function(row, column, step) {
    y[row, column] <- y[row, column] + step
    fitted(pls::plsr(y ~ x, ncomp, scale = scale))[row, column, ncomp]
  }
  slope <- function(row, column) (at(row, column, 1e-4) - at(row, column, -1e-4)) / 2e-4
  colSums(outer(seq_len(nrow(y)), seq_len(ncol(y)), Vectorize(slope)))
}

compute_pls_sums <- function(formula, data, folds, ncomp, scale) {
  y <- unname(as.matrix(model.response(model.frame(formula, data))))
  sums <- 0
  for (label in unique(folds)) {
    test <- folds == label
    fit <- pls::plsr(formula, ncomp, data = data[!test, ], scale = scale)
    squares <- function(errors) colSums(matrix(errors, ncol = ncol(y))^2)
    sums <- sums + rbind(
      squares(y[test, ] - drop(predict(fit, data[test, ], ncomp = ncomp))),
      squares(residuals(fit)[, , ncomp]),
      estimate_pls_degrees_of_freedom(model.matrix(fit), y[!test, , drop = FALSE], ncomp, scale) / length(unique(folds))
    )
  }
  list(s_test = sums[1, ], s_train = sums[2, ], parameters = sums[3, ])
}

record_f_test <- function(directory) {
  source(file.path(directory, "f_test.R"), local = TRUE)
  data <- datasets::mtcars
  # The folds are 1 to k, recycled in row order. `exact` says whether every fold's design has one span.
  record_lm_case <- function(formula, k, weights = "1", alpha = 0.05, exact = TRUE) {
    arguments <- list(as.formula(formula, asNamespace("splines")), data, rep_len(1:k, 32))
    arguments$weights <- rep_len(eval(str2lang(weights), data), 32)
    calibrated <- if (exact) list(p_value_calibrated = do.call(compute_calibrated_p_value, arguments))
    case <- list(formula = formula, k = k, weights = weights, alpha = alpha)
    c(case, do.call(f_test, c(arguments, alpha = alpha)), calibrated)
  }
  record_pls_case <- function(formula, k, ncomp, scale) {
    case <- list(formula = formula, k = k, ncomp = ncomp, scale = scale)
    c(case, compute_pls_sums(as.formula(formula), data, rep_len(1:k, 32), ncomp, scale))
  }
  suppressWarnings(list(
    lecture = run_lecture_f_test(),
    unequal_folds = record_lm_case("mpg ~ wt + hp", 10),
    many_columns = record_lm_case("mpg ~ .", 3, alpha = 0.2),
    leave_one_out = record_lm_case("mpg ~ factor(cyl) * wt", 32),
    polynomial = record_lm_case("log(mpg) ~ poly(hp, 3) + offset(-wt / 4)", 5),
    aliased = record_lm_case("mpg ~ wt + I(2 * wt) + hp", 4),
    weights = record_lm_case("mpg ~ 0 + wt + qsec", 6, weights = "1 / disp"),
    zero_weights = record_lm_case("mpg ~ wt", 32, weights = "carb - 1"),
    spline = record_lm_case("mpg ~ ns(hp, 3) + offset(-wt)", 5, weights = "carb - 1", exact = FALSE),
    lost_rank = record_lm_case("mpg ~ wt + I(0 + (carb == 8))", 4, exact = FALSE),
    responses = record_lm_case("cbind(mpg, qsec) ~ wt + hp", 7, exact = FALSE),
    pls = record_pls_case("mpg ~ .", 3, 2, TRUE),
    pls_long_folds = record_pls_case("cbind(mpg, qsec) ~ wt + drat + gear", 2, 2, FALSE),
    pls_relearned = record_pls_case("mpg ~ poly(hp, 2) + wt", 2, 2, FALSE)
  ))
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  versions <- list(R = format(getRversion()), pls = format(packageVersion("pls")))
  record <- c(list(versions = versions), record_f_test(directory))
  writeLines(to_json(record, depth = 2), file.path(directory, "..", "tests", "inference", "ftest", "recorded.json"))
}

# Record R's models for the tests that run without R, at 17 digits:
#
#     Rscript r_reference/record_models.R
#
# Under source() this only defines the functions, which the live tests call.

simulate_model_data <- function() {
  set.seed(3, sample.kind = "Rejection")
  n <- 48
  x <- round(rnorm(n), 2)
  trials <- rep_len(c(3, 5, 8, 2, 6), n)
  data.frame(
    x,
    z = round(runif(n), 2), g = rep_len(c("b", "a", "c"), n), w = rep_len(c(1, 2, 1, 3), n),
    w0 = rep_len(c(1, 2, 1, 0, 3, 1, 1), n), y = round(2 + x + rnorm(n), 2),
    positive = round(exp(1 + x / 8) * rgamma(n, 20, 20), 2), share = round(rbeta(n, 4 * exp(x / 3), 5), 2),
    b = rbinom(n, 1, plogis(x)), trials, won = rbinom(n, trials, plogis(x / 4 - 1)),
    count = rpois(n, exp(2 + x / 5)), spread = rnbinom(n, 3, mu = exp(2 + x / 5)),
    sparse = rpois(n, pmax(0.05, 1 + x)), gappy = replace(round(rnorm(n), 2), c(5, 20), NA)
  )
}

# Each case holds the arguments of cvbridge's call. Weights, offsets, subsets and families are R code.
list_model_cases <- function() {
  make_case <- function(formula, family = NULL, ..., fitter = if (is.null(family)) "lm" else "glm") {
    c(list(fitter = fitter, formula = formula), family = family, list(...))
  }
  make_link_cases <- function(formula, family, links, extra_arguments = "") {
    calls <- sprintf("%s(link = %s%s)", family, links, extra_arguments)
    sapply(calls, function(call) make_case(formula, call), simplify = FALSE)
  }
  counts <- "cbind(won, trials - won) ~ x + g"
  c(
    make_link_cases("positive ~ x + g", "gaussian", c("identity", "log", "inverse")),
    make_link_cases(counts, "binomial", c("logit", "probit", "cauchit", "cloglog", "log")),
    make_link_cases(counts, "quasibinomial", c("logit", "probit")),
    make_link_cases("count ~ x + g", "poisson", c("log", "identity", "sqrt")),
    make_link_cases("spread ~ x + g", "quasipoisson", c("log", "sqrt")),
    make_link_cases("positive ~ x + g", "Gamma", c("inverse", "identity", "log")),
    make_link_cases("positive ~ x + g", "inverse.gaussian", c("1/mu^2", "inverse", "identity", "log")),
    make_link_cases("count ~ x + g", "negative.binomial", c("log", "sqrt", "identity"), ", theta = 2"),
    make_link_cases("positive ~ x + g", "quasi", c("identity", "log"), ", variance = 'constant'"),
    make_link_cases("sparse ~ x + g", "quasi", "log", ", variance = 'mu'"),
    make_link_cases("positive ~ x + g", "quasi", c("power(1/3)", "inverse"), ", variance = 'mu^2'"),
    make_link_cases("positive ~ x + g", "quasi", "1/mu^2", ", variance = 'mu^3'"),
    make_link_cases("share ~ x + g", "quasi", c("logit", "cloglog"), ", variance = 'mu(1-mu)'"),
    list(
      lm = make_case("y ~ x * g + poly(z, 2)"),
      lm_weights = make_case("y ~ x + g", weights = "w"),
      lm_zero_weights = make_case("y ~ x + g", weights = "w0"),
      lm_offsets = make_case("y ~ x + offset(z)", offset = "log(w)"),
      lm_subset = make_case("y ~ x + g", subset = "g != 'c'"),
      lm_missing = make_case("y ~ x + gappy"),
      lm_aliased = make_case("y ~ x + I(2 * x) + g"),
      lm_no_intercept = make_case("y ~ 0 + x + z"),
      lm_intercept_only = make_case("y ~ 1"),
      nb = make_case("spread ~ x + g", fitter = "glm_nb"),
      nb_sqrt = make_case("spread ~ x", fitter = "glm_nb", link = "sqrt"),
      nb_identity = make_case("spread ~ g", fitter = "glm_nb", link = "identity"),
      nb_weights_and_offset = make_case("spread ~ x + g + offset(z)", fitter = "glm_nb", weights = "w"),
      nb_early_stop = make_case("spread ~ x + g", fitter = "glm_nb", link = "sqrt", epsilon = 1e-3),
      nb_init_theta = make_case("spread ~ x", fitter = "glm_nb", init_theta = 20),
      zeros_and_ones = make_case("b ~ x + g", "binomial"),
      logical = make_case("y > 2 ~ x", "binomial"),
      factor = make_case("factor(b, 1:0) ~ x", "binomial"),
      three_levels = make_case("factor(g) ~ x", "binomial"),
      proportion = make_case("won / trials ~ x", "binomial", weights = "trials"),
      binary_zero_weights = make_case("b ~ x", "binomial", weights = "w0"),
      counts_zero_weights = make_case(counts, "binomial", weights = "w0"),
      no_trials = make_case("cbind(won, trials - won) * w0 ~ x", "binomial"),
      poisson_offset = make_case("count ~ x + g", "poisson", offset = "z", weights = "w"),
      poisson_no_intercept = make_case("count ~ 0 + x + w + offset(z)", "poisson"),
      poisson_subset = make_case("count ~ x", "poisson", subset = "-(1:9)"),
      gamma_weights = make_case("positive ~ x + I(x / 3) + g", "Gamma", weights = "w"),
      inverse_gaussian_weights = make_case("positive ~ x", "inverse.gaussian", weights = "w"),
      gaussian_weights = make_case("y ~ x", "gaussian", weights = "w"),
      loose_epsilon = make_case("b ~ x + offset(z)", "binomial(probit)", epsilon = 1e-2),
      tight_epsilon = make_case("positive ~ x", "Gamma(log)", epsilon = 1e-12),
      maxit = make_case("b ~ x + offset(z)", "binomial", maxit = 2),
      halving = make_case("spread + 0.5 ~ poly(z, 3)", "Gamma(identity)"),
      boundary = make_case("sparse ~ poly(x, 2)", "poisson(sqrt)", maxit = 6),
      separation = make_case("x > 0 ~ x", "binomial"),
      empty_cell = make_case("count * (g != 'c') ~ g", "poisson")
    )
  )
}

fit_model <- function(case, data) {
  scope <- list2env(list(negative.binomial = MASS::negative.binomial))
  code <- lapply(case[intersect(names(case), c("weights", "offset", "subset", "link"))], str2lang)
  arguments <- c(list(as.formula(case$formula), data = data), code, init.theta = case$init_theta)
  stopping <- case[intersect(names(case), c("epsilon", "maxit"))]
  if (case$fitter != "lm") arguments$control <- do.call(glm.control, stopping)
  if (case$fitter == "glm") arguments$family <- eval(str2lang(case$family), scope)
  # cv.glm evaluates the fit's call again elsewhere, so the call must hold values and not names.
  eval(as.call(c(switch(case$fitter, lm = quote(lm), glm = quote(glm), glm_nb = quote(MASS::glm.nb)), arguments)))
}

# JSON has no NA for numbers, and no names for a vector.
as_json_numbers <- function(values) I(replace(as.double(values), is.na(values), NaN))

record_table <- function(table) {
  list(rows = I(rownames(table)), columns = I(colnames(table)), values = as_json_numbers(as.matrix(table)))
}

record_model <- function(case, data) {
  fit <- suppressWarnings(fit_model(case, data))
  fit_summary <- suppressWarnings(summary(fit))
  sampled_rows <- c(2, 4, 30)
  kinds <- c("response", "deviance", "pearson", "working")
  answer <- list(
    case = case, names = I(names(coef(fit))), table = record_table(fit_summary$coefficients), nobs = nobs(fit),
    df_residual = df.residual(fit), deviance = deviance(fit), aic = as_json_numbers(AIC(fit)), bic = as_json_numbers(BIC(fit)),
    residuals = sapply(kinds, function(kind) as_json_numbers(residuals(fit, kind)[sampled_rows]), simplify = FALSE),
    predicted = as_json_numbers(suppressWarnings(predict(fit, transform(data[sampled_rows, ], x = x / 2, g = "b"), type = "response")))
  )
  if (case$fitter == "lm") {
    statistics <- list(
      sigma = fit_summary$sigma, r_squared = fit_summary$r.squared, adj_r_squared = fit_summary$adj.r.squared
    )
    statistics$f_statistic <- fit_summary$fstatistic[[1]]
    # Before 4.3, R counted the offset as explained.
    if (getRversion() < "4.3" && !is.null(fit$offset)) statistics <- statistics["sigma"]
    return(c(answer, list(summary = statistics, anova = record_table(anova(fit)))))
  }
  statistics <- list(dispersion = fit_summary$dispersion, null_deviance = fit$null.deviance, df_null = fit$df.null)
  statistics <- c(statistics, theta = fit$theta, theta_se = fit$SE.theta, iterations = fit$iter)
  test <- if (fit_summary$dispersion == 1) "Chisq" else "F"
  answer <- c(answer, list(
    summary = statistics, converged = fit$converged, boundary = fit$boundary,
    anova = record_table(suppressWarnings(anova(fit, test = test)))
  ))
  if (is.null(case$subset)) {
    # glm replaces a binomial response by 0 on rows of zero weight, and cv.glm would score against that.
    observed <- model.response(model.frame(fit))
    if (is.numeric(observed) && !is.matrix(observed)) fit$y <- observed
    set.seed(1)
    answer$delta <- tryCatch(suppressWarnings(boot::cv.glm(data, fit, K = 4)$delta), error = conditionMessage)
  }
  answer
}

record_comparisons <- function(data) {
  record_comparison <- function(response, test, ..., right_hand_sides = c("1", "x", "x * g")) {
    cases <- lapply(paste(response, "~", right_hand_sides), function(formula) list(formula = formula, ...))
    fits <- lapply(cases, fit_model, data)
    table <- suppressWarnings(do.call(anova, c(fits, test = test)))
    list(cases = cases, test = test, table = record_table(Filter(is.numeric, as.data.frame(table))))
  }
  list(
    lm = record_comparison("y", "F", fitter = "lm"),
    lm_chisq = record_comparison("y", "Chisq", fitter = "lm", weights = "w0"),
    lm_largest_first = record_comparison("y", "F", fitter = "lm", right_hand_sides = c("x * g", "x", "z", "1")),
    binomial = record_comparison("b", "Chisq", fitter = "glm", family = "binomial"),
    binomial_largest_first = record_comparison("b", "LRT", fitter = "glm", family = "binomial", right_hand_sides = c("x + g", "x")),
    poisson_f = record_comparison("count", "F", fitter = "glm", family = "poisson"),
    quasipoisson = record_comparison("spread", "F", fitter = "glm", family = "quasipoisson"),
    gamma_chisq = record_comparison("positive", "Chisq", fitter = "glm", family = "Gamma"),
    nb = record_comparison("spread", "Chisq", fitter = "glm_nb")
  )
}

# The tests compare these with a high-precision solution, and cvbridge's results with these.
record_ill_conditioned <- function() {
  x <- 0:40
  curve <- data.frame(x, y = (x * 37) %% 11 + x * x / 16)
  make_polynomial_formula <- function(shift, degree) sprintf("y ~ poly(x + %d, %d, raw = TRUE)", shift, degree)
  record_fit <- function(data, formula) {
    fit <- do.call("glm", list(as.formula(formula), data = data))
    list(
      data = as.list(data), formula = formula, coefficients = unname(coef(fit)), fitted = unname(fitted(fit)),
      errors = unname(summary(fit)$coefficients[, 2]), delta = boot::cv.glm(data, fit)$delta[1]
    )
  }
  list(
    longley = record_fit(datasets::longley, "Employed ~ ."),
    degree_5 = record_fit(curve, make_polynomial_formula(0, 5)),
    degree_9 = record_fit(curve, make_polynomial_formula(0, 9)),
    shifted = record_fit(curve, make_polynomial_formula(100, 5)),
    years = record_fit(curve, make_polynomial_formula(1990, 3))
  )
}

record_models <- function() {
  data <- simulate_model_data()
  list(
    data = lapply(data, function(column) if (is.numeric(column)) as_json_numbers(column) else column),
    models = lapply(list_model_cases(), record_model, data),
    comparisons = record_comparisons(data),
    ill_conditioned = record_ill_conditioned()
  )
}

record_daag <- function() {
  cars <- datasets::mtcars
  record_cv_binary <- function(formula, seed, ...) {
    fit <- suppressWarnings(do.call("glm", list(as.formula(formula), "binomial", cars)))
    set.seed(seed, sample.kind = "Rejection")
    result <- suppressWarnings(DAAG::CVbinary(fit, ..., print.details = FALSE))
    list(
      formula = formula, seed = seed, arguments = list(...), acc_cv = result$acc.cv,
      acc_internal = result$acc.training, cvhat = as_json_numbers(result$cvhat), internal = as_json_numbers(result$training),
      next_uniform = runif(1)
    )
  }
  record_press <- function(formula, weights = NULL) {
    fit <- do.call("lm", list(as.formula(formula), cars, weights = if (!is.null(weights)) cars[[weights]]))
    c(list(formula = formula, press = DAAG::press(fit)), weights = weights)
  }
  list(
    cv_binary = list(
      default = record_cv_binary("am ~ wt", 1, nfolds = 10),
      factor = record_cv_binary("vs ~ mpg + factor(am)", 2, nfolds = 4),
      spline = record_cv_binary("vs ~ splines::ns(wt, df = 2)", 3, nfolds = 5),
      empty_folds = record_cv_binary("am ~ mpg", 4, nfolds = 40),
      given_folds = record_cv_binary("vs ~ disp", 5, rand = rep_len(c(2, 7, 3), 32))
    ),
    press = list(
      plain = record_press("mpg ~ wt + hp"),
      weights = record_press("mpg ~ wt + factor(cyl)", "gear"),
      offset = record_press("mpg ~ wt + offset(qsec)"),
      aliased = record_press("mpg ~ wt + I(wt + hp) + hp"),
      nearly_aliased = record_press("mpg ~ wt + I(wt + hp / 2e9)"),
      spline = record_press("mpg ~ splines::bs(hp, df = 7)"),
      pooled = record_press("mpg ~ I((wt - mean(wt))^2)")
    )
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  packages <- sapply(c("boot", "DAAG", "MASS"), function(name) format(packageVersion(name)), simplify = FALSE)
  records <- list(models = record_models(), `compat/daag` = record_daag())
  for (name in names(records)) {
    record <- c(list(versions = c(R = format(getRversion()), packages)), records[[name]])
    writeLines(to_json(record, depth = 2), file.path(directory, "..", "tests", name, "recorded.json"))
  }
}

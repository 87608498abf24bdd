# Record R's fold rules and losses, and the standard errors of the package cv, at 17 digits:
#
#     Rscript r_reference/record_cv.R
#
# That needs boot, cv, DAAG, pls and jsonlite. Under source() this only defines the functions, which the live
# tests call.

# Each rule, as the function that users call applies it to n rows.
fold_rules <- list(
  v_fold = function(n, k) sample(rep_len(seq_len(k), n)),
  validation = function(n, k) as.integer(!seq_len(n) %in% sample(n, k)),
  # cv.glm does not return its folds. Its cost sees each fold's rows, and between those all the rows.
  boot = function(n, k) {
    data <- data.frame(y = seq_len(n))
    labels <- integer(n)
    record_fold_rows <- function(y, yhat) {
      if (length(y) < n) labels[y] <<- max(labels) + 1L
      0
    }
    suppressWarnings(boot::cv.glm(data, glm(y ~ 1, data = data), record_fold_rows, k))
    labels
  },
  pls = function(n, k) {
    segments <- pls::cvsegments(n, k)
    rep(seq_along(segments), lengths(segments))[order(unlist(segments))]
  },
  cv = function(n, k) {
    drawn <- cv::folds(n, k)
    segments <- lapply(seq_len(k), function(j) cv::fold(drawn, j))
    rep(seq_len(k), lengths(segments))[order(unlist(segments))]
  },
  # CVlm returns no folds either, but it prints each one's rows.
  daag = function(n, k) {
    data <- data.frame(x = sqrt(seq_len(n)), y = seq_len(n) + 1000)
    printed <- capture.output(DAAG::CVlm(data, y ~ x, m = k, seed = NULL, plotit = FALSE))
    fold <- cumsum(grepl("^fold", printed))
    labels <- integer(n)
    for (line in grep("^y ", printed)) labels[scan(text = sub("y", "", printed[line]), quiet = TRUE) - 1000] <- fold[line]
    labels
  },
  daag_binary = function(n, k) sample(k, n, replace = TRUE)
)

record_folds <- function(rules = names(fold_rules)) {
  on.exit(RNGkind(sample.kind = "Rejection"))
  cases <- data.frame(
    n = c(12, 23, 30, 9, 47, 23),
    k = c(3, 5, 7, 8, 10, 4),
    sampler = c(rep("Rejection", 5), "Rounding")
  )
  sapply(rules, simplify = FALSE, function(rule) {
    Map(n = cases$n, k = cases$k, sampler = cases$sampler, function(n, k, sampler) {
      suppressWarnings(set.seed(n + k, sample.kind = sampler))
      labels <- fold_rules[[rule]](n, k)
      list(n = n, k = k, sampler = sampler, labels = labels, next_uniform = runif(1))
    })
  })
}

# The mean held-out deviance of each family, from plain refits on four fixed folds.
record_deviances <- function() {
  cars <- datasets::mtcars
  fold <- rep_len(1:4, nrow(cars))
  record_case <- function(formula, family) {
    f <- eval(str2lang(family))
    mu <- numeric(nrow(cars))
    for (j in 1:4) {
      mu[fold == j] <- predict(glm(as.formula(formula), f, cars[fold != j, ]), cars[fold == j, ], type = "response")
    }
    y <- glm(as.formula(formula), f, cars)$y
    list(formula = formula, family = family, deviance = mean(f$dev.resids(y, mu, 1)))
  }
  list(
    record_case("mpg ~ wt", "gaussian()"),
    record_case("vs ~ mpg", "binomial()"),
    record_case("cbind(carb, gear) ~ wt", "binomial()"),
    record_case("carb ~ hp", "poisson()"),
    record_case("mpg ~ wt", "Gamma()"),
    record_case("mpg ~ wt", "inverse.gaussian(log)")
  )
}

# cv's refitting methods are the oracle, because its updating formulas mishandle offsets.
record_cv <- function() {
  record_case <- function(formula, k, family = NULL, criterion = "mse", reps = 1, level = 0.95, weights = NULL) {
    model <- list(as.formula(formula), data = quote(datasets::mtcars), weights = if (length(weights)) as.name(weights))
    fit <- if (is.null(family)) do.call("lm", model) else do.call("glm", c(model, family = family))
    runs <- suppressMessages(cv::cv(
      fit, datasets::mtcars, getExportedValue("cv", criterion),
      k = k, reps = reps, seed = 3, confint = TRUE, level = level, method = if (is.null(family)) "naive" else "exact"
    ))
    # cv lists the repeats last first.
    runs <- if (reps == 1) list(runs) else rev(unclass(runs))
    collect_field <- function(name) I(as.double(unlist(lapply(runs, `[[`, name))))
    list(
      formula = formula, k = k, family = if (is.null(family)) "gaussian" else family, criterion = criterion,
      reps = reps, level = level, weights = I(as.character(weights)),
      risk = collect_field("CV crit"), adjusted = collect_field("adj CV crit"), se = collect_field("SE adj CV crit"),
      interval = I(as.double(unlist(lapply(runs, function(run) run$confint[1:2])))), next_uniform = runif(1)
    )
  }
  list(
    plain = record_case("mpg ~ wt + hp", 5),
    level = record_case("log(mpg) ~ poly(hp, 2) + factor(am)", 10, level = 0.9),
    leave_one_out = record_case("mpg ~ wt * qsec", "loo"),
    weights = record_case("mpg ~ wt", 7, weights = "carb"),
    offset = record_case("mpg ~ wt + offset(qsec)", 4, level = 0.8),
    brier = record_case("vs ~ mpg", 6, "binomial"),
    misclassification = record_case("vs ~ mpg", 5, "binomial", "BayesRule"),
    poisson = record_case("carb ~ hp + wt", 8, "poisson"),
    repeats = record_case("mpg ~ wt", 5, reps = 3),
    rmse = record_case("mpg ~ wt", 4, criterion = "rmse")
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  packages <- sapply(c("boot", "cv", "DAAG", "pls"), function(name) format(packageVersion(name)), simplify = FALSE)
  write_record <- function(test_directory, depth, ...) {
    record <- list(versions = c(R = format(getRversion()), packages), ...)
    writeLines(to_json(record, depth), file.path(directory, "..", "tests", test_directory, "recorded.json"))
  }
  write_record("resampling", 3, folds = record_folds(), deviances = record_deviances())
  write_record("inference", 2, cases = record_cv())
}

# Record the replicates of boot::boot and the intervals of boot::boot.ci, at 17 digits:
#
#     Rscript r_reference/record_bootstrap.R
#
# That needs boot, ISLR, MASS and jsonlite. Under source() this only defines the functions, which the live tests
# call.

# Statistics of a data frame with columns x and y. The tests define the same ones in Python.
bootstrap_statistics <- list(
  mean = function(d, i) mean(d$x[i]),
  mean_and_variance = function(d, i) c(mean(d$x[i]), var(d$x[i]) / length(i)),
  median = function(d, i) median(d$x[i]),
  ratio = function(d, i) sum(d$x[i]) / sum(d$y[i]),
  sometimes_missing = function(d, i) c(if (i[[2]] %% 7 == 0) NA else sd(d$x[i]), if (i[[1]] %% 5 == 0) NA else mean(d$y[i])),
  frequency_ratio = function(d, f) sum(d$x * f) / sum(d$y * f),
  weighted_ratio = function(d, w) sum(d$x * w) / sum(d$y * w)
)

# A limit is NA where boot.ci stops or gives no interval.
compute_intervals <- function(result, conf, index) {
  types <- c(normal = "norm", basic = "basic", student = "stud", percent = "perc", bca = "bca")
  Map(function(name, type) {
    capture.output(interval <- tryCatch(suppressWarnings(boot::boot.ci(result, conf, type, index))[[name]],
                                        error = function(error) NULL))
    if (length(interval) < 3) c(NA_real_, NA_real_) else unname(tail(c(interval), 2))
  }, names(types), types)
}

# `statistic` is a name in bootstrap_statistics, or a formula whose coefficients are bootstrapped.
run_bootstrap <- function(data, statistic, arguments, seed, sampler, conf, index, family = NULL) {
  evaluate <- bootstrap_statistics[[statistic]]
  if (is.null(evaluate)) {
    fitter <- if (is.null(family)) lm else function(...) suppressWarnings(do.call(glm, list(..., family = family)))
    evaluate <- function(d, i) coef(do.call(fitter, list(as.formula(statistic), data = d, subset = i)))
  }
  if (!is.null(arguments$strata)) arguments$strata <- as.factor(data[[arguments$strata]])
  on.exit(RNGkind(sample.kind = "Rejection"))
  suppressWarnings(set.seed(seed, sample.kind = sampler))
  result <- do.call(boot::boot, c(list(data, evaluate), arguments))
  list(t0 = I(unname(result$t0)), t = result$t, se = I(apply(result$t, 2, sd, na.rm = TRUE)),
       bias = I(unname(colMeans(result$t, na.rm = TRUE) - result$t0)), next_uniform = runif(1),
       intervals = compute_intervals(result, conf, index))
}

record_bootstrap <- function() {
  case <- function(dataset, statistic, ..., columns = NULL, sampler = "Rejection", conf = 0.95, index = 1, family = NULL) {
    data <- getExportedValue(dataset[[1]], dataset[[2]])
    if (!is.null(columns)) data[c("x", "y")] <- data[columns]
    answer <- run_bootstrap(data, statistic, list(...), 1, sampler, conf, index, family)
    answer$t <- head(answer$t, 3)
    settings <- list(dataset = dataset, columns = columns, statistic = statistic, arguments = list(...),
                     sampler = sampler, conf = conf, index = I(index), family = family)
    c(Filter(Negate(is.null), settings), answer)
  }
  cars <- c("datasets", "mtcars")
  list(
    case(cars, "mean", R = 999, columns = c("mpg", "wt")),
    case(cars, "mean", R = 999, strata = "cyl", columns = c("mpg", "wt")),
    case(cars, "mean_and_variance", R = 200, columns = c("disp", "wt"), index = 1:2, conf = 0.9),
    case(cars, "median", R = 199, columns = c("qsec", "wt"), sampler = "Rounding"),
    case(cars, "ratio", R = 31, columns = c("hp", "wt"), conf = 0.5),
    case(cars, "ratio", R = 32, columns = c("hp", "wt"), conf = 0.5),
    case(cars, "ratio", R = 30, strata = "carb", simple = TRUE, columns = c("hp", "wt"), conf = 0.5),
    case(cars, "sometimes_missing", R = 200, columns = c("hp", "wt"), index = 1:2, conf = 0.8),
    case(c("boot", "city"), "frequency_ratio", R = 199, stype = "f", columns = c("x", "u")),
    case(c("boot", "city"), "weighted_ratio", R = 999, stype = "w", columns = c("x", "u")),
    case(c("ISLR", "Auto"), "mpg ~ horsepower", R = 1000, index = 2),
    case(c("ISLR", "Auto"), "mpg ~ poly(horsepower, 2)", R = 200, strata = "origin", index = 3),
    case(c("datasets", "airquality"), "Ozone ~ Wind + Solar.R", R = 100, index = 2, conf = 0.8),
    case(c("MASS", "birthwt"), "low ~ age + lwt + smoke", R = 100, index = 4, conf = 0.8, family = "binomial"),
    case(c("datasets", "InsectSprays"), "count ~ spray", R = 199, index = 2, family = "poisson")
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  versions <- list(R = format(getRversion()), boot = format(packageVersion("boot")))
  record <- list(versions = versions, cases = record_bootstrap())
  writeLines(to_json(record, 2), file.path(directory, "..", "tests", "compat", "boot", "recorded.json"))
}

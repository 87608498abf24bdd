# Time the R package beside boot, DAAG and glmnet, on a fit that R has already made. Prints rows of a Markdown table.

measure_best_time <- function(job) {
  times <- c()
  while (sum(times) < 1) {
    set.seed(1)
    start <- Sys.time()
    result <- suppressWarnings(job())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = min(times), result = result)
}

format_duration <- function(seconds) {
  if (seconds >= 1) paste(signif(seconds, 3), "s") else paste(signif(1000 * seconds, 3), "ms")
}

# `job` takes the namespace of cvbridge, or of the peer `package`.
print_comparison <- function(name, package, job) {
  actual <- measure_best_time(function() job(asNamespace("cvbridge")))
  peer <- paste(package, "is absent")
  if (requireNamespace(package, quietly = TRUE)) {
    expected <- measure_best_time(function() job(asNamespace(package)))
    stopifnot(isTRUE(all.equal(actual$result, expected$result, tolerance = 1e-8)))
    peer <- sprintf("%s %s (**%.1fx**)", package, format_duration(expected$seconds), expected$seconds / actual$seconds)
  }
  row_count <- format(n, big.mark = ",")
  cat(sprintf("| R package, %s, %s rows | %s | | %s |\n", name, row_count, format_duration(actual$seconds), peer))
}

compute_error_rate <- function(y, p) mean(abs(y - p) > 0.5)

invisible(cvbridge::cv.glm(cars, glm(dist ~ speed, data = cars)))
for (n in c(100L, 100000L)) {
  set.seed(1)
  d <- data.frame(x = rnorm(n), z = runif(n), g = sample(letters[1:4], n, TRUE))
  d$y <- d$x + rnorm(n)
  d$b <- rbinom(n, 1, plogis(d$x))
  linear <- glm(y ~ x + z + g, data = d)
  logistic <- glm(b ~ x + z + g, binomial, d)
  spline <- glm(y ~ splines::ns(x, 4), data = d)
  x <- model.matrix(linear)[, -1]
  print_comparison("least squares", "boot", function(p) p$cv.glm(d, linear, K = 10)$delta)
  print_comparison(
    "logistic with an R cost", "boot", function(p) p$cv.glm(d, logistic, compute_error_rate, K = 10)$delta
  )
  print_comparison("`ns(x, 4)`", "boot", function(p) p$cv.glm(d, spline, K = 10)$delta)
  print_comparison(
    "`cv.lm`", "DAAG", function(p) p$cv.lm(d, y ~ x + z, m = 10, plotit = FALSE, printit = FALSE)$cvpred
  )
  print_comparison("`cv.glmnet`", "glmnet", function(p) p$cv.glmnet(x, d$y)$cvm)
  if (n == 100L) print_comparison("leave-one-out", "boot", function(p) p$cv.glm(d, linear)$delta)
}

# One file, so that Python starts is_first_call. The comparisons with DAAG run where it is installed.
library(splines)
if (!l10n_info()[["UTF-8"]]) Sys.setlocale("LC_CTYPE", "C.UTF-8")
options(warn = 1)
grDevices::pdf(NULL)

expect_close <- function(actual, expected) {
  difference <- all.equal(actual, expected, tolerance = as.double(Sys.getenv("CVBRIDGE_TOLERANCE", "1e-8")))
  if (!isTRUE(difference)) stop(difference)
}

# The result and the stream after it are the original's.
expect_same_as_original <- function(original, name, ...) {
  run_function <- function(package) {
    set.seed(7)
    value <- suppressWarnings(getExportedValue(package, name)(...))
    value$call <- NULL
    list(value = value, stream = globalenv()$.Random.seed)
  }
  actual <- run_function("cvbridge")
  expected <- run_function(original)
  expect_close(actual$value, expected$value)
  stopifnot(identical(actual$stream, expected$stream), identical(actual$value$seed, expected$value$seed),
            identical(lapply(actual$value, typeof), lapply(expected$value, typeof)))
}
expect_same_as_boot <- function(...) expect_same_as_original("boot", "cv.glm", ...)

expect_error <- function(code, pattern, class = "cvbridge_error") {
  set.seed(7)
  before <- globalenv()$.Random.seed
  error <- tryCatch(code, error = identity)
  stopifnot(inherits(error, class), grepl(pattern, conditionMessage(error)),
            identical(globalenv()$.Random.seed, before))
}

expect_warning <- function(code, pattern) {
  messages <- character()
  value <- withCallingHandlers(code, warning = function(w) {
    messages <<- c(messages, conditionMessage(w))
    invokeRestart("muffleWarning")
  })
  stopifnot(sum(grepl(pattern, messages)) == 1L)
  value
}

set.seed(1)
n <- 48L
d <- data.frame(x = rnorm(n), z = runif(n, 1, 3), w = sample(3L, n, TRUE), g = sample(rep_len(c("b", "B", "a"), n)))
d$y <- exp(1 + d$x / 4 + rnorm(n, sd = 0.3))
d$b <- rbinom(n, 1L, plogis(d$x))
d$count <- rnbinom(n, mu = 3 * d$z, size = 2)
plain <- glm(y ~ x + g, data = d)
logistic <- glm(b ~ x, binomial, d)

# Arguments and results
stopifnot(identical(formals(cvbridge::cv.glm), formals(boot::cv.glm)),
          identical(cvbridge::cv.glm(d, plain, K = 4)$call, quote(cvbridge::cv.glm(data = d, glmfit = plain, K = 4))))
expect_same_as_boot(d, plain)
expect_same_as_boot(d, plain, K = 11L)
stopifnot(expect_warning(cvbridge::cv.glm(d, plain, K = 11), "K")$K == 12)

# Models
degree <- 2
square <- function(v, shift = 0) (v + shift)^2
expect_same_as_boot(d, glm(y ~ poly(x, degree) + ns(z, df = 3) + square(z, shift = 1), data = d, weights = w), K = 4)
expect_same_as_boot(d, glm(y ~ . - count, Gamma("log"), d), K = 4)
expect_same_as_boot(d, glm(b ~ x, binomial("probit"), d, epsilon = 1e-3), K = 4)
expect_same_as_boot(d, glm(count ~ x, quasi("log", "mu"), d, offset = log(z)), K = 4)
expect_same_as_boot(d, MASS::glm.nb(count ~ z, d), K = 4)
expect_same_as_boot(d[-1L, ], glm(y ~ sapply(x, square), data = d[-1L, ]), function(y, yhat) median(abs(y - yhat)), 4)

expect_same_as_boot(d, glm(b ~ x, binomial("log"), d, start = c(-1, 0)), K = 4)

# Costs
expect_same_as_boot(d, logistic, function(y, p) c(mean((y - p)^2), mean(abs(y - p) > 0.5)), 3)
cutoff <- 0.4
expect_same_as_boot(d, logistic, function(r, pi = 0) mean(abs(r - pi) > cutoff))
expect_same_as_boot(d, plain, function(y, yhat) 1 + 0 * runif(1), 4)
is_first_call <- TRUE
invisible(expect_warning(cvbridge::cv.glm(d, plain, K = 2, function(y, yhat) {
  if (is_first_call) warning("from the cost")
  is_first_call <<- FALSE
  1
}), "from the cost"))
expect_error(cvbridge::cv.glm(d, plain, function(y, yhat) stop(errorCondition("mine", class = "mine"))), "mine", "mine")
expect_error(cvbridge::cv.glm(d, plain, function(y, yhat) y - yhat), "one number")
expect_error(cvbridge::cv.glm(d, plain, function(y, yhat) mean(d[names(y), "w"])), "names")
expect_error(cvbridge::cv.glm(d, plain, 10), "K = ")
nested <- function(y, yhat) mean(abs(y - yhat)) + cvbridge::cv.glm(d, plain, max)$delta[[1L]]
expect_same_as_boot(d, plain, nested, 2)

# The stream
suppressWarnings(RNGkind(sample.kind = "Rounding"))
expect_same_as_boot(d, plain, K = 4)
RNGkind("L'Ecuyer-CMRG", sample.kind = "Rejection")
expect_same_as_boot(d, plain, K = 4)
RNGkind("default")
rm(.Random.seed)
unseeded <- cvbridge::cv.glm(d, plain, K = 4)
.Random.seed <- unseeded$seed
expect_close(unseeded$delta, boot::cv.glm(d, plain, K = 4)$delta)

# Awkward data
unusual <- data.frame(d$y, d$x, 2^40 + d$w, factor(d$g, c("b", "a", "B"), c("\u00e9", "\"); stop(\"", "\u65e5"), ordered = TRUE),
                  as.Date("2020-01-01") + d$count, scale(d$z), d$b == 1)
names(unusual) <- c("sale price", "a`b", "gr\u00f6\u00dfe", "stop(\"ran\")", "it's", "back\\slash", "if")
unusual$`back\\slash` <- scale(d$z)
expect_same_as_boot(unusual, glm(`sale price` ~ ., data = unusual), K = 4)
expect_same_as_boot(unusual, glm(`sale price` ~ as.integer(`stop("ran")`) + I(`stop("ran")` == "\u00e9"), data = unusual), K = 4)

incomplete <- transform(d, flag = z > 2, f = factor(count > 4))
incomplete$x[1L] <- incomplete$w[2L] <- incomplete$g[3L] <- incomplete$flag[4L] <- incomplete$f[5L] <- NA
complete <- incomplete[-(1:5), ]
expect_close(expect_warning(cvbridge::cv.glm(incomplete, glm(y ~ x + w + g + flag + f, data = incomplete)), "5 rows")$delta,
      boot::cv.glm(complete, glm(y ~ x + w + g + flag + f, data = complete))$delta)

# Where boot is wrong
expected_delta <- boot::cv.glm(d, glm(y ~ x, data = d))$delta
expect_close(cvbridge::cv.glm(d, lm(y ~ x, d))$delta, expected_delta)
expect_close(cvbridge::cv.glm(d, glm(d$y ~ d$x))$delta, expected_delta)
expect_close(cvbridge::cv.glm(d[n:1, ], glm(y ~ x, data = d))$delta, expected_delta)
expect_error(cvbridge::cv.glm(d, glm(y ~ x, data = rbind(d, d), subset = n + 1:n)), "by position")
expect_close(cvbridge::cv.glm(d, glm(y ~ x, data = d, subset = -1))$delta,
      boot::cv.glm(d[-1L, ], glm(y ~ x, data = d[-1L, ]))$delta)
fits <- list()
for (i in 1:3) fits[[i]] <- glm(y ~ poly(x, i), data = d)
expect_close(expect_warning(cvbridge::cv.glm(d, fits[[1L]]), "i = 1")$delta, expected_delta)

expect_close(cvbridge::cv.glm(d, glm(y ~ x, data = d, subset = z > 2))$delta,
      boot::cv.glm(d[d$z > 2, ], glm(y ~ x, data = d[d$z > 2, ]))$delta)
expect_close(expect_warning(cvbridge::cv.glm(d, glm(y ~ ., data = d[c("y", "x")])), "dot does not include 'z', 'w'")$delta, expected_delta)
expect_close(cvbridge::cv.glm(d, glm(y ~ I(x - mean(x)), data = d))$delta, expected_delta)

# Refusals
expect_error(cvbridge::cv.glm(cars["speed"], glm(dist ~ speed, data = cars)), "no column 'dist'")
expect_error(cvbridge::cv.lm(cars["speed"], log(dist) ~ speed), "no column 'dist'")
expect_error(cvbridge::cv.glm(d, plain, K = 1), "K")
expect_error(cvbridge::cv.glm(d, lm(y ~ x, data = d, tol = 0.1)), "tol")
expect_error(cvbridge::cv.glm(transform(d, g = replace(g, 1L, "rare")), plain), "rare")
expect_error(cvbridge::cv.lm(d, y ~ absent), "absent")
expect_error(cvbridge::cv.lm(d, logistic), "cv.glm")
expect_error(cvbridge::cv.lm(d, y ~ x, plotit = "Other"), "plotit")

# cv.lm and CVbinary, against published values and their definitions
printed <- capture.output(result <- cvbridge::cv.lm(cars, dist ~ speed, m = 5))
stopifnot(round(attr(result, "ms"), 4L) == 254.2661, identical(attr(result, "df"), 50L),
          "Overall (Sum over all 5 folds) " %in% printed)
result <- expect_warning(cvbridge::CVlm(incomplete, lm(log(y) ~ x + z, incomplete, weights = z), printit = FALSE, plotit = "Residual",
                               dots = TRUE, col.folds = 1:3, legend.pos = "top", cex = 1, bty = "n"), "1 row")
second <- result$fold %in% 2
expect_close(result$cvpred[second], unname(predict(lm(log(y) ~ x + z, incomplete[!second, ], weights = z), incomplete[second, ])))
stopifnot(identical(which(is.na(result$cvpred)), 1L), identical(result[names(incomplete)], incomplete))

rand <- rep_len(c(3, 1, 2), n)
result <- cvbridge::CVbinary(with(d, glm(b ~ x, binomial("probit"))), rand, print.details = FALSE)
expect_close(result$cvhat[rand == 1],
      unname(predict(glm(b ~ x, binomial("probit"), d[rand != 1, ]), d[rand == 1, ], type = "response")))

if (requireNamespace("DAAG", quietly = TRUE)) {
  expect_same_as_daag <- function(name, ...) {
    # DAAG's last heading gives the size of the last fold for the number of folds.
    capture_printout <- function(package) {
      set.seed(7)
      lines <- capture.output(suppressWarnings(getExportedValue(package, name)(...)))
      lines[nzchar(lines) & !startsWith(lines, "Overall")]
    }
    stopifnot(identical(capture_printout("cvbridge"), capture_printout("DAAG")),
              identical(formals(getExportedValue("cvbridge", name)), formals(getExportedValue("DAAG", name))))
    invisible(capture.output(expect_same_as_original("DAAG", name, ...)))
  }
  expect_same_as_daag("CVlm")
  expect_same_as_daag("cv.lm", d, log(y) ~ x + g, m = 5, seed = NULL, plotit = FALSE)
  expect_same_as_daag("CVlm", mtcars, lm(mpg ~ wt + hp, mtcars), seed = 3, plotit = "Residual")
  expect_same_as_daag("CVbinary", logistic)
  expect_same_as_daag("CVbinary", logistic, rand)
}

cat("All comparisons agree\n")

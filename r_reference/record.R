# Record R's answers for the tests that run without R, at 17 digits and with the versions that gave them:
#
#     Rscript r_reference/record.R Auto.csv
#
# README.md says how to get Auto.csv. Under source() this only defines the functions, which the live tests call.

samplers <- c(Rejection = "Rejection", Rounding = "Rounding")

with_sampler <- function(sampler, code) {
  suppressWarnings(RNGkind(sample.kind = sampler))
  on.exit(RNGkind(sample.kind = "Rejection"))
  code
}

# Exact in double precision, and sensitive to order.
compute_checksum <- function(integers) sum(integers %% 65521 * (seq_along(integers) %% 251 + 1))

# .Random.seed in three numbers: the generator's kind, the position and a checksum of the words.
get_stream_state <- function() {
  seed <- as.double(globalenv()$.Random.seed)
  seed[is.na(seed)] <- -2^31
  c(seed[1:2], compute_checksum(seed[-(1:2)]))
}

# The random stream ----------------------------------------------------------------------------------------

# Sizes lie on both sides of each point where R, or cvbridge, changes algorithm.
list_stream_calls <- function() {
  make_calls <- function(f, ...) Map(function(...) list(f = f, args = list(...)), ..., USE.NAMES = FALSE)
  # `prob` is recycled to length x, which keeps the record short.
  make_weighted_calls <- function(x, size, replace, prob) {
    make_calls("sample", x = x, size = size, replace = replace, prob = list(prob))
  }
  c(
    make_calls("runif", n = c(0, 1, 622, 1, 1, 70000)),
    make_calls("runif", n = 7, min = list(-2, 1:3, 2), max = list(5, c(4, 9), c(2, 3))),
    make_calls("rnorm", n = c(0, 1, 311, 312, 40000)),
    make_calls("rnorm", n = 7, mean = list(4, 1:3, 0), sd = list(2, c(1, 10), c(0, 1))),
    # Inversion below a mean of 30, rejection from there, and a quantile from 2^31 - 1 trials.
    make_calls("rbinom", n = 500, size = c(1, 59, 60, 61, 5000, 1e6, 1e9), prob = 0.5),
    make_calls("rbinom", n = 500, size = c(99, 100, 101), prob = rep(c(0.3, 0.7), each = 3)),
    make_calls("rbinom", n = 20, size = c(2^31 - 2, 2^31 - 1, 1e10), prob = rep(c(0.25, 0.9), each = 3)),
    make_calls("rbinom", n = 40, size = list(c(0, 1, 200, 10, 3000)), prob = list(c(0, 0.4, 1, 0.95))),
    make_calls("rbinom", n = 20000, size = 3, prob = 0.2),
    # A rejection attempt takes one 16-bit word up to 2^15 items, two up to 2^31, and so on.
    make_calls("sample", x = c(1, 2, 10, 2048, 2049, 2^15, 2^15 + 1, 2^16 + 1)),
    make_calls("sample", x = c(10, 392, 5000), size = c(0, 196, 2953)),
    make_calls("sample",
      x = c(1, 3, 2^15, 2^15 + 1, 2^31 - 1, 2^31, 2^31 + 1, 2^47, 2^47 + 1, 4e15), size = 300, replace = TRUE
    ),
    make_calls("sample", x = 10, size = 70000, replace = TRUE),
    # Above 1e7 items R discards duplicates instead of shuffling.
    make_calls("sample", x = c(1e7, 1e7 + 1, 3e9), size = 20000),
    # With replacement, R uses Walker's alias method above 200 items of non-negligible probability.
    make_weighted_calls(c(6, 200, 201, 40000), 400, TRUE, c(3, 1, 4, 1, 5, 9)),
    make_weighted_calls(c(400, 402), 400, TRUE, c(1, 1e-4)),
    make_weighted_calls(5, c(50, 1, 5), c(TRUE, FALSE, FALSE), c(0.1, 0.35, 0.05, 0.3, 0.2)),
    make_weighted_calls(c(7, 300), c(5, 200), FALSE, c(2, 0, 1, 1, 2, 7, 1))
  )
}

record_draw <- function(call) {
  args <- call$args
  if (call$f == "sample" && !is.null(args$prob)) args$prob <- rep_len(args$prob, args$x)
  values <- as.double(do.call(call$f, args))
  indices <- unique(round(seq(1, length(values), length.out = min(length(values), 4))))
  checksum <- if (call$f %in% c("sample", "rbinom")) list(checksum = compute_checksum(values))
  summary <- list(length = length(values), at = I(indices), values = I(values[indices]), state = get_stream_state())
  c(call, summary, checksum)
}

record_stream <- function() {
  seeds <- c(0, 1, -1, 17, 2^31 - 1, -(2^31 - 1))
  list(
    seeds = lapply(seeds, function(seed) {
      set.seed(seed, sample.kind = "Rejection")
      list(seed = seed, state = get_stream_state(), first = runif(1))
    }),
    # One seed, then every call in turn.
    draws = lapply(samplers, function(sampler) {
      with_sampler(sampler, {
        set.seed(849)
        lapply(list_stream_calls(), record_draw)
      })
    })
  )
}

# The lecture ----------------------------------------------------------------------------------------------

record_lecture <- function(directory) {
  scripts <- c(handout = "handout_110308.R", training_test = "Training_Test_Error.R", studies = "selection_studies.R")
  lapply(scripts, function(script) {
    utils::capture.output(figures <- source(file.path(directory, script), local = new.env())$value)
    figures
  })
}

# Published examples ---------------------------------------------------------------------------------------

run_cv_glm <- function(data, formula, family = "gaussian", ...) {
  # cv.glm evaluates the fit's call again elsewhere, so the call must hold values and not names.
  fit <- do.call("glm", list(formula, family = family, data = data))
  result <- suppressWarnings(boot::cv.glm(data, fit, ...))
  list(delta = result$delta, K = result$K, state = get_stream_state())
}

run_cv_lm <- function(data, formula, m) {
  result <- DAAG::cv.lm(data, formula, m = m, plotit = FALSE, printit = FALSE)
  list(
    ms = attr(result, "ms"), df = attr(result, "df"), fold = result$fold,
    predicted = result$Predicted, cvpred = result$cvpred, state = get_stream_state()
  )
}

# Leave-one-out takes boot about a second for each degree, so the live tests lower `loo_degrees`.
record_published <- function(auto, loo_degrees = 5) {
  auto <- auto[c("mpg", "horsepower")]
  make_polynomial_formula <- function(degree) as.formula(sprintf("mpg ~ poly(horsepower, %d)", degree))
  compute_error_rate <- function(r, pi) mean(abs(r - pi) > 0.5)
  set.seed(1, sample.kind = "Rejection")
  answers <- list(auto_loo = lapply(1:loo_degrees, function(degree) run_cv_glm(auto, make_polynomial_formula(degree))))
  for (sampler in samplers) {
    with_sampler(sampler, {
      set.seed(17)
      answers$auto_10_fold[[sampler]] <- lapply(1:10, function(degree) run_cv_glm(auto, make_polynomial_formula(degree), K = 10))

      set.seed(1)
      train <- sample(392, 196)
      answers$auto_validation[[sampler]] <- vapply(1:3, function(degree) {
        fit <- do.call("lm", list(make_polynomial_formula(degree), auto, subset = train))
        mean((auto$mpg - predict(fit, auto))[-train]^2)
      }, 0)

      set.seed(1)
      answers$boot[[sampler]] <- list(
        run_cv_glm(MASS::mammals, log(brain) ~ log(body)),
        run_cv_glm(MASS::mammals, log(brain) ~ log(body), K = 6),
        run_cv_glm(boot::nodal, r ~ stage + xray + acid, "binomial", cost = compute_error_rate),
        run_cv_glm(boot::nodal, r ~ stage + xray + acid, "binomial", cost = compute_error_rate, K = 11)
      )

      if (requireNamespace("DAAG", quietly = TRUE)) {
        answers$daag[[sampler]] <- list(
          houseprices = run_cv_lm(DAAG::houseprices, sale.price ~ area, 3),
          cars = run_cv_lm(datasets::cars, dist ~ speed, 5)
        )
      }
    })
  }
  answers
}

# Writing --------------------------------------------------------------------------------------------------

# An entry `depth` levels down takes one line, so that a change is easy to review.
to_json <- function(value, depth, indent = "") {
  if (!is.list(value) || depth == 0) {
    return(as.character(jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(17))))
  }
  inner <- paste0(indent, " ")
  keys <- if (is.null(names(value))) "" else sprintf('"%s": ', names(value))
  lines <- paste0(inner, keys, vapply(value, to_json, "", depth - 1, inner), collapse = ",\n")
  sprintf(if (is.null(names(value))) "[\n%s\n%s]" else "{\n%s\n%s}", lines, indent)
}

if (sys.nframe() == 0) {
  auto_file <- commandArgs(trailingOnly = TRUE)
  if (length(auto_file) != 1) stop("Give the path of Auto.csv. See r_reference/README.md.", call. = FALSE)
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  # This stops if DAAG is missing, before a record without it can replace a full one.
  packages <- sapply(c("boot", "DAAG", "MASS"), function(name) format(packageVersion(name)), simplify = FALSE)
  records <- list(
    rng = record_stream(),
    lecture = record_lecture(directory),
    published = record_published(read.csv(auto_file))
  )
  for (name in names(records)) {
    record <- c(list(versions = c(R = format(getRversion()), packages)), records[[name]])
    writeLines(to_json(record, depth = 3), file.path(directory, "..", "tests", name, "recorded.json"))
  }
}

# Record R's answers for the formulas and expressions in tests/formula, at 17 digits:
#
#     Rscript r_reference/record_formulas.R
#
# Under source() this only defines the functions, which the live tests call.

# The values that formulas take from outside their data. tests/formula/conftest.py has the same.
make_outside_env <- function() {
  values <- list(degree = 2, degrees = c(1, 3), k1 = 30, k2 = 55, cuts = c(35, 50))
  # R has %notin% from version 4.6.
  functions <- list(bs = splines::bs, ns = splines::ns, `%notin%` = function(x, table) !x %in% table)
  # as.Date has a default origin from R 4.3.
  if (getRversion() < "4.3") {
    functions$as.Date <- function(x, ..., origin = "1970-01-01") base::as.Date(x, ..., origin = origin)
  }
  list2env(c(values, functions), parent = globalenv())
}

read_cases <- function(tests, file) {
  grep("^#", readLines(file.path(tests, file), encoding = "UTF-8"), value = TRUE, invert = TRUE)
}

read_frame <- function(tests, file, ...) {
  utils::read.csv(file.path(tests, file), check.names = FALSE, encoding = "UTF-8", ...)
}

read_model_data <- function(tests) {
  data <- read_frame(tests, "datasets/formulas-data.csv")
  data$trt <- factor(data$trt, c("placebo", "low", "high"))
  data$unused <- factor(data$unused, c("never", "p", "q", "r"))
  data$edu <- ordered(data$edu, c("school", "college", "master", "phd"))
  data
}

# A formula with a dot gets six columns, and those that it names.
select_columns <- function(formula, data) {
  named <- all.vars(formula)
  if ("." %in% named) data[names(data) %in% c(named, "x1", "x2", "age", "flag", "grp", "trt")] else data
}

# JSON has no NA, NaN or Inf, so those go as text. NaN counts as NA.
encode_numbers <- function(x) {
  x <- as.double(x)
  if (all(is.finite(x))) I(x) else I(ifelse(is.na(x), "nan", sprintf("%.17g", x)))
}

# A weighted mean that notices any change of a value, the order of rows or the order of columns. Missing values count as 0.
compute_digest <- function(x) {
  weights <- sqrt(seq_along(x) %% 251 + 1)
  sum(x * weights, na.rm = TRUE) / sum(weights)
}

# Formulas whose predictions R would compute from summaries of the new rows.
RECOMPUTED_BY_R <- paste0("\\b(mean|median|sd|mad|IQR|min|max|sum|quantile|rank|ave|cut)\\(|",
                          "(\\w\\(|[-+*/] )(scale|poly)\\(.*\\)|\\)\\[|as\\.\\w+\\((as\\.)?factor")

# Fit to 400 rows and predict the other 40. Unless `whole`, each array is cut down to its digest.
record_model <- function(text, data, whole, learned_terms) {
  formula <- stats::as.formula(text, make_outside_env())
  data <- select_columns(formula, data)
  fit <- stats::lm(formula, data[1:400, ])
  x <- stats::model.matrix(fit)
  if (grepl(RECOMPUTED_BY_R, text)) fit <- learned_terms$fix_learned_terms(fit, data[1:400, ])
  predicted <- tryCatch(stats::predict(fit, data[-(1:400), ]), error = function(error) NULL)
  summarize <- if (whole) encode_numbers else compute_digest
  answer <- list(
    names = I(unname(colnames(x))),
    aliased = I(which(is.na(as.matrix(stats::coef(fit))[, 1]), useNames = FALSE)),
    rows = nrow(x),
    x = summarize(sweep(x, 2, pmax(apply(abs(x), 2, max), 1e-300), "/")),
    fitted = summarize(stats::fitted(fit))
  )
  if (is.null(predicted)) {
    return(answer)
  }
  c(answer, list(predicted = summarize(predicted), unpredicted = sum(is.na(predicted))))
}

# boot's two estimates from five folds of 60 rows. It evaluates the fit's call again in its caller's frame.
# Where R would compute summaries from the held-out rows, the fit is made to reuse those of the training rows.
record_folds <- function(text, data, live, learned_terms) {
  if (startsWith(text, "POOLED")) return(NA)
  formula <- stats::as.formula(sub("^[A-Z*]+ ", "", text), make_outside_env())
  data <- data[1:60, ]
  delta <- function(family) {
    call <- bquote(stats::glm(.(formula), .(family), data = data))
    fit <- eval(if (grepl("^[A-Z]+\\*", text)) learned_terms$wrap_fit_call(call) else call)
    set.seed(17, sample.kind = "Rejection")
    boot::cv.glm(data, fit, K = 5)$delta
  }
  # The second family takes the iterating paths. It needs a positive response, and is slow to run live.
  c(delta(stats::gaussian()), if (!live && identical(formula[[2]], quote(y))) delta(stats::quasipoisson()))
}

read_vector_data <- function(tests) {
  data <- read_frame(tests, "formula/vectors.csv")
  data$f <- factor(data$f, c("low", "none", "mid", "high"))
  data$o <- ordered(data$o, c("small", "medium", "large"))
  data
}

record_expression <- function(text, data) {
  parsed <- str2lang(text)
  value <- eval(parsed, data, make_outside_env())
  answer <- list(name = deparse(parsed, width.cutoff = 500, control = NULL))
  if (is.factor(value)) {
    levels <- replace(levels(value), is.na(levels(value)), "NA")
    kind <- if (is.ordered(value)) "ordered" else "factor"
    return(c(answer, list(kind = kind, levels = I(unname(levels)), values = encode_numbers(value))))
  }
  if (is.character(value)) {
    return(c(answer, list(kind = "text", values = I(as.vector(value)))))
  }
  kind <- if (is.matrix(value)) "matrix" else if (is.logical(value)) "logical" else "numbers"
  columns <- if (is.matrix(value)) list(columns = I(unname(colnames(value, do.NULL = FALSE, prefix = ""))))
  c(answer, list(kind = kind), columns, list(values = encode_numbers(value)))
}

files <- c(
  formulas = "datasets/formulas.txt", pasted = "formula/pasted.txt",
  folds = "formula/folds.txt", expressions = "formula/expressions.txt"
)

answers <- function(section, tests, live = FALSE) {
  data <- if (section == "expressions") read_vector_data(tests) else read_model_data(tests)
  learned_terms <- new.env()
  sys.source(file.path(tests, "..", "cvbridge", "verification", "learned_terms.R"), learned_terms)
  answer <- function(text) {
    switch(section,
      expressions = record_expression(text, data),
      folds = record_folds(text, data, live, learned_terms),
      record_model(text, data, whole = live, learned_terms)
    )
  }
  suppressWarnings(sapply(read_cases(tests, files[[section]]), answer, simplify = FALSE))
}

if (sys.nframe() == 0) {
  script_directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  tests <- file.path(script_directory, "..", "tests")
  versions <- list(R = format(getRversion()), boot = format(packageVersion("boot")))
  record <- c(list(versions = versions), sapply(names(files), answers, tests, simplify = FALSE))
  # One case to a line.
  json <- function(value) as.character(jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(17)))
  object <- function(keys, values) sprintf("{\n%s\n}", paste0(vapply(keys, json, ""), ": ", values, collapse = ",\n"))
  sections <- vapply(record, function(cases) object(names(cases), vapply(cases, json, "")), "")
  writeLines(object(names(record), sections), file.path(tests, "formula", "recorded.json"))
}

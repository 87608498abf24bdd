# A model as r_side.py describes it, fitted by R's own functions. Loaded after the models' adapters.

# In brackets, a line may break anywhere, as it may in Python.
parse_expression <- function(text) str2lang(paste0("(", text, "\n)"))[[2L]]

with_collation <- function(collation, code) {
  if (identical(collation, "C")) {
    locale <- Sys.getlocale("LC_COLLATE")
    was_alphabetical <- "a" < "B"
    on.exit({
      Sys.setlocale("LC_COLLATE", locale)
      if (was_alphabetical && !"a" < "B") icuSetCollate(locale = "root")
    })
    Sys.setlocale("LC_COLLATE", "C")
  }
  code
}

# The value of `task`, for the prepared `model`, under its collation.
run_with_model <- function(task, model) with_collation(model$parameters$collation, {
  # glm takes classes as a factor, but not as text.
  response <- parse_expression(model$formula)[[2L]]
  if (model$text_response && is.name(response)) {
    model$data[[as.character(response)]] <- factor(model$data[[as.character(response)]])
  }
  task(MODEL_ADAPTERS[[model$type]]$prepare(model))
})

build_formula <- function(model) {
  callbacks <- lapply(model$functions, function(name) function(...) model$call_python(name, ...))
  builtins <- list2env(list(bs = splines::bs, ns = splines::ns, `%notin%` = function(x, table) !x %in% table),
                    parent = asNamespace("stats"))
  scope <- list2env(c(model$values, setNames(callbacks, model$functions)), parent = builtins)
  # As in Python, any other package's function is the user's own.
  scope$`::` <- scope$`:::` <- function(package, name) {
    package <- as.character(substitute(package))
    name <- as.character(substitute(name))
    if (package %in% c("base", "stats", "splines")) getExportedValue(package, name) else scope[[name]]
  }
  formula_as_written <- as.formula(parse_expression(model$formula), scope)
  if (model$text_response && is.call(formula_as_written[[2L]])) formula_as_written[[2L]] <- call("factor", formula_as_written[[2L]])
  formula(terms(formula_as_written, data = if (length(model$dot)) model$data[model$dot] else model$data))
}

parse_row_arguments <- function(model) {
  lapply(model$parameters[names(model$parameters) %in% c("weights", "offset", "etastart", "mustart")], parse_expression)
}

# The call holds values and no variable names, so cv.glm can repeat it in any frame.
build_fit_call <- function(model) {
  arguments <- c(formula = build_formula(model), data = quote(data), parse_row_arguments(model))
  arguments$contrasts <- model$parameters$contrasts
  call <- as.call(c(MODEL_ADAPTERS[[model$type]]$build_call(model$parameters), arguments))
  if (model$has_learned_terms) wrap_fit_call(call) else call
}

fit_model <- function(model, data, call = build_fit_call(model), subset = NULL) {
  call$subset <- subset
  fit <- eval(call)
  fit$cvbridge <- model[c("type", "parameters", "column")]
  fit
}

get_adapter <- function(fit) MODEL_ADAPTERS[[fit$cvbridge$type]]

# The variables in every row, or NULL if R cannot compute them, as poly() cannot where a value is missing.
evaluate_all_rows <- function(model) {
  arguments <- c(list(build_formula(model), model$data, na.action = na.pass), parse_row_arguments(model))
  tryCatch(do.call(model.frame, arguments), error = function(e) if (!anyNA(model$data)) stop(e))
}

# The positions of the rows that are in the subset and complete.
find_complete_rows <- function(model) {
  frame <- evaluate_all_rows(model)
  if (is.null(frame)) frame <- model$data
  rows <- if (is.null(model$subset)) seq_len(nrow(model$data)) else model$subset
  rows[complete.cases(frame)[rows]]
}

predict_response <- function(fit, data) select_response(fit, get_adapter(fit)$predict(fit, data))

get_fitted_values <- function(fit) select_response(fit, get_adapter(fit)$get_fitted(fit))

get_model_coefficients <- function(fit) select_response(fit, get_adapter(fit)$get_coefficients(fit))

# The response as it was fitted: 0 and 1 for classes, and a proportion for two columns of counts.
evaluate_response <- function(fit, data) {
  y <- eval(terms(fit)[[2L]], data, environment(terms(fit)))
  if (!is.null(get_adapter(fit)$get_response)) return(get_adapter(fit)$get_response(fit, y))
  if (is.factor(y) || is.character(y)) {
    return(as.double(as.character(y) != levels(factor(model.response(fit$model)))[[1L]]))
  }
  if (!inherits(fit, "glm") || NCOL(y) != 2L) return(select_response(fit, y + 0))
  y[, 1L] / ifelse(rowSums(y) == 0, 1, rowSums(y))
}

build_design_matrix <- function(fit) model.matrix(terms(fit), fit$model, fit$contrasts)

build_fit_answer <- function(fit, rows) {
  x <- build_design_matrix(fit)
  answer <- list(rows = I(rows), columns = I(as.character(colnames(x))), x = as_numbers(x),
                 coef = as_numbers(get_model_coefficients(fit)), fitted = as_numbers(get_fitted_values(fit)))
  c(answer, get_adapter(fit)$get_quantities(fit))
}

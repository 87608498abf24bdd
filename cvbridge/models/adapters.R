# The R side of the model registry. Each model directory's adapter.R calls register_model().

MODEL_ADAPTERS <- new.env()

refuse <- function(...) stop(paste0(...), call. = FALSE)

# `type` is the name of the Python function, and `parameters` are always its keyword arguments.
#
#   matches(fit)                  whether an R fit is of this type
#   describe_parameters(fit)      R to Python: its parameters, other than the shared ones of describe/model.R
#   build_call(parameters)        Python to R: a list of the function and the arguments for those parameters
#   prepare(model)                adjusts the data or the formula before any fit
#   predict(fit, data)            on the response scale, with a column for each response if there are several
#   get_fitted(fit), get_coefficients(fit)
#   get_response(fit, y)          the response as the Python fit codes it, if that is not as glm does
#   get_quantities(fit)           a named list of further values, for the Python fit's get_quantities()
#   build_refit_call(fit)         the call that cross-validation repeats, if it is not the first one
#
# A fit that `verify` made has its `parameters` in `fit$cvbridge`.
register_model <- function(type, matches, describe_parameters, build_call, ...) {
  adapter <- list(
    matches = matches, describe_parameters = describe_parameters, build_call = build_call, prepare = identity,
    predict = function(fit, data) stats::predict(fit, data, type = "response"),
    get_fitted = stats::fitted, get_coefficients = stats::coef, get_quantities = function(fit) NULL,
    build_refit_call = function(fit) NULL
  )
  adapter[names(list(...))] <- list(...)
  assign(type, adapter, MODEL_ADAPTERS)
}

find_model_type <- function(fit) {
  type <- Find(function(type) isTRUE(MODEL_ADAPTERS[[type]]$matches(fit)), ls(MODEL_ADAPTERS))
  if (is.null(type) || !is.call(fit$call)) {
    refuse("Cannot use an object of class '", class(fit)[[1L]], "'. Give a formula, or a fit with one response ",
           "of one of these types: ", toString(ls(MODEL_ADAPTERS)), ".")
  }
  type
}

# Of a fit with several responses, the column that the model is about.
select_response <- function(fit, values) {
  column <- fit$cvbridge$column
  if (is.null(column)) drop(values) else as.matrix(values)[, column]
}

# An R model and its data as plain values, which r_models.py reads. It lists the files to load before this one.

describe_or_stop <- function(model, data) {
  fit <- if (!inherits(model, "formula")) model
  type <- if (is.null(fit)) "lm" else find_model_type(fit)
  scope <- environment(if (is.null(fit)) model else fit$terms)
  if (is.null(scope)) scope <- globalenv()
  data <- as_frame(if (is.null(data) && !is.null(fit)) get_fit_data(fit, scope) else data)
  terms <- if (is.null(fit)) stats::terms(model, data = data) else fit$terms
  if (length(terms) != 3L) refuse("The formula has no response. Write it as y ~ x.")

  # R's symbols are in the native encoding, so that is how a column is known to a formula.
  context <- list2env(list(data = data, names = enc2native(names(data)), scope = scope, values = list(),
                         functions = list(), unsplit = character()))
  formula <- as_text(call("~", resolve(terms[[2L]], context), resolve(terms[[3L]], context, "~")))
  row_arguments <- as.list(fit$call)
  row_arguments <- row_arguments[names(row_arguments) %in% c("weights", "offset", "subset", "etastart", "mustart")]
  options <- lapply(row_arguments, function(x) as_text(resolve(x, context)))
  if (length(context$functions)) check_stateless(terms, context)
  if (!is.null(fit)) options <- c(options, MODEL_ADAPTERS[[type]]$describe_parameters(fit))
  options$contrasts <- describe_contrasts(fit, terms, data)
  if (!"a" < "B") options$collation <- "C"
  changed <- find_changed_values(fit, context)
  data <- select_used_columns(context)
  list(type = type, formula = formula, parameters = options[lengths(options) > 0L], data = data,
       values = context$values, functions = context$functions, changed = changed, unsplit = I(context$unsplit))
}

# `model` is a formula or a fit of a registered type. `data` defaults to the fit's own. The result has
#
#   type        the name of the model's function in Python
#   formula     as text, with the dot expanded as the fit saw it
#   parameters  that function's arguments: weights, offset and subset as text, collation, contrasts as names or
#               matrices, and those that the type's adapter describes
#   data        the columns that these use
#   values      the outside variables that they use, as they are now
#   functions   the functions that they use which only R can call
#   changed     see find_changed_values()
#   unsplit     each `d$x` that has been replaced by its column
#
# or else only `refusal`, which says what cannot be carried over exactly.
describe <- function(model, data = NULL) {
  force(model)
  force(data)
  tryCatch(describe_or_stop(model, data), error = function(e) list(refusal = conditionMessage(e)))
}

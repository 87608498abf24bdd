# What an adapter uses to describe a call. captured_arguments.py converts each tagged value, and any other value
# by `bridge.decode`. Loaded after describe/ and closures.R.

tag_argument <- function(kind, ...) structure(list(...), cvbridge_kind = kind)

# How a closure reaches Python. The R package replaces this, because it keeps closures in its own process.
export_closure <- function(fun) copy_closure(fun)

# A double vector that stays a vector in Python at any length.
as_numbers <- function(x) I(as.double(x))

# Whether the call whose environment is `frame` was given each of these arguments.
is_given <- function(frame, names) {
  !vapply(names, function(name) eval(call("missing", as.name(name)), frame), NA, USE.NAMES = FALSE)
}

filter_given_names <- function(frame, names) names[is_given(frame, names)]

# The value of `expr`, with no effect on the script's output or random stream.
evaluate_silently <- function(expr) {
  seed <- globalenv()$.Random.seed
  on.exit(if (!is.null(seed)) assign(".Random.seed", seed, globalenv()))
  utils::capture.output(value <- suppressMessages(suppressWarnings(expr)))
  value
}

# A CapturedModel. `model` is a formula or a fit, and `data` defaults to the fit's own.
capture_model <- function(model, data = NULL) {
  description <- describe(model, data)
  if (!is.null(description$refusal)) stop(description$refusal, call. = FALSE)
  check_subset(model, data, description)
  description$functions <- lapply(description$functions, export_closure)
  structure(description, cvbridge_kind = "model")
}

# A subset that uses no column selects rows by position, which has no meaning in other data than the fit's.
check_subset <- function(model, data, description) {
  subset <- description$parameters$subset
  if (is.null(subset) || is.null(data) || any(all.vars(str2lang(subset)) %in% names(description$data))) return()
  own_data <- describe(model)$data
  if (!identical(c(own_data), c(description$data))) {
    stop("The fit's subset selects rows by position in the data that it was fitted to, and data is a different ",
         "frame. Pass the fit's own data, or fit the model to this frame without subset.", call. = FALSE)
  }
}

# A Frame, whose columns keep their exact types and are converted only when used.
capture_frame <- function(data) tag_argument("frame", data = as.data.frame(data, optional = TRUE))

# An RClosure. R receives the Python arguments at the positions `passed`, or all of them. `source` is the user's
# function, if `fun` wraps it.
capture_closure <- function(fun, name, source = fun, passed = NULL) {
  text <- paste(trimws(deparse(source), "right"), collapse = "\n")
  tag_argument("closure", closure = export_closure(fun), name = name, source = text,
               passed = if (!is.null(passed)) I(as.integer(passed)))
}

# An RClosure of (y, yhat), which Python evaluates without R if it is a single expression.
capture_cost <- function(fun, name = "cost") {
  captured <- capture_closure(fun, name)
  captured$interpreted <- describe_expression(fun)
  captured
}

# The identifier of each captured call that returned a list, by the fingerprint of that list.
call_identifiers <- utils::hashtab()

# Holding fingerprints, not results, lets R free the results of a loop.
compute_fingerprint <- function(value, depth = 3L) {
  if (is.numeric(value)) {
    value <- unclass(value)
    return(c(length(value), sum(as.double(value), na.rm = TRUE), value[seq_len(min(length(value), 20L))]))
  }
  if (typeof(value) != "list" || !depth) return(NULL)
  list(class(value), lapply(unclass(value), compute_fingerprint, depth - 1L))
}

register_result <- function(value, identifier) {
  if (is.list(value)) utils::sethash(call_identifiers, compute_fingerprint(value), identifier)
}

is_captured_result <- function(value) !is.null(utils::gethash(call_identifiers, compute_fingerprint(value)))

# A PriorResult, for the unmodified `value` of an earlier captured call.
capture_result <- function(value) {
  if (!is_captured_result(value)) {
    stop("The object of class '", class(value)[[1L]], "' is not the result of a call that audit captured.", call. = FALSE)
  }
  tag_argument("result", identifier = utils::gethash(call_identifiers, compute_fingerprint(value)))
}

# A PriorResult if the call that made `fit` was captured, since its data may have changed since. Otherwise a
# CapturedModel. In Python, `to_operand` takes either.
capture_fit <- function(fit) if (is_captured_result(fit)) capture_result(fit) else capture_model(fit)

# lm and glm evaluate their arguments from the call, so `data` and `subset` are evaluated again in the same way.
# Either may draw random numbers.
attach_arguments <- function(fit, caller) {
  if (!is.null(fit$call$data)) fit$data <- eval(fit$call$data, caller)
  if (is.environment(fit[["data"]]) && !is.null(fit$call$data)) fit$data <- as.list(fit$data)
  if (is.object(fit[["data"]]) && !is.list(fit[["data"]])) fit$data <- as.data.frame(fit$data)
  subset <- fit$call$subset
  if (is.language(subset) && !(is.list(fit[["data"]]) && any(all.vars(subset) %in% names(fit[["data"]])))) {
    rows <- eval(subset, environment(fit$terms))
    if (is.character(rows)) rows <- subset <- match(rows, row.names(fit[["data"]]))
    if (!is.name(subset)) fit$call$subset <- rows
  }
  fit
}

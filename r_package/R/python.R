# The only route to Python. Values cross as raw bytes, through the Python package's own wire.R and capture/,
# because reticulate's converters change NA, factors and text.

runtime <- new.env(parent = asNamespace("stats"))

signal_error <- function(message, call) stop(errorCondition(message, class = "cvbridge_error", call = call))

signal_warning <- function(message, call) warning(warningCondition(message, class = "cvbridge_warning", call = call))

load_python <- function(call) {
  use_recorded_python(call)
  module <- tryCatch(reticulate::import("cvbridge.interop.r_package"), error = function(e) {
    signal_error(paste0(
      "Cannot load the Python package cvbridge. Run `cvbridge install-r-package`, or set RETICULATE_PYTHON ",
      "before R first uses reticulate.\nreticulate said: ", conditionMessage(e)
    ), call)
  })
  version <- getNamespaceVersion("cvbridge")[[1L]]
  if (module$VERSION != version) {
    signal_error(sprintf("The R package is version %s and the Python package is %s. Run `cvbridge install-r-package`.",
                         version, module$VERSION), call)
  }
  for (file in module$SOURCES) sys.source(file, runtime)
  # A closure stays in this process, with its environment, and Python calls it by its index.
  runtime$export_closure <- function(fun) {
    runtime$context$functions <- c(runtime$context$functions, fun)
    length(runtime$context$functions)
  }
  runtime$respond <- module$Responder(handle_request)$respond
}

# Calls the Python equivalent of `name`, such as "boot::cv.glm". `arguments` is evaluated once Python is loaded, so
# it can use runtime$capture_model(). `cost` is passed as the argument of that name.
call_python <- function(name, arguments, call, cost = NULL) {
  if (is.null(runtime$respond)) load_python(call)
  context <- list2env(list(functions = list(), cost = cost, call = call, conditions = list()))
  # A user's function may itself call this package.
  outer_context <- runtime$context
  runtime$context <- context
  seed_on_error <- globalenv()$.Random.seed
  on.exit({
    runtime$context <- outer_context
    restore_stream(seed_on_error)
  })
  packed <- tryCatch(runtime$pack(arguments), error = function(e) signal_error(conditionMessage(e), call))
  reply <- runtime$respond(name, packed, if (!is.null(cost)) "cost")
  if (!is.null(context$error)) stop(context$error)
  if (!is.null(reply$error)) signal_error(reply$error, call)
  seed_on_error <- NULL
  for (condition in context$conditions) if (inherits(condition, "warning")) warning(condition) else message(condition)
  for (text in reply$warnings) signal_warning(text, call)
  runtime$unpack(reply$value)
}

# Python's callback. No condition may unwind Python's frames, so each is deferred until Python has returned.
handle_request <- function(request, ...) {
  context <- runtime$context
  defer_condition <- function(condition) {
    context$conditions[[length(context$conditions) + 1L]] <- condition
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  defer_error <- function(condition) {
    context$error <- condition
    NULL
  }
  handler <- switch(request, sample = draw_indices, apply = apply_function, cost = evaluate_cost,
                    batched_cost = evaluate_batched_cost)
  tryCatch(withCallingHandlers(handler(context, ...), warning = defer_condition, message = defer_condition),
           error = defer_error)
}

draw_indices <- function(context, n, size, replace) writeBin(sample.int(n, size, replace), raw())

apply_function <- function(context, index, arguments) {
  runtime$pack(do.call(context$functions[[index]], runtime$unpack(arguments)))
}

evaluate_cost <- function(context, y, yhat) {
  writeBin(validate_cost(context$cost(read_doubles(y), read_doubles(yhat)), context$call), raw())
}

# With `sizes`, y and yhat hold one fold after another. Without, yhat holds several predictions of all y.
evaluate_batched_cost <- function(context, y, yhat, sizes = NULL) {
  y <- read_doubles(y)
  yhat <- read_doubles(yhat)
  by_fold <- !is.null(sizes)
  sizes <- if (by_fold) read_doubles(sizes) else rep(length(y), length(yhat) / length(y))
  ends <- cumsum(sizes)
  costs <- vapply(seq_along(sizes), function(k) {
    rows <- (ends[[k]] - sizes[[k]] + 1):ends[[k]]
    validate_cost(context$cost(if (by_fold) y[rows] else y, yhat[rows]), context$call, max_length = 1L)
  }, 0)
  writeBin(costs, raw())
}

read_doubles <- function(bytes) readBin(bytes, "double", length(bytes) / 8)

validate_cost <- function(value, call, max_length = Inf) {
  if (!length(value) || length(value) > max_length || !(is.numeric(value) || is.logical(value))) {
    signal_error(sprintf("cost must return one number, or the same number of them for every fold, not a %s of length %d.",
                         class(value)[[1L]], length(value)), call)
  }
  as.double(value)
}

restore_stream <- function(seed) {
  global <- globalenv()
  if (!is.null(seed)) global$.Random.seed <- seed
}
